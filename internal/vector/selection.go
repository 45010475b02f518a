package vector

import (
	"pilaster/internal/kernel"

	"pilaster/internal/memory"
)

// Resize returns a slice of n elements of any content, in s's memory if they fit.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return memory.Make[T](n, max(n, cap(s)+cap(s)/2))
	}
	return s[:n]
}

// Extend returns s grown to n elements, the new ones zero. s must never have been longer.
func Extend[T any](s []T, n int) []T {
	if n > cap(s) {
		s = grow(s, n-len(s))
	}
	return s[:max(n, len(s))]
}

// grow moves s to memory with room for n more elements. It at least doubles, where append
// would add a quarter.
func grow[T any](s []T, n int) []T { return append(memory.Make[T](0, len(s)+max(n, len(s))), s...) }

var batchOfRows = Sequence(BatchRows)

// AllRows returns the selection of rows 0 to n-1, which the caller must not modify.
func AllRows(n int) []int32 {
	if n <= BatchRows {
		return batchOfRows[:n:n]
	}
	return Sequence(n)
}

// Sequence returns a new selection of rows 0 to n-1.
func Sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// SelectFlags lists, in dst's memory, the rows whose flag is as wanted.
func SelectFlags(dst []int32, flags []bool, wanted bool) []int32 {
	return kernel.SelectFlags(Resize(dst, 64*kernel.MaskWords(len(flags))), flags, wanted)
}

// SelectNotNull lists, in dst's memory, the rows where no column is NULL.
// It returns false, and no list, if that is every row.
func SelectNotNull(dst []int32, columns []*Vector) (rows []int32, some bool) {
	for _, column := range columns {
		if column.Nulls == nil {
			continue
		}
		if !some {
			dst = SelectFlags(dst, column.Nulls, false)
			some = len(dst) < column.Len()
			continue
		}
		kept := 0
		for _, row := range dst {
			dst[kept] = row
			if !column.Nulls[row] {
				kept++
			}
		}
		dst = dst[:kept]
	}
	return dst, some
}

// Scratch is a reusable set of vectors.
type Scratch struct {
	vectors []Vector
	batch   Batch
}

// Batch returns a batch of the given shape, made of the scratch's own vectors.
func (s *Scratch) Batch(rows, columns int) *Batch {
	if len(s.vectors) < columns {
		s.vectors = make([]Vector, columns)
	}
	s.batch.Columns = Resize(s.batch.Columns, columns)
	for i := range s.batch.Columns {
		s.batch.Columns[i] = &s.vectors[i]
	}
	s.batch.Rows = rows
	return &s.batch
}

// Gather returns the selected rows of the columns.
func (s *Scratch) Gather(columns []*Vector, sel []int32) *Batch {
	batch := s.Batch(len(sel), len(columns))
	for i, column := range columns {
		batch.Columns[i].Gather(column, sel)
	}
	return batch
}

// View returns rows from..to of the columns. A scratch that has made views can make
// nothing else.
func (s *Scratch) View(columns []*Vector, from, to int) *Batch {
	batch := s.Batch(to-from, len(columns))
	for i, column := range columns {
		batch.Columns[i].View(column, from, to)
	}
	return batch
}

// Flat returns the columns with none of them Codes.
func (s *Scratch) Flat(columns []*Vector) []*Vector {
	flat := s.Batch(0, len(columns)).Columns
	for i, column := range columns {
		flat[i] = column.Flat(flat[i])
	}
	return flat
}

// DictUse tells when work on each entry of a dictionary costs less than work on each row.
type DictUse struct {
	dict *Vector
	rows int
}

// Note records a batch of v. It reports whether v is Codes with a dictionary that is
// worth the work, and whether that differs from the last one seen.
func (u *DictUse) Note(v *Vector) (worthwhile, changed bool) {
	if v.Layout != Codes {
		return false, false
	}
	if changed = u.dict != v.Dict; changed {
		*u = DictUse{dict: v.Dict}
	}
	u.rows += v.Len()
	return v.Dict.Len() <= 2*u.rows, changed
}
