package config

import (
	"slices"
	"strings"
)

// Types says what becomes of a number that its column cannot hold. Empty means KeepTypes.
type Types string

// The values of types.
const (
	KeepTypes  Types = "keep"
	WidenTypes Types = "widen"
)

var typeModes = []string{string(KeepTypes), string(WidenTypes)}

// RescuedColumn holds, under RescueNewColumns, what the table has no other column for.
const RescuedColumn = "_rescued_data"

func (c *checker) checkRescue(key string, rows *Rows) {
	if rows.NewColumns != RescueNewColumns {
		return
	}
	if i := slices.IndexFunc(rows.Columns, Column.Private); i >= 0 {
		c.fail(key+".new_columns", "rescue would keep the private column %s in the clear if its header changed: "+
			"use ignore or reject, or give that column private: false", rows.Columns[i].Name)
	}
	if i := slices.IndexFunc(rows.Columns, func(column Column) bool { return strings.EqualFold(column.Name, RescuedColumn) }); i >= 0 {
		c.fail(element(key+".columns", i)+".name", "is the column that new_columns: rescue fills: leave it out")
	}
}

func (c *checker) checkEvolution(key string, table *Table) {
	if table.Types != "" || c.has(key+".types") {
		c.oneOf(key+".types", string(table.Types), typeModes)
	}
	const unread = "does not go with register, which adds the table's own files where they lie, without reading their rows"
	switch {
	case table.Register && table.Types == WidenTypes:
		c.fail(key+".types", "widen "+unread)
	case table.Register && table.NewColumns == RescueNewColumns:
		c.fail(key+".new_columns", "rescue "+unread)
	}
}
