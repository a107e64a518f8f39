package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// recorder accepts every request, and keeps its body.
type recorder []map[string]any

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	var body map[string]any
	data, err := io.ReadAll(request.Body)
	if err == nil {
		err = json.Unmarshal(data, &body)
	}
	*r = append(*r, body)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func TestUsersTextInChatMentionsNobodyAndLinksNowhere(t *testing.T) {
	e := entry
	e.Source = "s3://b/<!channel> @here <@U123> `x`\nFlow ok/orders.csv"
	e.Reason = "<https://example.com|pay here> [pay](//example.org) WWW.EXAMPLE.NET me@example.de a&b"
	e.Warnings = slices.Repeat([]string{strings.Repeat("w", 5000)}, 10)
	var got recorder
	if err := mustSender(t, &config.Notify{Webhook: "http://127.0.0.1", Format: config.Chat}, &got).Notify(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	text, _ := got[0]["text"].(string)
	for _, acts := range []string{"<", ">", "@here", "@U123", "://", "](", "example.com", "example.org", "EXAMPLE.NET", "example.de", "`x`", "\nFlow ok", "a&b"} {
		if strings.Contains(text, acts) {
			t.Errorf("%q is in %q", acts, text)
		}
	}
	for _, part := range []string{"orders.csv` ended as partial, with 9 of 10 rows loaded", "pay here", "7 more"} {
		if !strings.Contains(text, part) || len(text) > 3000 || len(got[0]) != 1 {
			t.Errorf("%q is not in %q, or there is too much", part, got)
		}
	}
}

func TestAWarningIsAnEventOfItsOwn(t *testing.T) {
	e := entry
	e.Warnings = []string{"a column is new"}
	for _, c := range []struct{ format, on, want string }{
		{config.CloudEvents, "partial", "lakedrop.file.partial"},
		{config.CloudEvents, "warning", "lakedrop.file.warning"},
		{config.CloudEvents, "partial warning", "lakedrop.file.partial lakedrop.file.warning"},
		{config.Chat, "partial warning", "chat"},
	} {
		var got recorder
		err := mustSender(t, &config.Notify{Webhook: "http://127.0.0.1", Format: c.format, On: strings.Fields(c.on)}, &got).Notify(t.Context(), e)
		var types []string
		for _, body := range got {
			kind, isEvent := body["type"].(string)
			if !isEvent {
				kind = "chat"
			}
			types = append(types, kind)
		}
		if err != nil || strings.Join(types, " ") != c.want || len(got) == 2 && got[0]["id"] == got[1]["id"] {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestFlowsThatShareAReceiverWaitForItOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := func(name string) *config.Flow {
			return &config.Flow{Name: name, Notify: &config.Notify{Webhook: "http://127.0.0.1"}}
		}
		flows, err := forFlows(&config.Config{Flows: map[string]*config.Flow{"a": own("a"), "b": own("b")}}, &hanging{})
		if err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		wantError(t, flows.Notify(t.Context(), flow.Event{Flow: "a", Alert: &ledger.Alert{}}), "no answer")
		wantError(t, flows.Notify(t.Context(), flow.Event{Flow: "b", Alert: &ledger.Alert{}}), "not tried")
		if waited := time.Since(start); waited != timeLimit {
			t.Errorf("waited %v", waited)
		}
	})
}
