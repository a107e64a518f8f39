package register

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// Step names registering in logs and notes of failure.
	Step = "register"
	// maxRegistered bounds one log entry.
	maxRegistered = 1000
)

// parquetExtensions include none at all, which is how Athena, Trino and Hive name their files.
var parquetExtensions = []string{".parquet", ".parq", ".pq", ""}

// Wants implements target.Collector: a key below the table's folder could be one of its data files.
func (Target) Wants(key string) bool {
	return slices.Contains(parquetExtensions, strings.ToLower(path.Ext(key))) && !hidden(key)
}

// marksFolder tells the empty objects that Hadoop and others leave for folders.
func marksFolder(object store.Object) bool { return object.Size == 0 && path.Ext(object.Key) == "" }

func hidden(key string) bool {
	return strings.Contains("/"+key, "/_") || strings.Contains("/"+key, "/.")
}

// Collect adds the Parquet files in the table's folder that its log has never named. A file that
// does not fit stays where it is with a line of history, and is looked at again each time.
func (t Target) Collect(ctx context.Context) error {
	f := t.env
	table, folder, err := f.Stores.Delta(ctx, f.Table.URL)
	if err != nil {
		return err
	}
	// The folder is listed before the log is read, so a file that another writer commits meanwhile is known.
	var files []store.Object
	var unreadable []error
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: true, Skip: hidden}) {
		if err != nil {
			unreadable = append(unreadable, err)
		} else if t.Wants(object.Key) && !object.MaybeOpen && !marksFolder(object) {
			files = append(files, object)
		}
	}
	if len(files) > 0 {
		err = f.Stores.Probe(ctx, folder)
	}
	last := &choice{rest: files}
	for err == nil && len(last.rest) > 0 {
		last, err = registerSome(ctx, f, table, folder, last.rest, files)
	}
	if last != nil {
		err = errors.Join(err, redescribe(ctx, f, table, folder, last.stale))
	}
	if err == nil {
		err = checkPresent(ctx, folder, last.registered, files)
	}
	return errors.Join(err, errors.Join(unreadable...))
}

// checkPresent reports a registered file that has been deleted, as when a job overwrites a partition.
func checkPresent(ctx context.Context, folder store.Folder, registered []string, files []store.Object) error {
	listed := make(map[string]bool, len(files))
	for _, object := range files {
		listed[object.Key] = true
	}
	for _, key := range registered {
		if listed[key] {
			continue
		}
		// It may have come, and been registered by another call, after the listing.
		if _, err := folder.Stat(ctx, key); errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%s was deleted after it had joined the table, so readers fail: "+
				"restore it, or delete _delta_log to make the table afresh from the files that are there", folder.URL(key))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// registerSome makes one commit, and returns the choice that it was made from.
func registerSome(ctx context.Context, f target.Env, table *delta.Table, folder store.Folder, files, listed []store.Object) (*choice, error) {
	var chosen *choice
	version, err := table.Register(ctx, func(snapshot *delta.Snapshot) (schema.Layout, []delta.Found, error) {
		chosen = &choice{flow: f, folder: folder, snapshot: snapshot}
		err := chosen.choose(ctx, files, listed)
		return chosen.layout, chosen.added, err
	})
	if errors.Is(err, delta.ErrRewritten) {
		// No file can be added any more, but those that were may still lack their history.
		earlier := slices.DeleteFunc(chosen.findings, func(found finding) bool { return found.added })
		return chosen, errors.Join(err, writeHistory(ctx, f, folder, earlier, version))
	}
	if err != nil {
		return nil, err
	}
	return chosen, chosen.finish(ctx, table, version)
}

// finish follows the choice's commit, which has given the table that version.
func (c *choice) finish(ctx context.Context, table *delta.Table, version int64) error {
	if len(c.added) > 0 {
		c.flow.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
	}
	return writeHistory(ctx, c.flow, c.folder, c.findings, version)
}

// writeHistory gives each file its line, unless it has one that says the same.
func writeHistory(ctx context.Context, f target.Env, folder store.Folder, findings []finding, version int64) error {
	ended := f.Ledger.Ended()
	var lines []ledger.Entry
	for _, found := range findings {
		file := ledger.File{Folder: folder.URL(""), Object: found.object}
		attempts, err := ended.Attempts(ctx, file.ID())
		if err != nil {
			return err
		}
		if attempts > 0 && !found.added && found.mismatch == "" {
			continue
		}
		if attempts > 0 {
			// Either it was rejected before, or a racing call has seen our commit and written its line.
			last, err := f.Ledger.History(ctx, ledger.Key{ID: file.ID(), Attempt: attempts})
			if err != nil {
				return err
			}
			if last == nil || last.Outcome != ledger.Reject || last.Reason == found.mismatch {
				continue
			}
		}
		if found.mismatch != "" {
			// Its footer may be yet to come.
			if writing, err := folder.Writing(ctx, found.object); err == nil && writing == store.Open {
				continue
			}
		}
		e := ledger.Entry{
			ID: file.ID(), Attempt: attempts + 1, Flow: f.Name, Source: file.URL(), Time: time.Now().UTC(),
			Outcome: ledger.Reject, Reason: found.mismatch, Question: found.asked, Warnings: append([]string{}, found.warnings...),
		}
		if found.mismatch == "" {
			e.Outcome, e.RowsRead, e.RowsLoaded, e.RowsRemoved = ledger.Processed, found.rows, found.rows, found.removed
		}
		if found.added {
			e.TableVersion = &version
		}
		lines = append(lines, e)
	}
	return f.Each(len(lines), func(i int) error {
		_, err := f.End(ctx, Step, lines[i], 0)
		return err
	})
}
