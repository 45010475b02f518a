package columnstore

import (
	"github.com/zeebo/xxh3"

	"pilaster/internal/blob"
)

// Sections divides a container into a stream for each column and each stored path, and a last one for the footer.
func Sections(name string, r blob.Reader) ([]blob.Section, error) {
	c := &file{name: name, blob: r}
	if err := c.readFooter(); err != nil {
		return nil, err
	}
	type source struct {
		column int
		path   Path
	}
	var sections []blob.Section
	streams, rest := map[source]int{}, r.Size()
	add := func(from source, size int) {
		if _, known := streams[from]; !known {
			streams[from] = len(streams)
		}
		sections, rest = append(sections, blob.Section{Length: int64(size), Stream: streams[from]}), rest-int64(size)
	}
	for i := range c.footer.blocks {
		block, column := &c.footer.blocks[i], i%len(c.footer.columns)
		for path, info := range block.paths.all() {
			add(source{column, path}, info.size)
		}
		add(source{column: column}, block.size)
	}
	return append(sections, blob.Section{Length: rest, Stream: len(streams)}), nil
}

// Misses counts the fetches from the bucket, of this container and all others. It stays 0 without one.
func (c *Container) Misses() int64 {
	if remote, ok := c.blob.(blob.Remote); ok {
		return remote.Misses()
	}
	return 0
}

// Prefetch begins to fetch a block from the bucket, or that of a path if one is given and stored. It
// reports false if it should be asked again later.
func (c *Container) Prefetch(group, column int, path Path) bool {
	remote, ok := c.blob.(blob.Remote)
	if !ok || c.sources[column].absent != nil {
		return true
	}
	i := c.index(group, c.sources[column].stored)
	info := &c.footer.blocks[i]
	for stored, p := range info.paths.all() {
		if stored == path {
			return p.size == 0 || remote.Prefetch(p.offset)
		}
	}
	return info.size == 0 || c.slots[i].block.Load() != nil || remote.Prefetch(info.offset)
}

// refetched reads a block again that has failed its checksum, in case only a cached copy is damaged.
func (c *file) refetched(data []byte, info *blockInfo) (sound bool, err error) {
	if remote, ok := c.blob.(blob.Remote); !ok || !remote.Distrust(info.offset) {
		return false, nil
	}
	err = c.read(data, info.offset)
	return err == nil && xxh3.Hash(data) == info.checksum, err
}
