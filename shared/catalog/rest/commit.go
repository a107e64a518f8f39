package rest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/iceberg"
)

const (
	// lastAdded stands for the id of what the same commit has just added.
	lastAdded = -1
	// ownFiles has a catalog delete its old metadata files.
	ownFiles = "write.metadata.delete-after-commit.enabled"
)

type commit struct {
	Requirements []requirement `json:"requirements"`
	Updates      []update      `json:"updates"`
}

type requirement struct {
	Type string `json:"type"`
	UUID string `json:"uuid,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// SnapshotID is null for a ref that must not exist.
	SnapshotID json.RawMessage `json:"snapshot-id,omitempty"`
	SchemaID   *int            `json:"current-schema-id,omitempty"`
}

// update has the fields of every action that is used.
type update struct {
	Action        string            `json:"action"`
	UUID          string            `json:"uuid,omitempty"`
	FormatVersion int               `json:"format-version,omitempty"`
	Location      string            `json:"location,omitempty"`
	Schema        *iceberg.Schema   `json:"schema,omitempty"`
	LastColumnID  int32             `json:"last-column-id,omitempty"`
	SchemaID      *int              `json:"schema-id,omitempty"`
	Spec          *iceberg.Spec     `json:"spec,omitempty"`
	SpecID        *int              `json:"spec-id,omitempty"`
	SortOrder     json.RawMessage   `json:"sort-order,omitempty"`
	SortOrderID   *int              `json:"sort-order-id,omitempty"`
	Properties    map[string]string `json:"updates,omitempty"`
	Snapshot      *iceberg.Snapshot `json:"snapshot,omitempty"`
	RefName       string            `json:"ref-name,omitempty"`
	RefType       string            `json:"type,omitempty"`
	SnapshotID    int64             `json:"snapshot-id,omitempty"`
	SnapshotIDs   []int64           `json:"snapshot-ids,omitempty"`
}

// creation is the commit that ends a staged creation. A catalog builds the table from it alone, with the ids that it has.
func creation(uuid, location string, ours *iceberg.Metadata) commit {
	none := &iceberg.Metadata{}
	return commit{
		Requirements: []requirement{{Type: "assert-create"}},
		Updates: slices.Concat(
			[]update{{Action: "assign-uuid", UUID: uuid}, {Action: "upgrade-format-version", FormatVersion: 2}},
			schemaUpdates(none, ours),
			[]update{
				{Action: "add-spec", Spec: &ours.Specs[0]}, {Action: "set-default-spec", SpecID: new(lastAdded)},
				{Action: "add-sort-order", SortOrder: ours.SortOrders[0]}, {Action: "set-default-sort-order", SortOrderID: new(lastAdded)},
				{Action: "set-location", Location: location},
			},
			snapshotUpdates(none, ours)),
	}
}

// catchUp is the commit after which an entry has our current snapshot, and none that we have expired.
func catchUp(theirs, ours *iceberg.Metadata) (commit, error) {
	had, current := theirs.Current(), ours.Current()
	if had.Summary[iceberg.DeltaTableKey] == current.Summary[iceberg.DeltaTableKey] && had.DeltaVersion() > current.DeltaVersion() && had.Timestamp > current.Timestamp {
		return commit{}, nil
	}
	// Manifests name their spec by its id, which a catalog gives out itself.
	alike := func(a, b iceberg.PartitionField) bool { return a.SourceID == b.SourceID && a.ID == b.ID }
	if !slices.ContainsFunc(theirs.Specs, func(s iceberg.Spec) bool { return s.ID == 0 && slices.EqualFunc(s.Fields, ours.Specs[0].Fields, alike) }) {
		return commit{}, fmt.Errorf("%w: the entry is partitioned in another way than the table: drop it without purging it, and it is made again", catalog.ErrRefused)
	}
	main := requirement{Type: "assert-ref-snapshot-id", Ref: iceberg.MainBranch, SnapshotID: []byte("null")}
	if had.ID != 0 {
		main.SnapshotID = fmt.Append(nil, had.ID)
	}
	c := commit{Requirements: []requirement{{Type: "assert-table-uuid", UUID: theirs.UUID}, main, {Type: "assert-current-schema-id", SchemaID: &theirs.CurrentSchemaID}}}
	c.Updates = append(schemaUpdates(theirs, ours), snapshotUpdates(theirs, ours)...)
	for _, s := range theirs.Snapshots {
		// Older catalogs take one at a time.
		if _, kept := ours.Snapshot(s.ID); !kept {
			c.Updates = append(c.Updates, update{Action: "remove-snapshots", SnapshotIDs: []int64{s.ID}})
		}
	}
	return c, nil
}

func schemaUpdates(theirs, ours *iceberg.Metadata) (updates []update) {
	switch schema, known := theirs.SchemaOf(ours.Columns()); {
	case !known:
		updates = []update{
			{Action: "add-schema", Schema: &schema, LastColumnID: max(theirs.LastColumnID, ours.LastColumnID)},
			{Action: "set-current-schema", SchemaID: new(lastAdded)},
		}
	case schema.ID != theirs.CurrentSchemaID:
		updates = []update{{Action: "set-current-schema", SchemaID: &schema.ID}}
	}
	properties := maps.Clone(ours.Properties)
	maps.DeleteFunc(properties, func(name, value string) bool { return theirs.Properties[name] == value })
	if len(properties) > 0 {
		properties[ownFiles] = "true"
		updates = append(updates, update{Action: "set-properties", Properties: properties})
	}
	return updates
}

func snapshotUpdates(theirs, ours *iceberg.Metadata) (updates []update) {
	snapshot := ours.Current()
	if snapshot.ID == theirs.CurrentSnapshotID {
		return nil
	}
	if _, known := theirs.Snapshot(snapshot.ID); !known {
		schema, _ := theirs.SchemaOf(ours.Columns())
		snapshot.SchemaID, snapshot.Timestamp = schema.ID, max(snapshot.Timestamp, theirs.LastUpdated)
		// Only a first snapshot may count from the start again, as metadata does that was made anew.
		if theirs.UUID == "" || snapshot.SequenceNumber <= theirs.LastSequenceNumber {
			snapshot.ParentID = 0
		}
		updates = []update{{Action: "add-snapshot", Snapshot: &snapshot}}
	}
	return append(updates, update{Action: "set-snapshot-ref", RefName: iceberg.MainBranch, RefType: "branch", SnapshotID: snapshot.ID})
}
