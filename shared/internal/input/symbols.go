package input

import (
	"strings"
	"unicode"
)

// symbolWords are the words for the signs that tell one header from another, as in Price and Price %.
var symbolWords = strings.NewReplacer(
	"%", " percent ", "#", " number ", "$", " dollar ", "€", " euro ", "£", " pound ", "¥", " yen ",
	"+", " plus ", "&", " and ", "@", " at ", "*", " star ", "°", " degrees ",
)

// InWords spells out a name's signs: "Price %" becomes "Price percent".
func InWords(name string) string { return symbolWords.Replace(name) }

// Symbols gives the signs in a name that carry meaning, unlike spaces, dashes and brackets.
func Symbols(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSymbol(r) || strings.ContainsRune("%#&@*", r) {
			return r
		}
		return -1
	}, name)
}
