package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// ErrUnknownID means that the flow has no record of the arrival.
var ErrUnknownID = errors.New("no file has that id")

func (a attempt) replay(ctx context.Context, file story, q Request) (Answer, error) {
	if q.Given.Restart.By != "" {
		return a.replayAfresh(ctx, file, q)
	}
	last, ended := file.standing()
	switch {
	case ended.Outcome == ledger.Undone || ended.Outcome == ledger.Dismissed:
		return Answer{}, moot("it is %s", ended.Outcome)
	case ended.Outcome == ledger.Skipped && last.Load != nil:
	case ended.Outcome != ledger.Reject && ended.Outcome != ledger.Partial:
		return Answer{}, nil
	}
	r := a.record
	a.replayLike(last, ledger.Request{Force: q.Force})
	if ended.Outcome == ledger.Partial && r.Load != nil {
		r.Load.Only = last.Load.Rejected
	}
	if a.flow.Source == nil && last.Load != nil && last.Load.Write != nil && !a.flow.Ordered() {
		return Answer{}, errors.New("it was to replace rows, and would now only add its own: give the --mode or --resend that load had")
	}
	if err := a.checkResend(q.Given.Resend); err != nil {
		return Answer{}, err
	}
	if r.Load != nil {
		r.Load.Repeats = ended.Repeats
		if ended.Question != nil && ended.Question.Key == question.Duplicates {
			r.Load.Identity = "" // It has loaded nothing under the old key, and the answer may be another.
		}
	}
	return a.readAgain(ctx, file, q)
}

// checkResend refuses an answer about one file that the flow has no use for.
func (a attempt) checkResend(resend config.Resend) error {
	switch {
	case resend == "":
	case a.record.Load == nil, a.flow.Ordered() && (!a.flow.Writing().ByKey() || resend == config.ResendReplace):
		return &config.Error{Message: fmt.Sprintf("--resend %s is for a flow whose files only add rows", resend)}
	case resend == config.ResendReplace && a.record.Load.Only != "":
		return errors.New("its good rows are in the table, and the rest of a file replaces no other: undo the other file, and replay this one")
	}
	return nil
}

// replayLike makes the attempt a replay or a reload of the same rows, from the same place, as r.
func (a attempt) replayLike(r *ledger.Record, q ledger.Request) {
	q.Replay = true
	if a.record.Request = q; a.whole == nil {
		a.record.From = r.From
	}
	if a.record.Load != nil && r.Load != nil {
		a.record.Load.Only, a.record.Load.FileRows = r.Load.Only, r.Load.FileRows
		a.record.Load.Repeats = r.Load.Repeats
		if q.Action == ledger.Reload {
			a.record.Load.Replaces = r.Load.Replaces
		}
	}
}

// findInput points the attempt at the newest copy that any attempt left in the archive. If none did,
// the file has to be where it was last read, or to have a copy in the work area.
func (a attempt) findInput(ctx context.Context, file story) error {
	for i, ended := range slices.Backward(file.ended) {
		if ended.ArchivedTo != "" {
			return a.readFrom(ctx, file.records[i], ended.ArchivedTo)
		}
		if !ended.Expired.IsZero() {
			return fmt.Errorf("archive.retention deleted its copy on %s", ended.Expired.Format(time.DateOnly))
		}
	}
	if a.record.IsDelivery() {
		return nil // The manifest is needed no more.
	}
	input := a.record.Input()
	there, err := a.flow.Set.Present(ctx, input)
	if there || err != nil {
		return err
	}
	moved := input
	if moved.Folder = a.flow.Origins.Locate(ctx, input.Folder); moved.Folder != input.Folder {
		if there, err = a.flow.Set.Present(ctx, moved); there || err != nil {
			a.record.From = &moved
			return err
		}
	}
	if a.record.From, err = a.flow.Ledger.KeptCopy(ctx, a.record.ID); a.record.From != nil || err != nil {
		return err
	}
	return fmt.Errorf("%s was not archived, and has changed or gone since", moved.URL())
}

// archivedCopy finds the copy that r left in the archive, which may have moved since.
func archivedCopy(ctx context.Context, f *flow.Flow, r *ledger.Record, archivedTo string) (archive store.Folder, from ledger.File, err error) {
	if archive, err = f.Set.Folder(ctx, r.Archive); err != nil {
		return archive, from, err
	}
	key := archivedTo[len(ledger.File{Folder: archive.URL("")}.URL()):]
	if today := f.Origins.Locate(ctx, archivedTo); today != archivedTo && strings.HasSuffix(today, key) {
		if archive, err = f.Set.Folder(ctx, strings.TrimSuffix(today, key)); err != nil {
			return archive, from, err
		}
	}
	from.Folder = archive.URL("")
	from.Object, err = archive.Stat(ctx, key)
	return archive, from, err
}

// readFrom points the attempt at that copy.
func (a attempt) readFrom(ctx context.Context, r *ledger.Record, archivedTo string) error {
	archive, from, err := archivedCopy(ctx, a.flow, r, archivedTo)
	if err != nil {
		return err
	}
	// Row numbers and the duplicate key mean nothing for other bytes.
	if same, err := ledger.Matches(ctx, archive, from.Object, r.Source.Size, r.OwnHash()); err != nil {
		return err
	} else if !same {
		return fmt.Errorf("%s is no longer what arrived, so drop it in the source as a new file: %w", archivedTo, store.ErrChanged)
	}
	a.record.From = &from
	return nil
}
