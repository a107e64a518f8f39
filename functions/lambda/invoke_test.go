package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/event"
)

func created(key string) string {
	return fmt.Sprintf(`{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"b"},"object":{"key":%q}}}]}`, key)
}

// queued numbers its messages from 1.
func queued(bodies ...string) []byte {
	var records []string
	for i, body := range bodies {
		records = append(records, fmt.Sprintf(`{"eventSource":"aws:sqs","messageId":"%d","body":%q}`, i+1, body))
	}
	return []byte(`{"Records":[` + strings.Join(records, ",") + `]}`)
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

func answer(ctx context.Context, t *testing.T, payload []byte) (response, log string) {
	t.Helper()
	var output bytes.Buffer
	got, err := function{dispatch.Upload, obey, slog.New(slog.NewJSONHandler(&output, nil))}.invoke(ctx, payload)
	if err != nil {
		return "error", output.String()
	}
	text, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	return string(text), output.String()
}

func TestOnlyFailedMessagesComeAgain(t *testing.T) {
	got, log := answer(t.Context(), t, queued(created("fail"), "not JSON", created("a"), created("panic"), created("b")))
	if want := `{"batchItemFailures":[{"itemIdentifier":"1"},{"itemIdentifier":"4"}]}`; got != want {
		t.Errorf("got %s", got)
	}
	if !strings.Contains(log, `cannot be read","function":"upload","message_id":"2"`) {
		t.Errorf("the log does not name the unreadable message:\n%s", log)
	}
}

func TestADirectCallFailsAsAWhole(t *testing.T) {
	const done = `{"batchItemFailures":[]}`
	for payload, want := range map[string]string{created("fail"): "error", created("a"): done, `{"hello":1}`: done} {
		if got, _ := answer(t.Context(), t, []byte(payload)); got != want {
			t.Errorf("%s: got %s", payload, got)
		}
	}
}

func TestItAnswersBeforeAShortTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		got, _ := answer(ctx, t, queued(created("a"), created("hang"), created("b")))
		if want := `{"batchItemFailures":[{"itemIdentifier":"2"},{"itemIdentifier":"3"}]}`; got != want || ctx.Err() != nil {
			t.Errorf("got %s, with the limit %v", got, ctx.Err())
		}
	})
}

func TestAnUnknownFunctionIsRefused(t *testing.T) {
	t.Setenv("LAKEDROP_FUNCTION", "load")
	if _, err := open(slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "[upload deltalog archive list]") {
		t.Errorf("got %v", err)
	}
}
