package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/messaging"
	"golang.org/x/net/publicsuffix"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/quoted"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// Chat services refuse or cut a long message.
	longestQuote = 500
	mostWarnings = 3
	// gap has no width, and keeps a chat service from seeing a mention or an address.
	gap = "\u200b"
)

var (
	markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@"+gap, "://", ":"+gap+"//", "](", "]"+gap+"(")
	ending = lazy.Compile(`\.[\pL\pN]+`)
)

// chatMessage is the body that Slack's incoming webhooks take.
type chatMessage struct {
	Text string `json:"text"`
}

func newChatMessage(event messaging.CloudEvent) (m chatMessage) {
	switch data := event.Data.(type) {
	case ledger.Entry:
		m.Text = describeEntry(data)
	case ledger.Alert:
		m.Text = describeAlert(data)
	}
	return m
}

func describeEntry(e ledger.Entry) string {
	lines := []string{fmt.Sprintf("Flow %s: %s ended as %s", quote(e.Flow), quote(e.Source), e.Outcome)}
	if e.RowsRead > 0 {
		lines[0] += fmt.Sprintf(", with %d of %d rows loaded", e.RowsLoaded, e.RowsRead)
	}
	lines[0] += fmt.Sprintf(" (id %s).", e.ID)
	if e.Reason != "" {
		lines = append(lines, "Reason: "+quote(e.Reason))
	}
	for _, warning := range e.Warnings[:min(len(e.Warnings), mostWarnings)] {
		lines = append(lines, "Warning: "+quote(warning))
	}
	if more := len(e.Warnings) - mostWarnings; more > 0 {
		lines = append(lines, fmt.Sprintf("Its history has %d more.", more))
	}
	if slices.ContainsFunc(lines[1:], func(line string) bool { return strings.Contains(line, quoted.Blanked) }) {
		lines = append(lines, fmt.Sprintf("The file's text is left out here: see `lakedrop history %s`.", e.ID))
	}
	return strings.Join(lines, "\n")
}

func describeAlert(a ledger.Alert) string {
	flow := "Flow " + quote(a.Flow)
	switch {
	case a.Ended:
		return fmt.Sprintf("%s is no longer %s. It had been since %s.", flow, a.Kind, minute(a.Since))
	case a.Kind == config.OnLate && a.LastLoaded.IsZero():
		return fmt.Sprintf("%s is late: a file was due at %s, and none has ever loaded.", flow, minute(a.Since))
	case a.Kind == config.OnLate:
		return fmt.Sprintf("%s is late: a file was due at %s, and the last one loaded at %s.", flow, minute(a.Since), minute(a.LastLoaded))
	case a.Kind == config.OnDamaged:
		subject := "its table"
		if a.Source != "" {
			subject = quote(a.Source)
		}
		return fmt.Sprintf("%s is damaged: the table is at odds with history, first about %s.\nReason: %s\n`lakedrop verify` names each file, and the way out.", flow, subject, quote(a.Reason))
	case a.Source == "":
		return fmt.Sprintf("%s is blocked.\nReason: %s", flow, quote(a.Reason))
	case a.Files > 1:
		return fmt.Sprintf("%s is blocked: %s and %d more cannot go on.\nReason: %s", flow, quote(a.Source), a.Files-1, quote(a.Reason))
	default:
		return fmt.Sprintf("%s is blocked: %s cannot go on.\nReason: %s", flow, quote(a.Source), quote(a.Reason))
	}
}

func minute(at time.Time) string { return at.UTC().Format("2006-01-02 15:04") + " UTC" }

// quote sets users' text as code on one line, in which it mentions nobody and links nowhere.
func quote(text string) string {
	runes := []rune(text)
	if len(runes) > longestQuote {
		runes = append(runes[:longestQuote], '…')
	}
	for i, r := range runes {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			runes[i] = ' '
		}
	}
	// Even within code, a bare example.com becomes a link. The name orders.csv does not, and stays whole.
	return "`" + ending().ReplaceAllStringFunc(markup.Replace(string(runes)), func(found string) string {
		if _, isDomain := publicsuffix.PublicSuffix("a" + strings.ToLower(found)); isDomain || strings.ContainsFunc(found, notASCII) {
			return gap + found
		}
		return found
	}) + "`"
}

func notASCII(r rune) bool { return r > unicode.MaxASCII }
