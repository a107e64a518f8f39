// Package nearest finds the name that was meant.
package nearest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Of returns the candidate that word is most likely a misspelling of, or "" if none is close.
func Of(word string, candidates []string) string {
	// The dashes that all flags share make none of them closer.
	telling := func(text string) string { return strings.ToLower(strings.TrimLeft(text, "-")) }
	word = telling(word)
	nearest, least := "", 3+len(word)/6
	for _, candidate := range candidates {
		other := telling(candidate)
		distance := slips(word, other)
		if distance < least && 2*distance <= max(len(word), len(other)) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// slips counts the edits between two words. Two neighbours that have changed places are one.
func slips(a, b string) int {
	for i := 1; i < len(a) && len(a) == len(b); i++ {
		if a[i-1] != b[i-1] {
			if a[i-1] == b[i] && a[i] == b[i-1] && a[i+1:] == b[i+1:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
