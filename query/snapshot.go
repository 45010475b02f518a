package query

import (
	"cmp"
	"context"

	"pilaster/internal/sqlerr"
	"pilaster/safets"
)

// snapshot returns the transaction's snapshot, which its first query takes.
//
// Asking for strong reads after that cannot be honoured within one snapshot. A block gets
// an error. Statements that are one transaction only because they were sent together go on
// with a new snapshot, and the old one stays pinned for their open portals.
func (s *Session) snapshot(ctx context.Context) (*safets.Snapshot, error) {
	if !s.Settings().AsOf.IsZero() {
		return s.pastSnapshot(ctx)
	}
	if snapshot := s.usableSnapshot(); snapshot != nil {
		return snapshot, nil
	}
	if len(s.tx.snapshots) > 0 && s.tx.state != implicit {
		return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "pilaster.read must be set to 'strong' before a transaction's first query").
			WithHint("End the transaction, then set it.")
	}
	strong := s.Settings().Strong
	snapshot, err := s.pin(ctx)
	if err != nil {
		return nil, err
	}
	s.tx.snapshots, s.tx.strong, s.tx.hasRead = append(s.tx.snapshots, snapshot), strong, false
	return snapshot, nil
}

func (s *Session) usableSnapshot() *safets.Snapshot {
	if home := s.siteOf(s.database); home.isPast() {
		return cmp.Or(s.tx.visits[home], new(visit)).snapshot
	}
	if len(s.tx.snapshots) == 0 || s.Settings().Strong && !s.tx.strong {
		return nil
	}
	return s.tx.snapshots[len(s.tx.snapshots)-1]
}

func (d *Database) pin(ctx context.Context, strong bool) (*safets.Snapshot, error) {
	if strong {
		if d.AwaitSource == nil {
			return nil, sqlerr.Unsupported(`strong reads of database "%s"`, d.Name)
		}
		if err := d.AwaitSource(ctx); err != nil {
			return nil, err
		}
	}
	return d.Clock.Pin(), nil
}

func (s *Session) releaseSnapshots() {
	for _, snapshot := range append(s.tx.snapshots, s.tx.visited...) {
		snapshot.Release()
	}
	s.tx.snapshots, s.tx.visits, s.tx.visited = nil, nil, nil
}
