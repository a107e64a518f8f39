// Package schema describes Delta tables: their types and columns, and the data files written for them.
package schema

import "encoding/json"

// Kind is a Delta type without its parameters, spelled as in a table's schema.
type Kind string

// The kinds that lakedrop knows. A schema may hold others, such as variant, which it refuses to write.
const (
	Boolean      Kind = "boolean"
	Byte         Kind = "byte"
	Short        Kind = "short"
	Integer      Kind = "integer"
	Long         Kind = "long"
	Float        Kind = "float"
	Double       Kind = "double"
	Decimal      Kind = "decimal"
	String       Kind = "string"
	Binary       Kind = "binary"
	Date         Kind = "date"
	Timestamp    Kind = "timestamp"
	TimestampNTZ Kind = "timestamp_ntz"
	Struct       Kind = "struct"
	Array        Kind = "array"
	Map          Kind = "map"
	// Void columns hold only nulls, and are never written to a data file.
	Void Kind = "void"
)

// Type is a Delta type. Its JSON form is Spark's.
type Type struct {
	Kind Kind
	// Precision and Scale belong to a decimal.
	Precision, Scale int
	// Fields belong to a struct.
	Fields []Field
	// Key belongs to a map. Elem is an array's element or a map's value.
	Key, Elem    *Type
	ElemNullable bool
}

// Field is a column, or a member of a struct.
type Field struct {
	Name     string                     `json:"name"`
	Type     Type                       `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

// Layout is all that a writer of data files needs to know of a table. It is stored in records.
type Layout struct {
	// Fields carry column-mapping metadata only if the table has column mapping turned on.
	Fields      []Field  `json:"fields"`
	PartitionBy []string `json:"partition_by,omitempty"`
	// Checks are the table's CHECK constraints and invariants: SQL text by name.
	Checks map[string]string `json:"checks,omitempty"`
	// Codec is the table's Parquet compression, in lower case. Empty means snappy.
	Codec string `json:"codec,omitempty"`
	// Stats names the leaf columns that get statistics in the log, each as its path of logical
	// names. Nil means the first 32.
	Stats [][]string `json:"stats,omitzero"`
	// KeepPartitionColumns puts partition columns in the data files too.
	KeepPartitionColumns bool `json:"keep_partition_columns,omitempty"`
	// FieldIDs gives every column of the data files its Iceberg id. A table that has got such files goes on with them.
	FieldIDs bool `json:"field_ids,omitempty"`
	// Private are the columns that the table remembers as private. In the layout that files were
	// written for, they are those that it is to remember, and Public those that it is to forget.
	Private Private  `json:"private,omitempty"`
	Public  []string `json:"public,omitempty"`
	// Widened are the types that the table is to get for the files that were written. Fields has them.
	Widened []Retype `json:"widened,omitempty"`
}

// NullPartition stands for null in the name of a partition's folder.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

// DataFile is a Parquet file that is ready to join a table. It is stored in records.
type DataFile struct {
	// Key is the file's key below the table's folder, not escaped as a URI.
	Key  string `json:"key"`
	Size int64  `json:"size"`
	Rows int64  `json:"rows"`
	// Partition holds each partition column's value as the log spells it, by physical name.
	Partition map[string]*string `json:"partition,omitempty"`
	// Stats is the JSON text of the add action's statistics.
	Stats string `json:"stats,omitempty"`
	// FieldIDs says that lakedrop has written the file, for a layout with FieldIDs.
	FieldIDs bool `json:"field_ids,omitempty"`
}
