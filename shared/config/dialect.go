package config

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxDelimiter is the most characters in a delimiter, or in the prefix of a comment.
const maxDelimiter = 8

// The values of the keys that describe a dialect. The first of each is the default.
var (
	quotes          = []string{`"`, "'", "none"}
	escapes         = []string{"none", "backslash"}
	lineEnds        = []string{"any", "lf", "crlf"}
	shortRowModes   = []string{"reject", "pad"}
	subMicroseconds = []string{"reject", "cut"}
)

// checkDialect fills in what a program has left empty, and refuses settings that contradict each other.
func (c *checker) checkDialect(key string, f *Format) {
	for _, choice := range []struct {
		name    string
		value   *string
		choices []string
	}{
		{"quote", &f.Quote, quotes}, {"escape", &f.Escape, escapes}, {"line_end", &f.LineEnd, lineEnds},
		{"short_rows", &f.ShortRows, shortRowModes}, {"sub_microsecond", &f.SubMicrosecond, subMicroseconds},
	} {
		if !c.has(child(key, choice.name)) {
			*choice.value = cmp.Or(*choice.value, choice.choices[0])
		}
		c.oneOf(child(key, choice.name), *choice.value, choice.choices)
	}
	c.checkDelimiter(child(key, "delimiter"), f)
	c.checkComment(child(key, "comment"), f)
	c.checkBooleanWords(key, f)
	c.checkSuitsType(key, f)
}

// special lists the characters that mean something of their own in a CSV file.
func (f *Format) special() string {
	special := "\r\n\uFFFD"
	if f.Quote != "none" {
		special += f.Quote
	}
	if f.Escape == "backslash" {
		special += `\`
	}
	return special
}

func (c *checker) checkDelimiter(key string, f *Format) {
	if strings.EqualFold(f.Delimiter, "tab") || f.Delimiter == `\t` {
		f.Delimiter = "\t"
	}
	switch length := utf8.RuneCountInString(f.Delimiter); {
	case length > maxDelimiter || length > 1 && strings.TrimFunc(f.Delimiter, unicode.IsLetter) == "":
		c.fail(key, `must be tab, or the characters themselves, up to %d, such as ";" or "~|~"`, maxDelimiter)
	case strings.ContainsAny(f.Delimiter, f.special()):
		c.fail(key, "cannot hold a line break, the quote or, under escape: backslash, a backslash")
	}
}

func (c *checker) checkComment(key string, f *Format) {
	switch {
	case f.Comment == "" && !c.has(key):
	case f.Comment == "" || utf8.RuneCountInString(f.Comment) > maxDelimiter || strings.TrimLeft(f.Comment, " \t") != f.Comment:
		c.fail(key, `must be up to %d characters that do not start with a space, such as "#"`, maxDelimiter)
	case strings.ContainsAny(f.Comment, f.special()):
		c.fail(key, "cannot hold a line break, the quote or, under escape: backslash, a backslash")
	case f.Delimiter != "" && (strings.HasPrefix(f.Delimiter, f.Comment) || strings.HasPrefix(f.Comment, f.Delimiter)):
		c.fail(key, "starts like the delimiter, so a row whose first field is empty would be passed over")
	}
}

func (c *checker) checkBooleanWords(key string, f *Format) {
	for list, words := range [][]string{f.TrueValues, f.FalseValues} {
		name := []string{"true_values", "false_values"}[list]
		for i, word := range words {
			same := func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), strings.TrimSpace(word)) }
			switch at := element(child(key, name), i); {
			case same(""):
				c.fail(at, "is empty, and an empty field is null")
			case slices.Contains(f.NullValues, word):
				c.fail(at, "%s is in null_values too", c.quote(at, word))
			case name == "false_values" && slices.ContainsFunc(f.TrueValues, same):
				c.fail(at, "%s is in true_values too", c.quote(at, word))
			}
		}
	}
}

// checkSuitsType refuses a key that no file of the flow's type could use.
func (c *checker) checkSuitsType(key string, f *Format) {
	isJSON := f.Type == JSON || f.Type == JSONLines
	switch at := child(key, "records"); {
	case f.Records == "" && !c.has(at):
	case f.Type == XML && (slices.Contains(strings.Split(f.Records, "."), "") || strings.ContainsAny(f.Records, "/: ")):
		c.fail(at, "must be the elements from the root to a record, with points between them and no prefixes, such as orders.order")
	case slices.Contains(strings.Split(f.Records, "."), ""):
		c.fail(at, "must be the keys that lead to the array, with points between them, such as data or result.items")
	case f.Type != "" && !isJSON && f.Type != XML:
		c.fail(at, "is for JSON and XML, and type is %s", f.Type)
	}
	for _, setting := range []struct {
		name string
		set  bool
	}{
		{"quote", f.Quote != quotes[0]}, {"escape", f.Escape != escapes[0]}, {"comment", f.Comment != ""},
		{"line_end", f.LineEnd != lineEnds[0]}, {"short_rows", f.ShortRows != shortRowModes[0]}, {"excel_text", f.ExcelText},
	} {
		if setting.set && (isJSON || f.Type == Parquet || f.Type == Avro || f.Type == XML) {
			c.fail(child(key, setting.name), "is for CSV, and type is %s", f.Type)
		}
	}
}
