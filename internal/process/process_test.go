package process_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"pilaster/internal/process"
)

const parentRole = "PROCESS_TEST_PARENT"

// TestMain lets the test binary act as the parent that is killed.
func TestMain(m *testing.M) {
	if os.Getenv(parentRole) == "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("sleep", "3600")
	cmd.Stdout = os.Stdout
	child, err := process.Start(cmd, syscall.SIGKILL)
	if err != nil {
		panic(err)
	}
	_, _ = os.Stdout.WriteString("started\n")
	panic(child.Wait())
}

func TestChildDiesWithItsParent(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentRole+"=1")
	pipe, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	// The child holds the pipe too, so it ends only once both are dead.
	if _, err := io.ReadAll(output); err != nil {
		t.Fatal(err)
	}
	if parent.Wait() == nil {
		t.Fatal("the parent exited by itself")
	}
}
