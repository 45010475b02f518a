package pushdown

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/simplify"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxCopiedNodes bounds a shared subplan that is copied to its readers, and so how chains of them grow.
const maxCopiedNodes = 16

// IntoShared goes on where Plan stops, in a plan without subqueries. A shared subplan that
// only reads tables is copied to its readers, since reading columns again costs less than
// keeping rows. Any other drops the rows that no reader wants.
func IntoShared(c *tree.Context, s *simplify.Simplifier, root plan.Node) plan.Node {
	readers, filtered := map[*plan.Shared]int{}, map[*plan.Shared][]*plan.Filter{}
	tree.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.SharedScan:
			readers[n.Source]++
		case *plan.Filter:
			if scan, ok := n.Input.(*plan.SharedScan); ok {
				filtered[scan.Source] = append(filtered[scan.Source], n)
			}
		}
	})
	if len(readers) == 0 {
		return root
	}
	var sources tree.Sources
	var visit func(plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.SharedScan)
		if !ok {
			return tree.MapInputs(n, visit)
		}
		scan = sources.MapSource(scan, func(source *plan.Shared) *plan.Shared {
			input := visit(source.Input)
			if filters := filtered[source]; len(filters) == readers[source] && copyCost(input) > maxCopiedNodes && !tree.AnyExpr(input, plan.IsVolatile) {
				input = tree.Filter(input, s.Conditions(wantedByAny(source, filters)...)...)
			}
			return &plan.Shared{Name: source.Name, Input: input, Columns: source.Columns}
		})
		if copyCost(scan.Source.Input) > maxCopiedNodes {
			return scan
		}
		renaming := tree.Renaming{}
		copied := c.Clone(scan.Source.Input, renaming)
		return tree.Project(copied, tree.Aliases(scan.Columns, renaming.Columns(scan.Source.Columns))...)
	}
	return Plan(c, s, visit(root))
}

// copyCost counts the nodes of a plan, as far as one more than may be copied.
func copyCost(n plan.Node) int {
	switch n.(type) {
	case *plan.Scan, *plan.Filter, *plan.Project, *plan.Union:
	default:
		return maxCopiedNodes + 1
	}
	if tree.HasExpr(n, func(e plan.Expr) bool { return plan.Contains(e, isCostly) }) {
		return maxCopiedNodes + 1
	}
	cost := 1
	for _, input := range plan.Inputs(n) {
		if cost += copyCost(input); cost > maxCopiedNodes {
			break
		}
	}
	return cost
}

func isCostly(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && (plan.IsVolatile(e) || tree.Comparison(e) == nil &&
		slices.ContainsFunc(call.Args, func(arg plan.Expr) bool { return arg.Type().Class() == types.BytesClass && !tree.IsConst(arg) }))
}

// wantedByAny returns, for each column that every reader tests on its own, the OR of their tests.
func wantedByAny(source *plan.Shared, filters []*plan.Filter) (conditions []plan.Expr) {
	for i, column := range source.Columns {
		var alternatives []plan.Expr
		for _, filter := range filters {
			own := filter.Input.(*plan.SharedScan).Columns[i].ID
			tests := tree.Keep(filter.Conditions, func(e plan.Expr) bool { return tree.ReadsOnly(e, tree.Set{own}) && tree.Harmless(e) })
			if len(tests) == 0 {
				break
			}
			alternatives = append(alternatives, tree.Renaming{own: column}.Expr(tree.And(tests)))
		}
		if len(alternatives) == len(filters) {
			conditions = append(conditions, tree.Or(alternatives))
		}
	}
	return conditions
}
