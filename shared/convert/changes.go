package convert

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// changes is the part of a load that stages a file's rows for a merge, in place of writing the table's own files.
type changes struct {
	schema.Changes
	// action is the place of the action column in a batch.
	action int
	// deletes is nil without delete_when.
	deletes *expr.Expr
	// always are the only rules that hold for a row which deletes.
	always *rules.Set
	// unlessDeletions is the question of a file that lacks columns, which is asked once upserts says that a row needs them.
	unlessDeletions *question.Question
	// missing are those of which it is then only warned.
	missing []string
	upserts atomic.Bool
	keeping *keeping
	// hasGaps says that the file is of records which may each leave keys out.
	hasGaps atomic.Bool
}

// identifies reports whether a column is a key, or part of the sequence.
func (c *changes) identifies(name string) bool {
	return c.SequenceBy.Has(name) || schema.Names(c.Keys).Has(name)
}

// written is the layout of the files that the load writes.
func (l *load) written() schema.Layout {
	if l.Settings.ByKey() {
		return staged.Layout(l.layout)
	}
	return l.layout
}

// planChanges is the end of planColumns for a merge.
func (l *load) planChanges() (err error) {
	l.changes = &changes{action: len(l.layout.Fields)}
	if err := l.findMergeColumns(); err != nil {
		return err
	}
	if l.keepsHistory() {
		l.changes.History, l.changes.Incidental = true, l.incidental()
	}
	identifies := l.changes.identifies
	l.supplied[staged.Kept.Name] = func(v *column.Vector, _ input.Row) { v.AppendNull(0) }
	l.supplied[staged.Action.Name] = func(v *column.Vector, _ input.Row) { v.Ints = append(v.Ints, staged.Upsert) }
	table, declared := l.withoutRulesOnLacking(identifies)
	required := table
	required.Fields = append(slices.Clone(table.Fields), staged.Action, staged.Kept)
	read, err := l.readLayout(required)
	if err != nil {
		return err
	}
	l.unstored = read.Fields[len(required.Fields):]
	if l.rules, err = l.compileRules(table, read, declared); err != nil {
		return err
	}
	// A file of deletions may lack any other column, so only the key and the sequence are asked of it as a whole.
	loose := staged.Layout(read).Fields[:len(read.Fields)]
	for i, f := range loose {
		if !identifies(f.Name) {
			loose[i].Metadata = nil
		}
		loose[i].Nullable = !identifies(f.Name)
	}
	onKeys := slices.DeleteFunc(slices.Clone(declared), func(c config.Column) bool { return !identifies(c.Name) })
	if l.changes.always, err = rules.Compile(schema.Layout{Fields: loose}, rulesOf(onKeys)); err != nil {
		return err
	}
	l.limitKeys(table.Fields)
	if sql := l.Settings.DeleteWhen; sql != "" {
		if l.changes.deletes, err = l.scope(column.NewBatch(read.Fields)).Condition(sql); err != nil {
			return misconfigured("delete_when (%s) cannot be evaluated: %v; a column that is only in the files has to be declared, with store: false", sql, err)
		}
	}
	for i := range read.Fields {
		read.Fields[i].Nullable = loose[i].Nullable
	}
	l.plan.Columns, l.plan.Names = l.match.targets(read.Fields, l.Settings, l.supplied)
	l.changes.keeping = l.planKeeping()
	return l.planShaping(read.Fields)
}

// findMergeColumns spells the keys and the sequence as the table does.
func (l *load) findMergeColumns() error {
	// A key that the table's rows have no value for would match none of them.
	among := l.layout.Fields
	if l.Layout != nil {
		among = l.Layout.Fields
	}
	for _, name := range l.Settings.Keys {
		key, err := l.mergeColumn("keys", name, among)
		if err != nil {
			return err
		}
		l.changes.Keys = append(l.changes.Keys, key)
	}
	for _, name := range schema.PresentNames(l.layout.Fields, l.Settings.Sequence()) {
		part, err := l.mergeColumn("sequence_by", name, l.layout.Fields)
		if err != nil {
			return err
		}
		l.changes.SequenceBy = append(l.changes.SequenceBy, part)
	}
	return nil
}

func (l *load) mergeColumn(setting, name string, fields []schema.Field) (string, error) {
	names := input.NewNames(namesOf(fields))
	i := schema.Index(fields, name)
	if i < 0 {
		i = names.Find(name)
	}
	switch {
	case i < 0:
		return "", misconfigured("%s names %q, which is none of the table's columns %s", setting, name, input.QuoteAll(names.List()))
	case column.StorageOf(fields[i].Type) == column.None:
		return "", misconfigured("%s names %q, which is of type %s, and rows cannot be merged by that", setting, name, fields[i].Type)
	}
	return fields[i].Name, nil
}

