package table

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"
)

// Metadata is a version of a table, in Iceberg's format 2. It does not change once it is committed.
type Metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdatedMillis  int64             `json:"last-updated-ms"`
	LastColumnID       int               `json:"last-column-id"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []Schema          `json:"schemas"`
	DefaultSpecID      int               `json:"default-spec-id"`
	PartitionSpecs     json.RawMessage   `json:"partition-specs"`
	LastPartitionID    int               `json:"last-partition-id"`
	DefaultSortOrderID int               `json:"default-sort-order-id"`
	SortOrders         json.RawMessage   `json:"sort-orders"`
	Properties         map[string]string `json:"properties"`
	CurrentSnapshotID  int64             `json:"current-snapshot-id,omitempty"`
	Refs               map[string]Ref    `json:"refs"`
	Snapshots          []Snapshot        `json:"snapshots"` // oldest first, each the parent of the next
	SnapshotLog        []logEntry        `json:"snapshot-log"`
}

// Schema is a table's columns.
type Schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []Field `json:"fields"`
}

// Field is a column.
type Field struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     any    `json:"type"` // a primitive's name, or what ListOf returns
	Doc      string `json:"doc,omitempty"`
}

// ListOf returns the type of a list whose elements may be null.
func ListOf(elementID int, primitive string) any {
	return map[string]any{"type": "list", "element-id": elementID, "element": primitive, "element-required": false}
}

// Ref is a tag or a branch.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// Snapshot is a set of files.
type Snapshot struct {
	SequenceNumber int64             `json:"sequence-number"`
	ID             int64             `json:"snapshot-id"`
	ParentID       int64             `json:"parent-snapshot-id,omitempty"`
	Millis         int64             `json:"timestamp-ms"`
	Summary        map[string]string `json:"summary"`
	ManifestList   string            `json:"manifest-list"`
	SchemaID       int               `json:"schema-id"`
}

type logEntry struct {
	Millis     int64 `json:"timestamp-ms"`
	SnapshotID int64 `json:"snapshot-id"`
}

const mainBranch = "main"

func newMetadata(location string) *Metadata {
	const beforePartitionFields = 999
	return &Metadata{
		FormatVersion: 2, UUID: uuid.NewString(), Location: location, LastPartitionID: beforePartitionFields,
		PartitionSpecs: json.RawMessage(`[{"spec-id":0,"fields":[]}]`), SortOrders: json.RawMessage(`[{"order-id":0,"fields":[]}]`),
		Properties: map[string]string{}, Refs: map[string]Ref{}, Snapshots: []Snapshot{},
	}
}

// emptied keeps only the table's identity, and the numbers that must not be given out again.
func (m *Metadata) emptied(location string) *Metadata {
	next := newMetadata(location)
	next.UUID, next.LastSequenceNumber, next.LastUpdatedMillis = m.UUID, m.LastSequenceNumber, m.LastUpdatedMillis
	next.LastColumnID, next.CurrentSchemaID = m.LastColumnID, m.CurrentSchemaID
	return next
}

func (m *Metadata) clone() *Metadata {
	next := *m
	next.Schemas, next.Snapshots = slices.Clone(m.Schemas), slices.Clone(m.Snapshots)
	next.Properties, next.Refs = maps.Clone(m.Properties), maps.Clone(m.Refs)
	return &next
}

// Current returns the current snapshot, or nil.
func (m *Metadata) Current() *Snapshot {
	if len(m.Snapshots) == 0 {
		return nil
	}
	return &m.Snapshots[len(m.Snapshots)-1]
}

// HasSchema reports whether the table's columns are these.
func (m *Metadata) HasSchema(fields []Field) bool {
	i := slices.IndexFunc(m.Schemas, func(s Schema) bool { return s.ID == m.CurrentSchemaID })
	return i >= 0 && string(encode(m.Schemas[i].Fields)) == string(encode(fields))
}

func (m *Metadata) setSchema(fields []Field, lastID int) {
	if m.LastColumnID = max(m.LastColumnID, lastID); !m.HasSchema(fields) {
		m.CurrentSchemaID++
		m.Schemas = append(m.Schemas, Schema{"struct", m.CurrentSchemaID, fields})
	}
}

// tidy drops the schemas that are not in use, and derives the log from the snapshots.
func (m *Metadata) tidy() {
	used := map[int]bool{m.CurrentSchemaID: true}
	m.SnapshotLog = make([]logEntry, len(m.Snapshots))
	for i, s := range m.Snapshots {
		used[s.SchemaID], m.SnapshotLog[i] = true, logEntry{s.Millis, s.ID}
	}
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s Schema) bool { return !used[s.ID] })
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // these types hold nothing that could fail
	return encoded
}
