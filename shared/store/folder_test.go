package store_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolverOpensEachBucketOnceWithTheLongestMatch(t *testing.T) {
	var opened []string
	opener := func(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
		opened = append(opened, at.String()+" "+s.Region)
		return memory.New(), nil
	}
	resolver := store.NewResolver(store.Openers{store.S3: opener},
		[]store.Settings{{URL: "s3://lake/in", Region: "long"}, {URL: "s3://lake", Region: "short"}})
	for _, url := range []string{"s3://lake/in/a", "s3://lake/in", "s3://lake/inbox", "s3a://lake/out", "s3://other/in"} {
		_, err := resolver.Folder(t.Context(), url)
		must(t, err)
	}
	if want := []string{"s3://lake/ long", "s3://lake/ short", "s3://other/ "}; !slices.Equal(opened, want) {
		t.Errorf("opened %q, want %q", opened, want)
	}
	if _, err := resolver.Folder(t.Context(), "gs://lake"); err == nil || !strings.Contains(err.Error(), "without gs://") {
		t.Errorf("a store that is not linked: error %v", err)
	}
}

func TestFolderErrorsNameTheURLAndKeepTheirClass(t *testing.T) {
	_, err := store.NewFolder(memory.New(), parse(t, "s3://lake/in")).Sub("day/").Get(t.Context(), "a.csv")
	if !errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), "s3://lake/in/day/a.csv") {
		t.Fatalf("error %v", err)
	}
}

type breaksOff struct{ store.Backend }

func (breaksOff) Read(context.Context, string, store.ReadOptions) (io.ReadCloser, error) {
	return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(store.ErrChanged))), nil
}

func TestCopyBetweenStoresIsWholeOrNothing(t *testing.T) {
	ctx := t.Context()
	from, to := store.NewFolder(memory.New(), parse(t, "s3://a/in")), store.NewFolder(memory.New(), parse(t, "gs://b/out"))
	must(t, from.Put(ctx, "file", []byte("bytes"), store.IfAbsent()))
	source, err := from.Stat(ctx, "file")
	must(t, err)
	must(t, to.Copy(ctx, from, "file", source.Version, "copy"))
	if got, err := to.Get(ctx, "copy"); err != nil || string(got) != "bytes" {
		t.Errorf("the copy holds %q, error %v", got, err)
	}
	if err := to.Copy(ctx, from, "file", source.Version, "copy"); !errors.Is(err, store.ErrExists) {
		t.Errorf("a second copy: error %v", err)
	}
	broken := store.NewFolder(breaksOff{memory.New()}, from.Location())
	if err := to.Copy(ctx, broken, "file", source.Version, "half"); !errors.Is(err, store.ErrChanged) {
		t.Errorf("a source that breaks off: error %v", err)
	}
	for object, err := range to.List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil || object.Key != "copy" {
			t.Errorf("the target holds %q, error %v", object.Key, err)
		}
	}
}
