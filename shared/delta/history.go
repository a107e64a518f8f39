package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// ErrCleanedUp means that the log no longer holds a version's entry.
var ErrCleanedUp = errors.New("the log no longer shows what that version did")

// Entry is what one commit did.
type Entry struct {
	// Operation and Time are empty if its writer left them out.
	Operation string
	Time      time.Time
	// Ours tells whether lakedrop wrote it.
	Ours bool
	// DataChange is false for a commit that only rearranges rows, or names no file.
	DataChange bool
	// Redefines tells whether it sets the table's schema or properties.
	Redefines bool
	// Removes have the statistics and tags that their writer kept. lakedrop keeps them all.
	Adds, Removes []File
	// Txns holds each application's version, and Metrics the commit's operationMetrics.
	Txns    map[string]int64
	Metrics map[string]string
}

// Entry reads the commit of a version.
func (s *Snapshot) Entry(ctx context.Context, version int64) (Entry, error) {
	type line struct {
		tableAction
		fileAction
	}
	e := Entry{Txns: map[string]int64{}}
	_, err := readLines(ctx, s.log.dir, entryName(version), func(l line) error {
		switch {
		case l.CommitInfo != nil:
			var info commitInfo
			_ = json.Unmarshal(l.CommitInfo, &info) // A field of another type than ours is skipped.
			e.Operation, e.Ours, e.Metrics = info.Operation, info.EngineInfo == engineName, info.Metrics
			if info.Timestamp != 0 {
				e.Time = time.UnixMilli(info.Timestamp)
			}
		case l.Metadata != nil:
			e.Redefines = true
		case l.Txn != nil:
			e.Txns[l.Txn.AppID] = l.Txn.Version
		case l.Add != nil:
			e.Adds, e.DataChange = append(e.Adds, s.log.describe(l.fileAction)), e.DataChange || l.Add.DataChange
		case l.Remove != nil:
			e.Removes, e.DataChange = append(e.Removes, s.log.describe(l.fileAction)), e.DataChange || l.Remove.DataChange
		}
		return nil
	})
	if err == nil {
		return e, nil
	}
	if err = s.log.fault(version, entryName(version), err); errors.Is(err, errMissing) {
		err = fmt.Errorf("%w: %w", ErrCleanedUp, err)
	}
	return Entry{}, err
}

// RetainedSince is the time before which removed files are past the table's retention, and may be vacuumed.
func (s *Snapshot) RetainedSince(now time.Time) time.Time {
	return time.UnixMilli(max(s.tombstoneCutoff(now), 0))
}
