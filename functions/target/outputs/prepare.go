package outputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// reading is one output's reading of a file.
type reading struct {
	Output
	branch *ledger.Branch
	// read is the record as the reading has left it, and entry what that is expected to come to.
	read  *ledger.Record
	entry ledger.Entry
	// prepared is nil after a rehearsal.
	prepared target.Prepared
	strays   convert.Strays
}

// preparation is a file while its record is being stored.
type preparation struct {
	target.Conversion
	// idle are the readings that the record leaves out.
	readings, idle []*reading
}

// Prepare implements target.Target.
func (t *Target) Prepare(ctx context.Context, r *ledger.Record) (target.Prepared, error) {
	p := &preparation{Conversion: target.Conversion{Env: t.Env, Record: r}}
	err := p.readAll(t, func(x *reading) error { return x.prepare(ctx) })
	if err == nil {
		err = p.KeepRejects(ctx, p.judge)
	}
	if err != nil {
		return nil, errors.Join(err, p.Lost(ctx))
	}
	for _, x := range p.idle {
		if x.prepared != nil {
			err = errors.Join(err, x.prepared.Lost(ctx))
		}
	}
	r.Split.Branches = nil
	for _, x := range p.readings {
		if r.Verdict == ledger.Reject {
			err = errors.Join(err, x.holdBack(ctx, r.Reason))
		}
		r.Split.Branches = append(r.Split.Branches, *x.branch)
	}
	return p, err
}

// Rehearse implements target.Target.
func (t *Target) Rehearse(ctx context.Context, r *ledger.Record, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	p := &preparation{Conversion: target.Conversion{Env: t.Env, Record: r, Rehearsal: true}}
	err := p.readAll(t, func(x *reading) (err error) {
		x.entry, err = x.Target(x.Env).Rehearse(ctx, x.read, func(row ledger.RejectedRow) error { return rejected(within(x.branch.Output, row)) })
		return err
	})
	if err == nil {
		err = p.judge(rejected)
	}
	var entries []ledger.Entry
	for _, x := range p.readings {
		if r.Verdict == ledger.Reject && x.entry.Outcome != ledger.Reject && x.entry.Outcome != ledger.Skipped {
			reject(x.read, r.Reason)
			x.entry = x.read.Entry(x.Name, ledger.Reject, x.read.Reason)
		}
		x.entry.Output = x.branch.Output
		entries = append(entries, x.entry)
	}
	return Sum(t.Name, r, entries), err
}

// readAll leaves out the outputs for which a reload turns out to have nothing to do.
func (p *preparation) readAll(t *Target, read func(*reading) error) error {
	var moot error
	for i := range p.Record.Split.Branches {
		branch := &p.Record.Split.Branches[i]
		output, err := t.output(branch.Output)
		if err != nil {
			return err
		}
		x := &reading{Output: output, branch: branch, read: branch.Record}
		x.Strays = &x.strays
		switch err := read(x); {
		case errors.As(err, new(target.MootError)):
			moot = err
		case err != nil:
			return fmt.Errorf("output %s: %w", branch.Output, err)
		default:
			p.readings = append(p.readings, x)
		}
	}
	if len(p.readings) == 0 {
		return moot
	}
	return nil
}

// prepare only rehearses for a database, whose transaction would otherwise stay open while the others read,
// and could not see their rows.
func (x *reading) prepare(ctx context.Context) (err error) {
	if x.read.Kind != ledger.KindDatabase {
		x.prepared, err = x.Target(x.Env).Prepare(ctx, x.read)
		x.entry = x.read.Entry(x.Name, x.read.Verdict, x.read.Reason)
		return err
	}
	if x.read, err = x.read.Clone(); err != nil {
		return err
	}
	trial := target.Conversion{Env: x.Env, Record: x.read}
	err = trial.KeepRejects(ctx, func(rejected func(ledger.RejectedRow) error) (err error) {
		x.entry, err = x.Target(x.Env).Rehearse(ctx, x.read, rejected)
		return err
	})
	if x.branch.Unread = x.entry.Outcome != ledger.Reject; x.branch.Unread || err != nil {
		return errors.Join(err, trial.RemoveRejects(ctx))
	}
	x.read.Verdict, x.read.Reason, x.read.Question, x.branch.Record = ledger.Reject, x.entry.Reason, x.entry.Question, x.read
	return nil
}

