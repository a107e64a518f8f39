package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/quoted"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

const expiryName = "expiry.json"

// Expiry is a note of how far archive.retention has come. Losing it costs only time.
type Expiry struct {
	// Finished is when a pass last came to its end.
	Finished time.Time `json:"finished,omitzero"`
	// Through is the time up to which files have had their turn, and Left are those of them that need another.
	Through time.Time `json:"through,omitzero"`
	Left    []ID      `json:"left,omitempty"`
}

// Expiry returns the zero value for a flow that has none.
func (l *Ledger) Expiry(ctx context.Context) (Expiry, error) {
	return getNote[Expiry](ctx, l.folder(state), expiryName)
}

// SaveExpiry overwrites the note.
func (l *Ledger) SaveExpiry(ctx context.Context, note Expiry) error {
	return put(ctx, l.folder(state), expiryName, note, store.Condition{})
}

// Between returns the files whose Time is from one time to before another, oldest first.
func (s *Survey) Between(from, before time.Time) (files []Standing) {
	for i := range s.files {
		if at := s.files[i].time(); !at.Before(from) && at.Before(before) {
			files = append(files, s.files[i].export())
		}
	}
	slices.SortFunc(files, func(a, b Standing) int { return a.Time.Compare(b.Time) })
	return files
}

// EndedAt returns when an attempt's history was written, which is long after its Time if it was blocked.
func (l *Ledger) EndedAt(ctx context.Context, key Key) (time.Time, error) {
	object, err := l.folder(history).Stat(ctx, key.dated())
	return object.Modified, err
}

// Forget takes all that a file said out of an ended attempt, and leaves its names, counts and hashes. It is the one
// change that facts undergo. History goes last, since e.Expired says that nothing is left.
func (l *Ledger) Forget(ctx context.Context, r *Record, e Entry) error {
	if r.IsDelivery() {
		if err := l.DropKeptParts(ctx, r.ID); err != nil {
			return err
		}
	}
	err := errors.Join(l.DropKept(ctx, r.ID), l.ClearFailure(ctx, r.ID), l.Sent(ctx, r.Key))
	if r.Rejects != "" {
		err = errors.Join(err, l.Rejects().Delete(ctx, r.Rejects, ""))
	}
	if err == nil {
		r.forget()
		err = put(ctx, l.folder(records), r.dated(), r, store.Condition{})
	}
	if err != nil {
		return err
	}
	e.forget()
	return put(ctx, l.folder(history), r.dated(), e, store.Condition{})
}

func (e *Entry) forget() {
	e.Reason, e.Warnings, e.Question = blank(e.Reason), quoted.BlankAll(e.Warnings, nil), blankQuestion(e.Question)
	for i := range e.Outputs {
		e.Outputs[i].forget()
	}
}

func (r *Record) forget() {
	r.Reason, r.Warnings, r.Question = blank(r.Reason), quoted.BlankAll(r.Warnings, nil), blankQuestion(r.Question)
	r.Flaw = blank(r.Flaw)
	if r.Control != nil {
		r.Control.Text = ""
	}
	if r.Split != nil {
		for _, branch := range r.Split.Branches {
			branch.Record.forget()
		}
	}
	if r.Load == nil {
		return
	}
	for i := range r.Load.Files {
		r.Load.Files[i].Stats, r.Load.Files[i].Partition = "", nil
	}
}

func blank(text string) string { return quoted.Blank(text, nil) }

func blankQuestion(q *question.Question) *question.Question {
	if q == nil {
		return nil
	}
	return q.Reworded(blank)
}
