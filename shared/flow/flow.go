package flow

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// longestWait caps the back-off of a marker that keeps being put again.
const longestWait = 24 * time.Hour

// Flow is one flow, ready to run. Code that needs only one of its parts takes that part.
type Flow struct {
	*config.Flow
	*Limits
	*Reporter
	Set     *Set
	Ledger  *ledger.Ledger
	Origins *Origins
	// OutputFlows are those of Children, and Whole that of Parent.
	OutputFlows []*Flow
	Whole       *Flow
	// Inbox is where new files appear: the source, or the table of a flow that registers.
	Inbox store.Location
	// Matcher is nil for a flow without a source, and Namer for one that does not copy.
	Matcher *config.Matcher
	Namer   *config.Namer

	command    string
	commandErr error
	sightings  sightings
}

func (s *Set) newFlow(cfg *config.Flow) (f *Flow, err error) {
	f = &Flow{Flow: cfg, Set: s, Ledger: ledger.New(s.work, cfg.Name), Limits: newLimits(s.lanes, s.options)}
	f.Ledger.ForManifests = cfg.HasManifests()
	f.Reporter = &Reporter{name: cfg.Name, receiver: s.config.NotifyOf(cfg), notes: f.Ledger, set: s}
	f.Origins = &Origins{flow: cfg, ledger: f.Ledger, set: s, starting: semaphore.NewWeighted(1)}
	if inbox := cfg.InboxURL(); inbox != "" {
		f.Inbox, err = store.Parse(inbox)
	}
	if err == nil && cfg.Source != nil {
		f.Matcher, err = cfg.Source.Matcher()
	}
	var program string
	if err == nil {
		f.Namer, program, err = cfg.Naming()
	}
	if program != "" {
		f.command, f.commandErr = exec.LookPath(program)
	}
	return f, err
}

// Command returns the program that a copy flow runs, as found on PATH at the start, or "" if it
// runs none. That it is missing stops this flow only, and nobody who merely reads its history.
func (f *Flow) Command() (string, error) {
	if f.commandErr != nil {
		return "", fmt.Errorf("flows.%s.copy.command: %w", f.Name, f.commandErr)
	}
	return f.command, nil
}

// WithOutputs returns the flow and its outputs, in the order in which a file reaches them.
func (f *Flow) WithOutputs() []*Flow { return append([]*Flow{f}, f.OutputFlows...) }

// DropKept deletes the work area's copy of a file, or those of a delivery.
func (f *Flow) DropKept(ctx context.Context, id ledger.ID) error {
	if f.HasManifests() {
		if err := f.Ledger.DropKeptParts(ctx, id); err != nil {
			return err
		}
	}
	return f.Ledger.DropKept(ctx, id)
}

// Backoff is how long a marker waits once the sweep has put it again so many times.
func (f *Flow) Backoff(tries int) time.Duration {
	return backoff.Doubling{First: time.Duration(f.Set.config.RetryAfter), Longest: longestWait}.After(tries)
}

// KeepsCopies reports whether the work area gets a copy of each rejected or partial file. It holds no
// value that the flow hides, and a file that is given to load stays in its owner's hands.
func (f *Flow) KeepsCopies() bool {
	return f.Source != nil && f.Parent == nil && f.Archive == nil && !f.HoldsSecrets()
}

// Survey sums up the flow's history, by its own rule of which file replaces which.
func (f *Flow) Survey(ctx context.Context, since time.Time) (*ledger.Survey, error) {
	if f.OutputFlows != nil {
		surveys := make([]*ledger.Survey, len(f.OutputFlows))
		for i, output := range f.OutputFlows {
			var err error
			if surveys[i], err = output.Survey(ctx, since); err != nil {
				return nil, err
			}
		}
		return f.Ledger.SurveyOutputs(ctx, since, surveys)
	}
	return f.Ledger.Survey(ctx, since, f.Writing().Replaces())
}

// Damage is what the last check of recent commits has found in the flow's table, or in that of an output. It may be nil.
func (f *Flow) Damage(ctx context.Context) (*ledger.Alert, error) {
	for _, own := range f.WithOutputs() {
		if own.Table == nil {
			continue
		}
		if note, err := own.Ledger.Verified(ctx, own.Table.URL); note.Damage != nil || err != nil {
			return note.Damage, err
		}
	}
	return nil, nil
}
