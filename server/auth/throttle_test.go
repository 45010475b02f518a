package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pilaster/query/access"
)

// source accepts a password that is the user's name, and counts those that it is asked about.
type source struct{ guesses atomic.Int64 }

func (*source) HasRoles(database string) bool { return database == "shop" }

func (s *source) LogIn(_ context.Context, _, user, password string) (*access.Login, error) {
	if time.Sleep(5 * time.Millisecond); password == user {
		return &access.Login{Role: 1}, nil
	}
	s.guesses.Add(1)
	return nil, errors.New("wrong")
}

func host(n int) netip.Addr { return netip.AddrFrom4([4]byte{127, 0, byte(n >> 8), byte(n)}) }

func TestGuessesAreSlowedAndOthersGetIn(t *testing.T) {
	const lasting = time.Minute
	for name, attack := range map[string]struct {
		clients int
		guess   func(client, n int) (netip.Addr, string)
		limit   limit
		// innocent is a first login beside the attack. One who has logged in before always gets in.
		innocent func() (netip.Addr, string)
	}{
		"a stale password":     {1, func(int, int) (netip.Addr, string) { return host(1), "ann" }, perClient, func() (netip.Addr, string) { return host(1), "ann" }},
		"many at once":         {200, func(int, int) (netip.Addr, string) { return host(1), "ann" }, perClient, func() (netip.Addr, string) { return host(1), "ben" }},
		"the user's elsewhere": {200, func(int, int) (netip.Addr, string) { return host(1), "ann" }, perClient, func() (netip.Addr, string) { return host(2), "ann" }},
		"many names":           {20, func(c, n int) (netip.Addr, string) { return host(1), fmt.Sprint(c, n) }, perAddress, func() (netip.Addr, string) { return host(1), "ben" }},
		"many addresses":       {200, func(c, _ int) (netip.Addr, string) { return host(3 + c), "old" }, perUser, func() (netip.Addr, string) { return host(2), "ben" }},
	} {
		synctest.Test(t, func(t *testing.T) {
			login, s := new(Login), new(source)
			try := func(from netip.Addr, user, password string) error {
				_, err := login.Begin(Client{User: user, Database: "shop", From: from}, s).Forward(t.Context(), password)
				return err
			}
			if err := try(host(1), "old", "old"); err != nil {
				t.Fatal(err)
			}
			var attackers sync.WaitGroup
			end := time.Now().Add(lasting)
			for client := range attack.clients {
				attackers.Go(func() {
					for n := 0; time.Now().Before(end); n++ {
						from, user := attack.guess(client, n)
						_ = try(from, user, "guess")
					}
				})
			}
			time.Sleep(lasting / 2)
			from, user := attack.innocent()
			if first, again := try(from, user, user), try(host(1), "old", "old"); first != nil || again != nil {
				t.Errorf("%s: a right password was refused: %v, %v", name, first, again)
			}
			attackers.Wait()
			if most := attack.limit.burst + int((lasting+patience)/attack.limit.interval) + 1; s.guesses.Load() > int64(most) || login.Failures() == 0 {
				t.Errorf("%s: %d guesses were checked, want at most %d", name, s.guesses.Load(), most)
			}
			time.Sleep(lasting)
			login.throttle.mu.Lock()
			defer login.throttle.mu.Unlock()
			if left := len(login.throttle.lines); left > 0 {
				t.Errorf("%s: %d keys are never forgotten", name, left)
			}
		})
	}
}

func TestAPoolIsNotHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		login, began := new(Login), time.Now()
		var pool sync.WaitGroup
		for range 500 {
			pool.Go(func() {
				if _, err := login.Begin(Client{User: "ann", Database: "shop", From: host(1)}, new(source)).Forward(t.Context(), "ann"); err != nil {
					t.Error(err)
				}
			})
		}
		if pool.Wait(); time.Since(began) >= perClient.interval {
			t.Errorf("right passwords waited for turns: %v on the test's own clock", time.Since(began))
		}
	})
}

func TestAPasswordIsAskedForOnlyInPrivate(t *testing.T) {
	login, err := NewLogin("secret")
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := Certificate(t.TempDir(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	afar := netip.MustParseAddr("192.0.2.1")
	for client, asked := range map[Client]bool{
		{User: "ann", Database: "shop", From: afar}:                                    false,
		{User: "ann", Database: "shop"}:                                                false,
		{User: "ann", Database: "shop", From: afar, Certificate: certificate.Leaf}:     true,
		{User: "ann", Database: "shop", From: netip.IPv6Loopback()}:                    true,
		{User: "ann", Database: "shop", From: netip.MustParseAddr("::ffff:127.0.0.1")}: true,
		{User: "ann", Database: "events", From: host(1)}:                               false,
		{User: User, Database: "shop", From: host(1)}:                                  false,
	} {
		if got := login.Begin(client, new(source)).Mechanisms == nil; got != asked {
			t.Errorf("%s from %v, to %s: asked for the password itself: %t", client.User, client.From, client.Database, got)
		}
	}
}
