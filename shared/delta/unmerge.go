package delta

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// ErrBuiltOn means that a later commit has changed what a merge did, so that it cannot be taken back.
var ErrBuiltOn = errors.New("a later commit has changed or rewritten the rows of its keys")

// UndoMerge takes out the rows that an arrival's merges inserted and updated, and brings back those that
// they updated and deleted, also after lakedrop's compaction. versions are their commits. Of m it needs all but Files.
// It fails with ErrBuiltOn, ErrGone or ErrCleanedUp where the right result cannot be had.
func (c *Change) UndoMerge(ctx context.Context, m Merge, versions []int64) (removed, restored int64, err error) {
	if m.History {
		// A key has a row for each of its versions.
		m.Keys = slices.Concat(m.Keys, m.SequenceBy)
	}
	m.Layout, m.Keys = m.Layout.Following(c.fields()), schema.PresentNames(c.columns, m.Keys)
	if reason, err := c.fit(m.Layout, false); err != nil || reason != "" {
		return 0, 0, errors.Join(err, asReason(ErrGone, reason))
	}
	data, err := c.data(RewriteRows)
	if err != nil {
		return 0, 0, err
	}
	u := unmerge{Change: c, data: data, arrival: m.Arrival}
	if u.keys, err = fieldsNamed(data.Layout.Fields, m.Keys); err != nil {
		return 0, 0, c.on.log.refusal(err)
	}
	for _, version := range versions {
		if err := u.read(ctx, version); err != nil {
			return 0, 0, asGone(err)
		}
	}
	holding, err := c.on.Labelled(ctx, ByOrigin(), m.Arrival)
	if err != nil {
		return 0, 0, err
	}
	if err := u.checkKeysAreFree(ctx); err != nil {
		return 0, 0, err
	}
	if removed, err = c.RemoveRows(ctx, holding, u.isOwn); err != nil {
		return 0, 0, err
	}
	if removed != u.written {
		return 0, 0, ErrBuiltOn
	}
	for _, p := range u.dropped {
		restored += int64(p.rows.GetCardinality())
	}
	for _, version := range versions {
		c.forget(version, version)
	}
	c.Name("RESTORE", nil)
	return removed, restored, asGone(c.restorePortions(ctx, u.dropped))
}

func asReason(class error, reason string) error {
	if reason == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", class, reason)
}

// unmerge is what an arrival's merges did.
type unmerge struct {
	*Change
	data    rewrite.Table
	arrival string
	keys    []schema.Field
	// written counts the arrival's rows that should be in the table, and dropped are the others' that it took out.
	written int64
	dropped []portion
}

func (u *unmerge) isOwn(origin string) bool { return origin == u.arrival }

func (u *unmerge) read(ctx context.Context, version int64) error {
	e, err := u.on.Entry(ctx, version)
	if err != nil {
		return err
	}
	if !e.Ours || e.Operation != mergeOperation {
		return fmt.Errorf("%w: version %d is no merge of lakedrop's", ErrCleanedUp, version)
	}
	kept := map[string][]rewrite.Source{}
	for _, f := range e.Adds {
		if of := valueOf(f.action.Tags[keptOfTag]); of != "" {
			kept[of] = append(kept[of], rewrite.Source{DataFile: f.DataFile})
		} else if u.isOwn(f.Origins()[0].Name) {
			u.written += f.Rows
		}
	}
	dropped, own := make([]portion, len(e.Removes)), make([]uint64, len(e.Removes))
	err = u.data.Each(ctx, len(e.Removes), func(ctx context.Context, i int) error {
		f := e.Removes[i]
		if f.RemovedAt.Before(u.on.RetainedSince(time.Now())) {
			return asReason(ErrGone, "it is past the table's delta.deletedFileRetentionDuration")
		}
		source, err := u.on.log.source(f)
		if err != nil {
			return err
		}
		rows, err := merge.Dropped(ctx, u.data, u.keys, source, kept[OriginOfKey(f.Key)])
		if err != nil {
			return err
		}
		dropped[i] = portion{f, roaring.AndNot(rows, source.RowsOf(u.isOwn))}
		own[i] = rows.GetCardinality() - dropped[i].rows.GetCardinality()
		return nil
	})
	if err != nil {
		return err
	}
	for i, p := range dropped {
		u.written -= int64(own[i])
		if !p.rows.IsEmpty() {
			u.dropped = append(u.dropped, p)
		}
	}
	return nil
}

// checkKeysAreFree makes sure that no row but the arrival's own has a key that is to come back.
func (u *unmerge) checkKeysAreFree(ctx context.Context) error {
	listed := map[string]File{}
	job := merge.Job{Table: u.data, Keys: u.keys, Targets: u.liveTargets(ctx, u.keys, listed)}
	for _, p := range u.dropped {
		source, err := u.on.log.source(p.file)
		if err != nil {
			return err
		}
		job.Changes = append(job.Changes, rewrite.Pick{Source: source, Only: p.rows})
	}
	matches, err := merge.Probe(ctx, job)
	if errors.Is(err, ErrKeyTwice) {
		return ErrBuiltOn
	}
	if err != nil {
		return err
	}
	for key, match := range matches {
		source, err := u.on.log.source(listed[key])
		if err != nil {
			return err
		}
		if !roaring.AndNot(match.Updated, source.RowsOf(u.isOwn)).IsEmpty() {
			return ErrBuiltOn
		}
	}
	return nil
}
