package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const leases = "reading"

// Lease is a note that a function is reading a large file. It only saves work: nothing goes
// wrong if two read a file, and a note that stays behind runs out.
type Lease struct {
	// By tells one call from another.
	By string `json:"by"`
	// Until is when that call will have ended.
	Until time.Time `json:"until"`
	// CutOff counts the calls before it that ran out of time or were killed.
	CutOff int `json:"cut_off,omitempty"`
}

// NextTry is when the file may be read again, should the note still be there.
func (held Lease) NextTry(backoff func(tries int) time.Duration) time.Time {
	return held.Until.Add(backoff(held.CutOff))
}

// TakeLease notes a reading, and returns the one that stands: another's, until its next try is due.
func (l *Ledger) TakeLease(ctx context.Context, id ID, mine Lease, backoff func(tries int) time.Duration) (Lease, error) {
	folder, name := l.folder(leases), string(id)+".json"
	if err := put(ctx, folder, name, mine, store.IfAbsent()); !errors.Is(err, store.ErrExists) {
		return mine, err
	}
	seen, err := folder.Stat(ctx, name)
	if err != nil {
		return mine, err
	}
	standing, err := l.Lease(ctx, id)
	if standing != nil && time.Now().After(standing.NextTry(backoff)) {
		mine.CutOff = standing.CutOff + 1
		if err := put(ctx, folder, name, mine, store.IfVersion(seen.Version)); !errors.Is(err, store.ErrChanged) {
			return mine, err
		}
		standing, err = l.Lease(ctx, id)
	}
	if standing == nil {
		return mine, err
	}
	return *standing, nil
}

// Lease returns the note of an arrival, or nil.
func (l *Ledger) Lease(ctx context.Context, id ID) (*Lease, error) {
	return get[Lease](ctx, l.folder(leases), string(id)+".json")
}

// EndLease removes the note.
func (l *Ledger) EndLease(ctx context.Context, id ID) error {
	return l.folder(leases).Delete(ctx, string(id)+".json", "")
}
