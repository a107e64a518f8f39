package report

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const flowsAtOnce = 4

// Status is how one flow stands.
type Status struct {
	Flow string `json:"flow"`
	// Waiting counts the files that have not ended, and Blocked those of them that are stuck.
	Waiting      int       `json:"waiting"`
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	Blocked      int       `json:"blocked"`
	// Backlog is the first of those files: the blocked ones, then the oldest.
	Backlog []Pending `json:"backlog"`
	// Failure is one of the flow as a whole, such as that of its last listing.
	Failure *ledger.Failure `json:"failure"`
	// SourceError says why files that wait in the source may be missing from the backlog.
	SourceError string `json:"source_error,omitempty"`

	Postponed      int       `json:"postponed_notifications"`
	PostponedSince time.Time `json:"postponed_since,omitzero"`

	// Since is the first day of Totals and Days.
	Since  string        `json:"since"`
	Totals ledger.Totals `json:"totals"`
	Days   []ledger.Day  `json:"days"`
	// Last is the newest attempt, however old.
	Last *ledger.Entry `json:"last"`

	flow *flow.Flow
}

// Statuses looks at the flows, with totals from the day of since. A flow whose work area cannot be
// read is left out and named in the error, so that it hides no other.
func Statuses(ctx context.Context, flows []*flow.Flow, since time.Time) ([]*Status, error) {
	all, problems := make([]*Status, len(flows)), make([]error, len(flows))
	var group errgroup.Group
	group.SetLimit(flowsAtOnce)
	for i, f := range flows {
		group.Go(func() error {
			all[i], problems[i] = statusOf(ctx, f, since)
			return nil
		})
	}
	_ = group.Wait() // Each has its own error.
	var read []*Status
	for i, s := range all {
		if problems[i] != nil {
			problems[i] = fmt.Errorf("flow %s: %w", flows[i].Name, problems[i])
		} else {
			read = append(read, s)
		}
	}
	return read, errors.Join(problems...)
}

func statusOf(ctx context.Context, f *flow.Flow, since time.Time) (*Status, error) {
	s := &Status{Flow: f.Name, Since: since.UTC().Format(time.DateOnly), Days: []ledger.Day{}, flow: f}
	var backlogErr, totalsErr, outboxErr error
	var days []ledger.Day
	var parts sync.WaitGroup
	parts.Go(func() { backlogErr = s.readBacklog(ctx) })
	parts.Go(func() { days, s.Last, totalsErr = f.Ledger.Totals(ctx, since) })
	parts.Go(func() { s.Postponed, s.PostponedSince, outboxErr = f.Ledger.Outbox(ctx) })
	parts.Wait()
	for _, day := range days {
		s.Days, s.Totals = append(s.Days, day), s.Totals.Plus(day.Totals)
	}
	return s, errors.Join(backlogErr, totalsErr, outboxErr)
}

// Verdict sums the flow up in a few words, and says whether someone has to act.
func (s *Status) Verdict() (words string, alarming bool) {
	switch {
	case s.Blocked > 0:
		return "blocked", true
	case s.Failure != nil:
		return "failing", true
	case s.SourceError != "":
		return "source not read", true
	case s.Waiting > 0:
		return "files are waiting", false
	default:
		return "up to date", false
	}
}
