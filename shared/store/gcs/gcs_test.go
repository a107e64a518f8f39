package gcs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

func fake(t *testing.T) *fakestorage.Server {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "lake"})
	return server
}

func folder(t *testing.T, bucket, endpoint string) store.Folder {
	at := store.Location{Scheme: store.GCS, Bucket: bucket}
	b, err := Open(t.Context(), at, store.Settings{Endpoint: endpoint})
	if err != nil {
		t.Fatal(err)
	}
	return store.NewFolder(b, at)
}

func TestConformance(t *testing.T) {
	root := folder(t, "lake", fake(t).URL())
	storetest.Run(t, func(*testing.T) store.Folder { return root.Sub(uuid.NewString()) },
		storetest.Options{ManyKeys: pageSize + 10, RacyUpload: true, RacyDelete: true})
}

func TestEmulatorVariable(t *testing.T) {
	server := fake(t)
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL())
	if err := folder(t, "lake", "").Put(t.Context(), "key", []byte("x"), store.IfAbsent()); err != nil {
		t.Fatal(err)
	}
	if object, err := server.GetObject("lake", "key"); err != nil || string(object.Content) != "x" {
		t.Fatalf("the server holds %q, error %v", object.Content, err)
	}
}

func TestMissingBucketIsNotAMissingKey(t *testing.T) {
	if _, err := folder(t, "other", fake(t).URL()).Stat(t.Context(), "key"); err == nil || errors.Is(err, store.ErrNotFound) {
		t.Fatalf("error %v", err)
	}
}

func TestThrottlingIsRepeatedAndRefusalIsNot(t *testing.T) {
	var refuseNext atomic.Int64
	handler := fake(t).HTTPHandler()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := refuseNext.Swap(0); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ctx, f := t.Context(), folder(t, "lake", proxy.URL)
	for name, call := range map[string]func() error{
		"Put":    func() error { return f.Put(ctx, "key", []byte("x"), store.Condition{}) },
		"Stat":   func() error { _, err := f.Stat(ctx, "nothing"); return err },
		"Get":    func() error { _, err := f.Get(ctx, "nothing"); return err },
		"Delete": func() error { return f.Delete(ctx, "nothing", "") },
	} {
		refuseNext.Store(http.StatusForbidden)
		if err := call(); !errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrNotFound) {
			t.Errorf("refused %s: error %v", name, err)
		}
		refuseNext.Store(http.StatusServiceUnavailable)
		if err := call(); err != nil && !errors.Is(err, store.ErrNotFound) {
			t.Errorf("throttled %s: error %v", name, err)
		}
	}
}

func TestGzipEncodedObjectIsReadAsStored(t *testing.T) {
	var stored bytes.Buffer
	packer := gzip.NewWriter(&stored)
	_, err := packer.Write(bytes.Repeat([]byte("a,b\n"), 1000))
	if err := errors.Join(err, packer.Close()); err != nil {
		t.Fatal(err)
	}
	server := fake(t)
	server.CreateObject(fakestorage.Object{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "lake", Name: "a.csv", ContentEncoding: "gzip"}, Content: stored.Bytes(),
	})
	if got, err := folder(t, "lake", server.URL()).Get(t.Context(), "a.csv"); err != nil || !bytes.Equal(got, stored.Bytes()) {
		t.Fatalf("read %d bytes of %d, error %v", len(got), stored.Len(), err)
	}
}
