package expr

import (
	"strconv"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Spelling is the same for two types if a value that both hold becomes the same text in either.
func Spelling(t schema.Type) string {
	if isInteger(t) || t.Kind == schema.Decimal {
		return strconv.Itoa(t.Scale) + " places"
	}
	return t.String()
}

// noteSpelling keeps the Spelling of what is converted to text.
func (b *binder) noteSpelling(from term, to schema.Type) {
	if to.Kind == schema.String {
		b.spellings = append(b.spellings, Spelling(from.typ()))
	}
}
