package ledger

import "slices"

// States lists those that a file which has ended can be in, in the order in which reports give them.
var States = []Outcome{Processed, Partial, Reject, Duplicate, Skipped, Replaced, Undone, Dismissed}

// Totals counts attempts by their outcome or files by their state, and their rows. Superseded attempts are left out.
type Totals struct {
	Processed    int64 `json:"processed"`
	Partial      int64 `json:"partial"`
	Reject       int64 `json:"reject"`
	Duplicate    int64 `json:"duplicate"`
	Skipped      int64 `json:"skipped"`
	RowsLoaded   int64 `json:"rows_loaded"`
	RowsRejected int64 `json:"rows_rejected"`
	// These count only files.
	Replaced  int64 `json:"replaced,omitzero"`
	Undone    int64 `json:"undone,omitzero"`
	Dismissed int64 `json:"dismissed,omitzero"`
}

// of returns nil for what is none of the States.
func (t *Totals) of(state Outcome) *int64 {
	if i := slices.Index(States, state); i >= 0 {
		return [...]*int64{&t.Processed, &t.Partial, &t.Reject, &t.Duplicate, &t.Skipped, &t.Replaced, &t.Undone, &t.Dismissed}[i]
	}
	return nil
}

// Of is the count of one of the States.
func (t Totals) Of(state Outcome) int64 { return *t.of(state) }

// Files is the count of all.
func (t Totals) Files() (n int64) {
	for _, state := range States {
		n += t.Of(state)
	}
	return n
}

// Plus returns the sum of both.
func (t Totals) Plus(u Totals) Totals {
	for _, state := range States {
		*t.of(state) += u.Of(state)
	}
	t.RowsLoaded, t.RowsRejected = t.RowsLoaded+u.RowsLoaded, t.RowsRejected+u.RowsRejected
	return t
}

// Day is the totals of one day in UTC.
type Day struct {
	// Date is spelt as 2026-01-31.
	Date string `json:"date"`
	Totals
}
