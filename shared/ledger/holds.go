package ledger

import (
	"context"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Hold is the note of a rejected file for which the later files of a merge wait.
type Hold struct {
	ID     ID     `json:"id"`
	Source string `json:"source"`
	Order  Order  `json:"order"`
}

func (l *Ledger) holds() store.Folder { return l.folder(state).Sub("holds") }

// PutHold notes a rejected file.
func (l *Ledger) PutHold(ctx context.Context, h Hold) error {
	return put(ctx, l.holds(), string(h.ID)+".json", h, store.Condition{})
}

// Holds returns the notes. One may have outlived its cause.
func (l *Ledger) Holds(ctx context.Context) ([]Hold, error) {
	return getAll[Hold](ctx, l.holds(), func(key string) bool { return ID(strings.TrimSuffix(key, ".json")).Valid() })
}

// Release deletes a file's note.
func (l *Ledger) Release(ctx context.Context, id ID) error {
	return l.holds().Delete(ctx, string(id)+".json", "")
}
