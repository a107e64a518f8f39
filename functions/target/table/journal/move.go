package journal

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// move puts a plan's removals and restorations in the change, and counts the rows that they come to.
func (pl *Plan) move(ctx context.Context, c *delta.Change) error {
	pl.Removed, pl.Restored = 0, 0
	for _, r := range pl.removals {
		for _, file := range r.Whole {
			c.Remove(file)
			pl.Removed += LiveRows(file)
		}
		err := tally(&pl.Removed, r.shared, func() (int64, error) {
			return c.RemoveRows(ctx, r.shared, func(origin string) bool { return r.origins[origin] })
		})
		if err == nil {
			err = tally(&pl.Removed, r.Searched, func() (int64, error) { return c.RemoveWhere(ctx, r.Searched, config.FileIDColumn, texts(r.ids)) })
		}
		if err != nil {
			return err
		}
	}
	for _, back := range pl.restores {
		for _, file := range back.whole {
			c.Restore(file)
			pl.Restored += LiveRows(file)
		}
		err := tally(&pl.Restored, back.shared, func() (int64, error) {
			if back.searched {
				return c.RestoreWhere(ctx, back.shared, config.FileIDColumn, texts(back.ids))
			}
			return c.RestoreRows(ctx, back.shared, func(origin string) bool { return !back.kept[origin] })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tally adds the rows that a rewrite of some files moves.
func tally(sum *int64, files []delta.File, rewrite func() (int64, error)) error {
	if len(files) == 0 {
		return nil
	}
	rows, err := rewrite()
	*sum += rows
	return err
}

// LiveRows counts those that no deletion vector hides.
func LiveRows(file delta.File) int64 { return max(file.Rows-file.DeletedRows, 0) }

func texts(ids []ledger.ID) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = string(id)
	}
	return all
}

// checkRestorable refuses to bring back rows whose data files are gone, or no longer fit the table.
func (p *Planner) checkRestorable(ctx context.Context, pl *Plan) error {
	var files []schema.DataFile
	for _, back := range pl.restores {
		for _, file := range slices.Concat(back.whole, back.shared) {
			files = append(files, file.DataFile)
		}
	}
	restorable, err := p.Snapshot.Restorable(ctx, files)
	if err == nil && !restorable {
		err = pastRetention("the rows that it replaced have been vacuumed, or were written for other partitions")
	}
	return err
}
