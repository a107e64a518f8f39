package storetest

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

type writer struct {
	name string
	// prepare does all that it can beforehand, and returns the step that decides.
	prepare func(key, text string) func(store.Condition) error
}

func (s suite) writers() []writer {
	publish := func(o store.DraftOptions) func(key, text string) func(store.Condition) error {
		return func(key, text string) func(store.Condition) error {
			draft := s.draft(key, []byte(text), o)
			_, err := draft.Seal(s.Context())
			s.is("Seal", err, nil)
			return func(when store.Condition) error { return draft.Publish(s.Context(), when) }
		}
	}
	return []writer{
		{"put", func(key, text string) func(store.Condition) error {
			return func(when store.Condition) error { return s.f.Put(s.Context(), key, []byte(text), when) }
		}},
		{"publish", publish(store.DraftOptions{})},
		{"named", publish(store.DraftOptions{Named: true})},
	}
}

func (s suite) conditions() {
	for _, w := range s.writers() {
		key := "new/" + w.name
		s.is(w.name+" if absent", w.prepare(key, "1")(store.IfAbsent()), nil)
		first := s.stat(key).Version
		s.is(w.name+" if absent, again", w.prepare(key, "22")(store.IfAbsent()), store.ErrExists)
		s.holds(key, "1")
		s.is(w.name+" over its version", w.prepare(key, "333")(store.IfVersion(first)), nil)
		s.is(w.name+" over a stale version", w.prepare(key, "4444")(store.IfVersion(first)), store.ErrChanged)
		s.holds(key, "333")
		s.is(w.name+" over anything", w.prepare(key, "55555")(store.Condition{}), nil)
		s.holds(key, "55555")
		last := s.stat(key).Version
		s.is("Delete", s.f.Delete(s.Context(), key, ""), nil)
		s.is(w.name+" over a deleted version", w.prepare(key, "6")(store.IfVersion(last)), store.ErrChanged)
		s.is(w.name+" over a version that never was", w.prepare("no/dir", "7")(store.IfVersion(last)), store.ErrChanged)
		s.only()
	}
}

func (s suite) drafts() {
	ctx := s.Context()
	for _, o := range []store.DraftOptions{{}, {Named: true}} {
		for _, text := range []string{"", "some bytes"} {
			draft := s.draft("a/file", []byte(text), o)
			_, err := s.f.Stat(ctx, "a/file")
			s.is("Stat before Publish", err, store.ErrNotFound)
			s.is("Publish", draft.Publish(ctx, store.IfAbsent()), nil)
			s.is("Discard after Publish", draft.Discard(ctx), nil)
			s.holds("a/file", text)

			for _, seal := range []bool{false, true} {
				draft = s.draft("a/file", []byte("unwanted"), o)
				if seal {
					_, err = draft.Seal(ctx)
					s.is("Seal", err, nil)
				}
				s.is("Discard", draft.Discard(ctx), nil)
				s.is("Discard again", draft.Discard(ctx), nil)
				s.holds("a/file", text)
				s.only("a/file")
			}
			s.listsAsStat()
			s.is("Delete", s.f.Delete(ctx, "a/file", ""), nil)
		}
	}
}

func (s suite) namedDraft() {
	draft := s.draft("out/file", []byte("to be checked"), store.DraftOptions{TempDir: "my tmp", Named: true})
	temp, err := draft.Seal(s.Context())
	if err != nil || !strings.HasPrefix(temp, "my tmp/") {
		s.Fatalf("Seal: %q, %v; want a key in the temporary directory", temp, err)
	}
	s.holds(temp, "to be checked")
	s.only(temp)
	s.is("Publish", draft.Publish(s.Context(), store.IfAbsent()), nil)
	s.holds("out/file", "to be checked")
	s.only("out/file")

	draft = s.draft("out/swept", []byte("x"), store.DraftOptions{Named: true})
	temp, err = draft.Seal(s.Context())
	s.is("Seal", err, nil)
	s.is("Delete", s.f.Delete(s.Context(), temp, ""), nil)
	if err := draft.Publish(s.Context(), store.IfAbsent()); err == nil || errors.Is(err, store.ErrExists) {
		s.Fatalf("Publish of a draft that was swept away: error %v", err)
	}
	s.only("out/file")
}

