// Package jsonpaths has scans read the paths that a query follows into jsonb as columns of their own.
// Those get all that any column does: skipping by minimum and maximum, tests on stored values, and a join's keys.
//
// Following keys never fails, so it can always be left to the scan. A cast is left to it only if it cannot
// fail on any row that the scan may read. Otherwise it stays where it is, over the path's text or JSON.
package jsonpaths

import (
	"slices"

	"pilaster/query/function/json"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/safets"
)

// Plan rewrites a plan without subqueries for one snapshot. It returns root itself if there is nothing to do.
func Plan(c *tree.Context, snapshot *safets.Snapshot, root plan.Node) plan.Node {
	documents := false // in the scans so far, which include all beneath the node at hand
	return tree.Rewrite(root, func(n plan.Node) plan.Node {
		scan, scans := n.(*plan.Scan)
		if documents = documents || scans && slices.ContainsFunc(scan.Columns, isJSONB); !documents {
			return n
		}
		r := &rewriter{Context: c, snapshot: snapshot, host: n}
		if scans {
			filter := r.conditions(scan.Filter)
			if r.host == n {
				return n
			}
			return tree.Edit(r.host.(*plan.Scan), func(scan *plan.Scan) { scan.Filter = filter })
		}
		mapped := tree.MapExprs(n, r.expr)
		if r.host == n {
			return mapped
		}
		return tree.WithInputs(mapped, plan.Inputs(r.host)...)
	})
}

func isJSONB(column plan.Column) bool { return column.Type.OID == json.JSONB.OID }

// rewriter rewrites the expressions of one node.
type rewriter struct {
	*tree.Context
	snapshot *safets.Snapshot
	host     plan.Node // that node, over the scans as they have been extended until now
}

func (r *rewriter) expr(e plan.Expr) plan.Expr {
	if a, ok := accessOf(e); ok {
		if column := r.column(a); column != nil {
			return column
		}
	}
	return plan.MapOperands(e, r.expr)
}

// column returns a column that equals a, or nil if there can be none or it would gain nothing.
func (r *rewriter) column(a access) plan.Expr {
	s := &supplier{Context: r.Context}
	host, column, ok := s.reader(r.host, a)
	if !ok || !slices.ContainsFunc(s.origins, r.isStored) || a.form.IsCast() && !r.allFit(s.origins) {
		return nil
	}
	r.host = host
	return tree.Ref(column)
}
