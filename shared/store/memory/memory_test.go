package memory

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Folder {
		return store.NewFolder(New(), store.Location{Scheme: store.S3, Bucket: "b", Key: "root"})
	}, storetest.Options{ManyKeys: 3 * pageSize})
}

func TestIndexStaysSortedAcrossPages(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	var x index
	for range 20 * pageSize {
		if key := strconv.Itoa(random.IntN(8 * pageSize)); want[key] {
			x.remove(key)
			delete(want, key)
		} else {
			x.add(key)
			want[key] = true
		}
	}
	var got []string
	for key, found := x.first(""); found; key, found = x.first(key) {
		got = append(got, key)
		x.remove(key)
	}
	if !slices.Equal(got, slices.Sorted(maps.Keys(want))) || len(x.pages) != 0 {
		t.Fatalf("%d keys came out of %d, and %d pages remain", len(got), len(want), len(x.pages))
	}
}

func TestAbandonedDraftIsLeftForTheSweep(t *testing.T) {
	folder := store.NewFolder(New(), store.Location{Scheme: store.S3, Bucket: "b"})
	if _, err := folder.Create(t.Context(), "file", store.DraftOptions{}); err != nil {
		t.Fatal(err)
	}
	for _, err := range folder.Sub(store.TempDir).List(t.Context(), store.ListOptions{}) {
		if err == nil {
			return
		}
	}
	t.Fatal("the draft is not in the temporary directory")
}