func (s suite) largeDraft() {
	ctx, data := s.Context(), noise(largeSize)
	draft := s.draft("large", data, store.DraftOptions{})
	_, err := s.f.Stat(ctx, "large")
	s.is("Stat before Publish", err, store.ErrNotFound)
	s.is("Publish", draft.Publish(ctx, store.IfAbsent()), nil)
	s.listsAsStat()

	other := data[largeSize/2:]
	s.is("Publish again", s.draft("large", other, store.DraftOptions{}).Publish(ctx, store.IfAbsent()), store.ErrExists)
	s.is("Discard", s.draft("large", other, store.DraftOptions{}).Discard(ctx), nil)
	s.holds("large", string(data))
	s.only("large")

	const offset, length = 1<<20 + 1, 9 << 20
	got, err := s.read("large", store.ReadOptions{Version: s.stat("large").Version, Offset: offset, Length: length})
	if err != nil || !bytes.Equal(got, data[offset:offset+length]) {
		s.Fatalf("a long range: %d bytes, error %v", len(got), err)
	}
	s.replacedDuringRead("large", data)
}

func (s suite) cancelled() {
	s.put("file", "intact")
	for _, c := range []struct {
		size  int
		named bool
	}{{10, false}, {10, true}, {largeSize / 2, false}} {
		ctx, cancel := context.WithCancel(s.Context())
		draft, err := s.f.Create(ctx, "file", store.DraftOptions{Named: c.named})
		s.is("Create", err, nil)
		_, err = draft.Write(make([]byte, c.size))
		s.is("Write", err, nil)
		cancel()
		s.is("cancelled Publish", draft.Publish(ctx, store.Condition{}), context.Canceled)
		s.only("file")
	}
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	s.is("cancelled Put", s.f.Put(ctx, "file", []byte("x"), store.Condition{}), context.Canceled)
	s.is("cancelled Delete", s.f.Delete(ctx, "file", ""), context.Canceled)
	_, err := s.f.Stat(ctx, "file")
	s.is("cancelled Stat", err, context.Canceled)
	var listErr error
	for _, err := range s.f.List(ctx, store.ListOptions{}) {
		listErr = err
	}
	s.is("cancelled List", listErr, context.Canceled)
	s.holds("file", "intact")
	s.only("file")
}

func (s suite) delete() {
	ctx := s.Context()
	for _, key := range []string{"in/file", "in/" + strings.Repeat("n", 255)} {
		stale := s.put(key, "old").Version
		current := s.put(key, "newer").Version
		s.is("Delete of a stale version", s.f.Delete(ctx, key, stale), store.ErrChanged)
		s.holds(key, "newer")
		s.is("Delete", s.f.Delete(ctx, key, current), nil)
		s.is("Delete again", s.f.Delete(ctx, key, current), nil)
		s.is("Delete of nothing", s.f.Delete(ctx, key, ""), nil)
		s.lists(s.f.Sub("in"), store.ListOptions{})
	}
	s.stat("in/")
	s.is("Delete in a missing directory", s.f.Delete(ctx, "no/such/file", ""), nil)
}

func (s suite) copy() {
	ctx := s.Context()
	stale := s.put("in/file", "old").Version
	version := s.put("in/file", "newer").Version
	s.isStale("Copy of a stale version", s.f.Copy(ctx, s.f, "in/file", stale, "out/stale"))
	s.isStale("Copy of nothing", s.f.Copy(ctx, s.f, "in/nothing", version, "out/nothing"))
	s.is("Copy", s.f.Sub("out").Copy(ctx, s.f.Sub("in"), "file", version, "a/b/file"), nil)
	s.is("Copy again", s.f.Copy(ctx, s.f, "in/file", version, "out/a/b/file"), store.ErrExists)
	if got := s.stat("in/file").Version; got != version {
		s.Fatalf("Copy changed its source's version from %s to %s", version, got)
	}
	version = s.put("in/file", "").Version
	s.is("Copy over a file", s.f.Copy(ctx, s.f, "in/file", version, "out/a/b/file"), store.ErrExists)
	s.is("Copy of an empty file", s.f.Copy(ctx, s.f, "in/file", version, "out/empty"), nil)
	s.is("Delete after Copy", s.f.Delete(ctx, "in/file", version), nil)
	s.holds("out/a/b/file", "newer")
	s.holds("out/empty", "")
	s.only("out/a/b/file", "out/empty")
	s.listsAsStat()
}
