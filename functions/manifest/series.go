package manifest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Deliveries whose parts have the same names are a series. Where a manifest states no sizes, only times tell its parts
// from those of the deliveries beside it, so a note has the series' last manifest.

// A part may lie apart from its manifest by a share of the time since that one, within these bounds.
const leastDistance, mostDistance = 15 * time.Minute, 12 * time.Hour

// seriesOf names the note.
func seriesOf(parts []store.Object) string {
	keys := []string{""}
	for _, part := range parts {
		keys = append(keys, part.Key)
	}
	slices.Sort(keys)
	return ledger.Digest(keys...)
}

func noteSeries(ctx context.Context, f *flow.Flow, series string, manifest ledger.File) error {
	return f.Ledger.NoteManifest(ctx, &ledger.Plan{Digest: series, Source: manifest})
}

// NoteWait begins a series with a manifest that waits, unless there is an earlier one: its delivery may never be whole.
func (o *Outlook) NoteWait(ctx context.Context, f *flow.Flow) error {
	if o.series == "" {
		return nil
	}
	last, err := f.Ledger.LastManifest(ctx, o.series)
	if last.Key != "" || err != nil {
		return err
	}
	return noteSeries(ctx, f, o.series, o.Source)
}

// doubtParts keeps a manifest from joining the parts of two deliveries, after one of them has lacked a part.
func (l *look) doubtParts(ctx context.Context, names []named, objects []store.Object) error {
	var unsized []store.Object
	for i, object := range objects {
		if names[i].size == nil {
			unsized = append(unsized, object)
		}
	}
	after := func(part store.Object) time.Duration { return part.Modified.Sub(l.Source.Modified) }
	slices.SortFunc(unsized, func(a, b store.Object) int { return a.Modified.Compare(b.Modified) })
	follows := slices.ContainsFunc(objects, func(part store.Object) bool { return after(part) > 0 })
	if !follows || !slices.ContainsFunc(unsized, func(part store.Object) bool { return after(part).Abs() > leastDistance }) {
		return nil
	}
	last, err := l.flow.Ledger.LastManifest(ctx, l.series)
	period := l.Source.Modified.Sub(last.Modified).Abs()
	if last.Key == "" || period == 0 || last.Key != l.Source.Key && period < leastDistance {
		return err
	}
	const ifOne = ": if all its parts are of one delivery, have the manifest sent again"
	if latest := unsized[len(unsized)-1]; after(latest) > max(leastDistance, min(period/2, mostDistance)) {
		// The next manifest ends this wait.
		l.Wait.Reason = fmt.Sprintf("it waits to be written again, since its part %s is so much newer that it may be the next delivery's"+ifOne, latest.Key)
		return nil
	}
	// The delivery that has left a part behind lies between the two manifests, so the period is twice the sender's.
	for _, part := range unsized {
		if -after(part) > max(leastDistance, min(period/4, mostDistance)) {
			l.await(part, flow.Wait{Reason: fmt.Sprintf("it waits for a new %s, since the one that is there is so much older that it may be an earlier delivery's"+ifOne, part.Key)})
		}
	}
	return nil
}
