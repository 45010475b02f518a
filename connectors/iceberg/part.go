package iceberg

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// errAstray means that the files do not have the rows that the store says they must.
var errAstray = table.Damaged("its data files", errors.New("they do not have the rows that were published"))

// positions is a set of the rows of a file.
type positions []uint64

func (p positions) add(row int64) { p[row/64] |= 1 << (row % 64) }

// batches yields the rows in order. Each batch lasts until the next.
func (p positions) batches() iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		batch := make([]int64, 0, vector.BatchRows)
		for i, word := range p {
			for ; word != 0; word &= word - 1 {
				batch = append(batch, int64(64*i+bits.TrailingZeros64(word)))
			}
			if len(batch) > vector.BatchRows-64 || i == len(p)-1 && len(batch) > 0 {
				if !yield(batch) {
					return
				}
				batch = batch[:0]
			}
		}
	}
}

// dataFile is a data file of the current snapshot.
type dataFile struct {
	*table.File
	origin
	deletes *table.File // all its deleted rows so far, if it has any

	dead positions // set if it has lost more since
	live int64
}

// dataFiles returns a table's files by the source table whose rows they have.
func dataFiles(t *table.Table) (map[catalog.TableID][]*dataFile, error) {
	deletes, files := map[string]*table.File{}, map[catalog.TableID][]*dataFile{}
	for file := range t.Files() {
		if file.Content == table.Deletes {
			deletes[file.Target] = file
		}
	}
	for file := range t.Files() {
		if file.Content != table.Data {
			continue
		}
		origin, err := originOf(file)
		if err != nil {
			return nil, err
		}
		f := &dataFile{File: file, origin: origin, deletes: deletes[file.Path], live: file.Rows}
		if f.deletes != nil {
			f.live -= f.deletes.Rows
		}
		files[origin.table] = append(files[origin.table], f)
	}
	return files, nil
}

func liveRows(files []*dataFile) (rows int64) {
	for _, f := range files {
		rows += f.live
	}
	return rows
}

// partUpdate brings the files of one source table up to date.
type partUpdate struct {
	*update
	source   *catalog.Table
	stored   stored
	ordinals []int       // of the fields' columns
	files    []*dataFile // none if it is written in full
	// census is of the files' live rows, before and then after. It is nil if that is not known, as after a start.
	census census
}

func (u *partUpdate) run(ctx context.Context) (err error) {
	published := liveRows(u.files)
	var kept, added selection
	switch {
	case len(u.files) == 0:
		added, u.census = u.stored.all(), census{}
	case published == u.stored.Rows() && !u.stored.grewSince(u.since):
		return nil
	default:
		if kept, added, err = u.stored.split(ctx, u.since); err != nil {
			return err
		}
	}
	if kept.rows() != published {
		if err := u.findRemoved(ctx, kept); err != nil {
			return err
		}
	}
	victims := chooseVictims(u.files, added.rows())
	moved, err := u.rowsOf(ctx, victims, kept)
	if err != nil {
		return err
	}
	if err := u.recordRemoved(ctx, victims); err != nil {
		return err
	}
	if u.census != nil {
		more, err := u.stored.count(ctx, added)
		if err != nil {
			return err
		}
		u.census = u.census.plus(more)
	}
	return inParallel(ctx, u.writers+1, append(moved, added...).spans(fileRows), u.write)
}

// findRemoved marks the rows of the files that are not among the kept ones.
func (u *partUpdate) findRemoved(ctx context.Context, kept selection) error {
	now, err := u.stored.count(ctx, kept)
	if err != nil {
		return err
	}
	pages := u.census.fallen(now)
	if u.census == nil {
		pages = pagesOf(u.files)
	}
	u.census = now
	err = u.windows(ctx, pages, func(alive *keySet) error {
		if err := u.stored.collect(ctx, kept, alive); err != nil {
			return err
		}
		return inParallel(ctx, requests, u.files, func(ctx context.Context, f *dataFile) error { return u.markRemoved(ctx, f, alive) })
	})
	if err == nil && liveRows(u.files) != kept.rows() {
		return errAstray
	}
	return err
}

