package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// followTable restates the flow's settings for a table that has changed since they were written: with
// the new names of renamed columns, and with the wider types that the flow accepts.
func (j *Job) followTable() error {
	if j.asWritten == nil {
		j.asWritten = new(j.Settings)
	}
	j.Settings = *j.asWritten
	if j.Layout == nil {
		return j.checkRescue()
	}
	s, fields := &j.Settings, j.Layout.Fields
	if err := j.followNames(fields); err != nil {
		return err
	}
	for at, declared := range s.Fields {
		i := schema.Index(fields, declared.Name)
		if i < 0 || !declared.Type.Nested() && fields[i].Type.String() == declared.Type.String() {
			continue
		}
		wider := s.Types == config.WidenTypes || declared.Marks().Inferred || s.Declared(declared.Name).Inferred
		if !schema.Accepts(fields[i].Type, declared.Type, wider) {
			return j.refuseDeclared(declared, fields[i])
		}
		s.Fields[at].Type = schema.Union(fields[i].Type, declared.Type)
		if c := slices.IndexFunc(s.Columns, func(c config.Column) bool { return c.Name == declared.Name }); c >= 0 && !fields[i].Type.Nested() {
			s.Columns[c] = retyped(s.Columns[c], fields[i].Type)
		}
	}
	return j.checkRescue()
}

// followNames gives the settings columns of their own, under the names that the table now has.
func (r *Recipe) followNames(fields []schema.Field) error {
	s := &r.Settings
	s.Columns, s.Fields, s.Former = slices.Clone(s.Columns), slices.Clone(s.Fields), map[string][]string{}
	for _, f := range fields {
		if former := f.FormerNames(); len(former) > 0 {
			s.Former[strings.ToLower(f.Name)] = append(former, f.Name)
		}
	}
	if len(s.Former) == 0 {
		return nil
	}
	present := func(name string) string { return schema.PresentNames(fields, []string{name})[0] }
	for i, declared := range s.Fields {
		name := present(declared.Name)
		if name != declared.Name && schema.Index(s.Fields, name) >= 0 {
			return misconfigured("column %s has been renamed to %s, and the flow declares both: keep one", declared.Name, name)
		}
		s.Fields[i].Name = name
	}
	for i, c := range s.Columns {
		s.Columns[i].Name, s.Columns[i].Expr = present(c.Name), expr.Renamed(c.Expr, present)
	}
	s.SkipWhen, s.DeleteWhen = expr.Renamed(s.SkipWhen, present), expr.Renamed(s.DeleteWhen, present)
	s.PartitionBy, s.Keys, s.SequenceBy = schema.PresentNames(fields, s.PartitionBy), schema.PresentNames(fields, s.Keys), schema.PresentNames(fields, s.SequenceBy)
	return nil
}

// retyped gives a declared column the table's type. A string takes the sender's text as it is.
func retyped(c config.Column, t schema.Type) config.Column {
	c.Type = t.String()
	if t.Kind == schema.String {
		c.Format, c.Unit, c.Currency, c.FirstYear = "", "", "", 0
	}
	return c
}

func (j *Job) refuseDeclared(declared, has schema.Field) error {
	advice := ""
	changes := schema.Differences(has.Name, has.Type, declared.Type)
	if j.TableName != "" {
		advice = fmt.Sprintf(": declare it as '%s'", has.Type)
	}
	if advice != "" && !slices.ContainsFunc(changes, func(c schema.Retype) bool { return !value.Recastable(c.From, c.To) }) {
		advice += ", or change the table with " + schema.AlterCommand(j.TableName, changes)
	} else if advice != "" && slices.ContainsFunc(changes, func(c schema.Retype) bool { return c.To.Kind == schema.Array }) {
		advice += ", or set a new table.url and fill that with lakedrop reload"
	}
	return misconfigured("column %s is declared as %s, but the table has it as %s%s", declared.Name, declared.Type, has.Type, advice)
}

// writtenPathValues spells the path's values by the columns as the flow has them, since it orders and tells files by those.
func (j *Job) writtenPathValues() (map[string]string, error) {
	constants, err := pathConstants(j.Path, j.PathPattern, j.Format, j.asWritten.Columns)
	return spell(constants), err
}
