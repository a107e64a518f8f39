package sqldb

import (
	"database/sql"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Editing is how a kind of database changes the rows that a table has. Its statements have no parameters.
type Editing struct {
	// Isolation is that of such a transaction, and Begin are the statements that start one.
	Isolation sql.IsolationLevel
	Begin     []string
	// HangUp says that what such a transaction sets or creates lasts as long as its connection.
	HangUp bool

	// Temporary is put before the name of a temporary table.
	Temporary string
	// Create makes such a table of what "SELECT list FROM from" finds. Rows will be looked up by the columns in by.
	Create func(table, list, from string, by []Column) string
	// Loose, if set, gives a column a type that takes a null.
	Loose func(column string) string
	// Analyze, if set, has the planner look at some columns, and Index gives them an index.
	Analyze, Index func(table, columns string) string

	// Update sets columns of the table called t, and Delete removes its rows, where one of the table called s meets a condition.
	Update func(t, s, condition string, columns, values []string) string
	Delete func(t, s, condition string) string
	// Listing, if set, runs an update, and makes a temporary table with a list of values for each row that it has changed.
	Listing func(table, update, list string) string
	// Inserting follows the columns of an INSERT, and Emptying the table of a DELETE of all rows.
	Inserting, Emptying string
	// Exact gives a value in a form that is compared byte by byte, whatever its collation.
	Exact func(value string) string

	// Digest is the type of 16 bytes.
	Digest string
	// KeyType, if set, spells a string or a binary that is one of so many columns in a primary key.
	KeyType func(kind schema.Kind, columns int, lookUp LookUp) (string, error)
	// Indexed is a query for the first column of each index of the table with a schema and a name.
	Indexed string
	// Unique, if set, is one for the number and each column of the indexes that are unique over all of the table's rows.
	Unique string
}

// Assign spells the list of a SET.
func Assign(prefix string, columns, values []string) (list string) {
	for i, name := range columns {
		list += ", " + prefix + name + " = " + values[i]
	}
	return list[len(", "):]
}
