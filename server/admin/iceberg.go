package admin

import (
	"net/http"
	"strings"

	"pilaster/replica/report"
	"pilaster/server/auth"
)

// serveIceberg takes the built-in login's password as a bearer token too, since Trino cannot send it in another way.
func (s *Server) serveIceberg(mux *http.ServeMux, catalog http.Handler) {
	if catalog == nil {
		return
	}
	guarded := s.door.guard(http.StripPrefix("/iceberg", catalog).ServeHTTP)
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		mux.HandleFunc(method+" /iceberg/", func(w http.ResponseWriter, r *http.Request) {
			if password, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
				r = r.Clone(r.Context())
				r.SetBasicAuth(auth.User, password)
			}
			guarded.ServeHTTP(w, r)
		})
	}
}

func collectIceberg(e emitter, i *report.Iceberg) {
	if i == nil {
		return
	}
	gauge(e, "iceberg_up", "1 unless the last attempt to publish as Iceberg failed.", flag(i.Error == ""))
	gauge(e, "iceberg_behind_seconds", "How long ago the newest complete cut last had all that the replica had.", i.BehindSeconds)
	counter(e, "iceberg_cuts", "Cuts completed.", i.Cuts)
	counter(e, "iceberg_failures", "Attempts to publish that failed.", i.Failures)
	counter(e, "iceberg_written_bytes", "Size of the Parquet files written.", i.WrittenBytes)
	for state, tables := range i.Tables {
		gauge(e.with("state", state), "iceberg_tables", "Tables in each state, as of the newest cut.", tables)
	}
}
