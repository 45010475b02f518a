package optimize

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// actions are the functions, apart from those without a result, that are called for what they do.
var actions = []string{"set_config", "pg_cancel_backend", "pg_terminate_backend"}

func acts(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		call, ok := e.(*plan.Call)
		return ok && call.Fn.Volatility == function.Volatile && (call.T.OID == types.Void.OID || slices.Contains(actions, call.Fn.Name))
	})
}

// keepEffects has the columns that do something computed even if nothing reads them, and has
// a statement that may change a setting read it anew each time.
func keepEffects(root plan.Node) plan.Node {
	found := false
	root = tree.RewriteNested(root, func(n plan.Node) plan.Node {
		if !tree.HasExpr(n, acts) {
			return n
		}
		found = true
		var computed []plan.Expr
		if project, ok := n.(*plan.Project); ok {
			for _, item := range tree.Keep(project.Items, func(item plan.Item) bool { return acts(item.Expr) }) {
				column := tree.Ref(item.Column)
				computed = append(computed, &plan.Or{Args: []plan.Expr{&plan.IsNull{Arg: column}, &plan.IsNull{Arg: column, Negated: true}}})
			}
		}
		return tree.Filter(n, computed...)
	})
	if !found {
		return root
	}
	return tree.RewriteNested(root, func(n plan.Node) plan.Node { return tree.MapExprs(n, readSettingsAnew) })
}

func readSettingsAnew(e plan.Expr) plan.Expr {
	e = plan.MapOperands(e, readSettingsAnew)
	if call, ok := e.(*plan.Call); ok && call.Fn.Name == "current_setting" {
		return tree.Edit(call, func(call *plan.Call) {
			call.Fn = tree.Edit(call.Fn, func(fn *function.Function) { fn.Volatility = function.Volatile })
		})
	}
	return e
}
