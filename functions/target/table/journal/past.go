package journal

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Past is target.Past for one state of a Delta table.
type Past struct {
	*Planner
	// Since leaves out the files that the attempt was compared with when it was read.
	Since bool
}

// PastAt takes a nil snapshot for a table that does not exist. Its Txns may be given a commit on top of that.
func PastAt(env mode.Env, s *delta.Snapshot, r *ledger.Record) *Past {
	return &Past{Planner: lookAt(env, s, r)}
}

// Comparison is for a record that is stored already, so it works on a copy.
func (p *Past) Comparison() *target.Comparison {
	r := *p.Record
	r.Load = new(*r.Load)
	conversion := target.Conversion{Env: p.Env.Env, Record: &r}
	if p.Table != nil {
		conversion.Settings = p.Table.Loading
	}
	conversion.Settings.Duplicates = r.Load.Compared.Duplicates
	return &target.Comparison{Conversion: conversion, Past: p, Layout: r.Load.Layout, Written: p.Written(&r)}
}

// WhyNoRest is the journal's, for an appended file.
func (p *Past) WhyNoRest(ctx context.Context) (string, error) {
	j, err := p.journalOf(ctx, loneGroupOf(p.Record.ID), p.Record.ID)
	if err != nil {
		return "", err
	}
	return j.WhyNoRest(p.Record), nil
}

// Printed implements target.Past.
func (p *Past) Printed() bool { return p.Since || p.Snapshot == nil || p.Txns.IsSet(txn.Printed) }

// Holders implements target.Past.
func (p *Past) Holders(ctx context.Context, digest string) iter.Seq2[target.Earlier, error] {
	var seen int64
	if load := p.Record.Load; p.Since && digest == load.Fingerprint.Name {
		seen = load.Compared.Names
	} else if p.Since {
		seen = load.Compared.Contents
	}
	return func(yield func(target.Earlier, error) bool) {
		for at, gone := range p.Txns.Holders(digest, seen) {
			if gone != txn.Undone {
				if !yield(p.resolve(ctx, at, digest, gone == txn.Replaced)) {
					return
				}
			} else if id, err := lookAt(p.Env, p.Snapshot, p.Record).cameBack(ctx, at.Prefix()); id != "" || err != nil {
				e := target.Earlier{ID: id, Back: true}
				if err == nil {
					e.Records, err = p.Ledger.Records(ctx, id)
				}
				if !yield(e, err) {
					return
				}
			}
		}
	}
}

// resolve finds a pointer's records, unless they are another flow's or have been pruned.
func (p *Past) resolve(ctx context.Context, at txn.Pointer, digest string, replaced bool) (target.Earlier, error) {
	unknown := target.Earlier{ID: ledger.ID(at.Prefix()), Late: at.Late(), Replaced: replaced}
	if txn.PointerTo(p.Record.ID) == at&^1 {
		return target.Earlier{ID: p.Record.ID}, nil
	}
	ids, err := p.Ledger.StartingWith(ctx, at.Prefix())
	for _, id := range ids {
		e := target.Earlier{ID: id, Late: at.Late(), Replaced: replaced}
		if e.Records, err = p.Ledger.Records(ctx, id); err == nil {
			e.Loads, err = p.Loads(ctx, e.Records)
		}
		for _, r := range e.Records {
			if f := cmp.Or(r.Load, &ledger.Load{}).Fingerprint; f != nil && (f.Name == digest || f.Content == digest) && (replaced || len(e.Loads) > 0) {
				return e, err
			}
		}
		if err != nil {
			break
		}
	}
	return unknown, err
}

// Loads implements target.Past. Of versions that replace each other it knows only that they have loaded.
func (p *Past) Loads(_ context.Context, records []*ledger.Record) ([]*ledger.Record, error) {
	return target.Loads(records, func(r *ledger.Record) (bool, error) {
		version, found := p.Txns(r.Load.AppID)
		if r.Load.Mode == ledger.Replace && !found {
			_, found = p.Txns(target.AppID(r.Load.Identity))
			version = txn.Versioned
		}
		_, freed := p.Txns(txn.FreedPrefix + r.Load.AppID)
		own := version == r.TxnVersion() || version == txn.Versioned && r.Load.Mode != ledger.Append
		return found && own && !freed && !p.Txns.IsSet(txn.Gone(r.ID)), nil
	})
}

