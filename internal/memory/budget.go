// Package memory accounts for the memory that queries hold.
package memory

import (
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"pilaster/internal/sqlerr"
)

// Allowance is the little that one operator may hold, whatever others do.
const Allowance = 4 << 20

// Budget is a number of bytes shared by all running queries.
type Budget struct {
	limit int64
	used  atomic.Int64
	whole *Budget // that it is a part of, or nil
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Half returns a budget that draws on b, and can take half of it.
func (b *Budget) Half() *Budget { return &Budget{limit: b.limit / 2, whole: b} }

// Limit returns its size.
func (b *Budget) Limit() int64 { return b.limit }

// add reserves n more bytes, and reports whether so many quarters of the budget are still enough.
func (b *Budget) add(n, quarters int64) bool {
	within := b.used.Add(n) <= b.limit-b.limit/4*(4-quarters)
	return (b.whole == nil || b.whole.add(n, quarters)) && within
}

// Used returns the bytes now reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Open starts an account, through which one query draws on the budget.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Account is one query's share of a Budget. It is safe for concurrent use.
type Account struct {
	budget *Budget
	held   atomic.Int64
}

// Grow reserves n more bytes, or returns them if n is negative.
// The bytes stay reserved on failure, until Close.
func (a *Account) Grow(n int64) error {
	a.held.Add(n)
	if !a.budget.add(n, 4) && n > 0 {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory").
			WithDetail("Running queries need more than their %s.", humanize.IBytes(uint64(a.budget.limit))).
			WithHint("Narrow the query, or raise --memory.")
	}
	return nil
}

// GrowOptional is Grow for a holder, now of held bytes, that can do with less. It reports
// whether the holder may keep them. Such holders leave a quarter of the budget to those that
// have no choice, but each may have a little, so that it gets on whatever others hold.
func (a *Account) GrowOptional(n, held int64) bool {
	a.held.Add(n)
	return a.budget.add(n, 3) || n <= 0 || held <= min(Allowance, a.budget.limit/8)
}

// Close returns all that the account holds.
func (a *Account) Close() { a.budget.add(-a.held.Swap(0), 4) }
