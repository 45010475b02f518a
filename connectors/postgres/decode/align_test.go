package decode

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pilaster/internal/types"
)

// Whatever DDL lies between two definitions, a description from any moment is matched rightly or not at all.
func TestAlignmentIsNeverWrong(t *testing.T) {
	type column struct {
		id, writes int
		described
	}
	r := rand.New(rand.NewPCG(1, 2))
	oids := []types.OID{types.Int4.OID, types.Text.OID, types.Numeric.OID}
	matched, all := 0, 0
	for range 5000 {
		var table []column
		ids := 0
		unusedName := func() string {
			for {
				if name := fmt.Sprint(r.IntN(len(table) + 2)); !slices.ContainsFunc(table, func(c column) bool { return c.name == name }) {
					return name
				}
			}
		}
		add := func() {
			ids++
			table = append(table, column{id: ids, described: described{name: unusedName(), oid: oids[r.IntN(len(oids))]}})
		}
		for range 2 + r.IntN(4) {
			add()
		}
		history := [][]column{slices.Clone(table)}
		for range 1 + r.IntN(4) {
			switch i := r.IntN(len(table)); r.IntN(3) {
			case 0:
				add()
			case 1:
				table[i].name = unusedName()
				table[i].writes++
			default:
				table = slices.Delete(table, i, min(i+1, i+len(table)-1))
			}
			history = append(history, slices.Clone(table))
		}
		find := func(in []column, id int) int { return slices.IndexFunc(in, func(c column) bool { return c.id == id }) }
		var candidates []Candidate
		for id := 1; id <= ids; id++ {
			c := Candidate{Ordinal: find(table, id), Added: id > len(history[0])}
			if !c.Added {
				c.Types = []types.OID{history[0][id-1].oid}
			}
			if c.Ordinal >= 0 {
				if c.Types = []types.OID{table[c.Ordinal].oid}; !c.Added && table[c.Ordinal].writes == 0 {
					c.Name = table[c.Ordinal].name
				}
			}
			candidates = append(candidates, c)
		}
		for _, then := range history {
			var sent []described
			for _, c := range then {
				sent = append(sent, c.described)
			}
			places := align(candidates, sent, len(table))
			if all++; places != nil {
				matched++
			} else if len(history) == 2 {
				t.Fatalf("one step from %v to %v is ambiguous", history[0], table)
			}
			for i, place := range places {
				if place != find(then, table[i].id) {
					t.Fatalf("in %v, %v was matched as %v", history, then, places)
				}
			}
		}
	}
	if matched < all*3/4 {
		t.Errorf("only %d of %d descriptions were matched", matched, all)
	}
}
