package ledger

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// totals holds a summary of each day. Any of them may be deleted at any time.
	totals = "totals"
	// settling is how long after a day its summary may still gain a line: a file counts on the day
	// that it was read, and may then be blocked for long.
	settling = 30 * 24 * time.Hour
)

// packedID is an ID's 28 digits in half the bytes.
type packedID [(len(dayLayout) + idHashLength) / 2]byte

func pack(id ID) (packed packedID) {
	_, _ = hex.Decode(packed[:], []byte(strings.Replace(string(id), "-", "", 1))) // Only valid ids are listed.
	return packed
}

func (p packedID) unpack() ID {
	digits := hex.EncodeToString(p[:])
	return ID(digits[:len(dayLayout)] + "-" + digits[len(dayLayout):])
}

// brief is what a summary keeps of a line of history. One with no outcome is void, or belongs to another day.
type brief struct {
	// stamp is that of the candidate, and name a hash of the source's URL.
	stamp, name uint64
	id          packedID
	outcome     Outcome
	// closes is as in an Entry, for a file that has loaded.
	closes []ID
	// at is in nanoseconds since 1970.
	at, attempt, read, loaded, rejected int64
	// commit is one more than the table's version, or 0.
	commit, effect int64
}

// The effects that a file which has loaded can have on others.
const (
	// replacesOlder has taken out rows by the flow's mode.
	replacesOlder = iota + 1
	// replacesOne has taken out those of the first file that it closes.
	replacesOne
)

func (b *brief) time() time.Time { return time.Unix(0, b.at) }

func (b *brief) key() Key { return Key{ID: b.id.unpack(), Attempt: int(b.attempt)} }

func (b *brief) numbers() [7]*int64 {
	return [...]*int64{&b.at, &b.attempt, &b.read, &b.loaded, &b.rejected, &b.commit, &b.effect}
}

// briefEntry is the part of an Entry that is decoded for a brief.
type briefEntry struct {
	Source       string    `json:"source"`
	Outcome      Outcome   `json:"outcome"`
	Action       Action    `json:"action"`
	RowsRead     int64     `json:"rows_read"`
	RowsLoaded   int64     `json:"rows_loaded"`
	RowsRejected int64     `json:"rows_rejected"`
	Time         time.Time `json:"time"`
	Closes       *[]ID     `json:"closes"`
	TableVersion *int64    `json:"table_version"`
	RowsRemoved  int64     `json:"rows_removed"`
	RowsDeleted  *int64    `json:"rows_deleted"`
	Given        struct {
		Resend config.Resend `json:"resend"`
	} `json:"given"`
}

func (e *briefEntry) brief(c candidate, day string) brief {
	b := brief{stamp: c.stamp, id: pack(c.key.ID), attempt: int64(c.key.Attempt)}
	if dayOf(e.Time) == day && !(Entry{Outcome: e.Outcome, Action: e.Action}).Void() {
		b.name, b.outcome, b.at = xxh3.HashString(e.Source), e.Outcome, e.Time.UnixNano()
		b.read, b.loaded, b.rejected = e.RowsRead, e.RowsLoaded, e.RowsRejected
		if e.TableVersion != nil {
			b.commit = *e.TableVersion + 1
		}
		if e.Given.Resend == config.ResendReplace {
			b.effect = replacesOne
		} else if e.RowsRemoved > 0 && e.RowsDeleted == nil && e.Action == "" {
			b.effect = replacesOlder
		}
		if e.Closes != nil || e.Action != "" {
			b.closes = []ID{}
		}
		if e.Closes != nil {
			b.closes = append(b.closes, *e.Closes...)
		}
	}
	return b
}

func stampOf(object store.Object) uint64 {
	return xxh3.HashStringSeed(object.Key, xxh3.HashString(object.Version))
}

// storedSummary has its briefs under a name that the summaries of format 2 lack, so those count as empty.
type storedSummary struct {
	// Settled says that the day was listed when no more could be expected.
	Settled  bool      `json:"settled,omitempty"`
	Outcomes []Outcome `json:"outcomes"`
	Briefs   []byte    `json:"lines"`
	// Closes has those of the briefs that are not empty, by their place.
	Closes map[int][]ID `json:"closes,omitempty"`
}

// namesClosed is set in the byte of a brief's outcome unless its closes is nil.
const namesClosed = 0x80

const briefFixedSize = 2*8 + len(packedID{}) + 1

func (s *storedSummary) encode(briefs []brief) {
	s.Closes = map[int][]ID{}
	for i, b := range briefs {
		if !slices.Contains(s.Outcomes, b.outcome) {
			s.Outcomes = append(s.Outcomes, b.outcome)
		}
		s.Briefs = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s.Briefs, b.stamp), b.name)
		s.Briefs = append(append(s.Briefs, b.id[:]...), byte(slices.Index(s.Outcomes, b.outcome)))
		if b.closes != nil {
			s.Briefs[len(s.Briefs)-1] |= namesClosed
		}
		if len(b.closes) > 0 {
			s.Closes[i] = b.closes
		}
		for _, n := range b.numbers() {
			s.Briefs = binary.AppendVarint(s.Briefs, *n)
		}
	}
}

