package locator

import (
	"cmp"
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
)

// storedRows finds versions in containers by their sort keys, fastest if those ascend.
type storedRows struct {
	ranges  state.Ranges
	schema  *state.Schema
	current int
	cursors []sliceCursor // for the slices of the current range, once one is searched
	err     error
}

type sliceCursor struct {
	columnstore.Cursor
	storageKeys *columnstore.Block // of group, in a table in key order
	group       int
}

func (s *storedRows) reset(ranges state.Ranges, schema *state.Schema) {
	*s = storedRows{ranges: ranges, schema: schema}
}

// failure returns the first error in reading a block.
func (s *storedRows) failure() error {
	for i := range s.cursors {
		s.err = cmp.Or(s.err, s.cursors[i].Err())
	}
	return s.err
}

// enter moves to the range that holds key, and returns its number.
func (s *storedRows) enter(key []int64) int {
	if next := s.ranges.Find(key, s.current); next != s.current {
		s.current, s.err, s.cursors = next, s.failure(), s.cursors[:0]
	}
	return s.current
}

// find looks in the current range for a version that has the key and is not deleted.
func (s *storedRows) find(key []int64, place *state.Place) bool {
	for i, slice := range s.ranges[s.current].Slices {
		if i == len(s.cursors) {
			s.cursors = slices.Grow(s.cursors, 1)[:i+1]
			s.cursors[i].storageKeys = nil
			s.cursors[i].ResetPatient(slice.Container.Sorted)
		}
		c := &s.cursors[i]
		for found := c.Seek(key); found; found = c.Next(key) {
			if at := c.Position(); slice.From <= at && at < slice.To && !slice.Container.Deletes[c.Group].Has(c.Row) {
				*place = state.Place{Container: slice.Container, Group: int32(c.Group), Row: int32(c.Row), StorageKey: key[0]}
				return !s.schema.KeyOrder || s.readStorageKey(c, place)
			}
		}
	}
	return false
}

func (s *storedRows) readStorageKey(c *sliceCursor, place *state.Place) bool {
	if c.storageKeys == nil || c.group != c.Group {
		block, err := place.Container.Block(c.Group, s.schema.StorageKeyColumn())
		if err != nil {
			s.err = cmp.Or(s.err, err)
			return false
		}
		c.storageKeys, c.group = block, c.Group
	}
	place.StorageKey = c.storageKeys.Int(c.Row)
	return true
}

// findStorageKeys calls found with the index and place of each storage key whose version is
// not deleted, in a table that is sorted by them.
func (s *storedRows) findStorageKeys(keys []int64, found func(i int32, place *state.Place)) {
	var place state.Place
	for _, i := range (columnstore.Keys{keys}).Order() {
		if s.findStorageKey(keys[i:i+1], &place) {
			found(i, &place)
		}
	}
}

func (s *storedRows) findStorageKey(key []int64, place *state.Place) bool {
	s.enter(key)
	return s.find(key, place)
}
