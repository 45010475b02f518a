package kafka

import (
	"errors"

	"github.com/zeebo/xxh3"
)

var errIndistinct = errors.New("it has no key, and nothing else to tell it from a replay: give the table a key, or the connector provide.transaction.metadata=true")

// breakTie reports whether a change that has neither a key nor a place of its own is new. The rows of a COPY share a place, as do
// those of a compressed transaction in MySQL, which numbers each statement's from 0. A replay that begins among the rows of the
// latest place shows by a new run of the connector or, in versions that name no runs, by the first row.
func (t *topic) breakTie(p *partition, fresh bool) (isNew bool, err error) {
	e, run := &p.event, p.sender()
	if e.Mark.Era == 0 {
		return false, errIndistinct
	} else if p.head().Again {
		return false, nil
	}
	row := int64(xxh3.Hash(e.After.JSON) ^ xxh3.HashSeed(e.Before.JSON, 1))
	restarted := run != t.run || run == 0 && row == t.firstTie && e.Mark.Tie == 0 && t.tiesMet > 0
	midway := e.Mark.Tie > 0 && e.Mark.Tie != t.tie+1
	oneStatement := (e.IsMySQL() || run != 0) && t.ties <= p.high.Tie+1
	t.run, t.tie = run, e.Mark.Tie
	switch {
	case t.isNewest:
		t.firstTie, t.ties = row, 0
	case t.passed:
		t.tiesMet = 0
		return false, nil
	case fresh:
	case oneStatement && (e.Mark.Tie > 0 || t.ties <= p.high.Tie || row == t.firstTie && restarted):
		t.tiesMet = e.Mark.Tie + 1
		return false, nil
	case t.tiesMet < t.ties && (!restarted || run == 0):
		t.tiesMet++
		return false, nil
	case midway, restarted && !oneStatement:
		return false, errIndistinct
	}
	t.ties++
	t.tiesMet = t.ties
	return true, nil
}
