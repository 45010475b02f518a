package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// Each side counts a table's rows and sums the hashes of their text. If the two disagree, they do
// the same for ranges of the hash of the key, and then for narrower ranges within those that
// disagree, until these have few enough rows to list. No key needs an order or an index.
const (
	rangeBits = 10 // how much narrower each pass makes the ranges
	maxBits   = 60
	maxListed = 50_000 // rows
	// maxNamed bounds the differences that are named, and so the ranges that are followed.
	maxNamed = 50
	// maxKeyLength shortens what is shown of a key, which may be a whole row.
	maxKeyLength = 200
)

// tally sums up some rows of one side.
type tally struct {
	rows int64
	hash uint64
}

// group is a range of keys, or one key, on both sides.
type group struct {
	source, replica tally
	key             string
}

// side holds one side's expressions for a table.
type side struct{ keyText, keyHash, rowHash string }

// comparison is of one table at one position.
type comparison struct {
	audit             capture.Audit
	read              func(ctx context.Context, sql string, each func(row [][]byte) error) error
	original, replica *catalog.Table
	rest              float64
}

// texts returns expressions for the text of a table's rows and of their keys.
func texts(table *catalog.Table, key []int) (rowText, keyText string) {
	var all, named []string
	for _, column := range table.Columns {
		all = append(all, pgx.Identifier{column.Name}.Sanitize())
	}
	for _, ordinal := range key {
		named = append(named, all[ordinal])
	}
	if named == nil {
		named = all
	}
	return "ROW(" + strings.Join(all, ", ") + ")::text", "ROW(" + strings.Join(named, ", ") + ")::text"
}

func (c *comparison) sides(audit capture.SQLAudit) (source, replica side) {
	rowText, keyText := texts(c.original, c.replica.Key)
	source.keyText = keyText
	source.keyHash, _ = audit.Hash(keyText)
	source.rowHash, _ = audit.Hash(rowText)
	rowText, replica.keyText = texts(c.replica, c.replica.Key)
	_, replica.keyHash = audit.Hash(replica.keyText)
	_, replica.rowHash = audit.Hash(rowText)
	return source, replica
}

// pass is one tally of both sides: of the whole table, or of the keys whose hashes begin with so many bits of the
// ranges. Those are grouped into narrower ranges, or listed.
type pass struct {
	whole, listing bool
	bits           int
	ranges         []int64
}

// run fills in the result's rows and differences.
func (c *comparison) run(ctx context.Context, result *Result) error {
	groups, err := c.tally(ctx, pass{whole: true})
	if err != nil {
		return err
	}
	result.Rows = groups[0].source.rows
	for bits := 0; ; bits += rangeBits {
		ranges := differing(groups)
		if len(ranges) == 0 {
			return nil
		}
		if len(ranges) > maxNamed {
			ranges, result.More = ranges[:maxNamed], true
		}
		var held int64
		for _, id := range ranges {
			held += max(groups[id].source.rows, groups[id].replica.rows)
		}
		p := pass{listing: held <= maxListed || bits == maxBits, bits: bits, ranges: ranges}
		if groups, err = c.tally(ctx, p); err != nil {
			return err
		}
		if p.listing {
			result.name(groups)
			return nil
		}
	}
}

// query returns the pass as SQL. Its columns are a group's number, its rows, the sum of their hashes and perhaps its key.
func (p pass) query(s side, rows string) string {
	if p.whole {
		return fmt.Sprintf("SELECT 0, count(*), coalesce(sum(%s), 0) FROM %s", s.rowHash, rows)
	}
	if p.bits > 0 {
		var list []string
		for _, id := range p.ranges {
			list = append(list, strconv.FormatInt(id, 10))
		}
		rows += fmt.Sprintf(" AND %s >> %d IN (%s)", s.keyHash, 64-p.bits, strings.Join(list, ", "))
	}
	if p.listing {
		return fmt.Sprintf("SELECT %s, count(*), sum(%s), left(%s, %d) FROM %s GROUP BY 1, 4", s.keyHash, s.rowHash, s.keyText, maxKeyLength, rows)
	}
	return fmt.Sprintf("SELECT %s >> %d, count(*), sum(%s) FROM %s GROUP BY 1", s.keyHash, 64-p.bits-rangeBits, s.rowHash, rows)
}

func (c *comparison) tally(ctx context.Context, p pass) (map[int64]group, error) {
	audit, computes := c.audit.(capture.SQLAudit)
	if !computes {
		return c.passOverRows(ctx, c.audit.(capture.RowAudit), p)
	}
	source, replica := c.sides(audit)
	var theirs, ours part
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		return audit.Scan(ctx, c.original, c.rest, func(rows string) string { return p.query(source, rows) }, theirs.add)
	})
	both.Go(func() error {
		return c.read(ctx, p.query(replica, "ONLY "+pgx.Identifier{c.replica.Schema, c.replica.Name}.Sanitize()+" WHERE true"), ours.add)
	})
	err := both.Wait()
	return pair(theirs, ours), err
}

func pair(theirs, ours part) map[int64]group {
	groups := map[int64]group{}
	for _, p := range []part{theirs, ours} {
		for id := range p.tallies {
			groups[id] = group{theirs.tallies[id], ours.tallies[id], p.keys[id]}
		}
	}
	return groups
}

// part is one side's share of a pass.
type part struct {
	tallies map[int64]tally
	keys    map[int64]string
}

var hashModulus = new(big.Int).Lsh(big.NewInt(1), 64)

func (p *part) add(row [][]byte) error {
	id, idErr := strconv.ParseInt(string(row[0]), 10, 64)
	rows, rowsErr := strconv.ParseInt(string(row[1]), 10, 64)
	sum, ok := new(big.Int).SetString(string(row[2]), 10)
	if idErr != nil || rowsErr != nil || !ok {
		return fmt.Errorf("%q are not a range, a count and a sum", row[:3])
	}
	if p.tallies == nil {
		p.tallies, p.keys = map[int64]tally{}, map[int64]string{}
	}
	before := p.tallies[id]
	p.tallies[id] = tally{before.rows + rows, before.hash + sum.Mod(sum, hashModulus).Uint64()}
	if len(row) > 3 {
		p.keys[id] = string(row[3])
	}
	return nil
}

func differing(groups map[int64]group) []int64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(groups)), func(id int64) bool { return groups[id].source == groups[id].replica })
}

// name records the differences among groups of one key each.
func (r *Result) name(groups map[int64]group) {
	for _, id := range differing(groups) {
		g := groups[id]
		r.Differences = append(r.Differences, Difference{Key: g.key, OnSource: g.source.rows, OnReplica: g.replica.rows})
	}
	// By length first, which puts numbers in their order.
	slices.SortFunc(r.Differences, func(a, b Difference) int { return cmp.Or(len(a.Key)-len(b.Key), strings.Compare(a.Key, b.Key)) })
	if len(r.Differences) > maxNamed {
		r.Differences, r.More = r.Differences[:maxNamed], true
	}
}
