package upload

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const appIDPrefix = "lakedrop:"

// load is a table flow's upload: data files first, then the record, then the marker.
func (a attempt) load(ctx context.Context) error {
	f, r := a.flow, a.record
	_, folder, err := f.Set.Delta(ctx, r.Load.Table)
	if err != nil {
		return err
	}
	rejects := f.Ledger.NewRejectWriter(r.Key)
	err = a.convert(ctx, &folder, func(row ledger.RejectedRow) error { return rejects.Write(ctx, row) })
	if err == nil && r.RowsRejected > 0 {
		r.Rejects, err = rejects.Publish(ctx)
	}
	f.Warn(ctx, "a temporary file remains", rejects.Discard(ctx))
	if err != nil {
		// No record can name these files, since none was sent.
		a.removeOutput(ctx, folder)
		return err
	}
	standing, ours, err := a.write(ctx)
	if err != nil {
		// The record may have landed, so its files stay.
		return err
	}
	if !ours {
		a.removeOutput(ctx, folder)
	}
	return resume(ctx, f, standing)
}

func (a attempt) removeOutput(ctx context.Context, table store.Folder) {
	f, files := a.flow, a.record.Load.Files
	err := f.Each(len(files), func(i int) error { return table.Delete(ctx, files[i].Key, "") })
	if a.record.Rejects != "" {
		err = errors.Join(err, f.Ledger.Rejects().Delete(ctx, a.record.Rejects, ""))
	}
	f.Warn(ctx, "unused files remain", err)
}

// convert checks the file against the table and fills in the record. With no folder it writes nothing.
func (a attempt) convert(ctx context.Context, out *store.Folder, rejected func(ledger.RejectedRow) error) error {
	f, r := a.flow, a.record
	release, err := f.Admit(ctx, r.Source.Size)
	if err != nil {
		return err
	}
	defer release()

	job, snapshot, err := a.newJob(ctx)
	if err != nil {
		return err
	}
	if job.Out = out; out != nil {
		if err := f.Set.Probe(ctx, *out); err != nil {
			return err
		}
	}
	job.Rejects = func(row convert.Reject) error {
		return rejected(ledger.RejectedRow{
			ID: r.ID, Source: r.Source.URL(),
			Line: row.Line, Column: row.Column, Value: row.Value, Reason: row.Reason, Raw: row.Raw, Cause: row.Cause,
		})
	}
	job.Keep = func(result convert.Result) bool {
		a.judge(result, snapshot)
		return r.Verdict.Loaded() && !r.Load.Withheld
	}
	result, err := convert.Run(ctx, job)
	if err != nil {
		return err
	}
	a.judge(result, snapshot)
	if r.Verdict.Loaded() {
		r.Load.Layout, r.Load.Files = result.Layout, result.Files
	}
	if r.Verdict == ledger.Partial {
		rows, err := result.Rejected.MarshalText()
		r.Load.Rejected = string(rows)
		return err
	}
	return nil
}

// newJob also returns the table's snapshot, which is nil if there is no table yet.
func (a attempt) newJob(ctx context.Context) (convert.Job, *delta.Snapshot, error) {
	f, r := a.flow, a.record
	job := convert.Job{Name: r.Source.URL(), Format: f.Format, Table: *f.Table, Now: r.Time}
	job.Workers, job.Memory = f.Budget()
	job.Progress = func(read int64) { f.Progress(r.Source, read) }
	r.Load.AddColumns = f.Table.NewColumns == config.AddNewColumns

	table, _, err := f.Set.Delta(ctx, r.Load.Table)
	if err == nil {
		job.File, err = a.input(ctx)
	}
	if err == nil && r.Load.Only != "" {
		job.Only = new(convert.RowSet)
		err = job.Only.UnmarshalText([]byte(r.Load.Only))
	}
	if err != nil {
		return job, nil, err
	}
	snapshot, err := table.Snapshot(ctx)
	if errors.Is(err, delta.ErrNoTable) {
		return job, nil, nil
	}
	if err != nil {
		return job, nil, err
	}
	layout, err := snapshot.Layout()
	job.Layout, r.Load.ReadVersion = &layout, snapshot.Version()
	job.Extend = func(added []schema.Field) (schema.Layout, error) {
		r.Load.AddColumns = true
		return snapshot.Extend(added)
	}
	return job, snapshot, err
}

// judge turns what was read into a verdict.
func (a attempt) judge(result convert.Result, snapshot *delta.Snapshot) {
	r, load := a.record, a.record.Load
	r.Hash, r.Warnings = result.Hash, result.Warnings
	if result.Refusal != "" {
		r.Verdict, r.Reason, r.RowsRead, r.RowsRejected = ledger.Reject, result.Refusal, 0, 0
		return
	}
	r.RowsRead, r.RowsRejected = result.RowsRead, result.RowsRejected
	if load.Only == "" {
		load.FileRows = r.RowsRead
	}
	r.Verdict = ledger.Verdict(a.flow.Reject.Threshold, r.RowsRejected, r.RowsRead, load.FileRows)
	r.Reason = a.explain(result.Cause)

	if snapshot == nil && r.RowsRead == 0 && len(a.flow.Table.Fields) == 0 {
		r.Warnings = append(r.Warnings, "the file has no rows to infer types from, so the table has not been created yet")
		return
	}
	a.identify()
	if snapshot != nil {
		_, load.Withheld = snapshot.Txn(load.AppID)
	}
	if load.Withheld && r.Verdict == ledger.Reject {
		// Today's threshold cannot reject what the table already holds. The log will say whose commit it was.
		r.Verdict = ledger.Partial
	}
}

// identify gives the record the id under which the log knows the file's rows.
func (a attempt) identify() {
	r, load := a.record, a.record.Load
	if load.Identity == "" {
		switch mode := a.flow.Table.Duplicates; mode {
		case config.AnyName:
			load.Identity = ledger.Digest(string(mode), r.Hash)
		case config.LoadDuplicates:
			load.Identity = ledger.Digest(string(mode), string(r.ID))
		default:
			load.Identity = ledger.Digest(string(config.SameName), r.Source.URL(), r.Hash)
		}
	}
	load.AppID = appIDPrefix + load.Identity
	if load.Only != "" {
		load.AppID = appIDPrefix + ledger.Digest(load.Identity, string(r.ID), load.Only)
	}
}

func (a attempt) explain(cause string) string {
	r := a.record
	count := fmt.Sprintf("%d of %d rows were rejected", r.RowsRejected, r.RowsRead)
	switch {
	case r.RowsRejected == 0:
		return ""
	case r.RowsRead == 1:
		count = "the only row was rejected"
	case r.RowsRejected == r.RowsRead:
		count = fmt.Sprintf("all %d rows were rejected", r.RowsRead)
	case r.RowsRejected == 1:
		count = strings.Replace(count, "were", "was", 1)
	}
	if r.Verdict == ledger.Reject && r.RowsRejected < r.RowsRead {
		count += fmt.Sprintf(", which is above the threshold of %s", a.flow.Reject.Threshold)
	}
	return count + "; " + cause
}
