package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/shared/metrics"
)

const appendingFlow = `work: s3://lake/work
flows:
  f:
    source: {url: s3://lake/in}
    archive: {url: s3://lake/archive}
    table: {url: s3://lake/table, columns: [{name: id, type: long}]}
`

// deployment is the three functions that a file passes, each in an instance of its own, on a bucket that notes their requests.
type deployment struct {
	*testing.T
	objects   *s3mem.Backend
	functions map[dispatch.Function]function
	sent      int

	mu       sync.Mutex
	requests []string
	// meddle, unless nil, sees each request first, and may answer it.
	meddle func(http.ResponseWriter, *http.Request) (answered bool)
}

// deploy has taken two files through, so that the instances are warm.
func deploy(t *testing.T) *deployment {
	// Every file is dated an hour ago, as in a backlog.
	clock := gofakes3.FixedTimeSource(time.Now().Add(-time.Hour))
	d := &deployment{T: t, objects: s3mem.New(s3mem.WithTimeSource(clock)), functions: map[dispatch.Function]function{}}
	d.must(d.objects.CreateBucket("lake"))
	bucket := gofakes3.New(d.objects, gofakes3.WithTimeSource(clock), gofakes3.WithTimeSkewLimit(0)).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		d.requests = append(d.requests, r.Method+" "+r.URL.Path)
		meddle := d.meddle
		d.mu.Unlock()
		if meddle == nil || !meddle(w, r) {
			bucket.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	config := filepath.Join(t.TempDir(), "lakedrop.yaml")
	d.must(os.WriteFile(config, []byte(appendingFlow), 0o600))
	for name, value := range map[string]string{
		"LAKEDROP_CONFIG": config, "AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	log := slog.New(slog.DiscardHandler)
	for _, name := range []dispatch.Function{dispatch.Upload, dispatch.Deltalog, dispatch.Archive} {
		handle, err := app.Open(t.Context(), 1769, log, metrics.Embedded)
		d.must(err)
		d.functions[name] = function{name: name, handle: handle, log: log}
	}
	d.send(1)
	d.send(1)
	return d
}

func (d *deployment) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *deployment) keys(prefix string) (keys []string) {
	list, err := d.objects.ListBucket("lake", &gofakes3.Prefix{HasPrefix: true, Prefix: prefix}, gofakes3.ListBucketPage{})
	d.must(err)
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

// deliver gives a function the event of each object below a prefix, in batches of the template's size. It returns the requests.
func (d *deployment) deliver(to dispatch.Function, prefix string) []string {
	size := 10
	if to == dispatch.Upload {
		size = 1
	}
	for keys := range slices.Chunk(d.keys(prefix), size) {
		var batch events.SQSEvent
		for _, key := range keys {
			body := fmt.Sprintf(`{"detail-type":"Object Created","detail":{"bucket":{"name":"lake"},"object":{"key":%q}}}`, key)
			batch.Records = append(batch.Records, events.SQSMessage{EventSource: "aws:sqs", MessageId: key, Body: body})
		}
		payload, err := json.Marshal(batch)
		d.must(err)
		if response, err := d.functions[to].invoke(d.Context(), payload); err != nil || len(response.BatchItemFailures) > 0 {
			d.Fatalf("%s: %v, %v", to, response, err)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	requests := d.requests
	d.requests = nil
	return requests
}

func (d *deployment) drop(files int) {
	for range files {
		d.sent++
		d.put(fmt.Sprintf("in/%d.csv", d.sent), fmt.Sprintf("id\n%d\n", d.sent), time.Now().Add(-time.Hour))
	}
}

func (d *deployment) put(key, text string, at time.Time) {
	modified := map[string]string{"Last-Modified": at.UTC().Format(http.TimeFormat)}
	_, err := d.objects.PutObject("lake", key, modified, strings.NewReader(text), int64(len(text)), nil)
	d.must(err)
}

// finish takes the staged files to the archive, and checks that each file so far has ended once.
func (d *deployment) finish() (requests []string) {
	requests = slices.Concat(d.deliver(dispatch.Deltalog, "work/v1/staged/"), d.deliver(dispatch.Archive, "work/v1/settled/"))
	for prefix, want := range map[string]int{
		"in/": 0, "work/v1/staged/": 0, "work/v1/settled/": 0, "work/v1/failures/": 0,
		"work/v1/records/": d.sent, "table/part-": d.sent, "archive/processed/": d.sent, "work/v1/history/": d.sent,
	} {
		if got := d.keys(prefix); len(got) != want {
			d.Fatalf("after %d files, %s holds %q", d.sent, prefix, got)
		}
	}
	return requests
}

// send takes new files through in one commit. upload's reads of the log are counted apart, since it shares them for a second.
func (d *deployment) send(files int) (requests []string, logReads int) {
	d.drop(files)
	requests = d.deliver(dispatch.Upload, "in/")
	all := len(requests)
	requests = slices.DeleteFunc(requests, func(r string) bool { return strings.Contains(r, "/_delta_log/") })
	return append(requests, d.finish()...), all - len(requests)
}

func TestRequestsForAFileAloneInItsCommit(t *testing.T) {
	if requests, logReads := deploy(t).send(1); len(requests) != 24 || logReads > 3 {
		t.Errorf("%d reads of the log by upload, and %d other requests:\n%s", logReads, len(requests), strings.Join(requests, "\n"))
	}
}

func TestRequestsForFilesThatShareACommit(t *testing.T) {
	const files, each, forTheCommit, forTenMarkers = 20, 16, 7, 1
	d := deploy(t)
	began := time.Now()
	requests, logReads := d.send(files)
	if len(requests) != files*each+forTheCommit+files/10*forTenMarkers {
		t.Errorf("%d requests:\n%s", len(requests), strings.Join(requests, "\n"))
	}
	// A look takes two reads, and one for each of the two commits that it may not have seen.
	if looks := 1 + int(time.Since(began).Seconds()); logReads > 2*looks+2 {
		t.Errorf("upload has read the log %d times, where %d looks were due", logReads, looks)
	}
}

func TestAnEventThatComesAgainLeavesNothingBehind(t *testing.T) {
	d := deploy(t)
	d.drop(1)
	d.deliver(dispatch.Upload, "in/")
	// As if upload had died between its record and its marker.
	_, err := d.objects.DeleteObject("lake", d.keys("work/v1/staged/")[0])
	d.must(err)
	d.deliver(dispatch.Upload, "in/")
	d.deliver(dispatch.Deltalog, "work/v1/staged/")
	d.deliver(dispatch.Upload, "in/")
	d.finish()
}
