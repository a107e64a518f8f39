package sqltable

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func attemptOf(key ledger.Key) database.Attempt {
	return database.Attempt{FileID: string(key.ID), Number: key.Attempt}
}

// lineOf is a record as the database keeps it.
func lineOf(r *ledger.Record) database.Line {
	return database.Line{Attempt: attemptOf(r.Key), Key: r.Load.AppID, Source: r.Source.URL(), Rows: r.RowsRead - r.RowsRejected, Time: r.Time}
}

func outputOf(load *database.Load) convert.Output {
	return convert.Output{Layout: load.Layout, Extend: load.Extend, Sink: load.Sink(), NameLimit: load.NameLimit}
}

// aim has a job send its good rows to the table.
func aim(ctx context.Context, table *database.Table, job *convert.Job, rehearsal bool) (*database.Load, error) {
	load, err := table.NewLoad(ctx, database.Settings{Rows: job.Settings.Rows, Decided: job.Decided, HideValues: job.HideValues, Rehearsal: rehearsal})
	if err == nil {
		job.Output = outputOf(load)
	}
	return load, err
}

// send runs a job that is aimed at the load. A file that brings new columns is first read as if the
// table had them, and adds them only if it will load.
func (l *loading) send(ctx context.Context, job convert.Job) (convert.Result, error) {
	result, err := convert.Run(ctx, job)
	if !errors.Is(err, database.ErrNewColumns) {
		return result, err
	}
	trial, had := job, *job.Layout
	trial.Out, trial.Keep = nil, nil
	trial.Sink, trial.Extend = l.load.AsIfWidened(), func(added []schema.Field) (schema.Layout, error) {
		return schema.Layout{Fields: schema.Extended(had.Fields, added), Private: had.Private}, nil
	}
	if l.Rehearsal {
		return convert.Run(ctx, trial)
	}
	quiet := trial
	quiet.Rejects = nil
	tried, err := convert.Run(ctx, quiet)
	if err != nil || tried.Refusal != "" {
		return tried, err
	}
	if !l.Judge(tried) || !l.Record.Verdict.Loaded() {
		return convert.Run(ctx, trial)
	}
	added := schema.Lacking(had.Fields, tried.Layout.Fields)
	if err := l.load.Widen(ctx, added); err != nil {
		return convert.Result{}, err
	}
	job.Layout = l.load.Layout
	result, err = convert.Run(ctx, job)
	if result.Refusal == "" {
		result.Warnings = tried.Warnings // They say which columns are new, and how their types were chosen.
	}
	return result, err
}
