package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Load takes the files through a flow, afresh if they have been through before. It returns what
// became of those that finished, in the order given, or for a merge in that of their turns. said is what a command has said of them.
func (r *Runner) Load(ctx context.Context, f *flow.Flow, files []ledger.File, said ledger.Given) ([]ledger.Entry, error) {
	if err := r.checkClosed(ctx, files); err != nil {
		return nil, err
	}
	return r.load(ctx, f, files, said)
}

func (r *Runner) load(ctx context.Context, f *flow.Flow, files []ledger.File, said ledger.Given) ([]ledger.Entry, error) {
	if inTurn := deltalog.InTurn(f, files); len(inTurn) > 1 {
		return r.loadInTurn(ctx, f, inTurn, said)
	}
	var starts []start
	var parts []ledger.File
	// Taken one by one, each would replace the one before.
	if mode := f.Loading().Mode; len(files) > 1 && (mode == config.Replace || mode == config.ReplacePartitions) && !f.Decided.With(said.Accept...).Has(question.Manifest) {
		var whole ledger.File
		if whole, parts = upload.Together(files); len(parts) > config.MaxParts {
			return nil, &config.Error{Message: fmt.Sprintf("%d files are past the limit of %d parts in one delivery", len(parts), config.MaxParts)}
		}
		files = []ledger.File{whole}
	}
	r.queue.lineUp(f, files)
	given := map[ledger.ID]bool{}
	for _, file := range files {
		if given[file.ID()] {
			continue
		}
		given[file.ID()] = true
		starts = append(starts, start{file.ID(), func(ctx context.Context) (ledger.Key, error) {
			key, err := upload.File(ctx, f, file, said, parts...)
			if err == nil && key.ID == "" {
				err = fmt.Errorf("%s changed while it was being read", file.URL())
			}
			return key, err
		}})
	}
	entries, err := r.follow(ctx, f, starts)
	if err != nil || f.Source != nil {
		return entries, err
	}
	// A flow without a source has no timer to sweep for it.
	if table, err := r.Set.Folder(ctx, f.Table.URL); err == nil {
		f.Warn(ctx, "temporary files remain", errors.Join(
			table.RemoveAbandonedDrafts(ctx, store.TempDir), r.Set.Work().RemoveAbandonedDrafts(ctx, store.TempDir)))
	}
	return entries, nil
}

// loadInTurn takes files one by one, and stops at a rejected one, for which the others would wait.
func (r *Runner) loadInTurn(ctx context.Context, f *flow.Flow, files []ledger.File, said ledger.Given) (all []ledger.Entry, _ error) {
	files = slices.CompactFunc(files, func(a, b ledger.File) bool { return a.ID() == b.ID() })
	for i, file := range files {
		entries, err := r.load(ctx, f, files[i:i+1], said)
		all = append(all, entries...)
		if err != nil {
			return all, err
		}
		if i < len(files)-1 && len(entries) > 0 && entries[0].Outcome == ledger.Reject {
			return all, fmt.Errorf("%s was rejected, so the newer files from %s on were not read: mend or dismiss it, and load them again", file.URL(), files[i+1].URL())
		}
	}
	return all, nil
}

// Ask replays, undoes, reloads or dismisses an arrival. It returns what became of it, or would in a dry
// run. If there was nothing to do, it may say why. An id that the flow does not know is upload.ErrUnknownID.
func (r *Runner) Ask(ctx context.Context, f *flow.Flow, id ledger.ID, q upload.Request) (entry *ledger.Entry, moot string, err error) {
	if q.DryRun {
		answer, err := upload.Ask(ctx, f, id, q)
		return answer.Forecast, answer.Moot, err
	}
	for {
		var answer upload.Answer
		ask := func(ctx context.Context) (_ ledger.Key, err error) {
			answer, err = upload.Ask(ctx, f, id, q)
			return answer.Key, err
		}
		entries, err := r.follow(ctx, f, []start{{id, ask}})
		if len(entries) == 0 {
			return nil, answer.Moot, err
		}
		if err != nil || !answer.Earlier {
			return &entries[0], "", err
		}
	}
}

// Reload is upload.Reload, after which it applies the files that have waited for a rebuild.
func (r *Runner) Reload(ctx context.Context, f *flow.Flow, ids []ledger.ID, q upload.Request, each func(ledger.ID) bool) error {
	if err := upload.Reload(ctx, f, ids, q, each); err != nil || q.DryRun || f.Table == nil || !f.Table.InTurn() {
		return err
	}
	for waiting, err := range f.Ledger.Markers(ctx, ledger.Staged) {
		if err != nil {
			return err
		}
		r.queue.add(job{Task: dispatch.Task{Flow: f, Marker: waiting.Ref}})
	}
	return r.drain(ctx)
}

// start is an upload that no event has asked for.
type start struct {
	id  ledger.ID
	run func(context.Context) (ledger.Key, error)
}

// follow runs uploads and all that they lead to, and looks up how each ended.
func (r *Runner) follow(ctx context.Context, f *flow.Flow, starts []start) ([]ledger.Entry, error) {
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	keys := make([]ledger.Key, len(starts))
	for i, start := range starts {
		r.queue.add(job{Task: dispatch.Task{Flow: f}, given: start.id, run: func(ctx context.Context) (err error) {
			keys[i], err = start.run(ctx)
			return err
		}})
	}
	failure := r.drain(ctx)
	var entries []ledger.Entry
	for _, key := range keys {
		if key.ID == "" {
			continue
		}
		entry, err := r.outcome(ctx, f, key, failure == nil)
		if entry != nil {
			entries = append(entries, *entry)
		} else if failure == nil {
			failure = err
		}
	}
	return entries, failure
}

// takeUpOutputs queues the steps that a file waits for in a flow's outputs, and those by which they wake it.
func (r *Runner) takeUpOutputs(ctx context.Context, f *flow.Flow, id ledger.ID) error {
	if f.OutputFlows == nil {
		return nil
	}
	for _, own := range f.WithOutputs() {
		markers, err := own.Ledger.AllMarkers(ctx)
		if err != nil {
			return err
		}
		for _, waiting := range markers {
			if waiting.ID == id {
				r.queue.add(job{Task: dispatch.Task{Flow: own, Marker: waiting.Ref}})
			}
		}
	}
	return nil
}

// outcome returns the history of an attempt, or of the one that took its place. With finish it
// runs the steps that are missing, as they are when another process has taken the file into its commit.
func (r *Runner) outcome(ctx context.Context, f *flow.Flow, key ledger.Key, finish bool) (*ledger.Entry, error) {
	for ; ; key = key.Next() {
		entry, err := f.Ledger.History(ctx, key)
		if entry == nil && err == nil && finish {
			err = r.takeUpOutputs(ctx, f, key.ID)
		}
		for _, stage := range ledger.Stages() {
			if entry == nil && err == nil && finish {
				r.queue.add(job{Task: dispatch.Task{Flow: f, Marker: ledger.Ref{Stage: stage, Key: key}}})
				if err = r.drain(ctx); err == nil {
					entry, err = f.Ledger.History(ctx, key)
				}
			}
		}
		switch {
		case err != nil:
			return nil, err
		case entry == nil:
			if held, _ := deltalog.Held(ctx, f); held[key.ID].Reason != "" {
				return nil, fmt.Errorf("%s has not finished: %s. %s", key.ID, held[key.ID].Reason, held[key.ID].Remedy)
			}
			return nil, fmt.Errorf("%s has not finished: run the command again", key.ID)
		case entry.Outcome != ledger.Superseded:
			return entry, nil
		}
	}
}
