package locator

import (
	"cmp"
	"errors"
	"slices"

	"pilaster/apply/state"
	"pilaster/deltastore"
	"pilaster/safets"
)

// maxCandidates is how many entries of one run a code may have before its rows are compared.
const maxCandidates = 8

// findByCode serves a table that is in the order of arrival.
//
// The source has the row that it names, so if only one live version has the row's code, that
// is the one, and none of its columns need be read. Only where codes repeat are values compared.
func (l *Locator) findByCode() error {
	codes := l.gather(l.Codes)
	rest := codes.Order()
	for _, p := range l.generation.Partitions {
		if p.Active != nil || p.Frozen != nil {
			rest = slices.DeleteFunc(rest, func(n int32) bool { return l.takeFrom(p, n) })
		}
	}
	matches, err := l.matchCodes(codes[0], rest)
	for from, to := 0, 1; from < len(rest) && err == nil; from, to = to, to+1 {
		code := codes[0][rest[from]]
		for to < len(rest) && codes[0][rest[to]] == code {
			to++
		}
		if l.Lenient {
			err = l.confirm(code, rest[from:to], matches[from])
		} else if to-from > 1 || matches[from] != 1 {
			err = l.compareCandidates(code, rest[from:to])
		}
	}
	return err
}

// confirm compares the values of rows that may be missing, since another row can have their code.
func (l *Locator) confirm(code int64, wanted []int32, matches int32) error {
	first := &l.places[wanted[0]]
	if matches == 1 && len(wanted) == 1 {
		i, err := l.whose(first, wanted)
		if i < 0 {
			*first = state.Place{}
		}
		return err
	}
	if *first = (state.Place{}); matches > 0 {
		if err := l.compareCandidates(code, wanted); !errors.Is(err, ErrMissing) {
			return err
		}
	}
	return nil
}

// matchCodes gives each wanted row, in the order of their codes, the place of some live
// version with its code. It returns how many there were, where 2 or more means several.
func (l *Locator) matchCodes(codes []int64, wanted []int32) (matches []int32, err error) {
	matches = make([]int32, len(wanted))
	storageKeys, owners := make([]int64, 0, len(wanted)), make([]int32, 0, len(wanted))
	for _, run := range l.generation.Runs {
		entries := safets.NewRunCursor(run.Container)
		for i, n := range wanted {
			if i > 0 && codes[wanted[i-1]] == codes[n] {
				continue
			}
			first := len(owners)
			for storageKey := range entries.Of(codes[n : n+1]) {
				if len(owners)-first == maxCandidates {
					matches[i] = 2
					break
				}
				storageKeys, owners = append(storageKeys, storageKey), append(owners, int32(i))
			}
		}
		err = cmp.Or(err, entries.Failure())
	}
	l.stored.findStorageKeys(storageKeys, func(i int32, place *state.Place) {
		matches[owners[i]]++
		l.places[wanted[owners[i]]] = *place
	})
	return matches, err
}

// compareCandidates finds wanted rows that share a code, in one pass over its entries.
func (l *Locator) compareCandidates(code int64, wanted []int32) error {
	var place state.Place
	for _, run := range l.generation.Runs {
		entries := safets.NewRunCursor(run.Container)
		for storageKey := range entries.Of([]int64{code}) {
			if !l.stored.findStorageKey([]int64{storageKey}, &place) {
				continue
			}
			i, err := l.whose(&place, wanted)
			if err != nil {
				return err
			}
			if i >= 0 {
				l.places[wanted[i]], wanted[i] = place, wanted[0]
				if wanted = wanted[1:]; len(wanted) == 0 {
					return entries.Failure()
				}
			}
		}
		if err := entries.Failure(); err != nil {
			return err
		}
	}
	return ErrMissing
}

// whose returns the index of the first wanted row that the version at place is, or -1.
func (l *Locator) whose(place *state.Place, wanted []int32) (int, error) {
next:
	for i, n := range wanted {
		for k, column := range l.generation.Identity {
			v, row, err := place.Value(column, &l.scratch)
			if err != nil {
				return -1, err
			}
			if !(deltastore.Identities{v}).Same(row, l.IDs[k:], int(l.Rows[n])) {
				continue next
			}
		}
		return i, nil
	}
	return -1, nil
}
