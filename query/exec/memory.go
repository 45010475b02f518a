package exec

import (
	"errors"
	"sync/atomic"

	"pilaster/internal/memory"
	"pilaster/query/plan"
)

// reservation is the memory that one operator holds.
type reservation struct {
	account *memory.Account
	held    atomic.Int64
	// overflow, if set, is the error that tells the operator to start again on disk. Such a
	// reservation must not grow once the operator has put out a row.
	overflow error
}

func (r *run) reserve() *reservation { return &reservation{account: r.account} }

func (m *reservation) grow(bytes int64) error {
	held := m.held.Add(bytes)
	if m.overflow == nil {
		if err := m.account.Grow(bytes); held > memory.Allowance {
			return err
		}
		return nil
	}
	if !m.account.GrowOptional(bytes, held) {
		return m.overflow
	}
	return nil
}

// track moves the reservation for one structure from *last bytes to size.
func (m *reservation) track(last *int64, size int64) error {
	if size == *last {
		return nil
	}
	growth := size - *last
	*last = size
	return m.grow(growth)
}

// track is the reservation's, for long work that must also stop when the query does.
func (r *run) track(m *reservation, last *int64, size int64) error {
	if err := r.check(); err != nil {
		return err
	}
	return m.track(last, size)
}

func (m *reservation) release() {
	_ = m.account.Grow(-m.held.Swap(0)) // returning memory cannot fail
}

// attempt runs an operator in memory and, if that proves too small before the operator has
// put out a row, once more on disk. The snapshot gives its input again, and what is wasted
// is at most the work that filled the memory. onDisk is nil if there is no such way.
func (r *run) attempt(n plan.Node, inMemory func(*reservation) error, onDisk func() error) error {
	if !r.overflowed[n] || onDisk == nil {
		held := r.reserve()
		// Each attempt has its own signal, since an outer one's passes through this call.
		overflow := errors.New("out of memory")
		if onDisk != nil {
			held.overflow = overflow
		}
		err := inMemory(held)
		if held.release(); !errors.Is(err, overflow) {
			return err
		}
		r.overflowed[n] = true
	}
	return onDisk()
}
