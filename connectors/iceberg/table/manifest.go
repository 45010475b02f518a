package table

import (
	"bytes"
	"compress/flate"
	"context"
	_ "embed"
	"errors"
	"io"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// Content says what a file, or the files of a manifest, hold.
type Content int32

// The contents. A file of Deletes has positions in one data file.
const (
	Data Content = iota
	Deletes
)

// File is a Parquet file of a table.
type File struct {
	Content   Content         `avro:"content"`
	Path      string          `avro:"file_path"`
	Format    string          `avro:"file_format"`
	Partition struct{}        `avro:"partition"`
	Rows      int64           `avro:"record_count"`
	Bytes     int64           `avro:"file_size_in_bytes"`
	Sizes     []Metric[int64] `avro:"column_sizes"`
	Values    []Metric[int64] `avro:"value_counts"`
	Nulls     []Metric[int64] `avro:"null_value_counts"`
	Lower     []Bound         `avro:"lower_bounds"`
	Upper     []Bound         `avro:"upper_bounds"`
	Splits    []int64         `avro:"split_offsets"`
	// Target is the path of the data file that Deletes refer to.
	Target string `avro:"referenced_data_file,omitzero"`
}

// Metric is a fact about one column of a file.
type Metric[T any] struct {
	Field int32 `avro:"key"`
	Value T     `avro:"value"`
}

// Bound is a column's least or greatest value.
type Bound = Metric[[]byte]

// What a manifest's snapshot did to a file.
const (
	existing int32 = iota
	added
	deleted
)

type entry struct {
	Status       int32 `avro:"status"`
	SnapshotID   int64 `avro:"snapshot_id"`
	Sequence     int64 `avro:"sequence_number"`
	FileSequence int64 `avro:"file_sequence_number"`
	File         *File `avro:"data_file"`
}

// manifest is an entry of a manifest list.
type manifest struct {
	Path          string  `avro:"manifest_path"`
	Bytes         int64   `avro:"manifest_length"`
	SpecID        int32   `avro:"partition_spec_id"`
	Content       Content `avro:"content"`
	Sequence      int64   `avro:"sequence_number"`
	MinSequence   int64   `avro:"min_sequence_number"`
	SnapshotID    int64   `avro:"added_snapshot_id"`
	AddedFiles    int32   `avro:"added_files_count"`
	ExistingFiles int32   `avro:"existing_files_count"`
	DeletedFiles  int32   `avro:"deleted_files_count"`
	AddedRows     int64   `avro:"added_rows_count"`
	ExistingRows  int64   `avro:"existing_rows_count"`
	DeletedRows   int64   `avro:"deleted_rows_count"`

	live []entry
}

func (m *manifest) note(e entry) {
	switch e.Status {
	case deleted:
		m.DeletedFiles, m.DeletedRows = m.DeletedFiles+1, m.DeletedRows+e.File.Rows
		return
	case added:
		m.AddedFiles, m.AddedRows = m.AddedFiles+1, m.AddedRows+e.File.Rows
	default:
		m.ExistingFiles, m.ExistingRows = m.ExistingFiles+1, m.ExistingRows+e.File.Rows
	}
	m.MinSequence, m.live = min(m.MinSequence, e.Sequence), append(m.live, e)
}

var (
	//go:embed manifest.avsc
	manifestText string
	//go:embed list.avsc
	listText string

	manifestSchema = sync.OnceValue(func() *avro.Schema { return avro.MustParse(manifestText) })
	listSchema     = sync.OnceValue(func() *avro.Schema { return avro.MustParse(listText) })
)

func encodeAvro[T any](schema *avro.Schema, header map[string][]byte, records []T) ([]byte, error) {
	var out bytes.Buffer
	header["format-version"] = []byte("2")
	w, err := ocf.NewWriter(&out, schema, ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	for i := 0; err == nil && i < len(records); i++ {
		err = w.Encode(&records[i])
	}
	if err == nil {
		err = w.Close()
	}
	return out.Bytes(), err
}

func decodeAvro[T any](data []byte) (records []T, err error) {
	r, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		var record T
		if err := r.Decode(&record); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
}

func readAvro[T any](ctx context.Context, t *Table, path string) ([]T, error) {
	data, err := t.read(ctx, path)
	if err != nil {
		return nil, err
	}
	records, err := decodeAvro[T](data)
	return records, Damaged(path, err)
}

func (t *Table) readManifests(ctx context.Context, s *Snapshot) ([]manifest, error) {
	manifests, err := readAvro[manifest](ctx, t, s.ManifestList)
	for i := 0; err == nil && i < len(manifests); i++ {
		m := &manifests[i]
		var entries []entry
		entries, err = readAvro[entry](ctx, t, m.Path)
		for _, e := range entries {
			if e.Status != deleted && e.File != nil {
				m.live = append(m.live, e)
			}
		}
		if err == nil && len(m.live) != int(m.AddedFiles+m.ExistingFiles) {
			err = Damaged(m.Path, errors.New("it lacks some of its entries"))
		}
	}
	return manifests, err
}
