package bind

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/query/plan"
)

func (b *binder) columnsFor(columns []catalog.Column) []plan.Column {
	return mapped(columns, func(c catalog.Column) plan.Column { return b.newColumn(c.Name, b.checked(c.Type)) })
}

// readTable scans r's table and, unless the query says ONLY, its descendants.
func (b *binder) readTable(r *relation, n *pg.RangeVar) plan.Node {
	table := r.table
	if r.omitted = table.Omitted; len(n.Alias.GetColnames()) > 0 {
		b.needAllColumns(r, n.Location)
	}
	union := &plan.Union{}
	for _, member := range b.family(table, n.Inh, n.Location) {
		scan := b.scan(member, table, n.Location)
		scan.Alias = cmp.Or(n.Alias.GetAliasname(), member.Name)
		union.Inputs, union.Sources = append(union.Inputs, scan), append(union.Sources, scan.Columns)
	}
	var node plan.Node
	switch len(union.Inputs) {
	case 0:
		node = &plan.Values{Columns: b.columnsFor(table.Columns)}
	case 1:
		node = union.Inputs[0]
	default:
		union.Columns, node = b.columnsFor(table.Columns), union
	}
	r.fields = mapped(plan.Defined(node), fieldFor)
	for i, column := range table.Columns {
		r.fields[i].origin = Origin{Table: table.ID, Column: column.ID}
	}
	return node
}

// family returns the tables that hold a table's rows, each once.
func (b *binder) family(table *catalog.Table, descend bool, at int32) (stored []*catalog.Table) {
	seen := map[catalog.TableID]bool{}
	var visit func(*catalog.Table)
	visit = func(t *catalog.Table) {
		b.checkReadable(t, at)
		if !t.Virtual {
			stored = append(stored, t)
		}
		for _, id := range t.Children {
			if !descend || seen[id] {
				continue
			}
			seen[id] = true
			child := b.env.Catalog.Table(id)
			if child == nil {
				b.fail(at, sqlerr.ObjectNotInPrerequisiteState, "table %s has a partition or child that is not replicated", t.QualifiedName())
			}
			visit(child)
		}
	}
	visit(table)
	return stored
}

func (b *binder) checkReadable(t *catalog.Table, at int32) {
	err := &sqlerr.Error{Code: sqlerr.ObjectNotInPrerequisiteState, Hint: t.Remedy}
	switch t.State {
	case catalog.Streaming:
		return
	case catalog.Copying:
		err.Message = "is still being copied"
		err.Hint = cmp.Or(t.Remedy, "The view pilaster.tables shows when it is streaming.")
	case catalog.Stopped:
		err.Message = "is no longer replicated"
	default:
		err.Message = "is not replicated"
	}
	err.Message = "table " + t.QualifiedName() + " " + err.Message
	if t.Reason != "" {
		err.Message += ": " + t.Reason
	}
	b.raise(at, err)
}

// scan reads those columns of member that its ancestor has.
func (b *binder) scan(member, ancestor *catalog.Table, at int32) *plan.Scan {
	ordinals := make(map[string]int, len(member.Columns))
	for i, column := range member.Columns {
		ordinals[column.Name] = i
	}
	scan := &plan.Scan{Table: member, Columns: b.columnsFor(ancestor.Columns)}
	for _, column := range ancestor.Columns {
		i, ok := ordinals[column.Name]
		if !ok || member.Columns[i].Type.OID != column.Type.OID {
			b.fail(at, sqlerr.ObjectNotInPrerequisiteState, `the replica of %s does not match its parent %s in column "%s"`,
				member.QualifiedName(), ancestor.QualifiedName(), column.Name)
		}
		scan.Ordinals = append(scan.Ordinals, i)
	}
	return scan
}
