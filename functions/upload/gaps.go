package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// withoutGaps refuses a reload of several files if the archive lacks some whose rows should stand. With force it leaves those out.
func withoutGaps(ctx context.Context, f *flow.Flow, ids []ledger.ID, force bool) ([]ledger.ID, error) {
	if len(ids) < 2 {
		return ids, nil
	}
	lacking := make([]bool, len(ids))
	err := f.Each(len(ids), func(i int) (err error) {
		lacking[i], err = lacksCopy(ctx, f, ids[i])
		return err
	})
	if err != nil || !slices.Contains(lacking, true) {
		return ids, err
	}
	survey, err := f.Survey(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	var whole, gaps []ledger.ID
	for i, id := range ids {
		if !lacking[i] {
			whole = append(whole, id)
		} else if file, _ := survey.Of(id); file.State != ledger.Replaced && file.State != ledger.Undone {
			gaps = append(gaps, id)
		}
	}
	if len(gaps) == 0 {
		return whole, nil
	}
	gap := fmt.Sprintf("the archive no longer has %d of the %s, such as %s", len(gaps), target.Count(len(ids), "file"), gaps[0])
	if !force {
		return nil, errors.New("nothing has changed, since " + gap + ", and a rebuilt table would lack their rows: give a later --since, " +
			"or add --force to go on without them, which also brings back rows that were deleted from the others")
	}
	f.Warn(ctx, "files are left out of the reload", errors.New(gap))
	return whole, nil
}

// lacksCopy reports whether a file's copy has expired, or is gone from where history has it.
func lacksCopy(ctx context.Context, f *flow.Flow, id ledger.ID) (bool, error) {
	story, err := f.Ledger.Story(ctx, id)
	for _, e := range slices.Backward(story) {
		if e.ArchivedTo == "" && e.Expired.IsZero() {
			continue
		}
		r, err := f.Ledger.Record(ctx, e.Key())
		if r == nil || e.ArchivedTo == "" {
			return r != nil, err
		}
		archive, _, err := archivedCopy(ctx, f, r, e.ArchivedTo)
		for i := 0; i < len(r.Parts) && err == nil; i++ {
			_, err = archive.Stat(ctx, e.Outcome.Folder()+"/"+r.Parts[i].ArchiveName)
		}
		if errors.Is(err, store.ErrNotFound) {
			return true, nil
		}
		return false, err
	}
	return false, err
}
