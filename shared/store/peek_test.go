package store_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

type peeking struct {
	store.Backend
	refusal error
}

func (p *peeking) Peek(ctx context.Context, key string, limit int64) (store.Object, []byte, time.Time, error) {
	object, err := p.Stat(ctx, key)
	if err = errors.Join(err, p.refusal); err != nil {
		return store.Object{}, nil, time.Time{}, err
	}
	body, err := p.Read(ctx, key, store.ReadOptions{Length: limit})
	if err != nil {
		return object, nil, time.Time{}, err
	}
	data, err := io.ReadAll(body)
	return object, data, time.Time{}, err
}

func TestOnlyAWholeFileIsHeldAndOnlyForItsVersion(t *testing.T) {
	backend := &peeking{Backend: memory.New()}
	folder := store.NewFolder(backend, store.Location{Scheme: store.S3, Bucket: "b", Key: "in"})
	find := func(data []byte) (context.Context, store.Object) {
		err := folder.Put(t.Context(), "a", data, store.Condition{})
		ctx, object, found, findErr := folder.FindToRead(t.Context(), "a")
		if err != nil || findErr != nil || !found || object.Key != "a" || object.Size != int64(len(data)) {
			t.Fatal(object, err, findErr)
		}
		return ctx, object
	}
	if ctx, large := find(make([]byte, 1<<20+1)); folder.Holds(ctx, "a", large.Version) {
		t.Error("the start of a large file passes for all of it")
	}
	ctx, first := find([]byte("first"))
	backend.refusal = store.ErrDenied
	later, second := find([]byte("second"))
	if folder.Holds(later, "a", second.Version) || folder.Holds(ctx, "b", first.Version) || folder.Sub("other").Holds(ctx, "a", first.Version) {
		t.Error("a file is held that has not been read")
	}
	for o, want := range map[store.ReadOptions]string{
		{Version: first.Version}: "first", {Version: first.Version, Offset: 1, Length: 3}: "irs", {Version: first.Version, Offset: 9, Length: 3}: "",
		{Version: second.Version}: "second", {}: "second",
	} {
		body, err := folder.Read(ctx, "a", o)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(body); string(got) != want || err != nil {
			t.Errorf("%+v gives %q, %v", o, got, err)
		}
	}
}
