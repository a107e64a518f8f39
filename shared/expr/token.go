package expr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Error says what is wrong with an expression, and where.
type Error struct {
	// At counts characters from 1.
	At      int
	Message string
	// NoColumn means that the fault is a name which no column has.
	NoColumn bool
}

func (e *Error) Error() string { return fmt.Sprintf("at character %d, %s", e.At, e.Message) }

func errorAt(at int, format string, args ...any) *Error {
	return &Error{At: at, Message: fmt.Sprintf(format, args...)}
}

type tokenKind int

// The kinds follow the groups of tokenForm.
const (
	endToken tokenKind = iota
	numberToken
	rawToken
	wordToken
	backtickToken
	stringToken
	// doubleQuotedToken is a string to Spark, and a column to delta-rs.
	doubleQuotedToken
	symbolToken
)

var tokenForm = lazy.Compile(`(?s)\A(?:` +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?[\pL\d_]*)` +
	`|[rR]'([^']*)'` +
	`|([\pL_][\pL\pN_]*)` +
	"|`((?:[^`]|``)*)`" +
	`|'((?:[^'\\]|''|\\.)*)'` +
	`|"([^"\\]*)"` +
	`|(<=>|<=|>=|<>|!=|==|\|\||::|--|[-+*/%=<>(),.!]))`)

type token struct {
	kind tokenKind
	text string
	at   int
	// lostBackslash marks a string with an escape such as \d, which Spark reads as d.
	lostBackslash bool
}

// tokenize cuts SQL into tokens, of which the last is an endToken.
func tokenize(sql string) ([]token, error) {
	var tokens []token
	at := 1
	pass := func(bytes int) { at, sql = at+utf8.RuneCountInString(sql[:bytes]), sql[bytes:] }
	for sql = strings.TrimRightFunc(sql, unicode.IsSpace); sql != ""; {
		pass(len(sql) - len(strings.TrimLeftFunc(sql, unicode.IsSpace)))
		match := tokenForm().FindStringSubmatchIndex(sql)
		if match == nil && strings.ContainsAny(sql[:1], "'\"`") {
			return nil, errorAt(at, "a quotation is not closed")
		} else if match == nil {
			return nil, errorAt(at, "%s cannot be read", input.Quote(sql))
		}
		t := token{kind: numberToken, at: at}
		for match[2*t.kind] < 0 {
			t.kind++
		}
		switch t.text = sql[match[2*t.kind]:match[2*t.kind+1]]; t.kind {
		case backtickToken:
			t.text = strings.ReplaceAll(t.text, "``", "`")
		case rawToken:
			t.kind = stringToken
		case stringToken:
			t.unescape()
		}
		tokens = append(tokens, t)
		pass(match[1])
	}
	return append(tokens, token{kind: endToken, at: at}), nil
}

var (
	escapeForm = lazy.Compile(`(?s)''|\\u[[:xdigit:]]{4}|\\.`)
	escapes    = map[string]string{`''`: `'`, `\'`: `'`, `\"`: `"`, `\\`: `\`, `\n`: "\n", `\r`: "\r", `\t`: "\t", `\0`: "\x00", `\%`: `\%`, `\_`: `\_`}
)

func (t *token) unescape() {
	t.text = escapeForm().ReplaceAllStringFunc(t.text, func(escape string) string {
		if text, found := escapes[escape]; found {
			return text
		}
		if text, err := strconv.Unquote(`"` + escape + `"`); err == nil && escape[1] == 'u' {
			return text
		}
		t.lostBackslash = true
		return escape[1:]
	})
}
