package report

import (
	"slices"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
)

// Urgency says how soon someone should look at a flow.
type Urgency int

// The urgencies, in rising order.
const (
	Calm Urgency = iota
	// Doubtful may well be intended.
	Doubtful
	// Wrong leaves a table without rows that were sent.
	Wrong
	// Stuck keeps files from arriving or going on.
	Stuck
)

// Trouble is one thing that is amiss with a flow.
type Trouble struct {
	// Verdict has a word or two, and Detail a figure too.
	Verdict, Detail string
	Urgency         Urgency
}

// Troubles lists what is amiss, the most urgent first.
func (s *Status) Troubles() (all []Trouble) {
	add := func(found bool, urgency Urgency, verdict, detail string) {
		if found {
			all = append(all, Trouble{verdict, detail, urgency})
		}
	}
	lacksValue := s.Failure != nil && s.Failure.Step == flow.Configuration
	damaged := s.Failure != nil && s.Failure.Step == verify.Step
	add(lacksValue, Stuck, "blocked", "blocked by its configuration")
	add(damaged, Stuck, "damaged", "damaged")
	add(s.Blocked > 0, Stuck, "blocked", term.Count(s.Blocked, "file")+" blocked")
	add(s.Failure != nil && !lacksValue && !damaged, Stuck, "failing", "failing")
	add(s.SourceError != "", Stuck, "source not read", "source not read")
	add(s.Late, Stuck, "late", "late since "+s.LateSince.Format(minuteLayout)+" UTC")
	add(len(s.Damaged) > 0, Stuck, "history is damaged", term.Count(len(s.Damaged), "damaged line")+" of history")
	add(s.Overdue > 0, Stuck, "files have waited over a day", term.Count(s.Overdue, "file")+" waiting for over a day")
	all = append(all, s.unpublishedTroubles(Stuck)...)
	add(s.OpenRejects > 0, Wrong, term.Count(s.OpenRejects, "open reject"), term.Count(s.OpenRejects, "open reject"))
	add(s.overlooked > 0, Doubtful, "files are left out", term.Count(s.overlooked, "file")+" left out")
	add(s.Postponed > 0, Doubtful, "notifications are postponed", term.Count(s.Postponed, "notification")+" postponed")
	return append(all, s.unpublishedTroubles(Doubtful)...)
}

// Verdict is the flow's worst trouble, or else says whether files wait.
func (s *Status) Verdict() Trouble {
	if troubles := s.Troubles(); len(troubles) > 0 {
		return troubles[0]
	}
	return Trouble{Verdict: s.progress()}
}

// Alarm says why the flow fails status --check, or is empty. A few bad rows are everyday business, and do not.
func (s *Status) Alarm() string {
	switch worst := s.Verdict(); {
	case worst.Urgency == Stuck:
		return worst.Detail
	case s.OpenWhole > 0:
		return term.Count(s.OpenWhole, "rejected file") + " not dealt with"
	}
	return ""
}

func (s *Status) progress() string {
	switch {
	case s.overlooked > 0:
		return "files are left out"
	case s.Waiting > 0:
		return "files are waiting"
	case s.Last == nil:
		return "no file yet"
	default:
		return "up to date"
	}
}

// AtLeast returns the statuses that are so urgent or more.
func AtLeast(urgency Urgency, statuses []*Status) []*Status {
	return slices.DeleteFunc(slices.Clone(statuses), func(s *Status) bool { return s.Verdict().Urgency < urgency })
}