// decode returns nothing for a summary that is missing or damaged.
func (s *storedSummary) decode() (briefs []brief) {
	if s == nil {
		return nil
	}
	for data := s.Briefs; len(data) > 0; {
		if len(data) < briefFixedSize || int(data[briefFixedSize-1]&^namesClosed) >= len(s.Outcomes) {
			return nil
		}
		b := brief{
			stamp: binary.BigEndian.Uint64(data), name: binary.BigEndian.Uint64(data[8:]),
			id: packedID(data[16:]), outcome: s.Outcomes[data[briefFixedSize-1]&^namesClosed],
		}
		if data[briefFixedSize-1]&namesClosed != 0 {
			b.closes = append([]ID{}, s.Closes[len(briefs)]...)
		}
		data = data[briefFixedSize:]
		for _, n := range b.numbers() {
			value, size := binary.Varint(data)
			if size <= 0 {
				return nil
			}
			*n, data = value, data[size:]
		}
		briefs = append(briefs, b)
	}
	return briefs
}

// summary is the attempts that were made on one day.
type summary struct {
	briefs []brief
	// damaged holds the errors of the entries that could not be decoded.
	damaged []error
}

// summarise brings a day's stored summary up to date with a listing of that day, and reads only
// the entries that it lacks. With trust, a settled summary is taken as it is.
func (l *Ledger) summarise(ctx context.Context, day string, trust bool) (s summary, err error) {
	// The summary is read first, so that whatever it has counted is in the listing. One that
	// cannot be read is made again.
	stored, _ := get[storedSummary](ctx, l.folder(totals), day+".json")
	s.briefs = stored.decode()
	wasSettled := len(s.briefs) > 0 && stored.Settled
	if trust && wasSettled {
		return s, nil
	}
	known := len(s.briefs)
	unread, err := l.unread(ctx, day, &s)
	if err != nil {
		return s, err
	}
	changed := len(s.briefs) != known
	fresh, problems := make([]brief, len(unread)), make([]error, len(unread))
	folder := l.folder(history)
	err = inParallel(ctx, readers, len(unread), func(ctx context.Context, i int) error {
		key := unread[i].key
		e, err := get[briefEntry](ctx, folder, key.dated())
		if errors.Is(err, errDamaged) {
			problems[i], err = err, nil
		}
		if e == nil {
			return err
		}
		fresh[i] = e.brief(unread[i], day)
		return nil
	})
	fresh = slices.DeleteFunc(fresh, func(b brief) bool { return b.attempt == 0 })
	s.briefs, s.damaged = append(s.briefs, fresh...), slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	next := storedSummary{Settled: err == nil && len(s.damaged) == 0 && day < dayOf(time.Now().Add(-settling))}
	if len(fresh) > 0 || changed || next.Settled && !wasSettled {
		next.encode(s.briefs)
		// Someone who may only read gets the same answer, more slowly.
		_ = put(ctx, l.folder(totals), day+".json", next, store.Condition{})
	}
	return s, err
}

// unread returns the day's candidates that the summary lacks, having begun an empty one in bulk if the store can.
func (l *Ledger) unread(ctx context.Context, day string, s *summary) ([]candidate, error) {
	if len(s.briefs) == 0 {
		// Whatever goes wrong in bulk is met again, and reported, one entry at a time.
		if briefs, odd, err := l.gather(ctx, day); err == nil {
			pointed, err := l.candidates(ctx, day, late)
			s.briefs = briefs
			return append(odd, pointed...), err
		}
	}
	found, err := l.candidates(ctx, day, history, late)
	if err != nil {
		return nil, err
	}
	return s.against(found), nil
}

// gather reads a day's folder of history at once. It leaves the entries that are damaged or in another format to get.
func (l *Ledger) gather(ctx context.Context, day string) (briefs []brief, odd []candidate, err error) {
	var mu sync.Mutex
	err = l.folder(history).Sub(day).Gather(ctx, func(object store.Object, data []byte) {
		key, ours := parseKey(object.Key)
		if !ours {
			return
		}
		var blob envelope[briefEntry]
		plain := json.Unmarshal(data, &blob) == nil && blob.Format >= 1 && blob.Format <= blobFormat
		c := candidate{key: key, stamp: stampOf(object)}
		b := blob.Data.brief(c, day)
		mu.Lock()
		defer mu.Unlock()
		if plain {
			briefs = append(briefs, b)
		} else {
			odd = append(odd, c)
		}
	})
	return briefs, odd, err
}

// against drops the briefs whose blobs are no longer there, and returns the candidates that have none.
func (s *summary) against(found []candidate) (unread []candidate) {
	if len(s.briefs) == 0 {
		return found
	}
	listed := make(map[uint64]bool, len(s.briefs))
	for _, b := range s.briefs {
		listed[b.stamp] = false
	}
	for _, c := range found {
		if _, known := listed[c.stamp]; known {
			listed[c.stamp] = true
		} else {
			unread = append(unread, c)
		}
	}
	s.briefs = slices.DeleteFunc(s.briefs, func(b brief) bool { return !listed[b.stamp] })
	return unread
}

// LastLoadedAfter returns when the newest file that loaded was read, or after if there is none newer.
func (l *Ledger) LastLoadedAfter(ctx context.Context, after time.Time) (time.Time, error) {
	days, err := l.days(ctx, after, time.Time{})
	for _, day := range slices.Backward(days) {
		s, err := l.summarise(ctx, day, true)
		if last := lastLoaded(s.briefs); err != nil || last.After(after) {
			return last, err
		}
	}
	return after, err
}

func lastLoaded(briefs []brief) (last time.Time) {
	for i := range briefs {
		if at := time.Unix(0, briefs[i].at); briefs[i].outcome.Loaded() && at.After(last) {
			last = at.UTC()
		}
	}
	return last
}
