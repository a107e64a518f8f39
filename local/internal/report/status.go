package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/verify"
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

	// A flow that expects files is either late since some time, or has its next file due.
	Late      bool      `json:"late"`
	LateSince time.Time `json:"late_since,omitzero"`
	Due       time.Time `json:"due,omitzero"`
	// OpenRejects counts the files, however old, that are rejected or partial and not dealt with.
	OpenRejects int `json:"open_rejects"`
	// LeftOut counts the files in the source that are not picked up, and LeftOutFiles is the first of them.
	LeftOut      int       `json:"left_out"`
	LeftOutFiles []LeftOut `json:"left_out_files"`
	// Unpublished has the Iceberg metadata, and the entries in catalogs, that are behind the table.
	Unpublished []ledger.Unpublished `json:"unpublished,omitempty"`
	// Damaged says which lines of history cannot be read, and so are in no figure.
	Damaged []string `json:"damaged,omitempty"`

	Postponed      int       `json:"postponed_notifications"`
	PostponedSince time.Time `json:"postponed_since,omitzero"`

	// Since is the first day of the figures. Totals and Days count attempts, and Files each file as it stands.
	Since  string        `json:"since"`
	Totals ledger.Totals `json:"totals"`
	Days   []ledger.Day  `json:"days"`
	Files  ledger.Totals `json:"files"`
	// Last is the newest attempt, however old.
	Last *ledger.Entry `json:"last"`

	// Overdue counts the files that have waited for over a day without being blocked.
	Overdue int `json:"overdue"`
	// OpenWhole counts the open rejects of which no row has loaded.
	OpenWhole int `json:"open_whole_rejects"`

	flow   *flow.Flow
	survey *ledger.Survey
	spell  Speller
	// overlooked counts the files that are left out unexpectedly.
	overlooked int
	// abandoned are those of Unpublished that need somebody to act.
	abandoned []ledger.Unpublished
	// pending names all files that have not ended.
	pending []ledger.ID
	// earlier counts the open rejects from before Since, which Files lacks.
	earlier ledger.Totals
}

// Look is one look at some flows.
type Look struct {
	// The figures start with the day of Since.
	Since, Now time.Time
	Spell      Speller
}

// Statuses looks at the flows. A flow whose work area cannot be read is left out and named in the
// error, so that it hides no other.
func (l Look) Statuses(ctx context.Context, flows []*flow.Flow) ([]*Status, error) {
	all, problems := make([]*Status, len(flows)), make([]error, len(flows))
	var group errgroup.Group
	group.SetLimit(flowsAtOnce)
	for i, f := range flows {
		group.Go(func() error {
			all[i], problems[i] = l.statusOf(ctx, f)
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

func (l Look) statusOf(ctx context.Context, f *flow.Flow) (*Status, error) {
	s := &Status{Flow: f.Name, Since: l.Since.UTC().Format(time.DateOnly), Days: []ledger.Day{}, flow: f, spell: l.Spell}
	var backlogErr, historyErr, outboxErr error
	var parts sync.WaitGroup
	parts.Go(func() { backlogErr = s.readBacklog(ctx, l.Now) })
	parts.Go(func() { s.readLeftOut(ctx, l.Now) })
	parts.Go(func() { s.survey, historyErr = f.Survey(ctx, l.Since) })
	parts.Go(func() { s.Postponed, s.PostponedSince, outboxErr = f.Ledger.Outbox(ctx) })
	parts.Wait()
	if err := errors.Join(backlogErr, historyErr, outboxErr); err != nil {
		return s, err
	}
	unpublished, err := publish.Behind(ctx, f)
	if err != nil {
		return s, err
	}
	s.noteUnpublished(unpublished, l.Now)
	s.count()
	return s, errors.Join(s.readLateness(ctx, l.Now), s.readFault(ctx, l.Now))
}

// readFault finds what outweighs a failed step: a value that the flow lacks here, or what the timer's check has found.
func (s *Status) readFault(ctx context.Context, now time.Time) error {
	if s.flow.Unread != nil {
		s.Failure = &ledger.Failure{Step: flow.Configuration, Error: s.flow.Unread.Error(), Time: now.UTC()}
		for i := range s.Backlog {
			s.Backlog[i].Remedy = ""
		}
		return nil //nolint:nilerr // The status shows the error as the flow's failure.
	}
	found, err := s.flow.Damage(ctx)
	if found != nil {
		s.Failure = &ledger.Failure{Step: verify.Step, Source: found.Source, Time: found.Since, Error: strings.TrimPrefix(found.Source+": ", ": ") +
			found.Reason + "; see each file and the way out with " + s.spell.Command("verify", "--flow", s.Flow)}
	}
	return err
}

// count takes the figures from the survey. A file that is being replayed counts as waiting, and as nothing else.
func (s *Status) count() {
	s.survey.SetAside(s.pending)
	s.Last, s.OpenRejects = s.survey.Last, len(s.survey.Open)
	for _, key := range s.survey.Open {
		if file, _ := s.survey.Of(key.ID); file.State == ledger.Reject {
			s.OpenWhole++
		}
	}
	for _, day := range s.survey.Attempts {
		s.Days, s.Totals = append(s.Days, day), s.Totals.Plus(day.Totals)
	}
	for _, day := range s.survey.Files {
		s.Files = s.Files.Plus(day.Totals)
	}
	for _, damage := range s.survey.Damaged {
		s.Damaged = append(s.Damaged, damage.Error())
	}
	s.earlier = ledger.Totals{Reject: int64(s.OpenWhole) - s.Files.Reject, Partial: int64(s.OpenRejects-s.OpenWhole) - s.Files.Partial}
}

// LastState is how the file of the newest attempt stands.
func (s *Status) LastState() ledger.Outcome {
	if slices.Contains(s.pending, s.Last.ID) {
		return "under way again"
	}
	return s.survey.LastState
}

func (s *Status) readLateness(ctx context.Context, now time.Time) error {
	if s.flow.Expect == nil {
		return nil
	}
	watch, err := s.flow.Ledger.Watch(ctx)
	// The watch outlasts history that has been pruned.
	if s.survey.LastLoaded.After(watch.LastLoaded) {
		watch.LastLoaded = s.survey.LastLoaded
	}
	if watch.LastLoaded.IsZero() && watch.FirstRun.IsZero() {
		return err
	}
	if due := s.flow.Expect.Due(watch.LastLoaded, watch.FirstRun); now.Before(due) {
		s.Due = due
	} else {
		s.Late, s.LateSince = true, due
	}
	return err
}
