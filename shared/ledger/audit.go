package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	auditName = "audit.json"
	// recentDays is how far before its last end an audit begins. An id has its file's date, which is
	// seldom much older than its record.
	recentDays = 2
	// olderEachTime is how many of the records before those days an audit compares as well.
	olderEachTime = 5000
	// beforeAll is below every record's key. Unlike "", it has ADLS list one day at a time.
	beforeAll = "0"
	// staleLease is well past any reading and the wait after it.
	staleLease = 3 * 24 * time.Hour
	// staleManifest lets a weekly sender's manifest be known until the second one after it.
	staleManifest = 15 * 24 * time.Hour
)

type auditState struct {
	// Finished is when records were last compared with history to the end.
	Finished time.Time `json:"finished,omitzero"`
	// After is the last record compared, while an audit is cut short.
	After string `json:"after,omitempty"`
	// Older is the last of the older records that has had its turn.
	Older string `json:"older,omitempty"`
}

// Audit compares the listings of records and history, and calls unfinished for each attempt that
// has not ended: a crash between a record and its marker leaves nothing else to find it by. It also
// removes temporary files from the ledger's folders. It does nothing if an audit finished within
// the last period, and when stop says so it breaks off, to go on from there the next time. It
// reports whether it has come to an end.
//
// With a period of zero it compares everything. Otherwise its cost does not grow with history:
// it takes the last days, and of the older records a fixed number, in turn.
func (l *Ledger) Audit(ctx context.Context, period time.Duration, stop func() bool, unfinished func(Key) error) (finished bool, _ error) {
	var progress auditState
	if period > 0 {
		saved, err := get[auditState](ctx, l.folder(state), auditName)
		progress = *cmp.Or(saved, &progress)
		if err != nil || time.Since(progress.Finished) < period {
			return false, err
		}
	}
	var recent string
	if !progress.Finished.IsZero() {
		recent = progress.Finished.AddDate(0, 0, -recentDays).Format(dayLayout)
	}
	a := audit{ledger: l, unfinished: unfinished}
	var err error
	if progress.After, err = a.compare(ctx, max(progress.After, recent), func(string) bool { return stop() }); err != nil {
		return false, err
	}
	if progress.After == "" {
		progress.Finished = time.Now().UTC()
		if recent != "" {
			left := olderEachTime
			progress.Older, err = a.compare(ctx, max(progress.Older, beforeAll), func(key string) bool { left--; return left == 0 || key > recent || stop() })
			a.problems = append(a.problems, err)
			if progress.Older > recent {
				progress.Older = ""
			}
		}
		a.tidy(ctx, progress.Older == "")
	}
	if period > 0 {
		a.problems = append(a.problems, put(ctx, l.folder(state), auditName, progress, store.Condition{}))
	}
	return progress.After == "", errors.Join(a.problems...)
}

type audit struct {
	ledger     *Ledger
	unfinished func(Key) error
	problems   []error
}

// compare goes through the records after a key. It returns the one at which enough stopped it, or "" at the end.
func (a *audit) compare(ctx context.Context, after string, enough func(key string) bool) (last string, err error) {
	list := func(kind string) iter.Seq2[keyed, error] {
		folder := a.ledger.folder(kind)
		return keys(ctx, folder, after, func(stray store.Object) { a.problems = append(a.problems, folder.RemoveIfAbandoned(ctx, stray)) })
	}
	nextEnded, release := iter.Pull2(list(history))
	defer release()
	ended, more := keyed{}, true
	for record, err := range list(records) {
		for err == nil && more && ended.object.Key < record.object.Key {
			ended, err, more = nextEnded()
		}
		if err != nil {
			return after, err
		}
		if ended.key != record.key {
			a.problems = append(a.problems, a.unfinished(record.key))
		}
		if enough(record.object.Key) {
			return record.object.Key, nil
		}
	}
	return "", nil
}

// tidy removes what crashes have left. The folders that grow with history wait for the end of a round.
func (a *audit) tidy(ctx context.Context, roundEnded bool) {
	kinds := []string{string(Listed), string(Staged), string(Settled), failures, outbox, state, alerts, replacing}
	if roundEnded {
		kinds = append(kinds, partials, totals, late)
	}
	for _, kind := range kinds {
		a.problems = append(a.problems, a.ledger.folder(kind).RemoveAbandonedPuts(ctx))
	}
	a.removeStale(ctx, leases, staleLease)
	if a.ledger.ForManifests {
		a.removeStale(ctx, awaited, staleLease)
		a.removeStale(ctx, manifests, staleManifest)
	}
}

func (a *audit) removeStale(ctx context.Context, kind string, age time.Duration) {
	notes := a.ledger.folder(kind)
	for note, err := range notes.List(ctx, store.ListOptions{}) {
		if err == nil && time.Since(note.Modified) > age {
			err = notes.Delete(ctx, note.Key, "")
		}
		a.problems = append(a.problems, err)
	}
}