func (u *partUpdate) markRemoved(ctx context.Context, f *dataFile, alive *keySet) error {
	if !alive.overlaps(f.minKey, f.maxKey) {
		return nil
	}
	dead, found := f.dead, false
	if dead == nil {
		dead = make(positions, kernel.MaskWords(int(f.Rows)))
	}
	err := u.readColumn(ctx, u.table, f.File, keyColumn, func(first int64, keys []int64) {
		for i, key := range keys {
			if has, covers := alive.find(key); covers && !has {
				dead.add(first + int64(i))
				found = true
			}
		}
	})
	if err == nil && found && f.dead == nil && f.deletes != nil {
		err = u.readColumn(ctx, u.table, f.deletes, positionColumn, func(_ int64, rows []int64) {
			for _, row := range rows {
				if 0 <= row && row < f.Rows { // or the count will tell
					dead.add(row)
				}
			}
		})
	}
	if live := f.Rows - int64(kernel.CountMask(dead)); found && live < f.live {
		f.dead, f.live = dead, live
	}
	return err
}

// rowsOf finds the live rows of some files in the store, from where they are cheaper to have than from the files.
func (u *partUpdate) rowsOf(ctx context.Context, files []*dataFile, kept selection) (found selection, err error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f *dataFile) bool { return f.live == 0 })
	err = u.windows(ctx, pagesOf(files), func(keys *keySet) error {
		for _, f := range files {
			if !keys.overlaps(f.minKey, f.maxKey) {
				continue
			}
			if err := u.readColumn(ctx, u.table, f.File, keyColumn, func(_ int64, values []int64) { keys.add(values) }); err != nil {
				return err
			}
		}
		more, err := u.stored.among(ctx, kept, keys)
		found = append(found, more...)
		return err
	})
	if err == nil && found.rows() != liveRows(files) {
		err = errAstray
	}
	return found, err
}

// recordRemoved takes the victims out of the draft, and replaces the deletes of each other file that has lost rows.
func (u *partUpdate) recordRemoved(ctx context.Context, victims []*dataFile) error {
	for _, f := range victims {
		u.draft.Remove(f.File, f.deletes)
		f.dead = nil
	}
	return inParallel(ctx, requests, u.files, func(ctx context.Context, f *dataFile) error {
		if f.dead == nil {
			return nil
		}
		u.draft.Remove(f.deletes)
		return holding(ctx, u.transfers, 1, func() error { return u.writeDeletes(ctx, u.draft, f.File, f.dead) })
	})
}

// write adds rows to the draft, in as many files as their size takes.
func (u *partUpdate) write(ctx context.Context, rows selection) (err error) {
	for len(rows) > 0 && err == nil {
		err = holding(ctx, u.transfers, 1, func() (err error) {
			rows, err = u.writeFile(ctx, rows)
			return err
		})
	}
	return err
}

func (u *partUpdate) writeFile(ctx context.Context, rows selection) (rest selection, err error) {
	s, err := u.newSpool(append(u.schema.columns(), keyColumn))
	if err != nil {
		return nil, err
	}
	defer s.discard()
	origin := origin{table: u.source.ID, minKey: math.MaxInt64}
	file, rest, err := u.fill(ctx, s, rows, &origin)
	if err != nil {
		return nil, err
	}
	return rest, u.upload(ctx, s, u.draft, file, origin.String())
}

// fill writes rows until the file is large enough, and returns the others.
func (u *partUpdate) fill(ctx context.Context, s *spool, rows selection, origin *origin) (*table.File, selection, error) {
	if err := u.encoders.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	defer u.encoders.Release(1)
	r := newPieceReader(append(slices.Clip(u.ordinals), u.stored.keyColumn))
	for ; len(rows) > 0 && s.Size() < fileBytes; rows = rows[1:] {
		err := u.stored.each(ctx, rows[:1], func(p piece) error {
			return r.read(p, func(columns []*vector.Vector) error {
				least, greatest := kernel.MinMax(columns[len(columns)-1].Words)
				origin.minKey, origin.maxKey = min(origin.minKey, least), max(origin.maxKey, greatest)
				u.stored.gate.Yield()
				return s.Write(columns)
			})
		})
		if err != nil {
			return nil, nil, err
		}
	}
	file, err := s.finish()
	return file, rows, err
}
