// Package column holds rows in memory as typed vectors, one for each leaf column, which parsers
// fill and the Parquet writer empties.
//
// Nesting is recorded with Parquet's definition and repetition levels, counted as if everything
// could be null, map keys too. So a batch can hold a row that breaks NOT NULL, for a rule to find.
package column

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Node is a column, or something inside one.
type Node struct {
	// Field is named element inside an array, and key or value inside a map.
	schema.Field
	// Def is the definition level at which the node is not null. An array or a map that has
	// entries reaches Def+1.
	Def uint8
	// Rep counts the arrays and maps round the node. Inside an array or a map, the first entry
	// takes the repetition level of the node itself, and each later one Rep+1.
	Rep uint8
	// Children are a struct's members, an array's element, or a map's key and value.
	Children []*Node
	// Leaves are the vectors below the node. A node that is not nested has exactly one.
	Leaves []*Vector
}

// AppendNull records that the node is null, although what holds it is not.
func (n *Node) AppendNull(rep uint8) { n.appendLevels(n.Def-1, rep) }

// AppendNulls makes a column null in so many more rows.
func (n *Node) AppendNulls(rows int) {
	for _, leaf := range n.Leaves {
		leaf.FillDef()
		leaf.Def, leaf.Nulls = append(leaf.Def, make([]uint8, rows)...), leaf.Nulls+rows
		if leaf.MaxRep > 0 {
			leaf.Rep = append(leaf.Rep, make([]uint8, rows)...)
		}
	}
}

// AppendEmpty records an array or a map without entries.
func (n *Node) AppendEmpty(rep uint8) { n.appendLevels(n.Def, rep) }

func (n *Node) appendLevels(def, rep uint8) {
	for _, leaf := range n.Leaves {
		leaf.AppendRep(rep)
		leaf.AppendNull(def)
	}
}

// Batch is a run of rows. It is meant to be filled, reset and filled again.
type Batch struct {
	// Columns has a node for each field, and Leaves every vector, depth first.
	Columns []*Node
	Leaves  []*Vector
	// Rows counts the finished rows. Whoever fills a column at a time sets it directly.
	Rows int

	repeated []*Vector
	spare    []Vector
}

// MaxDepth is the deepest nesting whose levels fit in a byte.
const MaxDepth = 100

// NewBatch returns an empty batch, which has allocated no room for values yet.
// The fields must not be nested more deeply than MaxDepth.
func NewBatch(fields []schema.Field) *Batch {
	b := &Batch{}
	for _, field := range fields {
		b.Columns = append(b.Columns, b.newNode(field, 1, 0))
	}
	return b
}

// CountLeaves counts those of a batch of these fields.
func CountLeaves(fields []schema.Field) (count int) {
	for _, field := range fields {
		count += leavesOf(field.Type)
	}
	return count
}

func leavesOf(t schema.Type) int {
	switch t.Kind {
	case schema.Struct:
		return CountLeaves(t.Fields)
	case schema.Array:
		return leavesOf(*t.Elem)
	case schema.Map:
		return leavesOf(*t.Key) + leavesOf(*t.Elem)
	}
	return 1
}

func (b *Batch) newNode(field schema.Field, def, rep uint8) *Node {
	n, first, t := &Node{Field: field, Def: def, Rep: rep}, len(b.Leaves), field.Type
	switch t.Kind {
	case schema.Struct:
		for _, member := range t.Fields {
			n.Children = append(n.Children, b.newNode(member, def+1, rep))
		}
	case schema.Array:
		n.Children = []*Node{b.newNode(schema.Field{Name: "element", Type: *t.Elem, Nullable: t.ElemNullable}, def+2, rep+1)}
	case schema.Map:
		n.Children = []*Node{
			b.newNode(schema.Field{Name: "key", Type: *t.Key}, def+2, rep+1),
			b.newNode(schema.Field{Name: "value", Type: *t.Elem, Nullable: t.ElemNullable}, def+2, rep+1),
		}
	default:
		leaf := &Vector{Type: t, Storage: StorageOf(t), MaxDef: def, MaxRep: rep}
		b.Leaves = append(b.Leaves, leaf)
		if rep > 0 {
			b.repeated = append(b.repeated, leaf)
		}
	}
	n.Leaves = b.Leaves[first:len(b.Leaves):len(b.Leaves)]
	return n
}

// EndRow finishes a row, to which every leaf has been given at least one entry.
func (b *Batch) EndRow() {
	b.Rows++
	b.EndRepeated()
}

// EndRepeated is EndRow for the leaves inside arrays and maps, where the others get the row later.
func (b *Batch) EndRepeated() {
	for _, leaf := range b.repeated {
		leaf.finished = len(leaf.Rep)
	}
}

// Rollback drops whatever has been added since the last EndRow.
func (b *Batch) Rollback() { b.rollBack(b.Leaves) }

// RollbackColumn is Rollback for one column.
func (b *Batch) RollbackColumn(index int) { b.rollBack(b.Columns[index].Leaves) }

func (b *Batch) rollBack(leaves []*Vector) {
	for _, leaf := range leaves {
		if leaf.MaxRep > 0 {
			leaf.truncate(leaf.finished)
		} else {
			leaf.truncate(b.Rows)
		}
	}
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Rows = 0
	for _, leaf := range b.Leaves {
		leaf.Reset()
	}
}

// Size is the number of bytes in use.
func (b *Batch) Size() int {
	size := 0
	for _, leaf := range b.Leaves {
		size += leaf.Size()
	}
	return size
}

// Reserve makes room for that many times what the batch holds, to save growing by steps.
func (b *Batch) Reserve(times float64) {
	for _, v := range b.Leaves {
		v.Reserve(times)
	}
}

// Reserve makes room for that many times the vector's values.
func (v *Vector) Reserve(times float64) {
	v.Ints, v.Floats, v.Wide = reserve(v.Ints, times), reserve(v.Floats, times), reserve(v.Wide, times)
	v.Bytes, v.Ends = reserve(v.Bytes, times), reserve(v.Ends, times)
}

func reserve[T any](values []T, times float64) []T {
	return slices.Grow(values, int(float64(len(values))*max(0, times-1)))
}

// Drop removes the given rows, which must be in rising order. Nodes and vectors keep their addresses.
// A column that has not been filled yet stays empty.
func (b *Batch) Drop(rows []int) {
	if len(rows) == 0 {
		return
	}
	for _, leaf := range b.Leaves[len(b.spare):] {
		b.spare = append(b.spare, leaf.Like())
	}
	for i, leaf := range b.Leaves {
		kept, start := &b.spare[i], 0
		kept.Reset()
		if leaf.Len() == 0 {
			continue
		}
		if leaf.Dense() {
			leaf.dropDense(rows)
			continue
		}
		for _, row := range rows {
			kept.AppendRows(leaf, start, row)
			start = row + 1
		}
		kept.AppendRows(leaf, start, b.Rows)
		*leaf, *kept = *kept, *leaf
	}
	b.Rows -= len(rows)
}
