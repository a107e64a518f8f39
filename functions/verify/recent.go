package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// Step names the check in logs and reports.
	Step = "verify"
	// period is the time between two checks. Each commit is in two, since a writer can overwrite it after the first.
	period = time.Hour
	// afterReload leaves time for a reload to end, and for the alert to go out before it is outdated.
	afterReload = 15 * time.Minute
	// readBefore is how long before a check the files may have been read that commit after it.
	readBefore = 24 * time.Hour
	// mostCommits bounds the entries that one check reads, while all is well.
	mostCommits = 5000
)

// Recent is the timer's check of a table's last commits, if one is due. It notes what it finds, for the alert
// and for status, and starts the reload of an appended file whose commit was overwritten.
func Recent(ctx context.Context, f *flow.Flow) {
	if f.Table != nil && ctx.Err() == nil {
		f.Warn(ctx, "the check of recent commits is put off", recent(ctx, f, time.Now().UTC()))
	}
}

func recent(ctx context.Context, f *flow.Flow, now time.Time) error {
	note, err := f.Ledger.Verified(ctx, f.Table.URL)
	if err != nil || now.Before(note.Due) && note.Due.Sub(now) <= period {
		return err
	}
	// The next turn is noted first, so that a check which kills its function does not do so at every run.
	isNew := note.Due.IsZero()
	note.Due = now.Add(period)
	if isNew {
		note.Since = now.Add(-readBefore)
	}
	if err := f.Ledger.SaveVerified(ctx, note); err != nil || isNew {
		return err
	}
	next, err := nextVersion(ctx, f)
	if err != nil || next == note.From && note.Damage == nil {
		return err
	}
	o := Options{Since: note.Since, recent: true, from: note.From}
	if note.Damage == nil {
		note.From = max(note.From, next-mostCommits)
		o.from = note.From
	}
	c, err := run(ctx, f, o)
	if err == nil && (!c.report.OK || c.doubtsSnapshot) {
		// This process may remember a commit that is no longer there.
		if err = f.Set.Forget(ctx, f.Table.URL); err == nil {
			c, err = run(ctx, f, o)
		}
	}
	if err != nil {
		return err
	}
	if c.report.OK {
		note.Since, note.From, note.Next, note.Damage = now.Add(-readBefore), min(note.Next, next), next, nil
		if c.snapshot != nil {
			note.TableID, _ = c.snapshot.Identity()
		}
		return f.Ledger.SaveVerified(ctx, note)
	}
	return c.raise(ctx, note, now)
}

func nextVersion(ctx context.Context, f *flow.Flow) (int64, error) {
	table, _, err := f.Set.Delta(ctx, f.Table.URL)
	if err != nil {
		return 0, err
	}
	s, err := table.Snapshot(ctx)
	if errors.Is(err, delta.ErrNoTable) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return s.Version() + 1, nil
}

// raise keeps the note's window where it is, so that each check finds the damage again until it is mended.
func (c *check) raise(ctx context.Context, note ledger.Verified, now time.Time) error {
	f, first := c.flow, c.report.Failures[0]
	damage := &ledger.Alert{Since: now, Files: len(c.report.Failures), Source: first.Source, Reason: first.Detail}
	if note.Damage != nil {
		damage.Since = note.Damage.Since
	}
	var reloads []ledger.ID
	for _, finding := range c.report.Failures {
		if !finding.reloadable {
			continue
		}
		if id, _ := c.snapshot.Identity(); note.TableID == "" || note.TableID == id {
			reloads, note.Due = append(reloads, finding.ID), now.Add(afterReload)
		}
	}
	if len(reloads) > 0 && reloads[0] == first.ID {
		damage.Reason += "; it is being loaded again"
	}
	note.Damage = damage
	f.Report(ctx, flow.Event{Step: Step, Key: ledger.Key{ID: first.ID}, Source: first.Source, Err: errors.New(damage.Reason)})
	err := f.Ledger.SaveVerified(ctx, note)
	for _, id := range reloads {
		if _, failure := upload.Ask(ctx, f, id, upload.Request{Action: ledger.Reload}); failure != nil {
			err = errors.Join(err, fmt.Errorf("reload %s: %w", id, failure))
		}
	}
	return err
}

// clearDamage lets a check that an operator has asked for, and that has passed, end the timer's alert.
func (c *check) clearDamage(ctx context.Context) error {
	note, err := c.flow.Ledger.Verified(ctx, c.flow.Table.URL)
	if note.Damage == nil {
		return err
	}
	note.Damage, note.From, note.Next, note.TableID = nil, 0, 0, ""
	if c.snapshot != nil {
		note.From, note.Next = c.snapshot.Version()+1, c.snapshot.Version()+1
	}
	if c.Since.After(note.Since) {
		note.Since = c.Since
	}
	return c.flow.Ledger.SaveVerified(ctx, note)
}
