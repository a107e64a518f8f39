package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// misconfigured is an error that no retry will mend.
func misconfigured(format string, args ...any) error {
	return &config.Error{Message: fmt.Sprintf(format, args...)}
}

// checkDeclared holds the configuration against the table. A disagreement is no fault of a file.
func (j *Job) checkDeclared() error {
	fields := j.Settings.Fields
	if j.Layout != nil {
		fields = j.Layout.Fields
		if by := j.Settings.PartitionBy; len(by) > 0 && !slices.EqualFunc(by, j.Layout.PartitionBy, func(a, b string) bool { return input.Key(a) == input.Key(b) }) {
			return misconfigured("partition_by is %q, but the table is partitioned by %q", by, j.Layout.PartitionBy)
		}
	}
	for _, ours := range j.Settings.AddedFields() {
		if i := schema.Index(fields, ours.Name); i >= 0 && fields[i].Type.Kind != ours.Type.Kind {
			return misconfigured("lineage needs column %s to be a %s, but it is a %s", ours.Name, ours.Type, fields[i].Type)
		}
	}
	if err := j.checkValidity(); err != nil {
		return err
	}
	return j.checkPrivate(fields)
}

// otherNames gives each column's from, by its name in lower case.
func otherNames(table config.Loading) map[string][]string {
	from := map[string][]string{}
	maps.Copy(from, table.Former)
	for _, c := range table.Columns {
		if len(c.From) > 0 || from[strings.ToLower(c.Name)] == nil {
			from[strings.ToLower(c.Name)] = c.From
		}
	}
	return from
}

// matchColumns finds the known columns in a header.
func (j *Job) matchColumns(reader input.Reader, known *input.Names) (*match, error) {
	m, err := matchHeader(reader, known, j.newColumns())
	if err != nil {
		return nil, err
	}
	var elsewhere []string
	for _, c := range j.Settings.Columns {
		if !c.InFile() || len(c.From) > 0 {
			elsewhere = append(elsewhere, c.Name)
		}
	}
	m.elsewhere = input.NewNames(elsewhere)
	return m, nil
}

// knownColumns lists the columns that a file may fill, the declared ones first. A file without a
// header has exactly the declared ones, if there are any.
func (j *Job) knownColumns(byPosition bool, supplied suppliers) *input.Names {
	names := namesOf(j.Settings.Fields)
	for i, c := range j.Settings.Columns {
		if !c.Stored() {
			names = slices.Insert(names, min(i, len(names)), c.Name)
		}
	}
	if j.Layout != nil && (!byPosition || len(names) == 0) {
		for _, f := range j.Layout.Fields {
			if schema.Index(j.Settings.Fields, f.Name) < 0 && j.Settings.Declared(f.Name).Stored() && (!byPosition || !isGenerated(f)) {
				names = append(names, f.Name)
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return supplied.has(name) || byPosition && IsLineage(name) })
	if byPosition {
		return input.NewNames(names)
	}
	return input.NewNamesFrom(names, otherNames(j.Settings)).CutAt(j.NameLimit)
}

// layoutWith gives the table's layout with the declared, the new and the lineage columns.
func (j *Job) layoutWith(fresh []schema.Field) (schema.Layout, error) {
	fields := schema.Extended(j.Settings.Fields, fresh)
	for _, ours := range j.Settings.AddedFields() {
		if schema.Index(fields, ours.Name) < 0 {
			fields = append(fields, ours)
		}
	}
	if j.Layout == nil && j.keepsHistory() {
		fields = j.withValidity(fields)
	}
	if j.Layout == nil {
		return newLayout(fields, j.Settings.PartitionBy)
	}
	added := schema.Lacking(j.Layout.Fields, fields)
	if len(added) == 0 {
		return *j.Layout, nil
	}
	for i := range added {
		added[i].Nullable = true // The table's rows so far have no value in it.
	}
	if j.Extend == nil {
		return schema.Layout{}, errors.New("the table lacks column " + added[0].Name + ", and cannot be extended")
	}
	return j.Extend(added)
}

func newLayout(fields []schema.Field, partitionBy []string) (schema.Layout, error) {
	layout, names := schema.Layout{Fields: fields}, input.NewNames(namesOf(fields))
	for _, by := range partitionBy {
		i := names.Find(by)
		if i < 0 {
			return layout, misconfigured("partition_by names %q, which is none of the columns %s", by, input.QuoteAll(names.List()))
		}
		layout.PartitionBy = append(layout.PartitionBy, fields[i].Name)
	}
	return layout, nil
}

func namesOf(fields []schema.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// asRequired gives the layout as the flow wants it: what it requires is not nullable, whatever the table allows.
func (j *Job) asRequired(layout schema.Layout) schema.Layout {
	layout.Fields = slices.Clone(layout.Fields)
	for _, declared := range j.Settings.Fields {
		if !declared.Nullable {
			layout.Fields[schema.Index(layout.Fields, declared.Name)].Nullable = false
		}
	}
	return layout
}
