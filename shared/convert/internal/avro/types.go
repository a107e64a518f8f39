package avro

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// form is how a value is encoded.
type form uint8

const (
	nullForm form = iota
	recordForm
	unionForm
	arrayForm
	mapForm
	// These give a number.
	booleanForm
	intForm
	longForm
	floatForm
	doubleForm
	// These give bytes.
	bytesForm
	fixedForm
	enumForm
)

// typ is a type of the file's schema. Named types are shared, and may hold themselves.
type typ struct {
	form form
	// name is the one that a union's branch of the type goes by, and fullName tells named types apart.
	name, fullName string
	// children are a record's fields, a union's branches, an array's items, or a map's keys and values.
	children []*typ
	// fields has the names of a record's children, and solid those children that take any bytes.
	fields []string
	solid  []*typ
	// bare means that a value takes no bytes.
	bare bool

	leaf    parquet.Leaf
	size    int
	symbols [][]byte
	// logical is set for the logical types whose bytes need a look: decimal, big-decimal and duration.
	logical string
}

var primitives = map[string]struct {
	form form
	kind schema.Kind
}{
	"null": {nullForm, schema.Void}, "boolean": {booleanForm, schema.Boolean}, "int": {intForm, schema.Integer}, "long": {longForm, schema.Long},
	"float": {floatForm, schema.Float}, "double": {doubleForm, schema.Double}, "bytes": {bytesForm, schema.Binary}, "string": {bytesForm, schema.String},
	"fixed": {fixedForm, schema.Binary}, "enum": {enumForm, schema.String},
}

func primitive(name string) *typ {
	p := primitives[name]
	return &typ{form: p.form, name: name, bare: p.form == nullForm, leaf: parquet.PlainLeaf(p.kind)}
}

// resolver turns the library's tree, which has references by name, into types.
type resolver struct {
	defined map[string]*avro.SchemaNode
	made    map[*avro.SchemaNode]*typ
}

// parseSchema takes any names, since writers differ in which they allow.
func parseSchema(text string) (*typ, error) {
	anyName := avro.WithLaxNames(func(string) error { return nil })
	parsed, err := avro.Parse(text, anyName)
	var tree any
	if err != nil && json.Unmarshal([]byte(text), &tree) == nil {
		// Many writers let a default pass that does not suit its field. No default is needed to read a file.
		dropDefaults(tree)
		plain, _ := json.Marshal(tree) // It has come from JSON.
		parsed, err = avro.Parse(string(plain), anyName)
	}
	if err != nil {
		return nil, input.Refuse("the schema of the Avro file is not valid: %s", input.Quote(err.Error()))
	}
	r, root := resolver{defined: map[string]*avro.SchemaNode{}, made: map[*avro.SchemaNode]*typ{}}, parsed.Root()
	r.define(root)
	return r.resolve(root, "")
}

func dropDefaults(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		delete(tree, "default")
		for _, inner := range tree {
			dropDefaults(inner)
		}
	case []any:
		for _, inner := range tree {
			dropDefaults(inner)
		}
	}
}

