package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	notText      value.Problem = "is not UTF-8 text: make the column binary"
	tooDistant   value.Problem = "is outside the years that a timestamp holds"
	notInFloat   value.Problem = "has more digits than a float holds"
	notInDouble  value.Problem = "has more digits than a double holds"
	notTimeOfDay value.Problem = "is not a time of day"
	// isNull is no fault: the value is one of null_values.
	isNull value.Problem = "is null"
)

// converter adds value i of a leaf to a vector, exactly, or adds nothing and says why.
// It belongs to one goroutine.
type converter func(to *column.Vector, from *values, i int) value.Problem

// spelling is how a flow reads text, and times that have no offset.
type spelling struct {
	dialect *value.Dialect
	utc     bool
	pattern string
}

var integerMax = map[schema.Kind]int64{schema.Byte: math.MaxInt8, schema.Short: math.MaxInt16, schema.Integer: math.MaxInt32, schema.Long: math.MaxInt64}

// newConverter returns nil if no value of the one type could be one of the other. What is not
// stored alike is spelled out and parsed, so a Parquet value meets the same rules as a CSV cell.
func newConverter(s *scalar, t schema.Type, how spelling) (converter, error) {
	convert, err := s.converterTo(t, how)
	return s.rebased(convert), err
}

func (s *scalar) converterTo(t schema.Type, how spelling) (converter, error) {
	isBytes := s.form == textForm || s.form == binaryForm
	switch {
	case t.Kind == schema.Binary && (isBytes || s.form == uuidForm):
		return copyBytes, nil
	case t.Kind == schema.Binary:
		return nil, nil
	case t.Kind == schema.String && isBytes:
		return copyText, nil
	case s.numeral:
		how.dialect = how.dialect.WithPlainNumbers().WithoutUnit()
		return parseText(t, how)
	case isBytes:
		return parseText(t, how)
	case s.form == booleanForm && t.Kind == schema.Boolean, s.form == dateForm && t.Kind == schema.Date:
		return copyNumber, nil
	case (s.form == floatForm || s.form == float16Form) && column.StorageOf(t) == column.Floats:
		return s.copyFloat, nil
	case s.form == int96Form && (t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ),
		s.form == timestampForm && (t.Kind == s.delta.Kind || t.Kind == schema.Timestamp && how.utc):
		return func(to *column.Vector, from *values, i int) value.Problem {
			return s.copyTimestamp(to, from, i, how.dialect.Cuts())
		}, nil
	}
	respell, err := s.respell(t, how)
	switch most := integerMax[t.Kind]; {
	case s.form == integerForm && s.scale == 0 && most > 0:
		return func(to *column.Vector, from *values, i int) value.Problem {
			if n := from.numbers[i]; n > most || n < -most-1 {
				return respell(to, from, i)
			}
			return copyNumber(to, from, i)
		}, err
	case (s.form == integerForm || s.form == decimalForm) && t.Kind == schema.Decimal && s.scale == t.Scale:
		return s.copyDecimal(t, respell), err
	}
	return respell, err
}

func copyNumber(to *column.Vector, from *values, i int) value.Problem {
	to.Ints = append(to.Ints, from.numbers[i])
	return ""
}

func copyBytes(to *column.Vector, from *values, i int) value.Problem {
	to.AppendBytes(from.blob(i))
	return ""
}

func copyText(to *column.Vector, from *values, i int) value.Problem {
	if !utf8.Valid(from.blob(i)) {
		return notText
	}
	to.AppendBytes(from.blob(i))
	return ""
}

func parseText(t schema.Type, how spelling) (converter, error) {
	parser, err := value.NewParser(t, how.pattern, how.dialect)
	return func(to *column.Vector, from *values, i int) value.Problem {
		switch text := from.blob(i); {
		case how.dialect.IsNull(text):
			return isNull
		case !utf8.Valid(text):
			return notText
		default:
			return parser.Append(to, text)
		}
	}, err
}

