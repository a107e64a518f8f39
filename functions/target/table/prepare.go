package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/merging"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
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
	mode.File
	env  mode.Env
	mode mode.Mode
	// out is the table's folder, or nil in a rehearsal.
	out *store.Folder
	// shared says that other calls have written the data files, and a racing one may name them too.
	shared bool
}

func (t *Target) newConversion(r *ledger.Record) *conversion {
	g := target.Conversion{Env: t.Env.Env, Record: r, Settings: t.Table.Loading, RecallFeed: merging.Mode{Env: t.Env}.RecallFeed}
	return &conversion{File: mode.File{Conversion: g}, env: t.Env, mode: t.mode(r.Load.Mode)}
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
	if c.shared {
		return nil // Once a record stands, those go that it does not name.
	}
	return c.Each(len(files), func(i int) error { return c.out.Delete(ctx, files[i].Key, "") })
}

// ReadPart implements target.PartReader.
func (t *Target) ReadPart(ctx context.Context, r *ledger.Record, round convert.Round, number int) (convert.PartResult, error) {
	folder, err := t.Stores.Folder(ctx, r.Load.Table)
	if err != nil {
		return convert.PartResult{}, err
	}
	c := t.newConversion(r)
	c.out = &folder
	job, release, err := c.Job(ctx, nil) // The rejected rows are in its result.
	if err != nil {
		return convert.PartResult{}, err
	}
	defer release()
	if err := c.aimAtTable(ctx, &job); err != nil {
		return convert.PartResult{}, err
	}
	return convert.ReadPart(ctx, job, round, number, job.File.Parts[0])
}

// Rehearse implements target.Target.
func (t *Target) Rehearse(ctx context.Context, r *ledger.Record, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	c := t.newConversion(r)
	c.Rehearsal = true
	err := c.run(ctx, rejected)
	if c.Forecast != nil {
		return *c.Forecast, err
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
	if job.Elsewhere, err = c.Spread(job); err != nil {
		return err
	}
	c.shared = job.Elsewhere != nil
	past := journal.PastAt(c.env, c.Snapshot, r)
	c.Comparison = &target.Comparison{Conversion: c.Conversion, Past: past, Grow: job.Outgrow}
	defer c.Comparison.Close()
	c.Convert = func(ctx context.Context, watch func() repeat.Visit, place func(convert.Result)) (convert.Result, error) {
		var unjudged error
		job.Watch, job.Keep = watch, func(result convert.Result) bool {
			unjudged = c.judge(ctx, result, place)
			return unjudged == nil && r.Verdict.Loaded() && !r.Load.Withheld
		}
		result, err := convert.Run(ctx, job)
		if err = errors.Join(err, unjudged); err == nil {
			err = c.judge(ctx, result, place)
		}
		if err != nil {
			return result, err
		}
		if r.Verdict.Loaded() {
			r.Load.Layout, r.Load.Files = result.Layout, result.Files
		}
		c.Comparison.Layout = result.Layout
		if len(r.Load.Files) > 0 && !c.Rehearsal {
			c.Comparison.Written = past.Written(r)
		}
		if c.shared && watch != nil {
			if err := past.Written(r)(ctx, watch); err != nil {
				return result, err
			}
		}
		return result, c.NoteRejected(result)
	}
	if err := c.mode.Read(ctx, &c.File); err != nil || r.Verdict.Loaded() && !r.Load.Withheld {
		return err
	}
	// The file has turned out not to load.
	if !c.Rehearsal {
		c.Warn(ctx, "unused files remain", c.removeFiles(ctx))
	}
	r.Load.Files = nil
	return nil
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
		c.Snapshot, job.Layout, load.ReadVersion = snapshot, &layout, snapshot.Version()
		job.TableName = c.env.TableName()
		job.CanRetype = func(change schema.Retype) (bool, error) { return snapshot.CanRetype(ctx, change, c.env.RowBudget()) }
		job.Extend = func(added []schema.Field) (schema.Layout, error) {
			load.AddColumns = true
			return snapshot.Extend(added)
		}
	}
	job.Out = c.out
	if c.out == nil {
		return nil
	}
	return c.Stores.Probe(ctx, *c.out)
}

