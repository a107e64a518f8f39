package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// front may answer a request in place of the server behind it, and says whether it has.
type front func(w http.ResponseWriter, r *http.Request, server http.Handler) bool

// siteBehind is a site in an S3 bucket whose requests pass the front.
func siteBehind(t *testing.T, f front) *site {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	// The fake reads its clock twice for one write, so HEAD and a listing could differ by a second.
	clock := gofakes3.FixedTimeSource(time.Now())
	objects := s3mem.New(s3mem.WithTimeSource(clock))
	must(t, objects.CreateBucket("lake"))
	fake := gofakes3.New(objects, gofakes3.WithTimeSource(clock), gofakes3.WithTimeSkewLimit(0)).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !f(w, r, fake) {
			fake.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return newSite(t, "s3://lake/site", store.Settings{URL: "s3://lake", Endpoint: server.URL})
}

// stallAfterHeaders sends no body until the client hangs up or release is closed, and then all of it.
func stallAfterHeaders(w http.ResponseWriter, r *http.Request, server http.Handler, release <-chan struct{}) bool {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-release:
		_, _ = answer.Body.WriteTo(w)
	}
	return true
}

// largeRows is too large to be read beside another large file.
var largeRows = "id\n" + strings.Repeat("1234567\n", 50_000)

func isDownload(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/in/a.csv")
}

func TestADownloadThatStallsForGoodBlocksItsFileOnly(t *testing.T) {
	s := siteBehind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
		return isDownload(r) && stallAfterHeaders(w, r, server, nil)
	})
	s.flow("source: {url: @/in}", "table: {url: @/table, columns: [{name: id, type: long}]}", "archive: {url: @/archive}")
	s.yaml = strings.Replace(s.yaml, `{url: "s3://lake"`, `{url: "s3://lake", stall_after: 1s`, 1)
	s.put("in/a.csv", "id\n1\n")
	s.put("in/b.csv", "id\n2\n")
	ended, err := s.tryRun()
	if contains(t, fmt.Sprint(err), "a.csv", "no progress for 1s"); len(ended) != 1 || ended[0].Outcome != ledger.Processed {
		t.Errorf("ended %+v", ended)
	}
	equal(t, "the source", s.files("in"), "a.csv")
}

// The stall ends only when the other flow has finished, so that flow cannot have waited for it.
func TestAStalledFlowHoldsUpNoOther(t *testing.T) {
	for name, stalls := range map[string]func(*http.Request) bool{
		"download": isDownload,
		"listing":  func(r *http.Request) bool { return r.URL.Query().Get("prefix") == "site/in/" },
	} {
		t.Run(name, func(t *testing.T) {
			stalled, stall := context.WithCancel(t.Context())
			otherDone, finish := context.WithTimeout(t.Context(), time.Minute)
			defer finish()
			defer stall()
			s := siteBehind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) bool {
				if strings.HasSuffix(r.URL.Path, "/other/b.csv") && r.Method == http.MethodGet && name == "download" && stalled.Err() == nil {
					t.Error("the other flow was read first, which shows nothing")
				}
				// The other flow's upload starts only once this one has the memory for large files.
				if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/records/b/") {
					<-stalled.Done()
				}
				if !stalls(r) {
					return false
				}
				stall()
				return stallAfterHeaders(w, r, server, otherDone.Done())
			})
			s.configure("flows:\n  a: {source: {url: @/in}, table: {url: @/a}}\n  b: {source: {url: @/other}, table: {url: @/b}}")
			s.yaml = strings.Replace(s.yaml, `{url: "s3://lake"`, `{url: "s3://lake", stall_after: 5m`, 1)
			s.put("in/a.csv", largeRows)
			s.put("other/b.csv", largeRows)
			var early atomic.Bool
			s.options.Progress = func(file ledger.File, read int64) {
				if file.Key == "b.csv" && read == file.Size && otherDone.Err() == nil {
					early.Store(true)
					finish()
				}
			}
			if s.run(ledger.Processed, ledger.Processed); !early.Load() {
				t.Error("the other flow waited for the stalled one")
			}
		})
	}
}

func TestADeniedStoreBlocksAndNamesTheRight(t *testing.T) {
	for _, c := range []struct{ method, folder, words string }{
		{"GET", "/in/", "s3:GetObject"}, {"GET", "/table/", "s3:GetObject"}, {"PUT", "/table/", "sse and kms_key"},
		{"PUT", "/_delta_log/", "s3:PutObject"}, {"PUT", "/archive/", "s3:PutObject"}, {"DELETE", "/in/", "s3:DeleteObject"},
	} {
		var denying atomic.Bool
		s := siteBehind(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
			denied := denying.Load() && r.Method == c.method && strings.Contains(r.URL.Path, c.folder)
			if denied {
				http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			}
			return denied
		})
		s.flow("source: {url: @/in}", "table: {url: @/table}", "archive: {url: @/archive}")
		s.put("in/a.csv", "id\n1\n")
		denying.Store(true)
		ended, err := s.tryRun()
		if contains(t, fmt.Sprint(err), c.words); len(ended) > 0 {
			t.Errorf("%s %s: ended %+v", c.method, c.folder, ended)
		}
		denying.Store(false)
		s.run(ledger.Processed)
	}
}

func TestASmallFileTakesAtMostSixteenRequests(t *testing.T) {
	const files = 300
	var mu sync.Mutex
	var requests int64
	byFolder := map[string]int{}
	s := siteBehind(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		mu.Lock()
		defer mu.Unlock()
		folder, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/lake/site/"), "work/v1/"), "/")
		requests++
		byFolder[r.Method+" "+folder]++
		return false
	})
	s.flow("source: {url: @/in}", "table: {url: @/table, columns: [{name: id, type: long}]}", "archive: {url: @/archive}")
	for i := range files {
		s.put(fmt.Sprintf("in/%d.csv", i), fmt.Sprintf("id\n%d\n", i))
	}
	requests -= files
	ended, err := s.tryRun()
	if err != nil || len(ended) != files || requests > 16*files {
		t.Errorf("%d files ended after %d requests, error %v: %v", len(ended), requests, err, byFolder)
	}
}

func TestABlobThatIsStillBeingStreamedIsLeftAlone(t *testing.T) {
	ctx, azurite := t.Context(), testenv.Azurite(t)
	s := newSite(t, azurite.URL("site"), azurite.Settings())
	s.flow("source: {url: @/in}", "table: {url: @/table}", "archive: {url: @/archive}")
	sender, err := blockblob.NewClientFromConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), azurite.Container, "site/in/a.csv", nil)
	must(t, err)
	opened, err := sender.Upload(ctx, streaming.NopCloser(bytes.NewReader(nil)), nil)
	must(t, err)
	block := base64.StdEncoding.EncodeToString([]byte("1"))
	_, err = sender.StageBlock(ctx, block, streaming.NopCloser(strings.NewReader("id\n1\n")), nil)
	must(t, err)
	s.run()
	_, err = sender.CommitBlockList(ctx, []string{block}, &blockblob.CommitBlockListOptions{
		AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: opened.ETag}},
	})
	must(t, err)
	s.run(ledger.Processed)
}
