package term

import (
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Step is one thing to do for an answer. Its lines are to be copied, and so are never wrapped.
type Step struct {
	Text  string
	Lines []string
}

// Answerer spells an answer for files that were asked the same.
type Answerer func(answer question.Answer, files []ledger.Entry) []Step

// AnswerWith has questions shown with the steps of their answers.
func (p *Printer) AnswerWith(steps Answerer) { p.steps = steps }

// Answers spells the answers to a question as sentences, and then the file's other questions with theirs.
func Answers(q *question.Question, spell Answerer, files []ledger.Entry) (steps []Step) {
	for _, answer := range q.Answers {
		steps = append(steps, If(answer.If, spell(answer, files)...)...)
	}
	for _, other := range q.More {
		steps = append(append(steps, Step{Text: other.Evidence}), Answers(other, spell, files)...)
	}
	return steps
}

// If makes sentences of the steps for one case.
func If(when string, steps ...Step) []Step { return sentences("If "+when+", ", steps) }

// Next makes sentences of steps that hold in any case.
func Next(steps ...Step) []Step { return sentences("Next, ", steps) }

func sentences(lead string, steps []Step) (all []Step) {
	for _, step := range steps {
		end := "."
		if len(step.Lines) > 0 {
			end = ":"
		}
		all, lead = append(all, Step{lead + step.Text + end, step.Lines}), "Then "
	}
	return all
}

// Steps prints sentences, each with its lines.
func (p *Printer) Steps(steps []Step) {
	for _, step := range steps {
		p.Paragraph("  ", Cell{Text: step.Text})
		for _, line := range step.Lines {
			p.Printf("      %s\n", line)
		}
	}
}
