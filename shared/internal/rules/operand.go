package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const maxPrecision = 38

// operand is a column or a constant. NULL is a constant of type void.
type operand struct {
	t schema.Type
	// name is empty for a constant. A column is not null where its first leaf reaches def.
	name string
	leaf int
	def  uint8
	// value holds a constant.
	value *column.Vector
}

// find looks up a column, or a member of a struct, ignoring case.
func find(shape *column.Batch, path []string) (operand, error) {
	nodes, names := shape.Columns, make([]string, len(path))
	var node *column.Node
	for i, name := range path {
		at := slices.IndexFunc(nodes, func(n *column.Node) bool { return strings.EqualFold(n.Name, name) })
		if at < 0 || node != nil && node.Type.Kind != schema.Struct || len(nodes[at].Leaves) == 0 {
			return operand{}, fmt.Errorf("the table has no column %s", strings.Join(path, "."))
		}
		node, nodes, names[i] = nodes[at], nodes[at].Children, nodes[at].Name
	}
	return operand{t: node.Type, name: strings.Join(names, "."), leaf: slices.Index(shape.Leaves, node.Leaves[0]), def: node.Def}, nil
}

// at finds the operand's value in a row. Its place is negative for a null.
func (o *operand) at(b *column.Batch, row int) (*column.Vector, int) {
	if o.value != nil {
		return o.value, o.value.Values() - 1
	}
	v := b.Leaves[o.leaf]
	start := v.Start(row)
	if v.DefAt(int(start.Entry)) < o.def {
		return v, -1
	}
	return v, int(start.Value)
}

// constant reads text exactly as a value of that type. A time without an offset is in UTC.
func constant(t schema.Type, text string) (operand, error) {
	parser, err := value.NewParser(t, "", value.Plain())
	if err != nil {
		return operand{}, err
	}
	v := &column.Vector{Type: t, Storage: column.StorageOf(t)}
	if problem := parser.Append(v, []byte(text)); problem != "" {
		return operand{}, fmt.Errorf("%q %s", text, problem)
	}
	return operand{t: t, value: v}, nil
}

// number reads a number for comparison with the other type: as that type if it fits, which compares
// fastest, and otherwise as a decimal with all its digits. Beside a float it is a double, as in Spark.
func number(text string, other schema.Type) (operand, error) {
	if column.StorageOf(other) == column.Floats {
		return constant(schema.Type{Kind: schema.Double}, text)
	}
	if isNumeric(other) {
		if parsed, err := constant(other, text); err == nil {
			return parsed, nil
		}
	}
	for scale := range maxPrecision + 1 {
		if parsed, err := constant(schema.Type{Kind: schema.Decimal, Precision: maxPrecision, Scale: scale}, text); err == nil {
			return parsed, nil
		}
	}
	return operand{}, fmt.Errorf("%q is not a number of at most %d digits", text, maxPrecision)
}
