package mode

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// File is one attempt while its input is read.
type File struct {
	target.Conversion
	// Snapshot is the table that the file is checked against, or nil if there is none yet.
	Snapshot   *delta.Snapshot
	Comparison *target.Comparison
	// Copies are the files of its content under other names.
	Copies []target.Earlier
	// Forecast, unless nil, is what a commit would make of it.
	Forecast *ledger.Entry
	Convert  target.Convert
}

// WithholdIfKnown writes no rows for a file that the log has already.
func (f *File) WithholdIfKnown() {
	if r := f.Record; r.Action == "" && txn.Of(f.Snapshot).Has(r.Load.AppID) {
		f.Withhold()
	}
}

// Screen holds a file against those of its name, with ask. If there is no question, it finds the rejects that the file mends.
func (f *File) Screen(ctx context.Context, ask func(context.Context, *File, ledger.Namesakes) (*question.Question, error)) error {
	r := f.Record
	if r.Action != "" {
		return nil
	}
	if !HasRows(r) || r.Load.Withheld {
		r.Closes = []ledger.ID{}
		return nil
	}
	note, err := f.Namesakes(ctx, r)
	if err != nil {
		return err
	}
	q, err := f.AskOfLackingParts(ctx, note)
	if q == nil && err == nil {
		q, err = ask(ctx, f, note)
	}
	switch {
	case err != nil:
	case q != nil:
		f.Ask(q)
	case f.Table.Resend != config.ResendReplace:
		err = f.Comparison.CloseMended(ctx, note)
	}
	return err
}
