package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/internal/numtext"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// form says what a leaf's decoded values mean.
type form uint8

const (
	_ form = iota
	// These are held as numbers.
	booleanForm
	integerForm // with a scale, a decimal
	uint64Form
	floatForm // the bits of a float64
	dateForm
	timestampForm
	timeForm
	// These are held as bytes.
	textForm
	binaryForm
	uuidForm
	decimalForm
	float16Form
	int96Form
	// These have no value to load.
	nullForm
	unknownForm
)

const (
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	nanosPerSecond  = 1_000_000_000
	// unixJulianDay is 1970-01-01 as INT96 counts days.
	unixJulianDay = 2_440_588
)

// scalar is a leaf's type.
type scalar struct {
	form form
	// name is what Parquet calls the type.
	name string
	// delta holds every value of the type.
	delta schema.Type
	// native says that the type is stored just as Delta prescribes for delta.
	native   bool
	unsigned bool
	// numeral marks text that spells a number plainly.
	numeral bool
	scale   int
	// perSecond is the resolution of a time or a timestamp.
	perSecond int64
	calendar  calendar
}

var perSecond = map[pqschema.TimeUnitType]int64{pqschema.TimeUnitMillis: 1000, pqschema.TimeUnitMicros: microsPerSecond, pqschema.TimeUnitNanos: nanosPerSecond}

func scalarOf(leaf *pqschema.PrimitiveNode) scalar {
	physical := leaf.PhysicalType()
	of := func(f form, kind schema.Kind, native bool) scalar {
		return scalar{form: f, name: leaf.LogicalType().String(), delta: schema.Type{Kind: kind}, native: native}
	}
	switch logical := leaf.LogicalType().(type) {
	case pqschema.NoLogicalType:
		return bareScalar(physical)
	case pqschema.StringLogicalType:
		return of(textForm, schema.String, true)
	case pqschema.EnumLogicalType, pqschema.JSONLogicalType:
		return of(textForm, schema.String, false)
	case pqschema.BSONLogicalType:
		return of(binaryForm, schema.Binary, false)
	case pqschema.UUIDLogicalType:
		return of(uuidForm, schema.String, false)
	case pqschema.Float16LogicalType:
		return of(float16Form, schema.Float, false)
	case pqschema.NullLogicalType:
		return of(nullForm, schema.String, false)
	case pqschema.DateLogicalType:
		return of(dateForm, schema.Date, true)
	case pqschema.IntLogicalType:
		return integerScalar(logical.BitWidth(), logical.IsSigned())
	case pqschema.TimeLogicalType:
		s := of(timeForm, schema.String, false)
		s.name, s.perSecond = "TIME", perSecond[logical.TimeUnit()]
		return s
	case pqschema.TimestampLogicalType:
		s := of(timestampForm, schema.TimestampNTZ, logical.TimeUnit() == pqschema.TimeUnitMicros)
		s.perSecond = perSecond[logical.TimeUnit()]
		s.name = "TIMESTAMP in " + map[int64]string{1000: "milli", microsPerSecond: "micro", nanosPerSecond: "nano"}[s.perSecond] + "seconds"
		if logical.IsAdjustedToUTC() {
			s.delta.Kind = schema.Timestamp
		}
		return s
	case pqschema.DecimalLogicalType:
		s := of(decimalForm, schema.String, false)
		s.scale = int(logical.Scale())
		if physical == parquet.Types.Int32 || physical == parquet.Types.Int64 {
			s.form = integerForm
		}
		switch precision := int(logical.Precision()); {
		case precision < 1 || s.scale < 0 || s.scale > precision || precision > maxDecimalDigits:
			s.form = unknownForm
		case precision <= schema.MaxPrecision:
			s.delta, s.native = schema.Type{Kind: schema.Decimal, Precision: precision, Scale: s.scale}, physical != parquet.Types.ByteArray
		}
		return s
	default:
		s := of(unknownForm, schema.Binary, false)
		s.name, _, _ = strings.Cut(strings.ToUpper(s.name), "(")
		return s
	}
}

// maxDecimalDigits bounds the decimals that are too long for Delta and load as text.
const maxDecimalDigits = 1000

func bareScalar(physical parquet.Type) scalar {
	of := func(f form, kind schema.Kind, native bool) scalar {
		return scalar{form: f, name: physical.String(), delta: schema.Type{Kind: kind}, native: native}
	}
	switch physical {
	case parquet.Types.Boolean:
		return of(booleanForm, schema.Boolean, true)
	case parquet.Types.Int32:
		return of(integerForm, schema.Integer, true)
	case parquet.Types.Int64:
		return of(integerForm, schema.Long, true)
	case parquet.Types.Int96:
		return of(int96Form, schema.Timestamp, false)
	case parquet.Types.Float:
		return of(floatForm, schema.Float, true)
	case parquet.Types.Double:
		return of(floatForm, schema.Double, true)
	default:
		return of(binaryForm, schema.Binary, physical == parquet.Types.ByteArray)
	}
}

