package inbox

import (
	"context"
	"errors"
	"slices"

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
func Preview(ctx context.Context, f *flow.Flow) (Outlook, error) {
	underWay, err := allUnderWay(ctx, f)
	if err != nil {
		return Outlook{}, err
	}
	return preview(ctx, f, underWay, false)
}

// UnderWay holds the arrivals that have one of a flow's markers, or one in any of its outputs.
func UnderWay(ctx context.Context, f *flow.Flow, markers []ledger.Waiting) (map[ledger.ID]bool, error) {
	underWay := map[ledger.ID]bool{}
	for _, output := range f.OutputFlows {
		own, err := output.Ledger.AllMarkers(ctx)
		if err != nil {
			return nil, err
		}
		markers = slices.Concat(markers, own)
	}
	for _, waiting := range markers {
		underWay[waiting.ID] = true
	}
	return underWay, nil
}

func allUnderWay(ctx context.Context, f *flow.Flow) (map[ledger.ID]bool, error) {
	markers, err := f.Ledger.AllMarkers(ctx)
	if err != nil {
		return nil, err
	}
	return UnderWay(ctx, f, markers)
}

// Unread returns the files in the source that have neither a marker nor history, whatever they wait
// for. So a merge's newer files wait for one that is young or open, or lacks its control file.
func Unread(ctx context.Context, f *flow.Flow) ([]ledger.File, error) {
	if f.Source == nil {
		return nil, nil
	}
	// An output also waits for those that its flow is still reading.
	underWay := map[ledger.ID]bool{}
	var err error
	if f.Whole != nil {
		f = f.Whole
	} else if underWay, err = allUnderWay(ctx, f); err != nil {
		return nil, err
	}
	found, err := preview(ctx, f, underWay, true)
	files := make([]ledger.File, len(found.Ready))
	for i, object := range found.Ready {
		files[i] = ledger.File{Folder: found.Source.URL(""), Object: object}
	}
	return files, err
}

func preview(ctx context.Context, f *flow.Flow, underWay map[ledger.ID]bool, eager bool) (found Outlook, _ error) {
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