func (s *scalar) copyFloat(to *column.Vector, from *values, i int) value.Problem {
	f := s.float(from, i)
	if float64(float32(f)) != f && to.Type.Kind == schema.Float && !math.IsNaN(f) {
		return notInFloat
	}
	to.Floats = append(to.Floats, f)
	return ""
}

func (s *scalar) copyTimestamp(to *column.Vector, from *values, i int, cut bool) value.Problem {
	// The usual values need no calendar, and no division by what is not a constant.
	switch {
	case s.perSecond == microsPerSecond:
		return copyNumber(to, from, i)
	case s.form == int96Form:
	case s.perSecond == nanosPerSecond && from.numbers[i]%1000 == 0:
		to.Ints = append(to.Ints, from.numbers[i]/1000)
		return ""
	case s.perSecond == 1000 && from.numbers[i] > -1<<52 && from.numbers[i] < 1<<52:
		to.Ints = append(to.Ints, from.numbers[i]*1000)
		return ""
	}
	at := s.instant(from, i)
	switch seconds := at.Unix(); {
	case at.Nanosecond()%1000 != 0 && !cut:
		return value.TooFine
	case seconds >= math.MaxInt64/microsPerSecond || seconds < math.MinInt64/microsPerSecond:
		return tooDistant
	}
	to.Ints = append(to.Ints, at.UnixMicro())
	return ""
}

// copyDecimal leaves it to otherwise to say why a value does not fit.
func (s *scalar) copyDecimal(t schema.Type, otherwise converter) converter {
	limit := decimal128.GetScaleMultiplier(t.Precision)
	least := limit.Negate()
	return func(to *column.Vector, from *values, i int) value.Problem {
		var n decimal128.Num
		if s.form == integerForm {
			n = decimal128.FromI64(from.numbers[i])
		} else if stored := from.blob(i); len(stored) <= 8 && cap(stored) >= 8 && len(stored) > 0 {
			n = decimal128.FromI64(int64(binary.BigEndian.Uint64(stored[:8])) >> (64 - 8*len(stored)))
		} else if len(stored) <= 16 {
			var wide [16]byte
			if len(stored) > 0 && stored[0] >= 0x80 {
				wide = [16]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
			}
			copy(wide[16-len(stored):], stored)
			n = decimal128.New(int64(binary.BigEndian.Uint64(wide[:])), binary.BigEndian.Uint64(wide[8:]))
		} else {
			return otherwise(to, from, i)
		}
		switch {
		case !n.Less(limit) || !least.Less(n):
			return otherwise(to, from, i)
		case to.Storage == column.Wide:
			to.Wide = append(to.Wide, n)
		default:
			to.Ints = append(to.Ints, int64(n.LowBits()))
		}
		return ""
	}
}

// respell converts by way of text.
func (s *scalar) respell(t schema.Type, how spelling) (converter, error) {
	if s.form == dateForm || s.form == timestampForm || s.form == int96Form {
		how.pattern = ""
	}
	parser, err := value.NewParser(t, how.pattern, how.dialect.WithPlainNumbers().WithoutUnit())
	var text, again []byte
	return func(to *column.Vector, from *values, i int) value.Problem {
		if s.form == timeForm && !s.withinDay(from.numbers[i]) {
			return notTimeOfDay
		}
		text = s.appendText(text[:0], from, i)
		if problem := parser.Append(to, text); problem != "" || to.Storage != column.Floats {
			return problem
		}
		// An integer or a decimal becomes a float only if that gives its digits back.
		f, bits, places, problem := to.Floats[len(to.Floats)-1], 64, -1, notInDouble
		if t.Kind == schema.Float {
			bits, problem = 32, notInFloat
		}
		if f == math.Trunc(f) {
			places = 0
		}
		if s.scale > 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		if again = strconv.AppendFloat(again[:0], f, 'f', places, bits); bytes.Equal(again, text) {
			return ""
		}
		to.Floats = to.Floats[:len(to.Floats)-1]
		return problem
	}, err
}
