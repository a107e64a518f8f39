package config

import "github.com/lakedrop/lakedrop/shared/question"

// questionSections are the sections of a flow whose keys can answer a question.
var questionSections = []string{"format", "table", "database", "source"}

func questionNames() []string {
	names := make([]string, len(question.Keys))
	for i, key := range question.Keys {
		names[i] = string(key)
	}
	return names
}

// checkQuestions fills in flow.Decided. A key that is written out is a decision, even if it spells the default.
func (c *checker) checkQuestions(key string, flow *Flow) {
	for i, accepted := range flow.Accept {
		c.oneOf(element(key+".accept", i), string(accepted), questionNames())
	}
	flow.Decided = flow.Decided.With(flow.Accept...)
	for _, asked := range question.Keys {
		for _, section := range questionSections {
			if c.has(key + "." + section + "." + string(asked)) {
				flow.Decide(asked)
			}
		}
	}
}

// Decide notes that a key has been written out, or given as a flag, with the value that the flow now has.
// Two keys are set for another purpose than their question: a footer can still be missing, and a file still be cut short.
func (f *Flow) Decide(key question.Key) {
	switch {
	case key == question.SkipFooter && f.Format.SkipFooter > 0:
	case key == question.ShortRows && f.Format.ShortRows != "pad":
	default:
		f.Decided = f.Decided.With(key)
	}
}
