package ledger

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Given is what a command has said of one file, over its flow's settings.
type Given struct {
	Accept question.Decided `json:"accept,omitempty"`
	// Format holds keys under format, as config.Format.Spell gives them.
	Format []question.Setting `json:"format,omitempty"`
	Resend config.Resend      `json:"resend,omitempty"`
	// Restart is set for the file with which a change feed starts again, and for those that are read again after it.
	Restart Restart `json:"restart,omitzero"`
	// Flags stand for the configuration that load does not have. They serve only to spell the command that answers a question.
	Flags []string `json:"flags,omitempty"`
}

// Over returns g with what an earlier attempt was given, where g does not say otherwise.
func (g Given) Over(earlier Given) Given {
	kept := slices.DeleteFunc(slices.Clone(earlier.Format), func(s question.Setting) bool {
		return slices.ContainsFunc(g.Format, func(own question.Setting) bool { return own.Key == s.Key })
	})
	g.Accept, g.Format = earlier.Accept.With(g.Accept...), append(kept, g.Format...)
	return g
}

// Ask rejects the file as a whole with a question.
func (r *Record) Ask(q *question.Question) {
	r.Verdict, r.Reason, r.Question, r.RowsRejected = Reject, q.Error(), q, 0
}

// Asked is the line of history of an attempt that is asked a question at its commit.
func (r *Record) Asked(flow string, q *question.Question) Entry {
	asked := *r
	asked.Ask(q)
	return asked.Entry(flow, Reject, asked.Reason)
}
