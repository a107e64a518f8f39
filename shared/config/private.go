package config

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/expr"
)

// ShortestHashKey is the least length, in bytes, of a hash_key that a table does not have yet.
const ShortestHashKey = 16

// Stored reports whether the column's values reach the table.
func (c Column) Stored() bool { return c.Store == nil || *c.Store }

// Masked reports whether the table gets a hash of the column's values, or nothing, in their place.
func (c Column) Masked() bool { return !c.Stored() || c.HashKey != "" }

// Public reports whether the column says private: false.
func (c Column) Public() bool { return c.Privacy != nil && !*c.Privacy }

// Private reports whether the column's values may be shown nowhere.
func (c Column) Private() bool { return c.Masked() && !c.Public() }

// Columns are those that the flow declares for its table or its database.
func (f *Flow) Columns() []Column {
	switch {
	case f.Table != nil:
		return f.Table.Columns
	case f.Database != nil:
		return f.Database.Columns
	}
	return nil
}

// HoldsSecrets reports whether a copy of one of the flow's files would show what the flow hides. An
// encrypted file shows nothing, and a column that delete_when names only says what a row does.
func (f *Flow) HoldsSecrets() bool {
	if f.Children != nil {
		return slices.ContainsFunc(f.Children, (*Flow).HoldsSecrets)
	}
	if d := f.Format.Decrypt; d != nil && d.KeyFile+d.Key+d.Passphrase != "" {
		return false
	}
	deleteWhen := f.Writing().DeleteWhen
	return f.Reject.Values != nil && !*f.Reject.Values ||
		slices.ContainsFunc(f.Columns(), func(c Column) bool { return c.Private() && !expr.Names(deleteWhen, c.Name) })
}

// HidesValues reports whether the flow's settings keep its files' text out of rejected rows, reasons and warnings.
func (f *Flow) HidesValues() bool {
	if slices.ContainsFunc(f.Children, (*Flow).HidesValues) || slices.ContainsFunc(f.Columns(), Column.Private) {
		return true
	}
	if f.Reject.Values != nil {
		return !*f.Reject.Values
	}
	return f.Format.Decrypt != nil
}

// HasShortKey reports whether the column's hash_key is too short for a table that does not have it yet.
func (c Column) HasShortKey() bool { return c.HashKey != "" && len(c.HashKey) < ShortestHashKey }

// ShortKey is the error for such a column.
func ShortKey(column string) error {
	return &Error{Message: fmt.Sprintf("the hash_key of column %s has under %d bytes, so it could be found by trying: use one such as openssl rand -hex 32 prints", column, ShortestHashKey)}
}
