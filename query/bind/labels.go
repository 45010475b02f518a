package bind

import (
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// placeOf returns the function that sorts e, if that is nothing but a MySQL ENUM or SET. In any expression, it is plain text.
func (b *binder) placeOf(e plan.Expr) *function.Function {
	if r, ok := e.(*plan.Ref); ok {
		return b.columns[r.Column.ID].place
	}
	return nil
}

// byPlace returns a key that sorts such a column as MySQL does, and any other key as it is.
func (b *binder) byPlace(key plan.SortKey) plan.SortKey {
	if place := b.placeOf(key.Expr); place != nil {
		key.Expr = &plan.Call{Fn: place, Args: []plan.Expr{key.Expr}, T: types.Int8}
	}
	return key
}

// plain keeps a cast or a COLLATE that changes nothing from leaving such a column as it is.
func (b *binder) plain(e plan.Expr) plan.Expr {
	if b.placeOf(e) != nil {
		return &plan.Relabel{Arg: e, T: e.Type()}
	}
	return e
}