// withoutRulesOnLacking gives the table's layout and the declared columns without the rules on what
// the header lacks. An updated row keeps its values there, so the merge tests those rules itself.
func (l *load) withoutRulesOnLacking(identifies func(name string) bool) (schema.Layout, []config.Column) {
	table, declared := l.layout, slices.Clone(l.Settings.Columns)
	table.Fields, table.Checks = slices.Clone(table.Fields), maps.Clone(table.Checks)
	var present []schema.Field
	for i, f := range table.Fields {
		if given, _ := l.origin(f.Name, l.match.fills); given || !l.match.named || identifies(f.Name) {
			present = append(present, f)
			continue
		}
		table.Fields[i].Nullable = true
		if at := slices.IndexFunc(declared, func(c config.Column) bool { return strings.EqualFold(c.Name, f.Name) }); at >= 0 && !f.Nullable {
			declared[at].Required = false
		}
	}
	for _, f := range l.Settings.Fields {
		if i := schema.Index(present, f.Name); i >= 0 && !f.Nullable {
			table.Fields[schema.Index(table.Fields, f.Name)].Nullable = false
		}
	}
	maps.DeleteFunc(table.Checks, func(_, sql string) bool {
		_, err := expr.Scope{Shape: column.NewBatch(present), OfTable: true}.Condition(sql)
		return err != nil
	})
	return table, declared
}

// check returns one violation for each row that breaks a rule which holds for it. For a merge it also marks the rows that delete.
func (l *load) check(batch *column.Batch, rows []input.Row, flaws []flaw) (violations []rules.Violation) {
	c := l.changes
	if c == nil {
		for _, f := range flaws {
			violations = append(violations, f.Violation)
		}
		return firstOfEach(append(violations, l.rules.apply(batch, nil)...))
	}
	actions := batch.Columns[c.action].Leaves[0].Ints
	if c.deletes != nil {
		deletes, faults := c.deletes.Test(batch)
		for row := range actions {
			if deletes[row] {
				actions[row] = staged.Delete
			}
		}
		for _, fault := range faults {
			flaws = append(flaws, flaw{Violation: rules.Explain(c.deletes, batch, fault.Row, "delete_when "+fault.Problem)})
		}
	}
	if slices.Contains(actions, staged.Upsert) {
		c.upserts.Store(true)
	}
	for _, f := range flaws {
		if f.vital || actions[f.Row] != staged.Delete {
			violations = append(violations, f.Violation)
		}
	}
	violations = append(violations, c.always.Check(batch)...)
	unmergeable, excused := c.keeping.mark(batch.Columns[c.action+1].Leaves[0], rows, actions)
	violations = append(violations, unmergeable...)
	for _, v := range l.rules.apply(batch, excused) {
		if actions[v.Row] != staged.Delete {
			violations = append(violations, v)
		}
	}
	return firstOfEach(violations)
}

// firstOfEach keeps one violation of each row, in the order of the rows.
func firstOfEach(violations []rules.Violation) []rules.Violation {
	slices.SortStableFunc(violations, func(a, b rules.Violation) int { return a.Row - b.Row })
	return slices.CompactFunc(violations, func(a, b rules.Violation) bool { return a.Row == b.Row })
}

// keepApplied is keepOnly for a merge, after the rules. The good rows of earlier attempts stay in the
// batch, uncounted, so that a row which is loaded late does not undo a later line of its file.
func (w *worker) keepApplied(only *RowSet) {
	actions := w.batch.Columns[w.load.changes.action].Leaves[0].Ints
	for i, row := range w.rows.Good {
		if !only.Has(row.ID) {
			actions[i] = staged.Applied
		}
	}
	w.rows.Good = slices.DeleteFunc(w.rows.Good, func(row input.Row) bool { return !only.Has(row.ID) })
	w.rows.Bad = slices.DeleteFunc(w.rows.Bad, func(fault input.Fault) bool { return !only.Has(fault.ID) })
	w.broken = slices.DeleteFunc(w.broken, func(row brokenRow) bool { return !only.Has(row.ID) })
}

// describeChanges notes how staged rows are to be merged, once those of a file or a member are read.
func (l *load) describeChanges(report input.Report, rows *tally) error {
	if l.changes == nil || rows.changes != nil && l.rowsRead.Load() == 0 {
		return nil
	}
	described := l.changes.Changes
	described.Beyond, described.Derived = l.beyond(), l.derived()
	inFile := l.among(func(i int) bool { return l.plan.Columns[i].Source >= 0 || i < len(report.Seen) && report.Seen[i] })
	if rows.described {
		described.Keeps = slices.Clone(rows.changes.Keeps)
	}
	for i, target := range l.plan.Columns[:l.changes.action] {
		has, lacking := l.origin(target.Field.Name, inFile)
		cleared := !slices.ContainsFunc(lacking, func(name string) bool {
			at := schema.Index(l.layout.Fields, name)
			return at < 0 || !l.clears(l.layout.Fields[at])
		})
		if has && !cleared && l.changes.upserts.Load() {
			return refuseMixed(target.Field.Name, lacking)
		}
		switch name := target.Field.Name; {
		case l.rowsRead.Load() == 0:
		case !has && !l.clears(l.layout.Fields[i]), !l.Settings.Declared(name).Stored():
			described.Lacks = append(described.Lacks, name)
		case l.changes.keeping.marked[i] && !slices.Contains(described.Keeps, name):
			described.Keeps = append(described.Keeps, name)
		}
	}
	if rows.described && !slices.Equal(rows.changes.Lacks, described.Lacks) {
		return input.Refuse("it has other columns than the members before it, and one merge keeps the same columns in all rows: send such members as files of their own")
	}
	rows.changes, rows.described = &described, l.rowsRead.Load() > 0
	return nil
}
