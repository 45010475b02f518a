package projection

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"slices"

	"pilaster/query/exec"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/match"
	"pilaster/safets"
)

// worthwhile is the share of the plain cost that a projection must stay below, since the costs are rough.
const worthwhile = 0.8

// Chooser puts projections into one run of a query.
type Chooser struct {
	Projections []*Stored
	// Env is what the query will run on. Its snapshot is a lending one.
	Env exec.Env
	// Always takes a projection whatever it costs.
	Always bool
	// Used lists those that it has put in.
	Used []*Stored
}

type choice struct {
	*match.Match
	projection *Stored
	saving     float64
}

// Substitute rewrites a simplified query. A fault of its own leaves the query to the tables.
func (ch *Chooser) Substitute(ctx context.Context, c *tree.Context, q *plan.Query) (root plan.Node) {
	defer func() {
		if cause := recover(); cause == any(tree.Canceled{}) {
			panic(cause)
		} else if cause != nil {
			slog.Error("the choice of projections panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			root, ch.Used = q.Root, nil
		}
	}()
	return match.Rewrite(c, q, func(site *match.Site) plan.Node {
		for _, option := range ch.options(site) {
			if ch.take(ctx, option) {
				return option.Root
			}
		}
		return nil
	})
}

// options returns the matches that would save something, the best first.
func (ch *Chooser) options(site *match.Site) (options []choice) {
	costs := NewCosts(site, ch.Env.Snapshot)
	for _, p := range ch.Projections {
		m := site.Match(p.Layout)
		// A policy on a column that is fetched would come after the user's conditions on the projection's own.
		if m == nil || m.Fetches && site.Context.Session.Guarded || !p.Leads(ch.Env.Snapshot) {
			continue
		}
		plain := costs.Plain(m)
		if own := costs.With(m, p.Table); own < worthwhile*plain || ch.Always {
			options = append(options, choice{m, p, plain - own})
		}
	}
	slices.SortStableFunc(options, func(a, b choice) int { return cmp.Compare(b.saving, a.saving) })
	return options
}

// take brings a projection up to the snapshot, unless that costs more than it saves. Any failure leaves the
// query to the tables, where it meets the error itself if it reads the row at fault.
func (ch *Chooser) take(ctx context.Context, option choice) bool {
	effort := option.saving
	if ch.Always {
		effort = math.Inf(1)
	}
	p := option.projection.at(ctx, ch.Env, effort)
	if p.err != nil {
		return false
	}
	for measure, unsure := range p.unsure {
		if unsure && option.Measures[measure] {
			return false
		}
	}
	for _, ordinal := range option.Hours {
		if reachesBack(p.table, ordinal, option.projection.EvenSince) {
			return false
		}
	}
	option.Scan.Table.ID, option.Scan.Table.Name = ch.Env.Snapshot.Lend(p.table), option.projection.Name
	ch.Used = append(ch.Used, option.projection)
	return true
}

// reachesBack reports whether a column of times may have one before the given one.
func reachesBack(table *safets.Table, ordinal int, time int64) bool {
	return slices.ContainsFunc(table.Groups(), func(group safets.RowGroup) bool {
		stats := group.Stats(ordinal)
		return stats.Nulls != stats.Rows && (!stats.HasRange || stats.Min.Word < time)
	})
}
