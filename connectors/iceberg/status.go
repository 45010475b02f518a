package iceberg

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
)

// The states of a table. One that is Waiting or Failed keeps what it had, and one that is Withheld is removed.
const (
	Published = "published"
	Waiting   = "waiting"
	Failed    = "failed"
	Withheld  = "withheld"
)

// Status says how publishing goes.
type Status struct {
	// Location is the URL of the source's folder.
	Location string
	// Tag and SafeTime are those of the last cut that this process has completed.
	Tag      string
	SafeTime time.Time
	// Behind is how long ago that cut last had all that the replica had.
	Behind time.Duration
	// Err is why the last attempt failed, if it did.
	Err                          error
	Cuts, Failures, BytesWritten int64
	Tables                       []TableStatus
}

// TableStatus is a table as of that cut.
type TableStatus struct {
	Schema, Name     string // at the source
	Namespace, Table string
	State, Reason    string
	// Tag is the last that the table has, and Metadata the URL of that version.
	Tag, Metadata string
	table.Totals
}

// edition is a complete cut. It does not change.
type edition struct {
	tag         string
	began, safe time.Time
	epoch       catalog.Epoch
	tables      []TableStatus
	byName      map[name]*entry
}

// entry is a table of an edition.
type entry struct {
	*target  // nil for the ledger
	metadata *table.Metadata
	location string
	contents []content
}

// content tells a part's rows from those of a later cut, unless some have been added since.
type content struct {
	table      *catalog.Table
	generation uint64
	rows       int64
}

func (c *cut) contents(t *target) (contents []content) {
	for _, part := range t.parts {
		rows := c.snapshot.Table(part.ID)
		contents = append(contents, content{part, uint64(rows.Generation()), rows.Rows()})
	}
	return contents
}

func (c *cut) edition() *edition {
	e := &edition{tag: c.tag, began: c.began, safe: c.safeTime(), epoch: c.snapshot.Epoch(), byName: map[name]*entry{}}
	e.byName[cutName] = &entry{metadata: c.ledger.table.Metadata(), location: c.ledger.table.MetadataLocation()}
	for _, t := range c.targets {
		s := TableStatus{Schema: t.source.Schema, Name: t.source.Name, Namespace: t.namespace, Table: t.table, State: t.state, Reason: t.reason}
		entry := &entry{target: t, contents: c.contents(t)}
		if loaded, ok := c.outlets.Load(t.name); ok && t.state != Withheld && loaded.(*outlet).table.Exists() {
			o := loaded.(*outlet)
			s.Tag, s.Metadata, s.Totals = o.record.Tag, o.table.MetadataLocation(), o.table.Totals()
			if t.state == "" {
				s.State, s.Reason, entry.metadata, entry.location = Published, remarks(t.source, o.record.Fields), o.table.Metadata(), s.Metadata
			}
		}
		e.tables, e.byName[t.name] = append(e.tables, s), entry
	}
	return e
}

// remarks says where a published table differs from what its definition would suggest.
func remarks(source *catalog.Table, fields []field) string {
	var all []string
	for _, f := range fields {
		if f.Misfit != "" {
			all = append(all, fmt.Sprintf("column %q is text, because it has had %s", f.Name, f.Misfit))
		}
	}
	for _, column := range source.Omitted {
		all = append(all, fmt.Sprintf("column %q is left out, because the source does not send it", column))
	}
	return strings.Join(all, "; ")
}

// outdated reports whether a cut would differ from the edition.
func (e *edition) outdated(c *cut) bool {
	if len(c.targets) != len(e.tables) {
		return true
	}
	return slices.ContainsFunc(c.targets, func(t *target) bool {
		was := e.byName[t.name]
		if was == nil || was.source != t.source || was.state != t.state {
			return true
		}
		return t.state == "" && (!slices.Equal(was.contents, c.contents(t)) ||
			slices.ContainsFunc(t.parts, func(part *catalog.Table) bool { return c.stored(part).grewSince(e.epoch) }))
	})
}

// waitedFor reports whether the edition, which may be nil, did without a table that was pending.
func (e *edition) waitedFor(n name) bool {
	return e != nil && e.byName[n] != nil && e.byName[n].pending
}

func (p *Publisher) last() *edition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.edition
}

func (p *Publisher) install(e *edition) {
	last := p.last()
	if last == nil {
		p.options.Log.Info("published as Iceberg", "location", p.location(), "tag", e.tag, "took", time.Since(e.began).Round(time.Millisecond))
	}
	for n, t := range e.byName {
		if t.target != nil && t.state != "" && (last == nil || last.byName[n] == nil || last.byName[n].reason != t.reason) {
			p.options.Log.Warn("a table is not published as Iceberg", "table", t.source.QualifiedName(), "reason", t.reason)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.edition = e
	p.cuts++
}

func (p *Publisher) noteOutcome(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && p.failure == nil {
		p.options.Log.Warn("cannot publish as Iceberg", "location", p.location(), "error", err)
	} else if err == nil && p.failure != nil {
		p.options.Log.Info("publishing as Iceberg again")
	}
	if p.failure = err; err != nil {
		p.failures++
	}
	if errors.Is(err, errDeposed) { // its files are no longer kept for it
		p.edition = nil
	}
}

func (p *Publisher) location() string { return p.options.Bucket.String() + "/" + p.options.Folder }

// Status costs next to nothing.
func (p *Publisher) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Status{Location: p.location(), Behind: time.Since(p.verified), Err: p.failure, Cuts: p.cuts, Failures: p.failures, BytesWritten: p.written.Load()}
	if e := p.edition; e != nil {
		s.Tag, s.SafeTime, s.Tables = e.tag, e.safe, e.tables
	}
	return s
}
