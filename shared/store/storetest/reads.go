package storetest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
)

func (s suite) missing() {
	s.put("dir/file", "x")
	for _, key := range []string{"nothing", "no/such/file", "dir", "dir/fil", "dir/file/below"} {
		_, err := s.f.Stat(s.Context(), key)
		s.is("Stat of "+key, err, store.ErrNotFound)
		_, err = s.f.Get(s.Context(), key)
		s.is("Read of "+key, err, store.ErrNotFound)
	}
	s.lists(s.f.Sub("nothing"), store.ListOptions{})
	s.lists(s.f.Sub("di"), store.ListOptions{Recursive: true})
	s.stat("")
	s.stat("dir/")
	var want error
	if s.Directories {
		want = store.ErrNotFound
	}
	_, err := s.f.Stat(s.Context(), "nothing/")
	s.is("Stat of a missing directory", err, want)
	s.is("Recover", s.f.Recover(s.Context()), nil)
	s.is("Recover of a missing directory", s.f.Sub("nothing").Recover(s.Context()), nil)
	s.only("dir/file")
}

func (s suite) putAndStat() {
	seen := map[string]bool{"": true}
	for _, text := range []string{"first", "the second", ""} {
		object := s.put("a/b/file", text)
		s.holds("a/b/file", text)
		if object.Size != int64(len(text)) || time.Since(object.Modified).Abs() > time.Hour || seen[object.Version] {
			s.Fatalf("after writing %q: %+v; earlier versions %v", text, object, seen)
		}
		seen[object.Version] = true
		s.only("a/b/file")
		s.listsAsStat()
	}
}

// listsAsStat guards arrival ids, which are made of the version and the date from either call.
func (s suite) listsAsStat() {
	s.Helper()
	for _, listed := range s.list(s.f, store.ListOptions{Recursive: true}) {
		object := s.stat(listed.Key)
		if listed.Version != object.Version || listed.Size != object.Size || !listed.Modified.Equal(object.Modified) {
			s.Fatalf("List gives %+v, and Stat %+v", listed, object)
		}
	}
}

func (s suite) oddNames() {
	ctx := s.Context()
	names := []string{
		"a b+c%20é.csv", "a b c é.csv", "what?x=1&y", "no#1", " outer spaces ", "100%", "%2F", "日本語/データ.csv",
		"k=v/x=a%3Ab/f", "quo'te\"<&>", ".hidden", "a..b", "~$(x);*",
	}
	var all []string
	for _, name := range names {
		s.is("Put of "+name, s.f.Put(ctx, "put/"+name, []byte(name), store.IfAbsent()), nil)
		version := s.stat("put/" + name).Version
		s.is("Copy of "+name, s.f.Copy(ctx, s.f, "put/"+name, version, "copy/"+name), nil)
		s.is("Publish of "+name, s.draft("draft/"+name, []byte(name), store.DraftOptions{Named: true}).Publish(ctx, store.IfAbsent()), nil)
		for _, dir := range []string{"put/", "copy/", "draft/"} {
			s.holds(dir+name, name)
			all = append(all, dir+name)
		}
	}
	slices.Sort(all)
	s.only(all...)
	s.lists(s.f.Sub("put/k=v/x=a%3Ab"), store.ListOptions{}, "f")
	s.lists(s.f.Sub("put/k=v"), store.ListOptions{}, "x=a%3Ab/")
	after := slices.Index(all, "put/a b+c%20é.csv")
	s.lists(s.f, store.ListOptions{Recursive: true, After: all[after]}, all[after+1:]...)
	for _, object := range s.list(s.f, store.ListOptions{Recursive: true}) {
		s.is("Delete of "+object.Key, s.f.Delete(ctx, object.Key, object.Version), nil)
	}
	s.only()
}

func (s suite) rangedReads() {
	version := s.put("digits", "0123456789").Version
	for _, c := range []struct {
		offset, length int64
		want           string
	}{{0, 0, "0123456789"}, {0, 1, "0"}, {3, 4, "3456"}, {7, 0, "789"}, {9, 1, "9"}, {8, 100, "89"}, {10, 0, ""}} {
		for _, pin := range []string{"", version} {
			got, err := s.read("digits", store.ReadOptions{Version: pin, Offset: c.offset, Length: c.length})
			if err != nil || string(got) != c.want {
				s.Errorf("%d bytes at %d, version %q: %q, %v; want %q", c.length, c.offset, pin, got, err, c.want)
			}
		}
	}
}

