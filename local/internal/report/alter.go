package report

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// alterTable gives the steps for rows that only their column's type keeps out.
func (a adviser) alterTable() []term.Step {
	if len(a.Alter) == 0 || a.flow.Table == nil {
		return nil
	}
	table, words := a.flow.Table, []string{"alter", a.Flow}
	if a.flow.Source == nil {
		words[1] = term.Path(table.URL)
	}
	var declare []string
	for _, change := range a.Alter {
		words = append(words, "--type", change)
		path, kind, _ := strings.Cut(change, "=")
		place, declared := schema.Locate(table.Fields, path)
		if declared && (isList(change) || table.Types != config.WidenTypes && !table.Declared(place.Column.Name).Inferred) {
			declare = append(declare, path+" as "+kind)
		}
	}
	when := "the table is to take such numbers"
	if slices.ContainsFunc(a.Alter, func(change string) bool { return strings.HasSuffix(change, "=string") }) {
		when = "the values are right, and the column is to hold text from now on"
	} else if slices.ContainsFunc(a.Alter, func(change string) bool { return strings.HasSuffix(change, "=timestamp") }) {
		when = "the table is to take such values"
	} else if slices.ContainsFunc(a.Alter, isList) {
		when = "the column is to hold a list from now on"
	}
	step := term.Step{Text: "run", Lines: []string{a.spell.Command(words...), a.spell.On(a.given, "replay")}}
	if len(declare) > 0 {
		step.Text = "declare " + strings.Join(declare, " and ") + ", and run"
	}
	return term.If(when, step)
}

func isList(change string) bool { return strings.Contains(change, "=array<") }
