package expr

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file has LIKE and regular expressions. Their patterns are constants.

// patterned is a function whose second argument is compiled once. The kernel still has it among its arguments.
func patterned(result schema.Kind, compile func(pattern string, args []term) (kernel, error), least int, params ...schema.Kind) function {
	return function{least: least, most: len(params), bind: func(b *binder, args []term) (term, error) {
		pattern, is := constantText(args[1])
		if !is {
			return nil, errors.New("takes its pattern as a constant in single quotes")
		}
		k, err := compile(pattern, args)
		if err != nil {
			return nil, err
		}
		return simple(result, k, least, params...).bind(b, args)
	}}
}

func like(flags string) function {
	return patterned(schema.Boolean, func(pattern string, args []term) (kernel, error) {
		escape := `\`
		if len(args) > 2 {
			if escape, _ = constantText(args[2]); utf8.RuneCountInString(escape) != 1 {
				return nil, errors.New("takes one character after ESCAPE")
			}
		}
		matches, err := compileLike(pattern, escape, flags)
		return func(c *cell) problem { return c.putBool(matches(c.text(0))) }, err
	}, 2, schema.String, schema.String, schema.String)
}

func compileLike(pattern, escape, flags string) (func([]byte) bool, error) {
	// parts are the texts between one % and the next.
	form, parts, plain, escaped := "", [][]byte{nil}, flags == "", false
	for _, r := range pattern {
		switch letter := string(r); {
		case escaped && r != '%' && r != '_' && letter != escape:
			return nil, fmt.Errorf("can only escape %%, _ and %s", escape)
		case !escaped && letter == escape:
			escaped = true
		case !escaped && r == '%':
			form, parts = form+".*", append(parts, nil)
		case !escaped && r == '_':
			form, plain = form+".", false
		default:
			form, escaped = form+regexp.QuoteMeta(letter), false
			parts[len(parts)-1] = append(parts[len(parts)-1], letter...)
		}
	}
	if escaped {
		return nil, errors.New("has a pattern that ends in its escape character")
	}
	if !plain || len(parts) == 1 {
		compiled, err := regexp.Compile(`(?s` + flags + `)\A` + form + `\z`)
		return compiled.Match, err
	}
	return func(text []byte) bool {
		text, found := bytes.CutPrefix(text, parts[0])
		for i := 1; found && i < len(parts)-1; i++ {
			_, text, found = bytes.Cut(text, parts[i])
		}
		return found && bytes.HasSuffix(text, parts[len(parts)-1])
	}, nil
}

func regular(result schema.Kind, use func(*regexp.Regexp, []term) (kernel, error), least int, params ...schema.Kind) function {
	return patterned(result, func(pattern string, args []term) (kernel, error) {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("takes a regular expression (RE2): %w", err)
		}
		return use(compiled, args)
	}, least, params...)
}

func finding(form *regexp.Regexp, _ []term) (kernel, error) {
	return func(c *cell) problem { return c.putBool(form.Match(c.text(0))) }, nil
}

func extracting(form *regexp.Regexp, args []term) (kernel, error) {
	if len(args) == 2 && form.NumSubexp() == 0 {
		return nil, errors.New("gives the first group in brackets, and the pattern has none: add 0 for the whole match")
	}
	return func(c *cell) problem {
		match, group := form.FindSubmatch(c.text(0)), c.intOr(2, 1)
		switch {
		case match == nil:
			return fine
		case group < 0 || group >= int64(len(match)):
			return badArgument
		}
		return c.write(match[group])
	}, nil
}

// inReplacement finds what Java reads specially in one: an escape, or a group.
var inReplacement = lazy.Compile(`(?s)\\.|\$\d?`)

func replacing(form *regexp.Regexp, args []term) (_ kernel, err error) {
	with, is := constantText(args[2])
	if !is {
		return nil, errors.New("takes its replacement as a constant in single quotes")
	}
	template := []byte(inReplacement().ReplaceAllStringFunc(with, func(found string) string {
		if found[0] == '\\' {
			return strings.ReplaceAll(found[1:], "$", "$$")
		}
		if len(found) == 1 || int(found[1]-'0') > form.NumSubexp() {
			err = fmt.Errorf(`has %s in its replacement, which is no group of the pattern: write \\$ for the sign`, found)
		}
		return "${" + found[1:] + "}"
	}))
	return func(c *cell) problem {
		text, start, done := c.text(0), len(c.out.Bytes), 0
		for _, match := range form.FindAllSubmatchIndex(text, -1) {
			c.write(text[done:match[0]])
			if c.out.Bytes, done = form.Expand(c.out.Bytes, template, text, match), match[1]; !c.fits(int64(len(c.out.Bytes) - start)) {
				return tooLong
			}
		}
		return c.write(text[done:])
	}, err
}
