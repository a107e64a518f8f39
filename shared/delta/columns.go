package delta

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

type columns = []schema.Field

func parseColumns(schemaString string) (columns, error) { return schema.Parse([]byte(schemaString)) }

// columnPath leads from a column through the members of its structs.
type columnPath []string

func (p columnPath) String() string { return strings.Join(p, ".") }

func (p columnPath) child(name string) columnPath { return append(slices.Clip(p), name) }

// allTypes yields every type in fields, outermost first, with the path of the field that holds it.
func allTypes(fields columns) iter.Seq2[columnPath, schema.Type] {
	return func(yield func(columnPath, schema.Type) bool) {
		var walk func(columnPath, schema.Type) bool
		walk = func(path columnPath, t schema.Type) bool {
			if !yield(path, t) {
				return false
			}
			for _, f := range t.Fields {
				if !walk(path.child(f.Name), f.Type) {
					return false
				}
			}
			return (t.Key == nil || walk(path, *t.Key)) && (t.Elem == nil || walk(path, *t.Elem))
		}
		walk(nil, schema.Type{Kind: schema.Struct, Fields: fields})
	}
}

// allFields yields every column and every member of a struct, also inside arrays and maps.
func allFields(fields columns) iter.Seq2[columnPath, schema.Field] {
	return func(yield func(columnPath, schema.Field) bool) {
		for path, t := range allTypes(fields) {
			for _, f := range t.Fields {
				if !yield(path.child(f.Name), f) {
					return
				}
			}
		}
	}
}

// editFields returns a deep copy of fields in which edit has changed each one, parents first.
func editFields(fields columns, edit func(*schema.Field)) columns {
	edited := slices.Clone(fields)
	for i := range edited {
		f := &edited[i]
		f.Metadata = orEmpty(maps.Clone(f.Metadata))
		edit(f)
		f.Type = *editType(&f.Type, edit)
	}
	return edited
}

func editType(t *schema.Type, edit func(*schema.Field)) *schema.Type {
	if t == nil {
		return nil
	}
	edited := *t
	edited.Fields, edited.Key, edited.Elem = editFields(t.Fields, edit), editType(t.Key, edit), editType(t.Elem, edit)
	return &edited
}

func withoutMapping(f *schema.Field) {
	maps.DeleteFunc(f.Metadata, func(key string, _ json.RawMessage) bool {
		return strings.HasPrefix(key, "delta.columnMapping.")
	})
}
