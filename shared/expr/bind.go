package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Expr is an expression that is bound to the columns of a table. It is safe for concurrent use.
type Expr struct {
	root term
	// Columns are those that it names, each once.
	Columns []*Column
}

// Type is the type of the expression's values.
func (e *Expr) Type() schema.Type { return e.root.typ() }

// Bind finds the columns and the types of a tree, for batches of that shape.
func Bind(n *Node, shape *column.Batch) (*Expr, error) {
	b := &binder{shape: shape}
	root, err := b.bind(n, schema.Type{})
	return &Expr{root: root, Columns: b.columns}, err
}

// Condition parses and binds SQL that has to be true, false or null.
func Condition(sql string, shape *column.Batch) (*Expr, error) {
	n, err := Parse(sql)
	if err != nil {
		return nil, err
	}
	e, err := Bind(n, shape)
	if err != nil {
		return nil, err
	}
	return e, needBoolean(e.Type())
}

func needBoolean(t schema.Type) error {
	if t.Kind != schema.Boolean {
		return fmt.Errorf("it has a value of type %s where a condition has to be", t)
	}
	return nil
}

type binder struct {
	shape   *column.Batch
	columns []*Column
}

// bind gives a number or a string the type that suits beside, which is the zero Type if nothing stands beside it.
func (b *binder) bind(n *Node, beside schema.Type) (term, error) {
	switch n = b.settle(n); n.op {
	case opName, opNameOrString:
		return b.column(n.path)
	case opNumber:
		v, err := Number(n.text, beside)
		return constant{v}, err
	case opString:
		if column.StorageOf(beside) == column.None {
			beside = schema.Type{Kind: schema.String}
		}
		v, err := Constant(beside, n.text)
		return constant{v}, err
	case opTyped:
		v, err := Constant(schema.Type{Kind: n.kind}, n.text)
		return constant{v}, err
	case opNull:
		return constant{&column.Vector{Type: schema.Type{Kind: schema.Void}}}, nil
	case opCompare:
		return b.compare(n, no, func(int) string { return n.text })
	case opIn:
		return b.compare(n, yes, func(int) string { return "=" })
	case opBetween:
		return b.compare(n, no, func(i int) string { return []string{">=", "<="}[i] })
	case opIsNull:
		of, err := b.bind(n.args[0], schema.Type{})
		return isNull{of: of}, err
	}
	return b.logic(n)
}

// settle makes a string of what is in double quotes and names no column.
func (b *binder) settle(n *Node) *Node {
	if n.op == opNameOrString && len(n.path) == 1 {
		if _, err := Find(b.shape, n.path...); err != nil {
			return &Node{op: opString, text: n.path[0]}
		}
	}
	return n
}

func (b *binder) column(path []string) (term, error) {
	found, err := Find(b.shape, path...)
	if err == nil && !slices.ContainsFunc(b.columns, func(c *Column) bool { return c.Name == found.Name }) {
		b.columns = append(b.columns, found)
	}
	return found, err
}

func (b *binder) logic(n *Node) (term, error) {
	parts := make([]term, len(n.args))
	for i, arg := range n.args {
		var err error
		if parts[i], err = b.bind(arg, schema.Type{}); err == nil {
			err = needBoolean(parts[i].typ())
		}
		if err != nil {
			return nil, err
		}
	}
	if n.op == opNot {
		return not{of: parts[0]}, nil
	}
	return junction{decisive: truthOf(n.op == opOr), parts: parts}, nil
}

// compare binds the first of n's args against each of the others, with the operator of that one's place.
func (b *binder) compare(n *Node, decisive truth, operator func(i int) string) (_ term, err error) {
	c, first, beside := comparisons{decisive: decisive}, b.settle(n.args[0]), schema.Type{}
	if !first.untyped() {
		if c.subject, err = b.bind(first, beside); err != nil {
			return nil, err
		}
		beside = c.subject.typ()
	}
	for i, arg := range n.args[1:] {
		if arg = b.settle(arg); arg.op == opNameOrString {
			return nil, fmt.Errorf("%q may be a string or a column", arg.path[0])
		}
		one := comparison{left: c.subject, outcomes: operators[operator(i)], nullSafe: operator(i) == "<=>"}
		if one.right, err = b.bind(arg, beside); err == nil && first.untyped() {
			other := one.right.typ()
			if arg.untyped() {
				other = schema.Type{}
			}
			one.left, err = b.bind(first, other)
		}
		if err != nil {
			return nil, err
		}
		left, right := one.left.typ(), one.right.typ()
		if one.order, err = column.Comparer(left, right); err != nil && left.Kind != schema.Void && right.Kind != schema.Void {
			return nil, err
		}
		c.all = append(c.all, one)
	}
	return c, nil
}

func (n *Node) untyped() bool { return n.op == opNumber || n.op == opString }

// Find looks up a column, or a member of a struct, ignoring case.
func Find(shape *column.Batch, path ...string) (*Column, error) {
	nodes, names := shape.Columns, make([]string, len(path))
	var node *column.Node
	for i, name := range path {
		at := slices.IndexFunc(nodes, func(n *column.Node) bool { return strings.EqualFold(n.Name, name) })
		if at < 0 || node != nil && node.Type.Kind != schema.Struct || len(nodes[at].Leaves) == 0 {
			return nil, fmt.Errorf("the table has no column %s", strings.Join(path, "."))
		}
		node, nodes, names[i] = nodes[at], nodes[at].Children, nodes[at].Name
	}
	return &Column{Type: node.Type, Name: strings.Join(names, "."), Leaf: slices.Index(shape.Leaves, node.Leaves[0]), Def: node.Def}, nil
}

// Constant reads text exactly as a value of that type. A time without an offset is in UTC.
func Constant(t schema.Type, text string) (*column.Vector, error) {
	v, problem := value.Parse(t, text)
	if problem != "" {
		return nil, fmt.Errorf("%q %s", text, problem)
	}
	return v, nil
}

// Number reads a number for comparison with the other type: as that type if it fits, which compares
// fastest, and otherwise as a decimal with all its digits. Beside a float it is a double, as in Spark.
func Number(text string, other schema.Type) (*column.Vector, error) {
	if column.StorageOf(other) == column.Floats {
		return Constant(schema.Type{Kind: schema.Double}, text)
	}
	if v, err := Constant(other, text); err == nil && other.Numeric() {
		return v, nil
	}
	for scale := range schema.MaxPrecision + 1 {
		if v, err := Constant(schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: scale}, text); err == nil {
			return v, nil
		}
	}
	return nil, fmt.Errorf("%q is not a number of at most %d digits", text, schema.MaxPrecision)
}
