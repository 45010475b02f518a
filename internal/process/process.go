// Package process runs servers as child processes that cannot outlive their parent.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// Child is a running program.
type Child struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start runs cmd in its own process group, so that a Ctrl-C reaches only the parent, which can then stop its
// children in order. If the parent dies first, however abruptly, the child is sent orphaned.
func Start(cmd *exec.Cmd, orphaned syscall.Signal) (*Child, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dismiss, err := OnDeath(`kill -"$1" "$2"`, strconv.Itoa(int(orphaned)), strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	c := &Child{cmd: cmd, done: make(chan struct{})}
	go func() {
		c.err = cmd.Wait()
		dismiss()
		close(c.done)
	}()
	return c, nil
}

// watching keeps each watcher's pipe from being closed by the garbage collector.
var watching sync.Map

// OnDeath has a shell run script with args if this process ends before dismiss is called. The shell waits on a
// pipe that only this process holds open, which works on every Unix and even after SIGKILL.
func OnDeath(script string, args ...string) (dismiss func(), err error) {
	watcher := exec.Command("/bin/sh", append([]string{"-c", "read -r _ || { " + script + "; }", "sh"}, args...)...)
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a watchdog shell: %w", err)
	}
	watching.Store(watcher, nil)
	return func() {
		watching.Delete(watcher)
		// Both fail only if the watcher is gone already, which is the aim.
		_, _ = io.WriteString(pipe, "\n")
		_ = watcher.Wait()
	}, nil
}

// Pid is the child's process id.
func (c *Child) Pid() int { return c.cmd.Process.Pid }

// Done is closed once the child has exited.
func (c *Child) Done() <-chan struct{} { return c.done }

// Wait waits for the child to exit, and returns an error unless its status was 0.
func (c *Child) Wait() error {
	<-c.done
	return c.err
}

// Stop sends sig, unless the child has exited already, and then waits as Wait does.
func (c *Child) Stop(sig syscall.Signal) error {
	if err := c.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return c.Wait()
}
