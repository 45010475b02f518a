package deltastore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"time"

	"pilaster/columnstore"
	"pilaster/columnstore/encoding"
	"pilaster/internal/catalog"
)

// Checkpoint is the state that the records of a journal add to.
type Checkpoint struct {
	Head      Head
	Catalog   *catalog.Catalog
	Manifests []*columnstore.Manifest // oldest first
}

func (j *Journal) scanKind(kind byte, visit func(key, value []byte) error) error {
	return j.scan(key(kind), key(kind+1), visit)
}

func readJSON[T any](j *Journal, kind byte) (values []*T, err error) {
	err = j.scanKind(kind, func(_, data []byte) error {
		value := new(T)
		if err := json.Unmarshal(data, value); err != nil {
			return damaged(err)
		}
		values = append(values, value)
		return nil
	})
	return values, err
}

// Checkpoint reads all but the records and the saved deletions.
func (j *Journal) Checkpoint() (*Checkpoint, error) {
	c := new(Checkpoint)
	headErr := j.scanKind(keyHead, func(_, data []byte) (err error) {
		c.Head, err = readHead(data)
		return err
	})
	databases, databaseErr := readJSON[catalog.Database](j, keyDatabase)
	metadata, metadataErr := readJSON[catalog.Metadata](j, keyMetadata)
	tables, tablesErr := readJSON[catalog.Table](j, keyTable)
	manifests, manifestsErr := readJSON[columnstore.Manifest](j, keyManifest)
	edit := catalog.Edit{Put: tables}
	if len(databases) > 0 {
		edit.Database = databases[0]
	}
	if len(metadata) > 0 {
		edit.Metadata = metadata[0]
	}
	c.Catalog, c.Manifests = new(catalog.Catalog).Apply(edit), manifests
	return c, errors.Join(headErr, databaseErr, metadataErr, tablesErr, manifestsErr)
}

// SavedDeletions visits what was saved for a container, in order.
func (j *Journal) SavedDeletions(id columnstore.ContainerID, visit func(Deletions) error) error {
	return j.scan(key(keyDeletions, uint64(id)), key(keyDeletions, uint64(id)+1), func(_, data []byte) error {
		r := encoding.NewReader(data)
		d := readDeletions(r)
		if err := finish(r); err != nil {
			return err
		}
		return visit(d)
	})
}

// Replay visits every section of the records from a position on, in order.
func (j *Journal) Replay(from LogPosition, visit func(LogPosition, *Section) error) error {
	return j.scan(key(keyRecord, uint64(from)), key(keyRecord+1), func(key, data []byte) error {
		at := LogPosition(binary.BigEndian.Uint64(key[1:]))
		return readRecord(data, func(s *Section) error { return visit(at, s) })
	})
}

// Commit returns what the map of epochs has for one, unless that has been trimmed.
func (j *Journal) Commit(epoch catalog.Epoch) (commit Commit, found bool, err error) {
	err = j.scan(key(keyCommits, uint64(epoch)), key(keyCommits+1), func(key, data []byte) error {
		commits, err := readCommits(data)
		if err != nil {
			return err
		}
		later := binary.BigEndian.Uint64(key[1:]) - uint64(epoch)
		if found = later < uint64(len(commits)); found {
			commit = commits[len(commits)-1-int(later)]
		}
		return io.EOF
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return commit, found, err
}

func readCommits(data []byte) ([]Commit, error) {
	r := encoding.NewReader(data)
	times, lengths := readList(r), readList(r)
	positions := encoding.NewReader(r.Compressed(r.Count(encoding.MaxHeapBytes)))
	commits := make([]Commit, min(len(times), len(lengths)))
	for i := range commits {
		commits[i] = Commit{positions.Take(int(max(lengths[i], 0))), time.UnixMicro(times[i]).UTC()}
	}
	return commits, errors.Join(finish(r), finish(positions))
}
