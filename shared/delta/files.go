package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// File is a data file that the log names. Its Rows is -1 if the log has no count.
type File struct {
	schema.DataFile
	// Removed marks a tombstone. A file whose deletion vector has changed has one, and is live too.
	Removed bool
	// DeletedRows is how many of its rows a deletion vector hides.
	DeletedRows int64
	// Outside marks a file that is not below the table's folder. Its Key is the log's URI.
	Outside bool
	// Registered marks a live file that Register added.
	Registered bool
	// RemovedAt is when a tombstone was made.
	RemovedAt time.Time

	// action is the add or the remove, and listedBy the snapshot in which the file is live, if any.
	action   *dataFile
	listedBy *Snapshot
	// fed marks a file to be removed whose part in the change data feed is written.
	fed bool
	// ranges is set in a file that a table keeps in its list.
	ranges *atomic.Pointer[keyRanges]
}

var errStopped = errors.New("stopped by the caller")

// Files streams the live files and the tombstones that the log still holds, newest commit first.
// It ends after an error.
func (s *Snapshot) Files(ctx context.Context) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		found, err := s.segment(ctx)
		if err == nil {
			err = s.log.reconcile(ctx, found, func(a fileAction) error {
				f := s.log.describe(a)
				if !f.Removed {
					f.listedBy = s
				}
				if !yield(f, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err == nil {
			err = s.checkStands(ctx)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(File{}, err)
		}
	}
}

func (l log) describe(a fileAction) File {
	f := a.file()
	key, inside := l.decodePath(f.Path)
	described := File{
		DataFile: schema.DataFile{
			Key: key, Size: valueOf(f.Size), Rows: f.rows(), Partition: f.PartitionValues, Stats: valueOf(f.Stats),
			FieldIDs: f.Tags[fieldIDsTag] != nil,
		},
		Removed: a.Add == nil, DeletedRows: valueOf(f.DeletionVector).Cardinality, Outside: !inside,
		Registered: f.Tags[registeredTag] != nil, action: f,
	}
	if described.Removed {
		described.RemovedAt = time.UnixMilli(valueOf(f.DeletionTimestamp))
	}
	return described
}

// rows counts the file's rows, deleted ones too, or gives -1.
func (f *dataFile) rows() int64 {
	count := struct{ NumRecords int64 }{-1}
	_ = json.Unmarshal([]byte(valueOf(f.Stats)), &count) // Statistics are optional.
	return count.NumRecords
}

// segment finds today's way to the snapshot: the checkpoint that it was loaded from may be long gone.
func (s *Snapshot) segment(ctx context.Context) (segment, error) {
	if err := s.protocol.checkReadable(); err != nil {
		return segment{}, fmt.Errorf("cannot read the table %s: %w", s.log.table.URL(""), err)
	}
	found, err := s.log.segment(ctx, s.version, s.unreadable)
	found.to = s.version
	return found, err
}

// fileID is what makes two actions speak of the same file.
type fileID struct{ key, vector string }

func (l log) identify(f *dataFile) fileID {
	key, _ := l.decodePath(f.Path)
	if v := f.DeletionVector; v != nil {
		return fileID{key, fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDV, valueOf(v.Offset))}
	}
	return fileID{key: key}
}

// reconcile gives each the last action on every file. Going backwards, it has to remember only
// the files that are named after the checkpoint.
func (l log) reconcile(ctx context.Context, found segment, each func(fileAction) error) error {
	seen := map[fileID]struct{}{}
	var inCheckpoint, started bool
	// What each returns is not the log's fault, so it is kept apart from errors that name a version.
	var stopped, passedOver error
	offer := func(a fileAction) error {
		id := l.identify(a.file())
		if _, later := seen[id]; later {
			return nil
		}
		started = inCheckpoint
		if !inCheckpoint {
			seen[id] = struct{}{}
		}
		stopped = each(a)
		return stopped
	}
	var unreadable []string
	for version := found.to; ; {
		var err error
		if inCheckpoint = version == found.from.version; inCheckpoint {
			err = l.checkpointFiles(ctx, found.from, offer)
		} else {
			err = l.entryFiles(ctx, version, offer)
			version--
		}
		switch {
		case stopped != nil:
			return stopped
		case err == nil && inCheckpoint:
			return nil
		case inCheckpoint && !started && isLogFault(err):
			// Nothing of this checkpoint has been handed out, so the entries before it can stand in.
			unreadable, passedOver = append(unreadable, found.from.parts[0].Key), errors.Join(passedOver, err)
			found, err = l.segment(ctx, version, unreadable)
		}
		if err != nil {
			return errors.Join(passedOver, err)
		}
	}
}

// entryFiles streams a commit's adds and then its removes, so a file that has both stays live.
func (l log) entryFiles(ctx context.Context, version int64, each func(fileAction) error) error {
	var removes []fileAction
	_, err := readLines(ctx, l.dir, entryName(version), func(a fileAction) error {
		if err := a.validate(); err != nil {
			return damaged(err)
		}
		if a.Add != nil {
			return each(a)
		}
		if a.Remove != nil {
			a.Remove.Stats, a.Remove.Tags = nil, nil
			removes = append(removes, a)
		}
		return nil
	})
	if err != nil {
		return l.fault(version, entryName(version), err)
	}
	for _, a := range removes {
		if err := each(a); err != nil {
			return err
		}
	}
	return nil
}
