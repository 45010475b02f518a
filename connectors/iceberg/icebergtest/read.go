// Package icebergtest reads Iceberg tables and Parquet files as an engine would, and shares no code with their writer.
package icebergtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/avro/ocf"

	"pilaster/internal/bucket"
)

// Table is a snapshot of a table.
type Table struct {
	Fields []Field
	// Rows are in the text that Postgres takes for each value, with Null for NULL.
	Rows [][]string
	// DataFiles and DeleteFiles are paths.
	DataFiles, DeleteFiles []string
	// Tags and Snapshots are those of the whole table.
	Tags      []string
	Snapshots int
}

// Field is a column.
type Field struct {
	ID   int
	Name string
	Type json.RawMessage
}

type metadata struct {
	Schemas []struct {
		ID     int `json:"schema-id"`
		Fields []Field
	}
	Refs map[string]struct {
		ID int64 `json:"snapshot-id"`
	}
	Snapshots []struct {
		ID     int64  `json:"snapshot-id"`
		Schema int    `json:"schema-id"`
		List   string `json:"manifest-list"`
	}
}

type reader struct {
	testing.TB
	bucket bucket.Bucket
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r reader) get(key string) []byte {
	r.Helper()
	data, _, err := bucket.Read(r.Context(), r.bucket, strings.TrimPrefix(key, r.bucket.String()+"/"), bucket.Range{})
	check(r, err)
	return data
}

// metadata finds the newest version as a Hadoop catalog does, or returns nil.
func (r reader) metadata(folder string) *metadata {
	r.Helper()
	objects, err := r.bucket.List(r.Context(), folder+"/metadata/", 0)
	check(r, err)
	versions, version := map[int]bool{}, 0
	for _, o := range objects {
		var n int
		if _, err := fmt.Sscanf(strings.TrimPrefix(o.Key, folder), "/metadata/v%d.metadata.json", &n); err == nil {
			versions[n], version = true, max(version, n)
		}
	}
	if hint, _, err := bucket.Read(r.Context(), r.bucket, folder+"/metadata/version-hint.text", bucket.Range{}); !errors.Is(err, fs.ErrNotExist) {
		check(r, err)
		version, err = strconv.Atoi(string(hint))
		check(r, err)
	}
	if version == 0 {
		return nil
	}
	for versions[version+1] {
		version++
	}
	m := new(metadata)
	check(r, json.Unmarshal(r.get(fmt.Sprintf("%s/metadata/v%d.metadata.json", folder, version)), m))
	return m
}

func (r reader) records(path string) (records []map[string]any) {
	r.Helper()
	file, err := ocf.NewReader(bytes.NewReader(r.get(path)))
	check(r, err)
	for {
		var record map[string]any
		err := file.Decode(&record)
		if errors.Is(err, io.EOF) {
			return records
		}
		check(r, err)
		records = append(records, record)
	}
}

// Read returns the table in a folder as of a tag, or of the branch main. It is nil if there is no such table or tag.
func Read(t testing.TB, b bucket.Bucket, folder, ref string) *Table {
	t.Helper()
	r := reader{t, b}
	m := r.metadata(folder)
	if m == nil || m.Refs[ref].ID == 0 {
		return nil
	}
	table := &Table{Snapshots: len(m.Snapshots)}
	for name := range m.Refs {
		if name != "main" {
			table.Tags = append(table.Tags, name)
		}
	}
	slices.Sort(table.Tags)
	for _, s := range m.Snapshots {
		for _, schema := range m.Schemas {
			if s.ID == m.Refs[ref].ID && schema.ID == s.Schema {
				table.Fields = schema.Fields
				r.scan(table, s.List)
				return table
			}
		}
	}
	t.Fatalf("%s of %s lacks its snapshot or its schema", ref, folder)
	return nil
}

func (r reader) scan(table *Table, list string) {
	r.Helper()
	for _, manifest := range r.records(list) {
		for _, entry := range r.records(manifest["manifest_path"].(string)) {
			switch file := entry["data_file"].(map[string]any); {
			case entry["status"] == int32(2):
			case file["content"] == int32(0):
				table.DataFiles = append(table.DataFiles, file["file_path"].(string))
			default:
				table.DeleteFiles = append(table.DeleteFiles, file["file_path"].(string))
			}
		}
	}
	deleted := map[[2]string]bool{}
	for _, path := range table.DeleteFiles {
		for _, row := range ReadParquet(r, r.get(path)).Rows {
			deleted[[2]string(row)] = true
		}
	}
	for _, path := range table.DataFiles {
		file := ReadParquet(r, r.get(path))
		for position, stored := range file.Rows {
			if deleted[[2]string{path, strconv.Itoa(position)}] {
				continue
			}
			row := slices.Repeat([]string{Null}, len(table.Fields))
			for i, field := range table.Fields {
				if column := slices.Index(file.IDs, field.ID); column >= 0 {
					row[i] = stored[column]
				}
			}
			table.Rows = append(table.Rows, row)
		}
	}
}

// NewestTag returns that of the last complete cut of a database's folder, or "".
func NewestTag(t testing.TB, b bucket.Bucket, database string) string {
	t.Helper()
	if cut := Read(t, b, database+"/pilaster/cut", "main"); cut != nil && len(cut.Rows) > 0 {
		return cut.Rows[0][0]
	}
	return ""
}
