package verify

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// entriesAtOnce bounds the memory for log entries, of which one may name thousands of files.
const entriesAtOnce = 16

// trail is what the log's entries show, read in their order.
type trail struct {
	// files has every data file that they name, and those that are live, by the hash of its key.
	files map[uint64]*dataFile
	// others has the operation of each version that another writer made.
	others map[int64]string
	// first is the oldest version from which no entry is missing.
	first int64
	// lastRemoval is the last version that took rows out, or -1.
	lastRemoval int64
	marks       marks
	doublings   []*doubling
}

func newTrail() *trail {
	return &trail{files: map[uint64]*dataFile{}, others: map[int64]string{}, lastRemoval: -1, marks: newMarks()}
}

type dataFile struct {
	from *descent
	// rows is negative if the log has no count.
	rows int64
	live bool
	// removedIn is the version that removed it, if it is not live and the trail is sure of that.
	removedIn int64
	doubling  *doubling
}

// descent is the arrivals whose rows a data file may hold. Those of other engines' files are only worked out for a finding.
type descent struct {
	ids     []ledger.ID
	parents []*descent
}

// arrivals stops once it has so many, unless that is negative.
func (d *descent) arrivals(most int) (ids []ledger.ID) {
	seen := map[*descent]bool{}
	for next := []*descent{d}; len(next) > 0 && (most < 0 || len(ids) < most); {
		d, next = next[len(next)-1], next[:len(next)-1]
		if d != nil && !seen[d] {
			seen[d], ids, next = true, append(ids, d.ids...), append(next, d.parents...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// descentOf goes by a file's tags. Rows without any come from the files that its commit removed.
func descentOf(file delta.File, removed *descent) (_ *descent, untagged bool) {
	d := &descent{}
	for _, origin := range file.Origins() {
		if id := ledger.ID(origin.Name); id.Valid() {
			d.ids = append(d.ids, id)
		} else {
			untagged = true
		}
	}
	if len(d.ids) == 0 {
		return removed, true
	}
	if untagged && removed != nil {
		d.parents = []*descent{removed}
	}
	return d, untagged
}

// doubling is a commit that wrote the rows of files again which an earlier one had already replaced.
type doubling struct {
	version, earlier int64
	operation        string
	of               descent
	// rows is how many stood twice, and left how many of them no later commit has made up for.
	rows, left int64
}

// readLog starts afresh after an entry that has been cleaned up.
func (c *check) readLog(ctx context.Context) error {
	from, err := c.firstEntry(ctx)
	c.trail.first = from
	for last := c.snapshot.Version(); from <= last && err == nil; from += entriesAtOnce {
		entries := make([]*delta.Entry, min(entriesAtOnce, last-from+1))
		err = c.flow.Each(len(entries), func(i int) error {
			e, err := c.snapshot.Entry(ctx, from+int64(i))
			if !errors.Is(err, delta.ErrCleanedUp) {
				entries[i] = &e
				return err
			}
			return nil
		})
		for i := 0; i < len(entries) && err == nil; i++ {
			if at := from + int64(i); entries[i] == nil {
				c.trail, c.report.Notices = newTrail(), []Finding{}
				c.trail.first = at + 1
			} else {
				c.see(at, entries[i])
			}
		}
	}
	c.report.Commits = int(c.snapshot.Version() + 1 - c.trail.first)
	return err
}

// firstEntry spares a request for each version that has been cleaned up.
func (c *check) firstEntry(ctx context.Context) (int64, error) {
	if c.from > 0 {
		return c.from, nil
	}
	for object, err := range c.folder.Sub("_delta_log").List(ctx, store.ListOptions{}) {
		var at int64
		if _, other := fmt.Sscanf(object.Key, "%d.json", &at); err != nil || other == nil {
			return min(at, c.snapshot.Version()+1), err
		}
	}
	return c.snapshot.Version() + 1, nil
}

// rewrites are the operations whose new files hold rows of those that they remove. Any other that changes data overwrites.
var rewrites = []string{"DELETE", "UPDATE", "MERGE"}

func (c *check) see(at int64, e *delta.Entry) {
	t := c.trail
	for appID, version := range e.Txns {
		t.marks.add(appID, version)
	}
	if !e.Ours {
		t.others[at] = e.Operation
	}
	restores := e.Operation == "RESTORE"
	taken := t.remove(at, e)
	if len(e.Removes) > 0 && e.DataChange {
		t.lastRemoval = at
	}
	if !e.Ours && (restores || len(e.Removes) > 0 && e.DataChange) {
		c.noteChange(at, e.Operation, taken.all)
	}
	carries := !restores && (e.Ours || !e.DataChange || e.Operation == "" || slices.Contains(rewrites, e.Operation))
	if !carries {
		taken = removal{}
	} else if taken.twice != nil && len(e.Adds) > 0 {
		t.doublings, taken.doubling = append(t.doublings, taken.twice), taken.twice
	}
	for _, file := range e.Adds {
		known := t.files[xxh3.HashString(file.Key)]
		if known == nil {
			known = &dataFile{}
			t.files[xxh3.HashString(file.Key)] = known
			var untagged bool
			if known.from, untagged = descentOf(file, taken.beside(file)); untagged {
				known.doubling = taken.doubling
			}
		} else if restores && known.doubling != nil {
			known.doubling.left = known.doubling.rows
		}
		known.live, known.removedIn, known.rows = true, 0, file.Rows-file.DeletedRows
		taken.rows -= known.rows
	}
	if d := taken.doubling; d != nil && d.version != at && e.DataChange {
		d.left -= max(taken.rows, 0)
	}
}

// removal is the files that one commit takes out.
type removal struct {
	all      *descent
	byFolder map[string]*descent
	rows     int64
	// doubling is one whose rows they hold. twice is set if some had been removed before.
	doubling, twice *doubling
}

// beside gives those of a new file's partition, where the folders tell.
func (r removal) beside(file delta.File) *descent {
	if d := r.byFolder[path.Dir(file.Key)]; d != nil && strings.Contains(file.Key, "=") {
		return d
	}
	return r.all
}

func (t *trail) remove(at int64, e *delta.Entry) (r removal) {
	if len(e.Removes) == 0 {
		return r
	}
	r.all, r.byFolder = &descent{}, map[string]*descent{}
	for _, file := range e.Removes {
		known, folder := t.files[xxh3.HashString(file.Key)], path.Dir(file.Key)
		if known == nil {
			known = &dataFile{rows: file.Rows - file.DeletedRows}
			known.from, _ = descentOf(file, nil)
			t.files[xxh3.HashString(file.Key)] = known
		}
		if r.byFolder[folder] == nil {
			r.byFolder[folder] = &descent{}
			r.all.parents = append(r.all.parents, r.byFolder[folder])
		}
		r.byFolder[folder].parents, r.rows = append(r.byFolder[folder].parents, known.from), r.rows+max(known.rows, 0)
		if known.doubling != nil {
			r.doubling = known.doubling
		}
		if known.removedIn > 0 && known.removedIn < at {
			if r.twice == nil {
				r.twice = &doubling{version: at, earlier: known.removedIn, operation: e.Operation}
			}
			d := r.twice
			d.of.parents, d.rows = append(d.of.parents, known.from), d.rows+max(known.rows, 1)
			d.left = d.rows
		} else if at > t.first { // A slow put can fill the last place that a clean-up has freed, and counts for nothing.
			known.removedIn = at
		}
		known.live = false
	}
	return r
}

func (c *check) noteChange(at int64, operation string, removed *descent) {
	detail := fmt.Sprintf("another engine's %s has taken out or changed rows in version %d", nameOf(operation), at)
	if operation == "RESTORE" {
		detail = fmt.Sprintf("another engine's RESTORE has returned the table to an earlier state in version %d", at)
	} else if ids := removed.arrivals(2); len(ids) == 1 {
		detail += ", in the data files of " + string(ids[0])
	} else if len(ids) > 1 {
		detail += ", in the data files of " + string(ids[0]) + " and others"
	}
	c.report.Notices = append(c.report.Notices, Finding{Kind: OtherEngine, Version: &at, Detail: detail + "; history does not show that"})
}

func nameOf(operation string) string {
	if operation == "" {
		return "commit"
	}
	return operation
}

// doubled names the files of each doubling whose rows are still in the table.
func (c *check) doubled(ctx context.Context) error {
	stands := map[*doubling]bool{}
	for _, file := range c.trail.files {
		if file.live && file.doubling != nil {
			stands[file.doubling] = true
		}
	}
	for _, d := range c.trail.doublings {
		if !stands[d] || d.left <= 0 {
			continue
		}
		finding := Finding{
			Kind: RowsTwice, Version: &d.version, Fix: c.restoreBefore(d.version),
			Detail: fmt.Sprintf("the %s of version %d wrote %s again from data files that version %d had already replaced",
				nameOf(d.operation), d.version, target.Count(d.rows, "row"), d.earlier),
		}
		if err := c.fail(ctx, finding, d.of.arrivals(-1)); err != nil {
			return err
		}
	}
	return nil
}
