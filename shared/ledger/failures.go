package ledger

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	failures = "failures"

	// wholeFlow names the failure that belongs to no one file.
	wholeFlow = "flow"
)

// Failure is the last error that kept a file, or with no ID a flow's listing, from going on.
type Failure struct {
	ID     ID        `json:"id,omitempty"`
	Source string    `json:"source,omitempty"`
	Step   string    `json:"step"`
	Error  string    `json:"error"`
	Time   time.Time `json:"time"`
}

func failureName(id ID) string {
	return string(cmp.Or(id, wholeFlow)) + ".json"
}

// NoteFailure keeps the cause for status to show.
func (l *Ledger) NoteFailure(ctx context.Context, f Failure) error {
	return put(ctx, l.folder(failures), failureName(f.ID), f, store.Condition{})
}

// ClearFailure forgets the failure of a file, or for "" that of the flow.
func (l *Ledger) ClearFailure(ctx context.Context, id ID) error {
	return l.folder(failures).Delete(ctx, failureName(id), "")
}

// Failed lists the ids that have a failure noted, with "" for the flow. A note stays until the
// next sweep after its file has gone on.
func (l *Ledger) Failed(ctx context.Context) ([]ID, error) {
	var ids []ID
	for object, err := range l.folder(failures).List(ctx, store.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		if name := strings.TrimSuffix(object.Key, ".json"); name == wholeFlow {
			ids = append(ids, "")
		} else if ID(name).Valid() {
			ids = append(ids, ID(name))
		}
	}
	return ids, nil
}

// Failure returns nil if none is noted.
func (l *Ledger) Failure(ctx context.Context, id ID) (*Failure, error) {
	return get[Failure](ctx, l.folder(failures), failureName(id))
}
