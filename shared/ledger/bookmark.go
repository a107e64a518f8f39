package ledger

import (
	"context"
	"time"
)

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
