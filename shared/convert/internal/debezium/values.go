package debezium

import (
	"bytes"
	"encoding/base64"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	notBase64 value.Problem = "is not base64, in which Debezium writes bytes and decimals"
	notCount  value.Problem = "is not the whole number that its schema says"
	noDay     value.Problem = "is a time outside the years 1 to 9999, such as PostgreSQL's infinity"
	noScale   value.Problem = "is a decimal in base64, and without a schema nothing says where its point is: " +
		"give the column format: base64 and the scale that it has in the source, or set the connector's decimal.handling.mode to string"
)

// speller turns values of one type into JSON that means the same to the column's parser.
type speller struct {
	// to is nil if the values go to no column.
	to *schema.Type
	// how is nil if they need nothing.
	how func(out, text []byte) ([]byte, value.Problem)
}

func (s speller) respell(out, text []byte) ([]byte, value.Problem) {
	if s.how == nil || text[0] == 'n' {
		return append(out, text...), ""
	}
	return s.how(out, text)
}

// newSpeller takes the type that a schema states, or nil, and the column's type and format.
func newSpeller(from *connectType, to *schema.Type, format string) speller {
	s := speller{to: to}
	is := func(kind schema.Kind) bool { return to != nil && to.Kind == kind }
	if from == nil {
		from = &connectType{}
	}
	switch kind := logicals[from.Name]; {
	case kind.meaning == scaled:
		s.how = decimals(from.parameter("scale"))
	case kind.meaning == selfScaled:
		s.how = selfScaledDecimals()
	case kind.meaning != asItIs && (format != "" || to != nil && to.Numeric()):
		// The flow has said how to read the count, or wants that.
	case kind.meaning == days:
		s.how = appendDay
	case kind.perSecond > 0:
		s.how = kind.appendTime
	case is(schema.Binary) && from.Type != "string":
		s.how = binaries()
	case from.Type == "" && to != nil && to.Numeric():
		s.how = untypedNumbers(*to, format)
	case from.Type == "array" || is(schema.Array):
		s.how = elements(newSpeller(from.Items, elementOf(to), ""))
	case from.Type == "struct" || from.Type == "map" || is(schema.Struct) || is(schema.Map):
		s.how = members(from, to)
	}
	return s
}

func elementOf(t *schema.Type) *schema.Type {
	if t == nil {
		return nil
	}
	return t.Elem
}

func elements(each speller) func(out, text []byte) ([]byte, value.Problem) {
	c := json.NewCursor()
	return func(out, text []byte) (_ []byte, problem value.Problem) {
		if text[0] != '[' {
			return append(out, text...), ""
		}
		start := len(out)
		c.Reset(text)
		out = append(out, '[')
		for more := c.Enter(']'); more && problem == ""; more = c.More(']') {
			out, problem = each.respell(out, c.Value())
			out = append(out, ',')
		}
		if out = append(bytes.TrimSuffix(out, []byte(",")), ']'); isUnavailable(out[start:]) {
			out = append(out[:start], unavailableText...)
		}
		return out, problem
	}
}

func members(from *connectType, to *schema.Type) func(out, text []byte) ([]byte, value.Problem) {
	c, known := json.NewCursor(), map[string]speller{}
	of := func(key []byte) speller {
		s, found := known[string(key)]
		if found {
			return s
		}
		name, inner, into := string(c.Unescape(key)), from.Values, elementOf(to)
		if inner == nil {
			inner = from.member(name)
		}
		if to != nil && to.Kind == schema.Struct {
			if i := input.NamesOf(to.Fields).Find(name); i >= 0 {
				into = &to.Fields[i].Type
			}
		}
		if s = newSpeller(inner, into, ""); len(known) < input.MaxColumns {
			known[string(key)] = s
		}
		return s
	}
	return func(out, text []byte) (_ []byte, problem value.Problem) {
		if text[0] != '{' {
			return append(out, text...), ""
		}
		c.Reset(text)
		out = append(out, '{')
		for more := c.Enter('}'); more && problem == ""; more = c.More('}') {
			key := c.Key()
			out, problem = of(key).respell(append(append(append(out, '"'), key...), '"', ':'), c.Value())
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}'), problem
	}
}

// The first and the last second of the years that a table holds.
const firstSecond, lastSecond, secondsInDay = -62135596800, 253402300799, 86400

func appendDay(out, text []byte) ([]byte, value.Problem) {
	if text[0] == '"' {
		return append(append(out, bytes.TrimRight(text, `Z"`)...), '"'), ""
	}
	day, err := strconv.ParseInt(string(text), 10, 32)
	switch {
	case err != nil:
		return out, notCount
	case day < firstSecond/secondsInDay || day > lastSecond/secondsInDay:
		return out, noDay
	}
	return append(appendDate(append(out, '"'), day*secondsInDay), '"'), ""
}

func appendDate(out []byte, second int64) []byte {
	year, month, day := time.Unix(second, 0).UTC().Date()
	return appendPair(appendPair(appendPair(append(out, byte('0'+year/1000), byte('0'+year/100%10)), 0, int64(year%100)), '-', int64(month)), '-', int64(day))
}

// appendPair adds two digits, after a mark unless that is zero.
func appendPair(out []byte, mark byte, n int64) []byte {
	if mark != 0 {
		out = append(out, mark)
	}
	return append(out, byte('0'+n/10), byte('0'+n%10))
}

