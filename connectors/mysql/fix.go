package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// MySQL names no position for a snapshot, and cannot share one between sessions. The usual cure is to stop all
// writers for a moment. Here none is stopped:
//
//	before   a position up to which every commit is visible
//	         each session starts a snapshot of its own
//	end      the log's head, which covers all that any of them sees
//
// The sessions disagree only about rows that the log changes between the two. The copy leaves those out, and takes
// their last versions from the log (patch.go). The result is each table exactly as of end.
//
// That needs a key to know a row by, and a log that has the change. If a few windows all have writes to a table
// without a key, or cascades, two more sessions join in:
//
//	anchor   starts last, in a window of its own, and its position is the new end. MariaDB says what that is. On MySQL,
//	         the window is made short, and the rows that the snapshot sees narrow it further (witness.go).
//	earlier  starts before the others. It counts those rows of a table without a key that the anchor is unsure of.

const (
	plainWindows = 3
	// After patientWindows, the tables that none has suited are locked, if the user allows it.
	patientWindows = 40
	maxWindows     = 200
	maxUnsound     = 60
	// Otherwise the earlier snapshot then gets a lead that doubles up to maxLead, for rows that differ only by a clock.
	maxLead = 1100 * time.Millisecond
)

var errCommitsHang = errors.New("commits that are in the source's binary log do not become visible, as when they wait for a semi-synchronous replica")

// plan is how a table is read.
type plan struct {
	team    *team
	patch   *patch
	trouble error // why it cannot be
}

// fix tries windows until one suits all tables.
func (sn *snapshot) fix(ctx context.Context, approach capture.Approach) (err error) {
	if approach != nil {
		approach.Begin()
	}
	for try, lead := 0, time.Millisecond; ; try++ {
		if try >= plainWindows && sn.anchor == nil && len(sn.troubled()) > 0 {
			if sn.anchor, err = sn.newTeam(ctx, 1); err == nil {
				sn.earlier, err = sn.newTeam(ctx, 1)
			}
			if err != nil {
				return err
			}
		}
		unlock, wait := func() {}, time.Duration(0)
		if try >= patientWindows && sn.address.mayLock {
			unlock = sn.lock(ctx)
		} else if try >= patientWindows && lead <= maxLead && sn.meets(errRepeated) {
			wait, lead = lead, 2*lead
		}
		sound, err := sn.tryWindow(ctx, wait)
		switch unlock(); {
		case err != nil:
			return err
		case sound && (len(sn.troubled()) == 0 || try >= maxWindows):
			if approach != nil {
				approach.At(sn.Position())
			}
			return nil
		case approach != nil:
			approach.After(sn.Position())
		}
	}
}

// troubled returns the tables that the last sound window did not suit.
func (sn *snapshot) troubled() (tables []*catalog.Table) {
	for id, p := range sn.plans {
		if p.trouble != nil {
			tables = append(tables, sn.schema.Catalog().Table(id))
		}
	}
	return tables
}

func (sn *snapshot) meets(trouble error) bool {
	return slices.ContainsFunc(sn.troubled(), func(t *catalog.Table) bool { return errors.Is(sn.plans[t.ID].trouble, trouble) })
}

// lock keeps writers off the troubled tables, and off those that cascade to them. It gives
// up after a second, and the window is then tried without.
func (sn *snapshot) lock(ctx context.Context) (unlock func()) {
	var locks []string
	for _, table := range sn.troubled() {
		for _, name := range sn.dependencies(table) {
			locks = append(locks, sn.names.Quoted(name)+" READ")
		}
	}
	conn, err := sn.address.Connect(ctx)
	if err != nil {
		return func() {}
	}
	slices.Sort(locks)
	_ = conn.Exec(ctx, "SET lock_wait_timeout = 1", "LOCK TABLES "+strings.Join(slices.Compact(locks), ", "))
	return conn.Close
}

// tryWindow starts the snapshots, and plans each table's copy. It reports whether they see all that came before their windows.
func (sn *snapshot) tryWindow(ctx context.Context, lead time.Duration) (sound bool, err error) {
	windows, err := sn.openWindows(ctx, lead)
	if err != nil {
		return false, err
	}
	t, sound, err := sn.readWindows(windows)
	if err != nil {
		return false, err
	}
	last := windows[len(windows)-1]
	if sound && sn.anchor != nil && last.ordered && !t.xa {
		if last.doubt, err = sn.locate(ctx, t, last.doubt); err != nil {
			return false, err
		}
	}
	sn.position = t.cuts[last.doubt.to]
	for i := 0; sound && i < len(sn.wanted); i++ {
		sn.plans[sn.wanted[i].ID] = sn.choose(sn.wanted[i], t, windows)
	}
	return sound, nil
}

// openWindows returns that of the shared sessions, between those of the earlier one and the anchor if they have joined.
func (sn *snapshot) openWindows(ctx context.Context, lead time.Duration) (_ []*window, err error) {
	open := func(t *team, pause time.Duration) (w *window) {
		if err == nil {
			w, err = openWindow(ctx, t.all[0], t.all, pause)
		}
		return w
	}
	if sn.anchor == nil {
		shared := open(sn.shared, sn.pause())
		return []*window{shared}, err
	}
	earlier := open(sn.earlier, sn.pause())
	time.Sleep(lead)
	var anchor *window
	shared := open(sn.shared, 0)
	if err == nil && shared.syncs {
		anchor, err = earlier.openAfter(ctx, sn.log, sn.anchor.all[0])
	} else {
		anchor = open(sn.anchor, 0)
	}
	return []*window{earlier, shared, anchor}, err
}

// pause is how long commits get to become visible. It grows with the windows that began before they were.
func (sn *snapshot) pause() time.Duration {
	return time.Duration(sn.unsound*sn.unsound) * time.Millisecond / 4
}

func (sn *snapshot) readWindows(windows []*window) (t *trail, sound bool, err error) {
	if t, sound, err = sn.watch.readWindows(windows, sn.logged); err != nil {
		return nil, false, fmt.Errorf("read the binary log around a snapshot: %w", err)
	} else if sound {
		return t, true, nil
	} else if sn.unsound++; sn.unsound > maxUnsound {
		return nil, false, errCommitsHang
	}
	return t, false, nil
}

// choose returns the first way to read a table that is exact.
func (sn *snapshot) choose(table *catalog.Table, t *trail, windows []*window) plan {
	if reason := t.lost[table.ID]; reason != "" {
		return plan{trouble: errors.New(reason)}
	}
	k, end := t.tables[table.ID], windows[len(windows)-1].doubt.to
	by := func(team *team, w *window) plan {
		p, err := newPatch(table, k, stretch{min(w.doubt.from, end), end})
		if p != nil && len(table.Key) == 0 {
			err = errRepeated
		}
		return plan{team, p, err}
	}
	shared := by(sn.shared, windows[len(windows)/2])
	if shared.trouble == nil || sn.anchor == nil {
		return shared
	}
	alone := by(sn.anchor, windows[2])
	if alone.patch != nil && alone.trouble != nil {
		alone.trouble = alone.patch.countFrom(k, stretch{min(windows[0].doubt.from, end), min(windows[0].doubt.to, end)}, end)
	}
	return alone
}
