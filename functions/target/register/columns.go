package register

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// judgeColumns notes what is to be said of the columns that a file lacks and brings, and returns those
// that the table is to gain. A file that is in the table already is never kept out for them.
func (c *choice) judgeColumns(layout schema.Layout, footer convert.Footer, found *finding) (added []schema.Field) {
	table, decided := c.flow.Table, c.flow.Decided
	if name := privateIn(layout, footer); name != "" && !c.again {
		found.mismatch = fmt.Sprintf("the table keeps column %q private, and the file has it as it is: move the file out of the table's folder, and load it through the flow that hides that column", name)
		return nil
	}
	if lacking := c.lacking(layout, footer); len(lacking) > 0 {
		evidence := "the file lacks column " + fieldNames(lacking)
		switch {
		case c.again || decided.Has(question.MissingColumns) && table.MissingColumns != config.RejectMissingColumns:
			found.warnings = append(found.warnings, evidence+", which readers take for null")
		case table.MissingColumns == config.RejectMissingColumns:
			found.mismatch = evidence + ", and missing_columns is reject"
			return nil
		default:
			found.ask(question.Ask(question.MissingColumns, evidence,
				question.Set("any file may lack columns, which are then null", "table.missing_columns", string(config.WarnOfMissingColumns)),
				question.Answer{If: "it has been renamed", Do: "move the file out of the table's folder, and load it through a flow with a source, with both names under from"}))
			return nil
		}
	}
	evidence := "the table has no column " + fieldNames(footer.Extra)
	if slices.ContainsFunc(footer.Extra, func(f schema.Field) bool { return schema.Index(layout.Fields, f.Name) >= 0 }) {
		evidence = "the table lacks all or part of column " + fieldNames(footer.Extra)
	}
	switch {
	case len(footer.Extra) == 0:
	case table.NewColumns == config.AddNewColumns,
		len(table.Fields) == 0 && (c.snapshot == nil || !decided.Has(question.NewColumns) && wasInferred(layout)):
		return marked(footer.Extra, schema.Marks{Inferred: true, Added: true})
	case c.again || decided.Has(question.NewColumns) && table.NewColumns != config.RejectNewColumns:
		found.warnings = append(found.warnings, evidence+", so readers do not see it (new_columns: add would add it)")
	case table.NewColumns == config.RejectNewColumns:
		found.mismatch = evidence + ", and new_columns is reject"
	default:
		found.ask(question.Ask(question.NewColumns, evidence,
			question.Set("it is to be added", "table.new_columns", string(config.AddNewColumns)),
			question.Set("readers need not see it", "table.new_columns", string(config.IgnoreNewColumns))))
	}
	return nil
}

func (f *finding) ask(q *question.Question) { f.mismatch, f.asked = q.Error(), q }

// privateIn names a private column that the file has, under any of its names, or returns "".
func privateIn(layout schema.Layout, footer convert.Footer) string {
	for _, name := range slices.Sorted(maps.Keys(layout.Private)) {
		if slices.ContainsFunc(append([]string{name}, layout.Private[name]...), func(header string) bool { return schema.Index(footer.Fields, header) >= 0 }) {
			return name
		}
	}
	return ""
}

// lacking leaves out the columns that folders give, that a later file has brought, or that are another writer's.
func (c *choice) lacking(layout schema.Layout, footer convert.Footer) []schema.Field {
	declared, inferred := c.flow.Table.Fields, wasInferred(layout)
	return slices.DeleteFunc(slices.Clone(layout.Fields), func(f schema.Field) bool {
		ours := schema.Index(declared, f.Name) >= 0 || len(declared) == 0 && (!inferred || f.Marks().Inferred)
		return !ours || f.Marks().Added || f.Type.Kind == schema.Void || slices.Contains(layout.PartitionBy, f.Name) || schema.Index(footer.Fields, f.PhysicalName()) >= 0
	})
}

// wasInferred reports whether lakedrop made the table from a file.
func wasInferred(layout schema.Layout) bool {
	return slices.ContainsFunc(layout.Fields, func(f schema.Field) bool { return f.Marks().Inferred && !f.Marks().Added })
}

func marked(fields []schema.Field, marks schema.Marks) []schema.Field {
	all := make([]schema.Field, len(fields))
	for i, f := range fields {
		all[i] = f.WithMarks(marks)
	}
	return all
}

func fieldNames(fields []schema.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = fmt.Sprintf("%q", field.Name)
	}
	return strings.Join(names, ", ")
}
