package parquet

import "github.com/lakedrop/lakedrop/shared/schema"

// Leaf is the type of a single value in another format that states its types, as the Parquet type that holds the same.
type Leaf struct{ scalar scalar }

// PlainLeaf is for a boolean, an integer, a long, a float, a double, a date, a string, a binary or void.
// A float or a double is given as the bits of a float64.
func PlainLeaf(kind schema.Kind) Leaf {
	if kind == schema.Void {
		return Leaf{scalar{form: nullForm, delta: schema.Type{Kind: schema.String}}}
	}
	forms := map[schema.Kind]form{
		schema.Boolean: booleanForm, schema.Integer: integerForm, schema.Long: integerForm, schema.Float: floatForm, schema.Double: floatForm,
		schema.Date: dateForm, schema.String: textForm, schema.Binary: binaryForm,
	}
	return Leaf{scalar{form: forms[kind], delta: schema.Type{Kind: kind}, native: true}}
}

// DecimalLeaf is for unscaled values in big-endian two's complement. It is false for a type that has too many digits.
func DecimalLeaf(precision, scale int) (Leaf, bool) {
	s := scalar{form: decimalForm, scale: scale, delta: schema.Type{Kind: schema.String}}
	if precision <= schema.MaxPrecision {
		s.delta = schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
	}
	return Leaf{s}, precision >= 1 && scale >= 0 && scale <= precision && precision <= maxDecimalDigits
}

// TimestampLeaf is for counts since 1970, of the kind Timestamp or TimestampNTZ.
func TimestampLeaf(kind schema.Kind, perSecond int64) Leaf {
	return Leaf{scalar{form: timestampForm, delta: schema.Type{Kind: kind}, perSecond: perSecond, native: perSecond == microsPerSecond}}
}

// TimeLeaf is for counts since midnight.
func TimeLeaf(perSecond int64) Leaf {
	return Leaf{scalar{form: timeForm, delta: schema.Type{Kind: schema.String}, perSecond: perSecond}}
}

// UUIDLeaf is for sixteen bytes.
func UUIDLeaf() Leaf { return Leaf{scalar{form: uuidForm, delta: schema.Type{Kind: schema.String}}} }

// NumeralLeaf is for numbers of any size, as text with a decimal point whatever marks the flow has.
func NumeralLeaf() Leaf {
	return Leaf{scalar{form: textForm, delta: schema.Type{Kind: schema.String}, numeral: true}}
}

// Type holds every value of the leaf.
func (l Leaf) Type() schema.Type { return l.scalar.delta }

// AppendText spells a value, which is given as its number or its bytes.
func (l Leaf) AppendText(out []byte, number int64, bytes []byte) []byte {
	one := oneBlob(bytes)
	one.numbers = []int64{number}
	return l.scalar.appendText(out, &one, 0)
}

// IsBytes reports whether the leaf is text or bytes with no further meaning.
func (l Leaf) IsBytes() bool { return l.scalar.form == textForm || l.scalar.form == binaryForm }
