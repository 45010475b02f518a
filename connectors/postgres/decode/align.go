package decode

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
)

// A Relation message has the names and types of a table's columns, and not their numbers. While
// the stream is within a run of DDL, of which only the two ends are known, each description must
// therefore be matched to the columns by what is certain: they keep their order, new ones come
// last, and no type changes much without a rewrite. Names count only where they cannot have
// changed, since renaming a column looks just like dropping it and adding another.

// Candidate is a column that a table has, or may have had since its rows were last level with its definition.
type Candidate struct {
	Ordinal int         // in the table, or -1 if it is not there
	Added   bool        // it is new since then
	Name    string      // if it has had no other
	Types   []types.OID // that it is known to have had, if any
}

// align returns the place of each of a table's columns in a description, or -1 if that is from
// before the column was added. The result is nil unless only one answer is possible.
func align(candidates []Candidate, sent []described, columns int) []int {
	matches := func(i, j int) bool { return j < len(sent) && candidates[i].mayBe(sent[j]) }
	lacks := func(i, j int) bool { return candidates[i].Ordinal < 0 || candidates[i].Added && j == len(sent) }

	// ends[i][j] says that the candidates from i on can make up the description from j on.
	ends := make([][]bool, len(candidates)+1)
	for i := len(candidates); i >= 0; i-- {
		ends[i] = make([]bool, len(sent)+1)
		for j := range ends[i] {
			if i == len(candidates) {
				ends[i][j] = j == len(sent)
			} else {
				ends[i][j] = matches(i, j) && ends[i+1][j+1] || lacks(i, j) && ends[i+1][j]
			}
		}
	}
	if !ends[0][0] {
		return nil
	}
	places, starts := make([]int, columns), []int{0}
	for i, c := range candidates {
		var options, next []int
		for _, j := range starts {
			if lacks(i, j) && ends[i+1][j] {
				options, next = append(options, -1), append(next, j)
			}
			if matches(i, j) && ends[i+1][j+1] {
				options, next = append(options, j), append(next, j+1)
			}
		}
		if starts = slices.Compact(next); c.Ordinal < 0 {
			continue
		}
		if len(options) > 1 || options[0] >= 0 && !slices.Contains(c.Types, sent[options[0]].oid) {
			return nil
		}
		places[c.Ordinal] = options[0]
	}
	return places
}

func (c Candidate) mayBe(d described) bool {
	if c.Name != "" {
		return d.name == c.Name && slices.Contains(c.Types, d.oid)
	}
	return c.Types == nil || slices.ContainsFunc(c.Types, func(oid types.OID) bool { return mayShareBytes(oid, d.oid) })
}

// mayShareBytes reports whether a column might go from one type to the other without a rewrite.
func mayShareBytes(a, b types.OID) bool {
	x, y := kin(a), kin(b)
	return x == y || x == 0 || y == 0
}

// kin returns the same type for all that share their bytes, or 0 for one that may be anything, such as a domain.
func kin(oid types.OID) types.OID {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID:
		return pgtype.TextOID
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return pgtype.TimestampOID
	case pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID,
		pgtype.DateOID, pgtype.TimeOID, pgtype.IntervalOID, pgtype.UUIDOID, pgtype.ByteaOID, pgtype.JSONOID, pgtype.JSONBOID:
		return oid
	}
	return 0
}
