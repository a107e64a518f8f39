package register

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// outdated reports whether the log may describe other bytes than a registered file has now. A file with
// a deletion vector is left to the engine that wrote that.
func outdated(known delta.File, object store.Object) bool {
	return known.Registered && !known.Removed && known.DeletedRows == 0 && (known.Size != object.Size || !known.Describes(object.Version))
}

// redescribe brings the log up to date with rewritten files. Readers get their new rows in any case,
// and under the old statistics a filter would skip some.
func redescribe(ctx context.Context, f target.Env, table *delta.Table, folder store.Folder, stale []store.Object) error {
	for len(stale) > 0 {
		var chosen *choice
		version, err := table.Redescribe(ctx, func(snapshot *delta.Snapshot) (schema.Layout, []delta.Found, error) {
			chosen = &choice{flow: f, folder: folder, snapshot: snapshot, again: true}
			err := chosen.chooseAgain(ctx, stale)
			return chosen.layout, chosen.added, err
		})
		if err == nil {
			err = chosen.finish(ctx, table, version)
		}
		if err != nil {
			return err
		}
		stale = chosen.rest
	}
	return nil
}

func (c *choice) chooseAgain(ctx context.Context, files []store.Object) error {
	named, err := c.readLog(ctx, files)
	if err != nil {
		return err
	}
	for i, object := range c.stale {
		if len(c.added) == maxRegistered {
			c.rest = c.stale[i:]
			break
		}
		found, err := c.consider(ctx, object)
		switch before := named[object.Key]; {
		case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged):
			continue
		case err != nil:
			return err
		case found.mismatch != "":
			found.mismatch = "it was rewritten after it had joined the table, and readers fail or miss rows until it is restored or fits: " + found.mismatch
		case differs(before.DataFile, c.added[len(c.added)-1].DataFile):
			found.removed = before.Rows
			found.warnings = append(found.warnings, "it was rewritten after it had joined the table: its old rows are gone, and streaming readers do not get the new ones")
		default:
			found.added = false
		}
		c.findings = append(c.findings, found)
	}
	return nil
}

// differs tells a rewritten file from one that was only touched or copied, as far as the log can.
func differs(before, now schema.DataFile) bool {
	if before.Size != now.Size || before.Rows != now.Rows {
		return true
	}
	type columns map[string]json.RawMessage
	var stats [2]struct{ MinValues, MaxValues, NullCount columns }
	if json.Unmarshal([]byte(before.Stats), &stats[0]) != nil || json.Unmarshal([]byte(now.Stats), &stats[1]) != nil {
		return false
	}
	for _, pair := range [][2]columns{{stats[0].MinValues, stats[1].MinValues}, {stats[0].MaxValues, stats[1].MaxValues}, {stats[0].NullCount, stats[1].NullCount}} {
		for name, value := range pair[0] {
			if other, both := pair[1][name]; both && !bytes.Equal(value, other) {
				return true
			}
		}
	}
	return false
}
