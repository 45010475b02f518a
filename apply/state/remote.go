package state

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/blob"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
)

// parallelOpens is how many footers are fetched at once.
var parallelOpens = max(32, 4*runtime.NumCPU())

// Remote is the object storage that a data directory is a cache of.
type Remote interface {
	deltastore.Outlet
	// Containers returns the store of containers, which may keep some in dir.
	Containers(fsys vfs.FS, dir string) (blob.Store, error)
	// FirstID is above every id that another writer has given out, or may yet.
	FirstID() uint64
	// Published returns the newest source position that has got there, or nil.
	Published() []byte
	// AwaitPublished returns once every write so far has got there.
	AwaitPublished(context.Context) error
	// Stalled returns why no container can be made for now, or nil.
	Stalled() error
}

// connect opens the containers, and has the journal shipped if there is somewhere to.
func (s *State) connect(fsys vfs.FS, dir string) (err error) {
	if s.Remote == nil {
		s.Files.blobs, err = blob.OpenDir(fsys, dir)
		return err
	}
	if s.Files.blobs, err = s.Remote.Containers(fsys, dir); err != nil {
		return err
	}
	return s.Journal.ShipTo(s.Remote)
}

// arrive takes up a journal that another machine may have written. The footers are fetched at once, for recover to find.
func (s *State) arrive(manifests []*columnstore.Manifest) {
	if s.Remote == nil {
		return
	}
	s.Files.lastID.Store(max(s.Files.lastID.Load(), s.Remote.FirstID()))
	var fetches errgroup.Group
	fetches.SetLimit(parallelOpens)
	for _, m := range manifests {
		for id := range containersOf(m) {
			fetches.Go(func() error {
				c, err := columnstore.Open(s.Files.blobs, id.Name(), s.Files.cache)
				if err != nil {
					return err
				}
				return c.Close()
			})
		}
	}
	_ = fetches.Wait() // recover meets the same
}

// containersOf tells of each container in a manifest whether it has rows, and is not a run.
func containersOf(m *columnstore.Manifest) map[columnstore.ContainerID]bool {
	ids := map[columnstore.ContainerID]bool{}
	for _, p := range m.Partitions {
		for _, slice := range p.Slices {
			ids[slice.Container] = true
		}
	}
	for _, id := range m.Runs {
		ids[id] = false
	}
	return ids
}

// An update cannot be undone, so the writer's reads wait out an outage of the bucket, where a query's fail.

// Block is columnstore.Container.Block for the writer.
func (c *Container) Block(group, column int) (*columnstore.Block, error) {
	return blob.Patiently(func() (*columnstore.Block, error) { return c.Container.Block(group, column) })
}

// BlockOnce is columnstore.Container.BlockOnce for the writer.
func (c *Container) BlockOnce(group, column int) (*columnstore.Block, error) {
	return blob.Patiently(func() (*columnstore.Block, error) { return c.Container.BlockOnce(group, column) })
}

// Value is columnstore.Container.Value for the writer.
func (c *Container) Value(group, column, row int, out *vector.Vector) error {
	_, err := blob.Patiently(func() (struct{}, error) { return struct{}{}, c.Container.Value(group, column, row, out) })
	return err
}
