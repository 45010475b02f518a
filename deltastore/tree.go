package deltastore

import (
	"github.com/tidwall/btree"

	"pilaster/columnstore"
	"pilaster/internal/vector"
)

const (
	// maxChunkBytes ends a chunk of wide rows early.
	maxChunkBytes = 16 << 20
	// indexBytes is about what a row takes in the B-tree and its chain.
	indexBytes = 32
)

// Tree is one partition's newest row versions. It belongs to the writer, though anyone may
// read the chunks.
//
// The B-tree maps a code to the newest version that has it, which links to older ones. It is
// brought up to date by look-ups, so a table that is only appended to never pays for it.
type Tree struct {
	identity []int
	chunks   []*Chunk
	rows     int
	bytes    int64

	index   btree.Map[int64, ref]
	indexed []indexedChunk
	pending int // rows that are not in the index
}

type indexedChunk struct {
	ids   Identities
	links []link // one for each row in the index
}

// ref is 1 + chunk*BlockRows + row, or 0 for no row.
type ref int32

func (r ref) split() (chunk, row int) {
	return int(r-1) / columnstore.BlockRows, int(r-1) % columnstore.BlockRows
}

type link struct {
	older ref
	taken bool
}

// NewTree returns an empty tree for rows that the given columns identify.
func NewTree(identity []int) *Tree { return &Tree{identity: identity} }

// Len returns the number of row versions, deleted or not.
func (t *Tree) Len() int { return t.rows }

// Size returns about how much memory the tree takes.
func (t *Tree) Size() int64 { return t.bytes + indexBytes*int64(t.rows) }

// Chunks returns the rows, whose storage keys ascend. The caller must not modify the result.
func (t *Tree) Chunks() []*Chunk { return t.chunks }

// Append copies the selected rows, and reports whether that took a new chunk.
func (t *Tree) Append(rows []*vector.Vector, sel []int32) (grown bool) {
	t.rows += len(sel)
	t.pending += len(sel)
	for len(sel) > 0 {
		var chunk *Chunk
		var before int64
		switch last := len(t.chunks) - 1; {
		case last < 0 || t.chunks[last].Size() > maxChunkBytes:
			chunk = NewChunk(rows)
		case t.chunks[last].Len() == columnstore.BlockRows:
			chunk = t.chunks[last].successor()
		default:
			chunk, before = t.chunks[last], t.chunks[last].Size()
		}
		if chunk.Len() == 0 {
			t.chunks, grown = append(t.chunks, chunk), true
		}
		n := min(len(sel), columnstore.BlockRows-chunk.Len())
		chunk.Append(rows, sel[:n])
		t.bytes += chunk.Size() - before
		sel = sel[n:]
	}
	return grown
}

// Take finds a version that is not deleted and has the identity of row i of ids, whose code
// is given. The caller will delete it, so it is never found again. The chunk is nil if
// there is none.
func (t *Tree) Take(code int64, ids Identities, i int) (*Chunk, int) {
	if t.pending > 0 {
		t.catchUp()
	}
	newest, _ := t.index.Get(code)
	for at := newest; at != 0; {
		chunk, row := at.split()
		l := &t.indexed[chunk].links[row]
		if !l.taken && t.indexed[chunk].ids.Same(row, ids, i) {
			if l.taken = true; !t.chunks[chunk].Deletes.Has(row) {
				return t.chunks[chunk], row
			}
		}
		l.older = t.skipTaken(l.older)
		at = l.older
	}
	return nil, 0
}

func (t *Tree) skipTaken(at ref) ref {
	for at != 0 {
		chunk, row := at.split()
		l := t.indexed[chunk].links[row]
		if !l.taken {
			break
		}
		at = l.older
	}
	return at
}

func (t *Tree) catchUp() {
	for i := max(len(t.indexed)-1, 0); i < len(t.chunks); i++ {
		if i == len(t.indexed) {
			t.indexed = append(t.indexed, indexedChunk{ids: IdentitiesOf(t.chunks[i].Columns(), t.identity)})
		}
		c := &t.indexed[i]
		from, to := len(c.links), t.chunks[i].Len()
		c.links = vector.Extend(c.links, to)
		codes := c.ids.Codes(nil, from, to)
		for _, n := range (columnstore.Keys{codes}).Order() {
			row := from + int(n)
			older, _ := t.index.Set(codes[n], ref(1+i*columnstore.BlockRows+row))
			c.links[row].older = t.skipTaken(older)
		}
	}
	t.pending = 0
}
