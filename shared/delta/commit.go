package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxFruitlessPuts is how many puts in a row may fail without anybody's entry appearing.
const maxFruitlessPuts = 4

var commitPause = backoff.Doubling{First: 8 * time.Millisecond, Longest: 512 * time.Millisecond}

// errOvertaken means that the log has moved on, so the change has to be planned again.
var errOvertaken = errors.New("another writer committed first")

// fruitlessPut is a failed put that left no entry, ours or another's.
type fruitlessPut struct{ error }

func (f fruitlessPut) Unwrap() error { return f.error }

// Change commits what plan puts in a change to the newest snapshot. After each lost race plan gets
// an empty change to a newer one, which in rare cases already holds the previous try: so it must
// decide from that snapshot. Change returns the table's version afterwards, or -1 if there is no table.
// After an error the entry may or may not have landed.
func (t *Table) Change(ctx context.Context, plan func(*Change) error) (version int64, err error) {
	work := &scratch{}
	defer work.cleanUp(ctx, t.log)
	return t.commitWith(ctx, work, plan)
}

// commitWith is the one loop that writes to the log. It ends when a change has landed, or there is nothing to write.
func (t *Table) commitWith(ctx context.Context, work *scratch, plan func(*Change) error) (int64, error) {
	if err := t.committing.take(ctx); err != nil {
		return -1, err
	}
	defer t.committing.done()
	for try, fruitless := 0, 0; ; try++ {
		s, err := t.tip(ctx)
		if err != nil {
			return -1, err
		}
		c := &Change{on: s, definition: s.definition, scratch: work}
		if err := plan(c); err != nil {
			return -1, err
		}
		widens := len(c.owed) > 0
		if widens {
			if c, err = c.widenFirst(ctx); err != nil {
				return -1, err
			}
		}
		if c.empty() && widens {
			continue
		} else if c.empty() {
			return s.version, nil
		}
		if err := c.check(ctx); err != nil {
			return -1, err
		}
		if err := c.completeFeed(ctx); err != nil {
			return -1, err
		}
		switch err = t.put(ctx, c); {
		case err == nil && widens:
			continue
		case err == nil:
			return c.Version(), nil
		case errors.Is(err, errOvertaken):
			fruitless = 0
		case errors.As(err, new(fruitlessPut)) && !errors.Is(err, store.ErrDenied) && fruitless+1 < maxFruitlessPuts:
			fruitless++
		default:
			return -1, err
		}
		if ended := commitPause.Sleep(ctx, try); ended != nil {
			return -1, fmt.Errorf("commit to %s: %w (last try: %w)", t.log.table.URL(""), ended, err)
		}
	}
}

// tip returns the snapshot to commit on. It looks one entry further than Snapshot does, so that
// a put does not fill the place of an entry that has been lost.
func (t *Table) tip(ctx context.Context) (*Snapshot, error) {
	for seen := int64(-1); ; {
		s, err := t.Snapshot(ctx)
		if errors.Is(err, ErrNoTable) {
			return &Snapshot{definition: definition{throughCatalog: t.log.catalog != nil}, log: t.log, version: -1}, nil
		}
		if err != nil {
			return nil, err
		}
		if t.log.catalog != nil {
			return s, nil // It takes no version but the next.
		}
		if s.version == seen {
			return t.load(ctx)
		}
		_, err = t.log.dir.Stat(ctx, entryName(s.version+2))
		if errors.Is(err, store.ErrNotFound) {
			return s, nil
		}
		if err != nil {
			return nil, err
		}
		seen = s.version
	}
}

// put writes the change's entry, if absent.
func (t *Table) put(ctx context.Context, c *Change) (err error) {
	var propose func(context.Context, Proposal) error
	if t.log.catalog != nil {
		if propose, err = c.reserve(ctx); err != nil {
			return err
		}
	}
	text, err := c.encode(time.Now())
	if err != nil {
		return err
	}
	ours := &entry{version: c.Version()}
	if ours.head, err = decodeLines(bytes.NewReader(text), ours.add); err != nil {
		return err
	}
	c.scratch.offer(c, 1)
	if propose != nil {
		err = propose(ctx, c.proposal(ours, text))
	} else {
		err = t.log.dir.Put(ctx, entryName(ours.version), text, store.IfAbsent())
	}
	if err != nil {
		err = t.readBack(ctx, ours, err)
	}
	// While the entry before it stands, the one that was read back is the only one that this version has had.
	if errors.Is(err, errOvertaken) && len(c.scratch.offers) > 0 && c.on.stands(ctx) {
		c.scratch.offer(c, -1)
	}
	if err != nil {
		return err
	}
	return t.confirm(ctx, c.on, ours)
}

// readBack finds out what became of a put that reported failure. It returns nil if it landed.
func (t *Table) readBack(ctx context.Context, ours *entry, failure error) error {
	found, err := t.log.entry(ctx, ours.version)
	switch {
	case errors.Is(err, errMissing) && t.log.catalog != nil:
		return failure // The request has been repeated already, and no other is sent in its place.
	case errors.Is(err, errMissing):
		return fruitlessPut{t.log.fault(ours.version, entryName(ours.version), failure)}
	case err != nil:
		return errors.Join(failure, err)
	case found.id == ours.id:
		return nil
	}
	return errOvertaken
}

// confirm makes sure that readers will meet our entry. While we planned it, others may have
// committed, checkpointed and cleaned up, and then the put succeeded on a version long past.
func (t *Table) confirm(ctx context.Context, on *Snapshot, ours *entry) error {
	if on.stands(ctx) {
		t.keep(on.apply(ours))
		return nil
	}
	s, err := t.load(ctx)
	if err != nil {
		return err
	}
	if s.base >= ours.version {
		return errOvertaken // Only the checkpoint's txn actions can tell.
	}
	return nil
}