// Ways implements target.Past. A file's own data files are the quickest, and outlast a compaction until the next vacuum.
func (p *Past) Ways(file target.Earlier, bytes repeat.Way) []repeat.Way {
	compacted := func(ctx context.Context, start func() repeat.Visit) error {
		if p.Snapshot == nil {
			return repeat.ErrUnreadable
		}
		rows, err := p.Snapshot.ScanOrigin(ctx, string(file.ID), start())
		for _, r := range file.Loads {
			rows -= r.RowsRead - r.RowsRejected
		}
		if err == nil && (rows < 0 || rows == 0 && len(file.Loads) == 0) {
			return repeat.ErrUnreadable
		}
		return err
	}
	if len(file.Loads) == 0 {
		return []repeat.Way{compacted}
	}
	if file.Loads[0].Load.Mode.ByKey() {
		return []repeat.Way{bytes, p.mergedRows(file)}
	}
	if p.hasBecomeText(file.Loads[0]) {
		return []repeat.Way{bytes, p.Written(file.Loads...), compacted}
	}
	return []repeat.Way{p.Written(file.Loads...), bytes, compacted}
}

// hasBecomeText reports whether any of an attempt's values are now strings, which only its own bytes spell as the sender does.
func (p *Past) hasBecomeText(r *ledger.Record) bool {
	was, now := r.Load.Layout.Fields, p.layoutOf(r).Fields
	for i := range was {
		if now[i].Retyped() && slices.ContainsFunc(schema.Differences("", was[i].Type, now[i].Type), func(d schema.Retype) bool { return d.To.Kind == schema.String }) {
			return true
		}
	}
	return false
}

// Written reads the data files of some attempts.
func (p *Past) Written(attempts ...*ledger.Record) repeat.Way {
	return func(ctx context.Context, start func() repeat.Visit) error {
		visit := start()
		for _, r := range attempts {
			folder, err := p.Stores.Folder(ctx, p.Origins.Locate(ctx, r.Load.Table))
			if err == nil {
				err = delta.ScanWritten(ctx, folder, r.Load.Files, p.layoutOf(r), r.Load.Mode.ByKey(), visit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// layoutOf gives the columns of an attempt's data files as they have become, so that equal rows are still found equal.
func (p *Past) layoutOf(r *ledger.Record) schema.Layout {
	return r.Load.Layout.Following(p.Record.Load.Layout.Fields)
}

// mergedRows reads the rows that a file inserted and updated, as its commits wrote them.
func (p *Past) mergedRows(file target.Earlier) repeat.Way {
	return func(ctx context.Context, start func() repeat.Visit) error {
		folder, err := p.Stores.Folder(ctx, p.Record.Load.Table)
		if err != nil {
			return err
		}
		visit := start()
		for _, commit := range p.Snapshot.Commits(txn.MergePrefix+p.Name+":"+string(file.ID)+":", -1) {
			entry, err := p.Snapshot.Entry(ctx, commit)
			if errors.Is(err, delta.ErrCleanedUp) {
				return repeat.ErrUnreadable
			}
			var files []schema.DataFile
			for _, add := range entry.Adds {
				if _, _, all := originsOf(add, map[string]bool{string(file.ID): true}); all {
					files = append(files, add.DataFile)
				}
			}
			if err == nil {
				err = delta.ScanWritten(ctx, folder, files, p.layoutOf(file.Loads[0]), false, visit)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Irreplaceable implements target.Past.
func (p *Past) Irreplaceable(ctx context.Context, file target.Earlier) (string, error) {
	if p.Since {
		return "", nil // It may be in the commit under way. Its replay looks again.
	}
	pl, err := p.decide(ctx, func(ctx context.Context, p *Planner) (*Plan, error) { return p.Displace(ctx, p.Append(), file.ID) })
	if target.IsRefusal(err) || err == nil && len(pl.Displaced) == 0 {
		return "delete that file's rows with another engine, since lakedrop cannot find or remove them in this table", nil
	}
	return "", err
}
