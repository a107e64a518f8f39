package config

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Merge is the mode in which a file inserts, updates and deletes rows by key.
const Merge Mode = "merge"

// LastKeyWins is the one value of repeated_keys: of a file's rows with one key, the last is the newest.
const LastKeyWins = "last"

// InTurn reports whether a file has to wait for the older ones. Only a sequence, in a feed that
// deletes nothing, makes the order of a merge's files irrelevant.
func (w *Write) InTurn() bool { return w.Mode == Merge && (w.SequenceBy == "" || w.DeleteWhen != "") }

// checkMerge checks the keys of mode: merge.
func (c *checker) checkMerge(key string, table *Table) {
	if table.Mode != Merge {
		switch {
		case len(table.Keys) > 0:
			c.fail(key+".keys", "needs mode: merge")
		case table.SequenceBy != "":
			c.fail(key+".sequence_by", "needs mode: merge")
		case table.DeleteWhen != "":
			c.fail(key+".delete_when", "needs mode: merge")
		case table.RepeatedKeys != "":
			c.fail(key+".repeated_keys", "needs mode: merge")
		}
		return
	}
	if len(table.Keys) == 0 {
		c.fail(key+".mode", "merge needs keys: the columns whose values together tell one row from all others")
	}
	for i, name := range table.Keys {
		at := element(key+".keys", i)
		if slices.ContainsFunc(table.Keys[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			c.fail(at, "%s is named twice", c.quote(at, name))
		}
		c.mergeColumn(at, table, name)
	}
	if at := key + ".sequence_by"; table.SequenceBy != "" || c.has(at) {
		if slices.ContainsFunc(table.Keys, func(name string) bool { return strings.EqualFold(name, table.SequenceBy) }) {
			c.fail(at, "%s is a key, so it is equal in all versions of a row", c.quote(at, table.SequenceBy))
		}
		if c.mergeColumn(at, table, table.SequenceBy).HashKey != "" {
			c.fail(at, "%s has a hash_key, and what orders rows cannot be hashed", c.quote(at, table.SequenceBy))
		}
	}
	if at := key + ".repeated_keys"; table.RepeatedKeys != "" || c.has(at) {
		c.oneOf(at, table.RepeatedKeys, []string{LastKeyWins})
	}
	if at := key + ".delete_when"; c.has(at) || table.DeleteWhen != "" {
		c.checkCondition(at, table.DeleteWhen, &table.Rows, false)
	}
}

// mergeColumn checks what is declared of a key or a sequence. Only the table can tell of one that is not declared.
func (c *checker) mergeColumn(key string, table *Table, name string) (declared Column) {
	if i := slices.IndexFunc(table.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) }); i >= 0 {
		declared = table.Columns[i]
	}
	switch t, _ := schema.ParseType(declared.Type); { // A wrong type has a message of its own.
	case strings.TrimSpace(name) == "":
		c.fail(key, "needs the name of a column")
	case !declared.Stored():
		c.fail(key, "%s has store: false, but a merge has to find it in the table", c.quote(key, name))
	case t.Nested():
		c.fail(key, "%s is a struct, an array or a map, and rows cannot be merged by one", c.quote(key, name))
	}
	return declared
}
