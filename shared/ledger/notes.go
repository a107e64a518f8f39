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
	outbox   = "outbox"
	partials = "partials"
	state    = "state"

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

// Postpone keeps a notification that could not be sent, for the sweep.
func (l *Ledger) Postpone(ctx context.Context, e Entry) error {
	return put(ctx, l.folder(outbox), e.Key().fileName(), e, store.Condition{})
}

// Sent forgets a postponed notification.
func (l *Ledger) Sent(ctx context.Context, key Key) error {
	return l.folder(outbox).Delete(ctx, key.fileName(), "")
}

// Bookmark is where a flow's listing stands. Any lister may go on from it.
type Bookmark struct {
	// Scope is a hash of the settings that chose the files. Under others the rest means nothing.
	Scope string `json:"scope"`
	// Listed and Sent are the newest times seen and passed on, under tracking by timestamps.
	Listed time.Time `json:"listed,omitzero"`
	Sent   time.Time `json:"sent,omitzero"`
	// Held says that Sent is kept below a file which its sender has not finished.
	Held bool `json:"held,omitempty"`
	// Pass is set while a listing is cut short.
	Pass *Pass `json:"pass,omitempty"`

	version string
}

// Pass is one listing of a source, which may take several invocations.
type Pass struct {
	Began time.Time `json:"began"`
	// After is the last key that has been dealt with.
	After string `json:"after"`
	// Newest is the newest time seen so far, and Runnerup the newest before it.
	Newest   time.Time `json:"newest,omitzero"`
	Runnerup time.Time `json:"runnerup,omitzero"`
	// Incomplete says that part of the source could not be read.
	Incomplete bool `json:"incomplete,omitempty"`
}

const bookmarkName = "listing.json"

// Bookmark returns the zero value for a flow that has none.
func (l *Ledger) Bookmark(ctx context.Context) (Bookmark, error) {
	bookmark, version, err := getToSwap[Bookmark](ctx, l.folder(state), bookmarkName)
	if bookmark == nil {
		return Bookmark{}, err
	}
	bookmark.version = version
	return *bookmark, nil
}

// SaveBookmark writes a bookmark that was read with Bookmark, unless another lister has moved it since.
func (l *Ledger) SaveBookmark(ctx context.Context, b Bookmark) error {
	_, err := swap(ctx, l.folder(state), bookmarkName, b, b.version)
	return err
}
