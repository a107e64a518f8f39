package ledger

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const rebuildName = "rebuild.json"

// Rebuild is the note that a merge's table lacks files which a reload has set out to bring in.
type Rebuild struct {
	Table string `json:"table"`
	// Began is when that was, and Since when the earliest of the files was first read.
	Began time.Time `json:"began"`
	Since time.Time `json:"since"`
	// TakenBack are the newer files that make way for them. History still calls these loaded.
	TakenBack []ID `json:"taken_back,omitempty"`
}

// Args is the command that finishes the rebuild.
func (r *Rebuild) Args(flow string) []string {
	return []string{"reload", "--flow", flow, "--since", r.Since.UTC().Format(time.RFC3339)}
}

// Rebuild returns nil unless that table has an unfinished one.
func (l *Ledger) Rebuild(ctx context.Context, table string) (*Rebuild, error) {
	r, err := get[Rebuild](ctx, l.folder(state), rebuildName)
	if r == nil || r.Table != table {
		return nil, err
	}
	return r, nil
}

// NoteRebuild comes before the rebuild's first change to the table.
func (l *Ledger) NoteRebuild(ctx context.Context, r Rebuild) error {
	return put(ctx, l.folder(state), rebuildName, r, store.Condition{})
}

// EndRebuild removes the note.
func (l *Ledger) EndRebuild(ctx context.Context) error {
	return l.folder(state).Delete(ctx, rebuildName, "")
}
