package convert

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// judgeAttributes is judgeUnknown for the attributes of XML elements whose column holds a single value, which no new field can take.
func (l *load) judgeAttributes(paths []string) error {
	if len(paths) == 0 || l.match.mode != config.AddNewColumns && l.match.mode != askNewColumns {
		return l.judgeUnknown(paths, true)
	}
	return question.Ask(question.NewColumns, fmt.Sprintf("the file has attributes (%s) on elements whose column holds only their text", input.QuoteAll(paths)),
		question.Answer{If: "they are to be kept", Do: "declare a column for each, with its path under from"},
		question.Answer{If: "no new column or field is ever wanted", Settings: []question.Setting{l.setting("new_columns", string(config.IgnoreNewColumns))}})
}