func integerScalar(bits int8, signed bool) scalar {
	s := scalar{form: integerForm, name: "INT" + strconv.Itoa(int(bits)), native: signed, unsigned: !signed}
	width := int(bits)
	if !signed {
		s.name, width = "U"+s.name, 2*width
	}
	s.delta.Kind = map[int]schema.Kind{8: schema.Byte, 16: schema.Short, 32: schema.Integer, 64: schema.Long}[width]
	if s.delta.Kind == "" {
		s.form, s.delta = uint64Form, schema.Type{Kind: schema.Decimal, Precision: 20}
	}
	return s
}

// appendText spells value i of a leaf plainly and in full. Binary values are given as they are.
func (s *scalar) appendText(out []byte, from *values, i int) []byte {
	switch s.form {
	case booleanForm:
		return strconv.AppendBool(out, from.numbers[i] != 0)
	case integerForm:
		if s.scale == 0 {
			return strconv.AppendInt(out, from.numbers[i], 10)
		}
		return append(out, numtext.Decimal(strconv.FormatInt(from.numbers[i], 10), s.scale)...)
	case uint64Form:
		return strconv.AppendUint(out, uint64(from.numbers[i]), 10)
	case decimalForm:
		return append(out, numtext.Decimal(bigInteger(from.blob(i)).String(), s.scale)...)
	case floatForm, float16Form:
		return s.appendFloat(out, s.float(from, i))
	case dateForm:
		return time.Unix(from.numbers[i]*secondsPerDay, 0).UTC().AppendFormat(out, time.DateOnly)
	case timeForm:
		if !s.withinDay(from.numbers[i]) {
			return strconv.AppendInt(out, from.numbers[i], 10)
		}
		return s.instant(from, i).AppendFormat(out, "15:04:05.999999999")
	case timestampForm, int96Form:
		if s.delta.Kind == schema.TimestampNTZ {
			return s.instant(from, i).AppendFormat(out, "2006-01-02T15:04:05.999999999")
		}
		return s.instant(from, i).AppendFormat(out, time.RFC3339Nano)
	case uuidForm:
		return append(out, uuid.UUID(from.blob(i)).String()...)
	default:
		return append(out, from.blob(i)...)
	}
}

func (s *scalar) withinDay(v int64) bool { return v >= 0 && v < secondsPerDay*s.perSecond }

func (s *scalar) float(from *values, i int) float64 {
	if s.form == float16Form {
		return float64(float16.FromLEBytes(from.blob(i)).Float32())
	}
	return math.Float64frombits(uint64(from.numbers[i]))
}

func (s *scalar) appendFloat(out []byte, v float64) []byte {
	bits, notation := 64, byte('f')
	if s.delta.Kind == schema.Float {
		bits = 32
	}
	switch size := math.Abs(v); {
	case math.IsInf(v, 1):
		return append(out, "Infinity"...)
	case math.IsInf(v, -1):
		return append(out, "-Infinity"...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		notation = 'e'
	case size >= 1<<24 && size == math.Trunc(size):
		// The shortest spelling of a large whole number may be that of its neighbour.
		return strconv.AppendFloat(out, v, 'f', 0, bits)
	}
	return strconv.AppendFloat(out, v, notation, -1, bits)
}

func (s *scalar) instant(from *values, i int) time.Time {
	if s.form != int96Form {
		v := from.numbers[i]
		return time.Unix(v/s.perSecond, v%s.perSecond*(nanosPerSecond/s.perSecond)).UTC()
	}
	nanos, day := int64(binary.LittleEndian.Uint64(from.blob(i))), int64(int32(binary.LittleEndian.Uint32(from.blob(i)[8:])))
	// Spark's arithmetic wraps round for the last years that it can hold, and this wraps back.
	micros := (day-unixJulianDay)*secondsPerDay*microsPerSecond + nanos/1000
	if day < -maxInt96Day || day > maxInt96Day {
		return time.Unix((day-unixJulianDay)*secondsPerDay, nanos).UTC()
	}
	return time.UnixMicro(micros).Add(time.Duration(nanos % 1000)).UTC()
}

// maxInt96Day is the furthest Julian day that a 64-bit count of microseconds can name.
const maxInt96Day = math.MaxInt64/(secondsPerDay*microsPerSecond) + 1

// bigInteger reads big-endian two's complement.
func bigInteger(bytes []byte) *big.Int {
	v := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return v
}
