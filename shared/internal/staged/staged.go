// Package staged describes the Parquet files in which a change file's rows wait for their merge.
// They lie in the table's folder, and never join the table.
package staged

import "github.com/lakedrop/lakedrop/shared/schema"

// What a staged row does.
const (
	Upsert = iota
	Delete
	// Applied is a row that an earlier attempt has merged. It is there to outrank earlier rows of its key.
	Applied
)

// Action is the column that says what each row does. It follows the table's columns.
var Action = schema.Field{Name: "_lakedrop_action", Type: schema.Type{Kind: schema.Byte}, Nullable: true}

// Layout keeps the rows in the file's order, and allows the nulls that a row which deletes may have.
func Layout(table schema.Layout) schema.Layout {
	return schema.Layout{Fields: append(schema.Nullable(table.Fields), Action), Stats: [][]string{}}
}
