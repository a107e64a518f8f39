package xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

const blanks = " \t\r\n"

// tokens reads text with the standard library's parser, which knows only the five entities of XML
// itself, and fetches nothing. Its callers pair the tags.
type tokens struct {
	parser *xml.Decoder
	data   []byte
	// firstLine is that of data's start. The last token lies from start to end.
	firstLine  int64
	start, end int
	// last means that the file ends with data.
	last bool
	// halves means that data may have the number of a surrogate, which the parser would turn into U+FFFD.
	halves bool
}

var surrogate = lazy.Compile(`&#(x0*[dD][89a-fA-F][[:xdigit:]]{2}|0*5(529[6-9]|5[3-9]\d\d|6\d{3}|7[0-2]\d\d|73[0-3]\d|734[0-3]));`)

func newTokens(data []byte, line int64, last bool) tokens {
	parser := xml.NewDecoder(bytes.NewReader(data))
	parser.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return tokens{parser: parser, data: data, firstLine: line, last: last, halves: surrogate().Match(data)}
}

// next gives nil at the end of the data.
func (t *tokens) next() (xml.Token, error) {
	token, err := t.parser.RawToken()
	t.start, t.end = t.end, int(t.parser.InputOffset())
	if t.halves && !bytes.HasPrefix(t.raw(), []byte("<!")) && surrogate().Match(t.raw()) {
		return nil, t.broken("a character is written as the halves of a surrogate pair, where XML takes its own number")
	}
	if err == nil || err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return token, nil
	}
	what := strings.TrimPrefix(err.Error(), "xml: ")
	if syntax, found := errors.AsType[*xml.SyntaxError](err); found {
		what = syntax.Msg
	}
	entity, isEntity := strings.CutPrefix(what, "invalid character entity ")
	switch {
	case t.last && (strings.HasPrefix(what, "unexpected EOF") || isEntity && t.end == len(t.data)):
		return nil, t.cutShort()
	case isEntity && strings.HasSuffix(entity, ";") && !strings.HasPrefix(entity, "&#"):
		return nil, input.Refuse("line %d has the entity %s, and only XML's own five are read, never a DTD's: have the character itself sent, or its number",
			t.line(), input.Quote(entity))
	case isEntity && !strings.HasPrefix(entity, "&#"):
		return nil, t.broken("an & that stands for itself has to be written &amp;")
	}
	return nil, t.broken(input.Quote(what))
}

// raw is the last token as the file has it.
func (t *tokens) raw() []byte { return t.data[t.start:t.end] }

func (t *tokens) line() int64 { return t.firstLine + int64(unpack.CountLines(t.data[:t.end])) }

func (t *tokens) broken(what string) error {
	return input.Refuse("the XML is not well formed on line %d: %s", t.line(), what)
}

func (t *tokens) cutShort() error {
	return input.Refuse("the XML is cut short on line %d: send the file again", t.firstLine+int64(unpack.CountLines(bytes.TrimRight(t.data, blanks))))
}

func (t *tokens) misclosed(open string, closing xml.Name) error {
	return t.broken("the element " + input.Quote(open) + " is closed by " + input.Quote(spelled(closing)))
}

func (t *tokens) tooDeep() error {
	return input.Refuse("on line %d the XML is past the limit of %d levels of nesting", t.line(), input.MaxNesting)
}

// spelled gives a name with its prefix.
func spelled(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// isData is false for the attributes that speak of the markup itself.
func isData(a xml.Attr) bool {
	switch a.Name.Local {
	case "xmlns":
		return false
	case "nil", "schemaLocation", "noNamespaceSchemaLocation":
		return a.Name.Space == ""
	case "space":
		return a.Name.Space != "xml" && a.Name.Space != "xmlns"
	}
	return a.Name.Space != "xmlns"
}

func isBlank(text []byte) bool {
	for _, c := range text {
		if c > ' ' {
			return false
		}
	}
	return true
}
