package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"fmt"
	"math"
	"slices"

	"golang.org/x/text/cases"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// function is what a name or an operator stands for. It has either bind or expand.
type function struct {
	least, most int
	// bind's error follows the function's name.
	bind func(b *binder, args []term) (term, error)
	// expand spells a call in other terms.
	expand func(n *node) *node
}

const many = math.MaxInt

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.least)
	case f.most == 1:
		return "1 argument"
	case f.least == f.most:
		return fmt.Sprintf("%d arguments", f.least)
	}
	return fmt.Sprintf("%d to %d arguments", f.least, f.most)
}

// simple is a function of fixed types that is null if an argument is. Long stands for any integer.
func simple(result schema.Kind, k kernel, least int, params ...schema.Kind) function {
	return function{least: least, most: len(params), bind: func(b *binder, args []term) (_ term, err error) {
		for i := range args {
			if args[i], err = b.argument(args[i], params[i]); err != nil {
				return nil, err
			}
		}
		return b.fold(&call{t: of(result), args: args, kernel: k}), nil
	}}
}

func expanding(least, most int, expand func(n *node) *node) function {
	return function{least: least, most: most, expand: expand}
}

func cased(n *node, args ...*node) *node { return &node{op: opCase, at: n.at, args: args} }

// chances are Spark's functions of chance.
var chances = []string{"rand", "randn", "random", "uuid", "monotonically_increasing_id"}

// functions is filled by init, since some of them are made of others.
var functions = map[string]function{}

func define(f function, names ...string) {
	for _, name := range names {
		functions[name] = f
	}
}

func init() {
	defineNulls()
	defineNumbers()
	defineTexts()
	defineTimes()
}

func defineNulls() {
	define(function{least: 1, most: many, bind: bindCoalesce}, "coalesce")
	define(function{least: 2, most: 2, bind: bindCoalesce}, "nvl", "ifnull")
	define(expanding(3, 3, func(n *node) *node { return cased(n, n.args...) }), "if")
	define(expanding(3, 3, func(n *node) *node { return cased(n, callOf(n.at, "isnull", n.args[0]), n.args[2], n.args[1]) }), "nvl2")
	define(expanding(2, 2, func(n *node) *node {
		return cased(n, comparing(n.at, "=", n.args[0], n.args[1]), &node{op: opNull}, n.args[0])
	}), "nullif")
	for name, wanted := range map[string]bool{"isnull": true, "isnotnull": false} {
		define(function{least: 1, most: 1, bind: func(_ *binder, args []term) (term, error) {
			return &call{t: booleans.Type, args: args, takesNulls: true, rough: judgesRough, kernel: func(c *cell) problem { return c.putBool(c.isNull(0) == wanted) }}, nil
		}}, name)
	}
	define(extreme(+1), "greatest")
	define(extreme(-1), "least")
}

// extreme passes over nulls.
func extreme(side int) function {
	return function{least: 2, most: many, bind: func(b *binder, args []term) (term, error) {
		t, err := b.unite(args)
		if err != nil || t.Kind == schema.Void {
			return args[0], err
		}
		order, err := column.Comparer(t, t)
		return &call{t: t, args: args, takesNulls: true, kernel: func(c *cell) problem {
			var best *column.Vector
			var at int
			for _, arg := range c.args {
				if i := int(arg.at[c.row]); i >= 0 && (best == nil || order(arg.v, i, best, at) == side) {
					best, at = arg.v, i
				}
			}
			switch {
			case best == nil:
				return null
			case best.Storage == column.Bytes:
				return c.write(best.BytesAt(at))
			}
			c.out.AppendValue(best, at)
			return fine
		}}, err
	}}
}

func defineNumbers() {
	const double = schema.Double
	define(orDays(adding, "date_add"), "+")
	define(orDays(subtracting, "date_sub"), "-")
	for name, o := range map[string]operator{"*": multiplying, "/": dividing, "div": dividingWhole, "%": modulo, "mod": modulo, "pmod": positiveModulo} {
		define(function{least: 2, most: 2, bind: o.bind}, name)
	}
	define(function{least: 2, most: 2, bind: bindTryDivide}, "try_divide")
	define(signed(false), "negative")
	define(signed(true), "abs")
	define(rounder(halfUp), "round")
	define(rounder(halfEven), "bround")
	define(rounder(downward), "floor")
	define(rounder(upward), "ceil", "ceiling")
	define(onFloat(sign, nil), "sign", "signum")
	define(onFloat(math.Sqrt, nil), "sqrt")
	define(onFloat(math.Exp, nil), "exp")
	define(onFloat(math.Log, func(f float64) bool { return f > 0 || math.IsNaN(f) }), "ln")
	define(simple(double, func(c *cell) problem {
		return c.putFloat(math.Pow(c.float(0), c.float(1)), finite(c.float(0)) && finite(c.float(1)))
	}, 2, double, double), "pow", "power")
	nan := simple(schema.Boolean, func(c *cell) problem { return c.putBool(math.IsNaN(c.float(0))) }, 1, double)
	define(function{least: 1, most: 1, bind: func(b *binder, args []term) (term, error) {
		test, err := nan.bind(b, args)
		if err != nil {
			return nil, err
		}
		return bindCoalesce(b, []term{test, constant{value: &column.Vector{Type: booleans.Type, Storage: column.Ints, Ints: []int64{0}}}})
	}}, "isnan")
}

