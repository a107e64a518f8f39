// Package publish makes a Delta table known to other engines: it has the Iceberg metadata follow the log, and then
// the entries in catalogs. It runs after a commit, which never waits for it, and again by the timer.
// A failure fails no file. It is logged, and noted for status.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// The next commit may be waiting, so after one the mirror and the catalogs get little time. What fails is
	// then left to the timer for a while.
	hurriedMirror  = 20 * time.Second
	hurriedCatalog = 3 * time.Second
	rest           = 5 * time.Minute
	// catalogTime is the limit at other times.
	catalogTime = 30 * time.Second

	// Iceberg is the What of the metadata.
	Iceberg = "iceberg"
)

var errUnlinked = fmt.Errorf("%w: this function was built without Iceberg: pack it again with this configuration", iceberg.ErrStopped)

// AfterCommit publishes what this process has committed to the flow's table. If that is nothing, it makes no request.
func AfterCommit(ctx context.Context, f *flow.Flow) {
	if f.Table == nil || ctx.Err() != nil {
		return
	}
	table, folder, err := f.Set.Delta(ctx, f.Table.URL)
	if err != nil || table.Known() == nil {
		return
	}
	// No timer follows a flow that is given its files by hand.
	r := round{set: f.Set, flow: f, folder: folder, on: table.Known(), hurried: f.InboxURL() != ""}
	r.note(ctx, r.run(ctx))
}

// Refresh publishes the newest version of the table at a URL, for each flow that has it, and trusts nothing that it has seen before.
func Refresh(ctx context.Context, set *flow.Set, url string) {
	table, folder, err := set.Delta(ctx, url)
	if err != nil || ctx.Err() != nil {
		return
	}
	s := table.Known()
	if !slices.ContainsFunc(set.Writers(url), (*flow.Flow).Publishes) && (s == nil || !s.WritesFieldIDs()) {
		return
	}
	// A log that cannot be read is for those who load the table to report.
	if s, _ = table.Snapshot(ctx); s != nil {
		refresh(ctx, round{set: set, folder: folder, on: s, thorough: true})
	}
}

// ErrBehind means that a vacuum has to wait.
var ErrBehind = errors.New("no file is deleted while readers of Iceberg may still be led to it")

// BeforeVacuum sees to it that no Iceberg snapshot names a file that is past the retention of a Delta snapshot.
func BeforeVacuum(ctx context.Context, set *flow.Set, folder store.Folder, s *delta.Snapshot) error {
	for _, o := range refresh(ctx, round{set: set, folder: folder, on: s, thorough: true, anyMetadata: true}) {
		if o.err != nil && o.iceberg && !errors.Is(o.err, catalog.ErrTaken) {
			return fmt.Errorf("%w: %s: %w", ErrBehind, o.what, o.err)
		}
	}
	return nil
}

func refresh(ctx context.Context, r round) (all []outcome) {
	flows := r.set.Writers(r.folder.URL(""))
	if len(flows) == 0 {
		flows = []*flow.Flow{nil}
	}
	for _, r.flow = range flows {
		outcomes := r.run(ctx)
		r.note(ctx, outcomes)
		all = append(all, outcomes...)
	}
	return all
}

// round publishes one snapshot for one flow, or for none.
type round struct {
	set    *flow.Set
	flow   *flow.Flow
	folder store.Folder
	on     *delta.Snapshot
	// anyMetadata looks for Iceberg metadata although neither the flow nor the table speaks of any.
	hurried, thorough, anyMetadata bool
}

// outcome is what came of the mirror, or of one catalog.
type outcome struct {
	what string
	err  error
	// iceberg says that it leads readers to Iceberg snapshots, and news that the note may say something else of it.
	iceberg, news bool
}

// progress is what a process keeps of the mirror, or of one catalog.
type progress struct {
	once sync.Once
	turn *semaphore.Weighted
	// failed is when the last try failed, in nanoseconds since 1970, or zero.
	failed  atomic.Int64
	catalog catalog.Catalog
	// entered is what the catalog was last told.
	entered string
}

