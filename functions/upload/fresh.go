package upload

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// errNotFresh ends the attempt at a file that was taken for new, and has turned out to have a record.
var errNotFresh = errors.New("the file has been read before")

// look describes the file of an event. Where it is likely to be read at once, the same request brings a small one along.
func look(ctx context.Context, f *flow.Flow, source store.Folder, key string) (_ context.Context, _ store.Object, found bool, _ error) {
	if f.JustAppends() && f.Source.Control == nil && f.Source.MinAge == 0 {
		return source.FindToRead(ctx, key)
	}
	object, found, err := source.Find(ctx, key)
	return ctx, object, found, err
}

// advanceFresh is advance for a file in the source. A small one that has not been moved to the archive is almost
// always new, so it is read without a look for records, and the record's put-if-absent tells if it was not.
// That is the race of two uploads: the loser deletes its files, and here it then goes on from the records.
func advanceFresh(ctx context.Context, f *flow.Flow, source store.Folder, file ledger.File) (ledger.Key, error) {
	if source.Holds(ctx, file.Key, file.Version) {
		f.Ledger.Cache().Uploaded(file, store.HeldAge(ctx))
		if f.Archive != nil {
			first := newAttempt(f, file, nil)
			first.presumed = true
			if key, err := first.run(ctx); !errors.Is(err, errNotFresh) {
				return key, err
			}
		}
	}
	return advance(ctx, f, ledger.Move{Source: file}, ledger.Given{}, f.Archive != nil)
}
