package ledger

import (
	"context"
	"time"
)

// Start is what another job had loaded into a table when the flow began. It outlasts the table's log.
type Start struct {
	// By names that job, and Time is its last commit. Both are zero if there was none.
	By   string    `json:"by,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

func startName(table string) string { return "start-" + Digest(table) + ".json" }

// Start returns nil if none is noted for the table.
func (l *Ledger) Start(ctx context.Context, table string) (*Start, error) {
	return get[Start](ctx, l.folder(state), startName(table))
}

// NoteStart returns the note that stands.
func (l *Ledger) NoteStart(ctx context.Context, table string, s *Start) (*Start, error) {
	return create(ctx, l.folder(state), startName(table), s)
}

// FirstLoaded returns when the flow's first file that loaded was read, or the zero time.
func (l *Ledger) FirstLoaded(ctx context.Context) (time.Time, error) {
	for e, err := range Entries(ctx, []*Ledger{l}, Query{SkipDamaged: true, Keep: func(e Entry) bool { return e.Outcome.Loaded() }}) {
		return e.Time, err
	}
	return time.Time{}, nil
}
