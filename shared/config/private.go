package config

import "slices"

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

// HidesValues reports whether the flow's settings keep its files' text out of rejected rows, reasons and warnings.
func (f *Flow) HidesValues() bool {
	if slices.ContainsFunc(f.Columns(), Column.Private) {
		return true
	}
	if f.Reject.Values != nil {
		return !*f.Reject.Values
	}
	return f.Format.Decrypt != nil
}
