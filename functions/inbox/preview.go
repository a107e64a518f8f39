package inbox

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Waiting is a file that is left in the source for now.
type Waiting struct {
	File ledger.File
	flow.Wait
}

// Outlook is what a listing would find.
type Outlook struct {
	Source store.Folder
	// Ready would be picked up. Unfinished would be, if their senders were known to be done.
	Ready      []store.Object
	Unfinished []Waiting
}

// Preview says what a flow's next listing would find. It changes nothing.
// Files come together with an error if only a part of the source could be read.
func Preview(ctx context.Context, f *flow.Flow) (Outlook, error) { return preview(ctx, f, false) }

// Unread returns the files in the source that have neither a marker nor history, whatever they wait
// for. So a merge's newer files wait for one that is young or open, or lacks its control file.
func Unread(ctx context.Context, f *flow.Flow) ([]ledger.File, error) {
	if f.Source == nil {
		return nil, nil
	}
	found, err := preview(ctx, f, true)
	files := make([]ledger.File, len(found.Ready))
	for i, object := range found.Ready {
		files[i] = ledger.File{Folder: found.Source.URL(""), Object: object}
	}
	return files, err
}

func preview(ctx context.Context, f *flow.Flow, eager bool) (found Outlook, _ error) {
	markers, err := f.Ledger.AllMarkers(ctx)
	if err != nil {
		return found, err
	}
	underWay := map[ledger.ID]bool{}
	for _, waiting := range markers {
		underWay[waiting.ID] = true
	}
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return found, err
	}
	listed, err := Listing{UnderWay: underWay, Emit: func(_ context.Context, batch []store.Object) error {
		found.Ready = append(found.Ready, batch...)
		return nil
	}}.pass(ctx, f, eager)
	found.Source, found.Unfinished = source, listed.Unfinished
	return found, errors.Join(err, listed.Problems)
}
