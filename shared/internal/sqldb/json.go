package sqldb

import (
	"encoding/json"
	"strings"
)

// ParsedJSON returns the Check of a column that keeps JSON as a tree, and so only one value for each key.
// keeps, if set, reports whether it holds a number without change. The text has to be valid.
func ParsedJSON(keeps func(number string) bool) func(string) string {
	type key struct {
		object int
		name   string
	}
	return func(text string) string {
		seen, open := map[key]bool{}, make([]int, 0, 8)
		for at := 0; at < len(text); at++ {
			switch c := text[at]; {
			case c == '{':
				open = append(open, at)
			case c == '}':
				open = open[:len(open)-1]
			case c == '"':
				quoted := text[at : at+stringLength(text[at:])]
				if at += len(quoted) - 1; !strings.HasPrefix(strings.TrimLeft(text[at+1:], " \t\r\n"), ":") {
					continue
				}
				k := key{open[len(open)-1], unquote(quoted)}
				if seen[k] {
					return "has a key twice in one object, and the database would keep only one of the values"
				}
				seen[k] = true
			case keeps != nil && '0' <= c && c <= '9':
				start := at - strings.Count(text[max(at-1, 0):at], "-")
				end := len(text) - len(strings.TrimLeft(text[at:], "0123456789.eE+-"))
				at = end - 1
				if !keeps(text[start:end]) {
					return "holds a number that the database's JSON would round"
				}
			}
		}
		return ""
	}
}

func unquote(quoted string) (name string) {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	_ = json.Unmarshal([]byte(quoted), &name) // It is valid.
	return name
}

// stringLength measures the string that text starts with, quotes included.
func stringLength(text string) int {
	at := 1
	for ; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}
