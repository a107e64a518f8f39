package target

import (
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// For returns the environment with the flow's settings as they are for one attempt.
func (e Env) For(r *ledger.Record) (_ Env, err error) {
	e.Flow, err = e.With(r.Given.Format, r.Given.Accept)
	return e, err
}

// Answered reports whether the flow or the attempt has decided any of the questions.
func (e Env) Answered(r *ledger.Record, keys ...question.Key) bool {
	return e.Decided.Has(keys...) || r.Given.Accept.Has(keys...)
}