// appendTime gives no offset, since the source's column has none. MySQL's time of day may be negative, or over a day.
func (l logical) appendTime(out, text []byte) ([]byte, value.Problem) {
	count, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return out, notCount
	}
	second, fraction := count/l.perSecond, count%l.perSecond
	out = append(out, '"')
	switch {
	case l.meaning == sinceEpoch:
		if fraction < 0 {
			second, fraction = second-1, fraction+l.perSecond
		}
		if second < firstSecond || second > lastSecond {
			return out, noDay
		}
		out, second = append(appendDate(out, second), 'T'), (second-firstSecond)%secondsInDay
	case count < 0:
		out, second, fraction = append(out, '-'), -second, -fraction
	}
	out = appendPair(appendPair(input.AppendPadded(out, uint64(second/3600), 2), ':', second/60%60), ':', second%60)
	if fraction > 0 {
		out = bytes.TrimRight(input.AppendPadded(append(out, '.'), uint64(fraction*(1e9/l.perSecond)), 9), "0")
	}
	return append(out, '"'), ""
}

// decoder reads base64 in quotes. What it gives lasts until the next call.
type decoder struct {
	cursor json.Cursor
	room   []byte
}

func newDecoder() *decoder { return &decoder{cursor: json.NewCursor()} }

func (d *decoder) decode(text []byte) (_ []byte, ok bool) {
	var err error
	d.room, err = base64.StdEncoding.AppendDecode(d.room[:0], d.cursor.Unescape(bare(text)))
	return d.room, err == nil && len(text) > 0 && text[0] == '"'
}

// binaries gives a string of the bytes themselves, which only a binary column may be shown.
func binaries() func(out, text []byte) ([]byte, value.Problem) {
	const hex = "0123456789abcdef"
	d := newDecoder()
	return func(out, text []byte) ([]byte, value.Problem) {
		raw, ok := d.decode(text)
		if !ok {
			return out, notBase64
		}
		out = append(out, '"')
		for _, c := range raw {
			if c < ' ' || c == '"' || c == '\\' {
				out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			} else {
				out = append(out, c)
			}
		}
		return append(out, '"'), ""
	}
}

// appendDecimal takes the unscaled value, in two's complement with the highest byte first.
func (d *decoder) appendDecimal(out, text []byte, scale int) ([]byte, value.Problem) {
	// PostgreSQL's numbers have at most so many places, and far fewer bytes are needed for any column.
	const mostPlaces, mostBytes = 16383, 64 << 10
	raw, ok := d.decode(text)
	if !ok || len(raw) == 0 || len(raw) > mostBytes || scale > mostPlaces || scale < -mostPlaces {
		return out, notBase64
	}
	var room [24]byte
	var digits []byte
	if len(raw) <= 8 {
		n := int64(int8(raw[0]))
		for _, c := range raw[1:] {
			n = n<<8 | int64(c)
		}
		digits = strconv.AppendInt(room[:0], n, 10)
	} else {
		n := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		digits = n.Append(nil, 10)
	}
	if digits[0] == '-' {
		out, digits = append(out, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0 && digits[0] == '0':
		return append(out, '0'), ""
	case scale <= 0:
		return append(append(out, digits...), strings.Repeat("0", -scale)...), ""
	case whole > 0:
		return append(append(append(out, digits[:whole]...), '.'), digits[whole:]...), ""
	default:
		return append(append(append(out, '0', '.'), strings.Repeat("0", -whole)...), digits...), ""
	}
}

func decimals(scale int) func(out, text []byte) ([]byte, value.Problem) {
	d := newDecoder()
	return func(out, text []byte) ([]byte, value.Problem) {
		if text[0] != '"' {
			return append(out, text...), "" // The converter has decimal.format NUMERIC.
		}
		return d.appendDecimal(out, text, scale)
	}
}

func selfScaledDecimals() func(out, text []byte) ([]byte, value.Problem) {
	d, c := newDecoder(), json.NewCursor()
	return func(out, text []byte) ([]byte, value.Problem) {
		if text[0] != '{' {
			return append(out, text...), ""
		}
		var scale, unscaled []byte
		c.Reset(text)
		for more := c.Enter('}'); more; more = c.More('}') {
			if key, spelled := c.Key(), c.Value(); string(key) == "scale" {
				scale = spelled
			} else if string(key) == "value" {
				unscaled = spelled
			}
		}
		places, err := strconv.Atoi(string(scale))
		if err != nil {
			return out, notCount
		}
		return d.appendDecimal(out, unscaled, places)
	}
}

// untypedNumbers keeps base64 such as "1234" from passing for a number. Where a decimal is written as text, it has its point.
func untypedNumbers(to schema.Type, format string) func(out, text []byte) ([]byte, value.Problem) {
	d, selfScaled := newDecoder(), selfScaledDecimals()
	return func(out, text []byte) ([]byte, value.Problem) {
		if text[0] != '"' {
			return selfScaled(out, text)
		}
		if format == config.Base64Format {
			return d.appendDecimal(out, text, to.Scale)
		}
		if raw, ok := d.decode(text); ok && len(raw) > 0 && string(text) != `"Infinity"` && (to.Scale > 0 || len(bytes.Trim(text, `"0123456789`)) > 0) {
			return out, noScale
		}
		return append(out, text...), ""
	}
}
