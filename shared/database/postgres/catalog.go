package postgres

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// typeT spells the row t of pg_type as a [pgType]. Its parts are looked up one by one, since the
// server would take half a second to compile a recursive query.
const typeT = `json_build_object('name', CASE t.typtype WHEN 'b' THEN format_type(t.oid, NULL) ELSE t.typname::text END,
	'kind', CASE WHEN t.typinput = 'array_in'::regproc THEN 'a' ELSE t.typtype::text END, 'required', t.typnotnull, 'delimiter', t.typdelim,
	'labels', CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid) END,
	'zero', CASE t.oid WHEN 'money'::regtype THEN 0::money::text END,
	'parts', CASE
		WHEN t.typtype = 'd' THEN ARRAY[ARRAY[t.typbasetype::int8, t.typtypmod]]
		WHEN t.typinput = 'array_in'::regproc THEN ARRAY[ARRAY[t.typelem::int8, -1]]
		WHEN t.typtype = 'c' THEN ARRAY(SELECT ARRAY[f.atttypid::int8, f.atttypmod] FROM pg_attribute f
			WHERE f.attrelid = t.typrelid AND f.attnum > 0 AND NOT f.attisdropped ORDER BY f.attnum)
		WHEN t.typtype IN ('r', 'm') THEN ARRAY(SELECT ARRAY[g.rngsubtype::int8, -1] FROM pg_range g
			WHERE t.oid::text IN (g.rngtypid::text, to_jsonb(g) ->> 'rngmultitypid')) END)::text`

// columns lists those that the user has any right to, with the type's modifier as the precision, and the type as the detail.
const columns = `SELECT r.relname, a.attname, '', NOT a.attnotnull, a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL, a.attgenerated <> '',
	0, 0, a.atttypmod, 0, 0, ` + typeT + `, '', r.relpersistence = 'p' AND r.relkind <> 'f'
FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace JOIN pg_attribute a ON a.attrelid = r.oid JOIN pg_type t ON t.oid = a.atttypid
WHERE n.nspname = $1 AND lower(r.relname) = lower($2) AND r.relkind IN ('r', 'p', 'v', 'f') AND a.attnum > 0 AND NOT a.attisdropped
	AND (pg_has_role(r.relowner, 'USAGE') OR has_column_privilege(r.oid, a.attnum, 'SELECT, INSERT, UPDATE, REFERENCES'))
ORDER BY a.attnum`

type pgType struct {
	// Kind is typtype, or "a" for an array.
	Name, Kind, Delimiter string
	// Parts are a domain's base, an array's element, a range's bound, or a composite's fields: each
	// the id of a type, and its modifier or -1.
	Parts    [][2]int64
	Required bool
	Labels   []string
	// Zero is that amount of money, as the server's locale spells it.
	Zero string
}

// describe follows a type to those that it is made of.
func describe(l sqldb.Listed, lookUp sqldb.LookUp) (sqldb.Column, error) {
	var t pgType
	if err := json.Unmarshal([]byte(l.Detail), &t); err != nil {
		return sqldb.Column{}, err
	}
	modifier := l.Precision
	l.Type, l.Detail, l.Precision, l.Nullable = t.Name, "", 0, l.Nullable && !t.Required
	parts := make([]*sqldb.Column, len(t.Parts))
	for i, part := range t.Parts {
		detail, err := lookUp("SELECT " + typeT + " FROM pg_type t WHERE t.oid = " + strconv.FormatInt(part[0], 10))
		if err != nil {
			return sqldb.Column{}, err
		}
		// An array's modifier is that of its elements.
		inner := l
		inner.Detail, inner.Precision = detail, max(int(part[1]), modifier)
		c, err := describe(inner, lookUp)
		if err != nil {
			return c, err
		}
		parts[i] = &c
	}
	c := sqldb.Column{Listed: l, NoNUL: true}
	switch t.Kind {
	case "d":
		c = *parts[0]
	case "a":
		c.Check = arrayOf(parts[0], cmp.Or(t.Delimiter, ",")[0])
	case "r", "m":
		c.Check = rangesOf(parts[0])
	case "c":
		c.Check = recordOf(parts)
	case "e":
		c.Labels = append([]string{}, t.Labels...)
	default:
		c = describeBase(l, t, modifier)
	}
	return c, nil
}

