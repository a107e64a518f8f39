package convert

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file gives a history the columns that say when each version was valid. The merge fills them.

func (j *Job) keepsHistory() bool { return j.Settings.Mode == config.History }

// supplyValidity stages every row as a current version.
func supplyValidity(all suppliers) {
	null := func(v *column.Vector, _ input.Row) { v.AppendNull(0) }
	all[schema.ValidFrom], all[schema.ValidTo] = null, null
	all[schema.IsCurrent] = func(v *column.Vector, _ input.Row) { v.Ints = append(v.Ints, 1) }
}

// withValidity adds them to the fields of a new table.
func (j *Job) withValidity(fields []schema.Field) []schema.Field {
	i := FindColumn(fields, j.Settings.Sequence()[0])
	if i < 0 {
		return fields // It is refused with the keys.
	}
	return append(fields, schema.Validity(fields[i].Type)...)
}

// checkValidity refuses a table that is no history by the flow's sequence, or is one where the flow keeps none.
func (j *Job) checkValidity() error {
	switch {
	case j.Layout == nil || j.Sink != nil:
		return nil
	case !j.keepsHistory() && schema.IsHistory(j.Layout.Fields):
		return misconfigured("the table is a history, in which a flow with another mode could give a key two current rows: set mode: history, or load another table")
	case !j.keepsHistory():
		return nil
	}
	table := j.Layout.Fields
	sequence := FindColumn(table, j.Settings.Sequence()[0])
	if sequence < 0 {
		return misconfigured("the history is ordered by %q, which is none of the table's columns %s", j.Settings.Sequence()[0], input.QuoteAll(namesOf(table)))
	}
	for _, wanted := range schema.Validity(table[sequence].Type) {
		switch i := schema.Index(table, wanted.Name); {
		case i < 0:
			return misconfigured("the table has no column %s, so it is no history: point table.url at a new table, which lakedrop reload can fill from the archive", wanted.Name)
		case table[i].Type.String() != wanted.Type.String():
			return misconfigured("the table's column %s is a %s, and a history by %s needs a %s: point table.url at a new table",
				wanted.Name, table[i].Type, table[sequence].Name, wanted.Type)
		}
	}
	return nil
}

// datesVersions reports whether a column's type is that of _valid_from and _valid_to, and so cannot change by itself.
func (j *Job) datesVersions(name string) bool {
	return j.keepsHistory() && j.Settings.Sequence()[:1].Has(name)
}

// incidental names the columns that say where a row came from. A change in them opens no version.
func (j *Job) incidental() (names schema.Names) {
	for _, f := range lineageFields {
		if f.Name != config.RescuedColumn {
			names = append(names, f.Name)
		}
	}
	return names
}
