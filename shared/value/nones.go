package value

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file keeps words such as N/A apart from a column's other values, for as long as the flow has not
// said what means null. A column that only those would make a string can then be asked about.

// setAside reports whether text is such a word. NaN is a number, and \N has a question of its own.
func (g *Guesser) setAside(guess *Guess, text []byte, quoted bool) bool {
	if !g.nullsOpen || !MeansNone(text) || text[0] == '\\' {
		return false
	}
	if _, isNumber := nonFinite(text); isNumber && !quoted {
		return false
	}
	if !slices.ContainsFunc(guess.nones, func(s specimen) bool { return s.text == string(text) }) {
		guess.nones = append(guess.nones, g.specimen(text, quoted))
	}
	return true
}

// withNones is the outcome for a column, given that for its other values.
func (guess *Guess) withNones(others Inferred, c Choice) Inferred {
	var words []string
	for _, s := range guess.nones {
		words = append(words, s.text)
	}
	words = JoinNones(words, nil)
	switch {
	case others.Open:
		others.Nones = words
		return others
	case others.Type.Kind == schema.String, others.Type.Kind == schema.Boolean:
		// Beside yes and no, N/A is an answer too.
		whole := *guess
		whole.census.suspects = earliest(whole.census.suspects, guess.nones)
		whole.Other()
		return whole.result(c)
	}
	return Inferred{
		Type: schema.Type{Kind: schema.String}, Ledger: others.Ledger, Nones: words,
		Setting: question.NullValues, Open: true, Example: words[0], Real: others.Type, RealMarks: others.Marks,
	}
}

// JoinNones gives the words of both lists, each once and in order.
func JoinNones(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// NullValues spells the setting under which the words are null, as the empty field is. None of them holds a quote.
func NullValues(words ...string) string { return "['', '" + strings.Join(words, "', '") + "']" }
