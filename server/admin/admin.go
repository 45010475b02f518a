// Package admin is the HTTP interface for operators and orchestrators.
package admin

import (
	"io"
	"net/http"
)

// Handler serves /healthz, which answers while the process lives, and /readyz, which
// answers 503 with the reason for as long as ready returns one.
func Handler(ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() error { return nil }))
	mux.Handle("GET /readyz", probe(ready))
	return mux
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // a prober that has gone needs no answer
	}
}
