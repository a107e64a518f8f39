package ledger

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	cacheTime = 5 * time.Minute
	// cacheBytes and hintBytes bound the memory, of which each fact takes about factBytes besides its blob.
	cacheBytes = 8 << 20
	hintBytes  = 256 << 10
	factBytes  = 200
	// surveyKeys is one page of a listing.
	surveyKeys = 1000
	listedAt   = "listed at"
	takenAlong = "taken along"
	// clockMargin covers a modification time that is cut to seconds, and a second between the clocks of the store's servers.
	clockMargin = 2 * time.Second
)

// Cache is what a process has just learned of a work area, by writing to it or by listing it. A
// handler asks it first, and so saves a request.
//
// Each answer is given once, and is what the handler would have read had it begun a little earlier
// and then paused, which the invariants allow at any point. So nothing here may stand in for a
// look that has to come after another, as archive's at history does after its marker.
type Cache struct {
	ledger *Ledger
	// least is the number of arrivals for which a listing is cheaper than a look for each. Zero remembers no blob.
	least int
	// room is how many bytes it may take.
	room int

	mu    sync.Mutex
	facts map[subject]fact
	bytes int
}

type subject struct{ kind, key string }

// fact is a blob, or with no data that there is none.
type fact struct {
	data []byte
	at   time.Time
}

// Cache returns the ledger's memory, which stays empty unless [Cache.Enable] or [Cache.EnableHints] is called.
func (l *Ledger) Cache() *Cache { return l.cache }

// Enable is for a process that runs all of a file's steps itself. It is called before any of them.
// least is the smallest batch of arrivals that is worth a [Cache.Survey].
func (c *Cache) Enable(least int) { c.least, c.room, c.facts = least, cacheBytes, map[subject]fact{} }

// EnableHints is Enable for a deployed function. It keeps no blobs, since another instance is likely to take the next step.
func (c *Cache) EnableHints() { c.room, c.facts = hintBytes, map[subject]fact{} }

func (c *Cache) note(s subject, data []byte) { c.noteAt(s, data, time.Now()) }

func (c *Cache) noteAt(s subject, data []byte, at time.Time) {
	if c.room == 0 || c.least == 0 && data != nil {
		return
	}
	f := fact{data: data, at: at}
	c.take(s)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes > c.room {
		// Those that were asked for are gone, so these are mostly too old by the time that anybody would.
		clear(c.facts)
		c.bytes = 0
	}
	c.facts[s], c.bytes = f, c.bytes+factBytes+len(f.data)
}

// take forgets a fact, and returns it unless it is too old.
func (c *Cache) take(s subject) (_ fact, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, known := c.facts[s]
	if known {
		delete(c.facts, s)
		c.bytes -= factBytes + len(f.data)
	}
	return f, known && time.Since(f.at) < cacheTime
}

// absent reports whether the blob is known not to be there.
func (c *Cache) absent(kind, key string) bool {
	f, known := c.take(subject{kind, key})
	return known && f.data == nil
}

func cached[T any](c *Cache, kind, key string) *T {
	value := new(T)
	if f, known := c.take(subject{kind, key}); !known || json.Unmarshal(f.data, value) != nil {
		return nil
	}
	return value
}

// putCached is put for a blob that the next step will ask for.
func putCached[T any](ctx context.Context, c *Cache, kind, key string, value T, when store.Condition) error {
	data, err := marshal(value)
	if err == nil {
		err = putData(ctx, c.ledger.folder(kind), key, data, when)
	}
	if err != nil {
		c.take(subject{kind, key})
		return err
	}
	c.note(subject{kind, key}, data)
	return nil
}

// Survey learns from three listings which of these new files have no record, no history and no
// note of their namesakes. It is called after they were seen in the source.
func (c *Cache) Survey(ctx context.Context, files []File) {
	if c.least == 0 || len(files) < c.least {
		return
	}
	attempts, names := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		attempts[Key{ID: file.ID(), Attempt: 1}.dated()], names[namesakesKey(file.URL())] = true, true
	}
	c.survey(ctx, records, maps.Clone(attempts))
	c.survey(ctx, history, attempts)
	c.survey(ctx, partials, names)
}

// survey learns nothing of the keys beyond its one page, or from a listing that fails.
func (c *Cache) survey(ctx context.Context, kind string, unseen map[string]bool) {
	first := slices.Min(slices.Collect(maps.Keys(unseen)))
	count := 0
	for object, err := range c.ledger.folder(kind).List(ctx, store.ListOptions{Recursive: true, After: first[:len(first)-1]}) {
		if err != nil {
			return
		}
		delete(unseen, object.Key)
		if count++; count == surveyKeys {
			maps.DeleteFunc(unseen, func(key string, _ bool) bool { return key > object.Key })
			break
		}
	}
	for key := range unseen {
		c.note(subject{kind, key}, nil)
	}
}

// TakenAlong notes that an attempt has been settled with another, so that its own event needs no look at its staged marker.
func (c *Cache) TakenAlong(key Key) { c.note(subject{takenAlong, key.fileName()}, nil) }

// Marker is [Ledger.Marker] for the handler that the marker wakes.
func (c *Cache) Marker(ctx context.Context, ref Ref) (*Marker, error) {
	if ref.Stage == Staged && c.absent(takenAlong, ref.fileName()) {
		return nil, nil
	}
	if marker := cached[Marker](c, string(ref.Stage), ref.fileName()); marker != nil {
		return marker, nil
	}
	return c.ledger.Marker(ctx, ref)
}

// Records is [Ledger.Records] for the start of an upload.
func (c *Cache) Records(ctx context.Context, id ID) ([]*Record, error) {
	if c.absent(records, Key{ID: id, Attempt: 1}.dated()) {
		return nil, nil
	}
	return c.ledger.Records(ctx, id)
}

// Unfinished returns a record that this process created when its attempt had no history, or else nil.
func (c *Cache) Unfinished(key Key) *Record {
	if record := cached[Record](c, records, key.dated()); c.absent(history, key.dated()) {
		return record
	}
	return nil
}

// Namesakes is [Ledger.Namesakes] for a file that has been read.
func (c *Cache) Namesakes(ctx context.Context, source string) (Namesakes, error) {
	if c.absent(partials, namesakesKey(source)) {
		return Namesakes{}, nil
	}
	return c.ledger.Namesakes(ctx, source)
}

// Uploaded notes when a file had surely appeared, in a store that dates a file by the end of its upload.
// age is by the store's clock, which may be far from ours.
func (c *Cache) Uploaded(file File, age time.Duration) {
	if !file.DatedByStart {
		c.noteAt(subject{listedAt, string(file.ID())}, nil, time.Now().Add(clockMargin-min(age, cacheTime/2)))
	}
}

// ListedAt returns when this process put the arrival's listed marker, or when it had been uploaded, or else the present.
func (c *Cache) ListedAt(id ID) time.Time {
	if f, known := c.take(subject{listedAt, string(id)}); known {
		return f.at
	}
	return time.Now()
}
