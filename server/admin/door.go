package admin

import (
	"crypto/rand"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"pilaster/server/auth"
)

const (
	sessionLife = 12 * time.Hour
	// maxRemembered bounds the sessions, and the addresses whose failures are counted.
	maxRemembered = 10_000
	// An address may fail to log in maxFailures times in each failureWindow.
	maxFailures   = 10
	failureWindow = time.Minute
)

// door admits the built-in login: by a cookie for the page, or by HTTP's basic scheme for programs.
type door struct {
	login *auth.Login
	// cookie differs between replicas, since browsers share a host's cookies among its ports.
	cookie string

	mu       sync.Mutex
	sessions map[string]time.Time // when each ends
	failures map[string]int       // by address, since counted
	counted  time.Time
}

func newDoor(login *auth.Login) *door {
	return &door{login: login, cookie: "pilaster_" + rand.Text()[:8], sessions: map[string]time.Time{}}
}

func (d *door) guard(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, basic := r.BasicAuth()
		switch {
		case d.inSession(r):
			next(w, r)
		case !basic:
			http.Error(w, "Log in as "+auth.User+", with the password that SQL clients use.", http.StatusUnauthorized)
		case d.admit(w, r, user, password):
			next(w, r)
		}
	})
}

// challenging is for programs that send a password only when they are asked. The page must not be, or a browser would open its own dialog.
func challenging(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="Pilaster", charset="UTF-8"`)
		next.ServeHTTP(w, r)
	}
}

func (d *door) inSession(r *http.Request) bool {
	cookie, err := r.Cookie(d.cookie)
	d.mu.Lock()
	defer d.mu.Unlock()
	return err == nil && time.Now().Before(d.sessions[cookie.Value])
}

// admit answers the request itself if it refuses.
func (d *door) admit(w http.ResponseWriter, r *http.Request, user, password string) bool {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.counted) > failureWindow {
		d.failures, d.counted = map[string]int{}, time.Now()
	}
	switch {
	case d.failures[address] >= maxFailures || len(d.failures) >= maxRemembered:
		http.Error(w, "Too many logins have failed. Try again in a minute.", http.StatusTooManyRequests)
	case !d.login.Accepts(user, password):
		d.failures[address]++
		http.Error(w, "That is not the password. It is PILASTER_PASSWORD, or in the file of --password-file, or else in the data directory's file password.", http.StatusUnauthorized)
	default:
		return true
	}
	return false
}

func (d *door) logIn(w http.ResponseWriter, r *http.Request) {
	var form struct{ Password string }
	if !receive(w, r, &form) || !d.admit(w, r, auth.User, form.Password) {
		return
	}
	token := rand.Text()
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.sessions, func(_ string, end time.Time) bool { return time.Now().After(end) || len(d.sessions) >= maxRemembered })
	d.sessions[token] = time.Now().Add(sessionLife)
	http.SetCookie(w, &http.Cookie{Name: d.cookie, Value: token, MaxAge: int(sessionLife.Seconds()), HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteStrictMode})
}

func (d *door) logOut(_ http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(d.cookie); err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.sessions, cookie.Value)
	}
}
