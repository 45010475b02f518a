package harness

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pilaster/internal/localpg"
)

// Install returns a directory in the cache that a command, run in it once, has filled.
func Install(t testing.TB, name string, command ...string) string {
	t.Helper()
	dir, err := localpg.Cached(t.Context(), name, strings.Join(command, " "), func(dir string) error {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command[0], err, out[max(0, len(out)-4000):])
		}
		return nil
	})
	Check(t, err)
	return dir
}
