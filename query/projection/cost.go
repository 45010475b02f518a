package projection

import (
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/query/exec/scan"
	"pilaster/query/optimize/estimate"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/query/projection/match"
	"pilaster/query/projection/shape"
	"pilaster/safets"
)

// The work for a row, where testing one column of it is 1.
const (
	joinCost  = 2
	groupCost = 2
	fetchCost = 30
)

// Costs compares the ways to read one site. A scan costs the rows of the blocks that its conditions do not rule out.
type Costs struct {
	site     *match.Site
	snapshot *safets.Snapshot
	known    map[*shape.Input]float64
}

// NewCosts takes a lending snapshot.
func NewCosts(site *match.Site, snapshot *safets.Snapshot) *Costs {
	return &Costs{site, snapshot, map[*shape.Input]float64{}}
}

// filtered returns a scan with those of the conditions that read only the given columns, which are parallel to its own.
func filtered(n *plan.Scan, columns []plan.Column, conditions []plan.Expr) *plan.Scan {
	own := tree.SetOf(columns)
	conditions = tree.Keep(conditions, func(e plan.Expr) bool { return tree.Harmless(e) && tree.ReadsOnly(e, own) && !plan.IsConstant(e) })
	return &plan.Scan{Table: n.Table, Columns: columns, Ordinals: n.Ordinals, Filter: conditions}
}

func (c *Costs) unskipped(n *plan.Scan, table *safets.Table) (rows float64) {
	scanner, err := scan.New(n, nil, nil, nil, c.site.Context.Session)
	if err != nil || len(n.Filter) == 0 {
		return float64(table.Rows())
	}
	if keys := scanner.SoughtKeys(table); keys != nil {
		return float64(keys[0].Len())
	}
	for _, group := range table.Groups() {
		if !scanner.Skips(group) {
			rows += float64(group.Len())
		}
	}
	return min(rows, float64(table.Rows()))
}

// Read returns the rows that a scan of one of the site's tables reads.
func (c *Costs) Read(in *shape.Input) float64 {
	rows, ok := c.known[in]
	if !ok {
		for _, member := range in.Relation.Members {
			rows += c.unskipped(filtered(member, in.Relation.Columns, c.site.Conditions), c.snapshot.Table(member.Table.ID))
		}
		c.known[in] = rows
	}
	return rows
}

// PerRow returns the work for a row of the anchor or of a projection, given the joins that are left for it.
func (c *Costs) PerRow(joins int) float64 {
	if c.site.Aggregate != nil {
		return float64(1 + joinCost*joins + groupCost)
	}
	return float64(1 + joinCost*joins)
}

// Plain returns the cost of what a match replaces.
func (c *Costs) Plain(m *match.Match) float64 {
	cost := c.Read(m.Replaced[0]) * c.PerRow(len(m.Replaced)-1)
	for _, in := range m.Replaced[1:] {
		cost += c.Read(in)
	}
	return cost
}

// With returns the cost of reading a projection instead.
func (c *Costs) With(m *match.Match, table *safets.Table) float64 {
	n := filtered(m.Scan, m.Scan.Columns, m.Region.Conditions)
	cost := c.unskipped(n, table) * c.PerRow(0)
	if m.Fetches {
		n.Table = tree.Edit(n.Table, func(t *catalog.Table) { t.ID = c.snapshot.Lend(table) })
		wanted := c.passing(n)
		cost += wanted*fetchCost + min(wanted*columnstore.BlockRows, c.Read(m.Replaced[0]))*c.PerRow(0)
	}
	return cost
}

// Share estimates the share of a table's rows that pass the site's conditions on one of its columns.
func (c *Costs) Share(column plan.Column) float64 {
	own := tree.Keep(c.site.Conditions, func(e plan.Expr) bool { return tree.ReadsOnly(e, tree.Set{column.ID}) })
	var all, passing float64
	for _, in := range c.site.Inputs {
		if in.Relation == nil || tree.Position(in.Relation.Columns, column.ID) < 0 {
			continue
		}
		for _, member := range in.Relation.Members {
			all += float64(c.snapshot.Table(member.Table.ID).Rows())
			passing += c.passing(filtered(member, in.Relation.Columns, own))
		}
	}
	if all == 0 {
		return 1
	}
	return passing / all
}

func (c *Costs) passing(n *plan.Scan) float64 {
	return estimate.New(c.site.Context, c.snapshot).Rows(n)
}
