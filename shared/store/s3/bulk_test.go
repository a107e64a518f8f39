package s3

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

func TestDeleteAllTakesOnlyItsKeysAndIsNotTriedAgainWhereItIsLacking(t *testing.T) {
	fake := fakeS3(t)
	var lacking atomic.Bool
	folder := newFolder(serve(t, "lake", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lacking.Load() && r.URL.Query().Has("delete") {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		fake.ServeHTTP(w, r)
	})))
	for _, key := range []string{"a", "a&b <c>", "stays"} {
		must(t, folder.Put(t.Context(), key, nil, store.Condition{}))
	}
	must(t, folder.DeleteAll(t.Context(), []string{"a", "a&b <c>", "never there"}))
	for key, want := range map[string]error{"a": store.ErrNotFound, "a&b <c>": store.ErrNotFound, "stays": nil} {
		_, err := folder.Stat(t.Context(), key)
		is(t, key, err, want)
	}
	lacking.Store(true)
	if err := folder.DeleteAll(t.Context(), []string{"stays"}); err == nil {
		t.Fatal("a refusal passes for success")
	}
	is(t, "the next", folder.DeleteAll(t.Context(), []string{"stays"}), errors.ErrUnsupported)
}
