package list

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/listing"
	"github.com/lakedrop/lakedrop/shared/store"
)

// announcer puts a listed marker for each new file.
type announcer struct {
	flow        *flow.Flow
	source      store.Folder
	awaitGrowth bool
	before      func([]ledger.File)
	// underWay, unless nil, learns of the files announced.
	underWay map[ledger.ID]bool
	// listed is kept only for a flow that stores its listings.
	listed []store.Object
}

func (a *announcer) announce(ctx context.Context, batch []store.Object) error {
	f := a.flow
	if a.awaitGrowth {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(growthWait):
		}
	}
	files := make([]ledger.File, len(batch))
	for i, object := range batch {
		files[i] = ledger.File{Folder: a.source.URL(""), Object: object}
	}
	f.Ledger.Cache().Survey(ctx, files)
	if a.before != nil {
		a.before(files)
	}
	marked := make([]ledger.ID, len(batch))
	err := f.Each(len(batch), func(i int) error {
		file := files[i]
		if a.awaitGrowth {
			now, err := a.source.Stat(ctx, file.Key)
			if errors.Is(err, store.ErrNotFound) || err == nil && now.Version != file.Version {
				return nil
			} else if err != nil {
				return err
			}
		}
		key := ledger.Key{ID: file.ID(), Attempt: 1}
		if err := f.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Listed, Key: key}, file); err != nil {
			return err
		}
		f.Report(ctx, flow.Event{Step: step, Key: key, Source: file.URL()})
		marked[i] = key.ID
		return nil
	})
	for i, id := range marked {
		if id != "" && a.underWay != nil {
			a.underWay[id] = true
		}
		if id != "" && f.Source.Listing != nil {
			a.listed = append(a.listed, batch[i])
		}
	}
	return err
}

// keepListing stores what was announced as one file, if the flow asks for that.
func (a *announcer) keepListing(ctx context.Context) error {
	if len(a.listed) == 0 {
		return nil
	}
	settings := a.flow.Source.Listing
	folder, err := a.flow.Set.Folder(ctx, settings.URL)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%s-%.8s%s", a.flow.Name, time.Now().UTC().Format("20060102T150405Z"), uuid.NewString(), listing.Extension(settings.Format))
	draft, err := folder.Create(ctx, name, store.DraftOptions{})
	if err != nil {
		return err
	}
	if err := listing.Write(draft, settings.Format, settings.Template, listing.Entries(a.source, a.listed)); err != nil {
		return errors.Join(err, draft.Discard(ctx))
	}
	return draft.Publish(ctx, store.Condition{})
}
