package exec

import (
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/hashtable"
	"pilaster/query/plan"
)

// membership answers x IN (subquery) in three values, by hashing.
type membership struct {
	index   *hashtable.Index // on the join's keys and the tested value
	hasNull []bool           // by group of the join's own index
}

// hashableTest returns the two sides of a mark join's Test, if it is an equality between
// them and nothing else has to be tested for each pair.
func hashableTest(n *plan.Join, leftColumns columnList) (left, right plan.Expr, ok bool) {
	call, ok := n.Test.(*plan.Call)
	if !ok || call.Fn.Name != "=" || len(n.Conditions) > 0 || plan.IsVolatile(call) || !hashAlike(call.Args[0].Type(), call.Args[1].Type()) {
		return nil, nil, false
	}
	for i, left := range call.Args {
		right := call.Args[1-i]
		_, leftStrays := columnList(nil).reading(left).split(leftColumns)
		rightStrays, _ := columnList(nil).reading(right).split(leftColumns)
		if len(leftStrays)+len(rightStrays) == 0 {
			return left, right, true
		}
	}
	return nil, nil, false
}

// hashAlike reports whether equal values of the two types have equal keys.
func hashAlike(a, b types.Type) bool {
	return a.OID == b.OID || a.IsInteger() && b.IsInteger() || a.Class() == types.FloatClass && b.Class() == types.FloatClass
}

func (j *hashJoin) newMembership(keys []*vector.Vector, held *reservation) (*membership, error) {
	index, err := j.newIndex(len(keys), keys, held)
	m := &membership{index: index, hasNull: make([]bool, j.index.Groups())}
	if nulls := keys[len(keys)-1].Nulls; nulls != nil {
		for group := range m.hasNull {
			for _, row := range j.index.Members(int32(group)) {
				m.hasNull[group] = m.hasNull[group] || nulls[row]
			}
		}
	}
	return m, err
}

// testMembership sets which rows of the batch are members, and which are unknown.
func (p *prober) testMembership(groups []int32) error {
	found, err := p.member.Find(p.keys, len(groups))
	if err != nil {
		return err
	}
	value := p.keys[len(p.keys)-1]
	for i, group := range groups {
		p.matched[i] = found[i] >= 0
		if group >= 0 && (value.IsNull(i) || p.membership.hasNull[group]) {
			p.mark.AllocNulls()[i] = true
		}
	}
	return nil
}
