package columnstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"pilaster/internal/blob"
	"pilaster/internal/sqlerr"
)

// Container is an open container. It is safe for concurrent use.
//
// Its methods take a column by its index in Columns. A position counts rows from the start
// of the container. Only those that return blocks or values do I/O.
type Container struct {
	*file
	columns []Column
	sources []source // for each of columns
}

// file is what all views of a container share. Its methods take a column by its place in the file.
type file struct {
	name   string
	blob   blob.Reader
	footer footer
	byID   map[ColumnID]int
	cache  *Cache
	slots  []slot // one for each of footer.blocks

	indexing sync.Once
	indexes  []slot   // likewise, for the indexes of their pages
	extracts sync.Map // from extractKey to *slot
	damage   atomic.Pointer[error]

	closing sync.RWMutex // held for reading while a block loads
	closed  bool
}

// Open reads a container's footer. Damage gives SQLSTATE XX001, here and in Block.
func Open(store blob.Store, name string, cache *Cache) (*Container, error) {
	r, err := store.Open(name)
	if err != nil {
		return nil, fmt.Errorf("open container %s: %w", name, err)
	}
	c := &file{name: name, blob: r, cache: cache, byID: map[ColumnID]int{}}
	if err := c.readFooter(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	sources := make([]source, len(c.footer.columns))
	for i, column := range c.footer.columns {
		c.byID[column.ID], sources[i].stored = i, i
	}
	c.slots = make([]slot, len(c.footer.blocks))
	return &Container{c, c.footer.columns, sources}, nil
}

func (c *file) readFooter() error {
	if c.blob.Size() < trailerBytes {
		return c.damaged("it is only %d bytes long", c.blob.Size())
	}
	trailer := make([]byte, trailerBytes)
	if err := c.read(trailer, c.blob.Size()-trailerBytes); err != nil {
		return err
	}
	size, version := int64(binary.LittleEndian.Uint32(trailer)), binary.LittleEndian.Uint32(trailer[4:])
	start := c.blob.Size() - trailerBytes - size
	if string(trailer[16:]) != magic || start < 0 {
		return c.damaged("it does not end as a container does")
	}
	data := make([]byte, size+8)
	if err := c.read(data, start); err != nil {
		return err
	}
	if xxh3.Hash(data) != binary.LittleEndian.Uint64(trailer[8:]) {
		return c.damaged("its footer fails its checksum")
	}
	if version == 0 || version > formatVersion {
		return sqlerr.Unsupported("format version %d of container %s", version, c.name).
			WithHint("Run the release of Pilaster that wrote it, or a later one.")
	}
	if err := c.footer.decode(data[:size], version, start); err != nil {
		return c.damaged("in its footer, %v", err)
	}
	return nil
}

func (c *file) damaged(format string, args ...any) error {
	var err error = sqlerr.New(sqlerr.DataCorrupted, "container %s is damaged: %s", c.name, fmt.Sprintf(format, args...))
	c.damage.CompareAndSwap(nil, &err)
	return err
}

// Damage returns the first damage that any reader has met in the container, or nil.
func (c *Container) Damage() error {
	if err := c.damage.Load(); err != nil {
		return *err
	}
	return nil
}

func (c *file) closedError() error { return fmt.Errorf("read container %s: %w", c.name, fs.ErrClosed) }

func (c *file) read(dst []byte, offset int64) error {
	if c.closed {
		return c.closedError()
	}
	if len(dst) == 0 {
		return nil
	}
	switch n, err := c.blob.ReadAt(dst, offset); {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return c.damaged("it has been cut short")
	default:
		return readError{sqlerr.New(sqlerr.IOError, "could not read container %s: %v", c.name, err), err}
	}
}

// readError gives a SQLSTATE to a failure of the store, and keeps its cause.
type readError struct{ reported, cause error }

func (e readError) Error() string   { return e.reported.Error() }
func (e readError) Unwrap() []error { return []error{e.reported, e.cause} }

// Name returns the name of the container's blob.
func (c *Container) Name() string { return c.name }

// Size returns the bytes that the container takes in its store.
func (c *Container) Size() int64 { return c.blob.Size() }

// Rows returns the number of rows.
func (c *Container) Rows() int64 { return c.footer.starts[c.Groups()] }

// Columns returns the columns. The caller must not modify them.
func (c *Container) Columns() []Column { return c.columns }

// Column returns the index of the column with the given ID, if there is one.
func (c *Container) Column(id ColumnID) (column int, ok bool) {
	column = slices.IndexFunc(c.columns, func(other Column) bool { return other.ID == id })
	return column, column >= 0
}

// Groups returns the number of row groups.
func (c *Container) Groups() int { return len(c.footer.starts) - 1 }

// GroupStart returns the position of a group's first row.
func (c *Container) GroupStart(group int) int64 { return c.footer.starts[group] }

// GroupRows returns the length of a group: from 1 to BlockRows.
func (c *Container) GroupRows(group int) int {
	return int(c.footer.starts[group+1] - c.footer.starts[group])
}

// Locate returns the group that holds a position, and its row there.
func (c *Container) Locate(position int64) (group, row int) {
	group, found := slices.BinarySearch(c.footer.starts, position)
	if !found {
		group--
	}
	return group, int(position - c.footer.starts[group])
}

// Stats describes a block.
func (c *Container) Stats(group, column int) Stats {
	s := c.sources[column]
	if s.absent != nil {
		return s.absent.stats(c.GroupRows(group))
	}
	return c.footer.blocks[c.index(group, s.stored)].stats
}

// Sketch returns the sketch of a column's values. The caller must not modify it.
func (c *Container) Sketch(column int) *Sketch {
	s := c.sources[column]
	if s.absent != nil {
		return s.absent.sketch()
	}
	return &c.footer.sketches[s.stored]
}

func (c *file) index(group, column int) int { return group*len(c.footer.columns) + column }

// Block returns a block, from the cache if it is there.
func (c *Container) Block(group, column int) (*Block, error) {
	s := c.sources[column]
	if s.absent != nil {
		return s.absent.block(c.GroupRows(group)), nil
	}
	return c.cached(&c.slots[c.index(group, s.stored)], func() (*Block, error) { return c.load(group, s.stored) })
}

func (c *file) cached(s *slot, load func() (*Block, error)) (*Block, error) {
	if b := c.cache.get(s); b != nil {
		return b, nil
	}
	c.closing.RLock()
	defer c.closing.RUnlock()
	if c.closed {
		return nil, c.closedError()
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	if b := c.cache.get(s); b != nil {
		return b, nil
	}
	b, err := load()
	if err == nil {
		c.cache.insert(s, b)
	}
	return b, err
}

// BlockOnce is Block for a caller that will not ask again, as a merge does not. It adds
// nothing to the cache, and so evicts nothing that queries use.
func (c *Container) BlockOnce(group, column int) (*Block, error) {
	s := c.sources[column]
	if s.absent != nil {
		return s.absent.block(c.GroupRows(group)), nil
	}
	if b := c.slots[c.index(group, s.stored)].block.Load(); b != nil {
		return b, nil
	}
	c.closing.RLock()
	defer c.closing.RUnlock()
	return c.load(group, s.stored)
}

func (c *file) load(group, column int) (*Block, error) {
	data, err := c.readBlock(&c.footer.blocks[c.index(group, column)], group, column)
	if err != nil {
		return nil, err
	}
	b, err := decodeBlock(data, c.footer.columns[column].Class, new(c.footer.blocks[c.index(group, column)].stats))
	if err != nil {
		return nil, c.undecodable(group, column, err)
	}
	return b, nil
}

func (c *file) readBlock(info *blockInfo, group, column int) ([]byte, error) {
	data := make([]byte, info.size)
	if err := c.read(data, info.offset); err != nil {
		return nil, err
	}
	if xxh3.Hash(data) == info.checksum {
		return data, nil
	}
	if sound, err := c.refetched(data, info); sound || err != nil {
		return data, err
	}
	return nil, c.damaged("column %d of row group %d fails its checksum", c.footer.columns[column].ID, group)
}

func (c *file) undecodable(group, column int, cause error) error {
	return c.damaged("in column %d of row group %d, %v", c.footer.columns[column].ID, group, cause)
}

// Close drops the container's blocks from the cache and closes its blob, for all its views.
func (c *Container) Close() error {
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	c.cache.drop(c.slots)
	c.cache.drop(c.pageIndexes())
	c.dropPaths()
	return c.blob.Close()
}
