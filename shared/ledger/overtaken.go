package ledger

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/filename"
)

// mostCompared bounds the open rejects, and the loaded files, whose records CloseReplaced reads.
const mostCompared = 500

// replaces is false where the names speak against it: of parts, and of dates that give the other order.
func (w *Write) replaces(older *Write) bool {
	return w != nil && w.Group == older.Group && w.Order.Compare(older.Order) > 0 &&
		!w.Order.Contradicts(older.Order) && !filename.Parts(w.Order.Path, older.Order.Path)
}

// CloseReplaced is for a flow in which a file takes the place of all older ones of its group,
// whatever their names. It closes the open rejects that a newer loaded file has replaced.
func (l *Ledger) CloseReplaced(ctx context.Context, s *Survey) error {
	if len(s.Open) == 0 {
		return nil
	}
	var loaded []*brief
	for i := range s.files {
		if s.files[i].outcome.Loaded() {
			loaded = append(loaded, &s.files[i].brief)
		}
	}
	slices.SortFunc(loaded, func(a, b *brief) int { return byAge(b, a) })
	open := min(len(s.Open), mostCompared)
	keys := slices.Clone(s.Open[:open])
	for _, b := range loaded[:min(len(loaded), mostCompared)] {
		keys = append(keys, b.key())
	}
	writes, together := make([]*Write, len(keys)), make([]string, len(keys))
	err := inParallel(ctx, len(keys), func(ctx context.Context, i int) error {
		record, err := l.Record(ctx, keys[i])
		if record != nil && record.Load != nil && record.Load.Write != nil && record.Load.Write.Group != "" {
			writes[i], together[i] = record.Load.Write, record.Given.Together
		}
		return err
	})
	for i, rejected := range writes[:open] {
		for j := open; j < len(writes) && rejected != nil; j++ {
			if (together[i] == "" || together[i] != together[j]) && writes[j].replaces(rejected) {
				s.Replaced[keys[i].ID] = keys[j].ID
				break
			}
		}
	}
	s.Open = slices.DeleteFunc(s.Open, func(key Key) bool { return s.Replaced[key.ID] != "" })
	return err
}
