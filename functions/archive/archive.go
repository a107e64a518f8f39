// Package archive is the third function. It moves a source to processed/, partial/ or reject/,
// sends the notification, and writes the line of history.
package archive

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	step = "archive"

	// pauseEvery breaks the loop of a file that is superseded over and over, until its event comes again.
	pauseEvery = 10
)

// Settled handles a settled marker.
func Settled(ctx context.Context, f *flow.Flow, key ledger.Key) error {
	ref := ledger.Ref{Stage: ledger.Settled, Key: key}
	marker, err := f.Ledger.Cache().Marker(ctx, ref)
	if marker == nil {
		return f.Fail(ctx, step, key.ID, "", err)
	}
	return f.Guard(ctx, step, key.ID, marker.Source.URL(), func() error {
		if marker.Settlement == nil {
			return errors.New("its settled marker holds no outcome")
		}
		if err := finish(ctx, f, *marker.Settlement); err != nil {
			return err
		}
		return unmark(ctx, f, ref)
	})
}

func finish(ctx context.Context, f *flow.Flow, s ledger.Settlement) error {
	ended, err := f.Ledger.History(ctx, s.Entry.Key())
	if err != nil {
		return err
	}
	if ended == nil {
		e, err := end(ctx, f, s)
		if err != nil {
			return err
		}
		if e.Outcome == ledger.Superseded && e.Attempt%pauseEvery == 0 {
			return fmt.Errorf("attempt %d was superseded too, so the next one waits: %s", e.Attempt, e.Reason)
		}
		ended = &e
	}
	// The rest must come after history, so a crash here is made good by the marker, which still stands.
	if name := s.Move.Rejects; name != "" && ended.RejectsAt != f.Ledger.Rejects().URL(name) {
		if err := f.Ledger.Rejects().Delete(ctx, name, ""); err != nil {
			return err
		}
	}
	if ended.Outcome == ledger.Superseded {
		return f.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Listed, Key: ended.Key().Next()}, s.Move.Source)
	}
	if f.Whole != nil {
		// Under a name of its own, so that a call which has seen this output unfinished does not remove it.
		wake := ledger.Ref{Stage: ledger.Listed, Key: ended.Key(), Part: f.OutputName()}
		return f.Whole.Ledger.Mark(ctx, wake, s.Move.Source)
	}
	return dropKept(ctx, f, *ended)
}

// end moves the file, and returns the line of history that stands.
func end(ctx context.Context, f *flow.Flow, s ledger.Settlement) (ledger.Entry, error) {
	e := &s.Entry
	if s.Move.Rejects != "" && e.RowsRejected > 0 {
		e.RejectsAt = f.Ledger.Rejects().URL(s.Move.Rejects)
	}
	var err error
	switch {
	case e.Outcome == ledger.Superseded: // Its source stays where it is, for the next attempt.
	case s.Move.Archive != "":
		err = move(ctx, f, s.Move, e)
	default:
		err = keep(ctx, f, s.Move, e)
	}
	if err != nil {
		return *e, err
	}
	return f.End(ctx, step, *e, s.Took)
}
