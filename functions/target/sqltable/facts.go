package sqltable

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// fact is what the database keeps of an attempt that has merged or replaced rows, so that the order of files outlasts the work area.
type fact struct {
	Attempt int          `json:"attempt"`
	AppID   string       `json:"app_id"`
	Order   ledger.Order `json:"order"`
	// Behind says that a newer file had been applied before, and Duplicate that it was the snapshot that stood.
	Behind    bool `json:"behind,omitempty"`
	Duplicate bool `json:"duplicate,omitempty"`
	database.Merged
	Removed int64 `json:"removed,omitempty"`
	// After is the table as it has left it.
	After standing `json:"after"`
}

// standing sums up the files that a table has applied. It is zero if there are none.
type standing struct {
	// Newest has the place Order, which a duplicate of a snapshot moves on. Last is the file that was applied last.
	Newest ledger.ID    `json:"newest"`
	Order  ledger.Order `json:"order"`
	Last   ledger.ID    `json:"last"`
	// Snapshot is nil unless the newest file's rows are all that the table has.
	Snapshot *snapshot `json:"snapshot,omitempty"`
	// Horizon and Lapsed are as in a keyed.Newest.
	Horizon ledger.Order `json:"horizon,omitzero"`
	Lapsed  bool         `json:"lapsed,omitempty"`
	// Feeds has the note of each flow that reads Debezium's files.
	Feeds map[string]ledger.Feed `json:"feeds,omitempty"`
}

type snapshot struct {
	Order ledger.Order `json:"order"`
	AppID string       `json:"app_id"`
	Rows  int64        `json:"rows"`
}

func (s standing) newest() keyed.Newest {
	return keyed.Newest{ID: s.Newest, Order: s.Order, Last: s.Last, Horizon: s.Horizon, Lapsed: s.Lapsed}
}

func factOf(c database.Change) (f fact, _ error) {
	if err := json.Unmarshal(c.Fact, &f); err != nil {
		return f, fmt.Errorf("change %d in lakedrop_changes is damaged: %w", c.Number, err)
	}
	return f, nil
}

func (t *Target) standing(ctx context.Context, table *database.Table) (standing, error) {
	last, err := table.LastChange(ctx)
	if last == nil {
		return standing{}, err
	}
	f, err := factOf(*last)
	f.After.Order, f.After.Horizon = t.Valued(f.After.Order), t.Valued(f.After.Horizon)
	return f.After, err
}

// ownFact returns nil unless the attempt has been committed.
func ownFact(ctx context.Context, table *database.Table, r *ledger.Record) (*fact, error) {
	for change, err := range table.ChangesOf(ctx, string(r.ID)) {
		if err != nil {
			return nil, err
		}
		if f, err := factOf(change); err != nil || f.Attempt == r.Attempt && f.AppID == r.Load.AppID {
			return &f, err
		}
	}
	return nil, nil
}

func (t *Target) entryOf(r *ledger.Record, f fact) ledger.Entry {
	if f.Duplicate {
		return r.Entry(t.Name, ledger.Duplicate, target.StandsAlready)
	}
	e := r.Entry(t.Name, r.Verdict, r.Reason)
	if e.RowsRemoved = f.Removed + f.Deleted; r.Load.Mode == ledger.Merge {
		e.RowsInserted, e.RowsUpdated, e.RowsDeleted = &f.Inserted, &f.Updated, &f.Deleted
		e.Warnings = append(e.Warnings, keyed.Outranked(r, f.Outranked)...)
	}
	return e
}

// past implements target.Past for the files that have merged or replaced rows.
type past struct {
	target.Env
	table *database.Table
}

// Holders implements target.Past. No name has the digest of a content.
func (p past) Holders(ctx context.Context, digest string) iter.Seq2[target.Earlier, error] {
	return func(yield func(target.Earlier, error) bool) {
		for _, changes := range []iter.Seq2[database.Change, error]{p.table.ChangesNamed(ctx, digest), p.table.ChangesWith(ctx, digest)} {
			for change, err := range changes {
				e := target.Earlier{ID: ledger.ID(change.FileID)}
				if err == nil {
					e.Records, err = p.Ledger.Records(ctx, e.ID)
				}
				if err == nil {
					e.Loads, err = p.Loads(ctx, e.Records)
				}
				if err == nil && len(e.Records) > 0 && len(e.Loads) == 0 {
					return // It has been replaced, and so have all before it.
				}
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

// Loads implements target.Past.
func (p past) Loads(ctx context.Context, records []*ledger.Record) ([]*ledger.Record, error) {
	return target.Loads(records, func(r *ledger.Record) (bool, error) {
		by, _, err := p.table.LoadedBy(ctx, lineOf(r))
		return by == attemptOf(r.Key), err
	})
}

// Printed implements target.Past.
func (past) Printed() bool { return true }

// Ways implements target.Past. A database changes values, and seldom knows which file a row came from.
func (past) Ways(_ target.Earlier, bytes repeat.Way) []repeat.Way { return []repeat.Way{bytes} }

// Irreplaceable implements target.Past.
func (past) Irreplaceable(context.Context, target.Earlier) (string, error) {
	return keepsNoOldRows, nil
}