// judge turns what was read into a verdict.
func (c *conversion) judge(ctx context.Context, result convert.Result, place func(convert.Result)) error {
	r := c.Record
	if !c.Judge(result) {
		return nil
	}
	c.noteTypes(result)
	if c.Snapshot == nil && r.RowsRead == 0 && len(c.Table.Fields) == 0 {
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
	r.Load.AppID, r.Load.HasFileID = txn.Of(c.Snapshot).Live(r.Load.AppID), c.Table.FileID
	if r.Action == ledger.Reload {
		r.Load.AppID = target.AppID(ledger.Digest(r.Load.Identity, string(r.ID), strconv.Itoa(r.Attempt)))
	}
	place(result)
	return nil
}

// noteTypes says which types the file widens, and which others would let its rejected rows in.
func (c *conversion) noteTypes(result convert.Result) {
	r := c.Record
	r.Warnings, r.Alter = slices.Clip(r.Warnings), nil
	for _, change := range result.Layout.Widened {
		r.Warnings = append(r.Warnings, fmt.Sprintf("column %s is widened from %s to %s", change.Path, change.From, change.To))
	}
	// A file that does not load makes no table, and adds no column.
	changes := slices.DeleteFunc(slices.Clone(result.Alter), func(change schema.Retype) bool {
		if c.Snapshot != nil && c.Snapshot.HasMarksOf(change.Path) {
			return true
		}
		if r.Verdict.Loaded() || c.Snapshot == nil {
			return !r.Verdict.Loaded()
		}
		fields, _ := c.Snapshot.Schema()
		_, found := schema.Locate(fields, change.Path)
		return !found
	})
	for _, change := range changes {
		r.Alter = append(r.Alter, change.String())
	}
	if changes = slices.DeleteFunc(changes, func(change schema.Retype) bool { return !change.To.Numeric() }); len(changes) > 0 {
		do := "run "
		if slices.ContainsFunc(changes, c.declares) {
			do = "declare that type and run "
		}
		r.Warnings = append(r.Warnings, "some numbers need a wider type: set table.types: widen, or "+do+schema.AlterCommand(c.env.TableName(), changes))
	}
}

// declares reports whether the flow insists on the type that a change would take away.
func (c *conversion) declares(change schema.Retype) bool {
	place, found := schema.Locate(c.Table.Fields, change.Path)
	return found && !c.Table.Declared(place.Column.Name).Inferred
}

// findTwin looks for the files of the attempt's content, as soon as that is known.
func (c *conversion) findTwin(ctx context.Context, result convert.Result) error {
	r, txns := c.Record, txn.Of(c.Snapshot)
	r.Load.Compared.Names, r.Load.Compared.Contents = txns.CountHolders(r.Load.Fingerprint.Name), txns.CountHolders(r.Load.Fingerprint.Content)
	if r.Load.Mode == ledger.Append && txns.Has(txns.Live(r.Load.AppID)) {
		return nil
	}
	twin, others, err := c.Comparison.Copies(c.Comparison.OfContent(ctx, result))
	c.Copies = others
	if twin != nil {
		c.Comparison.BecomeTwin(twin)
	}
	return err
}

// keepOut skips a file that was undone and has stayed in the source, which only the log knows once
// the work area has been pruned, and the rest of one that has been replaced.
func (c *conversion) keepOut(ctx context.Context) (bool, error) {
	r := c.Record
	if r.Load.Only != "" && txn.Of(c.Snapshot).IsSet(txn.Gone(r.ID)) {
		r.Verdict, r.Reason = ledger.Skipped, txn.ReplacedReason
		return true, nil
	}
	if r.Attempt > 1 || r.Archive != "" || c.Source == nil {
		return false, nil
	}
	if txn.Of(c.Snapshot).Has(c.env.UndoneTxn(r)) {
		r.Verdict, r.Reason = ledger.Skipped, "it was undone; to load it after all, send it again"
		return true, nil
	}
	if !txn.Of(c.Snapshot).Has(txn.FreedPrefix + r.Load.AppID) {
		return false, nil
	}
	return c.SkipCopyOfUndone(ctx, func(was *ledger.Record) (bool, error) { return txn.Of(c.Snapshot).Has(c.env.UndoneTxn(was)), nil })
}
