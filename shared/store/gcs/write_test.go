package gcs

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/lakedrop/lakedrop/shared/store"
)

// sealed is a draft that is too large for one request.
func sealed(t *testing.T, f store.Folder, key string, content []byte) store.Draft {
	draft, err := f.Create(t.Context(), key, store.DraftOptions{})
	if err == nil {
		_, err = draft.Write(content)
	}
	if err == nil {
		_, err = draft.Seal(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return draft
}

func TestALargeFileLeavesNothingElseInABucketThatRetainsAll(t *testing.T) {
	server := fake(t)
	retaining := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && !r.URL.Query().Has("upload_id") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		server.HTTPHandler().ServeHTTP(w, r)
	}))
	defer retaining.Close()
	ctx, f := t.Context(), folder(t, "lake", retaining.URL)
	for key, size := range map[string]int{"a short end": 8<<20 + 5, "whole pieces": 8<<20 + chunkUnit, "both": 8<<20 + chunkUnit + 5} {
		content := bytes.Repeat([]byte("abc"), size)[:size]
		if err := sealed(t, f, key, content).Discard(ctx); err != nil {
			t.Error(key, err)
		}
		draft := sealed(t, f, key, content)
		if _, err := f.Stat(ctx, key); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s is there before it is published: %v", key, err)
		}
		if err := draft.Publish(ctx, store.IfAbsent()); err != nil {
			t.Error(key, err)
		}
		if got, err := f.Get(ctx, key); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s: read %d bytes, and %v", key, len(got), err)
		}
	}
	if listed, err := server.ListObjectsWithOptionsPaginated("lake", fakestorage.ListOptions{}); err != nil || len(listed.Objects) != 3 {
		t.Errorf("the bucket has %d objects: %v", len(listed.Objects), err)
	}
}

func TestALargeFileKeepsToItsConditionThoughTheKeyChangesMeanwhile(t *testing.T) {
	ctx, f, large := t.Context(), folder(t, "lake", fake(t).URL()), make([]byte, 8<<20+1)
	put := func(key string) store.Condition {
		err := f.Put(ctx, key, []byte("theirs"), store.Condition{})
		object, statErr := f.Stat(ctx, key)
		if err := errors.Join(err, statErr); err != nil {
			t.Fatal(err)
		}
		return store.IfVersion(object.Version)
	}
	for key, c := range map[string]struct {
		when      store.Condition
		overtaken bool
		want      error
	}{
		"taken meanwhile":    {store.IfAbsent(), true, store.ErrExists},
		"replaced meanwhile": {put("replaced meanwhile"), true, store.ErrChanged},
		"written meanwhile":  {store.Condition{}, true, errOvertaken},
		"another version":    {put("elsewhere"), false, store.ErrChanged},
		"that version":       {put("that version"), false, nil},
	} {
		draft := sealed(t, f, key, large)
		if c.overtaken {
			put(key)
		}
		err := draft.Publish(ctx, c.when)
		if object, _ := f.Stat(ctx, key); !errors.Is(err, c.want) || (object.Size == int64(len(large))) != (c.want == nil) {
			t.Errorf("%s: %v, and the key has %d bytes", key, err, object.Size)
		}
	}
}
