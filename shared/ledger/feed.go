package ledger

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const feedName = "feed.json"

// Feed is the note of what a flow's change feed has shown since it last started. Each fact names the file that it is from.
type Feed struct {
	Table   string  `json:"table"`
	Restart Restart `json:"restart,omitzero"`
	// Loads has the parts of DMS's full load, by their paths.
	Loads map[string]LoadPart `json:"loads,omitempty"`
	// Snapshot is the position of Debezium's.
	Snapshot   string `json:"snapshot,omitempty"`
	SnapshotOf ID     `json:"snapshot_of,omitempty"`
	// Span is that of all changes, and SpanOf the file with the furthest.
	Span   schema.Span `json:"span,omitzero"`
	SpanOf ID          `json:"span_of,omitempty"`
	// Before is the note as the restart found it, for its undo.
	Before *Feed `json:"before,omitempty"`
}

// LoadPart is a file of a full load.
type LoadPart struct {
	ID      ID     `json:"id"`
	Content string `json:"content"`
}

// Restart is an operator's word that a feed starts again with a file.
type Restart struct {
	By    ID           `json:"by"`
	Floor schema.Floor `json:"floor,omitzero"`
}

// FeedLoad is the part of a Load that belongs to a change feed.
type FeedLoad struct {
	schema.Feed
	// Run is the last restart's file, if an equal file from before that is no duplicate of this one.
	Run ID `json:"run,omitempty"`
	// Floor is set if the file was rejected for starting the feed again, and says where it does.
	Floor *schema.Floor `json:"floor,omitempty"`
}

// Feed returns the note for a table, which is empty at first.
func (l *Ledger) Feed(ctx context.Context, table string) (Feed, error) {
	f, err := getNote[Feed](ctx, l.folder(state), feedName)
	if f.Table != table {
		f = Feed{Table: table}
	}
	return f, err
}

// ChangeFeed stores what change makes of the note, if it says so. It calls it again after a lost race.
func (l *Ledger) ChangeFeed(ctx context.Context, table string, change func(*Feed) (bool, error)) error {
	for {
		f, version, err := getToSwap[Feed](ctx, l.folder(state), feedName)
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		if f == nil || f.Table != table {
			f = &Feed{Table: table}
		}
		if changed, err := change(f); !changed || err != nil {
			return err
		}
		if done, err := swap(ctx, l.folder(state), feedName, f, version); done || err != nil {
			return err
		}
	}
}
