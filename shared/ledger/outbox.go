package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const outbox, turnName = "outbox", "outbox.json"

// PostponedInTurn lists the postponed notifications, beginning behind the one that SendLast named.
func (l *Ledger) PostponedInTurn(ctx context.Context) ([]Key, error) {
	var all []Key
	for found, err := range keys(ctx, l.folder(outbox), "", nil) {
		if err != nil {
			return nil, err
		}
		all = append(all, found.key)
	}
	if len(all) < 2 {
		return all, nil
	}
	// Without the note they are only sent in another order.
	last, _ := getNote[Key](ctx, l.folder(state), turnName)
	next := slices.Index(all, last) + 1
	return slices.Concat(all[next:], all[:next]), nil
}

// SendLast moves a postponed notification to the end of the next turn.
func (l *Ledger) SendLast(ctx context.Context, key Key) error {
	return put(ctx, l.folder(state), turnName, key, store.Condition{})
}

// PostponedEntry returns nil if the notification has been sent meanwhile.
func (l *Ledger) PostponedEntry(ctx context.Context, key Key) (*Entry, error) {
	return get[Entry](ctx, l.folder(outbox), key.fileName())
}

// Postpone keeps a notification that could not be sent, for the sweep.
func (l *Ledger) Postpone(ctx context.Context, e Entry) error {
	return put(ctx, l.folder(outbox), e.Key().fileName(), e, store.Condition{})
}

// Sent forgets a postponed notification.
func (l *Ledger) Sent(ctx context.Context, key Key) error {
	return l.folder(outbox).Delete(ctx, key.fileName(), "")
}

// Outbox counts the postponed notifications, and says when the oldest was put off.
func (l *Ledger) Outbox(ctx context.Context) (count int, oldest time.Time, err error) {
	for found, err := range keys(ctx, l.folder(outbox), "", nil) {
		if err != nil {
			return 0, time.Time{}, err
		}
		if count++; count == 1 || found.object.Modified.Before(oldest) {
			oldest = found.object.Modified.UTC()
		}
	}
	return count, oldest, nil
}
