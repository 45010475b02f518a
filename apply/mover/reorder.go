package mover

import (
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// minEvidence is how many new keys it takes to judge how they arrive.
const minEvidence = 256

// misordered reports whether a table that got key order for being small is outgrowing that
// with keys that come at random. Every moveout would then overlap all the others, and filters
// on time would skip nothing. The generation's delta tree must be frozen.
func misordered(g *state.Generation, safe catalog.Epoch) bool {
	if !g.KeyOrder || len(g.Partitions) > 1 || g.Partitions[0].Busy {
		return false
	}
	p := g.Partitions[0]
	var stored int64
	for _, s := range p.Slices {
		stored += s.Len()
	}
	if stored >= columnstore.BlockRows || stored+int64(p.Frozen.Len()) < columnstore.BlockRows {
		return false
	}
	// Updates come at random in most tables, and say nothing of how rows arrive.
	keys := firstArrivals(p.Frozen.Chunks(), g.Identity)
	arrived, live := int64(len(keys[0])), liveRows(p.Slices, safe)
	return arrived >= max(minEvidence, 4*(stored-live)) && live+arrived >= columnstore.BlockRows && !roughlyAscending(keys)
}

// firstArrivals returns the different keys of the first few chunks, in the order that they came.
func firstArrivals(chunks []*deltastore.Chunk, identity []int) columnstore.Keys {
	keys, seen := make(columnstore.Keys, len(identity)), map[int64]bool{}
	for _, chunk := range chunks[:min(len(chunks), bufferRows/columnstore.BlockRows)] {
		ids := deltastore.IdentitiesOf(chunk.Columns(), identity)
		for row, code := range ids.Codes(nil, 0, chunk.Len()) {
			for i := 0; !seen[code] && i < len(ids); i++ {
				keys[i] = append(keys[i], ids[i].Words[row])
			}
			seen[code] = true
		}
	}
	return keys
}

// reorder is a moveout that also rewrites the few stored rows, all in the order of arrival.
func (m *Mover) reorder(w *state.Writer, g *state.Generation, p *state.Partition) *Job {
	schema, input := *g.Schema, slices.Clone(p.Slices)
	schema.KeyOrder = false
	j := m.newJob("reorder", g, &p.Busy)
	r := m.rewriteJob(w, j, func() {
		g.DropFrozen(p)
		g.Remove(p, input)
		g.Reorder(&schema)
	})
	r.schema = &schema
	r.addSlices(input)
	r.addChunks(p.Frozen.Chunks())
	// A batch may have spilled rows in key order meanwhile. The next moveout then starts over.
	install := j.install
	j.install = func(w *state.Writer) error {
		if !slices.Equal(p.Slices, input) {
			return nil
		}
		return install(w)
	}
	return j
}
