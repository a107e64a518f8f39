package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// marks are the txn actions by which a log remembers attempts, whatever their mode.
type marks struct {
	// versions has that of each, which for an append is a hash of its attempt.
	versions map[int64]bool
	// commits has, for those whose id names an arrival, the commits that they give.
	commits map[ledger.ID][]int64
}

func newMarks() marks { return marks{map[int64]bool{}, map[ledger.ID][]int64{}} }

func (m marks) add(appID string, version int64) {
	if !strings.HasPrefix(appID, "lakedrop.") {
		m.versions[version] = true
		return
	}
	for part := range strings.SplitSeq(appID, ":") {
		if id := ledger.ID(part); id.Valid() && !slices.Contains(m.commits[id], version) {
			m.commits[id] = append(m.commits[id], version)
		}
	}
}

// has takes a negative commit, which is that of a merge that was taken back, for any.
func (m marks) has(load ledger.Loaded) bool {
	return m.versions[load.TxnVersion()] ||
		slices.ContainsFunc(m.commits[load.ID], func(commit int64) bool { return commit == load.Version || commit < 0 || load.Version < 0 })
}

// commits finds the files that history calls loaded, and that the log does not know.
func (c *check) commits(ctx context.Context) error {
	if c.snapshot != nil {
		for appID, version := range c.snapshot.Txns("") {
			c.trail.marks.add(appID, version)
		}
	}
	var suspects [][]ledger.Loaded
	for loads := range c.files {
		if slices.ContainsFunc(loads, c.suspect) {
			suspects = append(suspects, loads)
		}
	}
	found, err := lookClosely(c, suspects, func(loads []ledger.Loaded) (*Finding, error) {
		finding, err := c.findGone(ctx, loads)
		if finding == nil {
			return nil, err
		}
		all, err := c.survey()
		if err != nil {
			return nil, err
		}
		if file, _ := all.Of(finding.ID); file.State == ledger.Replaced {
			return nil, nil
		}
		return finding, nil
	})
	c.report.Failures = append(c.report.Failures, found...)
	return err
}

func (c *check) suspect(load ledger.Loaded) bool {
	_, others := c.trail.others[load.Version]
	switch {
	case load.Version < 0 && (load.Rows == 0 || c.flow.Table.Register), c.recent && load.Version < c.from:
		return false
	case c.flow.Table.Register:
		return others || c.beyondLog(load.Version)
	}
	return others || !c.trail.marks.has(load)
}

func (c *check) beyondLog(version int64) bool {
	return c.snapshot == nil || version > c.snapshot.Version()
}

// findGone looks at the loads that no undo or reload has made void.
func (c *check) findGone(ctx context.Context, loads []ledger.Loaded) (*Finding, error) {
	story, err := c.flow.Ledger.Story(ctx, loads[0].ID)
	if err != nil {
		return nil, err
	}
	for i, e := range slices.Backward(story) {
		if e.Outcome == ledger.Undone {
			break
		}
		if at := slices.IndexFunc(loads, func(load ledger.Loaded) bool { return load.Attempt == e.Attempt }); at >= 0 && c.suspect(loads[at]) {
			r, err := c.flow.Ledger.Record(ctx, e.Key())
			if err != nil {
				return nil, err
			}
			if gone, err := c.isGone(ctx, loads[at], r, e); gone || err != nil {
				return c.describeGone(loads[at], r, e, story[:i], story[i+1:]), err
			}
		}
		if e.Action == ledger.Reload && e.Outcome.Loaded() {
			break
		}
	}
	return nil, nil
}

// isGone is false in doubt. r is nil for a file that was registered.
func (c *check) isGone(ctx context.Context, load ledger.Loaded, r *ledger.Record, e *ledger.Entry) (bool, error) {
	_, others := c.trail.others[load.Version]
	if r == nil {
		key, inTable := strings.CutPrefix(e.Source, c.folder.URL("")+"/")
		return inTable && !c.named(key) && (others || c.beyondLog(load.Version)), nil
	}
	if r.Kind != ledger.KindTable {
		return false, nil
	}
	if r.Load.Table != c.flow.Table.URL {
		if moved, err := c.flow.Origins.Moved(ctx, r.Load.Table); !slices.Contains(moved, c.flow.Table.URL) {
			return false, err
		}
	}
	if c.snapshot == nil {
		return true, nil
	}
	if others && merges(r) {
		return true, nil // A later merge names its txn action again, and copies its rows.
	}
	// A checkpoint may have kept the files of an entry that was overwritten, or only its txn action.
	_, tagged := c.rowsOf[load.ID]
	for _, file := range r.Load.Files {
		if c.named(file.Key) || tagged && load.Attempt == 1 {
			return false, nil
		}
	}
	if known, found := c.snapshot.Txn(r.Load.AppID); found && r.Load.Mode == ledger.Append {
		// Under another version, the same rows have been sent again.
		return others && known == load.TxnVersion() && len(r.Load.Files) > 0, nil
	}
	return others || load.Version >= c.trail.first || !c.snapshot.ExpiresTxns(), nil
}

