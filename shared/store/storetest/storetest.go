// Package storetest is the conformance suite that every back end passes.
package storetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Options describes the server under test. A declared gap skips nothing: its test still runs, and
// asks for what must hold in spite of the gap.
type Options struct {
	// Directories says that the store has real ones, which can be missing.
	Directories bool
	// ManyKeys is the length of the long listing: more than a page. The default is 50.
	ManyKeys int
	// RacyUpload says that racing Named drafts or copies of one key can all win, because the server
	// ignores the condition and the back end can only look first.
	RacyUpload bool
	// RacyReplace says the same of racing writes over one version.
	RacyReplace bool
	// RacyDelete says that a Delete with a version can remove a write that races it.
	RacyDelete bool
}

// largeSize takes several ranged reads, and three parts to upload.
const largeSize = 17<<20 + 123

// Run tests a back end. The function open returns a new, empty folder at each call; all of them
// may share one back end.
func Run(t *testing.T, open func(t *testing.T) store.Folder, options ...Options) {
	var o Options
	if len(options) > 0 {
		o = options[0]
	}
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"Missing", suite.missing},
		{"PutAndStat", suite.putAndStat},
		{"OddNames", suite.oddNames},
		{"RangedReads", suite.rangedReads},
		{"PinnedReads", suite.pinnedReads},
		{"ListOrder", suite.listOrder},
		{"ListAfterAndSkip", suite.listAfterAndSkip},
		{"LongListing", suite.longListing},
		{"Conditions", suite.conditions},
		{"Drafts", suite.drafts},
		{"NamedDraft", suite.namedDraft},
		{"LargeDraft", suite.largeDraft},
		{"Cancelled", suite.cancelled},
		{"Delete", suite.delete},
		{"Copy", suite.copy},
		{"RaceForAKey", suite.raceForAKey},
		{"RaceToReplace", suite.raceToReplace},
		{"RaceDeleteAndWrite", suite.raceDeleteAndWrite},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(suite{T: t, Options: o, f: open(t)}) })
	}
}

type suite struct {
	*testing.T
	Options
	f store.Folder
}

// is asks for that class of error, or for none.
func (s suite) is(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("%s: error %v, want %v", what, err, want)
	}
}

func (s suite) stat(key string) store.Object {
	s.Helper()
	object, err := s.f.Stat(s.Context(), key)
	s.is("Stat", err, nil)
	return object
}

func (s suite) put(key, text string) store.Object {
	s.Helper()
	s.is("Put", s.f.Put(s.Context(), key, []byte(text), store.Condition{}), nil)
	return s.stat(key)
}

func (s suite) read(key string, o store.ReadOptions) ([]byte, error) {
	body, err := s.f.Read(s.Context(), key, o)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	return data, errors.Join(err, body.Close())
}

func (s suite) holds(key, want string) {
	s.Helper()
	got, err := s.f.Get(s.Context(), key)
	if err != nil || string(got) != want {
		s.Fatalf("%q holds %.40q (%d bytes, error %v), want %.40q (%d bytes)", key, got, len(got), err, want, len(want))
	}
}

func (s suite) list(f store.Folder, o store.ListOptions) []store.Object {
	s.Helper()
	var objects []store.Object
	for object, err := range f.List(s.Context(), o) {
		s.is("List", err, nil)
		objects = append(objects, object)
	}
	return objects
}

func (s suite) lists(f store.Folder, o store.ListOptions, want ...string) {
	s.Helper()
	var got []string
	for _, object := range s.list(f, o) {
		got = append(got, object.Key)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("listing (recursive %t, after %q):\n got %q\nwant %q", o.Recursive, o.After, got, want)
	}
}

// only also shows that no temporary file is left.
func (s suite) only(keys ...string) {
	s.Helper()
	s.lists(s.f, store.ListOptions{Recursive: true}, keys...)
}

func (s suite) draft(key string, data []byte, o store.DraftOptions) store.Draft {
	s.Helper()
	draft, err := s.f.Create(s.Context(), key, o)
	s.is("Create", err, nil)
	// Writes of an odd size straddle the ends of parts, and the buffer is the caller's to reuse.
	_, err = io.CopyBuffer(struct{ io.Writer }{draft}, struct{ io.Reader }{bytes.NewReader(data)}, make([]byte, 300_001))
	s.is("Write", err, nil)
	return draft
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
