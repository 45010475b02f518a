package state

import (
	"errors"
	"io/fs"
	"sync/atomic"

	"pilaster/columnstore"
	"pilaster/internal/blob"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/safets"
	"pilaster/safets/history"
)

var codeColumn = columnstore.Column{ID: columnstore.FirstHidden + 2, Class: types.IntClass}

// RunColumns are those of a run of the locator, which is sorted by the first.
var RunColumns = []columnstore.Column{codeColumn, history.StorageKeyColumn}

// Container is an open container: of a generation's rows, or a run of its locator.
type Container struct {
	*safets.Container
	ID columnstore.ContainerID
	// Used is the number of its rows that some partition still lists.
	Used int64
	// Busy says that the mover is merging the run.
	Busy bool

	lastKey int64 // the greatest storage key
	saved   []int // by row group, the number of deletions that are saved by position
	unsaved bool
	sealed  bool // history has taken over its file
	// Snapshots of the editions from..to-1 may read the container.
	from, to uint64
}

// Files makes, opens and removes containers. It is safe for concurrent use.
type Files struct {
	blobs  blob.Store
	cache  *columnstore.Cache
	shelf  *history.Shelf
	lastID atomic.Uint64
}

func (f *Files) newID() uint64 { return f.lastID.Add(1) }

// Create starts a container.
func (f *Files) Create(columns []columnstore.Column) (columnstore.ContainerID, *columnstore.Writer, error) {
	id := columnstore.ContainerID(f.newID())
	w, err := columnstore.NewWriter(f.blobs, id.Name(), columns)
	return id, w, err
}

// Abandon deletes a container that was written, or may have been, and could not be opened.
// Whatever it leaves behind goes at the next start.
func (f *Files) Abandon(id columnstore.ContainerID) { _ = f.blobs.Delete(id.Name()) }

func (f *Files) open(id columnstore.ContainerID, columns []columnstore.Column, missing map[columnstore.ColumnID]types.Value) (*Container, error) {
	c, err := columnstore.Open(f.blobs, id.Name(), f.cache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "container %s is missing", id.Name())
	}
	if err != nil {
		return nil, err
	}
	view := c.As(columns, missing)
	if view == nil {
		return nil, errors.Join(sqlerr.New(sqlerr.DataCorrupted, "container %s has the wrong columns", id.Name()), c.Close())
	}
	return &Container{Container: safets.NewContainer(view), ID: id, saved: make([]int, c.Groups())}, nil
}

// OpenRun opens a run of the locator.
func (f *Files) OpenRun(id columnstore.ContainerID) (*Container, error) {
	c, err := f.open(id, RunColumns, nil)
	if err == nil {
		c.Sorted = columnstore.NewSorted(c.Container.Container, []int{0}, false)
	}
	return c, err
}

// OpenRows opens a container of rows for snapshots from the given epoch on.
func (f *Files) OpenRows(id columnstore.ContainerID, schema *Schema, safe catalog.Epoch) (*Container, error) {
	c, err := f.open(id, schema.Stored(), schema.Missing)
	if err != nil {
		return nil, err
	}
	c.Sorted = columnstore.NewSorted(c.Container.Container, schema.Order(), !schema.KeyOrder)
	keys, epochs := schema.StorageKeyColumn(), schema.StorageKeyColumn()+1
	for group := range c.Groups() {
		c.lastKey = max(c.lastKey, c.Stats(group, keys).Max.Word)
		born := c.Stats(group, epochs).Max.Word
		if c.Newest = max(c.Newest, catalog.Epoch(born)); born <= int64(safe) {
			continue
		}
		block, err := c.BlockOnce(group, epochs)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		mask := make([]uint64, kernel.MaskWords(block.Len()))
		kernel.FillMask(mask, block.Len())
		block.KeepRange(mask, born, born)
		if c.Unborn == nil {
			c.Unborn = map[int][]uint64{}
		}
		c.Unborn[group], c.Born = mask, catalog.Epoch(born)
	}
	return c, nil
}

// Remove closes and deletes containers. Whatever it leaves behind goes at the next start.
func (f *Files) Remove(containers ...*Container) (err error) {
	for _, c := range containers {
		if err = errors.Join(err, c.Close()); !c.sealed {
			err = errors.Join(err, f.blobs.Delete(c.Name()))
		}
	}
	return err
}

// removeAllBut deletes the containers that a crash left unlisted.
func (f *Files) removeAllBut(listed map[columnstore.ContainerID]bool) error {
	keep := map[string]bool{}
	for id := range listed {
		keep[id.Name()] = true
	}
	names, err := f.blobs.List()
	for _, name := range names {
		if !keep[name] {
			err = errors.Join(err, f.blobs.Delete(name))
		}
	}
	return err
}

func closeAll(containers []*Container) (err error) {
	for _, c := range containers {
		err = errors.Join(err, c.Close())
	}
	return err
}
