package input

import (
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/question"
)

// Asked returns the question that err is, or nil.
func Asked(err error) *question.Question {
	asked, _ := errors.AsType[*question.Question](err)
	return asked
}

// Setting is a key under format, and the value that a file shows it to need.
type Setting struct{ Key, Value string }

type advised struct {
	error
	settings []Setting
}

func (a *advised) Unwrap() error { return a.error }

// Advise adds to a refusal the settings under which the file could be read.
func Advise(refusal error, settings ...Setting) error { return &advised{refusal, settings} }

// Advice gives the settings that came with a refusal.
func Advice(err error) []Setting {
	if a, found := errors.AsType[*advised](err); found {
		return a.settings
	}
	return nil
}

// AskCutShort asks about a last line that has no line end, and lacks something else too.
func AskCutShort(line int64, lacks string, more ...question.Answer) *question.Question {
	asked := question.Ask(question.ShortRows, fmt.Sprintf("the file seems cut short, since its last row, on line %d, has no line end and %s", line, lacks),
		question.Answer{If: "it is", Do: "have it sent again"}, question.Accept("it is whole, and only that row is bad", question.ShortRows))
	asked.Answers = append(asked.Answers, more...)
	return asked
}
