// Package list is the fourth function. On a timer it lists a flow's source, and sweeps up whatever
// lost events and crashes have left undone.
package list

import (
	"context"
	"errors"
	"time"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	step = "list"

	// The shares of the time left at which the sweep and the listing break off.
	sweepShare   = 0.3
	listingShare = 0.7

	// growthWait is how long a file must keep its size where writers show unfinished files.
	growthWait = time.Second
)

// Options says how eager a pass is. The zero value is the timer's.
type Options struct {
	// All takes up all unfinished work, whatever its age or back-off.
	All bool
	// AwaitGrowth leaves out files that are still growing, which on SFTP is always done.
	AwaitGrowth bool
	// SourceOnly leaves the sweep out.
	SourceOnly bool
	// Unfinished, if set, is told of the files that are left for their senders to finish.
	Unfinished func([]inbox.Waiting)
	// Announcing, if set, is told of new files before they get their markers.
	Announcing func([]ledger.File)
}

// Run sweeps a flow and lists its source. It returns the markers that it has now put again for the
// second time or more, the least often tried first: their events may be getting lost, or their files
// may kill whoever handles them.
func Run(ctx context.Context, f *flow.Flow, o Options) (overdue []ledger.Ref, err error) {
	err = f.Guard(ctx, step, "", "", func() (err error) {
		overdue, err = run(ctx, f, o)
		return err
	})
	return overdue, err
}

func run(ctx context.Context, f *flow.Flow, o Options) (overdue []ledger.Ref, err error) {
	s := &sweep{flow: f, all: o.All, idle: o.SourceOnly, stop: stopAt(ctx, sweepShare), underWay: map[ledger.ID]bool{}}
	if err := s.markers(ctx); err != nil {
		return nil, err
	}
	if o.SourceOnly && f.Parent != nil {
		return nil, nil
	} else if o.SourceOnly {
		return nil, listSource(ctx, f, s.underWay, o)
	}
	err = s.leftovers(ctx)
	if f.Source != nil && f.Parent == nil {
		err = errors.Join(err, listSource(ctx, f, s.underWay, o))
	}
	f.Warn(ctx, "old failures remain noted", s.forgetFailures(ctx, err == nil))
	return s.overdue(), err
}

func listSource(ctx context.Context, f *flow.Flow, underWay map[ledger.ID]bool, o Options) error {
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return err
	}
	problems := errors.Join(source.Recover(ctx), f.Origins.RememberSource(ctx))
	out := announcer{flow: f, source: source, underWay: underWay, before: o.Announcing, awaitGrowth: o.AwaitGrowth || f.Inbox.Scheme == store.SFTP}
	listed, err := inbox.Listing{Notes: true, UnderWay: underWay, Stop: stopAt(ctx, listingShare), Emit: out.announce}.Pass(ctx, f)
	if o.Unfinished != nil {
		o.Unfinished(listed.Unfinished)
	}
	if err == nil {
		err = out.keepListing(ctx)
	}
	if err == nil && listed.Next != nil {
		err = f.Ledger.SaveBookmark(ctx, *listed.Next)
	}
	return errors.Join(err, problems, listed.Problems)
}

// Directory lists one directory of the source, which has been renamed into place: the files in it raise no events.
func Directory(ctx context.Context, f *flow.Flow, dir string) error {
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err == nil {
		out := announcer{flow: f, source: source}
		err = inbox.Listing{Emit: out.announce}.Directory(ctx, f, dir)
	}
	return f.Fail(ctx, step, "", "", err)
}

// stopAt returns a test of whether that share of the time until the deadline has passed.
func stopAt(ctx context.Context, share float64) func() bool {
	deadline, limited := ctx.Deadline()
	at := time.Now().Add(time.Duration(share * float64(time.Until(deadline))))
	return func() bool { return limited && time.Now().After(at) }
}
