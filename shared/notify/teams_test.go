package notify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

func TestTeamsGetsOneCardInWhichUsersTextStaysText(t *testing.T) {
	e := entry
	e.Source, e.Reason = "in/a&b `x` <at>Ann</at> {{DATE(2026-01-01T00:00:00Z)}}.csv", `[pay](https://example.com) for "hush"`
	e.Warnings = []string{"a warning"}
	var got recorder
	settings := &config.Notify{Webhook: "http://127.0.0.1", Format: config.Teams, On: []string{"partial", "warning"}}
	if err := mustSender(t, settings, &got).Notify(t.Context(), e); err != nil || len(got) != 1 {
		t.Fatal(got, err)
	}
	text := fmt.Sprint(got[0])
	for _, part := range []string{
		"type:message", "contentType:application/vnd.microsoft.card.adaptive", "type:AdaptiveCard", "type:RichTextBlock",
		"fontType:Monospace text:in/a&b 'x'", "ended as partial, with 9 of 10 rows loaded", "text:a warning",
	} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
	for _, acts := range []string{"<at>", "{{", "](", "example.com", "hush", "type:TextBlock", "`"} {
		if strings.Contains(text, acts) {
			t.Errorf("%q is in %s", acts, text)
		}
	}
}
