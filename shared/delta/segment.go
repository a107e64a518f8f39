package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

const lastCheckpointName = "_last_checkpoint"

// logName matches a commit, or a classic, multi-part or V2 checkpoint. It captures the version,
// what marks a checkpoint, and the number of parts.
var logName = lazy.Compile(
	`^(\d{20})\.(?:json|(checkpoint)\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet)))$`)

// checkpoint is the files of one complete checkpoint. Without any, version is -1: the start of the log.
type checkpoint struct {
	version int64
	parts   []store.Object
}

// segment says how to reach a version: from a checkpoint, through every commit after it.
type segment struct {
	from checkpoint
	to   int64
	// files is how many _last_checkpoint says that there are, or 0.
	files int64
}

type lastCheckpoint struct {
	Version     int64 `json:"version"`
	Size        int64 `json:"size"`
	SizeInBytes int64 `json:"sizeInBytes"`
	AddFiles    int64 `json:"numOfAddFiles"`
}

// segment finds the shortest way to the newest version not above limit. It passes over the
// checkpoints whose first file is named in unreadable.
func (l log) segment(ctx context.Context, limit int64, unreadable []string) (segment, error) {
	data, err := l.dir.Get(ctx, lastCheckpointName)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return segment{}, err
	}
	var hint lastCheckpoint
	if json.Unmarshal(data, &hint) == nil && hint.Version > 0 && hint.Version <= limit {
		found, err := l.list(ctx, fmt.Sprintf("%020d", hint.Version), limit, unreadable)
		found.files = hint.AddFiles
		if err != nil || found.from.parts != nil {
			return found, err
		}
	}
	return l.list(ctx, "", limit, unreadable)
}

func (l log) list(ctx context.Context, after string, limit int64, unreadable []string) (segment, error) {
	type partSet struct{ version, count int64 }
	found := segment{from: checkpoint{version: -1}, to: -1}
	partial := map[partSet][]store.Object{}
	for object, err := range l.dir.List(ctx, store.ListOptions{After: after}) {
		if err != nil {
			return segment{}, err
		}
		match := logName.FindStringSubmatch(object.Key)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil || version > limit {
			break
		}
		found.to = version
		if match[2] == "" {
			continue
		}
		parts := []store.Object{object}
		if count, err := strconv.ParseInt(match[3], 10, 64); err == nil {
			set := partSet{version, count}
			partial[set] = append(partial[set], object)
			if parts = partial[set]; int64(len(parts)) != count {
				continue
			}
		}
		if !slices.Contains(unreadable, parts[0].Key) {
			found.from = checkpoint{version: version, parts: parts}
		}
	}
	return found, nil
}

// load builds the newest snapshot from nothing. A checkpoint is only a summary, so one that cannot
// be read is passed over as long as the log still holds what it summed up.
func (l log) load(ctx context.Context) (*Snapshot, error) {
	var unreadable []string
	var passedOver error
	for {
		found, err := l.segment(ctx, math.MaxInt64, unreadable)
		if err != nil {
			return nil, err
		}
		if found.to < 0 {
			return nil, fmt.Errorf("%w at %s", ErrNoTable, l.table.URL(""))
		}
		s := &Snapshot{log: l, version: -1, base: found.from.version, unreadable: unreadable, derived: newDerived(found.files)}
		s.throughCatalog = l.catalog != nil
		if found.from.parts != nil {
			e, err := l.checkpointEntry(ctx, found.from)
			if isLogFault(err) {
				unreadable, passedOver = append(unreadable, found.from.parts[0].Key), errors.Join(passedOver, err)
				continue
			}
			if err != nil {
				return nil, err
			}
			s = s.apply(e)
		}
		if s, err = l.replay(ctx, s, found.to); err != nil {
			return nil, errors.Join(passedOver, err)
		}
		return s, nil
	}
}

// replay brings s to a version. It asks for every entry by name, since a listing taken while
// others commit can skip one.
func (l log) replay(ctx context.Context, s *Snapshot, to int64) (*Snapshot, error) {
	if s.version == to {
		// A checkpoint lacks the head and the timestamp of its own commit.
		e, err := l.entry(ctx, to)
		if errors.Is(err, errMissing) {
			return s, nil
		}
		if err != nil {
			return nil, err
		}
		return s.apply(e), nil
	}
	for s.version < to {
		entries := make([]*entry, min(to-s.version, parallelRequests))
		failures := make([]error, len(entries))
		// The failures are reported below, oldest first.
		_ = inParallel(len(entries), func(i int) error {
			entries[i], failures[i] = l.entry(ctx, s.version+1+int64(i))
			return nil
		})
		for i, e := range entries {
			if failures[i] != nil {
				return nil, failures[i]
			}
			if s = s.apply(e); s.protocol == nil || s.metadata == nil {
				return nil, l.fault(e.version, entryName(e.version), errNoDefinition)
			}
		}
	}
	return s, nil
}

var errNoDefinition = damaged(errors.New("it lacks the table's protocol or metaData"))
