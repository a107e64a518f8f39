package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

type tokenKind int

// The kinds follow the groups of tokenForm.
const (
	endToken tokenKind = iota
	numberToken
	wordToken
	backtickToken
	stringToken
	// doubleQuotedToken is a string to Spark, and a column to delta-rs.
	doubleQuotedToken
	symbolToken
)

var tokenForm = regexp.MustCompile(`\A\s*(?:` +
	`((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?[\pL\d_]*)` +
	`|([\pL_][\pL\pN_]*)` +
	"|`((?:[^`]|``)*)`" +
	`|'((?:[^'\\]|''|\\')*)'` +
	`|"([^"\\]*)"` +
	`|(<=>|<=|>=|<>|!=|==|[-+=<>(),.]))`)

type token struct {
	kind tokenKind
	text string
}

var quotesInString = strings.NewReplacer(`''`, `'`, `\'`, `'`)

// tokenize cuts SQL into tokens, of which the last is an endToken.
func tokenize(sql string) ([]token, error) {
	var tokens []token
	for sql = strings.TrimSpace(sql); sql != ""; {
		match := tokenForm.FindStringSubmatchIndex(sql)
		if match == nil {
			return nil, unsupported(strings.TrimSpace(sql))
		}
		kind := numberToken
		for match[2*kind] < 0 {
			kind++
		}
		text := sql[match[2*kind]:match[2*kind+1]]
		switch kind {
		case backtickToken:
			text = strings.ReplaceAll(text, "``", "`")
		case stringToken:
			text = quotesInString.Replace(text)
		}
		tokens, sql = append(tokens, token{kind: kind, text: text}), sql[match[1]:]
	}
	return append(tokens, token{kind: endToken}), nil
}

func unsupported(at string) error {
	if at == "" {
		return errors.New("it ends too early")
	}
	return fmt.Errorf("lakedrop knows comparisons, IN, BETWEEN, IS NULL, AND, OR and NOT on columns and literals, and stopped at %s", input.Quote(at))
}
