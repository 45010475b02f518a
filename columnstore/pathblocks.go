package columnstore

import (
	"slices"
	"sync"

	"pilaster/internal/vector"
)

// storedPath returns a path's entry in the footer and its slot in the cache, or nils.
func (c *Container) storedPath(group, column int, p PathColumn) (*pathInfo, *slot) {
	if c.sources[column].absent != nil {
		return nil, nil
	}
	if list := c.footer.blocks[c.index(group, c.sources[column].stored)].paths; list != nil {
		if at := slices.Index(list.names, p.Path); at >= 0 {
			return &list.infos[at], &list.slots[at][p.Form.slot()]
		}
	}
	return nil, nil
}

// HasPath reports whether a block of jsonb has a path stored and, if so, whether all its values fit the form.
func (c *Container) HasPath(group, column int, p PathColumn) (stored, fits bool) {
	info, _ := c.storedPath(group, column, p)
	return info != nil, info != nil && p.Form.fits(info.kind, &info.stats)
}

// PathStats describes the block that PathBlock would return, as far as the footer tells.
func (c *Container) PathStats(group, column int, p PathColumn) Stats {
	if info, _ := c.storedPath(group, column, p); info != nil {
		return info.statsAs(p.Form)
	}
	return Stats{Rows: c.GroupRows(group), Nulls: UnknownNulls}
}

// PathBlock returns a path of a block of jsonb. One that is not stored is taken from the documents. Either is cached.
func (c *Container) PathBlock(group, column int, p PathColumn) (*Block, error) {
	switch info, s := c.storedPath(group, column, p); {
	case info == nil:
		return c.extractPath(group, column, p)
	case !p.Form.fits(info.kind, &info.stats):
		return misfit(p.Form, info.stats.Rows), nil
	default:
		return c.cached(s, func() (*Block, error) { return c.loadPath(info, group, c.sources[column].stored, p.Form) })
	}
}

// extractKey names a path that a file does not store. The column is named by its ID, since the file may lack that too.
type extractKey struct {
	group  int
	column ColumnID
	PathColumn
}

func (c *Container) extractPath(group, column int, p PathColumn) (*Block, error) {
	key := extractKey{group, c.columns[column].ID, p}
	s, ok := c.extracts.Load(key)
	if !ok {
		s, _ = c.extracts.LoadOrStore(key, new(slot))
	}
	if b := c.cache.get(s.(*slot)); b != nil {
		return b, nil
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
	for _, s := range c.extracts.Range {
		c.cache.dropSlot(s.(*slot))
	}
	for i := range c.footer.blocks {
		list := c.footer.blocks[i].paths
		for at := range list.len() {
			for form := range pathSlots {
				c.cache.dropSlot(&list.slots[at][form])
			}
		}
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
