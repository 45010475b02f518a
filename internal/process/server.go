package process

import (
	"context"
	"fmt"
	"time"
)

// Await returns once ready is true. If the child exits first, the error has what log returns.
func (c *Child) Await(ctx context.Context, ready func() bool, log func() string) error {
	for !ready() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.done:
			return fmt.Errorf("the server exited; its log ends:\n%s", log())
		}
	}
	return nil
}
