package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const upkeepName = "upkeep.json"

// Upkeep is a note of how far the timer has come with a flow's table. Losing it costs only time.
type Upkeep struct {
	// Table is the URL that the rest is about.
	Table string `json:"table"`
	// Compacted is the version that had nothing more to join, CompactedAt when that was found, and Took how long the finding took.
	Compacted   int64         `json:"compacted"`
	CompactedAt time.Time     `json:"compacted_at,omitzero"`
	Took        time.Duration `json:"took,omitempty"`
	// VacuumedAt is when a vacuum last finished, and Vacuum where the next goes on.
	VacuumedAt time.Time       `json:"vacuumed_at,omitzero"`
	Vacuum     json.RawMessage `json:"vacuum,omitempty"`
}

// Upkeep returns the note on a table, or a new one.
func (l *Ledger) Upkeep(ctx context.Context, table string) (Upkeep, error) {
	note, err := getNote[Upkeep](ctx, l.folder(state), upkeepName)
	if note.Table != table {
		note = Upkeep{Table: table}
	}
	return note, err
}

// SaveUpkeep overwrites the note.
func (l *Ledger) SaveUpkeep(ctx context.Context, note Upkeep) error {
	return put(ctx, l.folder(state), upkeepName, note, store.Condition{})
}

// WaitingFiles returns the keys of the data files that unfinished attempts have written, in any flow
// that has ever used the work area. It compares all records with history.
func WaitingFiles(ctx context.Context, work store.Folder) (keys []string, err error) {
	if err := CheckFormat(ctx, work); err != nil {
		return nil, err
	}
	for folder, err := range work.Sub(root+"/"+records).List(ctx, store.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		flow, isFolder := strings.CutSuffix(folder.Key, "/")
		if !isFolder {
			continue
		}
		a := audit{ledger: New(work, flow)}
		a.unfinished = func(key Key) error {
			record, err := a.ledger.Record(ctx, key)
			if record != nil {
				for _, f := range record.DataFiles() {
					keys = append(keys, f.Key)
				}
			}
			return err
		}
		_, err := a.compare(ctx, "", func(string) bool { return false })
		if err := errors.Join(append(a.problems, err)...); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
