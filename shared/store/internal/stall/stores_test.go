package stall_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/adls"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/gcs"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

// limit is long enough for a request that is not meant to stall, on a busy machine.
const limit = time.Second

var content = bytes.Repeat([]byte("0123456789"), 100)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fault is a way to deliver an answer. It has until the client hangs up.
type fault func(w http.ResponseWriter, answer *httptest.ResponseRecorder, hungUp <-chan struct{})

func noAnswer(_ http.ResponseWriter, _ *httptest.ResponseRecorder, hungUp <-chan struct{}) { <-hungUp }

func send(w http.ResponseWriter, answer *httptest.ResponseRecorder, n int) {
	_, _ = w.Write(answer.Body.Next(n))
	_ = http.NewResponseController(w).Flush()
}

func halfABody(w http.ResponseWriter, answer *httptest.ResponseRecorder, hungUp <-chan struct{}) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	send(w, answer, answer.Body.Len()/2)
	<-hungUp
}

func trickle(w http.ResponseWriter, answer *httptest.ResponseRecorder, _ <-chan struct{}) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	for piece := answer.Body.Len()/25 + 1; answer.Body.Len() > 0; time.Sleep(limit / 10) {
		send(w, answer, piece)
	}
}

type backend struct {
	url      string
	settings store.Settings
	server   http.Handler
}

// spoiled returns a folder with one file, of whose next requests so many meet the fault.
func (b backend) spoiled(t *testing.T, times int32, f fault) (folder store.Folder, met *atomic.Int32) {
	var armed atomic.Bool
	met = new(atomic.Int32)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !armed.Load() || met.Add(1) > times {
			b.server.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		b.server.ServeHTTP(answer, r)
		f(w, answer, r.Context().Done())
	}))
	t.Cleanup(proxy.Close)
	s := b.settings
	s.URL, s.Endpoint, s.StallAfter = b.url, proxy.URL+s.Endpoint, limit
	openers := store.Openers{store.S3: s3.Open, store.GCS: gcs.Open, store.Blob: blob.Open, store.ADLS: adls.Open}
	folder, err := store.NewResolver(openers, []store.Settings{s}).Folder(t.Context(), b.url+"/"+t.Name())
	must(t, err)
	must(t, folder.Put(t.Context(), "file", content, store.Condition{}))
	armed.Store(true)
	return folder, met
}

func backends(t *testing.T) map[string]backend {
	for name, value := range map[string]string{"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		t.Setenv(name, value)
	}
	bucket := s3mem.New()
	must(t, bucket.CreateBucket("lake"))
	google, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true})
	must(t, err)
	google.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "lake"})
	sim := testenv.ADLSSimulation(t)
	account, err := url.Parse(sim.Endpoint)
	must(t, err)
	azure := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: account.Host})
	inAzure := store.Settings{Endpoint: account.Path, Profile: sim.Settings().Profile}
	return map[string]backend{
		"s3":   {"s3://lake", store.Settings{AccessKeyID: "key", SecretAccessKey: "secret"}, gofakes3.New(bucket).Server()},
		"gcs":  {"gs://lake", store.Settings{}, google.HTTPHandler()},
		"blob": {"az://lake", inAzure, azure},
		"adls": {sim.URL("x"), inAzure, azure},
	}
}

func get(t *testing.T, f store.Folder) error {
	data, err := f.Get(t.Context(), "file")
	if err == nil && !bytes.Equal(data, content) {
		t.Errorf("read %q", data)
	}
	return err
}

func put(t *testing.T, f store.Folder) error {
	return f.Put(t.Context(), "other", content, store.IfAbsent())
}

func list(t *testing.T, f store.Folder) error {
	for _, err := range f.List(t.Context(), store.ListOptions{}) {
		return err
	}
	return errors.New("the listing is empty")
}

func TestEveryStoreOverHTTP(t *testing.T) {
	cases := map[string]struct {
		call  func(*testing.T, store.Folder) error
		fault fault
		// after is the call's result when only its first request meets the fault.
		after error
	}{
		"read without an answer": {get, noAnswer, nil}, "read of half a body": {get, halfABody, nil},
		"listing of half a body": {list, halfABody, nil}, "put without an answer": {put, noAnswer, store.ErrExists},
	}
	// These mostly wait, so all run at once, however few the cores.
	var all sync.WaitGroup
	defer all.Wait()
	run := func(name string, test func(*testing.T)) { all.Go(func() { t.Run(name, test) }) }
	for scheme, b := range backends(t) {
		for name, c := range cases {
			run(scheme+" "+name+" is tried again", func(t *testing.T) {
				f, _ := b.spoiled(t, 1, c.fault)
				if err := c.call(t, f); !errors.Is(err, c.after) {
					t.Errorf("error %v, want %v", err, c.after)
				}
			})
			run(scheme+" "+name+" is given up", func(t *testing.T) {
				f, met := b.spoiled(t, 100, c.fault)
				err := c.call(t, f)
				if _, stalled := errors.AsType[stall.Error](err); !stalled || met.Load() != stall.Tries {
					t.Errorf("error %v after %d requests", err, met.Load())
				}
			})
		}
		run(scheme+" slow download goes on", func(t *testing.T) {
			f, _ := b.spoiled(t, 100, trickle)
			must(t, get(t, f))
		})
	}
}

type slowReader struct{ left int }

func (r *slowReader) Read(p []byte) (int, error) {
	if r.left--; r.left < 0 {
		return 0, io.EOF
	}
	time.Sleep(limit / 10)
	return copy(p, "x"), nil
}

func TestASlowUploadAndASlowCallerAreNoStall(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		_, _ = w.Write(bytes.Repeat(data, 1<<20))
	}))
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, server.URL, &slowReader{left: 15})
	must(t, err)
	response, err := stall.NewClient(limit).Do(request)
	must(t, err)
	defer response.Body.Close()
	time.Sleep(limit * 3 / 2)
	if n, err := io.Copy(io.Discard, response.Body); err != nil || n != 15<<20 {
		t.Errorf("%d bytes came back, error %v", n, err)
	}
}
