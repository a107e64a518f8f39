package notify

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var entry = ledger.Entry{
	ID: "20260131-abc", Attempt: 2, Flow: "orders", Source: "s3://b/a b.csv", Outcome: ledger.Partial,
	RowsRead: 10, RowsLoaded: 9, RowsRejected: 1, TableVersion: new(int64(4)), Time: time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC),
}

type event struct {
	SpecVersion, ID, Source, Type, Subject, Time, DataContentType string
	Data                                                          ledger.Entry
}

// receivers gives the settings of both kinds for a server, with a secret wherever one can be.
func receivers(url string) map[string]*config.Notify {
	return map[string]*config.Notify{
		"webhook":    {Webhook: url + "/hunter2?sig=hunter2", Headers: map[string]string{"Authorization": "Bearer hunter2"}},
		"event_grid": {EventGrid: url + "/hunter2?sig=hunter2", Key: "hunter2"},
	}
}

func mustSender(t *testing.T, settings *config.Notify, transport http.RoundTripper) *Sender {
	t.Helper()
	sender, err := newSender(settings, transport)
	if err != nil {
		t.Fatal(err)
	}
	return sender
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q and no secret", err, words)
	}
}

func TestEvent(t *testing.T) {
	type request struct {
		header http.Header
		body   []byte
	}
	requests := make(chan request, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{r.Header, body}
	}))
	defer server.Close()
	want := []event{{"1.0", "orders/20260131-abc/2", "/lakedrop/flows/orders", "lakedrop.file.partial", entry.Source, "2026-01-31T08:00:00Z", "application/json", entry}}

	for kind, settings := range receivers(server.URL) {
		if err := mustSender(t, settings, server.Client().Transport).Notify(t.Context(), entry); err != nil {
			t.Fatal(kind, err)
		}
		r := <-requests
		contentType, secret := "application/cloudevents-batch+json", r.header.Get("aeg-sas-key")
		if kind == "webhook" {
			contentType, secret = "application/cloudevents+json", strings.TrimPrefix(r.header.Get("Authorization"), "Bearer ")
			r.body = []byte("[" + string(r.body) + "]")
		}
		var got []event
		if err := json.Unmarshal(r.body, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s got %s (%v)", kind, r.body, err)
		}
		if !strings.HasPrefix(r.header.Get("Content-Type"), contentType) || secret != "hunter2" {
			t.Errorf("%s got headers %v", kind, r.header)
		}
	}
}

func TestRefusals(t *testing.T) {
	// Of two events, the second is tried only if the first was refused for itself.
	for status, wantCalls := range map[int]int32{307: 1, 401: 1, 503: 1, 400: 2, 413: 2} {
		var calls atomic.Int32
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, r.URL.String(), status)
		}))
		for kind, settings := range receivers(server.URL) {
			sender := mustSender(t, settings, server.Client().Transport)
			for range 2 {
				wantError(t, sender.Notify(t.Context(), entry), "answered "+strconv.Itoa(status))
			}
			if got := calls.Swap(0); got != wantCalls {
				t.Errorf("%s with %d: %d requests, want %d", kind, status, got, wantCalls)
			}
		}
		server.Close()
	}
}

func TestBrokenConnections(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	for _, settings := range receivers(server.URL) {
		wantError(t, mustSender(t, settings, server.Client().Transport).Notify(t.Context(), entry), "connection")
		wantError(t, mustSender(t, settings, &http.Transport{}).Notify(t.Context(), entry), "certificate")
	}
}

// hanging answers nothing until it is mended.
type hanging struct{ mended bool }

func (h *hanging) RoundTrip(r *http.Request) (*http.Response, error) {
	if h.mended {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	<-r.Context().Done()
	return nil, r.Context().Err()
}

// The clock here is synctest's, so the test counts waits and times nothing.
func TestReceiverThatHangsHoldsUpOneCall(t *testing.T) {
	for kind, settings := range receivers("https://127.0.0.1") {
		synctest.Test(t, func(t *testing.T) {
			receiver := &hanging{}
			sender := mustSender(t, settings, receiver)
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			if err := sender.Notify(cancelled, entry); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v", kind, err)
			}
			start := time.Now()
			for range 100 {
				wantError(t, sender.Notify(t.Context(), entry), "no answer within 3s")
			}
			if waited := time.Since(start); waited != timeLimit {
				t.Errorf("%s: waited %v", kind, waited)
			}
			receiver.mended = true
			time.Sleep(pause)
			if err := sender.Notify(t.Context(), entry); err != nil {
				t.Errorf("%s: after the pause: %v", kind, err)
			}
		})
	}
}
