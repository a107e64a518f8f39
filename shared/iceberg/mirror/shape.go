package mirror

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const firstPartitionID = 1000

var (
	primitives = map[schema.Kind]string{
		schema.Boolean: "boolean", schema.Byte: "int", schema.Short: "int", schema.Integer: "int", schema.Long: "long",
		schema.Float: "float", schema.Double: "double", schema.String: "string", schema.Binary: "binary", schema.Date: "date",
		schema.Timestamp: "timestamptz", schema.TimestampNTZ: "timestamp",
		// No file has such a column, so it is null in any type.
		schema.Void: "string",
	}
	avroName = lazy.Compile(`^[A-Za-z_]\w*$`)
)

// shape is a Delta table's columns in Iceberg's terms. All are optional, since a reader refuses a required one that a file has as optional.
type shape struct {
	nodes, partitions []*node
	columns           []iceberg.Field
	spec              iceberg.Spec
	byID              map[int32]*node
	lastID            int32
	// mapped says that the table maps its columns, and widened that its files may have other types than it has.
	mapped, widened bool
}

// node is a column, or something inside one.
type node struct {
	schema.Field
	id   int32
	path string
	// stored is its name in files and in statistics.
	stored string
	// children are a struct's members, an array's element, or a map's key and value.
	children []*node
}

func shapeOf(s *delta.Snapshot) (*shape, error) {
	// This refuses the features and types that lakedrop does not know.
	if err := s.Allows(delta.KeepLog); err != nil {
		return nil, stopped("%v", err)
	}
	var layout schema.Layout
	layout.Fields, layout.PartitionBy = s.Schema()
	sh := &shape{byID: map[int32]*node{}, spec: iceberg.Spec{Fields: []iceberg.PartitionField{}}}
	for _, f := range layout.Fields {
		n, err := sh.add(f, layout.ColumnID(f), f.Name)
		if err != nil {
			return nil, err
		}
		sh.nodes = append(sh.nodes, n)
	}
	sh.columns = fieldsOf(sh.nodes)
	for i, name := range layout.PartitionBy {
		n := sh.nodes[schema.Index(layout.Fields, name)]
		// iceberg-go gives both the same name in a manifest's schema.
		if n.Type.Kind == schema.Decimal && slices.ContainsFunc(sh.partitions, func(other *node) bool {
			return other.Type.Kind == schema.Decimal && other.Type.String() != n.Type.String()
		}) {
			return nil, stopped("it is partitioned by decimals of two types, for which no manifest can be written")
		}
		if !avroName.MatchString(name) {
			name = fmt.Sprintf("_partition_%d", i+1)
		}
		sh.partitions = append(sh.partitions, n)
		sh.spec.Fields = append(sh.spec.Fields, iceberg.PartitionField{SourceID: n.id, ID: firstPartitionID + i, Name: name, Transform: "identity"})
	}
	return sh, nil
}

func (sh *shape) add(f schema.Field, id int32, path string) (*node, error) {
	if other := sh.byID[id]; other != nil {
		return nil, stopped("columns %s and %s would have the same id: rename one with lakedrop alter", other.path, path)
	}
	n := &node{Field: f, id: id, path: path, stored: f.PhysicalName()}
	_, mapped := f.FieldID()
	sh.byID[id], sh.lastID = n, max(sh.lastID, id)
	sh.mapped, sh.widened = sh.mapped || mapped, sh.widened || f.Metadata["delta.typeChanges"] != nil
	inner := f.Type.Fields
	switch f.Type.Kind {
	case schema.Array:
		inner = []schema.Field{{Name: "element", Type: *f.Type.Elem}}
	case schema.Map:
		inner = []schema.Field{{Name: "key", Type: *f.Type.Key}, {Name: "value", Type: *f.Type.Elem}}
	}
	for _, member := range inner {
		child, err := sh.add(member, member.IDWithin(id), path+"."+member.Name)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func fieldsOf(nodes []*node) []iceberg.Field {
	fields := make([]iceberg.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = iceberg.Field{ID: n.id, Name: n.Name, Type: *n.icebergType()}
	}
	return fields
}

func (n *node) icebergType() *iceberg.Type {
	switch n.Type.Kind {
	case schema.Struct:
		return &iceberg.Type{Name: "struct", Fields: fieldsOf(n.children)}
	case schema.Array:
		element := n.children[0]
		return &iceberg.Type{Name: "list", ElementID: element.id, Element: element.icebergType(), ElementRequired: new(false)}
	case schema.Map:
		key, value := n.children[0], n.children[1]
		return &iceberg.Type{Name: "map", KeyID: key.id, Key: key.icebergType(), ValueID: value.id, Value: value.icebergType(), ValueRequired: new(false)}
	case schema.Decimal:
		return &iceberg.Type{Name: n.Type.String()}
	default:
		return &iceberg.Type{Name: primitives[n.Type.Kind]}
	}
}

// extends reports whether the table has at most gained columns and members since it had that metadata.
func (sh *shape) extends(m *iceberg.Metadata) bool {
	return len(m.Specs) == 1 && slices.Equal(m.Specs[0].Fields, sh.spec.Fields) && holds(&iceberg.Type{Fields: sh.columns}, &iceberg.Type{Fields: m.Columns()})
}

func holds(now, was *iceberg.Type) bool {
	if now == nil || was == nil {
		return now == was
	}
	members := make(map[int32]*iceberg.Field, len(now.Fields))
	for i, f := range now.Fields {
		members[f.ID] = &now.Fields[i]
	}
	for _, f := range was.Fields {
		if member := members[f.ID]; member == nil || member.Name != f.Name || !holds(&member.Type, &f.Type) {
			return false
		}
	}
	return now.Name == was.Name && now.ElementID == was.ElementID && now.KeyID == was.KeyID && now.ValueID == was.ValueID &&
		holds(now.Element, was.Element) && holds(now.Key, was.Key) && holds(now.Value, was.Value)
}

// named is an entry of the name mapping, by which readers number the columns of a file that has no ids.
type named struct {
	ID     int32    `json:"field-id"`
	Names  []string `json:"names"`
	Fields []named  `json:"fields,omitempty"`
}

func namesOf(nodes []*node) (mapping []named) {
	for _, n := range nodes {
		mapping = append(mapping, named{n.id, []string{n.stored}, namesOf(n.children)})
	}
	return mapping
}

func (sh *shape) properties() map[string]string {
	mapping, _ := json.Marshal(namesOf(sh.nodes)) // It holds only numbers and strings.
	return map[string]string{
		"schema.name-mapping.default": string(mapping),
		// The data files are the Delta table's, so no engine may expire or purge them.
		"gc.enabled": "false",
		// Bounds are rounded outward. Under any other mode Spark would answer min and max with them.
		"write.metadata.metrics.default": "counts",
	}
}
