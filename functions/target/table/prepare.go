package table

import (
	"context"
	"errors"
	"strconv"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// conversion is one reading of a file for the table.
type conversion struct {
	target.Reading
	table *Target
	// out is the table's folder, or nil in a rehearsal.
	out *store.Folder
	// snapshot is the table that the file was checked against, or nil if there is none yet.
	snapshot *delta.Snapshot
	// forecast is what a commit would make of a file that may remove rows.
	forecast *ledger.Entry

	comparison *target.Comparison
	// copies are the files of its content under other names.
	copies []target.Earlier
	// keys is nil unless a merge has to know whether the file repeats a key.
	keys *repeat.Keys
}

func (t *Target) newConversion(r *ledger.Record) *conversion {
	return &conversion{Reading: target.Reading{Env: t.Env, Record: r, Settings: t.Table.Loading}, table: t}
}

// Prepare writes the file's good rows as data files, and its rejected rows to the work area.
func (t *Target) Prepare(ctx context.Context, r *ledger.Record) (target.Prepared, error) {
	folder, err := t.Stores.Folder(ctx, r.Load.Table)
	if err != nil {
		return nil, err
	}
	c := t.newConversion(r)
	c.out = &folder
	err = c.KeepRejects(ctx, func(rejected func(ledger.RejectedRow) error) error { return c.run(ctx, rejected) })
	if err != nil {
		// No record can name these files, since none was sent.
		return nil, errors.Join(err, c.Lost(ctx))
	}
	return c, nil
}

// Won implements target.Prepared. The commit is left to deltalog, so that many files can share it.
func (*conversion) Won(context.Context) (bool, error) { return false, nil }

// Lost implements target.Prepared.
func (c *conversion) Lost(ctx context.Context) error {
	c.Warn(ctx, "unused files remain", errors.Join(c.removeFiles(ctx), c.RemoveRejects(ctx)))
	return nil
}

// Unknown implements target.Prepared.
func (*conversion) Unknown(context.Context) error { return nil }

func (c *conversion) removeFiles(ctx context.Context) error {
	files := c.Record.Load.Files
	return c.Each(len(files), func(i int) error { return c.out.Delete(ctx, files[i].Key, "") })
}

// dropFiles is for a file that has turned out not to load.
func (c *conversion) dropFiles(ctx context.Context) {
	if !c.Rehearsal {
		c.Warn(ctx, "unused files remain", c.removeFiles(ctx))
	}
	c.Record.Load.Files = nil
}

// Rehearse implements target.Target.
func (t *Target) Rehearse(ctx context.Context, r *ledger.Record, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	c := t.newConversion(r)
	c.Rehearsal = true
	err := c.run(ctx, rejected)
	if c.forecast != nil {
		return *c.forecast, err
	}
	if r.Load.Withheld {
		return r.Entry(t.Name, ledger.Duplicate, target.LoadedBefore), err
	}
	return r.Entry(t.Name, r.Verdict, r.Reason), err
}

// run checks the file against the table, and fills in the record.
func (c *conversion) run(ctx context.Context, rejected func(ledger.RejectedRow) error) error {
	r := c.Record
	job, release, err := c.Job(ctx, rejected)
	if err != nil {
		return err
	}
	defer release()
	if err := c.aimAtTable(ctx, &job); err != nil {
		return err
	}
	c.comparison = &target.Comparison{Reading: c.Reading, Past: c.table.pastAt(c.snapshot, r), Grow: job.Outgrow}
	defer c.comparison.Close()
	if c.watchKeys(&job); c.keys != nil {
		defer c.keys.Close()
	}
	var unjudged error
	job.Keep = func(result convert.Result) bool {
		unjudged = c.judge(ctx, result)
		return unjudged == nil && r.Verdict.Loaded() && !r.Load.Withheld
	}
	result, err := convert.Run(ctx, job)
	if err = errors.Join(err, unjudged); err == nil {
		err = c.judge(ctx, result)
	}
	if err != nil {
		return err
	}
	if r.Verdict.Loaded() {
		r.Load.Layout, r.Load.Files = result.Layout, result.Files
	}
	if err := c.NoteRejected(result); err != nil {
		return err
	}
	if err := c.screen(ctx, result); err != nil {
		return err
	}
	if r.Question != nil {
		c.dropFiles(ctx)
	}
	return c.anticipate(ctx, result)
}

// aimAtTable gives the job the table's layout and folder.
func (c *conversion) aimAtTable(ctx context.Context, job *convert.Job) error {
	load := c.Record.Load
	load.AddColumns = c.Table.NewColumns == config.AddNewColumns
	table, _, err := c.Stores.Delta(ctx, load.Table)
	if err != nil {
		return err
	}
	switch snapshot, err := table.SnapshotSince(ctx, c.Ledger.Cache().ListedAt(c.Record.ID)); {
	case errors.Is(err, delta.ErrNoTable):
	case err != nil:
		return err
	default:
		layout, err := snapshot.Layout()
		if err != nil {
			return err
		}
		if !c.Record.Replay {
			if err := c.Origins.CheckStart(ctx, snapshot, c.Record.Source.Modified, c.Rehearsal); err != nil {
				return err
			}
		}
		c.snapshot, job.Layout, load.ReadVersion = snapshot, &layout, snapshot.Version()
		job.Extend = func(added []schema.Field) (schema.Layout, error) {
			load.AddColumns = true
			return snapshot.Extend(added)
		}
	}
	if job.Out = c.out; c.out == nil {
		return nil
	}
	return c.Stores.Probe(ctx, *c.out)
}

// judge turns what was read into a verdict.
func (c *conversion) judge(ctx context.Context, result convert.Result) error {
	r := c.Record
	if !c.Judge(result) {
		c.table.placeRefused(r)
		return nil
	}
	if c.snapshot == nil && r.RowsRead == 0 && len(c.Table.Fields) == 0 {
		r.Warnings = append(r.Warnings, "the file has no rows to infer types from, so the table has not been created yet")
		return nil
	}
	if r.Load.AppID == "" {
		if err := c.Identify(ctx, result); err != nil {
			return err
		}
		if err := c.findTwin(ctx, result); err != nil {
			return err
		}
	}
	if out, err := c.keepOut(ctx); out || err != nil {
		return err
	}
	r.Load.AppID, r.Load.Marked = liveAppID(c.snapshot, r.Load.AppID), c.Table.FileID
	if r.Action == ledger.Reload {
		r.Load.AppID = target.AppID(ledger.Digest(r.Load.Identity, string(r.ID), strconv.Itoa(r.Attempt)))
	}
	if r.Load.Write != nil {
		if refusal := c.table.place(r, result.PathValues); refusal != "" {
			r.Verdict, r.Reason = ledger.Reject, refusal
		}
	}
	if (r.Load.Write == nil || merges(r)) && r.Action == "" && hasTxn(c.snapshot, r.Load.AppID) {
		c.Withhold()
	}
	return nil
}
