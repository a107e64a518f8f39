package datafile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Parquet's physical types.
const (
	typeBoolean   = 0
	typeInt32     = 1
	typeInt64     = 2
	typeFloat     = 4
	typeDouble    = 5
	typeByteArray = 6
	typeFixed     = 7
)

// Parquet's repetitions.
const (
	required = 0
	optional = 1
	repeated = 2
)

// forbidden stands for a definition level that would put a null in a required field.
const forbidden = math.MaxUint8

// plan is a layout worked out as a Parquet schema.
type plan struct {
	// elements are the schema's nodes below the root, depth first, and topLevel counts the columns.
	elements []element
	topLevel int
	leaves   []leaf
	// partitions are the partition columns, in the table's order.
	partitions []partitionColumn
	stats      []statsNode
	// batchLeaves counts a batch's vectors, also those that are not stored.
	batchLeaves int
	// fieldIDs says that every column gets an id, and not only those that the table maps.
	fieldIDs bool
}

// element is a node of a Parquet schema.
type element struct {
	field      schema.Field
	name       string
	repetition int
	children   int
	// id is the field id, if numbered is set.
	id       int32
	numbered bool
}

// leaf is a column that is stored in the files.
type leaf struct {
	// index is the leaf's place in a batch.
	index    int
	t        schema.Type
	path     []string
	physical int
	// levels turns a batch's definition levels into the file's, where required fields do not count.
	levels []uint8
	// spare is a dictionary that a finished chunk has left for the next.
	spare *atomic.Pointer[dictionary]
}

type partitionColumn struct {
	name  string
	index int
}

func newPlan(layout schema.Layout) (*plan, error) {
	p := &plan{stats: planStats(layout), partitions: make([]partitionColumn, len(layout.PartitionBy)), fieldIDs: layout.FieldIDs}
	for _, name := range layout.PartitionBy {
		i := schema.Index(layout.Fields, name)
		if i < 0 || column.StorageOf(layout.Fields[i].Type) == column.None {
			return nil, fmt.Errorf("cannot partition by %s: it must be a column, and not a struct, array or map", name)
		}
	}
	for _, node := range column.NewBatch(layout.Fields).Columns {
		place := partitionPlace(layout, node.Name)
		if place >= 0 {
			p.partitions[place] = partitionColumn{name: node.PhysicalName(), index: p.batchLeaves}
		}
		if node.Type.Kind == schema.Void || place >= 0 && !layout.KeepPartitionColumns {
			p.batchLeaves++
			continue
		}
		if err := p.add(node, layout.ColumnID(node.Field), nil, nil, 0); err != nil {
			return nil, fmt.Errorf("column %s cannot be written: %w", node.Name, err)
		}
		p.topLevel++
	}
	if p.topLevel == 0 {
		return nil, errors.New("the table needs at least one column that is not a partition column")
	}
	return p, nil
}

// add appends a node, below parents that have the given path and levels, and reach def if present.
func (p *plan) add(node *column.Node, id int32, path []string, levels []uint8, def uint8) error {
	_, mapped := node.FieldID()
	self := element{field: node.Field, name: node.PhysicalName(), repetition: required, id: id, numbered: mapped || p.fieldIDs}
	ifNull := uint8(forbidden)
	if node.Nullable {
		self.repetition, ifNull, def = optional, def, def+1
	}
	path, levels = append(slices.Clip(path), self.name), append(slices.Clip(levels), ifNull)
	if !node.Type.Nested() {
		if column.StorageOf(node.Type) == column.None {
			return fmt.Errorf("there is no Parquet type for %s", node.Type)
		}
		p.elements = append(p.elements, self)
		p.leaves = append(p.leaves, leaf{index: p.batchLeaves, t: node.Type, path: path, physical: physicalType(node.Type), levels: append(levels, def), spare: new(atomic.Pointer[dictionary])})
		p.batchLeaves++
		return nil
	}
	if node.Type.Kind != schema.Struct {
		self.children = 1
		p.elements = append(p.elements, self)
		self = element{name: "list", repetition: repeated}
		if node.Type.Kind == schema.Map {
			self.name = "key_value"
		}
		path, levels, def = append(path, self.name), append(levels, def), def+1
	}
	parent := len(p.elements)
	p.elements = append(p.elements, self)
	for _, child := range node.Children {
		if child.Type.Kind == schema.Void && node.Type.Kind == schema.Struct {
			p.batchLeaves++
			continue
		}
		if err := p.add(child, child.IDWithin(id), path, levels, def); err != nil {
			return err
		}
		p.elements[parent].children++
	}
	if p.elements[parent].children == 0 {
		return errors.New("a struct in a Parquet file needs a member")
	}
	return nil
}

// partitionPlace finds a column among the partition columns, or returns -1.
func partitionPlace(layout schema.Layout, name string) int {
	return slices.IndexFunc(layout.PartitionBy, func(by string) bool { return sameName(by, name) })
}

func physicalType(t schema.Type) int {
	switch {
	case t.Kind == schema.Boolean:
		return typeBoolean
	case t.Kind == schema.Float:
		return typeFloat
	case t.Kind == schema.Double:
		return typeDouble
	case column.StorageOf(t) == column.Bytes:
		return typeByteArray
	case column.StorageOf(t) == column.Wide:
		return typeFixed
	case t.Kind == schema.Long, t.Kind == schema.Timestamp, t.Kind == schema.TimestampNTZ, t.Precision > 9:
		return typeInt64
	default:
		return typeInt32
	}
}

// fixedWidth is the fewest bytes that hold a signed number of that many digits.
func fixedWidth(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}