func defineTexts() {
	const text, long, integer = schema.String, schema.Long, schema.Integer
	define(quickly(simple(text, recase(cases.Upper), 1, text), recasingASCII('a')), "upper", "ucase")
	define(quickly(simple(text, recase(cases.Lower), 1, text), recasingASCII('A')), "lower", "lcase")
	define(simple(text, initcap, 1, text), "initcap")
	define(quickly(simple(text, trimming(bytes.Trim), 1, text, text), trimmingSpaces), "trim")
	define(simple(text, trimming(bytes.TrimLeft), 1, text, text), "ltrim")
	define(simple(text, trimming(bytes.TrimRight), 1, text, text), "rtrim")
	define(simple(text, func(c *cell) problem { return c.write(bytes.Trim(c.text(0), string(c.textOr(1, space)))) }, 1, text, text), "btrim")
	define(simple(integer, func(c *cell) problem { return c.putInt(length(c.text(0))) }, 1, text), "length", "len", "char_length", "character_length")
	define(simple(text, substring, 2, text, long, long), "substring", "substr")
	define(simple(text, leftPart, 2, text, long), "left")
	define(simple(text, rightPart, 2, text, long), "right")
	define(joining(false), "concat", "||")
	define(joining(true), "concat_ws")
	define(simple(text, replace, 2, text, text, text), "replace")
	define(simple(text, translate, 3, text, text, text), "translate")
	define(simple(text, padding(true), 2, text, long, text), "lpad")
	define(simple(text, padding(false), 2, text, long, text), "rpad")
	define(simple(text, repeat, 2, text, long), "repeat")
	define(simple(text, reverse, 1, text), "reverse")
	define(simple(integer, func(c *cell) problem { return c.putInt(locate(c.text(1), c.text(0), 1)) }, 2, text, text), "instr")
	define(simple(integer, func(c *cell) problem { return c.putInt(locate(c.text(0), c.text(1), c.count(2, 1))) }, 2, text, text, long), "position")
	define(expanding(2, 3, func(n *node) *node {
		found := callOf(n.at, "position", n.args...)
		if len(n.args) == 2 {
			return found
		}
		return cased(n, callOf(n.at, "isnull", n.args[2]), &node{op: opNumber, text: "0"}, found)
	}), "locate")
	for name, test := range map[string]func(a, b []byte) bool{"contains": bytes.Contains, "startswith": bytes.HasPrefix, "endswith": bytes.HasSuffix} {
		define(simple(schema.Boolean, func(c *cell) problem { return c.putBool(test(c.text(0), c.text(1))) }, 2, text, text), name)
	}
	define(simple(text, splitPart, 3, text, text, long), "split_part")
	define(simple(text, substringIndex, 3, text, text, long), "substring_index")
	define(like(""), "like")
	define(like("i"), "ilike")
	define(regular(schema.Boolean, finding, 2, text, text), "rlike", "regexp", "regexp_like")
	define(regular(text, extracting, 2, text, text, long), "regexp_extract")
	define(regular(text, replacing, 3, text, text, text), "regexp_replace")
	define(simple(text, digest(md5.New), 1, text), "md5")
	define(simple(text, digest(sha1.New), 1, text), "sha1", "sha")
	define(function{least: 2, most: 2, bind: bindSHA2}, "sha2")
}

func defineTimes() {
	const date, instant, long, integer = schema.Date, schema.Timestamp, schema.Long, schema.Integer
	for name, part := range dateParts {
		define(simple(integer, func(c *cell) problem { return c.putInt(int64(part(wallClock(c.local(0))))) }, 1, date), name)
	}
	define(clockPart(microsInHour, microsInDay), "hour")
	define(clockPart(microsInMinute, microsInHour), "minute")
	define(clockPart(microsInSecond, microsInMinute), "second")
	define(addingDays(+1), "date_add")
	define(addingDays(-1), "date_sub")
	define(simple(integer, func(c *cell) problem { return c.putInt(c.int(0) - c.int(1)) }, 2, date, date), "datediff", "date_diff")
	define(simple(date, func(c *cell) problem { return c.putLocal(plusMonths(c.local(0), c.int(1)), nil, false) }, 2, date, long), "add_months")
	define(simple(date, lastDay, 1, date), "last_day")
	define(simple(date, makeDate, 3, long, long, long), "make_date")
	define(truncating(date, 1), "trunc")
	define(truncating(instant, 0), "date_trunc")
	define(patterned(schema.String, formatting, 2, instant, schema.String), "date_format")
	define(parsing(date, false), "to_date")
	define(parsing(instant, false), "to_timestamp")
	define(parsing(instant, true), "try_to_timestamp")
	define(parsing(schema.TimestampNTZ, false), "to_timestamp_ntz")
	for name, unit := range map[string]int64{"seconds": microsInSecond, "millis": 1000, "micros": 1} {
		define(simple(instant, counted(unit), 1, long), "timestamp_"+name)
		define(counting(unit), "unix_"+name)
	}
	define(simple(integer, func(c *cell) problem { return c.putInt(c.int(0)) }, 1, date), "unix_date")
	define(expanding(1, 2, func(n *node) *node { return callOf(n.at, "unix_seconds", callOf(n.at, "to_timestamp", n.args...)) }), "unix_timestamp")
	define(expanding(1, 2, func(n *node) *node {
		args := append(slices.Clone(n.args), &node{op: opString, text: "yyyy-MM-dd HH:mm:ss"})
		return callOf(n.at, "date_format", callOf(n.at, "timestamp_seconds", args[0]), args[1])
	}), "from_unixtime")
	define(zoned(false), "from_utc_timestamp")
	define(zoned(true), "to_utc_timestamp")
	define(clock(date), "current_date")
	define(clock(instant), "current_timestamp", "now")
}
