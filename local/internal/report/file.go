package report

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// File is a file as it stands now. Its Entry is the line of history that says why, with the outcome and the rows of all its attempts.
type File struct {
	ledger.Entry
	Standing ledger.Standing

	flow   *flow.Flow
	survey *ledger.Survey
}

// ReadFile completes what a flow's survey says of a file.
func ReadFile(ctx context.Context, f *flow.Flow, survey *ledger.Survey, s ledger.Standing) (*File, error) {
	read := func(key ledger.Key) (*ledger.Entry, error) {
		e, err := f.Ledger.History(ctx, key)
		if e == nil && err == nil {
			err = fmt.Errorf("the history of %s has been deleted meanwhile", key.ID)
		}
		return e, err
	}
	e, err := read(s.Key)
	if err != nil {
		return nil, err
	}
	if s.RejectedIn != s.Attempt {
		loaded, err := read(ledger.Key{ID: s.ID, Attempt: s.RejectedIn})
		if err != nil {
			return nil, err
		}
		e.RejectsAt, e.TableVersion = loaded.RejectsAt, loaded.TableVersion
		if e.Question == nil {
			e.Reason = "no more rows were loaded: " + e.Reason
		}
	}
	e.Outcome, e.Time, e.RowsLoaded, e.RowsRejected = s.Outcome, s.Time, s.RowsLoaded, s.RowsRejected
	return &File{Entry: *e, Standing: s, flow: f, survey: survey}, nil
}

// Unanswered returns a line of history whose reason, if it is a question, has only the evidence.
// Its answers may do harm once the file has moved on, so they are left to Advice.
func Unanswered(e ledger.Entry) ledger.Entry {
	if e.Question != nil {
		e.Reason, e.Question = e.Question.Evidence, nil
	}
	return e
}

// Why is the reason for its state, without advice.
func (f *File) Why() string { return Unanswered(f.Entry).Reason }

// CountsRows is false for a file that was copied as it is.
func (f *File) CountsRows() bool { return f.flow.Copy == nil || f.RowsRead > 0 }

// gone reports whether there is nothing at a URL of history, or another version than one that is given.
// It is false in doubt, as for someone who may not read the archive.
func (f *File) gone(ctx context.Context, url, version string) bool {
	if url == "" {
		return true
	}
	file, err := f.flow.Set.Folder(ctx, f.flow.Origins.Locate(ctx, url))
	if err != nil {
		return false
	}
	object, err := file.Parent().Stat(ctx, path.Base(file.Location().Key))
	return errors.Is(err, store.ErrNotFound) || err == nil && version != "" && object.Version != version
}
