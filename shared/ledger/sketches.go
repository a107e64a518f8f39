package ledger

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	sketches = "sketches"
	// mostSketches is how many of a name's files are noted: those of a year, if one comes each day.
	mostSketches = 400
)

// Sketched is a file that has loaded, with a sketch of its rows.
type Sketched struct {
	ID   ID     `json:"id"`
	Rows []byte `json:"r,omitempty"`
	Keys uint64 `json:"k,omitempty"`
}

// Sketches returns the files that are noted under a name's digest, oldest first.
func (l *Ledger) Sketches(ctx context.Context, name string) ([]Sketched, error) {
	return getNote[[]Sketched](ctx, l.folder(sketches), name+".json")
}

// NoteSketches replaces them. Of two calls that race, one's files may go unnoted.
func (l *Ledger) NoteSketches(ctx context.Context, name string, files []Sketched) error {
	return put(ctx, l.folder(sketches), name+".json", files[max(len(files)-mostSketches, 0):], store.Condition{})
}