// judge gives the file its verdict, and reports the lines that no output takes.
func (p *preparation) judge(rejected func(ledger.RejectedRow) error) error {
	r := p.Record
	strays, lines := p.findStrays()
	var all convert.RowSet
	var before convert.Strays
	if err := before.Rows.UnmarshalText([]byte(r.Split.Strays)); err != nil {
		return err
	}
	for _, own := range strays {
		if r.Split.Rest {
			own = own.Common(before) // Any other has been dealt with, also by an output that does not read again.
		}
		all = all.With(own.Rows)
		for _, stray := range own.Listed {
			if err := rejected(p.Rejected(stray.Reject)); err != nil {
				return err
			}
		}
	}
	text, err := all.MarshalText()
	r.Split.Strays, r.RowsRead, r.RowsRejected, r.Verdict = string(text), all.Len(), all.Len(), ledger.Processed
	if r.RowsRejected > 0 {
		r.Verdict, r.Reason = ledger.Partial, "no output's format.lines takes "+target.Count(r.RowsRejected, "line")
	}
	for _, x := range p.readings {
		r.Hash = cmp.Or(r.Hash, x.read.Hash)
		for i, part := range x.read.Parts {
			r.Parts[i].Hash = cmp.Or(r.Parts[i].Hash, part.Hash)
		}
	}
	p.dropIdle()
	switch i := slices.IndexFunc(p.readings, func(x *reading) bool { return x.entry.Outcome == ledger.Reject }); {
	case r.Split.Rest:
	case i >= 0:
		r.Verdict, r.Reason = ledger.Reject, "output "+p.readings[i].branch.Output+" rejects the file"
	case r.RowsRejected > 0 && !p.Reject.Threshold.Allows(r.RowsRejected, lines):
		r.Verdict, r.Reason = ledger.Reject, fmt.Sprintf("%s, which is above the threshold of %s", r.Reason, p.Reject.Threshold)
	case r.RowsRejected > 0 && !slices.ContainsFunc(p.readings, func(x *reading) bool { return x.read.RowsRead > 0 }):
		r.Verdict = ledger.Reject
	}
	return err
}

// findStrays gives the lines that all outputs of some members have skipped, and counts all lines of those members.
func (p *preparation) findStrays() (strays []convert.Strays, lines int64) {
	var members []string
	for _, x := range p.readings {
		// One that has found nothing to infer its columns from has counted no line.
		if x.Format.Lines == "" || x.read.Load.Only == "" && x.read.RowsRead+x.read.RowsSkipped == 0 {
			continue
		}
		if i := slices.Index(members, x.Format.Members); i >= 0 {
			strays[i] = strays[i].Common(x.strays)
		} else {
			members, strays, lines = append(members, x.Format.Members), append(strays, x.strays), lines+x.read.RowsRead+x.read.RowsSkipped
		}
	}
	return strays, lines
}

// dropIdle leaves out the outputs that have looked at the stray lines of an earlier attempt, and taken none.
// Their commit would mark those lines as loaded.
func (p *preparation) dropIdle() {
	p.idle = slices.DeleteFunc(slices.Clone(p.readings), func(x *reading) bool { return !x.isIdle() })
	p.readings = slices.DeleteFunc(p.readings, (*reading).isIdle)
}

func (x *reading) isIdle() bool {
	return x.read.Load.Only != "" && x.read.RowsRead == 0 && x.read.Verdict.Loaded()
}

// holdBack rejects the file for an output that would have loaded it.
func (x *reading) holdBack(ctx context.Context, reason string) (err error) {
	if x.entry.Outcome == ledger.Reject || x.entry.Outcome == ledger.Skipped {
		return nil
	}
	if x.prepared != nil {
		err = x.prepared.Lost(ctx)
	}
	reject(x.read, reason)
	x.branch.Record, x.branch.Unread, x.prepared = x.read, false, nil
	return err
}

// reject keeps the record's place in the order, for the files that have to wait for it.
func reject(r *ledger.Record, reason string) {
	r.Verdict, r.Reason, r.RowsRejected, r.Rejects, r.Alter = ledger.Reject, reason, 0, "", nil
	r.Load.Files, r.Load.Rejected, r.Load.Withheld = nil, "", false
}

// each tells the outputs what has become of the record.
func (p *preparation) each(tell func(target.Prepared) error) (err error) {
	for _, x := range p.readings {
		if x.prepared != nil {
			err = errors.Join(err, tell(x.prepared))
		}
	}
	return err
}

// Won implements target.Prepared.
func (p *preparation) Won(ctx context.Context) (bool, error) {
	return false, p.each(func(own target.Prepared) error {
		_, err := own.Won(ctx)
		return err
	})
}

// Lost implements target.Prepared.
func (p *preparation) Lost(ctx context.Context) error {
	err := errors.Join(p.each(func(own target.Prepared) error { return own.Lost(ctx) }), p.RemoveRejects(ctx))
	for _, x := range p.readings {
		if x.prepared == nil && !x.branch.Unread {
			err = errors.Join(err, target.Conversion{Env: x.Env, Record: x.read}.RemoveRejects(ctx))
		}
	}
	p.Warn(ctx, "unused files remain", err)
	return nil
}

// Unknown implements target.Prepared.
func (p *preparation) Unknown(ctx context.Context) error {
	return p.each(func(own target.Prepared) error { return own.Unknown(ctx) })
}
