package notify

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/quoted"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// A receiver has more readers than the files have, and keeps what it gets. So it is told what went wrong,
// in which of the flow's declared columns, and never what a file said.

func declaredNames(flow *config.Flow) (names []string) {
	for _, column := range flow.Columns() {
		names = append(append(names, column.Name), column.From...)
	}
	if flow.Table != nil {
		for _, field := range flow.Table.Fields {
			names = append(names, field.Name)
		}
	}
	for _, output := range flow.Children {
		names = append(names, declaredNames(output)...)
	}
	return names
}

func withoutValues(e ledger.Entry, names []string) ledger.Entry {
	e.Reason, e.Warnings = quoted.Blank(e.Reason, names), quoted.BlankAll(e.Warnings, names)
	e.Outputs = slices.Clone(e.Outputs)
	for i, own := range e.Outputs {
		e.Outputs[i] = withoutValues(own, names)
	}
	if e.Question != nil {
		e.Question = e.Question.Reworded(func(text string) string { return quoted.Blank(text, names) })
		e.Reason = e.Question.Error()
	}
	return e
}
