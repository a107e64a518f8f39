package schema

import (
	"encoding/json"
	"maps"
)

// Marks are what a table remembers of how lakedrop came by a column. One without any counts as declared.
type Marks struct {
	// Inferred means that the type is a guess from a file, and Added that this was not the table's first.
	Inferred, Added bool
	// YesNo marks a boolean that was inferred from the words yes and no.
	YesNo bool
	// Sparse marks a JSON key that some records of that file left out.
	Sparse bool
	// Currency and Unit are what the numbers were written with.
	Currency, Unit string
}

// The keys of the marks in a column's metadata.
const (
	inferredKey = "lakedrop.inferred"
	addedKey    = "lakedrop.added"
	yesNoKey    = "lakedrop.yesNo"
	sparseKey   = "lakedrop.sparse"
	currencyKey = "lakedrop.currency"
	unitKey     = "lakedrop.unit"
)

// Marks reads them from the field's metadata.
func (f Field) Marks() Marks {
	has := func(key string) bool { return string(f.Metadata[key]) == "true" }
	currency, _ := noted[string](f, currencyKey)
	unit, _ := noted[string](f, unitKey)
	return Marks{Inferred: has(inferredKey), Added: has(addedKey), YesNo: has(yesNoKey), Sparse: has(sparseKey), Currency: currency, Unit: unit}
}

// WithMarks returns the field with those marks too.
func (f Field) WithMarks(marks Marks) Field {
	if marks == (Marks{}) {
		return f
	}
	metadata := map[string]json.RawMessage{}
	maps.Copy(metadata, f.Metadata)
	for key, has := range map[string]bool{inferredKey: marks.Inferred, addedKey: marks.Added, yesNoKey: marks.YesNo, sparseKey: marks.Sparse} {
		if has {
			metadata[key] = []byte("true")
		}
	}
	for key, text := range map[string]string{currencyKey: marks.Currency, unitKey: marks.Unit} {
		if text != "" {
			metadata[key], _ = json.Marshal(text) // Any string can be spelled.
		}
	}
	f.Metadata = metadata
	return f
}

// WithoutMarks returns the field as if it had been declared.
func (f Field) WithoutMarks() Field {
	f.Metadata = maps.Clone(f.Metadata)
	for _, key := range []string{inferredKey, addedKey, yesNoKey, sparseKey, currencyKey, unitKey} {
		delete(f.Metadata, key)
	}
	return f
}
