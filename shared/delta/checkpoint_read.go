package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rows"
	"github.com/lakedrop/lakedrop/shared/store"
)

// readAhead is the least that one request fetches of a checkpoint, which has many tiny columns.
const readAhead = 1 << 20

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
	if e.protocol == nil || e.metadata == nil {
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
	source := &rangeReader{ctx: ctx, dir: dir, object: part}
	for text, err := range rows.Read(io.NewSectionReader(source, 0, part.Size), wanted) {
		var line Line
		if err == nil {
			err = json.Unmarshal(text, &line)
		}
		if source.err != nil {
			return source.err
		}
		if err != nil {
			return damaged(err)
		}
		if err := each(line); err != nil {
			return err
		}
	}
	return source.err
}

// rangeReader reads an object at random places, and keeps the store's error apart from Parquet's.
type rangeReader struct {
	ctx    context.Context
	dir    store.Folder
	object store.Object
	// window holds the bytes from start on that were last fetched.
	window []byte
	start  int64
	err    error
}

func (r *rangeReader) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) >= readAhead {
		return r.fetch(p, offset)
	}
	if offset < r.start || offset+int64(len(p)) > r.start+int64(len(r.window)) {
		// Near the end the window reaches back, so a small file is fetched whole with its footer.
		start := max(0, min(offset, r.object.Size-readAhead))
		window := make([]byte, min(readAhead, r.object.Size-start))
		if _, err := r.fetch(window, start); err != nil {
			return 0, err
		}
		r.window, r.start = window, start
	}
	return copy(p, r.window[offset-r.start:]), nil
}

func (r *rangeReader) fetch(p []byte, offset int64) (n int, err error) {
	body, err := r.dir.Read(r.ctx, r.object.Key, store.ReadOptions{Version: r.object.Version, Offset: offset, Length: int64(len(p))})
	if err != nil {
		r.err = err
		return 0, err
	}
	defer body.Close()
	// Reading on to the end lets the store report that the object changed under us.
	if n, err = io.ReadFull(body, p); err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		r.err = fmt.Errorf("read %s: %w", r.dir.URL(r.object.Key), err)
	}
	return n, err
}