// attempt runs do, unless it is resting after a failure. It reports whether it has.
func (r round) attempt(ctx context.Context, key string, o outcome, limit time.Duration, do func(context.Context, *progress) error) (_ outcome, tried bool) {
	p := delta.Memo[progress](r.on, key)
	if r.hurried && time.Since(time.Unix(0, p.failed.Load())) < rest {
		return o, false
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	if o.err = flow.Catch(func() error { return do(ctx, p) }); o.err == nil {
		o.news = p.failed.Swap(0) != 0
	} else {
		o.news = true
		p.failed.Store(time.Now().UnixNano())
	}
	return o, true
}

func (r round) run(ctx context.Context) (outcomes []outcome) {
	t := catalog.Table{Location: r.folder.Portable(), Delta: r.on, Work: r.set.Work(), Mirrored: r.flow != nil && r.flow.Table.Iceberg}
	// Metadata that is there is kept up to date by whoever can, as after a load by hand.
	if t.Mirrored || iceberg.Linked() != nil && (r.anyMetadata || r.on.WritesFieldIDs()) {
		var limit time.Duration
		if r.hurried {
			limit = hurriedMirror
		}
		o, tried := r.attempt(ctx, Iceberg, outcome{what: Iceberg, iceberg: true}, limit, func(ctx context.Context, _ *progress) (err error) {
			if iceberg.Linked() == nil {
				return errUnlinked
			}
			t.Iceberg, err = iceberg.Linked().Follow(ctx, r.folder, r.on, iceberg.Options{Create: t.Mirrored, Thorough: r.thorough})
			return err
		})
		if tried {
			outcomes = append(outcomes, o)
		}
	}
	if r.flow == nil {
		return outcomes
	}
	if !t.Mirrored {
		t.Iceberg = nil
	}
	var mu sync.Mutex
	var catalogs sync.WaitGroup
	for i, settings := range r.flow.Catalog {
		catalogs.Go(func() {
			if o, tried := r.enter(ctx, fmt.Sprint(r.flow.Name, "/", i), settings, t); tried {
				mu.Lock()
				defer mu.Unlock()
				outcomes = append(outcomes, o)
			}
		})
	}
	catalogs.Wait()
	return outcomes
}

func (r round) enter(ctx context.Context, key string, settings config.Catalog, t catalog.Table) (outcome, bool) {
	limit := catalogTime
	if r.hurried {
		limit = hurriedCatalog
	}
	fields, partitionBy := t.Delta.Schema()
	wanted := fmt.Sprint(partitionBy)
	for _, f := range fields {
		wanted += "\x00" + f.Name + "\x00" + f.Type.String()
	}
	if t.Iceberg != nil {
		wanted += t.Iceberg.UUID + t.Iceberg.URL
	}
	o := outcome{what: settings.String(), iceberg: t.Mirrored && settings.Type != config.Unity}
	return r.attempt(ctx, key, o, limit, func(limited context.Context, p *progress) (err error) {
		p.once.Do(func() { p.turn = semaphore.NewWeighted(1) })
		if err := p.turn.Acquire(limited, 1); err != nil {
			return fmt.Errorf("an earlier request to the catalog has not ended: %w", err)
		}
		defer p.turn.Release(1)
		if p.entered == wanted && !r.thorough {
			return nil
		}
		if p.catalog == nil {
			if p.catalog, err = catalog.Open(limited, settings, settingsFor(r.set.Settings(), r.folder)); err != nil {
				return err
			}
		}
		if p.entered, err = "", p.catalog.Sync(limited, t); err == nil {
			p.entered = wanted
		}
		return err
	})
}

func settingsFor(all []store.Settings, table store.Folder) store.Settings {
	return store.NewResolver(nil, all).SettingsFor(table.Location())
}
