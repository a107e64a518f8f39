package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/event"
)

func created(key string) string {
	return fmt.Sprintf(`{"eventType":"Microsoft.Storage.BlobCreated","subject":"/blobServices/default/containers/c/blobs/%s","data":{}}`, key)
}

// obey does to a file what its name says.
func obey(ctx context.Context, _ dispatch.Function, ev event.Event) error {
	switch ev.At.Key {
	case "fail":
		return errors.New("throttled")
	case "panic":
		panic("out of range")
	case "hang":
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

func post(h http.Handler, route, value string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, route, strings.NewReader(`{"Data":{"event":`+value+`},"Metadata":{}}`)))
	return w
}

func TestEachTriggerReachesItsFunction(t *testing.T) {
	var got string
	h := routes(func(_ context.Context, fn dispatch.Function, ev event.Event) error {
		got = fmt.Sprint(fn, " ", ev.Kind, " ", ev.At.Key)
		return nil
	}, slog.New(slog.DiscardHandler), time.Minute)
	for _, c := range []struct{ route, value, want string }{
		{"/upload", created("a"), "upload created a"},
		{"/deltalog", strconv.Quote(strconv.Quote(created("b"))), "deltalog created b"},
		{"/archive", strconv.Quote(created("c")), "archive created c"},
		{"/list", `{"IsPastDue":false}`, "list timer "},
	} {
		w := post(h, c.route, c.value)
		if got != c.want || w.Code != http.StatusOK || w.Header().Get("Content-Type") != "application/json" || !json.Valid(w.Body.Bytes()) {
			t.Errorf("%s: handled %q, answered %d %v %s", c.route, got, w.Code, w.Header(), w.Body)
		}
	}
}

func TestOnlyAFailedCallComesAgain(t *testing.T) {
	var log bytes.Buffer
	h := routes(obey, slog.New(slog.NewJSONHandler(&log, nil)), time.Minute)
	for _, c := range []struct {
		value, logged string
		status        int
	}{
		{created("panic"), "out of range", http.StatusInternalServerError},
		{created("fail"), "throttled", http.StatusInternalServerError},
		{`"hello!"`, "cannot be read", http.StatusOK},
		{`{`, "cannot be read", http.StatusOK},
		{`[7,` + created("fail") + `]`, "throttled", http.StatusInternalServerError},
		{created("a"), "", http.StatusOK},
	} {
		log.Reset()
		if w := post(h, "/upload", c.value); w.Code != c.status || !strings.Contains(log.String(), c.logged) {
			t.Errorf("%s: answered %d, logged %s", c.value, w.Code, &log)
		}
	}
}

func TestACallEndsBeforeTheHostKillsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 10 * time.Second
		h, start := routes(obey, slog.New(slog.DiscardHandler), limit), time.Now()
		first := make(chan int)
		go func() { first <- post(h, "/upload", created("hang")).Code }()
		synctest.Wait()
		if got := post(h, "/deltalog", created("a")).Code; got != http.StatusOK {
			t.Errorf("a commit beside an upload: %d", got)
		}
		if got := <-first; got != http.StatusInternalServerError || time.Since(start) >= limit {
			t.Errorf("an upload without end: %d after %v", got, time.Since(start))
		}
	})
}

func TestTheTimeLimitIsTheHosts(t *testing.T) {
	t.Chdir("../..")
	t.Setenv("FUNCTIONS_CUSTOMHANDLER_PORT", "1")
	for setting, want := range map[string]time.Duration{
		"": 30 * time.Minute, "00:00:05": 5 * time.Second, "1.02:03:00": 26*time.Hour + 3*time.Minute, "-1": 1<<63 - 1,
		"10m": 0, "00:00:00": 0,
	} {
		t.Setenv("AzureFunctionsJobHost__functionTimeout", setting)
		if got, err := readHost(); got.timeLimit != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", setting, got.timeLimit, err)
		}
	}
}
