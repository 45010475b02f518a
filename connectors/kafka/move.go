package kafka

import (
	"slices"
	"time"

	"pilaster/capture"
	"pilaster/connectors/kafka/format"
)

// Debezium sends a change of key as a delete and a create, each with the other's key in a header. The two are made
// one update, so that the row is never missing or doubled, and keeps the large values that the create leaves out.
const newKeyHeader, oldKeyHeader = "__debezium.newkey", "__debezium.oldkey"

// move is a change of key whose delete has been read.
type move struct {
	begun bool
	mark  format.Mark
	key   []format.Cell

	awaited *partition // whose head waits for its other half
	offset  int64
	since   time.Time
}

func (m *move) endsWith(p *partition) bool {
	return p.parsed && p.event.Op == format.Create && p.event.Mark.Compare(m.mark) == 0 && p.head().Header(oldKeyHeader) != nil
}

// hasCreate reports whether the create that goes with a partition's delete is at hand.
func (t *topic) hasCreate(p *partition) bool {
	const tombstoneAndCreate = 2
	for i := 1; i <= tombstoneAndCreate && i < len(p.Records); i++ {
		if p.Records[i].Value != nil {
			if p.Records[i].Header(oldKeyHeader) != nil {
				return true
			}
			break
		}
	}
	return slices.ContainsFunc(t.partitions, (&move{mark: p.event.Mark}).endsWith)
}

// awaitsOtherHalf reports whether a head is half of a change of key, and the other half may yet come. Compaction may have taken it.
func (t *topic) awaitsOtherHalf(p *partition) bool {
	switch {
	case p.event.Op == format.Delete && p.head().Header(newKeyHeader) != nil && !t.hasCreate(p):
		p.wanting = len(p.Records) <= 2
	case len(t.partitions) > 1 && p.event.Op == format.Create && !t.moving.begun && p.head().Header(oldKeyHeader) != nil:
	default:
		return false
	}
	m := &t.moving
	if m.awaited != p || m.offset != p.head().Offset {
		m.awaited, m.offset, m.since = p, p.head().Offset, time.Now()
	}
	if p.wanting && !p.Drained() {
		return true
	}
	coming := p.wanting || slices.ContainsFunc(t.partitions, func(other *partition) bool { return !other.parsed })
	return coming && !isSettled(m.since, p.head().Time)
}

// beginMove keeps the decoded key of a delete for its create, if it has one at hand.
func (t *topic) beginMove(p *partition) bool {
	if p.event.Op != format.Delete || p.head().Header(newKeyHeader) == nil || !t.hasCreate(p) {
		return false
	}
	m := &t.moving
	m.begun, m.mark, m.key = true, p.event.Mark, m.key[:0]
	for i := range t.keys.Cells {
		m.key = append(m.key, t.keys.Cells[i].Clone())
	}
	return true
}

// endMove makes a plain delete of a move that no create has ended.
func (t *topic) endMove(b *capture.Builder) {
	if t.moving.begun {
		t.moving.begun = false
		t.erase(b, t.moving.key)
	}
}
