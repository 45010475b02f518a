package designer

import (
	"context"
	"slices"
	"time"

	"pilaster/columnstore"
	"pilaster/internal/types"
	"pilaster/query/bind"
	"pilaster/query/function"
	"pilaster/query/optimize"
	"pilaster/query/optimize/tree"
	"pilaster/query/pgcatalog"
	"pilaster/query/plan"
	"pilaster/query/projection"
	"pilaster/query/projection/derive"
	"pilaster/query/projection/match"
	"pilaster/query/projection/shape"
	"pilaster/safets"
)

const (
	// A smaller table is read at once.
	minAnchorRows = columnstore.BlockRows
	// fixedShare is the part of a query's time that no projection saves.
	fixedShare = 0.02
	// rowsDiscount is for a projection that groups nothing, and so leaves all the work on the rows that pass.
	rowsDiscount = 0.6
)

// asked is a recorded query.
type asked struct {
	projection.Recorded
	demands []*demand
	anchors []*plan.Scan
	cost    float64 // of them all, without projections
}

// demand is a site of a recorded query.
type demand struct {
	query    *asked
	site     *match.Site
	chain    []shape.Link
	costs    *projection.Costs
	snapshot *safets.Snapshot
	// saved is the cost that the best projection until now takes off it.
	saved  float64
	shares map[plan.ColumnID]float64
}

// analyze returns nil for a query that no longer binds, or reads nothing large.
func analyze(ctx context.Context, r projection.Recorded, snapshot *safets.Snapshot) *asked {
	format := r.Settings.Format
	format.Now = types.TimestampOf(time.Now())
	// A role's query is served only by a projection that has the columns of its policies.
	system := pgcatalog.NewSystem(snapshot.Replicated())
	format.Names = system.Scope(r.Settings.SearchPath, nil).As(r.Settings.Who, false)
	bound, err := bind.Select(r.Statement, &bind.Env{
		Catalog: snapshot.Replicated(), System: system, Who: r.Settings.Who, SearchPath: r.Settings.SearchPath, Format: &format, ComputeViews: r.Settings.ComputeViews,
		ParamTypes: tree.Map(r.ParamTypes, func(t types.Type) types.OID { return t.OID }),
	})
	if err != nil {
		return nil
	}
	q := &asked{Recorded: r}
	session := &function.Session{Format: format, StatementStart: format.Now, Setting: func(name string) (string, bool) {
		entry, err := r.Settings.Get(name)
		return entry.Value, err == nil
	}}
	_, err = optimize.Query(bound.Query, &optimize.Env{
		Snapshot: snapshot, Session: session, Params: r.Params, Minimal: !bound.Query.Guarded,
		Substitute: func(c *tree.Context, simplified *plan.Query) plan.Node {
			return match.Rewrite(c, simplified, func(site *match.Site) plan.Node {
				q.add(site, snapshot)
				return nil
			})
		},
	})
	if err != nil || ctx.Err() != nil || len(q.demands) == 0 {
		return nil
	}
	return q
}

func rowsOf(r *shape.Relation, snapshot *safets.Snapshot) (rows float64) {
	for _, member := range r.Members {
		rows += float64(snapshot.Table(member.Table.ID).Rows())
	}
	return rows
}

// add takes the site's largest table as the anchor.
func (q *asked) add(site *match.Site, snapshot *safets.Snapshot) {
	d := &demand{query: q, site: site, snapshot: snapshot, costs: projection.NewCosts(site, snapshot), shares: map[plan.ColumnID]float64{}}
	var anchor *shape.Input
	for _, in := range site.Inputs {
		if in.Relation != nil && !in.Optional && (anchor == nil || rowsOf(in.Relation, snapshot) > rowsOf(anchor.Relation, snapshot)) {
			anchor = in
		}
	}
	// The rows under a ROLLUP are offered twice, first with their aggregation.
	if anchor == nil || slices.Contains(q.anchors, anchor.Relation.Members[0]) {
		return
	}
	q.anchors = append(q.anchors, anchor.Relation.Members[0])
	for _, in := range site.Inputs {
		if in == anchor {
			q.cost += d.costs.Read(in) * d.costs.PerRow(len(site.Inputs)-1)
		} else if in.Relation != nil {
			q.cost += d.costs.Read(in)
		}
	}
	if d.chain = site.Chain(anchor); d.costs.Read(anchor) >= minAnchorRows {
		q.demands = append(q.demands, d)
	}
}

// passing returns the share of a table's rows that pass the conditions on one of its columns.
func (d *demand) passing(column plan.Column) float64 {
	share, ok := d.shares[column.ID]
	if !ok {
		share = d.costs.Share(column)
		d.shares[column.ID] = share
	}
	return share
}

// distinct estimates the values of a column of the chain.
func (d *demand) distinct(column plan.Column) (values float64) {
	for _, link := range d.chain {
		if at := tree.Position(link.Relation.Columns, column.ID); at >= 0 {
			for _, member := range link.Relation.Members {
				values = max(values, d.snapshot.Table(member.Table.ID).Distinct(member.Ordinals[at]))
			}
		}
	}
	return values
}

// saving returns the cost that a projection of so many rows would take off the demand.
func (d *demand) saving(l *derive.Layout, rows float64) float64 {
	m := d.site.Match(l)
	if m == nil || m.Fetches {
		return 0
	}
	read := rows
	if len(l.Order) > 0 {
		read = min(rows, rows*d.passing(m.Scan.Columns[l.ValueIndex(l.Order[0].Expr)])+columnstore.BlockRows)
	}
	// Below some size, one projection is as good as another.
	read = max(read, min(smallRows, d.costs.Read(m.Replaced[0])/10))
	// The joins that are left are for fewer rows too.
	anchor, joins := d.costs.Read(m.Replaced[0]), d.costs.PerRow(len(d.site.Inputs)-len(m.Replaced))-d.costs.PerRow(0)
	kept := min(rows/rowsOf(l.Anchor(), d.snapshot), 1)
	saving := d.costs.Plain(m) - read*d.costs.PerRow(0) + anchor*(1-kept)*joins
	return max(saving*(1-kept*rowsDiscount), 0)
}

// timeFor converts a cost of the query to its recorded time.
func (q *asked) timeFor(cost float64) time.Duration {
	return time.Duration(float64(q.Time) * (1 - fixedShare) * min(cost/q.cost, 1))
}

// left returns the query's time with the projections that are chosen.
func (q *asked) left() time.Duration {
	var saved float64
	for _, d := range q.demands {
		saved += d.saved
	}
	return q.Time - q.timeFor(saved)
}
