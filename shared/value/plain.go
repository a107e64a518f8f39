package value

import (
	"fmt"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file reads the values that lakedrop or another program has written, not a sender. The one
// parser gives each its value; where fewer spellings are allowed, a form rules out the others first.

// Parse reads text in the Plain dialect, and gives a vector of that one value.
func Parse(t schema.Type, text string) (*column.Vector, Problem) { return Plain().Parse(t, "", text) }

// Parse gives a vector of the one value that text spells in a column of that type and format.
func (d *Dialect) Parse(t schema.Type, format, text string) (*column.Vector, Problem) {
	parser, err := NewParser(t, format, d)
	if err != nil {
		return nil, Problem("cannot be read: " + err.Error())
	}
	v := &column.Vector{Type: t, Storage: column.StorageOf(t), MaxDef: 1}
	return v, parser.Append(v, []byte(text))
}

const (
	plainNumber = `[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?`
	isoDate     = `\d{4}-\d\d-\d\d`
	isoClock    = `[T ]\d?\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d(:?\d\d)?)?`
)

// form admits text that matches as a whole. It is compiled at its first use.
func form(pattern string) func(text string) bool {
	compiled := lazy.Compile(`^(?:` + pattern + `)$`)
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	literalBoolean   = form(`(?i)true|false|yes|no|1|0`)
	literalNumber    = form(plainNumber)
	literalDate      = form(isoDate)
	literalTime      = form(isoDate + `([T ]\d?\d:\d\d(Z|[+-]\d\d:\d\d)?|` + isoClock + `)?`)
	partitionBoolean = form(`(?i)true|false`)
	partitionInteger = form(`[+-]?\d+`)
	partitionFloat   = form(plainNumber + `|(?i:nan|[+-]?inf(inity)?)`)
	partitionTime    = form(isoDate + isoClock)
)

// Literal reads a value as a configuration has to spell it: a plain number, ISO 8601, or one of six
// words for a boolean. It returns nil for any other text.
func Literal(t schema.Type, text string) *column.Vector {
	admits := literalNumber
	switch {
	case t.Kind == schema.Boolean:
		admits = literalBoolean
	case t.Kind == schema.Date:
		admits = literalDate
	case t.Temporal():
		admits = literalTime
	}
	if v, problem := Parse(t, text); problem == "" && admits(text) {
		return v
	}
	return nil
}

// PartitionValue turns the value of a k=v folder, already unescaped, into the log's spelling.
// Null is nil. A timestamp without an offset is taken to be in UTC.
func PartitionValue(t schema.Type, text string) (*string, error) {
	if text == "" || text == schema.NullPartition {
		return nil, nil
	}
	admits := utf8.ValidString
	switch t.Kind {
	case schema.Boolean:
		admits = partitionBoolean
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		admits = partitionInteger
	case schema.Float, schema.Double:
		admits = partitionFloat
	case schema.Decimal:
		admits = literalNumber
	case schema.Date:
		admits = literalDate
	case schema.Timestamp, schema.TimestampNTZ:
		admits = partitionTime
	}
	if admits(text) {
		if v, problem := Parse(t, text); problem == "" {
			return new(v.PartitionText(0)), nil
		}
	}
	return nil, fmt.Errorf("%q is not a partition value of type %s", text, t)
}
