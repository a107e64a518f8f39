package debezium

import (
	"cmp"
	stdjson "encoding/json"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// connectType is a schema of Kafka Connect's.
type connectType struct {
	Field, Type, Name   string
	Parameters          map[string]string
	Fields              []*connectType
	Items, Keys, Values *connectType
}

// rowSchema finds the type of a row in that of its envelope, or returns nil.
func rowSchema(text string) *connectType {
	var envelope connectType
	if stdjson.Unmarshal([]byte(text), &envelope) != nil || !envelope.sound() {
		return nil
	}
	return cmp.Or(envelope.member("after"), envelope.member("before"))
}

func (t *connectType) sound() bool {
	switch {
	case t == nil:
		return false
	case t.Type == "array":
		return t.Items.sound()
	case t.Type == "map":
		return t.Keys.sound() && t.Values.sound()
	}
	return !slices.ContainsFunc(t.Fields, func(f *connectType) bool { return !f.sound() })
}

func (t *connectType) member(name string) *connectType {
	if i := slices.IndexFunc(t.Fields, func(f *connectType) bool { return f.Field == name }); i >= 0 {
		return t.Fields[i]
	}
	return nil
}

// meaning is what a logical type makes of its numbers or bytes.
type meaning uint8

const (
	asItIs meaning = iota
	days
	sinceEpoch
	sinceMidnight
	zoned
	scaled
	selfScaled
)

// logical has a type's meaning and, for a time, how many of its units make a second.
type logical struct {
	meaning
	perSecond int64
}

var logicals = map[string]logical{
	"io.debezium.time.Date": {days, 0}, "org.apache.kafka.connect.data.Date": {days, 0},
	"io.debezium.time.Timestamp": {sinceEpoch, 1e3}, "org.apache.kafka.connect.data.Timestamp": {sinceEpoch, 1e3},
	"io.debezium.time.MicroTimestamp": {sinceEpoch, 1e6}, "io.debezium.time.NanoTimestamp": {sinceEpoch, 1e9},
	"io.debezium.time.Time": {sinceMidnight, 1e3}, "org.apache.kafka.connect.data.Time": {sinceMidnight, 1e3},
	"io.debezium.time.MicroTime": {sinceMidnight, 1e6}, "io.debezium.time.NanoTime": {sinceMidnight, 1e9},
	"io.debezium.time.ZonedTimestamp": {zoned, 0}, "io.debezium.time.IsoTimestamp": {zoned, 0}, "io.debezium.time.IsoDate": {days, 0},
	"org.apache.kafka.connect.data.Decimal": {scaled, 0}, "io.debezium.data.VariableScaleDecimal": {selfScaled, 0},
}

var plainKinds = map[string]schema.Kind{
	"int8": schema.Byte, "int16": schema.Short, "int32": schema.Integer, "int64": schema.Long, "boolean": schema.Boolean, "bytes": schema.Binary,
	"float": schema.Float, "float32": schema.Float, "double": schema.Double, "float64": schema.Double,
}

func (t *connectType) parameter(name string) int {
	n, _ := strconv.Atoi(t.Parameters[name])
	return n
}

// columnType holds every value exactly. That makes a string of a number without a scale, and of a time of day.
func (t *connectType) columnType() schema.Type {
	const mostDigits = 38
	switch logicals[t.Name].meaning {
	case days:
		return schema.Type{Kind: schema.Date}
	case sinceEpoch, zoned:
		return schema.Type{Kind: schema.Timestamp}
	case scaled:
		precision, scale := cmp.Or(t.parameter("connect.decimal.precision"), mostDigits), t.parameter("scale")
		if precision, scale = max(precision-min(scale, 0), scale), max(scale, 0); precision > 0 && precision <= mostDigits {
			return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
		}
		return schema.Type{Kind: schema.String}
	case sinceMidnight, selfScaled:
		return schema.Type{Kind: schema.String}
	case asItIs:
	}
	switch {
	case t.Type == "array":
		return schema.Type{Kind: schema.Array, Elem: new(t.Items.columnType()), ElemNullable: true}
	case t.Type == "map" && t.Keys.Type == "string":
		return schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.String}, Elem: new(t.Values.columnType()), ElemNullable: true}
	case t.Type == "struct" && len(t.Fields) > 0:
		made := schema.Type{Kind: schema.Struct}
		for i, f := range t.Fields {
			made.Fields = append(made.Fields, schema.Field{Name: input.Snake(f.Field, i), Type: f.columnType(), Nullable: true})
		}
		return made
	}
	return schema.Type{Kind: cmp.Or(plainKinds[t.Type], schema.String)}
}

// layout is the rows of one schema, or of none, for one worker.
type layout struct {
	row *connectType
	// place is that of the last event that had it.
	place int64
	// fields are by their keys, and order has them as the last row did.
	fields map[string]*field
	order  []*field
}

func newLayout(row *connectType) *layout { return &layout{row: row, fields: map[string]*field{}} }

// field is one key of a row.
type field struct {
	// spelled is the key with its quotes and its colon.
	name, spelled string
	key, vital    bool
	// plain means that values go on as they are.
	plain bool
	speller
	// evidence is nil unless a type has to be inferred.
	evidence *evidence
}

// field passes the i-th key of a row.
func (o *opener) field(l *layout, i int) *field {
	c := o.inner
	if i < len(l.order) && c.Pass(l.order[i].spelled) {
		return l.order[i]
	}
	raw := c.Key()
	f := l.fields[string(raw)]
	if f == nil {
		f = o.newField(l, raw)
	}
	if len(l.fields) < 2*input.MaxColumns {
		l.fields[string(raw)], l.order = f, append(l.order[:min(i, len(l.order))], f)
	}
	return f
}

func (o *opener) newField(l *layout, raw []byte) *field {
	f := &field{name: string(o.inner.Unescape(raw)), spelled: `"` + string(raw) + `":`}
	names := func(name string) bool { return input.Key(name) == input.Key(f.name) }
	f.key, f.vital = slices.ContainsFunc(o.reader.Keys, names), slices.ContainsFunc(o.reader.Vital, names)
	if o.plan == nil {
		f.plain, f.evidence = true, new(evidence)
		return f
	}
	var to *schema.Type
	var format string
	for _, route := range o.plan.Names.Routes(f.name) {
		// Where several columns take the value, none but a binary one may be shown raw bytes.
		if target := o.plan.Columns[route.Column]; len(route.Path) == 0 && (to == nil || to.Kind == schema.Binary) {
			to, format = &target.Field.Type, target.Pattern
		}
	}
	f.speller = newSpeller(l.row.member(f.name), to, format)
	f.plain = f.how == nil
	return f
}
