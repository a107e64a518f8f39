package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Scope is what SQL is bound to.
type Scope struct {
	// Shape has the columns of the batches that it will be given.
	Shape *column.Batch
	// Zone gives an instant its date and time. Nil is UTC.
	Zone *time.Location
	// OfTable marks a table's own SQL. That rounds wherever Spark does, where a flow's fails the row.
	OfTable bool
	// Now is the clock, which only a column's default may read. For all else it is zero.
	Now time.Time
	// own is the column whose name stands for its value in the file.
	own string
}

// Expr is an expression that is bound to the columns of a table. It is safe for concurrent use.
type Expr struct {
	root  term
	scope Scope
	// Columns are those that it names, each once.
	Columns []*Column
	// Spellings has the Spelling of each value that it makes text of.
	Spellings []string
}

// Type is the type of the expression's values.
func (e *Expr) Type() schema.Type { return e.root.typ() }

// Bind gives SQL the type that Spark would. Its error is an [*Error].
func (s Scope) Bind(sql string) (*Expr, error) {
	return s.bind(sql, func(_ *binder, t term) (term, error) { return t, nil })
}

// Condition binds SQL that has to be true, false or null.
func (s Scope) Condition(sql string) (*Expr, error) {
	return s.bind(sql, asCondition)
}

func asCondition(_ *binder, t term) (term, error) { return t, needBoolean(t.typ()) }

func (s Scope) bind(sql string, finish func(*binder, term) (term, error)) (*Expr, error) {
	n, err := parse(sql)
	if err != nil {
		return nil, err
	}
	return s.bindNode(n, finish)
}

func (s Scope) bindNode(n *node, finish func(*binder, term) (term, error)) (*Expr, error) {
	s.Zone = cmp.Or(s.Zone, time.UTC)
	b := &binder{Scope: s}
	root, err := b.bind(n)
	if err == nil {
		root, err = finish(b, root)
	}
	if err != nil {
		return nil, placed(1, err)
	}
	return &Expr{root: root, scope: s, Columns: b.columns, Spellings: b.spellings}, nil
}

// placed gives an error a place, unless it has one.
func placed(at int, err error) error {
	if _, has := errors.AsType[*Error](err); err == nil || has {
		return err
	}
	return errorAt(at, "%v", err)
}

func needBoolean(t schema.Type) error {
	if t.Kind != schema.Boolean {
		return fmt.Errorf("it has a value of type %s where a condition has to be", t)
	}
	return nil
}

type binder struct {
	Scope
	columns    []*Column
	spellings  []string
	operations int
}

func (b *binder) bind(n *node) (term, error) {
	if len(n.args) > 0 {
		if b.operations++; b.operations > maxOperations {
			return nil, errorAt(n.at, "it is past the limit of %d operators and calls", maxOperations)
		}
	}
	t, err := b.bindNode(b.settle(n))
	return t, placed(n.at, err)
}

func (b *binder) bindNode(n *node) (term, error) {
	switch n.op {
	case opName, opNameOrString:
		return b.column(n)
	case opNumber:
		return numberLiteral(n.text)
	case opString:
		if n.lostBackslash && !b.OfTable {
			return nil, errors.New(`a string has a backslash that SQL would drop: write it twice, or put r before the string, as in r'\d+'`)
		}
		return textLiteral(n.text), nil
	case opTyped:
		return b.readLiteral(n.text, n.t)
	case opNull:
		return nullOf(of(schema.Void)), nil
	case opCompare:
		return b.compare(n, no, func(int) string { return n.text })
	case opIn:
		return b.compare(n, yes, func(int) string { return "=" })
	case opBetween:
		return b.compare(n, no, func(i int) string { return []string{">=", "<="}[i] })
	case opInterval:
		return nil, errors.New("an interval can only be added to a date or a time, or taken from one")
	case opCall:
		return b.function(n)
	}
	args, err := b.bindAll(n.args, n.op == opCase || n.op == opCast)
	switch {
	case err != nil:
		return nil, err
	case n.op == opCase:
		return b.choose(args)
	case n.op == opCast:
		b.noteSpelling(args[0], n.t)
		return b.cast(args[0], n.t, n.text == "try_cast")
	}
	for i, arg := range args {
		if err := needBoolean(arg.typ()); err != nil {
			return nil, placed(n.args[i].at, err)
		}
	}
	if n.op == opNot {
		return negation(args[0]), nil
	}
	return junction{decisive: truthOf(n.op == opOr), parts: args}, nil
}

