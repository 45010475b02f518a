package derive

import (
	"context"
	"errors"
	"math"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec"
	"pilaster/query/optimize"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/safets"
)

// ErrTooMuch is the error of changes that are more than the caller would take on.
var ErrTooMuch = errors.New("too many rows have changed")

// planner makes and runs the plans of one layout on one snapshot.
type planner struct {
	*Layout
	c   *tree.Context
	ctx context.Context
	env exec.Env
	// limit is the most rows that collect keeps.
	limit    int
	maxBytes int64
}

// env has the snapshot and the means to run on.
func (l *Layout) newPlanner(ctx context.Context, env exec.Env) *planner {
	session := *l.Session
	session.Done = ctx.Done()
	env.Snapshot, env.Session, env.Profile = env.Snapshot.Lending(), &session, nil
	return &planner{Layout: l, c: tree.NewContext(&plan.Query{NextColumn: l.next}, &session), ctx: ctx, env: env, limit: math.MaxInt, maxBytes: math.MaxInt64}
}

// source is a link's rows, as a table for each member of its relation.
type source []*safets.Table

func (s source) rows() (n int64) {
	for _, table := range s {
		n += table.Rows()
	}
	return n
}

func (p *planner) present(link int) source {
	return tree.Map(p.Links[link].Relation.Members, func(member *plan.Scan) *safets.Table { return p.env.Snapshot.Table(member.Table.ID) })
}

// scan puts out a link's read columns.
func (p *planner) scan(link int, from source) plan.Node {
	union := &plan.Union{Columns: p.read[link]}
	for i, member := range p.Links[link].Relation.Members {
		columns, used := union.Columns, len(p.used[link])
		if len(from) > 1 {
			columns = p.c.NewColumns(columns)
		}
		ordinals := tree.Map(p.used[link], func(at int) int { return member.Ordinals[at] })
		scan := WithStorageKey(&plan.Scan{Table: p.unconstrained(link, member), Columns: columns[:used], Ordinals: ordinals}, columns[used+1])
		scan.Table.ID = p.env.Snapshot.Lend(from[i])
		input := tree.Project(scan, plan.Item{Column: columns[used], Expr: tree.Word(types.Int8, int64(member.Table.ID))})
		if len(from) == 1 {
			return input
		}
		union.Inputs, union.Sources = append(union.Inputs, input), append(union.Sources, columns)
	}
	return union
}

// unconstrained describes a table without the constraints that its old versions may have come before, but for the link's key.
func (p *planner) unconstrained(link int, member *plan.Scan) *catalog.Table {
	return tree.Edit(member.Table, func(t *catalog.Table) {
		key := tree.Map(p.Links[link].Keys, func(at int) int { return member.Ordinals[at] })
		if t.Columns, t.Unique = slices.Clone(t.Columns), nil; key != nil {
			t.Unique = [][]int{key}
		}
		for ordinal := range t.Columns {
			t.Columns[ordinal].NotNull = slices.Contains(key, ordinal)
		}
	})
}

// scanTable puts out the first columns of a table.
func (p *planner) scanTable(table *safets.Table, columns []plan.Column) plan.Node {
	scan := &plan.Scan{Table: tableOf(columns), Columns: columns}
	for ordinal := range columns {
		scan.Ordinals = append(scan.Ordinals, ordinal)
	}
	scan.Table.ID = p.env.Snapshot.Lend(table)
	return scan
}

// joined adds the other links to the anchor's rows.
func (p *planner) joined(anchor plan.Node, sourceOf func(link int) source) plan.Node {
	for i, link := range p.Links[1:] {
		anchor = &plan.Join{Kind: plan.LeftJoin, Left: anchor, Right: p.scan(i+1, sourceOf(i+1)), Conditions: link.Joins}
	}
	return anchor
}

// stored computes the stored columns from the joined links.
func (p *planner) stored(input plan.Node) plan.Node {
	var values, identity []plan.Item
	for i, e := range p.Values {
		values = append(values, plan.Item{Column: p.Stored[i], Expr: e})
	}
	for i, e := range p.identity {
		identity = append(identity, plan.Item{Column: p.Stored[p.firstIdentity()+i], Expr: e})
	}
	if !p.Grouped {
		return tree.Project(input, slices.Concat(values, identity)...)
	}
	groups := &plan.Aggregate{Input: input, Keys: values}
	for i, m := range p.Measures {
		groups.Calls = append(groups.Calls, plan.AggregateCall{Column: p.Stored[len(values)+i], Fn: m.Function(), Args: m.Args()})
	}
	if len(values) == 0 { // which gives a group even for no rows
		return tree.Project(tree.Filter(groups, positive(tree.Ref(groups.Calls[0].Column))), identity...)
	}
	return tree.Project(groups, identity...)
}

func positive(count plan.Expr) plan.Expr {
	return tree.Compare(">", count, tree.Word(types.Int8, 0), "")
}

// among keeps the rows of input for which the expressions have the values of some row of keys.
func (p *planner) among(input plan.Node, keys Rows, columns []plan.Column, equal func(i int, key plan.Expr) plan.Expr) plan.Node {
	columns = p.c.NewColumns(columns)
	join := &plan.Join{Kind: plan.SemiJoin, Left: input, Right: p.scanTable(safets.TableOf(keys), columns)}
	for i, column := range columns {
		join.Conditions = append(join.Conditions, equal(i, tree.Ref(column)))
	}
	return join
}

func (p *planner) run(root plan.Node, columns []plan.Column, each func(*vector.Batch) error) error {
	q := &plan.Query{Root: root, Result: columns, NextColumn: p.c.NextColumn()}
	optimized, err := optimize.Query(q, &optimize.Env{Snapshot: p.env.Snapshot, Session: p.env.Session})
	if err != nil {
		return err
	}
	result, err := exec.Start(p.ctx, optimized.Query, &p.env)
	if err != nil {
		return err
	}
	defer result.Close()
	for {
		batch, err := result.Next()
		if batch == nil {
			return err
		}
		if err := each(batch); err != nil {
			return err
		}
	}
}

func (p *planner) collect(root plan.Node, columns []plan.Column) (Rows, error) {
	rows := newRows(columns)
	return rows, p.run(root, columns, func(batch *vector.Batch) error {
		if rows.add(batch.Columns); rows.Len() > p.limit || rows.size() > p.maxBytes {
			return ErrTooMuch
		}
		return nil
	})
}

// Build gives out all the stored rows of the projection at env's snapshot, in the order of their identity.
func (l *Layout) Build(ctx context.Context, env exec.Env, each func(*vector.Batch) error) error {
	p := l.newPlanner(ctx, env)
	order := tree.Map(l.Stored[l.firstIdentity():], func(column plan.Column) plan.SortKey { return plan.SortKey{Expr: tree.Ref(column)} })
	return exec.Guard(func() error {
		return p.run(tree.Sort(p.stored(p.joined(p.scan(0, p.present(0)), p.present)), order), l.Stored, each)
	})
}

// Sample returns the stored rows that one in so many rows of the anchor give.
func (l *Layout) Sample(ctx context.Context, env exec.Env, every int) (Rows, error) {
	p := l.newPlanner(ctx, env)
	sample := tree.Map(p.present(0), func(table *safets.Table) *safets.Table { return table.Sample(every) })
	return p.collect(p.stored(p.joined(p.scan(0, sample), p.present)), l.Stored)
}