// merges reports whether an attempt has changed rows of other files, so that its own cannot be counted or swapped.
func merges(r *ledger.Record) bool {
	return r.Load.Mode != ledger.Append && r.Load.Mode != ledger.Replace
}

// named reports whether a data file is live, or an entry of the trail names it.
func (c *check) named(key string) bool { return c.trail.files[xxh3.HashString(key)] != nil }

func (c *check) describeGone(load ledger.Loaded, r *ledger.Record, e *ledger.Entry, before, after []*ledger.Entry) *Finding {
	finding := &Finding{Kind: CommitGone, ID: e.ID, Source: e.Source, Version: version(load.Version)}
	operation, others := c.trail.others[load.Version]
	switch {
	case c.snapshot == nil:
		finding.Detail = "history has it as loaded, and there is no table at " + c.folder.URL("")
	case others:
		finding.Detail = fmt.Sprintf("it was committed as version %d, which now holds another writer's %s", load.Version, nameOf(operation))
	case c.beyondLog(load.Version):
		finding.Detail = fmt.Sprintf("it was committed as version %d, and the table's log ends at %d", load.Version, c.snapshot.Version())
	default:
		finding.Detail = "history has it as loaded, and the table's log does not know it"
	}
	switch {
	case r == nil:
		finding.Fix = "register it again with " + c.Command("run")
	case !e.Expired.IsZero() && c.flow.Ordered():
		finding.Fix = "archive.retention has deleted its copy, and an old file would replace newer rows, so have today's values of its rows sent under a new name; " +
			"after that, give verify a --since that is later than " + e.Time.UTC().Format(time.RFC3339Nano)
	case !e.Expired.IsZero():
		finding.Fix = "have it sent again, since archive.retention has deleted its copy"
	case merges(r):
		finding.Fix = c.rebuild()
	case c.snapshot != nil && c.trail.marks.has(load):
		finding.Fix = "load it again with " + c.Command("reload", string(e.ID), "--force")
	default:
		finding.Fix = "load it again with " + c.Command("reload", string(e.ID))
	}
	if others && r != nil && r.Load.Mode == ledger.Append && r.Load.Replaces == "" && !c.flow.Ordered() && !c.trail.marks.has(load) {
		_, created := c.snapshot.Identity()
		sameTable := r.Load.ReadVersion >= 0 && !created.IsZero() && !created.After(r.Time)
		untouched := len(after) == 0 && !slices.ContainsFunc(append(slices.Clip(before), e), func(e *ledger.Entry) bool { return e.Action != "" }) && r.Load.Only == ""
		// A DELETE since may have been meant for its rows too. An output is reloaded only with the others, whose tables nobody has looked at.
		finding.reloadable = sameTable && untouched && c.trail.lastRemoval < load.Version && c.flow.Whole == nil
	}
	return finding
}

// restoreBefore is the way back from a commit that has doubled rows.
func (c *check) restoreBefore(version int64) string {
	var since time.Time
	for _, load := range c.loads {
		if load.Version > version && (since.IsZero() || load.Time.Before(since)) {
			since = load.Time
		}
	}
	fix := fmt.Sprintf("let only one engine compact the table, and have another engine RESTORE it to version %d, which takes back all later commits", version-1)
	if since.IsZero() {
		return fix
	}
	if archive := c.flow.Archive; archive != nil && archive.Retention > 0 && time.Since(since) > time.Duration(archive.Retention) {
		return "let only one engine compact the table, and have another engine delete one of each doubled row; " +
			"a RESTORE would lose the rows of later files, whose copies are past archive.retention"
	}
	return fix + "; then load the later files again with " + c.Command("reload", "--since", since.UTC().Format(time.RFC3339Nano), "--force")
}
