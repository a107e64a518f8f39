package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const mergeOperation = "MERGE"

// ErrKeyTwice means that the table has several rows for a key that a merge would change.
var ErrKeyTwice = merge.ErrKeyTwice

// Merge is the staged rows of one change file.
type Merge struct {
	schema.Changes
	// Layout is the table's that Files were staged for, which Admit has accepted.
	Layout schema.Layout
	Files  []schema.DataFile
	// Arrival is kept as the origin of the inserted and updated rows.
	Arrival string
	// Outranks, unless nil, says whether the table's rows of an origin win where sequences are equal.
	// It is called from any goroutine.
	Outranks func(origin string) (bool, error)
	// Past lets a late change give its values to rows from before their columns.
	Past Past
	// Remember, unless zero, is how long the table's marks are kept.
	Remember time.Duration
	// Once makes the merge fail with ErrConflict where it would have to do the work of an earlier try again.
	Once bool
}

// Past tells which columns the merges so far could speak of.
type Past = merge.Past

// Merged is what a merge does.
type Merged struct {
	merge.Counts
	// Marked says that it leaves marks.
	Marked bool
	// Refusal, unless empty, says why the rows cannot go into the table. Unsure, unless empty, names a column
	// with a value that a record has left out. The change is then as it was.
	Refusal, Unsure string
}

// mergePlan is a merge's part in a change. It is kept for the next try.
type mergePlan struct {
	Merged
	on *Snapshot
	// matched has the keys of the data files that hold a key of the change file.
	matched     map[string]merge.Match
	adds        []addition
	removes     []File
	changeFiles []schema.DataFile
	// copied, written, updated and deleted count the table's rows.
	copied, written, updated, deleted int64
	marks                             marksPlan
}

// Merge inserts, updates and deletes rows by key. Statistics and partitions rule out data files, the
// key columns of the others are read, and only those with a match are written again. A change takes one
// merge, and no other rows. After a lost race the work is used again, unless the winner has touched its keys or files.
func (c *Change) Merge(ctx context.Context, m Merge) (Merged, error) {
	job, err := c.mergeJob(ctx, m)
	if err != nil {
		return Merged{}, err
	}
	plan := c.scratch.merge
	if plan == nil || m.History || m.Restart || !c.stillHolds(ctx, plan, job) {
		if m.Once {
			return Merged{}, ErrConflict
		}
		plan, err = c.planMerge(ctx, job, m)
	}
	if refusal, refused := errors.AsType[*merge.Refusal](err); refused {
		return Merged{Refusal: refusal.Reason}, nil
	}
	if err != nil {
		return Merged{}, err
	}
	if plan.Unsure != "" {
		return Merged{Unsure: plan.Unsure}, nil
	}
	plan.on, c.scratch.merge = c.on, plan
	c.adds, c.removes, c.changeFiles, c.rewrites = slices.Clone(plan.adds), slices.Clone(plan.removes), slices.Clone(plan.changeFiles), true
	c.describeMerge(m, plan)
	if m.Restart {
		c.forget(0, c.on.version)
	}
	return plan.Merged, c.nameMarks(plan.marks)
}

func (c *Change) mergeJob(ctx context.Context, m Merge) (merge.Job, error) {
	data, err := c.data(RewriteRows)
	if err != nil {
		return merge.Job{}, err
	}
	if c.dryRun || c.current == nil || len(c.adds)+len(c.removes)+len(c.restores) > 0 {
		return merge.Job{}, errors.New("a merge needs a change of its own, which has admitted its layout and is no dry run")
	}
	job := merge.Job{
		Table: data, StagedFor: m.Layout.Fields, Keeps: m.Keeps, History: m.History, Incidental: m.Incidental,
		Arrival: m.Arrival, Outranks: m.Outranks, Apart: c.feedsChanges(), Derived: m.Derived, Past: m.Past,
	}
	if job.Keys, job.Sequence, err = mergeFields(data.Layout.Fields, m.Changes); err != nil {
		return job, c.on.log.refusal(err)
	}
	for _, f := range data.Layout.Fields {
		if slices.Contains(m.Lacks, f.Name) || schema.Index(m.Layout.Fields, f.Name) < 0 {
			job.Lacks = append(job.Lacks, f.Name)
		}
	}
	switch {
	case m.Snapshot != "":
		var problem value.Problem
		if job.Snapshot, problem = value.Parse(job.Sequence[0].Type, m.Snapshot); problem != "" {
			return job, fmt.Errorf("the time of the snapshot %s", problem)
		}
		job.Outranks = nil
	case len(job.Sequence) > 0 && m.Restart:
		job.Memory = &merge.Memory{}
	case len(job.Sequence) > 0:
		job.Memory, err = c.on.memory(ctx, shapeOf(job))
	}
	for _, f := range m.Files {
		job.Changes = append(job.Changes, rewrite.Pick{Source: rewrite.Source{DataFile: f}})
	}
	return job, c.on.log.refusal(err)
}

