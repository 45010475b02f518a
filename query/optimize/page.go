package optimize

import (
	"cmp"

	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// maxKeySize bounds a sort key as it is rewritten for ever lower nodes.
const maxKeySize = 200

// pageFirst takes a page of a join's left side before joining, if every left row is kept and
// the order is theirs. ORMs fetch a page with all that hangs from it in one such query.
func pageFirst(c *tree.Context, n plan.Node) plan.Node {
	limit, ok := n.(*plan.Limit)
	if !ok || rowsRead(limit) == 0 {
		return n
	}
	// cut returns nil if there is no join to go beneath.
	var cut func(n plan.Node, keys []plan.SortKey) plan.Node
	cut = func(n plan.Node, keys []plan.SortKey) plan.Node {
		switch n := n.(type) {
		case *plan.Project:
			bindings, _ := tree.Inline(n.Items)
			keys = tree.Map(keys, func(key plan.SortKey) plan.SortKey {
				key.Expr = bindings.Apply(key.Expr)
				return key
			})
			if !tree.All(keys, func(key plan.SortKey) bool { return tree.Small(key.Expr, maxKeySize) }) {
				return nil
			}
			if input := cut(n.Input, keys); input != nil {
				return tree.WithInputs(n, input)
			}
		case *plan.Join:
			keepsAll := n.Kind == plan.LeftJoin || n.Lateral && n.Kind == plan.InnerJoin && len(n.Conditions) == 0 && tree.ExactlyOneRow(n.Right)
			ofLeft := func(key plan.SortKey) bool {
				return tree.Repeatable(key.Expr) && tree.ReadsOnly(key.Expr, c.Outputs(n.Left))
			}
			if keepsAll && tree.All(keys, ofLeft) {
				return tree.WithInputs(n, cmp.Or(cut(n.Left, keys), limited(tree.Sort(n.Left, keys), rowsRead(limit))), n.Right)
			}
		}
		return nil
	}
	if sort, ok := limit.Input.(*plan.Sort); ok {
		if input := cut(sort.Input, sort.Keys); input != nil {
			return tree.WithInputs(limit, tree.WithInputs(sort, input))
		}
	} else if input := cut(limit.Input, nil); input != nil {
		return tree.WithInputs(limit, input)
	}
	return n
}
