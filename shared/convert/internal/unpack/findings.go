package unpack

import (
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Findings are what the passes over one file, or one member, have learned of how to read it.
type Findings struct {
	// Decided are the questions that the file is not asked.
	Decided  question.Decided
	Spelling *value.Spelling
	// Opening is nil unless the Survey under way may end early.
	Opening *input.Opening
	// LastRow is nil until a last row with the label of a total has been held against the others.
	LastRow *Ending
	// AddsUp is nil until a last row of bare numbers has been.
	AddsUp *bool
	// Own is what the reader of the file's type has found for its next pass.
	Own any
}

// Ending says why a last row is no row, or asks whether it is one. It is empty for a row.
type Ending struct {
	Problem  value.Problem
	Question *question.Question
}

// NewFindings starts on a file.
func NewFindings(format config.Format, decided question.Decided) *Findings {
	return &Findings{Decided: decided, Spelling: value.NewSpelling(format.Values(), decided)}
}

// Learned gives the source's Findings, which are those of a flow that has decided nothing unless they were set.
func (s *Source) Learned() *Findings {
	if s.Findings == nil {
		s.Findings = NewFindings(s.Format, nil)
	}
	return s.Findings
}
