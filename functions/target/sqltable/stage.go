package sqltable

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// This file reads a file that merges or replaces. Its rows wait in the work area, as it may have to wait for older files.

// stage is run for such a file. Outside a rehearsal it writes the rows.
func (l *loading) stage(ctx context.Context, rejected func(ledger.RejectedRow) error) (convert.Result, error) {
	r, write := l.Record, l.Settings.Write
	job, release, err := l.Job(ctx, rejected)
	if err != nil {
		return convert.Result{}, err
	}
	defer release()
	if l.load, err = aim(ctx, l.table, &job, l.Rehearsal); err != nil {
		return convert.Result{}, err
	}
	job.Sink = l.load.Limits(slices.Concat(write.Keys, write.SequenceBy))
	folder, seal, err := l.target.rowsFolder(r)
	if !l.Rehearsal && err == nil {
		folder, err = l.Guarded(ctx, folder, r)
		job.Out = &folder
	}
	if err != nil {
		return convert.Result{}, err
	}
	s := &staging{loading: l, job: job, comparison: &target.Comparison{Conversion: l.Conversion, Past: past{l.Env, l.table}, Grow: job.Outgrow}}
	defer s.comparison.Close()
	if r.Load.Mode == ledger.Merge {
		err = l.target.keyed().Read(ctx, keyed.File{Comparison: s.comparison, NewTable: !l.table.Exists(), Convert: s.convert, Placed: s.withholdIfKnown})
	} else {
		err = s.readSnapshot(ctx)
	}
	r.Load.ReadUnder = ledger.Digest(l.table.Shape(r.Load.Layout.Fields), seal)
	if err == nil && (!r.Verdict.Loaded() || r.Load.Withheld) {
		l.target.removeRows(ctx, r)
		r.Load.Files = nil
	}
	return s.result, err
}

// staging is one call of stage.
type staging struct {
	*loading
	job        convert.Job
	comparison *target.Comparison
	result     convert.Result
	// known says that the table has the file's line.
	known bool
}

// convert is a target.Convert.
func (s *staging) convert(ctx context.Context, watch func() repeat.Visit, place func(convert.Result)) (_ convert.Result, err error) {
	r := s.Record
	var unjudged error
	s.job.Watch, s.job.Keep = watch, func(result convert.Result) bool {
		unjudged = s.judge(ctx, result, place)
		return unjudged == nil && r.Verdict.Loaded() && !r.Load.Withheld
	}
	s.result, err = s.send(ctx, s.job)
	r.Load.Files, s.comparison.Layout = s.result.Files, s.result.Layout
	if err = errors.Join(err, unjudged); err == nil {
		err = s.judge(ctx, s.result, place)
	}
	if err != nil {
		return s.result, err
	}
	if r.Verdict.Loaded() {
		r.Load.Layout = s.result.Layout
	}
	return s.result, s.NoteRejected(s.result)
}

func (s *staging) judge(ctx context.Context, result convert.Result, place func(convert.Result)) (err error) {
	r := s.Record
	if !s.Judge(result) || s.warnOfNoColumns() {
		return nil
	}
	if r.Load.AppID == "" {
		if err = s.Identify(ctx, result); err == nil {
			err = s.findNamesakes(ctx, result)
		}
	}
	if err == nil {
		_, s.known, err = s.table.LoadedBy(ctx, lineOf(r))
		place(result)
	}
	return err
}

// findNamesakes notes whether the file's name has been applied, and gives a file that was only packed afresh its twin's key.
func (s *staging) findNamesakes(ctx context.Context, result convert.Result) error {
	for _, err := range s.comparison.OfName(ctx) {
		if err != nil {
			return err
		}
		s.Record.Load.Compared.Names = 1
		break
	}
	twin, _, err := s.comparison.Copies(s.comparison.OfContent(ctx, result))
	if twin != nil {
		s.comparison.BecomeTwin(twin)
	}
	return err
}

func (s *staging) withholdIfKnown() {
	if s.known {
		s.Withhold()
	}
}

// readSnapshot gives the record the group and the order by which status knows what has replaced it, even if it cannot be read.
func (s *staging) readSnapshot(ctx context.Context) error {
	r, write := s.Record, s.Record.Load.Write
	write.Group = ledger.SnapshotGroup
	result, err := s.convert(ctx, nil, func(result convert.Result) {
		if refusal := s.Place(r, result.PathValues); refusal != "" {
			r.Verdict, r.Reason = ledger.Reject, refusal
		}
	})
	if values, found := s.PathValues(r.Source.Key); found && result.Refusal != "" {
		s.Place(r, values)
	}
	if err == nil {
		err = s.ScreenParts(ctx)
	}
	if target.HasRows(r) {
		write.Scopes = map[string]int64{ledger.WholeScope: lineOf(r).Rows}
	}
	return err
}
