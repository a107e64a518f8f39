package unpack

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/charset"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Markup is Text for an XML document, which names its own encoding.
func (s *Source) Markup(ctx context.Context) (*Text, error) { return s.text(ctx, true) }

var declaration = lazy.Compile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)`)

// DeclaredEncoding gives the name in the XML declaration that text starts with, or "".
func DeclaredEncoding(text []byte) string {
	if found := declaration().FindSubmatch(text); found != nil {
		return string(found[1])
	}
	return ""
}

// markupEncoding follows the XML standard, but lets format.encoding overrule a wrong declaration. A byte order mark overrules both.
func (s *Source) markupEncoding(start []byte) (string, error) {
	declared := DeclaredEncoding(start)
	known, usual := charset.Find(declared)
	switch set := cmp.Or(s.Format.Encoding, "utf-8"); {
	case !strings.EqualFold(set, "utf-8"):
		return set, nil
	case bytes.HasPrefix(start, []byte("<\x00")):
		return "utf-16le", nil
	case bytes.HasPrefix(start, []byte("\x00<")):
		return "utf-16be", nil
	// .NET declares UTF-16 in a string that is then saved as UTF-8. Were it true, the declaration could not have been read.
	case declared == "", strings.HasPrefix(usual, "utf-16"):
		return set, nil
	case known == nil:
		return "", input.Refuse("the file declares the encoding %s, which lakedrop does not know: set format.encoding, or have it sent as UTF-8", input.Quote(declared))
	}
	return usual, nil
}
