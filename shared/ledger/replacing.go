package ledger

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// replacing holds, by source name, the outputs that copies under conflict: replace set out to publish.
	replacing = "replacing"
	// mostRivals is how many versions of one source are taken to be under way at once.
	mostRivals = 16
)

func (l *Ledger) replacingFolder(r *Record) store.Folder {
	return l.folder(replacing).Sub(Digest(r.Source.URL()))
}

// NoteReplacing says that the attempt is about to publish its outputs.
func (l *Ledger) NoteReplacing(ctx context.Context, r *Record) error {
	return put(ctx, l.replacingFolder(r), r.fileName(), r.Delivery.Outputs, store.Condition{})
}

// RivalOutputs returns what the latest other attempts at a source of the same name set out to publish.
func (l *Ledger) RivalOutputs(ctx context.Context, r *Record) ([]Output, error) {
	folder := l.replacingFolder(r)
	var rivals []store.Object
	for found, err := range keys(ctx, folder, "", nil) {
		if err != nil {
			return nil, err
		}
		if found.key != r.Key {
			rivals = append(rivals, found.object)
		}
	}
	slices.SortStableFunc(rivals, func(a, b store.Object) int { return b.Modified.Compare(a.Modified) })
	var all []Output
	for _, rival := range rivals[:min(len(rivals), mostRivals)] {
		outputs, err := get[[]Output](ctx, folder, rival.Key)
		if err != nil {
			return nil, err
		}
		if outputs != nil {
			all = append(all, *outputs...)
		}
	}
	return all, nil
}