// mergeFields gives the keys in the table's order, so that their marks do not depend on how a flow lists them.
func mergeFields(fields columns, changes schema.Changes) (keys, sequence columns, err error) {
	if keys, err = fieldsNamed(fields, changes.Keys); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(keys, func(a, b schema.Field) int { return schema.Index(fields, a.Name) - schema.Index(fields, b.Name) })
	sequence, err = fieldsNamed(fields, changes.SequenceBy)
	return keys, sequence, err
}

func fieldsNamed(fields columns, names []string) (named columns, err error) {
	for _, name := range names {
		i := schema.Index(fields, name)
		if i < 0 || fields[i].Type.Nested() {
			return nil, fmt.Errorf("it has no column %s to merge by", name)
		}
		named = append(named, fields[i])
	}
	return named, nil
}

// targets makes a merge job's list of data files from those that among accepts, and notes each one in listed.
func (l log) targets(keys []schema.Field, among func(wanted func(File) bool) ([]File, error), listed map[string]File) merge.Targets {
	return func(wanted func([]rewrite.Range) bool) ([]rewrite.Source, error) {
		ranges := rangesOf(keys)
		files, err := among(func(f File) bool { return wanted(ranges(f)) })
		sources := make([]rewrite.Source, len(files))
		for i := 0; i < len(files) && err == nil; i++ {
			listed[files[i].Key] = files[i]
			sources[i], err = l.source(files[i])
		}
		return sources, err
	}
}

// liveTargets is targets for all of the table.
func (c *Change) liveTargets(ctx context.Context, keys []schema.Field, listed map[string]File) merge.Targets {
	return c.on.log.targets(keys, func(wanted func(File) bool) ([]File, error) {
		if c.Snapshot() == nil {
			return nil, nil
		}
		return c.on.Live(ctx, wanted)
	}, listed)
}

func (c *Change) planMerge(ctx context.Context, job merge.Job, m Merge) (*mergePlan, error) {
	listed := map[string]File{}
	job.Targets = c.liveTargets(ctx, job.Keys, listed)
	if m.Restart {
		job.Targets = func(func([]rewrite.Range) bool) ([]rewrite.Source, error) { return nil, nil }
	}
	result, err := merge.Run(ctx, job)
	c.scratch.wroteMarks(result.Marks)
	for _, f := range slices.Concat(result.Files, result.UpdateFiles) {
		c.scratch.wrote(f.Key)
	}
	for _, made := range result.Copies {
		for _, f := range made.Outputs {
			c.scratch.wrote(f.Key)
		}
	}
	if err != nil {
		return nil, err
	}
	plan := &mergePlan{Merged: Merged{Counts: result.Counts, Marked: len(result.Marks) > 0, Unsure: result.Unsure}, matched: result.Matches}
	if plan.Unsure != "" {
		return plan, nil
	}
	if plan.marks, err = c.planMarks(ctx, job, result.Marks, m.Remember); err != nil {
		return nil, err
	}
	if m.Restart && c.Snapshot() != nil {
		if plan.removes, err = c.on.Live(ctx, func(File) bool { return true }); err != nil {
			return nil, err
		}
		plan.deleted = tallyOf(plan.removes).rows
		plan.Deleted += plan.deleted
	}
	return plan, c.planRows(ctx, plan, job, result, listed)
}

