package schema

import (
	"encoding/json"
	"maps"
)

// Marks are what a table remembers of how lakedrop came by a column. One without any counts as declared.
type Marks struct {
	// Inferred means that the type is a guess from a file, and Added that this was not the table's first.
	Inferred bool `json:"lakedrop.inferred,omitempty"`
	Added    bool `json:"lakedrop.added,omitempty"`
	// YesNo marks a boolean that was inferred from the words yes and no.
	YesNo bool `json:"lakedrop.yesNo,omitempty"`
	// Currency and Unit are what the numbers were written with.
	Currency string `json:"lakedrop.currency,omitempty"`
	Unit     string `json:"lakedrop.unit,omitempty"`
}

// Marks reads them from the field's metadata.
func (f Field) Marks() (marks Marks) {
	if len(f.Metadata) > 0 {
		text, _ := json.Marshal(f.Metadata) // It was read from JSON.
		_ = json.Unmarshal(text, &marks)    // A mark of another type is none of ours.
	}
	return marks
}

// WithMarks returns the field with those marks too.
func (f Field) WithMarks(marks Marks) Field {
	if marks != (Marks{}) {
		text, _ := json.Marshal(marks) // It has only booleans and strings.
		f.Metadata = maps.Clone(f.Metadata)
		_ = json.Unmarshal(text, &f.Metadata)
	}
	return f
}
