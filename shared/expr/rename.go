package expr

import (
	"slices"
	"strings"
)

// Renamed gives SQL with the name that present has for each column. What cannot be parsed stays as it is.
func Renamed(sql string, present func(column string) string) string {
	root, err := parse(sql)
	if err != nil {
		return sql
	}
	var starts []int
	for nodes := []*node{root}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].args...) {
		if n := nodes[0]; n.op == opName || n.op == opNameOrString {
			starts = append(starts, n.at)
		}
	}
	tokens, _ := tokenize(sql) // It has been parsed.
	text := []rune(sql)
	for i, t := range slices.Backward(tokens[:len(tokens)-1]) {
		if name := present(t.text); name != t.text && slices.Contains(starts, t.at) {
			end := min(tokens[i+1].at-1, len(text))
			text = slices.Replace(text, t.at-1, end, []rune("`"+strings.ReplaceAll(name, "`", "``")+"` ")...)
		}
	}
	return string(text)
}
