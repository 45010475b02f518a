package unnest

import (
	"slices"

	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// domain is the distinct values that the outer columns take. Pushing it into the right side
// of a dependent join makes that side compute its rows for all of them at once.
type domain struct {
	*dependence
	columns []plan.Column // the outer columns
	values  *plan.Shared  // their images
	sources tree.Sources
	works   []*plan.Work // of the recursions whose rows have the domain's columns
}

func (d *domain) dependent(n plan.Node) bool {
	return d.dependence.dependent(n) || slices.ContainsFunc(d.works, func(work *plan.Work) bool { return plan.ReadsWork(n, work) })
}

// joinThroughDomain removes any dependent join.
func (d *dependence) joinThroughDomain(j *plan.Join, guard plan.Expr) plan.Node {
	left := j.Left
	if tree.AnyExpr(j.Right, plan.IsVolatile) { // each left row needs an evaluation of its own
		var number plan.Column
		left, number = d.number(left, "row_number", nil, nil)
		d.outer = d.outer.With(number.ID)
	}
	outputs := plan.Outputs(left)
	dom := domain{dependence: d, columns: tree.Keep(outputs, func(column plan.Column) bool { return d.outer.Has(column.ID) })}

	// The left side is read twice. Unless it is a plain scan, it is computed once and kept.
	if _, ok := left.(*plan.Scan); !ok {
		left = d.shared("outer rows", left)
	}
	renaming := tree.Renaming{}
	second := d.Clone(left, renaming)
	if guard != nil {
		second = tree.Filter(second, renaming.Expr(guard))
	}

	images := tree.Map(dom.columns, func(column plan.Column) plan.Expr { return imageOf(tree.Ref(column)) })
	distinct := &plan.Aggregate{Input: second}
	for i, image := range images {
		distinct.Keys = append(distinct.Keys, d.NewItem(dom.columns[i].Name, renaming.Expr(image)))
	}
	dom.values = &plan.Shared{Name: "outer values", Input: distinct, Columns: plan.Defined(distinct)}

	right, columns := dom.push(j.Right)
	return tree.Edit(j, func(j *plan.Join) {
		j.Left, j.Right, j.Conditions = left, right, slices.Concat(sameValues(images, refs(columns)), j.Conditions)
	})
}

func refs(columns []plan.Column) []plan.Expr { return tree.Map(columns, tree.Ref) }

func sameValues(left, right []plan.Expr) []plan.Expr {
	conditions := make([]plan.Expr, len(left))
	for i := range left {
		conditions[i] = &plan.NotDistinct{Equal: tree.Equals(left[i], right[i])}
	}
	return conditions
}

func (d *domain) scan() (plan.Node, []plan.Column) {
	columns := d.NewColumns(d.values.Columns)
	return &plan.SharedScan{Source: d.values, Columns: columns}, columns
}

// bind returns n reading the domain's columns in place of the outer ones.
func (d *domain) bind(n plan.Node, columns []plan.Column) plan.Node {
	bindings := make(tree.Bindings, len(columns))
	for i, outer := range d.columns {
		bindings[outer.ID] = fromImage(tree.Ref(columns[i]), outer.Type)
	}
	return tree.MapExprs(n, bindings.Apply)
}

// push returns the rows of n for every value of the domain, and the columns that hold the value.
func (d *domain) push(n plan.Node) (plan.Node, []plan.Column) {
	if !d.dependent(n) {
		values, columns := d.scan()
		return tree.Sort(&plan.Join{Left: values, Right: n}, tree.Ordering(n)), columns
	}
	switch n := n.(type) {
	case *plan.Join:
		return d.join(n)
	case *plan.Aggregate:
		return d.aggregate(n)
	case *plan.Union:
		return d.union(n)
	case *plan.Recursion:
		d.works = append(d.works, n.Work)
		union, columns := d.union(&n.Union)
		return &plan.Recursion{Union: *union, Work: n.Work, Distinct: n.Distinct}, columns
	case *plan.WorkScan:
		columns := d.NewColumns(d.values.Columns)
		return &plan.WorkScan{Work: n.Work, Columns: slices.Concat(n.Columns, columns)}, columns
	case *plan.Values:
		return d.rows(n)
	case *plan.SharedScan:
		return d.sharedScan(n)
	}
	input, columns := d.push(plan.Inputs(n)[0])
	switch n := d.bind(tree.WithInputs(n, input), columns).(type) {
	case *plan.Limit:
		return d.numberedLimit(n, refs(columns)), columns
	case *plan.Window:
		return tree.Edit(n, func(n *plan.Window) { n.PartitionBy = slices.Concat(refs(columns), n.PartitionBy) }), columns
	default:
		return n, columns
	}
}

func (d *domain) join(j *plan.Join) (plan.Node, []plan.Column) {
	if j.Kind == plan.InnerJoin && !d.dependent(j.Left) && d.dependent(j.Right) {
		j = &plan.Join{Left: j.Right, Right: j.Left, Conditions: j.Conditions}
	}
	left, columns := d.push(j.Left)
	if j.Kind != plan.FullJoin && !d.dependent(j.Right) {
		return d.bind(tree.WithInputs(j, left, j.Right), columns), columns
	}
	right, rightColumns := d.push(j.Right)
	joined := d.bind(tree.Edit(j, func(j *plan.Join) {
		j.Left, j.Right, j.Conditions = left, right, slices.Concat(sameValues(refs(columns), refs(rightColumns)), j.Conditions)
	}), columns)
	if j.Kind != plan.FullJoin {
		return joined, columns
	}
	merged := d.NewColumns(columns)
	items := make([]plan.Item, len(merged))
	for i, column := range merged {
		items[i] = plan.Item{Column: column, Expr: &plan.Coalesce{Args: refs([]plan.Column{columns[i], rightColumns[i]}), T: column.Type}}
	}
	return tree.Project(joined, items...), merged
}

func (d *domain) aggregate(n *plan.Aggregate) (plan.Node, []plan.Column) {
	input, columns := d.push(n.Input)
	keys := d.NewColumns(columns)
	grouped := *d.bind(tree.WithInputs(n, input), columns).(*plan.Aggregate)
	grouped.Keys = slices.Concat(tree.Aliases(keys, columns), grouped.Keys)
	if len(n.Keys) > 0 {
		return &grouped, keys
	}
	// Without keys of its own, it has a row even for a value that no input row has.
	var counts []plan.Item
	grouped.Calls, counts = d.CountFromZero(grouped.Calls)
	values, columns := d.scan()
	all := &plan.Join{Kind: plan.LeftJoin, Left: values, Right: &grouped, Conditions: sameValues(refs(columns), refs(keys))}
	return tree.Project(all, counts...), columns
}

func (d *domain) union(n *plan.Union) (*plan.Union, []plan.Column) {
	columns := d.NewColumns(d.values.Columns)
	result := &plan.Union{Columns: slices.Concat(n.Columns, columns)}
	for i, input := range n.Inputs {
		input, sources := d.push(input)
		result.Inputs, result.Sources = append(result.Inputs, input), append(result.Sources, slices.Concat(n.Sources[i], sources))
	}
	return result, columns
}

// rows pairs the domain with the numbers of the rows, and picks each column's value by number.
func (d *domain) rows(n *plan.Values) (plan.Node, []plan.Column) {
	number := d.NewColumn("row", types.Int8)
	numbers := &plan.Values{Columns: []plan.Column{number}}
	choices := tree.Map(n.Columns, func(column plan.Column) *plan.Case { return &plan.Case{Else: tree.Null(column.Type), T: column.Type} })
	for i, row := range n.Rows {
		value := tree.Word(types.Int8, int64(i))
		numbers.Rows = append(numbers.Rows, []plan.Expr{value})
		isRow := tree.Equals(tree.Ref(number), value)
		for at, e := range row {
			choices[at].Whens = append(choices[at].Whens, plan.When{If: isRow, Then: e})
		}
	}
	project := &plan.Project{Input: numbers}
	for at, column := range n.Columns {
		project.Items = append(project.Items, plan.Item{Column: column, Expr: choices[at]})
	}
	return d.push(project)
}

func (d *domain) sharedScan(n *plan.SharedScan) (plan.Node, []plan.Column) {
	source := d.sources.MapSource(n, func(source *plan.Shared) *plan.Shared {
		input, columns := d.push(source.Input)
		return &plan.Shared{Name: source.Name, Input: input, Columns: slices.Concat(source.Columns, columns)}
	}).Source
	columns := d.NewColumns(d.values.Columns)
	return &plan.SharedScan{Source: source, Columns: slices.Concat(n.Columns, columns)}, columns
}
