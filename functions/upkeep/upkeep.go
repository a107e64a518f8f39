// Package upkeep keeps a Delta table healthy with no other engine: it joins small data files, and
// deletes what is past the table's retention. Commands call a Table's methods, and the timer Tend.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// stepBytes is the data that one commit joins, which takes a function some seconds.
	stepBytes = 512 << 20
	// maxConflicts is how many steps in a row may lose their files to other commits.
	maxConflicts = 3
)

// Table is a Delta table, and what is known of the flows that write to it.
type Table struct {
	set    *flow.Set
	delta  *delta.Table
	folder store.Folder
	// flows are those of the set that have the table.
	flows []*flow.Flow
}

// Open finds the table at a URL. It need not belong to any of the set's flows.
func Open(ctx context.Context, set *flow.Set, url string) (*Table, error) {
	for _, f := range set.Blocked {
		// Its settings may forbid what the others allow.
		if slices.ContainsFunc(f.Targets(), func(t *config.Flow) bool {
			return t.Table.URL != "" && config.RealPlace(t.Table.URL) == config.RealPlace(url)
		}) {
			return nil, fmt.Errorf("%s is left as it is while flow %s, which writes to it, is blocked: %s", url, f.Name, f.Unread.Error())
		}
	}
	t := &Table{set: set, flows: set.Writers(url)}
	var err error
	if t.delta, t.folder, err = set.Delta(ctx, url); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) registers() bool {
	return slices.ContainsFunc(t.flows, func(f *flow.Flow) bool { return kinds.Describe(f.Flow).InPlace })
}

// Compaction is what was joined, in all steps together.
type Compaction struct {
	// Version is the table's afterwards.
	Version int64 `json:"table_version"`
	Commits int   `json:"commits"`
	Removed int   `json:"files_removed"`
	Added   int   `json:"files_added"`
}

// Compact joins all small files, in as many commits as that takes. After an error it returns what was done.
func (t *Table) Compact(ctx context.Context, dryRun bool) (Compaction, error) {
	if !dryRun {
		defer publish.Refresh(ctx, t.set, t.folder.URL(""))
		done, _, err := t.compact(ctx, false, nil, func() bool { return false })
		return done, err
	}
	s, step, err := t.choose(ctx, delta.Choice{})
	if err != nil {
		return Compaction{}, err
	}
	plan := Compaction{Version: s.Version(), Added: len(step.Groups)}
	for _, group := range step.Groups {
		plan.Removed += len(group)
	}
	return plan, nil
}

func (t *Table) choose(ctx context.Context, c delta.Choice) (*delta.Snapshot, delta.Step, error) {
	s, err := t.delta.Snapshot(ctx)
	if err != nil {
		return nil, delta.Step{}, err
	}
	if t.registers() || s.Registered() && !t.loadedByConfiguredFlow() {
		return nil, delta.Step{}, fmt.Errorf("%s has files that were registered where they lie, and register cannot go on once files have been removed: "+
			"compact it only after its flow has changed from register to a source", t.folder.URL(""))
	}
	step, err := s.SmallFiles(ctx, c)
	return s, step, err
}

func (t *Table) loadedByConfiguredFlow() bool { return len(t.flows) > 0 && t.flows[0].Source != nil }

// compact takes steps until there is nothing left to join, which it reports, or until it is stopped.
func (t *Table) compact(ctx context.Context, ifItPays bool, limits *flow.Limits, stop func() bool) (all Compaction, finished bool, err error) {
	for conflicts := 0; ; {
		s, step, err := t.choose(ctx, delta.Choice{IfItPays: ifItPays, Bytes: stepBytes})
		if err != nil {
			return all, false, err
		}
		all.Version = s.Version()
		if len(step.Groups) == 0 {
			return all, true, nil
		}
		done, err := t.join(ctx, s, step.Groups, limits)
		if conflicts++; errors.Is(err, delta.ErrConflict) && conflicts < maxConflicts {
			continue
		}
		if err != nil {
			return all, false, err
		}
		all, conflicts = Compaction{done.Version, all.Commits + 1, all.Removed + done.Removed, all.Added + done.Added}, 0
		if err := t.delta.Checkpoint(ctx); err != nil {
			t.set.Log.WarnContext(ctx, "the checkpoint is left for a later commit", "error", err.Error())
		}
		// Unless another commit came between, the log need not be read again to find nothing.
		nothingLeft := step.Last && done.Version == s.Version()+1
		// Files that grow past the size of one when they are written again would be joined for ever.
		if finished := nothingLeft || done.Added >= done.Removed; finished || stop() {
			return all, finished, nil
		}
	}
}

// join takes the memory of a large file, if it shares the process with loads.
func (t *Table) join(ctx context.Context, s *delta.Snapshot, groups [][]delta.File, limits *flow.Limits) (delta.Compacted, error) {
	if err := t.set.Probe(ctx, t.folder); err != nil {
		return delta.Compacted{}, err
	}
	var budget delta.Budget
	if limits != nil {
		release, err := limits.Admit(ctx, math.MaxInt64)
		if err != nil {
			return delta.Compacted{}, err
		}
		defer release()
		budget.Workers, budget.Memory = limits.Budget()
	}
	return t.delta.Compact(ctx, s, groups, budget)
}

// loadWork is the work area that the command load keeps below a table.
const loadWork = "_lakedrop"

// Vacuum deletes what is past the table's retention. It fills in what the options need to know of
// the flows. Orphans are spared, which it reports, unless a work area of the table is known.
func (t *Table) Vacuum(ctx context.Context, o delta.VacuumOptions) (_ delta.Vacuumed, sparedOrphans bool, err error) {
	var works []store.Folder
	for _, err := range t.folder.Sub(loadWork).List(ctx, store.ListOptions{}) {
		if err != nil {
			return delta.Vacuumed{}, false, err
		}
		works = append(works, t.folder.Sub(loadWork))
		break
	}
	if len(t.flows) > 0 {
		works = append(works, t.set.Work())
	}
	o.Registers = t.registers()
	if len(works) > 0 {
		o.Waiting = func(ctx context.Context) (all []string, err error) {
			for _, work := range works {
				keys, err := ledger.WaitingFiles(ctx, work)
				if err != nil {
					return nil, err
				}
				all = append(all, keys...)
			}
			return all, nil
		}
	}
	done, err := t.vacuumWithIceberg(ctx, o)
	return done, len(works) == 0, err
}
