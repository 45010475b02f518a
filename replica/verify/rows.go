package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"pilaster/capture"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// passOverRows is a pass for a source that cannot compute what the replica does. Both sides give their rows, which are hashed here.
func (c *comparison) passOverRows(ctx context.Context, audit capture.RowAudit, p pass) (map[int64]group, error) {
	var names []string
	var encoders []vector.Encoder
	for _, column := range c.replica.Columns {
		encode, err := vector.NewEncoder(column.Type, false, types.DefaultFormat)
		if err != nil {
			return nil, err
		}
		names, encoders = append(names, pgx.Identifier{column.Name}.Sanitize()), append(encoders, encode)
	}
	theirs, ours := c.newHasher(p), c.newHasher(p)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		texts, row := make([][]byte, len(encoders)), make([][]byte, len(encoders))
		return audit.Rows(ctx, c.original, c.rest, func(rows *vector.Batch) error {
			for i := range rows.Rows {
				for j, v := range rows.Columns {
					if row[j] = nil; !v.IsNull(i) {
						texts[j] = encoders[j](slices.Grow(texts[j][:0], 1), v, i)
						row[j] = texts[j]
					}
				}
				theirs.take(row)
			}
			return nil
		})
	})
	both.Go(func() error {
		sql := fmt.Sprintf("SELECT %s FROM ONLY %s", strings.Join(names, ", "), pgx.Identifier{c.replica.Schema, c.replica.Name}.Sanitize())
		return c.read(ctx, sql, func(row [][]byte) error {
			ours.take(row)
			return nil
		})
	})
	err := both.Wait()
	return pair(theirs.part, ours.part), err
}

// hasher tallies one side's rows as the queries of a pass would.
type hasher struct {
	pass
	part
	key   []int
	items [][]byte
	text  []byte
}

func (c *comparison) newHasher(p pass) *hasher {
	return &hasher{pass: p, part: part{map[int64]tally{}, map[int64]string{}}, key: capture.IdentityOf(c.replica)}
}

func (h *hasher) take(row [][]byte) {
	var id int64
	if !h.whole {
		h.items = h.items[:0]
		for _, column := range h.key {
			h.items = append(h.items, row[column])
		}
		h.text = types.AppendRecord(h.text[:0], h.items)
		if id = int64(xxh3.Hash(h.text)); h.bits > 0 && !slices.Contains(h.ranges, id>>(64-h.bits)) {
			return
		} else if h.listing {
			h.keys[id] = strings.ToValidUTF8(string(h.text[:min(len(h.text), maxKeyLength)]), "")
		} else {
			id >>= 64 - h.bits - rangeBits
		}
	}
	h.text = types.AppendRecord(h.text[:0], row)
	before := h.tallies[id]
	h.tallies[id] = tally{before.rows + 1, before.hash + xxh3.Hash(h.text)}
}
