package s3

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxy stands before the fake, and spoils the next few requests that match.
type proxy struct {
	server   http.Handler
	requests atomic.Int64

	mu    sync.Mutex
	match func(*http.Request) bool
	times int
	fault fault
}

func withProxy(t *testing.T) (*backend, *proxy) {
	p := &proxy{server: fakeS3(t)}
	return serve(t, "lake", p), p
}

func (p *proxy) spoil(times int, match func(*http.Request) bool, f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.times, p.match, p.fault = times, match, f
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	p.mu.Lock()
	var f fault
	if p.times > 0 && p.match(r) {
		p.times, f = p.times-1, p.fault
	}
	p.mu.Unlock()
	if f == nil {
		p.server.ServeHTTP(w, r)
	} else {
		f(w, r, p.server)
	}
}

func method(name string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == name }
}

func completion(r *http.Request) bool { return r.Method == "POST" && r.URL.Query().Has("uploadId") }

func refuse(status int, code string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func loseAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func halveBody(w http.ResponseWriter, r *http.Request, server http.Handler) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
}

var large = bytes.Repeat([]byte("0123456789a"), 800_000)

func publishLarge(t *testing.T, f store.Folder, key string) error {
	draft, err := f.Create(t.Context(), key, store.DraftOptions{})
	must(t, err)
	_, err = draft.Write(large)
	return errors.Join(err, draft.Publish(t.Context(), store.IfAbsent()))
}

func holds(t *testing.T, f store.Folder, key string, want []byte) {
	t.Helper()
	if got, err := f.Get(t.Context(), key); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes, error %v; want %d", key, len(got), err, len(want))
	}
}

func TestPassingFaultsAreRepeated(t *testing.T) {
	b, p := withProxy(t)
	f := newFolder(b)
	for status, code := range map[int]string{409: "ConditionalRequestConflict", 503: "SlowDown", 500: "InternalError"} {
		p.spoil(attempts-1, method("PUT"), refuse(status, code))
		must(t, f.Put(t.Context(), code, []byte("x"), store.IfAbsent()))
		holds(t, f, code, []byte("x"))

		p.spoil(attempts, method("PUT"), refuse(status, code))
		if err := f.Put(t.Context(), "never", nil, store.IfAbsent()); err == nil || errors.Is(err, store.ErrExists) {
			t.Errorf("lasting %s: error %v", code, err)
		}
	}
	p.spoil(1, completion, refuse(http.StatusOK, "InternalError"))
	must(t, publishLarge(t, f, "large"))
	holds(t, f, "large", large)
}

func TestLostAnswerMeetsItsOwnObject(t *testing.T) {
	b, p := withProxy(t)
	f := newFolder(b)
	p.spoil(1, method("PUT"), loseAnswer)
	is(t, "Put", f.Put(t.Context(), "small", []byte("x"), store.IfAbsent()), store.ErrExists)
	holds(t, f, "small", []byte("x"))

	p.spoil(attempts, method("PUT"), loseAnswer)
	is(t, "Put of a loser who is always hung up on", f.Put(t.Context(), "small", []byte("y"), store.IfAbsent()), store.ErrExists)

	p.spoil(1, completion, loseAnswer)
	is(t, "Publish", publishLarge(t, f, "large"), store.ErrExists)
	holds(t, f, "large", large)

	object, err := f.Stat(t.Context(), "small")
	must(t, err)
	p.spoil(1, method("DELETE"), loseAnswer)
	must(t, f.Delete(t.Context(), "small", object.Version))
}

func TestRefusalIsNeverAbsence(t *testing.T) {
	b, p := withProxy(t)
	p.spoil(100, func(*http.Request) bool { return true }, refuse(http.StatusForbidden, "AccessDenied"))
	for name, err := range everyCall(t.Context(), b) {
		if !errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: error %v", name, err)
		}
	}
	missingBucket(t, serve(t, "other", fakeS3(t)))
}

func TestPassingDenialOfAPutIsRepeated(t *testing.T) {
	b, p := withProxy(t)
	p.spoil(1, method("PUT"), refuse(http.StatusForbidden, "AccessDenied"))
	f := newFolder(b)
	must(t, f.Put(t.Context(), "key", large[:10], store.IfAbsent()))
	holds(t, f, "key", large[:10])
}

func TestWrongRegionNamesTheSetting(t *testing.T) {
	b, p := withProxy(t)
	p.spoil(1, method("HEAD"), refuse(http.StatusMovedPermanently, "PermanentRedirect"))
	if _, err := b.Stat(t.Context(), "key"); err == nil || !strings.Contains(err.Error(), "set region") {
		t.Fatalf("error %v", err)
	}
}

