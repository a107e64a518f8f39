package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// nestedJSON is how Spark writes a struct, an array or a map.
type nestedJSON struct {
	Type              Kind    `json:"type"`
	Fields            []Field `json:"fields,omitzero"`
	ElementType       *Type   `json:"elementType,omitempty"`
	ContainsNull      *bool   `json:"containsNull,omitempty"`
	KeyType           *Type   `json:"keyType,omitempty"`
	ValueType         *Type   `json:"valueType,omitempty"`
	ValueContainsNull *bool   `json:"valueContainsNull,omitempty"`
}

// Parse reads the columns from Spark's JSON, as in a table's schemaString.
func Parse(data []byte) ([]Field, error) {
	var root Type
	if err := json.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("not a schema in Spark's JSON: %w", err)
	}
	if root.Kind != Struct {
		return nil, errors.New(`not a schema in Spark's JSON: it must start with {"type":"struct"`)
	}
	return root.Fields, nil
}

// MarshalJSON writes the type as Spark does.
func (t Type) MarshalJSON() ([]byte, error) {
	switch t.Kind {
	case Struct:
		return json.Marshal(nestedJSON{Type: Struct, Fields: append([]Field{}, t.Fields...)})
	case Array:
		return json.Marshal(nestedJSON{Type: Array, ElementType: t.Elem, ContainsNull: &t.ElemNullable})
	case Map:
		return json.Marshal(nestedJSON{Type: Map, KeyType: t.Key, ValueType: t.Elem, ValueContainsNull: &t.ElemNullable})
	default:
		return json.Marshal(t.String())
	}
}

// UnmarshalJSON reads a type as Spark writes it. A type that we do not know keeps its name as its kind.
func (t *Type) UnmarshalJSON(data []byte) error {
	var name string
	if json.Unmarshal(data, &name) == nil {
		parsed, err := ParseType(name)
		if err != nil || parsed.Nested() {
			parsed = Type{Kind: Kind(name)}
		}
		*t = parsed
		return nil
	}
	var nested nestedJSON
	if err := json.Unmarshal(data, &nested); err != nil {
		return err
	}
	*t = Type{Kind: nested.Type, Fields: nested.Fields}
	nullable := nested.ContainsNull
	switch nested.Type {
	case Array:
		t.Elem = nested.ElementType
	case Map:
		t.Key, t.Elem, nullable = nested.KeyType, nested.ValueType, nested.ValueContainsNull
	default:
		return nil
	}
	if t.Elem == nil || t.Kind == Map && t.Key == nil {
		return fmt.Errorf("a type %q does not say what it holds", t.Kind)
	}
	t.ElemNullable = nullable == nil || *nullable
	return nil
}

// MarshalJSON writes absent metadata as {}, since other engines refuse null.
func (f Field) MarshalJSON() ([]byte, error) {
	type plain Field
	if f.Metadata == nil {
		f.Metadata = map[string]json.RawMessage{}
	}
	return json.Marshal(plain(f))
}

// noted gives what the field's metadata has under a key, if that is a T. Most fields have nothing.
func noted[T any](f Field, key string) (none T, found bool) {
	raw := f.Metadata[key]
	if raw == nil {
		return none, false
	}
	var value T
	if json.Unmarshal(raw, &value) != nil {
		return none, false
	}
	return value, true
}

// PhysicalName is the field's name in data files, partition values and statistics.
func (f Field) PhysicalName() string {
	if name, mapped := noted[string](f, "delta.columnMapping.physicalName"); mapped {
		return name
	}
	return f.Name
}

// FieldID is the field's Parquet field id, if the table maps its columns.
func (f Field) FieldID() (int32, bool) { return noted[int32](f, "delta.columnMapping.id") }

// Default is the SQL for the value that a row gets if it is written without the field, or "" if that is null.
func (f Field) Default() string {
	sql, _ := noted[string](f, "CURRENT_DEFAULT")
	if strings.EqualFold(strings.TrimSpace(sql), "null") {
		return ""
	}
	return sql
}

// Generated is the SQL that the field's value has to equal in every row, or "" if it is no generated column.
func (f Field) Generated() string {
	const key = "delta.generationExpression"
	if sql, found := noted[string](f, key); found {
		return sql
	}
	return string(f.Metadata[key])
}

// SizedType spells the field's type with the lengths of its strings, such as array<varchar(5)>.
// It is "" unless Spark made the field with CHAR or VARCHAR.
func (f Field) SizedType() string {
	text, _ := noted[string](f, "__CHAR_VARCHAR_TYPE_STRING")
	return text
}
