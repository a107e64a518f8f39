package hdfs

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/shared/store"
)

// httpFS runs the suite through the real gateway, if LAKEDROP_HTTPFS names a folder with its jars.
func httpFS(t *testing.T, cluster *emulator.HDFS) {
	s, err := cluster.StartHTTPFS(t.Context(), os.Getenv("LAKEDROP_HTTPFS"))
	must(t, err)
	conform(t, s)
	root, _ := open(t, s)
	spacesStay(t, root.Sub(uuid.NewString()))
	lostReplaceIsAChange(t, root.Sub(uuid.NewString()))
	openFileThrough(t, cluster, s)
}

func spacesStay(t *testing.T, f store.Folder) {
	want := []string{" a", "a", "a "}
	for _, name := range want {
		must(t, f.Put(t.Context(), name, nil, store.IfAbsent()))
	}
	var got []string
	for object, err := range f.List(t.Context(), store.ListOptions{}) {
		must(t, err)
		got = append(got, object.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func lostReplaceIsAChange(t *testing.T, f store.Folder) {
	ctx := t.Context()
	must(t, f.Put(ctx, "a", []byte("old"), store.IfAbsent()))
	old, err := f.Stat(ctx, "a")
	must(t, err)
	drafts, errs := make([]store.Draft, 16), make([]error, 16)
	for i := range drafts {
		drafts[i], err = f.Create(ctx, "a", store.DraftOptions{})
		must(t, err)
		_, err = drafts[i].Seal(ctx)
		must(t, err)
	}
	var racing sync.WaitGroup
	for i, draft := range drafts {
		racing.Go(func() { errs[i] = draft.Publish(ctx, store.IfVersion(old.Version)) })
	}
	racing.Wait()
	if !slices.Contains(errs, nil) || slices.ContainsFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, store.ErrChanged) }) {
		t.Errorf("the racers got %v", errs)
	}
	if _, err := f.Stat(ctx, "a"); err != nil {
		t.Error(err)
	}
}
