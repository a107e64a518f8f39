package delta

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// quickestRewrite, in bytes a second, is more than a function achieves.
const quickestRewrite = 200 << 20

// Altered is what an alteration did.
type Altered struct {
	// Alteration leaves out what was so already.
	Alteration
	// Version is the table's afterwards.
	Version int64
	// Files and Rows count what was written again. Both are zero if only the metadata has changed.
	Files int
	Rows  int64
}

// Alter changes the table's columns in one commit, or not at all. Every value stays as it is, and so do the rows'
// Origins. Other commits go on meanwhile, and their files are then rewritten too. A value that cannot be kept
// is a [*value.InexactError].
func (t *Table) Alter(ctx context.Context, a Alteration, b Budget, dryRun bool) (done Altered, err error) {
	plan := func(c *Change) error {
		c.Limit(b)
		now, err := c.alter(ctx, a)
		// A try that finds nothing left to do may follow one that has landed.
		if c.empty() && len(done.Renames)+len(done.Types) > 0 {
			return err
		}
		done, done.Version = now, c.on.version
		return err
	}
	if dryRun {
		err = t.DryRun(ctx, plan)
		return done, err
	}
	version, err := t.Change(ctx, plan)
	done.Version = version
	return done, err
}

// rewritten is what the tries at an alteration have made of each data file, under one definition.
type rewritten struct {
	from, to string
	outputs  map[fileID][]rewrite.Output
}

func (c *Change) alter(ctx context.Context, a Alteration) (Altered, error) {
	if c.metadata == nil {
		return Altered{}, fmt.Errorf("%w at %s", ErrNoTable, c.on.log.table.URL(""))
	}
	r, err := c.altered(a)
	if err != nil || r.metadata == c.metadata {
		return Altered{}, err
	}
	c.definition = r.definition
	c.nameAlteration(r.done)
	done := Altered{Alteration: r.done}
	files, err := c.on.Live(ctx, func(File) bool { return true })
	if err != nil {
		return done, err
	}
	slices.Reverse(files)
	if err := r.checkPartitions(files); err != nil || !r.rewrites {
		return done, err
	}
	done.Files, done.Rows = len(files), tallyOf(files).rows
	c.rearranges, c.removes = true, files
	if c.dryRun {
		return done, c.tryValues(ctx, files, r.done.Types)
	}
	return done, c.rewriteAll(ctx, files)
}

func (c *Change) nameAlteration(done Alteration) {
	operation, parameters := "RENAME COLUMN", map[string]string{}
	for _, rename := range done.Renames {
		parameters["oldColumnPath"], parameters["newColumnPath"] = rename.Path, rename.To
	}
	for _, change := range done.Types {
		operation, parameters[change.Path] = "CHANGE COLUMN", change.To.String()
	}
	c.Name(operation, parameters)
}

// checkPartitions refuses a type under which a partition would be spelled in another way, and so be taken for a new one.
func (r *redefinition) checkPartitions(files []File) error {
	for _, change := range r.done.Types {
		place, _ := schema.Locate(r.columns, change.Path)
		if !slices.Contains(r.partitionBy(), place.Column.Name) || change.To.Kind == schema.String {
			continue
		}
		field := editFields(columns{*place.Column}, func(f *schema.Field) {
			if !r.mapped() {
				withoutMapping(f)
			}
		})[0]
		for _, f := range files {
			text, _ := f.PartitionValue(field)
			was, _ := value.PartitionValue(change.From, valueOf(text))
			if now, err := value.PartitionValue(change.To, valueOf(text)); err != nil || valueOf(now) != valueOf(was) {
				return unalterable("it is partitioned by %s, whose values the type %s would not spell as they are", change.Path, change.To)
			}
		}
	}
	return nil
}

// tryValues reads the columns whose new type may not hold all that they have.
func (c *Change) tryValues(ctx context.Context, files []File, changes []schema.Retype) error {
	data, err := c.data(Rearrange)
	if err != nil {
		return err
	}
	fields := slices.DeleteFunc(slices.Clone(data.Layout.Fields), func(f schema.Field) bool {
		return !slices.ContainsFunc(changes, func(change schema.Retype) bool {
			_, inside := schema.Locate(columns{f}, change.Path)
			return inside && !schema.Holds(change.To, change.From)
		})
	})
	return data.Each(ctx, len(files), func(ctx context.Context, i int) error {
		source, err := c.on.log.source(files[i])
		if err != nil || len(fields) == 0 {
			return err
		}
		return data.Scan(ctx, source, fields, func(*rewrite.Reader, *column.Batch) error { return nil })
	})
}

// rewriteAll writes each file again in the change's columns, unless an earlier try has.
func (c *Change) rewriteAll(ctx context.Context, files []File) error {
	data, err := c.data(Rearrange)
	if err != nil {
		return err
	}
	work := &c.scratch.rewritten
	from, to := c.on.metadata.ID+c.on.metadata.Schema, fmt.Sprint(c.metadata.Schema, c.metadata.PartitionBy, c.metadata.Configuration, *c.protocol)
	if work.from != from || work.to != to {
		*work = rewritten{from, to, map[fileID][]rewrite.Output{}}
	}
	var jobs []rewrite.Job
	var ids []fileID
	for _, f := range files {
		id := c.on.log.identify(f.action)
		if _, done := work.outputs[id]; done {
			continue
		}
		source, err := c.on.log.source(f)
		if err != nil {
			return err
		}
		jobs, ids = append(jobs, rewrite.Job{Picks: []rewrite.Pick{{Source: source}}}), append(ids, id)
	}
	outputs, err := c.scratch.copy(ctx, data, jobs)
	if err != nil {
		return err
	}
	for i, id := range ids {
		work.outputs[id] = outputs[i]
	}
	for _, f := range files {
		for _, output := range work.outputs[c.on.log.identify(f.action)] {
			c.adds = append(c.adds, carried(output))
		}
	}
	return nil
}

