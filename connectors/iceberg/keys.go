package iceberg

import (
	"context"
	"slices"
	"sort"
)

const (
	// Storage keys are counted, and held as bits, in pages of 1<<pageBits.
	pageBits = 18
	// windowPages bounds a keySet to 32 MiB. More pages are taken in several passes.
	windowPages = 1024
)

// census counts the live rows in each page of storage keys. As a key never returns, a page whose count has
// not fallen has lost no row, and the files that lie within such pages need not be read.
type census []int32

func (c *census) add(page int64, rows int) {
	if missing := int(page) + 1 - len(*c); missing > 0 {
		*c = append(*c, make(census, missing)...)
	}
	(*c)[page] += int32(rows)
}

func (c census) plus(other census) census {
	sum := append(census{}, c...)
	for page, rows := range other {
		sum.add(int64(page), int(rows))
	}
	return sum
}

// fallen returns the pages that have fewer rows in a later census.
func (c census) fallen(later census) (pages []int64) {
	for page, rows := range c {
		if rows > 0 && (page >= len(later) || later[page] < rows) {
			pages = append(pages, int64(page))
		}
	}
	return pages
}

// pagesOf returns, in order, the pages in which the files may have keys.
func pagesOf(files []*dataFile) (pages []int64) {
	var used census
	for _, f := range files {
		for page := f.maxKey >> pageBits; page >= f.minKey>>pageBits; page-- {
			used.add(page, 1)
		}
	}
	return used.fallen(nil)
}

// keySet is a set of the storage keys in some pages. It ignores all others.
type keySet struct {
	pages []int64
	bits  []*[1 << pageBits / 64]uint64 // for each page from the first to the last
}

func newKeySet(pages []int64) *keySet {
	s := &keySet{pages: pages, bits: make([]*[1 << pageBits / 64]uint64, pages[len(pages)-1]-pages[0]+1)}
	for _, page := range pages {
		s.bits[page-pages[0]] = new([1 << pageBits / 64]uint64)
	}
	return s
}

// windows calls use with an empty set for each stretch of the pages.
func (p *Publisher) windows(ctx context.Context, pages []int64, use func(*keySet) error) error {
	for window := range slices.Chunk(pages, windowPages) {
		if err := holding(ctx, p.pages, len(window), func() error { return use(newKeySet(window)) }); err != nil {
			return err
		}
	}
	return nil
}

// overlaps reports whether any key from least to greatest is in the set's pages.
func (s *keySet) overlaps(least, greatest int64) bool {
	i := sort.Search(len(s.pages), func(i int) bool { return s.pages[i] >= least>>pageBits })
	return i < len(s.pages) && s.pages[i] <= greatest>>pageBits
}

// word returns where a key's bit is, or nil if it is in none of the pages.
func (s *keySet) word(key int64) *uint64 {
	if i := uint64(key>>pageBits - s.pages[0]); i < uint64(len(s.bits)) && s.bits[i] != nil {
		return &s.bits[i][key&(1<<pageBits-1)/64]
	}
	return nil
}

func (s *keySet) add(keys []int64) {
	for _, key := range keys {
		if word := s.word(key); word != nil {
			*word |= 1 << (key & 63)
		}
	}
}

// find reports whether the set has a key, and whether it could.
func (s *keySet) find(key int64) (has, covers bool) {
	word := s.word(key)
	return word != nil && *word>>(key&63)&1 != 0, word != nil
}
