package columnstore

import (
	"cmp"
	"iter"
	"slices"

	"sort"

	"pilaster/internal/blob"
)

// Sorted is a container whose rows ascend by some integer columns without NULLs.
type Sorted struct {
	container *Container
	columns   []int
	unique    bool
	// The least and greatest value of the first column, by row group.
	lows, highs []int64
}

// NewSorted describes the order of c. If unique, it is by one column whose values never repeat.
func NewSorted(c *Container, columns []int, unique bool) *Sorted {
	s := &Sorted{c, columns, unique, make([]int64, c.Groups()), make([]int64, c.Groups())}
	for group := range c.Groups() {
		stats := c.Stats(group, columns[0])
		s.lows[group], s.highs[group] = stats.Min.Word, stats.Max.Word
	}
	return s
}

// Within yields the indexes of the ascending values that lie in the range of the first column.
func (s *Sorted) Within(values []int64) iter.Seq[int] {
	return func(yield func(int) bool) {
		i, _ := slices.BinarySearch(values, s.lows[0])
		for i < len(values) && values[i] <= s.highs[len(s.highs)-1] && yield(i) {
			i++
		}
	}
}

// Leading returns the first column of the order.
func (s *Sorted) Leading() int { return s.columns[0] }

// Span returns the positions from..to-1 of the row groups in which that column can lie from lo to hi.
func (s *Sorted) Span(lo, hi int64) (from, to int64) {
	first, _ := slices.BinarySearch(s.highs, lo)
	end := sort.Search(len(s.lows), func(group int) bool { return s.lows[group] > hi })
	if first >= end {
		return 0, 0
	}
	return s.container.GroupStart(first), s.container.GroupStart(end-1) + int64(s.container.GroupRows(end-1))
}

// Cursor searches a Sorted. It holds on to the blocks of its row group, so keys that
// are sought in order load each block once, however small the cache.
type Cursor struct {
	// Group and Row are where the cursor stands. Past the last row, Group is Groups().
	Group, Row int

	patient bool
	sorted  *Sorted
	blocks  []*Block // of the key columns of group held, or nil for those not yet needed
	held    int
	err     error
}

// Reset points the cursor at a container.
func (c *Cursor) Reset(s *Sorted) {
	*c = Cursor{sorted: s, blocks: append(c.blocks[:0], make([]*Block, len(s.columns))...)}
}

// ResetPatient is Reset for a caller that must wait out an outage of the bucket.
func (c *Cursor) ResetPatient(s *Sorted) {
	c.Reset(s)
	c.patient = true
}

// Err returns the first failure to read a block. After one, results mean nothing.
func (c *Cursor) Err() error { return c.err }

// Position returns where the cursor stands.
func (c *Cursor) Position() int64 { return c.sorted.container.GroupStart(c.Group) + int64(c.Row) }

// MoveTo puts the cursor on a row.
func (c *Cursor) MoveTo(position int64) { c.Group, c.Row = c.sorted.container.Locate(position) }

// Key returns the key of the cursor's row, in new memory.
func (c *Cursor) Key() []int64 {
	key := make([]int64, len(c.blocks))
	for i := range key {
		key[i] = c.block(c.Group, i).Int(c.Row)
	}
	return key
}

// Seek moves to the first row that is not less than key, and reports whether it is equal.
func (c *Cursor) Seek(key []int64) bool {
	s, first := c.sorted, key[0]
	c.Group, c.Row = c.groupOf(key), 0
	if c.Group == len(s.highs) || first < s.lows[c.Group] {
		return false
	}
	low, high, rows := s.lows[c.Group], s.highs[c.Group], s.container.GroupRows(c.Group)
	if s.unique && high-low == int64(rows-1) {
		c.Row = int(first - low)
		return true
	}
	// Most keys are spread evenly, so two steps of interpolation land on or beside the row.
	// Galloping from there takes logarithmic time for those that are not.
	slope := float64(rows-1) / max(float64(uint64(high-low)), 1)
	guess := min(int(float64(uint64(first-low))*slope+0.5), rows-1)
	guess += int((float64(first) - float64(c.block(c.Group, 0).Int(guess))) * slope)
	c.Row = c.gallop(key, min(max(guess, 0), rows-1), rows-1)
	return c.compare(c.Group, c.Row, key) == 0
}

// Next moves on by one row, and reports whether there is one with the given key.
func (c *Cursor) Next(key []int64) bool {
	s := c.sorted
	if c.Row++; c.Row == s.container.GroupRows(c.Group) {
		c.Group, c.Row = c.Group+1, 0
	}
	return !s.unique && c.Group < len(s.highs) && c.err == nil && c.compare(c.Group, c.Row, key) == 0
}

// groupOf returns the first group whose last row is not less than key.
func (c *Cursor) groupOf(key []int64) int {
	highs, first := c.sorted.highs, key[0]
	from := c.Group
	if from == len(highs) || highs[from] < first || from > 0 && highs[from-1] >= first {
		from, _ = slices.BinarySearch(highs, first)
	}
	if len(key) == 1 || from == len(highs) || highs[from] != first {
		return from
	}
	ends := func(group int) int { return c.compare(group, c.sorted.container.GroupRows(group)-1, key) }
	if c.held >= from && highs[c.held] == first && ends(c.held) >= 0 && c.compare(c.held, 0, key) < 0 {
		return c.held
	}
	for to := len(highs); from < to; {
		if middle := (from + to) / 2; highs[middle] == first && ends(middle) < 0 {
			from = middle + 1
		} else {
			to = middle
		}
	}
	return from
}

// gallop returns the first row of the group that is not less than key, as the last is not.
func (c *Cursor) gallop(key []int64, guess, last int) int {
	less := func(row int) bool { return c.compare(c.Group, row, key) < 0 }
	below, above := guess, guess // a row that is less, or -1, and one that is not
	if less(guess) {
		above = min(guess+1, last)
		for step := 2; above < last && less(above); step *= 2 {
			below, above = above, min(above+step, last)
		}
	} else {
		below--
		for step := 2; below >= 0 && !less(below); step *= 2 {
			below, above = max(below-step, -1), below
		}
	}
	for above-below > 1 {
		if middle := (below + above) / 2; less(middle) {
			below = middle
		} else {
			above = middle
		}
	}
	return above
}

func (c *Cursor) compare(group, row int, key []int64) int {
	for i, want := range key {
		if got := c.block(group, i).Int(row); got != want {
			return cmp.Compare(got, want)
		}
	}
	return 0
}

func (c *Cursor) block(group, i int) *Block {
	if group == c.held && c.blocks[i] != nil {
		return c.blocks[i]
	}
	return c.load(group, i)
}

func (c *Cursor) load(group, i int) *Block {
	if group != c.held {
		c.held = group
		clear(c.blocks)
	}
	container := c.sorted.container
	b, err := container.Block(group, c.sorted.columns[i])
	if err != nil && c.patient {
		b, err = blob.Patiently(func() (*Block, error) { return container.Block(group, c.sorted.columns[i]) })
	}
	if err != nil {
		b, c.err = NullBlock(container.Columns()[c.sorted.columns[i]].Class, container.GroupRows(group)), cmp.Or(c.err, err)
	}
	c.blocks[i] = b
	return b
}
