package ledger

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const verifiedName = "verified.json"

// Verified is a note of the timer's checks of a table's recent commits.
type Verified struct {
	// Table is the URL that the rest is about, and TableID the id that its log had.
	Table   string `json:"table"`
	TableID string `json:"table_id,omitempty"`
	// Due is when the next check is. It takes the files that were read from Since on, and the versions from From on.
	Due   time.Time `json:"due"`
	Since time.Time `json:"since"`
	From  int64     `json:"from"`
	// Next is the first version that no check has seen.
	Next int64 `json:"next"`
	// Damage is the first fault that the last check found, if any.
	Damage *Alert `json:"damage,omitempty"`
}

// Verified returns the note on a table, or a new one.
func (l *Ledger) Verified(ctx context.Context, table string) (Verified, error) {
	note, err := getNote[Verified](ctx, l.folder(state), verifiedName)
	if note.Table != table {
		note = Verified{Table: table}
	}
	return note, err
}

// SaveVerified overwrites the note.
func (l *Ledger) SaveVerified(ctx context.Context, note Verified) error {
	return put(ctx, l.folder(state), verifiedName, note, store.Condition{})
}

// Loaded is an attempt that history says has loaded.
type Loaded struct {
	Key
	Time time.Time
	// Version is that of its commit, or -1 if it has none or that is not known.
	Version, Rows int64
}

// LoadedSince returns those that were read from a time on, from the days' summaries. damaged has the lines that cannot be read.
func (l *Ledger) LoadedSince(ctx context.Context, since time.Time) (loads []Loaded, damaged []error, _ error) {
	return l.endedSince(ctx, since, Outcome.Loaded)
}

// UndoneSince is LoadedSince for the attempts that have taken a file back.
func (l *Ledger) UndoneSince(ctx context.Context, since time.Time) (undos []Loaded, damaged []error, _ error) {
	return l.endedSince(ctx, since, func(o Outcome) bool { return o == Undone })
}

func (l *Ledger) endedSince(ctx context.Context, since time.Time, wanted func(Outcome) bool) (loads []Loaded, damaged []error, _ error) {
	days, err := l.days(ctx, since, time.Time{})
	if err != nil {
		return nil, nil, err
	}
	all, err := l.summariseAll(ctx, days, since)
	for _, b := range all.attempts {
		if wanted(b.outcome) && !b.time().Before(since) {
			loads = append(loads, Loaded{b.key(), b.time(), b.commit - 1, b.loaded})
		}
	}
	return loads, all.damaged, err
}

// Story returns an arrival's lines of history, oldest first.
func (l *Ledger) Story(ctx context.Context, id ID) ([]*Entry, error) {
	return Query{ID: id}.ofArrival(ctx, []*Ledger{l})
}
