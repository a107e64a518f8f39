package publish

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// noteTime bounds the noting of a failure, which may come after the work's own deadline.
	noteTime = 2 * time.Second
	// patience is how long a failure may last and still be expected to pass.
	patience = time.Hour
)

// note logs the failures, and keeps them for status. After a commit that has gone as the last did, it makes no request.
func (r round) note(ctx context.Context, outcomes []outcome) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	for _, o := range outcomes {
		if o.err != nil {
			r.set.Log.WarnContext(ctx, o.what+" is behind the table", "table", r.folder.URL(""), "error", o.err.Error())
		}
	}
	if r.flow == nil || !r.flow.Publishes() || !r.thorough && !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.news }) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTime)
	defer cancel()
	noted, err := r.flow.Ledger.Unpublished(ctx)
	all := r.update(slices.Clone(noted), outcomes)
	if err == nil && !slices.Equal(all, noted) {
		err = r.flow.Ledger.NoteUnpublished(ctx, all)
	}
	r.flow.Warn(ctx, "what is behind the table could not be noted", err)
}

func (r round) update(all []ledger.Unpublished, outcomes []outcome) []ledger.Unpublished {
	for _, o := range outcomes {
		now := ledger.Unpublished{Table: r.flow.Table.URL, What: o.what, Since: time.Now().UTC()}
		if i := slices.IndexFunc(all, func(u ledger.Unpublished) bool { return u.Table == now.Table && u.What == now.What }); i >= 0 {
			now.Since = all[i].Since
			all = slices.Delete(all, i, i+1)
		}
		if o.err != nil {
			now.Error, now.Lasting = o.err.Error(), errors.Is(o.err, iceberg.ErrStopped) || catalog.Lasting(o.err)
			all = append(all, now)
		}
	}
	slices.SortFunc(all, func(a, b ledger.Unpublished) int { return strings.Compare(a.Table+a.What, b.Table+b.What) })
	return all
}

// Behind lists what is known to be behind the flow's table or those of its outputs, of what its configuration asks for today.
func Behind(ctx context.Context, f *flow.Flow) (ofOutputs []ledger.Unpublished, _ error) {
	for _, output := range f.OutputFlows {
		behind, err := Behind(ctx, output)
		if err != nil {
			return nil, err
		}
		ofOutputs = append(ofOutputs, behind...)
	}
	if f.Table != nil && f.Table.URL != "" && f.InboxURL() == "" && f.Parent == nil && !f.Publishes() {
		return stopped(ctx, f)
	}
	if !f.Publishes() {
		return ofOutputs, nil
	}
	noted, err := f.Ledger.Unpublished(ctx)
	return slices.DeleteFunc(noted, func(u ledger.Unpublished) bool {
		asked := u.What == Iceberg && f.Table.Iceberg || slices.ContainsFunc(f.Catalog, func(c config.Catalog) bool { return c.String() == u.What })
		return u.Table != f.Table.URL || !asked
	}), err
}

// stopped looks at the Iceberg metadata itself, for a flow that is given its files by hand: no timer keeps a note for that.
func stopped(ctx context.Context, f *flow.Flow) ([]ledger.Unpublished, error) {
	table, folder, err := f.Set.Delta(ctx, f.Table.URL)
	if err != nil || iceberg.Linked() == nil {
		return nil, err
	}
	s, _ := table.Snapshot(ctx) // A log that cannot be read is for those who load the table to report.
	if s == nil {
		return nil, nil
	}
	version, err := iceberg.Linked().Follow(ctx, folder, s, iceberg.Options{DryRun: true})
	if !errors.Is(err, iceberg.ErrStopped) {
		return nil, err
	}
	u := ledger.Unpublished{Table: f.Table.URL, What: Iceberg, Since: time.Now().UTC(), Error: err.Error(), Lasting: true}
	if version != nil && version.Current().Timestamp > 0 {
		u.Since = time.UnixMilli(version.Current().Timestamp).UTC()
	}
	return []ledger.Unpublished{u}, nil
}

// NeedsAction reports whether a failure will not pass by itself, or has had its time to.
func NeedsAction(u ledger.Unpublished, now time.Time) bool {
	return u.Lasting || now.Sub(u.Since) > patience
}