func fullName(n *avro.SchemaNode) string {
	if n.Namespace == "" || strings.Contains(n.Name, ".") {
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

func isNamed(n *avro.SchemaNode) bool {
	return slices.Contains([]string{"record", "error", "enum", "fixed"}, n.Type)
}

func inside(n *avro.SchemaNode) (inner []*avro.SchemaNode) {
	switch n.Type {
	case "record", "error":
		for i := range n.Fields {
			inner = append(inner, &n.Fields[i].Type)
		}
	case "union":
		for i := range n.Branches {
			inner = append(inner, &n.Branches[i])
		}
	case "array":
		inner = append(inner, n.Items)
	case "map":
		inner = append(inner, n.Values)
	}
	return slices.DeleteFunc(inner, func(n *avro.SchemaNode) bool { return n == nil })
}

func (r resolver) define(n *avro.SchemaNode) {
	if isNamed(n) {
		r.defined[fullName(n)] = n
	}
	for _, inner := range inside(n) {
		r.define(inner)
	}
}

var containers = map[string]form{"record": recordForm, "error": recordForm, "union": unionForm, "array": arrayForm, "map": mapForm}

// resolve is given the namespace of the named type round n.
func (r resolver) resolve(n *avro.SchemaNode, namespace string) (*typ, error) {
	if t := r.made[n]; t != nil {
		return t, nil
	}
	t := primitive(n.Type)
	if _, found := primitives[n.Type]; found {
		t.single(n)
	} else if t.form, t.bare = containers[n.Type], false; t.form == nullForm {
		return r.follow(n.Type, namespace)
	}
	r.made[n] = t
	if isNamed(n) {
		t.fullName = fullName(n)
		dot := strings.LastIndexByte(t.fullName, '.')
		namespace, t.name = t.fullName[:max(dot, 0)], t.fullName[dot+1:]
	}
	if t.form == mapForm {
		t.children = append(t.children, primitive("string"))
	}
	for _, inner := range inside(n) {
		child, err := r.resolve(inner, namespace)
		if err != nil {
			return nil, err
		}
		t.children = append(t.children, child)
	}
	if t.form == recordForm {
		for _, field := range n.Fields {
			t.fields = append(t.fields, field.Name)
		}
		t.solid = slices.DeleteFunc(slices.Clone(t.children), func(child *typ) bool { return child.bare })
		t.bare = len(t.solid) == 0
	}
	return t, nil
}

func (r resolver) follow(name, namespace string) (*typ, error) {
	for _, full := range []string{namespace + "." + name, strings.TrimPrefix(name, ".")} {
		if definition := r.defined[full]; definition != nil {
			return r.resolve(definition, "")
		}
	}
	return nil, input.Refuse("the schema of the Avro file does not define the type %s", input.Quote(name))
}

var perSecond = map[string]int64{"millis": 1e3, "micros": 1e6, "nanos": 1e9}

// single completes the type of a single value. As Avro prescribes, a logical type that is unknown, or does not suit, is passed over.
func (t *typ) single(n *avro.SchemaNode) {
	t.size, t.bare = n.Size, t.bare || t.form == fixedForm && n.Size == 0
	for _, symbol := range n.Symbols {
		t.symbols = append(t.symbols, []byte(symbol))
	}
	logical, isBytes := n.LogicalType, n.Type == "bytes" || n.Type == "fixed"
	unit := perSecond[logical[strings.LastIndexByte(logical, '-')+1:]]
	decimal, fits := parquet.DecimalLeaf(n.Precision, n.Scale)
	switch {
	case logical == "date" && t.form == intForm:
		t.leaf = parquet.PlainLeaf(schema.Date)
	case logical == "time-millis" && t.form == intForm, logical == "time-micros" && t.form == longForm:
		t.leaf = parquet.TimeLeaf(unit)
	case strings.HasPrefix(logical, "timestamp-") && unit > 0 && t.form == longForm:
		t.leaf = parquet.TimestampLeaf(schema.Timestamp, unit)
	case strings.HasPrefix(logical, "local-timestamp-") && unit > 0 && t.form == longForm:
		t.leaf = parquet.TimestampLeaf(schema.TimestampNTZ, unit)
	case logical == "uuid" && t.form == fixedForm && t.size == 16:
		t.leaf = parquet.UUIDLeaf()
	case logical == "decimal" && isBytes && fits:
		t.leaf, t.logical = decimal, logical
	case logical == "big-decimal" && n.Type == "bytes":
		t.leaf, t.logical = parquet.NumeralLeaf(), logical
	case logical == "duration" && t.form == fixedForm && t.size == 12:
		t.leaf, t.logical = parquet.PlainLeaf(schema.String), logical
	default:
		return
	}
	t.name = logical
}