// bindAll binds arguments. mayBeText says that a string could stand where each does.
func (b *binder) bindAll(nodes []*node, mayBeText bool) (args []term, err error) {
	args = make([]term, len(nodes))
	for i, n := range nodes {
		if mayBeText && !b.OfTable && b.settle(n).op == opNameOrString {
			return nil, ambiguous(n)
		}
		if args[i], err = b.bind(n); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func ambiguous(n *node) error {
	return errorAt(n.at, "%q may be a string or a column: put a string in single quotes, and a name in backticks", n.path[0])
}

func (b *binder) function(n *node) (term, error) {
	f := functions[n.text]
	if f.expand != nil {
		return b.bind(f.expand(n))
	}
	if (n.text == "+" || n.text == "-") && n.args[1].op == opInterval {
		args, err := b.bindAll([]*node{n.args[0], n.args[1].args[0]}, true)
		if err != nil {
			return nil, err
		}
		return b.shift(args[0], args[1], n.args[1].text, n.text == "-")
	}
	args, err := b.bindAll(n.args, true)
	if err != nil {
		return nil, err
	}
	t, err := f.bind(b, args)
	if err != nil {
		return nil, fmt.Errorf("%s %w", n.text, err)
	}
	return t, nil
}

// settle makes a string of what is in double quotes and names no column.
func (b *binder) settle(n *node) *node {
	if n.op == opNameOrString && len(n.path) == 1 {
		if _, err := Find(b.Shape, n.path...); err != nil {
			return &node{op: opString, at: n.at, text: n.path[0]}
		}
	}
	return n
}

func (b *binder) column(n *node) (term, error) {
	path, own := n.path, b.own != "" && strings.EqualFold(n.path[0], b.own)
	if own {
		path = append([]string{ownName(b.own)}, path[1:]...)
	}
	found, err := Find(b.Shape, path...)
	if name := strings.ToLower(strings.Join(n.path, ".")); err != nil && (name == "current_date" || name == "current_timestamp") {
		return b.function(callOf(n.at, name))
	} else if err != nil {
		return nil, &Error{At: n.at, Message: err.Error(), NoColumn: true}
	}
	if own {
		found.Name, found.own = b.own, true
	}
	if !slices.ContainsFunc(b.columns, func(c *Column) bool { return c.Name == found.Name }) {
		b.columns = append(b.columns, found)
	}
	return found, nil
}

// Find looks up a column, or a member of a struct, ignoring case.
func Find(shape *column.Batch, path ...string) (*Column, error) {
	nodes, names := shape.Columns, make([]string, len(path))
	var found *column.Node
	for i, name := range path {
		if found != nil && found.Type.Kind != schema.Struct {
			return nil, fmt.Errorf("there is no column %s, since %s is no struct", strings.Join(path, "."), found.Name)
		}
		at := slices.IndexFunc(nodes, func(n *column.Node) bool { return strings.EqualFold(n.Name, name) })
		if at < 0 || len(nodes[at].Leaves) == 0 {
			known := make([]string, len(nodes))
			for i, n := range nodes {
				known[i] = n.Name
			}
			return nil, fmt.Errorf("there is no column %s%s", strings.Join(path, "."), didYouMean(name, known))
		}
		found, nodes, names[i] = nodes[at], nodes[at].Children, nodes[at].Name
	}
	return &Column{Type: found.Type, Name: strings.Join(names, "."), Leaf: slices.Index(shape.Leaves, found.Leaves[0]), Def: found.Def}, nil
}
