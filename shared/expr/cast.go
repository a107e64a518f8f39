package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// cast converts a term. With tries, a value that cannot be converted becomes null.
func (b *binder) cast(from term, to schema.Type, tries bool) (term, error) {
	t := from.typ()
	switch {
	case t.Kind == schema.Void:
		return nullOf(to), nil
	case same(t, to) && !t.Nested():
		if c, is := from.(constant); is {
			return constant{value: c.value}, nil
		}
		return from, nil
	}
	convert := converter(t, to)
	if convert == nil {
		return nil, fmt.Errorf("cannot convert %s to %s", t, to)
	}
	f := &call{t: to, args: []term{from}, kernel: convert, tries: tries}
	switch {
	case t.Temporal() && to.Kind == schema.Date:
		f.run = datesOfTimes
	case t.Numeric() && to.Numeric():
		f.run = inWords('=', t, to, to)
	}
	return b.fold(f), nil
}

func converter(from, to schema.Type) kernel {
	counts := from.Numeric() || from.Kind == schema.Boolean
	switch {
	case column.StorageOf(from) == column.None:
	case to.Kind == schema.String, to.Kind == schema.Binary && from.Kind == schema.String:
		return spell
	case from.Kind == schema.String:
		return reader(to)
	case from.Temporal() && to.Temporal():
		return convertTime
	case from.Kind == schema.Timestamp && to.Numeric():
		return func(c *cell) problem {
			seconds := whole(c.int(0))
			seconds.scale = microDigits
			return c.putExactly(seconds, downward)
		}
	case isInteger(from) && to.Kind == schema.Timestamp:
		return counted(microsInSecond)
	case isFloat(from) && to.Kind == schema.Boolean:
		return func(c *cell) problem { return c.putBool(c.float(0) != 0) }
	case counts && to.Kind == schema.Boolean:
		return func(c *cell) problem { return c.putBool(!c.number(0).isZero()) }
	case isFloat(from) && to.Numeric():
		return convertFloat
	case counts && to.Numeric():
		return func(c *cell) problem { return c.putExactly(c.number(0), towardZero) }
	}
	return nil
}

// putExactly puts a number of any type. toInteger is how Spark would make an integer of it.
func (c *cell) putExactly(n number, toInteger rounding) problem {
	t := &c.out.Type
	if c.out.Storage == column.Floats {
		f, sure := n.float(bitsOf(*t))
		if c.mayNot(!sure) {
			return losesDigits
		}
		return c.putFloat(f, true)
	}
	if t.Precision > 0 {
		toInteger = halfUp
	}
	n, rest := n.rounded(int32(t.Scale), toInteger)
	if c.mayNot(rest != nothing) {
		return losesDigits
	}
	return c.putNumber(n)
}

// convertFloat takes a float to be the number that it is written as, as Spark does.
func convertFloat(c *cell) problem {
	switch f, to := c.float(0), c.out.Type; {
	case to.Kind == schema.Double, isFloat(to) && (!finite(f) || float64(float32(f)) == f || c.scope.OfTable):
		return c.putFloat(f, false)
	case !finite(f) && to.Kind == schema.Decimal && c.scope.OfTable:
		return null
	case !finite(f):
		return overflows
	case !isInteger(to):
		return c.putExactly(shortest(f, 64), halfUp)
	case c.mayNot(f != math.Trunc(f)):
		return losesDigits
	default:
		return c.putWhole(math.Trunc(f))
	}
}

var truthWords = map[string]bool{"t": true, "true": true, "y": true, "yes": true, "1": true, "f": false, "false": false, "n": false, "no": false, "0": false}

func reader(to schema.Type) kernel {
	var read func(c *cell, text []byte) problem
	switch {
	case to.Temporal():
		read = readTime
	case isFloat(to):
		read = readFloat
	case to.Numeric():
		integer := isInteger(to)
		read = func(c *cell, text []byte) problem {
			n, ok := readNumber(text)
			if !ok || integer && bytes.ContainsAny(text, ".eE") {
				return unreadable
			}
			return c.putExactly(n, halfUp)
		}
	case to.Kind == schema.Boolean:
		read = func(c *cell, text []byte) problem {
			if holds, found := truthWords[strings.ToLower(string(text))]; found {
				return c.putBool(holds)
			}
			return unreadable
		}
	default:
		return nil
	}
	return func(c *cell) problem {
		return read(c, bytes.TrimFunc(c.text(0), func(r rune) bool { return r <= ' ' }))
	}
}

func readFloat(c *cell, text []byte) problem {
	// Past the range it gives an infinity, which is judged below.
	f, err := strconv.ParseFloat(string(text), bitsOf(c.out.Type))
	if err != nil && !math.IsInf(f, 0) || bytes.ContainsAny(text, "xX_") {
		return unreadable
	}
	return c.putFloat(f, err != nil)
}

// spell writes a value as Spark does.
func spell(c *cell) problem {
	v, i := c.args[0].v, int(c.args[0].at[c.row])
	switch t := v.Type; {
	case t.Kind == schema.Binary && !utf8.Valid(c.text(0)):
		return unreadable
	case v.Storage == column.Bytes:
		return c.write(c.text(0))
	case v.Storage == column.Floats:
		c.out.Bytes = append(c.out.Bytes, spellFloat(v.Floats[i], bitsOf(t))...)
	case isInteger(t):
		c.out.Bytes = strconv.AppendInt(c.out.Bytes, v.Ints[i], 10)
	case t.Kind == schema.Timestamp, t.Kind == schema.TimestampNTZ:
		c.out.Bytes = wallClock(c.local(0)).AppendFormat(c.out.Bytes, "2006-01-02 15:04:05.999999")
	default:
		c.out.Bytes = append(c.out.Bytes, v.Text(i)...)
	}
	return fine
}

// spellFloat follows Java.
func spellFloat(f float64, size int) string {
	if !finite(f) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(strconv.FormatFloat(f, 'g', -1, size))
	}
	digits, exponent := strconv.FormatFloat(f, 'f', -1, size), ""
	if abs := math.Abs(f); f != 0 && (abs < 1e-3 || abs >= 1e7) {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(f, 'e', -1, size), "e")
		power, _ := strconv.Atoi(exponent) // It has just been written.
		exponent = "E" + strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}
