package ledger

import (
	"context"
	"iter"
	"slices"
	"strings"
)

// Knows reports whether the flow has begun on an arrival. A registered file has history and no record.
func (l *Ledger) Knows(ctx context.Context, id ID) (bool, error) {
	first := Key{ID: id, Attempt: 1}
	if entry, err := l.History(ctx, first); entry != nil || err != nil {
		return entry != nil, err
	}
	record, err := l.Record(ctx, first)
	return record != nil, err
}

// IDs yields in order the id of each ended attempt that starts with prefix. It lists only the days
// that such an id can have.
func (l *Ledger) IDs(ctx context.Context, prefix string) iter.Seq2[ID, error] {
	day := prefix[:min(len(prefix), len(dayLayout))]
	return func(yield func(ID, error) bool) {
		if strings.Trim(day, "0123456789") != "" {
			return
		}
		for found, err := range keys(ctx, l.folder(history), day, nil) {
			id := found.key.ID
			if err == nil && !strings.HasPrefix(id.day(), day) {
				return
			}
			if (err != nil || strings.HasPrefix(string(id), prefix)) && !yield(id, err) {
				return
			}
		}
	}
}

// StartingWith returns the arrivals with a record whose id starts with prefix, which has at least the day.
func (l *Ledger) StartingWith(ctx context.Context, prefix string) (ids []ID, _ error) {
	for found, err := range keys(ctx, l.folder(records).Sub(ID(prefix).day()), prefix, nil) {
		if err != nil || !strings.HasPrefix(string(found.key.ID), prefix) {
			return ids, err
		}
		ids = slices.Compact(append(ids, found.key.ID))
	}
	return ids, nil
}

// LatestRecord returns the record with the highest id, or nil.
func (l *Ledger) LatestRecord(ctx context.Context) (*Record, error) {
	var last Key
	for found, err := range keys(ctx, l.folder(records), "", nil) {
		if err != nil {
			return nil, err
		}
		last = found.key
	}
	if last.ID == "" {
		return nil, nil
	}
	return l.Record(ctx, last)
}

// RecordsBeside returns the records of all arrivals that were modified on the same day as this one.
func (l *Ledger) RecordsBeside(ctx context.Context, id ID) ([]*Record, error) {
	found, err := getAll[*Record](ctx, l.folder(records).Sub(id.day()), func(key string) bool {
		_, ours := parseKey(key)
		return ours
	})
	return slices.DeleteFunc(found, func(r *Record) bool { return r == nil }), err
}

// Arrivals yields the id of every arrival that has a record.
func (l *Ledger) Arrivals(ctx context.Context) iter.Seq2[ID, error] {
	return func(yield func(ID, error) bool) {
		for found, err := range keys(ctx, l.folder(records), "", nil) {
			if (err != nil || found.key.Attempt == 1) && !yield(found.key.ID, err) {
				return
			}
		}
	}
}
