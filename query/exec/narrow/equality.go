package narrow

import (
	"cmp"
	"slices"
	"sync"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/hashtable"
	"pilaster/query/function/array"
	"pilaster/query/plan"
)

// equality is one way for a pair to match: by a value that both sides have. A side that is a
// list has each element of its array.
type equality struct {
	built, probe         plan.Expr
	builtList, probeList bool
	key                  types.Type

	index   *hashtable.Index
	origins []int32 // the built row of each indexed value
}

func isTwoSided(w *equality) bool { return !plan.IsConstant(w.built) && !plan.IsConstant(w.probe) }

// newEqualities serves the first condition that only an equality, or one of several, can satisfy.
func newEqualities(j *Join) *Index {
	for at, condition := range j.Conditions {
		ways, exact := j.ways(condition)
		if !slices.ContainsFunc(ways, isTwoSided) {
			continue
		}
		x := &Index{Rest: j.Conditions, join: j, pairCost: 1}
		if exact {
			x.Rest = slices.Concat(j.Conditions[:at], j.Conditions[at+1:])
		}
		for _, way := range ways {
			if x.probes = append(x.probes, way.probe); way.builtList || way.probeList {
				x.pairCost = arrayCost
			}
		}
		x.newSearch = sync.OnceValues(func() (func() search, error) {
			for _, way := range ways {
				if err := way.build(j); err != nil {
					return nil, err
				}
			}
			return func() search { return &equalitySearch{ways: ways, found: make([]found, len(ways))} }, nil
		})
		return x
	}
	return nil
}

// ways returns equalities of which one holds whenever e does, or nil. If exact, e holds whenever one does.
func (j *Join) ways(e plan.Expr) (ways []*equality, exact bool) {
	switch e := e.(type) {
	case *plan.Or:
		exact = true
		for _, arg := range e.Args {
			more, whole := j.ways(arg)
			if more == nil {
				return nil, false
			}
			ways, exact = append(ways, more...), exact && whole
		}
		return ways, exact
	case *plan.And:
		for _, arg := range e.Args {
			if more, _ := j.ways(arg); ways == nil || slices.ContainsFunc(more, isTwoSided) && !slices.ContainsFunc(ways, isTwoSided) {
				ways = more
			}
		}
		return ways, false
	}
	// A test of one side alone is an equality with true.
	switch truth := (&plan.Const{Value: types.BoolValue(true), T: types.Bool}); {
	case plan.IsVolatile(e):
		return nil, false
	case readsOnly(e, j.Built):
		return []*equality{{built: e, probe: truth, key: types.Bool}}, true
	case readsOnly(e, j.Probe):
		return []*equality{{built: truth, probe: e, key: types.Bool}}, true
	}
	call, built, probe, ok := j.sides(e)
	if !ok {
		return nil, false
	}
	way, left, right := &equality{built: built, probe: probe}, call.Args[0].Type(), call.Args[1].Type()
	switch q, _ := array.QuantifierOf(call.Fn); {
	case q.Membership && !q.All:
		way.builtList, way.probeList, right = built == call.Args[1], probe == call.Args[1], right.Element()
	case call.Fn.Name == "&&" && left.IsArray():
		way.builtList, way.probeList, left, right = true, true, left.Element(), right.Element()
	case call.Fn.Name != "=":
		return nil, false
	}
	if way.key = left; left.IsCollatable() {
		way.key.Collation = call.Collation
	}
	if way.key.Mod = -1; left.IsRow() || left.OID != right.OID && (!left.IsInteger() || !right.IsInteger()) {
		return nil, false
	}
	return []*equality{way}, true
}

// flatten appends what is not NULL of some values or lists, and the row of each, counted from first.
func flatten(keys *vector.Vector, origins []int32, values *vector.Vector, list types.Type, isList bool, first int) ([]int32, error) {
	var elements types.Array
	for row := range values.Len() {
		switch {
		case values.IsNull(row):
			continue
		case !isList:
			keys.AppendValue(values.Value(row))
			origins = append(origins, int32(first+row))
			continue
		}
		if err := elements.Read(list, values.Bytes(row)); err != nil {
			return nil, err
		}
		for _, item := range elements.Items {
			if item == nil {
				continue
			}
			if err := keys.AppendItem(list.Element(), item); err != nil {
				return nil, err
			}
			origins = append(origins, int32(first+row))
		}
	}
	return origins, nil
}

func (w *equality) build(j *Join) error {
	keys, held := vector.New(w.key.Class()), int64(0)
	hold := func(indexBytes int64) error {
		growth := indexBytes + keys.Size() + 4*int64(len(w.origins)) - held
		held += growth
		return j.Hold(growth)
	}
	err := j.eachBuilt(w.built, func(first int, values *vector.Vector) (err error) {
		w.origins, err = flatten(keys, w.origins, values, w.built.Type(), w.builtList, first)
		return cmp.Or(err, hold(0))
	})
	if err == nil && keys.Len() > 0 {
		w.index, err = hashtable.NewIndex([]types.Type{w.key}, []*vector.Vector{keys}, keys.Len(), hold)
	}
	return err
}

type equalitySearch struct {
	ways    []*equality
	found   []found
	members []int32
}

// found is the groups of a batch's values in the index of one way.
type found struct {
	prober          *hashtable.Prober
	keys            vector.Vector
	origins, groups []int32
	next            int // the first that is not of a row before the one at hand
}

func (s *equalitySearch) start(probes []*vector.Vector) (err error) {
	var views vector.Scratch
	for i, way := range s.ways {
		f := &s.found[i]
		if f.groups, f.next = f.groups[:0], 0; way.index == nil {
			continue
		}
		if f.keys.Reset(way.key.Class()); f.prober == nil {
			f.prober = way.index.NewProber([]bool{false})
		}
		if f.origins, err = flatten(&f.keys, f.origins[:0], probes[i], way.probe.Type(), way.probeList, 0); err != nil {
			return err
		}
		for from := 0; from < f.keys.Len(); from += vector.BatchRows {
			part := views.View([]*vector.Vector{&f.keys}, from, min(from+vector.BatchRows, f.keys.Len()))
			groups, err := f.prober.Find(part.Columns, part.Rows)
			if err != nil {
				return err
			}
			f.groups = append(f.groups, groups...)
		}
	}
	return nil
}

// candidates must be asked for rows in rising order.
func (s *equalitySearch) candidates(row int, _ int32) []int32 {
	s.members = s.members[:0]
	for i, way := range s.ways {
		for f := &s.found[i]; f.next < len(f.groups) && int(f.origins[f.next]) <= row; f.next++ {
			if group := f.groups[f.next]; group >= 0 && int(f.origins[f.next]) == row {
				for _, member := range way.index.Members(group) {
					s.members = append(s.members, way.origins[member])
				}
			}
		}
	}
	slices.Sort(s.members)
	return slices.Compact(s.members)
}
