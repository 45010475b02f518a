// Package explain prints a plan, with what a run of it measured.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"pilaster/internal/types"
	"pilaster/query/optimize"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

type printer struct {
	plan    *optimize.Plan
	profile *plan.Profile // or nil
	format  *types.Format
	shown   map[*plan.Shared]bool
	costs   map[plan.Node]float64
	read    map[plan.ColumnID]bool
	// name is set if expressions are printed to be parsed again.
	name func(plan.Column) string
}

// Step is a node of a plan, as it is shown.
type Step struct {
	title      string
	table      string   // that it scans
	details    []string // each a label, a colon and a value
	cost, rows float64
	width      int
	measured   *plan.Measured // or nil
	inputs     []*Step
}

// Steps describes a plan. The profile may be nil.
func Steps(p *optimize.Plan, profile *plan.Profile, format *types.Format) *Step {
	out := printer{plan: p, profile: profile, format: format, shown: map[*plan.Shared]bool{}, costs: map[plan.Node]float64{}}
	out.read = tree.Carried(p.Query.Root, p.Query.Result)
	return out.step(p.Query.Root)
}

func (p *printer) step(n plan.Node) *Step {
	s := &Step{cost: p.cost(n), rows: p.plan.Rows(n), width: p.width(n)}
	s.title, s.details = p.describe(n)
	s.details = slices.DeleteFunc(s.details, func(detail string) bool { return detail == "" })
	if scan, ok := n.(*plan.Scan); ok {
		s.table = scan.Table.Name
	}
	// The rows of a step beneath a policy, and the blocks that a scan skips, would tell of rows that are hidden.
	if guarded := p.plan.Query.Guarded; p.profile != nil && (!guarded || n == p.plan.Query.Root) {
		s.measured = p.profile.Of(n)
		if s.table != "" && !guarded {
			s.details = append(s.details, fmt.Sprintf("Blocks: read=%d skipped=%d", s.measured.Blocks.Load(), s.measured.BlocksSkipped.Load()))
		}
	}
	s.inputs = tree.Map(p.inputs(n), p.step)
	return s
}

// rowCost is what Postgres charges for handling a row.
const rowCost = 0.01

// cost counts the rows that n and the nodes beneath it put out. Some clients parse it.
func (p *printer) cost(n plan.Node) float64 {
	if _, known := p.costs[n]; !known {
		total := p.plan.Rows(n) * rowCost
		for _, input := range plan.Inputs(n) {
			total += p.cost(input)
		}
		p.costs[n] = total
	}
	return p.costs[n]
}

// width guesses the bytes in a row of n, leaving out the columns that nothing reads.
func (p *printer) width(n plan.Node) (bytes int) {
	const variable = 32
	for _, column := range plan.Outputs(n) {
		if length := int(column.Type.Length()); p.read[column.ID] && length > 0 {
			bytes += length
		} else if p.read[column.ID] {
			bytes += variable
		}
	}
	return bytes
}

// inputs lists the built side of a join last, as Postgres does, and a shared plan only once.
func (p *printer) inputs(n plan.Node) []plan.Node {
	if j, ok := n.(*plan.Join); ok && j.BuildLeft {
		return []plan.Node{j.Right, j.Left}
	}
	if scan, ok := n.(*plan.SharedScan); ok && !p.shown[scan.Source] {
		p.shown[scan.Source] = true
		return []plan.Node{scan.Source.Input}
	}
	return plan.Inputs(n)
}

func (p *printer) describe(n plan.Node) (title string, details []string) {
	switch n := n.(type) {
	case *plan.Scan:
		if title = "Column Scan on " + n.Table.Name; n.Projection {
			title = "Projection Scan on " + n.Table.Name
		} else if n.Alias != "" && n.Alias != n.Table.Name {
			title += " " + n.Alias
		}
		return title, []string{p.conditions("Filter", n.Filter)}
	case *plan.SystemScan:
		return "System Scan on " + n.Name, nil
	case *plan.Values:
		return "Values", nil
	case *plan.Filter:
		return "Filter", []string{p.conditions("Filter", n.Conditions)}
	case *plan.Project:
		return "Project", []string{labelled("Output", tree.Map(n.Items, p.item))}
	case *plan.Expand:
		return "Expand", []string{labelled("Output", tree.Map(n.Calls, p.item))}
	case *plan.Join:
		return p.join(n)
	case *plan.Aggregate:
		return "Aggregate", []string{
			labelled("Group Key", tree.Map(n.Keys, p.item)), labelled("Carried", tree.Map(n.Carried, p.item)),
			labelled("Output", tree.Map(n.Calls, p.aggregateCall)),
		}
	case *plan.Sort:
		return "Sort", []string{labelled("Sort Key", tree.Map(n.Keys, p.sortKey))}
	case *plan.Limit:
		if n.Count == nil && n.Offset == nil {
			return "Barrier", nil
		}
		return "Limit", nil
	case *plan.Union:
		return "Append", nil
	case *plan.Recursion:
		return "Recursive Union", nil
	case *plan.WorkScan:
		return "WorkTable Scan on " + n.Work.Name, nil
	case *plan.SharedScan:
		return "Shared Scan on " + n.Source.Name, nil
	case *plan.Window:
		return "Window", []string{
			labelled("Partition Key", tree.Map(n.PartitionBy, p.expr)), labelled("Sort Key", tree.Map(n.OrderBy, p.sortKey)),
			labelled("Output", tree.Map(n.Calls, func(call plan.WindowCall) string { return call.Fn.Name + p.list(call.Args, ", ") })),
		}
	default:
		return fmt.Sprintf("%T", n), nil
	}
}

var joinKinds = map[plan.JoinKind]string{
	plan.LeftJoin: "Left ", plan.FullJoin: "Full ", plan.SingleJoin: "Single ",
	plan.SemiJoin: "Semi ", plan.AntiJoin: "Anti ", plan.MarkJoin: "Mark ",
}

func (p *printer) join(j *plan.Join) (title string, details []string) {
	kind := joinKinds[j.Kind]
	if j.BuildLeft && j.Kind != plan.InnerJoin && j.Kind != plan.FullJoin {
		kind = "Right " + strings.TrimPrefix(kind, "Left ")
	}
	if title = "Hash " + kind + "Join"; len(j.Keys) == 0 {
		title = "Nested Loop " + kind + "Join"
	}
	details = []string{labelled("Hash Cond", tree.Map(j.Keys, func(key plan.JoinKey) string {
		if key.NullsEqual {
			return p.expr(key.Left) + " IS NOT DISTINCT FROM " + p.expr(key.Right)
		}
		return p.expr(key.Left) + " = " + p.expr(key.Right)
	})), p.conditions("Join Filter", j.Conditions)}
	if j.Test != nil {
		details = append(details, "Test: "+p.expr(j.Test))
	}
	return title, details
}

func (p *printer) conditions(label string, conditions []plan.Expr) string {
	if len(conditions) == 0 {
		return ""
	}
	return label + ": " + p.expr(tree.And(conditions))
}

func labelled(label string, parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return label + ": " + strings.Join(parts, ", ")
}
