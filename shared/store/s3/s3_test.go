package s3

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/uuid"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: error %v, want %v", what, err, want)
	}
}

func fakeS3(t *testing.T) http.Handler {
	// The fake reads its clock twice for one write, so HEAD and a listing could differ by a second.
	clock := gofakes3.FixedTimeSource(time.Now())
	objects := s3mem.New(s3mem.WithTimeSource(clock))
	must(t, objects.CreateBucket("lake"))
	return gofakes3.New(objects, gofakes3.WithTimeSource(clock)).Server()
}

// serve opens a bucket on handler, with static keys and without the waits between retries.
func serve(t *testing.T, bucket string, handler http.Handler) *backend {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	b := open(t, bucket, store.Settings{Endpoint: server.URL})
	b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.Retryer = newRetryer(time.Millisecond) })
	return b
}

func open(t testing.TB, bucket string, s store.Settings) *backend {
	opened, err := Open(t.Context(), store.Location{Scheme: store.S3, Bucket: bucket}, s)
	must(t, err)
	return opened.(*backend)
}

func newFolder(b *backend) store.Folder {
	return store.NewFolder(b, store.Location{Scheme: store.S3, Bucket: b.bucket, Key: uuid.NewString()})
}

func noUploadRemains(t *testing.T, b *backend) {
	t.Helper()
	out, err := b.client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &b.bucket})
	if code(err) == "NoSuchUpload" { // The fake's way of saying that there never was one.
		return
	}
	if must(t, err); len(out.Uploads) > 0 {
		t.Fatalf("%d unfinished uploads remain, the first of %s", len(out.Uploads), *out.Uploads[0].Key)
	}
}

func TestConformanceOnFake(t *testing.T) {
	b := serve(t, "lake", fakeS3(t))
	storetest.Run(t, func(*testing.T) store.Folder { return newFolder(b) }, storetest.Options{ManyKeys: 1010, RacyDelete: true})
	noUploadRemains(t, b)
}

func TestMinIO(t *testing.T) {
	server := testenv.MinIO(t)
	b := open(t, server.Bucket, store.Settings{}) // The endpoint comes from AWS_ENDPOINT_URL.
	storetest.Run(t, func(*testing.T) store.Folder { return newFolder(b) }, storetest.Options{ManyKeys: 1010, RacyDelete: true})
	t.Run("CopiesInParts", func(t *testing.T) { copiesInParts(t, newFolder(b)) })
	t.Run("MissingBucket", func(t *testing.T) { missingBucket(t, open(t, "no-such-bucket", server.Settings())) })
	t.Run("ControlCharacterInAKey", func(t *testing.T) {
		f := newFolder(b)
		must(t, f.Put(t.Context(), "a\x01b", nil, store.IfAbsent()))
		if got := keys(t, f, true); len(got) != 1 || got[0] != "a\x01b" {
			t.Fatalf("listed %q", got)
		}
	})
	t.Run("WrongSecret", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
		_, err := open(t, server.Bucket, server.Settings()).Stat(t.Context(), "nothing")
		is(t, "Stat", err, store.ErrDenied)
	})
	noUploadRemains(t, b)
}

// TestRealBucket writes below a new folder of the named one, with the credentials of whoever runs it.
func TestRealBucket(t *testing.T) {
	url := os.Getenv("LAKEDROP_TEST_S3_URL")
	if url == "" {
		t.Skip("LAKEDROP_TEST_S3_URL names no bucket")
	}
	root, err := store.NewResolver(store.Openers{store.S3: Open}, nil).Folder(t.Context(), url)
	must(t, err)
	root = root.Sub(uuid.NewString())
	t.Cleanup(func() {
		ctx := context.Background()
		for object, err := range root.List(ctx, store.ListOptions{Recursive: true}) {
			must(t, err)
			must(t, root.Delete(ctx, object.Key, ""))
		}
	})
	storetest.Run(t, func(*testing.T) store.Folder { return root.Sub(uuid.NewString()) }, storetest.Options{ManyKeys: 1010})
	t.Run("CopiesInParts", func(t *testing.T) { copiesInParts(t, root.Sub("parts")) })
}

func keys(t *testing.T, f store.Folder, recursive bool) (keys []string) {
	for object, err := range f.List(t.Context(), store.ListOptions{Recursive: recursive}) {
		must(t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

func copiesInParts(t *testing.T, f store.Folder) {
	const name = "a b+c%20é?#.csv"
	ctx, data := t.Context(), bytes.Repeat([]byte("0123456789a"), smallCopy/10)
	draft, err := f.Create(ctx, name, store.DraftOptions{Named: true})
	must(t, err)
	_, err = draft.Write(data)
	must(t, errors.Join(err, draft.Publish(ctx, store.IfAbsent())))
	source, err := f.Stat(ctx, name)
	must(t, err)

	errs := make([]error, 4)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = f.Copy(ctx, f, name, source.Version, "copy") })
	}
	racers.Wait()
	winners := 0
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			is(t, "a losing copy", err, store.ErrExists)
		}
	}
	got, err := f.Get(ctx, "copy")
	if winners != 1 || err != nil || !bytes.Equal(got, data) {
		t.Fatalf("%d winners; the copy has %d of %d bytes, error %v", winners, len(got), len(data), err)
	}
	must(t, f.Put(ctx, name, data[1:], store.Condition{}))
	is(t, "Copy of a stale version", f.Copy(ctx, f, name, source.Version, "stale"), store.ErrChanged)
	if got := keys(t, f, true); len(got) != 2 {
		t.Fatalf("the folder holds %q", got)
	}
}

func missingBucket(t *testing.T, b *backend) {
	for name, err := range everyCall(t.Context(), b) {
		if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
			t.Errorf("%s in a missing bucket: error %v", name, err)
		}
	}
}

func everyCall(ctx context.Context, b *backend) map[string]error {
	const version = "abc:1:1"
	errs := map[string]error{}
	_, errs["Stat"] = b.Stat(ctx, "key")
	_, errs["Read"] = b.Read(ctx, "key", store.ReadOptions{})
	for _, err := range b.List(ctx, "", store.ListOptions{}) {
		errs["List"] = err
	}
	errs["Put if absent"] = b.Put(ctx, "key", nil, store.IfAbsent())
	errs["Put over a version"] = b.Put(ctx, "key", nil, store.IfVersion(version))
	errs["Copy"] = b.Copy(ctx, "key", version, "other")
	errs["Delete"] = b.Delete(ctx, "key", "")
	errs["Delete of a version"] = b.Delete(ctx, "key", version)
	return errs
}
