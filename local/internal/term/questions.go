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

func (p *Printer) ask(q *question.Question, files []ledger.Entry) {
	p.Paragraph("  ", Cell{Text: q.Evidence})
	for _, answer := range q.Answers {
		lead := "If " + answer.If + ", "
		for _, step := range p.steps(answer, files) {
			end := "."
			if len(step.Lines) > 0 {
				end = ":"
			}
			p.Paragraph("  ", Cell{Text: lead + step.Text + end})
			for _, line := range step.Lines {
				p.Printf("      %s\n", line)
			}
			lead = "Then "
		}
	}
	for _, other := range q.More {
		p.ask(other, files)
	}
}
