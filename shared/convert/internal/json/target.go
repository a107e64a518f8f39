package json

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// target is where JSON values go: the row, a column, or something inside one. It belongs to one decoder.
type target struct {
	path string
	kind schema.Kind
	// node is in the batch that is being filled, and leaf is its vector unless it is nested.
	node *column.Node
	leaf *column.Vector
	// quoted reads strings, as the flow spells values; bare reads numbers, as JSON spells them.
	quoted, bare *value.Parser
	// dialect has the nulls of its column.
	dialect *value.Dialect
	// textual marks a string or a binary, in which "" is a value.
	textual bool
	// members are a struct's, an array's element, or a map's key and value.
	members []*target
	// cells is set for a column that is converted in blocks.
	cells *cells
	// ours marks a column that no key may fill.
	ours bool
	// usual marks one that is not known to be left out of any record.
	usual bool
	// place counts the columns from 1. It is 0 inside one.
	place int
	// deciding is as in a plan's Target, also inside the column. fallback is its Default.
	deciding bool
	fallback *column.Vector
	// arrival is set by a fork. named means that a record had a null on the way to the column.
	arrival arrival
	named   bool
	// nulled is the last of the root's visits in which it had.
	nulled int64

	// names, keys and start belong to a struct. start.next is the key that it last began with.
	names *input.Names
	keys  map[string]*key
	start key
	// visits counts a struct's objects. visit is the last of its parent's that named the target.
	visits, visit int64
	// signs are those of the key that named it then.
	signs rune
}

// key is one spelling of a member's name.
type key struct {
	// spelled is the text from the opening quote to the colon.
	spelled string
	// words are its first bytes, as far as masks say.
	words, masks [2]uint64
	// member is nil if the struct has none of that name.
	member *target
	// fork stands in place of member where the key has other routes than that one.
	fork  *fork
	name  string
	noted bool
	// attribute marks one of an XML element whose column holds a single value.
	attribute bool
	// signs is the sum of the name's Symbols.
	signs rune
	// next is the key that followed last time, and most likely will again.
	next *key
}

func newTarget(path string, t schema.Type, pattern string, dialect *value.Dialect) (_ *target, err error) {
	made := &target{dialect: dialect, path: path, kind: t.Kind, textual: t.Kind == schema.String || t.Kind == schema.Binary}
	inner := t.Fields
	switch t.Kind {
	case schema.Struct:
		made.names, made.keys = input.NamesOf(inner), map[string]*key{}
	case schema.Array:
		inner = []schema.Field{{Name: "element", Type: *t.Elem}}
	case schema.Map:
		inner = []schema.Field{{Name: "key", Type: *t.Key}, {Name: "value", Type: *t.Elem}}
	default:
		if made.quoted, err = value.NewParser(t, pattern, dialect); err != nil {
			return nil, err
		}
		made.quoted.OnlyStrings()
		made.bare, err = value.NewParser(t, pattern, dialect.WithPlainNumbers())
		return made, err
	}
	for _, field := range inner {
		member, err := newTarget(path+"."+field.Name, field.Type, "", dialect.Member(field.Name))
		if err != nil {
			return nil, err
		}
		made.members = append(made.members, member)
	}
	return made, nil
}

func (t *target) decide() {
	t.deciding = true
	for _, member := range t.members {
		member.decide()
	}
}

func (t *target) bind(node *column.Node) {
	t.node = node
	if !node.Type.Nested() {
		t.leaf = node.Leaves[0]
	}
	for i, member := range t.members {
		member.bind(node.Children[i])
	}
}

// strayName is a key for which the table has no place. parent is empty at the top of a record.
type strayName struct{ parent, name string }

type stray struct {
	strayName
	at  place
	key *key
}
