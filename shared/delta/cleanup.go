package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	logRetentionProperty = "delta.logRetentionDuration"
	cleanUpProperty      = "delta.enableExpiredLogCleanup"
	protectionProperty   = "delta.requireCheckpointProtectionBeforeVersion"
)

func (d definition) keepsWholeLog() bool {
	return strings.EqualFold(d.property(cleanUpProperty), "false")
}

// logCutoff is the time before which entries are past the log's retention.
func (d definition) logCutoff(now time.Time) time.Time {
	return time.UnixMilli(max(cutoff(now, cmp.Or(d.property(logRetentionProperty), "30 days")), 0))
}

// protectedBefore is the version before which checkpoints may only go all at once, with their entries.
// They let an older engine read past a feature that was dropped.
func (d definition) protectedBefore() int64 {
	if !d.protocol.lists("checkpointProtection") {
		return 0
	}
	version, err := strconv.ParseInt(cmp.Or(d.property(protectionProperty), "0"), 10, 64)
	if err != nil {
		return math.MaxInt64
	}
	return version
}

// logFile is any file of the log that belongs to a version, such as an entry, a checkpoint or a checksum.
type logFile struct {
	store.Object
	version int64
}

// versioned also matches the hidden checksums that Hadoop keeps on a local disk.
var versioned = lazy.Compile(`^\.?(\d{20})\.[^/]+$`)

// filesFrom lists the log's files in the order of their versions, up to the entry that enough accepts.
func (l log) filesFrom(ctx context.Context, first int64, enough func(entry logFile) bool) (files []logFile, err error) {
	var o store.ListOptions
	if first > 0 {
		o.After = fmt.Sprintf("%020d", first)
	}
	for object, err := range l.dir.List(ctx, o) {
		if err != nil {
			return nil, err
		}
		match := versioned.FindStringSubmatch(object.Key)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		f := logFile{object, version}
		if err != nil || f.Key == entryName(version) && enough(f) {
			files = slices.DeleteFunc(files, func(f logFile) bool { return err == nil && f.version >= version })
			break
		}
		files = append(files, f)
	}
	slices.SortStableFunc(files, func(a, b logFile) int { return cmp.Compare(a.version, b.version) })
	return files, nil
}

// oldLog lists the log up to the first entry that is within the retention of removed files.
func (v *vacuum) oldLog(ctx context.Context) ([]logFile, error) {
	return v.on.log.filesFrom(ctx, 0, func(f logFile) bool { return f.version > v.on.version || !f.Modified.Before(v.cutoff) })
}

// cleanLog deletes what comes before the newest checkpoint that is past the log's retention.
func (v *vacuum) cleanLog(ctx context.Context, old []logFile) error {
	limit := v.lastExpired(old)
	if limit <= 0 || v.on.keepsWholeLog() {
		return nil
	}
	found, err := v.on.log.list(ctx, "", limit, v.on.unreadable)
	if err != nil || found.from.version <= old[0].version || found.from.version < v.on.protectedBefore() {
		return err
	}
	if _, err = v.on.log.checkpointEntry(ctx, found.from); err == nil {
		err = v.on.log.checkpointFiles(ctx, found.from, func(fileAction) error { return nil })
	}
	if err = errors.Join(err, v.on.checkStands(ctx)); err != nil {
		return fmt.Errorf("the log stays whole, since the checkpoint that it would begin with cannot be read: %w", err)
	}
	// One at a time and the oldest first, on which readers and writers rely. A protected checkpoint
	// waits for the entries, so that a clean-up which is cut short leaves none without it.
	var first, last []logFile
	for _, f := range old {
		switch {
		case f.version >= found.from.version:
		case f.version <= v.on.protectedBefore() && v.on.protectedBefore() > 0 && strings.Contains(f.Key, ".checkpoint."):
			last = append(last, f)
		default:
			first = append(first, f)
		}
	}
	for _, f := range append(first, last...) {
		if !v.DryRun {
			if err := v.on.log.dir.Delete(ctx, f.Key, ""); err != nil {
				return err
			}
		}
		f.Key = logFolder + "/" + f.Key
		v.count(&v.LogFiles, f.Object)
		if err := v.stopped(); err != nil {
			return err
		}
	}
	return nil
}

// lastExpired is the newest version at which the log may begin, or -1.
func (v *vacuum) lastExpired(old []logFile) int64 {
	before, limit := v.on.logCutoff(v.now), int64(-1)
	for _, f := range old {
		if f.Key != entryName(f.version) {
			continue
		}
		if !f.Modified.Before(before) {
			break
		}
		limit = f.version
	}
	// Register reads the entries since its last commit.
	if state, found := v.on.txns.find(registerAppID); found {
		return min(limit, state.version)
	} else if v.Registers {
		return -1
	}
	return limit
}
