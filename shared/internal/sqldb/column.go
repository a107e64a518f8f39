package sqldb

import (
	"math/big"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Listed is a column as a database's catalog has it. Numbers that do not apply are zero, or -1.
type Listed struct {
	Table, Name, Type string
	// Defaulted columns are filled by the database if a row leaves them out, and Computed ones always.
	Nullable, Defaulted, Computed bool
	Chars, Bytes                  int64
	Precision, Scale, TimeDigits  int
	// Detail and Charset mean what the dialect wants.
	Detail, Charset string
	// Transactional is false in a table that cannot roll back, or that a crash empties.
	Transactional bool
}

// Family is the kind of value that a column holds.
type Family int

// The families.
const (
	// Other is a type whose text only the database can check.
	Other Family = iota
	Boolean
	// Exact is integers and decimals.
	Exact
	Float
	Double
	Text
	Binary
	Date
	// Instant is a timestamp with a time zone, and DateTime one without.
	Instant
	DateTime
	TimeOfDay
	JSON
	UUID
)

// Column says what a column holds without change.
type Column struct {
	Listed
	Family Family

	// Min and Max bound an Exact column's values, without their point. They are nil if it holds any number.
	Min, Max *big.Int
	// Finite says that there is no NaN and no infinity.
	Finite bool
	// Earliest and Latest bound a date or time, unless they are zero. Tick is its resolution.
	Earliest, Latest time.Time
	Tick             time.Duration

	// MaxChars, MaxUnits (of UTF-16) and MaxBytes bound a text or binary, unless they are zero.
	MaxChars, MaxUnits, MaxBytes int64
	// Padded says that a shorter binary would be filled up to MaxBytes.
	Padded bool
	// NoNUL says that a text cannot hold that character, and Holds, unless nil, which others it can.
	NoNUL bool
	Holds func(rune) bool
	// Labels, unless nil, are all that it can be.
	Labels []string
	// Check, if set, says why the database would change a text or guess at it, in words that follow it, or "".
	Check func(text string) string
	// DecimalComma says that the database reads a point in an Exact as a mark of thousands.
	DecimalComma bool
}

// Integer describes a column of whole numbers.
func (l Listed) Integer(bits uint, signed bool) Column {
	c := Column{Listed: l, Family: Exact, Min: new(big.Int), Max: new(big.Int).Lsh(big.NewInt(1), bits)}
	c.Scale = 0
	if signed {
		c.Min.Neg(c.Max.Rsh(c.Max, 1))
	}
	c.Max.Sub(c.Max, big.NewInt(1))
	return c
}

// Decimal describes a column of its Precision and Scale.
func (l Listed) Decimal() Column {
	most := new(big.Int).Sub(power(l.Precision), big.NewInt(1))
	return Column{Listed: l, Family: Exact, Min: new(big.Int).Neg(most), Max: most}
}

// Time describes a column of times with its TimeDigits.
func (l Listed) Time(family Family) Column {
	return Column{Listed: l, Family: family, Tick: time.Second / time.Duration(power(min(max(l.TimeDigits, 0), 9)).Int64())}
}

func power(digits int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
}

const (
	maxPrecision = 38
	// looseScale is the scale that a column is read with if it has more digits than a decimal can.
	looseScale = 18
)

var (
	integerBits = map[schema.Kind]uint{schema.Byte: 8, schema.Short: 16, schema.Integer: 32, schema.Long: 64}
	plainKinds  = map[Family]schema.Kind{
		Boolean: schema.Boolean, Float: schema.Float, Double: schema.Double, Binary: schema.Binary,
		Date: schema.Date, Instant: schema.Timestamp, DateTime: schema.TimestampNTZ,
	}
)

// Natural is the type that the column is read with, unless the flow declares one.
func (c Column) Natural() schema.Type {
	if kind, plain := plainKinds[c.Family]; plain {
		return schema.Type{Kind: kind}
	}
	if c.Family != Exact {
		return schema.Type{Kind: schema.String}
	}
	if c.Max == nil {
		return schema.Type{Kind: schema.Decimal, Precision: maxPrecision, Scale: looseScale}
	}
	for _, kind := range []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long} {
		if c.Scale == 0 && c.Max.BitLen() < int(integerBits[kind]) {
			return schema.Type{Kind: kind}
		}
	}
	scale := max(c.Scale, 0)
	precision := max(len(c.Max.String())+scale-c.Scale, scale)
	if precision > maxPrecision {
		precision, scale = maxPrecision, min(scale, looseScale)
	}
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

// Takes reports whether values of a type can go into the column, those that fit without change.
func (c Column) Takes(t schema.Type) bool {
	switch kind := t.Kind; c.Family {
	case Text:
		return kind != schema.Binary
	case JSON:
		return kind == schema.String || t.Nested()
	case Exact:
		return integerBits[kind] > 0 || kind == schema.Decimal || kind == schema.Boolean
	case Boolean:
		// MySQL's boolean is a small integer.
		return kind == schema.Boolean || c.Max != nil && integerBits[kind] > 0
	case Float, Double:
		return kind == schema.Float || kind == schema.Double
	case DateTime:
		return kind == schema.Timestamp || kind == schema.TimestampNTZ
	default:
		return kind == c.Natural().Kind
	}
}