// CanRetype reports whether the table could make a change with every value kept. It can for a column that it lacks.
func (s *Snapshot) CanRetype(ctx context.Context, change schema.Retype, b Budget) (bool, error) {
	c := &Change{on: s, definition: s.definition, dryRun: true, budget: b}
	_, err := c.alter(ctx, Alteration{Types: []schema.Retype{change}})
	if errors.As(err, new(*NoColumnError)) {
		return true, nil
	}
	if isObstacle(err) {
		return false, nil
	}
	return err == nil, err
}

func isObstacle(err error) bool {
	return errors.Is(err, ErrUnalterable) || errors.Is(err, ErrForbidden) || errors.As(err, new(*value.InexactError))
}

// A file that needs wider types is first planned as if the table had them. Only if it would then load does the table
// get them, in a commit of its own, after which the file is planned again. So a reject changes no type.

// asIfWidened gives the definition the types that files were written with, where it still has those that they started from.
func (c *Change) asIfWidened(written schema.Layout) (d definition, reason string) {
	owed := slices.DeleteFunc(slices.Clone(written.Widened), func(change schema.Retype) bool {
		place, found := schema.Locate(c.columns, change.Path)
		return !found || place.Type.String() != change.From.String()
	})
	if len(owed) == 0 {
		return c.definition, ""
	}
	if c.scratch != nil && c.scratch.obstacle != "" {
		return d, c.scratch.obstacle
	}
	r, err := c.altered(Alteration{Types: owed})
	if err != nil {
		return d, err.Error()
	}
	r.owed = slices.Concat(c.owed, owed)
	return r.definition, ""
}

// widenFirst returns the change that has to come before c. It is empty if the table cannot be widened after all.
func (c *Change) widenFirst(ctx context.Context) (*Change, error) {
	first := &Change{on: c.on, definition: c.on.definition, budget: c.budget, scratch: c.scratch}
	tooLong := fmt.Errorf("the table's data files have to be written again with wider types, which takes longer than a function may run: run %s",
		schema.AlterCommand(c.on.log.table.URL(""), c.owed))
	work := ctx
	if deadline, limited := ctx.Deadline(); limited {
		allowed := time.Until(deadline) * 3 / 4
		r, err := first.altered(Alteration{Types: c.owed})
		if err != nil {
			return nil, err
		}
		files, err := c.on.Live(ctx, func(File) bool { return r.rewrites })
		if err != nil {
			return nil, err
		}
		if float64(tallyOf(files).bytes)/quickestRewrite > allowed.Seconds() {
			return nil, tooLong
		}
		var cancel context.CancelFunc
		work, cancel = context.WithTimeout(ctx, allowed)
		defer cancel()
	}
	_, err := first.alter(work, Alteration{Types: c.owed})
	switch {
	case isObstacle(err):
		c.scratch.obstacle = "the table can no longer be widened for it"
		first.Discard()
		return first, nil
	case err != nil && work.Err() != nil && ctx.Err() == nil:
		return nil, tooLong
	}
	return first, err
}

// refit has the removed files that are from before an alteration come back as new ones, in today's columns.
func (c *Change) refit(ctx context.Context) error {
	if len(c.restores) == 0 || !slices.ContainsFunc(c.columns, schema.Field.Altered) {
		return nil
	}
	data, err := c.data(KeepLog)
	if err != nil {
		return err
	}
	altered := slices.DeleteFunc(c.fields(), func(f schema.Field) bool { return !f.Altered() })
	outdated := make([]bool, len(c.restores))
	err = data.Each(ctx, len(c.restores), func(ctx context.Context, i int) error {
		source, err := c.on.log.source(c.restores[i])
		if err == nil {
			outdated[i], err = data.Outdated(ctx, source, altered)
		}
		return err
	})
	if err != nil || !slices.Contains(outdated, true) {
		return asGone(err)
	}
	if c.operation == "" {
		c.Name(c.name())
	}
	var portions []portion
	var whole []File
	for i, f := range c.restores {
		if outdated[i] {
			portions = append(portions, portion{file: f})
		} else {
			whole = append(whole, f)
		}
	}
	c.restores = whole
	return asGone(c.restorePortions(ctx, portions))
}

// stillFit reports whether today's types hold all values of some removed files.
func (s *Snapshot) stillFit(ctx context.Context, files []schema.DataFile) (bool, error) {
	retyped := slices.DeleteFunc(s.fields(), func(f schema.Field) bool { return !f.Retyped() })
	if len(retyped) == 0 {
		return true, nil
	}
	data, err := s.dataFiles(s.log, KeepLog, Budget{})
	if err != nil {
		return false, err
	}
	err = data.Each(ctx, len(files), func(ctx context.Context, i int) error {
		return data.Scan(ctx, rewrite.Source{DataFile: files[i]}, retyped, func(*rewrite.Reader, *column.Batch) error { return nil })
	})
	if errors.As(err, new(*value.InexactError)) {
		return false, nil
	}
	return err == nil, err
}
