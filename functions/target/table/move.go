package table

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// move puts a plan's removals and restorations in the change, and counts the rows that they come to.
func (p *planner) move(ctx context.Context, c *delta.Change, pl *plan) error {
	workers, memory := p.Budget()
	c.Limit(delta.Budget{Workers: workers, Memory: memory})
	pl.Removed, pl.Restored = 0, 0
	for _, r := range pl.removals {
		for _, file := range r.whole {
			c.Remove(file)
			pl.Removed += liveRows(file)
		}
		err := tally(&pl.Removed, r.shared, func() (int64, error) {
			return c.RemoveRows(ctx, r.shared, func(origin string) bool { return r.origins[origin] })
		})
		if err == nil {
			err = tally(&pl.Removed, r.searched, func() (int64, error) { return c.RemoveWhere(ctx, r.searched, config.FileIDColumn, texts(r.ids)) })
		}
		if err != nil {
			return err
		}
	}
	for _, back := range pl.restores {
		for _, file := range back.whole {
			c.Restore(file)
			pl.Restored += liveRows(file)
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

func liveRows(file delta.File) int64 { return max(file.Rows-file.DeletedRows, 0) }

func texts(ids []ledger.ID) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = string(id)
	}
	return all
}

// checkRestorable refuses to bring back rows whose data files are gone, or no longer fit the table.
func (p *planner) checkRestorable(ctx context.Context, pl *plan) error {
	var files []schema.DataFile
	for _, back := range pl.restores {
		for _, file := range slices.Concat(back.whole, back.shared) {
			files = append(files, file.DataFile)
		}
	}
	restorable, err := p.snapshot.Restorable(ctx, files)
	if err == nil && !restorable {
		err = pastRetention("the rows that it replaced have been vacuumed, or were written for other partitions")
	}
	return err
}
