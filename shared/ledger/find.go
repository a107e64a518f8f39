package ledger

import (
	"context"
	"iter"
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
