package frame

import (
	"pilaster/query/plan"
)

// Reach is the rows around the current one that a call must have at hand, apart from a
// running aggregate of those before and a count of all.
type Reach struct {
	Back, Ahead int
	Peers       bool
}

// IsWhole reports whether the frame is always the whole partition.
func (f *Frame) IsWhole() bool {
	unordered := len(f.order) == 0 && f.Unit != plan.RowsFrame && f.End.Kind == plan.CurrentRow
	return f.Start.Kind == plan.UnboundedPreceding && f.Exclude == plan.ExcludeNothing && (f.End.Kind == plan.UnboundedFollowing || unordered)
}

// KeepsFirst reports whether the call gives every row the result of the partition's first.
func (f *Frame) KeepsFirst(call plan.WindowCall) bool {
	return call.Fn.Name == "first_value" && f.Start.Kind == plan.UnboundedPreceding && f.End.Kind != plan.Preceding && f.Exclude == plan.ExcludeNothing
}

// Reach returns that of a call with this frame, unless it has no bound.
func (f *Frame) Reach(call plan.WindowCall) (Reach, bool) {
	switch name := call.Fn.Name; {
	case name == "row_number" || f.KeepsFirst(call) || f.IsWhole() && call.Fn.Aggregate != nil:
		return Reach{}, true
	case name == "rank" || name == "dense_rank" || name == "percent_rank" || name == "cume_dist":
		return Reach{Peers: true}, true
	case name == "ntile":
		_, constant := call.Args[0].(*plan.Const)
		return Reach{}, constant
	case name == "lag" || name == "lead":
		if len(call.Args) == 1 {
			return Reach{Back: 1, Ahead: 1}, true
		}
		offset, constant := call.Args[1].(*plan.Const)
		if !constant {
			return Reach{}, false
		}
		rows := int(max(offset.Value.Word, -offset.Value.Word))
		return Reach{Back: rows, Ahead: rows}, true
	}
	rows := int(max(f.offsets[0], f.offsets[1]))
	counted := f.Unit == plan.RowsFrame && plan.IsConstant(f.Start.Offset) && plan.IsConstant(f.End.Offset) || f.Start.Offset == nil && f.End.Offset == nil
	carried := f.Start.Kind != plan.UnboundedPreceding || f.Exclude == plan.ExcludeNothing && (call.Fn.Aggregate != nil || call.Fn.Name == "last_value")
	peers := f.Unit != plan.RowsFrame || f.Exclude == plan.ExcludeGroup || f.Exclude == plan.ExcludeTies
	return Reach{rows, rows, peers}, counted && carried && f.End.Kind != plan.UnboundedFollowing
}
