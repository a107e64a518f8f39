package ledger

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const unpublishedName = "unpublished.json"

// Unpublished says why a table's Iceberg metadata, or its entry in a catalog, is behind it.
type Unpublished struct {
	Table string `json:"table"`
	// What is "iceberg", or a catalog's type and the entry's name.
	What  string    `json:"what"`
	Error string    `json:"error"`
	Since time.Time `json:"since"`
	// Lasting says that another try will not mend it.
	Lasting bool `json:"lasting"`
}

type unpublishedNote struct {
	All []Unpublished `json:"unpublished"`
}

// Unpublished returns what is noted as behind. The timer makes the note again if it is lost.
func (l *Ledger) Unpublished(ctx context.Context) ([]Unpublished, error) {
	note, err := getNote[unpublishedNote](ctx, l.folder(state), unpublishedName)
	return note.All, err
}

// NoteUnpublished overwrites the note.
func (l *Ledger) NoteUnpublished(ctx context.Context, all []Unpublished) error {
	if len(all) == 0 {
		return l.folder(state).Delete(ctx, unpublishedName, "")
	}
	return put(ctx, l.folder(state), unpublishedName, unpublishedNote{all}, store.Condition{})
}