func TestShortBodies(t *testing.T) {
	b, p := withProxy(t)
	f := newFolder(b)
	must(t, publishLarge(t, f, "large"))
	p.spoil(3, method("GET"), halveBody)
	holds(t, f, "large", large)
	p.spoil(100, func(r *http.Request) bool { return !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") }, halveBody)
	_, err := f.Get(t.Context(), "large")
	is(t, "Get", err, io.ErrUnexpectedEOF)
}

func TestFailedUploadIsAbortedOrReported(t *testing.T) {
	b, p := withProxy(t)
	f := newFolder(b)
	p.spoil(1, method("PUT"), refuse(http.StatusForbidden, "AccessDenied"))
	is(t, "Publish", publishLarge(t, f, "large"), store.ErrDenied)
	noUploadRemains(t, b)

	p.spoil(2, func(r *http.Request) bool { return completion(r) || r.Method == "DELETE" }, refuse(http.StatusForbidden, "AccessDenied"))
	if err := publishLarge(t, f, "large"); err == nil || !strings.Contains(err.Error(), "upload remains") {
		t.Fatalf("error %v", err)
	}
	if got := keys(t, f, true); len(got) > 0 {
		t.Fatalf("the folder holds %q", got)
	}
}

func TestRequestsForASmallFile(t *testing.T) {
	b, p := withProxy(t)
	ctx, f := t.Context(), newFolder(b)
	costs := func(what string, want int64, err error) {
		t.Helper()
		if got := p.requests.Swap(0); err != nil || got != want {
			t.Errorf("%s: %d requests, error %v; want %d", what, got, err, want)
		}
	}
	costs("Put", 1, f.Put(ctx, "a", []byte("x"), store.IfAbsent()))
	object, err := f.Stat(ctx, "a")
	costs("Stat", 1, err)
	_, err = f.Get(ctx, "a")
	costs("Get", 1, err)
	draft, err := f.Create(ctx, "b", store.DraftOptions{})
	must(t, err)
	costs("a draft", 1, draft.Publish(ctx, store.IfAbsent()))
	costs("Copy", 2, f.Copy(ctx, f, "a", object.Version, "c"))
	costs("Delete", 2, f.Delete(ctx, "a", object.Version))
}

// hugeSource claims to hold one object, and notes the ranges that it is asked to copy.
type hugeSource struct {
	size      int64
	mu        sync.Mutex
	ranges    [][3]int64
	completed int
}

func (h *hugeSource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case r.URL.Path == "/lake/huge":
		w.Header().Set("ETag", `"tag-9"`)
		w.Header().Set("Content-Length", strconv.FormatInt(h.size, 10))
	case r.Method == "HEAD":
		w.WriteHeader(http.StatusNotFound)
	case r.Method == "PUT" && r.Header.Get("X-Amz-Copy-Source-If-Match") == `"tag-9"`:
		var part [3]int64
		_, _ = fmt.Sscanf(r.URL.Query().Get("partNumber")+" "+r.Header.Get("X-Amz-Copy-Source-Range"), "%d bytes=%d-%d", &part[0], &part[1], &part[2])
		h.ranges = append(h.ranges, part)
		_, _ = io.WriteString(w, "<CopyPartResult><ETag>p</ETag></CopyPartResult>")
	case completion(r) && r.Header.Get("If-None-Match") == "*":
		body, _ := io.ReadAll(r.Body)
		h.completed = bytes.Count(body, []byte("<Part>"))
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult/>")
	case r.URL.Query().Has("uploads"):
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>")
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func TestHugeCopiesCoverEveryByteOnce(t *testing.T) {
	for _, size := range []int64{copyPartSize + 1, 6 << 30, 5<<40 + 7} {
		server := &hugeSource{size: size}
		b := serve(t, "lake", server)
		source, err := b.Stat(t.Context(), "huge")
		must(t, err)
		must(t, b.Copy(t.Context(), "huge", source.Version, "copy"))
		slices.SortFunc(server.ranges, func(a, b [3]int64) int { return cmp.Compare(a[0], b[0]) })
		next := int64(0)
		for i, part := range server.ranges {
			length := part[2] - part[1] + 1
			if part[0] != int64(i+1) || part[1] != next || length > 5<<30 || length < 5<<20 && i < len(server.ranges)-1 {
				t.Fatalf("size %d: part %v follows byte %d", size, part, next)
			}
			next += length
		}
		if next != size || server.completed != len(server.ranges) || server.completed > 10_000 {
			t.Fatalf("size %d: %d bytes in %d parts, of which %d were completed", size, next, len(server.ranges), server.completed)
		}
	}
}
