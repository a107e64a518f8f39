package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// replacements finds the overwritten commits of files that have been replaced since. Their own rows are not missed,
// but those that they took out are back, and a writer that still remembered the commit has left them in.
func (c *check) replacements(ctx context.Context) error {
	for _, load := range c.loads {
		operation, overwritten := c.trail.others[load.Version]
		if !overwritten {
			continue
		}
		all, err := c.survey()
		if err != nil {
			return err
		}
		if file, _ := all.Of(load.ID); file.State != ledger.Replaced {
			continue
		}
		stale := c.replacedRows(all, load.Version)
		if stale == 0 {
			continue
		}
		finding := Finding{
			Kind: CommitGone, Version: version(load.Version), Fix: c.rebuild(),
			Detail: fmt.Sprintf("it was committed as version %d, which now holds another writer's %s, so the table still has %s that it had replaced",
				load.Version, nameOf(operation), target.Count(stale, "row")),
		}
		if c.flow.Table.Mode == config.Replace {
			finding.Fix = "have today's snapshot sent, which takes them out; or " + finding.Fix
		}
		if err := c.fail(ctx, finding, []ledger.ID{load.ID}); err != nil {
			return err
		}
	}
	return nil
}

// replacedRows counts the live rows of files from before a version that history calls replaced.
func (c *check) replacedRows(all *ledger.Survey, before int64) (stale int64) {
	for id, rows := range c.rowsOf {
		// The survey is newer than the snapshot, so only a file that replaced it among the loads counts.
		file, _ := all.Of(id)
		if file.State == ledger.Replaced && file.RowsLoaded == 0 && c.lastCommit(id) < before && c.lastCommit(file.ReplacedBy) >= before {
			stale += rows
		}
	}
	return stale
}

// lastCommit is the version of a file's last load among those that are checked, or -1.
func (c *check) lastCommit(id ledger.ID) int64 {
	last := int64(-1)
	at, _ := slices.BinarySearchFunc(c.loads, id, func(load ledger.Loaded, id ledger.ID) int { return cmp.Compare(load.ID, id) })
	for ; at < len(c.loads) && c.loads[at].ID == id; at++ {
		last = max(last, c.loads[at].Version)
	}
	return last
}

// undos finds the undone files whose rows are back, since another writer has overwritten the undo's commit.
func (c *check) undos(ctx context.Context) error {
	if len(c.trail.others) == 0 {
		return nil
	}
	suspects, _, err := c.flow.Ledger.UndoneSince(ctx, c.Since) // Damaged lines have ended the check by now.
	if err != nil {
		return err
	}
	suspects = slices.DeleteFunc(suspects, func(undo ledger.Loaded) bool {
		_, overwritten := c.trail.others[undo.Version]
		return !overwritten
	})
	c.doubtsSnapshot = len(suspects) > 0
	found, err := lookClosely(c, suspects, func(undo ledger.Loaded) (*Finding, error) {
		story, err := c.flow.Ledger.Story(ctx, undo.ID)
		story = slices.DeleteFunc(story, func(e *ledger.Entry) bool { return e.Void() || e.Attempt < undo.Attempt })
		if len(story) != 1 || c.rowsOf[undo.ID] == 0 {
			return nil, err
		}
		return &Finding{
			Kind: CommitGone, ID: undo.ID, Source: story[0].Source, Version: &undo.Version, Fix: "take them out again with " + c.Command("undo", string(undo.ID)),
			Detail: fmt.Sprintf("it was undone in version %d, which now holds another writer's %s, so its rows are back", undo.Version, nameOf(c.trail.others[undo.Version])),
		}, nil
	})
	c.report.Failures = append(c.report.Failures, found...)
	return err
}
