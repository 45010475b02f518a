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
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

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
	if a.budget.used.Add(n) > a.budget.limit && n > 0 {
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
	limit := a.budget.limit
	return a.budget.used.Add(n) <= limit-limit/4 || n <= 0 || held <= min(Allowance, limit/8)
}

// Close returns all that the account holds.
func (a *Account) Close() { a.budget.used.Add(-a.held.Swap(0)) }
