package delta

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/store"
)

// checkpointEntry reads all of a checkpoint but its files.
func (l log) checkpointEntry(ctx context.Context, c checkpoint) (*entry, error) {
	// Its txns keep the version -1, as a checkpoint does not say which commit held each.
	e := &entry{version: -1}
	wanted := func(path []string) bool {
		return path[0] == "protocol" || path[0] == "metaData" || path[0] == "txn" || path[0] == "domainMetadata"
	}
	for _, part := range c.parts {
		if err := readPart(ctx, l.dir, part, wanted, e.add); err != nil {
			return nil, l.fault(c.version, part.Key, err)
		}
	}
	if e.protocol == nil || e.protocol.Reader == 0 || e.metadata == nil {
		return nil, l.fault(c.version, c.parts[0].Key, errNoDefinition)
	}
	e.version, e.written = c.version, c.parts[0].Modified.UnixMilli()
	return e, nil
}

// checkpointFiles streams a checkpoint's adds and removes, from its sidecars too.
func (l log) checkpointFiles(ctx context.Context, c checkpoint, each func(fileAction) error) error {
	wanted := func(path []string) bool {
		return path[0] == "add" && path[len(path)-1] != "partitionValues_parsed" || path[0] == "remove" || path[0] == "sidecar"
	}
	parts := append([]store.Object{}, c.parts...)
	for i := 0; i < len(parts); i++ {
		err := readPart(ctx, l.dir, parts[i], wanted, func(a fileAction) error {
			if a.Sidecar != nil && i < len(c.parts) {
				// Whether or not its path is absolute, a sidecar lies in the table's own folder for them.
				key := "_sidecars/" + path.Base(unescape(a.Sidecar.Path))
				parts = append(parts, store.Object{Key: key, Size: a.Sidecar.Size})
			}
			f := a.file()
			if f == nil {
				return nil
			}
			if err := a.validate(); err != nil {
				return damaged(err)
			}
			if f.Stats == nil && len(f.StatsParsed) > len("{}") {
				f.Stats = new(string(f.StatsParsed))
			}
			f.StatsParsed = nil
			return each(a)
		})
		if err != nil {
			return l.fault(c.version, parts[i].Key, err)
		}
	}
	return nil
}

// readPart streams one file of a checkpoint. Of a Parquet file it reads only the wanted columns.
func readPart[Line any](ctx context.Context, dir store.Folder, part store.Object, wanted func([]string) bool, each func(Line) error) error {
	if strings.HasSuffix(part.Key, ".json") {
		_, err := readLines(ctx, dir, part.Key, each)
		return err
	}
	err := parquet.EachObject(ctx, dir, part, wanted, func(object []byte) error {
		var line Line
		if err := json.Unmarshal(object, &line); err != nil {
			return damaged(err)
		}
		return each(line)
	})
	if reason := input.Reason(err); reason != "" {
		return damaged(errors.New(strings.TrimSuffix(reason, ": send it again")))
	}
	return err
}
