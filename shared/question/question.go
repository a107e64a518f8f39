// Package question is how lakedrop declines to guess. A file that could load wrongly under a setting
// which nobody has decided is rejected with a Question, and loads once that has been answered.
package question

import (
	"fmt"
	"strings"
)

// Question is an error that says what a file shows, and what there is to choose from.
type Question struct {
	Key Key `json:"key"`
	// Evidence may quote the file, unless the flow hides values.
	Evidence string   `json:"evidence"`
	Answers  []Answer `json:"answers"`
}

// Answer is one way to settle a Question. It has to be safe to follow, for this file and for the next.
type Answer struct {
	// If completes "if …": the case in which this is the right answer.
	If string `json:"if"`
	// Settings are to be written in the flow, unless Once.
	Settings []Setting `json:"settings,omitempty"`
	// Once says that the settings suit this file alone, and are to be given to its replay.
	Once bool `json:"once,omitempty"`
	// Do stands for Settings where the answer is no plain setting.
	Do string `json:"do,omitempty"`
}

// Setting is a key below a flow, such as format.comment, and its value as YAML.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Ask returns a Question.
func Ask(key Key, evidence string, answers ...Answer) *Question {
	return &Question{Key: key, Evidence: evidence, Answers: answers}
}

// Set is the answer that one setting gives.
func Set(when, key, value string) Answer {
	return Answer{If: when, Settings: []Setting{{key, value}}}
}

// Error is the reason of the reject.
func (q *Question) Error() string {
	choices := make([]string, len(q.Answers))
	for i, a := range q.Answers {
		choices[i] = "if " + a.If + ", " + a.action()
	}
	return q.Evidence + ": " + strings.Join(choices, "; ")
}

func (a Answer) action() string {
	if a.Do != "" {
		return a.Do
	}
	settings := make([]string, len(a.Settings))
	for i, s := range a.Settings {
		settings[i] = fmt.Sprintf("%s: %s", s.Key, s.Value)
	}
	if a.Once {
		return "replay it with " + strings.Join(settings, " and ")
	}
	return "set " + strings.Join(settings, " and ")
}
