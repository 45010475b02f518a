package harness

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"pilaster/tests/launch"
)

// Command runs the binary to its end, and returns its exit status and what it printed.
func Command(t testing.TB, args ...string) (status int, output string) {
	t.Helper()
	program, err := launch.Start(Binary(t), args...)
	Check(t, err)
	select {
	case <-program.Done():
	case <-Patience(t).Done():
		t.Fatalf("pilaster %s did not end: %v\n%s", args[0], program.Kill(), program.Output())
	}
	if exit, ok := errors.AsType[*exec.ExitError](program.Wait()); ok {
		status = exit.ExitCode()
	}
	return status, program.Output()
}

// Verify runs `pilaster verify`, which must end with the status. It returns what that printed.
func (p *Pair) Verify(t testing.TB, status int, flags ...string) string {
	t.Helper()
	got, output := Command(t, append([]string{"verify", "--data", p.Dir, "--load", "100"}, flags...)...)
	if got != status {
		t.Fatalf("verify ended with status %d, want %d:\n%.5000s", got, status, output)
	}
	return output
}

// Says checks that an output holds each of the texts.
func Says(t testing.TB, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%.5000s", text, output)
		}
	}
}
