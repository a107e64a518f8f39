// Package question is how lakedrop declines to guess. A file that could load wrongly under a setting
// which nobody has decided is rejected with a Question, and loads once that has been answered.
package question

import (
	"fmt"
	"slices"
	"strings"
)

// Question is an error that says what a file shows, and what there is to choose from.
type Question struct {
	Key Key `json:"key"`
	// Evidence may quote the file, unless the flow hides values.
	Evidence string   `json:"evidence"`
	Answers  []Answer `json:"answers"`
	// More are the file's other questions, so that one replay can follow the answers to all.
	More []*Question `json:"more,omitempty"`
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
	// Dismiss says that the file is not to load. Undo names a file that has to be taken out before this one is replayed.
	Dismiss bool   `json:"dismiss,omitempty"`
	Undo    string `json:"undo,omitempty"`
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

// Accept is the answer no, for one file.
func Accept(when string, key Key) Answer {
	return Answer{If: when, Once: true, Settings: []Setting{{"accept", string(key)}}}
}

// Join asks several questions at once. It passes over nil ones, and gives a nil error for none.
func Join(questions ...*Question) error {
	questions = slices.DeleteFunc(slices.Clone(questions), func(q *Question) bool { return q == nil })
	if len(questions) == 0 {
		return nil
	}
	first := *questions[0]
	first.More = slices.Concat(first.More, questions[1:])
	return &first
}

// Reworded returns a copy in which edit has changed every text that may quote the file.
func (q *Question) Reworded(edit func(string) string) *Question {
	changed := Ask(q.Key, edit(q.Evidence))
	for _, a := range q.Answers {
		a.If, a.Do, a.Settings = edit(a.If), edit(a.Do), slices.Clone(a.Settings)
		for i := range a.Settings {
			a.Settings[i].Value = edit(a.Settings[i].Value)
		}
		changed.Answers = append(changed.Answers, a)
	}
	for _, other := range q.More {
		changed.More = append(changed.More, other.Reworded(edit))
	}
	return changed
}

// Replay starts an answer that holds for one file, in a reason.
const Replay = "replay it with "

// Error is the reason of the reject.
func (q *Question) Error() string {
	choices := make([]string, len(q.Answers))
	for i, a := range q.Answers {
		choices[i] = "if " + a.If + ", " + a.action()
	}
	reason := q.Evidence + ": " + strings.Join(choices, "; ")
	for _, other := range q.More {
		reason += ". Also, " + other.Error()
	}
	return reason
}

func (a Answer) action() string {
	switch {
	case a.Do != "" && a.Dismiss:
		return a.Do + ", and dismiss this one"
	case a.Do != "":
		return a.Do
	case a.Dismiss:
		return "dismiss it"
	case a.Undo != "":
		return "undo " + a.Undo + ", and replay this one"
	}
	settings := make([]string, len(a.Settings))
	for i, s := range a.Settings {
		settings[i] = fmt.Sprintf("%s: %s", s.Key, s.Value)
		if a.Once {
			settings[i] = s.Flag()
		}
	}
	if a.Once {
		return Replay + strings.Join(settings, " ")
	}
	return "set " + strings.Join(settings, " and ")
}

// Flag spells the setting as a command takes it.
func (s Setting) Flag() string {
	name := "--" + strings.ReplaceAll(s.Key[strings.LastIndexByte(s.Key, '.')+1:], "_", "-")
	if s.Value == "true" || s.Value == "false" {
		return name + "=" + s.Value
	}
	return strings.TrimSpace(name + " " + s.Value)
}
