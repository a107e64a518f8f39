package iceberg

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Metadata is a table's metadata file, in format version 2.
type Metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdated        int64             `json:"last-updated-ms"`
	Location           string            `json:"location"`
	LastColumnID       int32             `json:"last-column-id"`
	CurrentSchemaID    int               `json:"current-schema-id"`
	Schemas            []Schema          `json:"schemas"`
	DefaultSpecID      int               `json:"default-spec-id"`
	Specs              []Spec            `json:"partition-specs"`
	LastPartitionID    int               `json:"last-partition-id"`
	DefaultSortOrderID int               `json:"default-sort-order-id"`
	SortOrders         []json.RawMessage `json:"sort-orders"`
	Properties         map[string]string `json:"properties"`
	CurrentSnapshotID  int64             `json:"current-snapshot-id"`
	Refs               map[string]Ref    `json:"refs"`
	// Snapshots has the oldest first in lakedrop's own files.
	Snapshots   []Snapshot `json:"snapshots"`
	SnapshotLog []Moment   `json:"snapshot-log"`
}

// MainBranch is the ref that readers follow.
const MainBranch = "main"

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// Moment says since when a snapshot was the current one.
type Moment struct {
	SnapshotID int64 `json:"snapshot-id"`
	Timestamp  int64 `json:"timestamp-ms"`
}

// Snapshot is the table's files at one version of the Delta log.
type Snapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       int64             `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	Timestamp      int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	SchemaID       int               `json:"schema-id"`
	Summary        map[string]string `json:"summary"`
}

// What a snapshot's summary says of the Delta table.
const (
	DeltaTableKey   = "lakedrop.delta-table"
	DeltaVersionKey = "lakedrop.delta-version"
)

// DeltaVersion is the one that the snapshot equals, or -1 for a snapshot that another engine has made.
func (s Snapshot) DeltaVersion() int64 {
	version, err := strconv.ParseInt(s.Summary[DeltaVersionKey], 10, 64)
	if err != nil {
		return -1
	}
	return version
}

// Current is the zero value if the table has no snapshot.
func (m *Metadata) Current() Snapshot {
	snapshot, _ := m.Snapshot(m.CurrentSnapshotID)
	return snapshot
}

// Snapshot finds one by its id.
func (m *Metadata) Snapshot(id int64) (_ Snapshot, found bool) {
	if i := slices.IndexFunc(m.Snapshots, func(s Snapshot) bool { return s.ID == id }); i >= 0 {
		return m.Snapshots[i], true
	}
	return Snapshot{}, false
}

// Columns are those of the current schema.
func (m *Metadata) Columns() []Field {
	if i := slices.IndexFunc(m.Schemas, func(s Schema) bool { return s.ID == m.CurrentSchemaID }); i >= 0 {
		return m.Schemas[i].Fields
	}
	return nil
}

// SchemaOf returns the schema that has some columns, or one with the id that it would get next.
func (m *Metadata) SchemaOf(columns []Field) (_ Schema, found bool) {
	next := Schema{Type: "struct", Fields: columns}
	for _, s := range m.Schemas {
		if reflect.DeepEqual(s.Fields, columns) {
			return s, true
		}
		next.ID = max(next.ID, s.ID+1)
	}
	return next, false
}

// Schema is the table's columns at some time.
type Schema struct {
	Type   string  `json:"type"`
	ID     int     `json:"schema-id"`
	Fields []Field `json:"fields"`
}

// Field is a column, or a member of a struct.
type Field struct {
	ID       int32  `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     Type   `json:"type"`
}

// Type is a primitive type, which has only a Name, or a struct, a list or a map.
type Type struct {
	Name            string  `json:"type"`
	Fields          []Field `json:"fields,omitzero"`
	ElementID       int32   `json:"element-id,omitempty"`
	Element         *Type   `json:"element,omitempty"`
	ElementRequired *bool   `json:"element-required,omitempty"`
	KeyID           int32   `json:"key-id,omitempty"`
	Key             *Type   `json:"key,omitempty"`
	ValueID         int32   `json:"value-id,omitempty"`
	Value           *Type   `json:"value,omitempty"`
	ValueRequired   *bool   `json:"value-required,omitempty"`
}

// MarshalJSON spells a primitive type as its name.
func (t Type) MarshalJSON() ([]byte, error) {
	type nested Type
	if t.Fields == nil && t.Element == nil && t.Value == nil {
		return json.Marshal(t.Name)
	}
	return json.Marshal(nested(t))
}

// UnmarshalJSON drops the space that some writers put in decimal(9, 2).
func (t *Type) UnmarshalJSON(data []byte) error {
	type nested Type
	if json.Unmarshal(data, &t.Name) != nil {
		return json.Unmarshal(data, (*nested)(t))
	}
	t.Name = strings.ReplaceAll(t.Name, " ", "")
	return nil
}

// Spec says how the table is partitioned.
type Spec struct {
	ID     int              `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// PartitionField is one partition column.
type PartitionField struct {
	SourceID  int32  `json:"source-id"`
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}
