package journal

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// move puts a plan's removals and restorations in the change, and counts the rows that they come to.
func (pl *Plan) move(ctx context.Context, c *delta.Change) (err error) {
	pl.Removed, pl.Restored = 0, 0
	for _, r := range pl.removals {
		for _, file := range r.Whole {
			c.Remove(file)
			pl.Removed += LiveRows(file)
		}
		shared, err := c.RemoveRows(ctx, r.shared, func(origin string) bool { return r.origins[origin] })
		if err != nil {
			return err
		}
		searched, err := c.RemoveWhere(ctx, r.Searched, config.FileIDColumn, texts(r.ids))
		pl.Removed += shared + searched
		if err != nil {
			return err
		}
	}
	for _, back := range pl.restores {
		for _, file := range back.whole {
			c.Restore(file)
			pl.Restored += LiveRows(file)
		}
		var rows int64
		if back.searched {
			rows, err = c.RestoreWhere(ctx, back.shared, config.FileIDColumn, texts(back.ids))
		} else {
			rows, err = c.RestoreRows(ctx, back.shared, func(origin string) bool { return !back.kept[origin] })
		}
		pl.Restored += rows
		if err != nil {
			return err
		}
	}
	return nil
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
