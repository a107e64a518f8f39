// Package quoted takes a file's text out of a message. That text only ever stands in double quotes, as Go spells a string.
package quoted

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Blanked stands in place of a quotation.
const Blanked = `"…"`

// longestSign is the length of the longest delimiter.
const longestSign = 8

var quotation = lazy.Compile(`"(?:[^"\\]|\\.)*"`)

// Blank leaves only the quotations that are one of the names, or a sign such as a delimiter.
func Blank(message string, names []string) string {
	if strings.Contains(quotation.ReplaceAllString(message, ""), `"`) {
		// With a lone quotation mark there is no telling inside from outside.
		return message[:strings.Index(message, `"`)] + Blanked + message[strings.LastIndex(message, `"`)+1:]
	}
	return quotation().ReplaceAllStringFunc(message, func(found string) string {
		if text, err := strconv.Unquote(found); err == nil && (isSign(text) || slices.Contains(names, text)) {
			return found
		}
		return Blanked
	})
}

// BlankAll is Blank for a copy of a list.
func BlankAll(messages, names []string) []string {
	messages = slices.Clone(messages)
	for i, message := range messages {
		messages[i] = Blank(message, names)
	}
	return messages
}

func isSign(text string) bool {
	return len(text) <= longestSign && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}
