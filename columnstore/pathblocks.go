package columnstore

import (
	"slices"
	"sync"

	"pilaster/internal/vector"
)

// pathSlot names a block of a path among those that a file has in the cache.
type pathSlot struct {
	index int // of the documents' block
	PathColumn
}

func (c *Container) storedPath(group, column int, path Path) *pathInfo {
	if c.sources[column].absent != nil {
		return nil
	}
	paths := c.footer.blocks[c.index(group, c.sources[column].stored)].paths
	if at := slices.IndexFunc(paths, func(p pathInfo) bool { return p.path == path }); at >= 0 {
		return &paths[at]
	}
	return nil
}

// PathStats describes the block that PathBlock would return, as far as the footer tells.
// It reports whether the path is stored and, if so, whether all its values fit the form.
func (c *Container) PathStats(group, column int, p PathColumn) (stats Stats, stored, fits bool) {
	if info := c.storedPath(group, column, p.Path); info != nil {
		return info.statsAs(p.Form), true, p.Form.fits(info.kind, info.stats)
	}
	return Stats{Rows: c.GroupRows(group), Nulls: UnknownNulls}, false, false
}

// PathBlock returns a path of a block of jsonb. One that is not stored is taken from the documents. Either is cached.
func (c *Container) PathBlock(group, column int, p PathColumn) (*Block, error) {
	if absent := c.sources[column].absent; absent != nil {
		return absent.block(c.GroupRows(group)).Path(p), nil
	}
	stored := c.sources[column].stored
	key := pathSlot{c.index(group, stored), p}
	s, ok := c.paths.Load(key)
	if !ok {
		s, _ = c.paths.LoadOrStore(key, new(slot))
	}
	if b := c.cache.get(s.(*slot)); b != nil {
		return b, nil
	}
	if info := c.storedPath(group, column, p.Path); info != nil {
		return c.cached(s.(*slot), func() (*Block, error) { return c.loadPath(info, group, stored, p.Form) })
	}
	documents, err := c.Block(group, column)
	if err != nil {
		return nil, err
	}
	return c.cached(s.(*slot), func() (*Block, error) {
		if values := documents.valuesAt(p); values != nil {
			return compact(values)
		}
		return misfit(p.Form, documents.Len()), nil
	})
}

func (c *file) loadPath(info *pathInfo, group, column int, form PathForm) (*Block, error) {
	data, err := c.readBlock(&info.blockInfo, group, column)
	if err != nil {
		return nil, err
	}
	b, err := decodePath(data, info, form)
	if err != nil {
		return nil, c.undecodable(group, column, err)
	}
	return b, nil
}

func (c *file) dropPaths() {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	for _, s := range c.paths.Range {
		c.cache.dropSlot(s.(*slot))
	}
}

// valuesAt returns a path of a block of jsonb, or nil if some value does not fit the form.
func (b *Block) valuesAt(p PathColumn) *vector.Vector {
	var documents vector.Vector
	b.ReadRange(0, b.Len(), &documents)
	if values := valuesAt(&documents, p.Path); values.fits(p.Form) {
		return values.as(p.Form)
	}
	return nil
}

func misfit(form PathForm, rows int) *Block {
	b := NullBlock(form.class(), rows)
	b.misfit = true
	return b
}

// Misfit reports whether the block is that of a cast that does not fit all the documents.
func (b *Block) Misfit() bool { return b.misfit }

// pathMemo keeps the paths of a wrapped block, while they take no more memory than it does.
type pathMemo struct {
	mu           sync.Mutex
	blocks       map[PathColumn]*Block
	bytes, limit int64
}

// Path returns a path of a block of jsonb.
func (b *Block) Path(p PathColumn) *Block {
	memo := b.paths
	if memo == nil {
		return b.extract(p)
	}
	memo.mu.Lock()
	defer memo.mu.Unlock()
	path := memo.blocks[p]
	if path == nil {
		path = b.extract(p)
		if memo.bytes += path.size(); memo.blocks == nil || memo.bytes > memo.limit {
			memo.blocks, memo.bytes = map[PathColumn]*Block{}, path.size()
		}
		memo.blocks[p] = path
	}
	return path
}

func (b *Block) extract(p PathColumn) *Block {
	values := b.valuesAt(p)
	if values == nil {
		return misfit(p.Form, b.Len())
	}
	if values.Layout == vector.Plain && p.Form != AsFloat8 {
		values.SetBounds(values.Bounds())
	}
	return Wrap(values).Narrowed()
}
