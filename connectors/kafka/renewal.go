package kafka

import (
	"github.com/zeebo/xxh3"
)

// Marks order the changes of one log. After a reset or a failover they start over, and new changes look like replays, or replays
// like new changes. But a change keeps the time and the GTID of its commit, however often and from wherever it is sent.

const (
	// runHeader names the connector's run, in the newer versions of Debezium.
	runHeader = "__debezium.context.runId"
	// clearlyLater is more, in milliseconds, than the times of commits are out of order, and less than a failover takes.
	clearlyLater = 10_000
)

// sender returns a hash of the run that sent the head, or 0 if it names none.
func (p *partition) sender() int64 {
	if name := p.head().Header(runHeader); name != nil {
		return int64(xxh3.Hash(name))
	}
	return 0
}

// isLater reports whether the head was committed after a time. A producer that only imitates Debezium may stamp a replay anew.
func (p *partition) isLater(than int64) bool {
	return than != 0 && p.event.Time > than && (p.event.Time > than+clearlyLater || p.sender() != 0)
}

// renews reports whether the head is new, though its partition is past its mark.
func (p *partition) renews() bool {
	e := &p.event
	if e.Mark.Era != p.high.Era || e.Mark.Compare(p.high) >= 0 {
		return false
	}
	return p.isLater(p.time) || e.GTID.Era != 0 && e.GTID.Era == p.gtid.Era && (e.GTID.Commit > p.gtid.Commit || p.continues())
}

// continues reports whether the head has a later number in the partition's last transaction.
func (p *partition) continues() bool {
	return p.event.GTID == p.gtid && p.event.Distinct() && p.event.Mark.Tie > p.high.Tie
}

// isOfAnotherLog reports whether the head's mark cannot be compared with those before it.
func (t *topic) isOfAnotherLog(p *partition) bool {
	e := &p.event
	switch {
	case t.high.Era == 0 || e.Mark.Era == t.high.Era && e.Mark.Compare(t.high) >= 0:
		return false
	case e.Mark.Era != t.high.Era || p.renews():
		return true
	case e.Mark.Compare(t.truncated) < 0 && p.isLater(t.newest):
		return true
	}
	return t.newest != 0 && e.Time > t.newest+clearlyLater // its partition may have been quiet since the log was that short
}

// isEcho reports whether a restarted connector has sent the head before, perhaps with the mark of another server. Of the
// last transaction, only its numbering can tell; unclear says that it has none.
func (p *partition) isEcho() (echo, unclear bool) {
	e := &p.event
	if e.GTID.Era == 0 {
		return false, false
	}
	run := p.sender()
	if run != p.run && e.GTID.Era == p.gtid.Era && e.GTID.Commit <= p.gtid.Commit && !p.isLater(p.time) {
		p.moved = p.moved || e.GTID != p.gtid && e.Mark.After(p.high)
		switch {
		case e.GTID != p.gtid:
			return true, false
		case p.continues():
		case p.moved || e.Mark.Major != p.high.Major:
			return e.Distinct(), !e.Distinct()
		case !e.Mark.After(p.high):
			return false, false
		}
	}
	p.run, p.moved = run, false
	return false, false
}
