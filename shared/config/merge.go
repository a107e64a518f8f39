package config

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// The modes in which a file changes rows by key. Merge keeps a row's newest version, and History all of them.
const (
	Merge   Mode = "merge"
	History Mode = "history"
)

// LastKeyWins is the one value of repeated_keys: of a file's rows with one key, the last is the newest.
const LastKeyWins = "last"

// AbsentKeys says what it means that a JSON record leaves out a key. Unset, a file asks where it matters.
type AbsentKeys string

// The values of absent_keys.
const (
	NullAbsentKeys AbsentKeys = "null"
	KeepAbsentKeys AbsentKeys = "keep"
)

var absentKeyModes = []string{string(NullAbsentKeys), string(KeepAbsentKeys)}

// ByKey reports whether a file's rows are matched with the table's by their keys.
func (w *Write) ByKey() bool { return w.Mode == Merge || w.Mode == History }

// Sequence names the columns that order the versions of a row. It is empty if only the order of files and lines does.
func (w *Write) Sequence() schema.Names {
	if w.Snapshot {
		return schema.Names{w.OrderBy}
	}
	return w.SequenceBy
}

// OrderDecides reports whether only the order of the files says which change of a key is the newer.
func (w *Write) OrderDecides() bool { return w.ByKey() && (len(w.SequenceBy) == 0 || w.Queued) }

// InTurn reports whether a file has to wait for the older ones.
func (w *Write) InTurn() bool {
	return w.OrderDecides() || w.Waits || w.ByKey() && w.AbsentKeys == KeepAbsentKeys
}

// checkMerge checks the keys of the modes that go by key.
func (c *checker) checkMerge(key string, rows *Rows, w *Write) {
	if w.Snapshot && w.Mode != History {
		c.fail(key+".snapshot", "needs mode: history; for a table that holds only the newest file, use mode: replace")
	}
	if !w.ByKey() {
		c.refuseSet(key, "needs mode: merge or history", keyUse{"keys", len(w.Keys) > 0}, keyUse{"sequence_by", len(w.SequenceBy) > 0},
			keyUse{"delete_when", w.DeleteWhen != ""}, keyUse{"repeated_keys", w.RepeatedKeys != ""},
			keyUse{"remember_deletes", w.RememberDeletes != 0}, keyUse{"absent_keys", w.AbsentKeys != ""})
		return
	}
	if len(w.Keys) == 0 {
		c.fail(key+".mode", "%s needs keys: the columns whose values together tell one row from all others", w.Mode)
	}
	for i := range w.Keys {
		c.mergeColumn(element(key+".keys", i), rows, w.Keys, i)
	}
	c.checkSequence(key, rows, w)
	if at := key + ".repeated_keys"; w.RepeatedKeys != "" || c.has(at) {
		c.oneOf(at, w.RepeatedKeys, []string{LastKeyWins})
	}
	if at := key + ".absent_keys"; w.AbsentKeys != "" || c.has(at) {
		c.oneOf(at, string(w.AbsentKeys), absentKeyModes)
	}
	// A late file can mend a kept value only in a column that the table had by then.
	w.Waits = w.Waits || rows.MissingColumns == WarnOfMissingColumns && c.has(key+".missing_columns")
	if at := key + ".delete_when"; c.has(at) || w.DeleteWhen != "" {
		c.checkCondition(at, w.DeleteWhen, rows, false)
	}
	switch at := key + ".remember_deletes"; {
	case w.RememberDeletes == 0 && c.has(at):
		c.fail(at, "must be more than 0s; leave it out to remember deletions for good")
	case w.RememberDeletes != 0 && len(w.Sequence()) == 0:
		c.fail(at, "needs sequence_by: without it files apply in order, and no deletion has to be remembered")
	}
	if w.Mode == History {
		c.checkHistory(key, rows, w)
	}
}

// keyUse says whether a key has a value.
type keyUse struct {
	name string
	set  bool
}

// refuseSet fails at the first of a section's keys that has one.
func (c *checker) refuseSet(section, why string, keys ...keyUse) {
	if i := slices.IndexFunc(keys, func(k keyUse) bool { return k.set }); i >= 0 {
		c.fail(section+"."+keys[i].name, "%s", why)
	}
}

func (c *checker) checkSequence(key string, rows *Rows, w *Write) {
	at := key + ".sequence_by"
	if len(w.SequenceBy) == 0 && c.has(at) {
		c.fail(at, "needs the name of a column")
	}
	for i, name := range w.SequenceBy {
		if len(w.SequenceBy) > 1 {
			at = element(key+".sequence_by", i)
		}
		if schema.Names(w.Keys).Has(name) {
			c.fail(at, "%s is a key, so it is equal in all versions of a row", c.quote(at, name))
		}
		if c.mergeColumn(at, rows, w.SequenceBy, i).HashKey != "" {
			c.fail(at, "%s has a hash_key, and what orders rows cannot be hashed", c.quote(at, name))
		}
	}
}

func (c *checker) checkHistory(key string, rows *Rows, w *Write) {
	for i, column := range rows.Columns {
		if at := element(key+".columns", i) + ".name"; schema.HistoryColumns.Has(column.Name) {
			c.fail(at, "%s is a column that mode: history adds by itself", c.quote(at, column.Name))
		}
	}
	switch at := key + ".order_by"; {
	case !w.Snapshot && len(w.SequenceBy) == 0:
		c.fail(key+".mode", "history needs sequence_by, the column that says since when a row has its values, or snapshot: true if each file is the whole data set")
	case !w.Snapshot:
	case w.OrderBy == "" || w.OrderBy == FileDate:
		c.fail(key+".snapshot", "needs order_by with a column that has from_path: its value is the time from which a file's rows are valid")
	case schema.Names(w.Keys).Has(w.OrderBy):
		c.fail(at, "%s is a key, so no row would be found again in the next snapshot", c.quote(at, w.OrderBy))
	default:
		c.mergeColumn(at, rows, w.Sequence(), 0)
		c.refuseSet(key, "does not go with snapshot: true, where each file is the whole data set at the time of its order_by column",
			keyUse{"sequence_by", len(w.SequenceBy) > 0}, keyUse{"delete_when", w.DeleteWhen != ""},
			keyUse{"remember_deletes", w.RememberDeletes != 0}, keyUse{"absent_keys", w.AbsentKeys == KeepAbsentKeys})
	}
}

// mergeColumn checks what is declared of the i-th key or sequence. Only the table can tell of one that is not declared.
func (c *checker) mergeColumn(key string, rows *Rows, names schema.Names, i int) Column {
	name := names[i]
	declared := rows.Declared(name)
	switch t, _ := schema.ParseType(declared.Type); { // A wrong type has a message of its own.
	case strings.TrimSpace(name) == "":
		c.fail(key, "needs the name of a column")
	case names[:i].Has(name):
		c.fail(key, "%s is named twice", c.quote(key, name))
	case !declared.Stored():
		c.fail(key, "%s has store: false, but a merge has to find it in the table", c.quote(key, name))
	case t.Nested():
		c.fail(key, "%s is a struct, an array or a map, and rows cannot be merged by one", c.quote(key, name))
	}
	return declared
}
