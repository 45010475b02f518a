package apply

import (
	"math/bits"

	"pilaster/apply/locator"
	"pilaster/apply/state"
	"pilaster/internal/vector"
)

type lenientSpace struct {
	slots  []int32 // a hash set: 1 + a row of Old, or 0
	firsts []int32
	places []state.Place
}

// findPresent is Find for Lenient changes. Of several that name one key, only the first can mean a stored row.
func (a *applier) findPresent(g *state.Generation, request locator.Request) ([]state.Place, error) {
	s, wanted := &a.lenient, request.Rows
	width := bits.Len(uint(len(wanted))) + 1
	s.slots, s.firsts = vector.Resize(s.slots, 1<<width), s.firsts[:0]
	clear(s.slots)
	for _, row := range wanted {
		code := request.Codes[row]
		for at := spread(code) >> (64 - width); ; at = (at + 1) % uint64(len(s.slots)) {
			if other := s.slots[at] - 1; other < 0 {
				s.slots[at], s.firsts = row+1, append(s.firsts, row)
			} else if request.Codes[other] != code || !request.IDs.Same(int(other), request.IDs, int(row)) {
				continue
			}
			break
		}
	}
	request.Rows, request.Lenient = s.firsts, true
	found, err := a.locator.Find(g, request)
	if err != nil || len(found) == len(wanted) {
		return found, err
	}
	s.places = vector.Resize(s.places, len(wanted))
	clear(s.places)
	for i, next := 0, 0; next < len(found); i++ {
		if wanted[i] == s.firsts[next] {
			s.places[i], next = found[next], next+1
		}
	}
	return s.places, nil
}
