package unity

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/catalog/web"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// These properties of an entry say where its columns come from, so that a slow process does not put back older ones.
const (
	logProperty     = "lakedrop.deltaTable"
	versionProperty = "lakedrop.deltaVersion"
)

// entry is a table's name in the catalog.
type entry struct{ *api }

func isManaged(t catalog.Table) bool { return strings.HasPrefix(t.Location, string(store.Unity)+"://") }

// find returns nil if the name is free.
func (e entry) find(ctx context.Context, t catalog.Table) (*table, error) {
	found, err := e.load(ctx)
	if found == nil {
		return nil, err
	}
	at, err := locate(found.Metadata.Location)
	if err != nil || found.Metadata.Type != externalType || !catalog.SamePlace(at.String(), t.Location) {
		return nil, catalog.Taken(e.String(), found.Metadata.Location)
	}
	return found, nil
}

// Sync implements catalog.Catalog. The entry of a managed table changes with its commits.
func (e entry) Sync(ctx context.Context, t catalog.Table) error {
	if isManaged(t) {
		return nil
	}
	ours := t.Delta.Outline()
	ours.Properties = map[string]string{logProperty: t.Delta.ID(), versionProperty: strconv.FormatInt(t.Delta.Version(), 10)}
	return web.UntilSettled(ctx, func() error {
		found, err := e.find(ctx, t)
		if err != nil {
			return err
		}
		if found == nil {
			if found, err = e.enter(ctx, t, ours); found == nil {
				return err
			}
		}
		columns, err := catchUp(found, t)
		if columns == nil {
			return err
		}
		_, err = e.update(ctx, "change the columns of", found.Metadata.ID, found.Metadata.Etag,
			update{Action: "set-columns", Columns: columns}, update{Action: "set-partition-columns", PartitionBy: ours.PartitionBy},
			update{Action: "set-protocol", Protocol: new(protocol(ours.Protocol))}, setProperties(ours.Properties))
		return err
	})
}

// enter makes the entry, or returns the one that a rival has made.
func (e entry) enter(ctx context.Context, t catalog.Table, ours delta.Outline) (found *table, err error) {
	if err := e.ensureSchema(ctx, t.Work); err != nil {
		return nil, err
	}
	exists := func() (_ bool, err error) {
		found, err = e.find(ctx, t)
		return found != nil, err
	}
	err = createAlone(ctx, t.Work, e.String(), exists, func(ctx context.Context) error {
		return e.create(ctx, e.creation(externalType, asURI(t.Location), ours, time.Now().UnixMilli()))
	})
	return found, err
}

// asURI escapes a path on disk. Those in buckets are taken literally.
func asURI(location string) string {
	if path, onDisk := strings.CutPrefix(location, "file://"); onDisk {
		return (&url.URL{Scheme: "file", Path: path}).String()
	}
	return location
}

// catchUp returns the columns that an entry is to get, with the comments that it has, or nil if it is not behind.
func catchUp(found *table, t catalog.Table) (json.RawMessage, error) {
	entered := found.Metadata
	version, _ := strconv.ParseInt(entered.Properties[versionProperty], 10, 64)
	if entered.Properties[logProperty] == t.Delta.ID() && version > t.Delta.Version() {
		return nil, nil
	}
	var theirs schema.Type
	_ = json.Unmarshal(respell(entered.Columns, true), &theirs) // Columns that cannot be read differ from ours.
	fields, partitionBy := t.Delta.Schema()
	same := func(a, b schema.Field) bool {
		return a.Name == b.Name && a.Nullable == b.Nullable && a.Type.String() == b.Type.String()
	}
	if slices.EqualFunc(fields, theirs.Fields, same) && slices.Equal(partitionBy, entered.PartitionBy) {
		return nil, nil
	}
	var ours schema.Type
	if err := json.Unmarshal([]byte(t.Delta.Outline().Schema), &ours); err != nil {
		return nil, err
	}
	for _, f := range theirs.Fields {
		if i := schema.Index(ours.Fields, f.Name); i >= 0 && f.Metadata["comment"] != nil {
			if ours.Fields[i].Metadata == nil {
				ours.Fields[i].Metadata = map[string]json.RawMessage{}
			}
			ours.Fields[i].Metadata["comment"] = f.Metadata["comment"]
		}
	}
	text, err := json.Marshal(ours)
	return hyphenated(string(text)), err
}

// Examine implements catalog.Catalog.
func (e entry) Examine(ctx context.Context, t catalog.Table) (string, error) {
	var found *table
	var err error
	if isManaged(t) {
		found, err = e.loadManaged(ctx)
	} else {
		found, err = e.find(ctx, t)
	}
	if found == nil {
		return e.String() + " is free, and the right to create it has not been tried", err
	}
	// A catalog checks the right to change a table before it finds that this etag is not the table's.
	_, err = e.update(ctx, "change", found.Metadata.ID, "none", setProperties(map[string]string{logProperty: found.Metadata.Properties[logProperty]}))
	switch {
	case err != nil && !web.RefusalOf(err).Conflict():
		return "", err
	case isManaged(t):
		return fmt.Sprintf("%s is a managed table at %s", e, found.Metadata.Location), nil
	}
	return e.String() + " is this table", nil
}
