package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/internal/nesting"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// newDefinition describes a new table, under the lowest protocol that fits it.
func newDefinition(layout schema.Layout) (definition, error) {
	if len(layout.Fields) == 0 {
		return definition{}, errors.New("a new table needs at least one column")
	}
	d := definition{
		protocol: &protocol{Reader: 1, Writer: 2},
		metadata: &metadata{
			ID:            uuid.NewString(),
			Format:        format{Provider: "parquet", Options: map[string]string{}},
			Schema:        `{"type":"struct","fields":[]}`,
			PartitionBy:   append([]string{}, layout.PartitionBy...),
			Configuration: map[string]string{},
			CreatedTime:   new(time.Now().UnixMilli()),
		},
	}
	return d.appendFields(editFields(layout.Fields, withoutMapping))
}

// withColumns adds columns to a table that may have rows, which is why they become nullable.
// One that it has already brings new members.
func (d definition) withColumns(added columns) (definition, error) {
	added = slices.Clone(added)
	for i := range added {
		added[i].Nullable = true
	}
	return d.appendFields(added)
}

func (d definition) appendFields(added columns) (definition, error) {
	if err := nesting.Check(added); err != nil {
		return d, err
	}
	all := schema.Extended(d.columns, added)
	text, err := json.Marshal(schema.Type{Kind: schema.Struct, Fields: all})
	if err != nil {
		return d, err
	}
	changed := *d.metadata
	changed.Schema, changed.Configuration = string(text), maps.Clone(changed.Configuration)
	d.metadata, d.columns = &changed, all
	if d.mapped() {
		changed.Configuration[maxColumnIDProperty] = strconv.Itoa(int(d.maxColumnID()))
	}
	for _, t := range allTypes(added) {
		if t.Kind == schema.TimestampNTZ {
			d.protocol = d.protocol.withTimestampNTZ()
		}
	}
	return d, nil
}

// misfit says why files written for a layout cannot join the table, whose own layout is current.
// If they can, it returns the columns that the table needs for them.
func (d definition) misfit(current, written schema.Layout, mayAdd bool) (added columns, reason string) {
	if !slices.EqualFunc(written.PartitionBy, current.PartitionBy, strings.EqualFold) {
		return nil, fmt.Sprintf("the table is now partitioned by %v, not by %v", current.PartitionBy, written.PartitionBy)
	}
	if current.KeepPartitionColumns && !written.KeepPartitionColumns && len(current.PartitionBy) > 0 {
		return nil, "the table now wants partition columns in its data files"
	}
	for _, name := range slices.Sorted(maps.Keys(current.Checks)) {
		if written.Checks[name] != current.Checks[name] {
			return nil, fmt.Sprintf("the rows were not tested against the table's new constraint %s", name)
		}
	}
	widening := d.protocol.lists("typeWidening") || d.protocol.lists("typeWidening-preview")
	c := &comparison{widening: widening}
	if reason = c.fields(nil, written.Fields, current.Fields); reason != "" || len(c.extra) == 0 {
		return nil, reason
	}
	if !mayAdd {
		return nil, fmt.Sprintf("the table has no column %s now", c.extra[0].Name)
	}
	highest := d.maxColumnID()
	for path, f := range allFields(c.extra) {
		if id, found := f.FieldID(); found != d.mapped() || found && id <= highest {
			return nil, fmt.Sprintf("the table's columns have changed since %s was given its place among them", path)
		}
	}
	return slices.DeleteFunc(slices.Clone(written.Fields), func(f schema.Field) bool { return !c.grown[f.Name] }), ""
}

// comparison holds the columns of data files against those of a table.
type comparison struct {
	// widening tells whether the table's readers convert narrower numbers.
	widening bool
	// extra are the columns and members that the table lacks, named by their paths, and grown names the columns that are or have any.
	extra columns
	grown map[string]bool
}

func (c *comparison) fields(parent columnPath, written, current columns) (reason string) {
	unwritten := make(map[string]schema.Field, len(current))
	for _, f := range current {
		unwritten[strings.ToLower(f.Name)] = f
	}
	for _, w := range written {
		name := strings.ToLower(w.Name)
		f, found := unwritten[name]
		if !found {
			if i := schema.Find(current, w.Name); i >= 0 {
				return fmt.Sprintf("column %s is now named %s", parent.child(w.Name), current[i].Name)
			}
			path := parent.child(w.Name)
			w.Name = path.String()
			c.extra, c.grown = append(c.extra, w), orEmpty(c.grown)
			c.grown[path[0]] = true
			continue
		}
		delete(unwritten, name)
		if reason := c.field(parent.child(w.Name), w, f); reason != "" {
			return reason
		}
	}
	for _, f := range current {
		_, lacking := unwritten[strings.ToLower(f.Name)]
		switch {
		case lacking && !f.Nullable:
			return fmt.Sprintf("the table now requires column %s", parent.child(f.Name))
		case lacking && f.Marks().Inferred && !f.Marks().Added:
			return fmt.Sprintf("another file has made the table, with column %s", f.Name)
		}
	}
	return ""
}

func (c *comparison) field(path columnPath, written, current schema.Field) string {
	writtenID, _ := written.FieldID()
	currentID, _ := current.FieldID()
	switch {
	case written.Name != current.Name:
		return fmt.Sprintf("the table spells column %s as %s", path, current.Name)
	case written.PhysicalName() != current.PhysicalName() || writtenID != currentID:
		return fmt.Sprintf("column %s now has another physical name or id", path)
	case written.Nullable && !current.Nullable:
		return fmt.Sprintf("column %s is now NOT NULL", path)
	case written.Marks().Currency != current.Marks().Currency || written.Marks().Unit != current.Marks().Unit:
		return fmt.Sprintf("column %s now has another currency or unit", path)
	case current.SizedType() != "" && current.SizedType() != written.SizedType():
		return fmt.Sprintf("column %s is now %s", path, current.SizedType())
	}
	return c.types(path, written.Type, current.Type)
}

func (c *comparison) types(path columnPath, written, current schema.Type) string {
	switch {
	case written.Kind != current.Kind || written.Precision != current.Precision || written.Scale != current.Scale:
		if c.widening && widens(written, current) {
			return ""
		}
		return fmt.Sprintf("column %s is now %s, not %s", path, current, written)
	case written.Kind == schema.Struct:
		return c.fields(path, written.Fields, current.Fields)
	case written.Elem == nil:
		return ""
	case written.ElemNullable && !current.ElemNullable:
		return fmt.Sprintf("column %s may no longer hold nulls", path)
	case written.Key != nil:
		if reason := c.types(path, *written.Key, *current.Key); reason != "" {
			return reason
		}
	}
	return c.types(path, *written.Elem, *current.Elem)
}

// widens knows only the changes under which statistics and partition values stay true as they
// are spelled. A float's bounds, read as doubles, do not.
func widens(from, to schema.Type) bool {
	if from.Kind == schema.Decimal && to.Kind == schema.Decimal {
		return from.Scale == to.Scale && from.Precision < to.Precision
	}
	integers := []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long}
	rank := slices.Index(integers, from.Kind)
	return rank >= 0 && rank < slices.Index(integers, to.Kind)
}