func (s suite) isStale(what string, err error) {
	s.Helper()
	if !errors.Is(err, store.ErrChanged) && !errors.Is(err, store.ErrNotFound) {
		s.Fatalf("%s: error %v, want ErrChanged or ErrNotFound", what, err)
	}
}

func (s suite) pinnedReads() {
	for _, texts := range [][2]string{{"old", "newer"}, {"", "filled"}, {"emptied", ""}} {
		pin := store.ReadOptions{Version: s.put("file", texts[0]).Version}
		got, err := s.read("file", pin)
		if err != nil || string(got) != texts[0] {
			s.Fatalf("pinned read: %q, %v; want %q", got, err, texts[0])
		}
		s.put("file", texts[1])
		_, err = s.read("file", pin)
		s.isStale("read of a replaced version", err)
		_, err = s.read("file", store.ReadOptions{Version: pin.Version, Offset: 1, Length: 1})
		s.isStale("ranged read of a replaced version", err)
		s.is("Delete", s.f.Delete(s.Context(), "file", ""), nil)
		_, err = s.read("file", pin)
		s.isStale("read of a deleted version", err)
	}
}

// replacedDuringRead accepts the old bytes whole, or an error.
func (s suite) replacedDuringRead(key string, data []byte) {
	body, err := s.f.Read(s.Context(), key, store.ReadOptions{Version: s.stat(key).Version})
	s.is("Read", err, nil)
	defer body.Close()
	_, err = io.ReadFull(body, make([]byte, 1))
	s.is("first byte", err, nil)
	s.is("Publish", s.draft(key, data[1:], store.DraftOptions{}).Publish(s.Context(), store.Condition{}), nil)
	rest, err := io.ReadAll(body)
	if err != nil {
		s.isStale("read across a replacement", err)
	} else if string(rest) != string(data[1:]) {
		s.Fatal("a pinned read delivered a mix of versions")
	}
}

// inOrder is in byte order, which a walk that sorts bare names gets wrong: "-" and "." come before "/".
var inOrder = []string{"B", "a-b", "a.csv", "a/b/c", "a/b0", "a/z", "a0", "b/_x/y", "b/x", "é"}

func (s suite) listOrder() {
	for _, key := range slices.Backward(inOrder) {
		s.put(key, key)
	}
	s.only(inOrder...)
	s.listsAsStat()
	s.lists(s.f, store.ListOptions{}, "B", "a-b", "a.csv", "a/", "a0", "b/", "é")
	s.lists(s.f.Sub("a"), store.ListOptions{}, "b/", "b0", "z")
	s.lists(s.f.Sub("a"), store.ListOptions{Recursive: true}, "b/c", "b0", "z")
	for object, err := range s.f.List(s.Context(), store.ListOptions{Recursive: true}) {
		s.is("List", err, nil)
		if object.Key == "a/b/c" {
			break // A listing that goes on after this panics.
		}
	}
}

func (s suite) listAfterAndSkip() {
	for _, key := range inOrder {
		s.put(key, key)
	}
	for i, key := range inOrder {
		s.lists(s.f, store.ListOptions{Recursive: true, After: key}, inOrder[i+1:]...)
	}
	s.lists(s.f, store.ListOptions{Recursive: true, After: "a/"}, inOrder[3:]...)
	s.lists(s.f, store.ListOptions{Recursive: true, After: "a/c"}, inOrder[5:]...)
	s.lists(s.f.Sub("a"), store.ListOptions{Recursive: true, After: "b/c"}, "b0", "z")
	s.lists(s.f, store.ListOptions{After: "a.csv"}, "a/", "a0", "b/", "é")
	s.lists(s.f, store.ListOptions{After: "a/"}, "a0", "b/", "é")
	skip := func(dir string) bool { return dir == "a/" || dir == "b/_x/" }
	s.lists(s.f, store.ListOptions{Recursive: true, Skip: skip}, "B", "a-b", "a.csv", "a0", "b/x", "é")
}

func (s suite) longListing() {
	keys := make([]string, cmp.Or(s.ManyKeys, 50))
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range keys {
		keys[i] = fmt.Sprintf("%05d +%%.json", i)
		writers.Go(func() error { return s.f.Put(s.Context(), keys[i], []byte("{}"), store.IfAbsent()) })
	}
	s.is("Put", writers.Wait(), nil)
	s.only(keys...)
	s.lists(s.f, store.ListOptions{}, keys...)
	s.lists(s.f, store.ListOptions{After: keys[2]}, keys[3:]...)
}