// planRows writes again the files that lose rows, and feeds all that changes.
func (c *Change) planRows(ctx context.Context, plan *mergePlan, job merge.Job, result merge.Result, listed map[string]File) error {
	var jobs []rewrite.Job
	feed := func(source rewrite.Source, rows *rewrite.Rows, kind string) {
		if c.feedsChanges() && (rows == nil || !rows.IsEmpty()) {
			jobs = append(jobs, rewrite.Job{Picks: []rewrite.Pick{{Source: source, Only: rows}}, Change: kind})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(result.Matches)) {
		match, f := result.Matches[key], listed[key]
		leaving := roaring.Or(match.Updated, match.Deleted)
		if leaving.IsEmpty() {
			continue
		}
		source, err := c.on.log.source(f)
		if err != nil {
			return err
		}
		f.fed = true
		plan.removes = append(plan.removes, f)
		rest := rewrite.Job{Picks: []rewrite.Pick{{Source: source, Without: leaving}}}
		if made, found := result.Copies[key]; found && made.Without.Equals(leaving) {
			plan.take(rest, made.Outputs)
		} else {
			jobs = append(jobs, rest)
		}
		plan.updated, plan.deleted = plan.updated+int64(match.Updated.GetCardinality()), plan.deleted+int64(match.Deleted.GetCardinality())
		feed(source, match.Updated, rewrite.Preimage)
		feed(source, match.Deleted, rewrite.Delete)
	}
	for i, f := range slices.Concat(result.Files, result.UpdateFiles) {
		kind := rewrite.Insert
		if i >= len(result.Files) {
			kind = rewrite.Postimage
		}
		plan.adds = append(plan.adds, addition{DataFile: f, tags: map[string]*string{arrivalTag: &job.Arrival}, fed: true})
		plan.written += f.Rows
		feed(rewrite.Source{DataFile: f}, nil, kind)
	}
	outputs, err := c.scratch.copy(ctx, job.Table, jobs)
	for i, files := range outputs {
		plan.take(jobs[i], files)
	}
	return err
}

func (p *mergePlan) take(job rewrite.Job, outputs []rewrite.Output) {
	for _, output := range outputs {
		if job.Change != "" {
			p.changeFiles = append(p.changeFiles, output.DataFile)
			continue
		}
		add := carried(output)
		add.tags[keptOfTag] = new(OriginOfKey(job.Picks[0].Key))
		p.adds, p.copied = append(p.adds, add), p.copied+output.Rows
	}
}

// stillHolds reports whether the commits since a plan certainly left its keys, its files and the marks alone.
func (c *Change) stillHolds(ctx context.Context, plan *mergePlan, job merge.Job) bool {
	if plan.on.version < 0 || plan.on.version > c.on.version || c.on.version-plan.on.version > maxEntriesToCheck {
		return false
	}
	var added []File
	for version := plan.on.version + 1; version <= c.on.version; version++ {
		e, err := c.on.Entry(ctx, version)
		if err != nil || e.Redefines || movesMarks(e) || slices.ContainsFunc(e.Removes, func(f File) bool { return plan.matched[f.Key].Updated != nil }) {
			return false
		}
		added = append(added, e.Adds...)
	}
	if len(added) > 0 {
		job.Targets = c.on.log.targets(job.Keys, func(wanted func(File) bool) ([]File, error) {
			return slices.DeleteFunc(added, func(f File) bool { return !wanted(f) }), nil
		}, map[string]File{})
		if matches, err := merge.Probe(ctx, job); err != nil || len(matches) > 0 {
			return false
		}
	}
	return plan.on.stands(ctx)
}

func (c *Change) describeMerge(m Merge, plan *mergePlan) {
	predicates := make([]string, len(m.Keys))
	for i, key := range m.Keys {
		predicates[i] = fmt.Sprintf("(target.%s = source.%s)", key, key)
	}
	predicate, _ := json.Marshal(predicates) // Strings always encode.
	c.Name(mergeOperation, map[string]string{
		"predicate": string(predicate), "matchedPredicates": `[{"actionType":"delete"},{"actionType":"update"}]`,
		"notMatchedPredicates": `[{"actionType":"insert"}]`, "notMatchedBySourcePredicates": "[]",
	})
	c.counts = map[string]int64{
		"numTargetRowsCopied": plan.copied, "numOutputRows": plan.copied + plan.written,
		"numTargetFilesAdded": int64(len(plan.adds)), "numTargetFilesRemoved": int64(len(plan.removes)),
		"numTargetChangeFilesAdded": int64(len(plan.changeFiles)),
		"numTargetRowsInserted":     plan.written - plan.updated, "numTargetRowsUpdated": plan.updated, "numTargetRowsDeleted": plan.deleted,
	}
}
