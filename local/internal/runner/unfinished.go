package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// closingTime is how long a file that was given by hand may take to be closed.
const closingTime = time.Second

// Unfinished returns the files that the last listings left for their senders.
func (r *Runner) Unfinished() (files []inbox.Waiting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.Set.Flows {
		files = append(files, r.unfinished[f]...)
	}
	return files
}

// lookAgain waits, once, until the files that were too young to be trusted are no longer, and takes them through.
func (r *Runner) lookAgain(ctx context.Context) error {
	var flows []*flow.Flow
	var until time.Time
	var untold int
	for _, f := range r.Set.Flows {
		for _, waiting := range r.unfinished[f] {
			if !waiting.Until.IsZero() && !slices.Contains(flows, f) {
				flows = append(flows, f)
			}
			if waiting.Until.After(until) {
				until = waiting.Until
			}
			if waiting.Untold {
				untold++
			}
		}
	}
	if len(flows) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if length := time.Until(until); length > 0 && untold > 0 && r.Pausing != nil {
		r.Pausing(length, untold)
	}
	if err := sleep(ctx, time.Until(until)); err != nil {
		return err
	}
	var problems []error
	for _, f := range flows {
		_, err := r.list(ctx, f, list.Options{SourceOnly: true})
		problems = append(problems, err)
	}
	return errors.Join(append(problems, r.drain(ctx))...)
}

// checkClosed refuses files that were given by hand while one of them is known to be open for writing.
func (r *Runner) checkClosed(ctx context.Context, files []ledger.File) error {
	for _, file := range files {
		folder, err := r.Set.Folder(ctx, file.Folder)
		if err != nil {
			return err
		}
		writing, err := folder.Writing(ctx, file.Object)
		if writing == store.Open && time.Since(file.Modified) < closingTime && sleep(ctx, closingTime) == nil {
			writing, err = folder.Writing(ctx, file.Object)
		}
		if err != nil {
			return err
		}
		if writing == store.Open {
			return fmt.Errorf("%s may not be whole, since a process still has it open for writing: nothing was loaded, so run the command again once it is closed", file.URL())
		}
	}
	return nil
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
