package notify

import "strings"

// teamsMessage is what a Teams workflow "when a webhook request is received" takes: one Adaptive Card.
type teamsMessage struct {
	Type        string       `json:"type"`
	Attachments []attachment `json:"attachments"`
}

type attachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Schema  string      `json:"$schema"`
	Type    string      `json:"type"`
	Version string      `json:"version"`
	Body    []paragraph `json:"body"`
}

// paragraph is a RichTextBlock, since a TextBlock would read users' text as Markdown.
type paragraph struct {
	Type    string `json:"type"`
	Inlines []run  `json:"inlines"`
}

type run struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	FontType string `json:"fontType,omitempty"`
}

// Teams reads no entities in a run, and expands {{DATE(…)}} in any text.
var fromChat = strings.NewReplacer("&amp;", "&", "&lt;", "<"+gap, "&gt;", ">", "{", "{"+gap)

// newTeamsMessage has the words of a chat message, in which backticks stand only round code.
func newTeamsMessage(chat chatMessage) teamsMessage {
	c := card{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.4"}
	for line := range strings.SplitSeq(chat.Text, "\n") {
		p := paragraph{Type: "RichTextBlock"}
		for i, text := range strings.Split(line, "`") {
			if text != "" {
				p.Inlines = append(p.Inlines, run{"TextRun", fromChat.Replace(text), [...]string{"", "Monospace"}[i%2]})
			}
		}
		c.Body = append(c.Body, p)
	}
	return teamsMessage{"message", []attachment{{"application/vnd.microsoft.card.adaptive", c}}}
}
