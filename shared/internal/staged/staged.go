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

// What a staged row says of one column.
const (
	// Given is a value, or a null.
	Given byte = iota
	// Keep takes the value of the key's change before this one, if there is any.
	Keep
	// Absent is a key that a record has left out, where nobody has said whether that clears the value before it.
	Absent
)

// The columns that follow the table's.
var (
	// Action says what each row does.
	Action = schema.Field{Name: "_lakedrop_action", Type: schema.Type{Kind: schema.Byte}, Nullable: true}
	// Kept has one of Given, Keep and Absent for each of the table's columns. It is null if all are given.
	Kept = schema.Field{Name: "_lakedrop_kept", Type: schema.Type{Kind: schema.Binary}, Nullable: true}
)

// Layout keeps the rows in the file's order, and allows the nulls that a row which deletes may have.
func Layout(table schema.Layout) schema.Layout {
	return schema.Layout{Fields: append(schema.Nullable(table.Fields), Action, Kept), Stats: [][]string{}}
}