var (
	integerBits = map[string]uint{"smallint": 16, "integer": 32, "bigint": 64, "oid": 32}
	families    = map[string]sqldb.Family{
		"boolean": sqldb.Boolean, "real": sqldb.Float, "double precision": sqldb.Double, "bytea": sqldb.Binary, "date": sqldb.Date,
		"text": sqldb.Text, "character varying": sqldb.Text, "character": sqldb.Text, "json": sqldb.JSON, "jsonb": sqldb.JSON, "uuid": sqldb.UUID,
		"timestamp with time zone": sqldb.Instant, "timestamp without time zone": sqldb.DateTime, "time without time zone": sqldb.TimeOfDay,
	}
	moneyDigits = lazy.Compile(`0([.,])(0+)`)
	zonedClock  = lazy.Compile(`^([\d:.]+)` + sqldb.OffsetForm + `$`)
)

const (
	// header is what the modifier of a text or a numeric adds to its size.
	header     = 4
	timeDigits = 6
)

func describeBase(l sqldb.Listed, t pgType, modifier int) sqldb.Column {
	c := sqldb.Column{Listed: l, Family: families[l.Type], NoNUL: l.Type != "bytea"}
	// An extension's type has its schema in front, unless that is on the search path.
	switch l.Type[strings.LastIndexByte(l.Type, '.')+1:] {
	case "smallint", "integer", "bigint", "oid":
		return l.Integer(integerBits[l.Type], l.Type != "oid")
	case "numeric":
		if modifier < 0 {
			return sqldb.Column{Listed: l, Family: sqldb.Exact}
		}
		// The scale has 11 bits, and may be negative.
		l.Precision, l.Scale = (modifier-header)>>16, ((modifier-header)&0x7ff^0x400)-0x400
		return l.Decimal()
	case "money":
		c = l.Integer(64, true)
		if match := moneyDigits.FindStringSubmatch(t.Zero); match != nil {
			c.DecimalComma, c.Scale = match[1] == ",", len(match[2])
		}
	case "character varying", "character":
		c.MaxChars = int64(max(modifier-header, 0))
	case "name":
		c.Family, c.MaxBytes = sqldb.Text, 63
	case `"char"`:
		c.Family, c.MaxBytes = sqldb.Text, 1
	case "timestamp with time zone", "timestamp without time zone", "time without time zone", "time with time zone":
		l.TimeDigits = modifier
		if modifier < 0 {
			l.TimeDigits = timeDigits
		}
		c = l.Time(c.Family)
		if l.Type == "time with time zone" {
			c.Check = zonedTime(c)
		}
	case "interval":
		c.Check = intervalOf(modifier)
	case "jsonb":
		c.Check = sqldb.ParsedJSON(nil)
	case "hstore":
		c.Check = hstoreFault
	case "cidr":
		c.Check = networkFault
	}
	return c
}

func zonedTime(c sqldb.Column) func(string) string {
	return func(text string) string {
		if match := zonedClock.FindStringSubmatch(text); match != nil {
			return c.ClockFault(match[1])
		}
		return "is not a time of day with its offset, such as 13:05:00+01"
	}
}

var maskedNetwork = lazy.Compile(`/\d+$`)

// networkFault refuses 10.1, from which the server would guess a mask.
func networkFault(text string) string {
	if _, err := netip.ParseAddr(text); err != nil && !maskedNetwork.MatchString(text) {
		return "is not a network such as 10.1.0.0/16"
	}
	return ""
}
