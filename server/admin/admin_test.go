package admin

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestProbes(t *testing.T) {
	copying := errors.New("two tables are being copied")
	for _, c := range []struct {
		path   string
		reason error
		want   string
	}{
		{"/healthz", copying, "200 ok\n"},
		{"/readyz", copying, "503 two tables are being copied\n"},
		{"/readyz", nil, "200 ok\n"},
	} {
		response := httptest.NewRecorder()
		Handler(func() error { return c.reason }).ServeHTTP(response, httptest.NewRequest(http.MethodGet, c.path, nil))
		if got := fmt.Sprint(response.Code, " ", response.Body); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}
