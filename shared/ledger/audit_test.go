package ledger

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

type countingLists struct {
	store.Backend
	listed int
}

func (c *countingLists) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range c.Backend.List(ctx, dir, o) {
			if c.listed++; !yield(object, err) {
				return
			}
		}
	}
}

func TestAnAuditCostsTheSameHoweverLongTheHistory(t *testing.T) {
	ctx, backend := t.Context(), &countingLists{Backend: memory.New()}
	l := New(store.NewFolder(backend, store.Location{Scheme: store.S3, Bucket: "b"}), "f")
	add := func(day string, n int, kinds ...string) Key {
		key := Key{ID: ID(fmt.Sprintf("%s-%020x", day, n)), Attempt: 1}
		for _, kind := range kinds {
			noError(t, l.folder(kind).Put(ctx, key.dated(), nil, store.IfAbsent()))
		}
		return key
	}
	for n := range 2*olderEachTime + 100 {
		add("20200101", n, records, history)
	}
	found := map[Key]int{}
	audit := func() {
		_, err := l.Audit(ctx, time.Nanosecond, func() bool { return false }, func(key Key) error { found[key]++; return nil })
		noError(t, err)
	}
	audit()
	old, fresh := add("20200102", 0, records), add(time.Now().UTC().Format(dayLayout), 0, records)
	for round := range 6 {
		backend.listed = 0
		if audit(); backend.listed > 2*olderEachTime+10 || found[fresh] < round+1 {
			t.Fatalf("audit %d listed %d blobs, and found %v", round, backend.listed, found)
		}
	}
	if len(found) != 2 || found[old] != 2 {
		t.Errorf("two rounds found %v", found)
	}
}
