package convert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/debezium"
	"github.com/lakedrop/lakedrop/shared/convert/internal/dms"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file joins the readers of change feeds to a load. They give each row a Change, from which columns are supplied.

// feedOptions are what a flow tells those readers. They are zero for a sample.
type feedOptions struct {
	debezium.Options
	keys, inOrder []string
}

// openFeed is open under format.cdc. plain opens the file as any other of its type.
func (f inputFile) openFeed(ctx context.Context, known *input.Names, plain func() (input.Reader, error)) (input.Reader, error) {
	file := dms.File{Source: f.Source, Name: f.name, Known: known, InOrder: f.feed.inOrder, Keys: f.feed.keys}
	switch isJSON := f.kind == config.JSON || f.kind == config.JSONLines; {
	case f.Format.CDC == config.DMS && f.kind == config.CSV:
		return file.OpenCSV(ctx)
	case f.Format.CDC == config.DMS && f.kind == config.Parquet:
		return file.OpenTyped(plain)
	case f.Format.CDC == config.Debezium && isJSON:
		return debezium.Open(ctx, f.Source, known, f.feed.Options)
	}
	return nil, input.Refuse("the file is of the type %s, which format.cdc: %s does not read: leave it out with source.filter, or set format.type", f.kind, f.Format.CDC)
}

// FeedOf gives the value of format.cdc that a sample speaks for, or "".
func FeedOf(ctx context.Context, file File, name string, format config.Format) string {
	f := newInputFile(file, name, format)
	defer f.Close()
	if (f.kind == config.CSV || f.kind == config.Parquet) && dms.Named(name) {
		return config.DMS
	}
	// A file that cannot be read is refused when it is.
	if text, err := f.Text(ctx); err == nil {
		defer text.Close()
		if start, _, _ := text.Peek(1 << 20); debezium.Recognise(start) {
			return config.Debezium
		}
	}
	return ""
}

// supplyFeed adds the columns that a row's change fills. One that skip_when may yet spare has none if its operation is unknown.
func (j *Job) supplyFeed(all suppliers) {
	supply := func(name string, from func(*column.Vector, input.Row)) {
		all[name] = func(v *column.Vector, row input.Row) {
			if row.Change == nil {
				v.AppendNull(0)
			} else {
				from(v, row)
			}
		}
	}
	if j.Settings.Feed.Kind != "" {
		supply(config.SequenceColumn, func(v *column.Vector, row input.Row) {
			if v.Bytes = append(v.Bytes, row.Change.Sequence...); row.Change.ByLine {
				v.Bytes = input.AppendPadded(v.Bytes, uint64(row.Line), 10)
			}
			v.AppendBytes(nil)
		})
	}
	if j.Settings.Feed.Timed {
		supply(config.ChangedAtColumn, func(v *column.Vector, row input.Row) { v.Ints = append(v.Ints, row.Change.Micros) })
	}
	for _, f := range j.Settings.FeedFields() {
		supply(f.Name, map[string]supplier{
			config.TableColumn:  func(v *column.Vector, row input.Row) { v.AppendBytes([]byte(row.Change.Table)) },
			config.SchemaColumn: func(v *column.Vector, row input.Row) { v.AppendBytes([]byte(row.Change.Schema)) },
			config.DeletesColumn: func(v *column.Vector, row input.Row) {
				if v.Ints = append(v.Ints, 0); row.Change.Deletes {
					v.Ints[len(v.Ints)-1] = 1
				}
			},
		}[f.Name])
	}
}

// dateChanges gives _changed_at the time in the column that dates a history of DMS files. If that comes first in
// the file, as DMS's own does, a full load has only the time of its copy there, and goes on counting from 1970.
func (w *worker) dateChanges() error {
	s, targets := &w.load.Settings, w.load.plan.Columns
	if !s.Feed.Stamped || len(w.rows.Good) == 0 {
		return nil
	}
	fields := make([]schema.Field, len(targets))
	for i, target := range targets {
		fields[i] = target.Field
	}
	from, to := FindColumn(fields, s.SequenceBy[1]), schema.Index(fields, config.ChangedAtColumn)
	if from < 0 || to < 0 {
		return misconfigured("the history is ordered by %q, which is none of the table's columns", s.SequenceBy[1])
	}
	stamp, unit := w.batch.Columns[from], int64(1)
	if kind := stamp.Type.Kind; kind == schema.Date {
		unit = (24 * time.Hour).Microseconds()
	} else if kind != schema.Timestamp && kind != schema.TimestampNTZ {
		return misconfigured("sequence_by names %s, which is a %s here and no time: declare the columns, with the type that it is to have", stamp.Name, stamp.Type)
	}
	stamps, times, next := stamp.Leaves[0], w.batch.Columns[to].Leaves[0].Ints, 0
	for i, row := range w.rows.Good {
		if !stamps.Dense() && stamps.DefAt(i) == 0 {
			continue // The row is rejected.
		}
		if fullLoad := row.Change.Micros == 0; !fullLoad || targets[from].Source > 0 {
			times[i] = stamps.Ints[next] * unit
		}
		next++
	}
	return nil
}

// prepareFeed is the end of prepareJob.
func (l *load) prepareFeed() (err error) {
	s := &l.Settings
	if s.Feed.Kind == "" {
		return nil
	}
	options := feedOptions{keys: s.Keys, inOrder: l.knownColumns(true, l.supplied).List()}
	options.Keys, options.Vital, options.Floor = l.inFiles(s.Keys), l.inFiles(slices.Concat(s.Keys, s.SequenceBy)), l.Floor
	for _, c := range s.Columns {
		options.Outer = append(options.Outer, slices.DeleteFunc(slices.Clone(c.From), func(from string) bool { return !strings.HasPrefix(from, "source.") })...)
	}
	options.Outer = slices.Compact(slices.Sorted(slices.Values(options.Outer)))
	options.Skips, err = l.tableFilter()
	l.file.feed = options
	return err
}

// inFiles gives the names in a record from which some columns are made.
func (l *load) inFiles(columns []string) (names []string) {
	made := formulas{}
	for _, c := range l.Settings.Columns {
		made[strings.ToLower(c.Name)] = c.Expr
	}
	from := otherNames(l.Settings)
	for _, name := range slices.Sorted(maps.Keys(made.needs(columns...))) {
		if l.supplied.has(name) {
			continue
		}
		if len(from[name]) == 0 {
			names = append(names, name)
		}
		for _, header := range from[name] {
			names = append(names, append(input.PathOf(header), header)[0])
		}
	}
	return names
}

// ofTable gives the part of a table's name that a column has, or nil.
func (l *load) ofTable(name string) func(debezium.Table) string {
	c := l.Settings.Declared(name)
	if len(c.From) == 1 && c.Expr == "" && c.Type == string(schema.String) {
		name = c.From[0]
	} else if c.Name != "" {
		return nil
	}
	switch strings.ToLower(name) {
	case config.TableColumn, "source.table":
		return func(t debezium.Table) string { return t.Name }
	case config.SchemaColumn, "source.schema":
		return func(t debezium.Table) string { return t.Schema }
	case "source.db":
		return func(t debezium.Table) string { return t.Database }
	}
	return nil
}

// tableFilter is the part of skip_when that goes by the table alone. The events of other tables have to go
// before they are read, or their columns would have a say.
func (l *load) tableFilter() (func(debezium.Table) bool, error) {
	picks := func(name string) bool { return l.ofTable(name) != nil }
	var fields []schema.Field
	for _, name := range expr.Inputs(l.Settings.SkipWhen) {
		if l.Settings.Feed.Kind == config.Debezium && picks(name) {
			fields = append(fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	batch := column.NewBatch(fields)
	skip, others, err := l.scope(batch).Alternatives(l.Settings.SkipWhen, picks)
	switch {
	case err != nil:
		return nil, config.SQLError(l.Settings.SkipLine, "skip_when", err)
	case slices.ContainsFunc(others, picks):
		return nil, misconfigured("skip_when has to pick the table apart from what it says of rows, as in _table <> 'orders' or is_test")
	}
	return func(t debezium.Table) bool {
		batch.Reset()
		for i, f := range fields {
			batch.Leaves[i].AppendBytes([]byte(l.ofTable(f.Name)(t)))
		}
		batch.EndRow()
		skips, _ := skip.Test(batch)
		return skips[0]
	}, nil
}

// planFeed binds the part of skip_when that holds for a deletion, which has only its key. It follows planShaping.
func (l *load) planFeed(shape *column.Batch) (err error) {
	if l.Settings.Feed.Kind == "" || l.Settings.SkipWhen == "" {
		return nil
	}
	l.shaping.skipDeletion, _, err = l.scope(shape).Alternatives(l.Settings.SkipWhen, func(name string) bool {
		c := l.Settings.Declared(name)
		return schema.Names(l.Settings.Keys).Has(name) || l.supplied.has(name) && c.Expr == "" || len(c.From) == 1 && slices.Contains(l.file.feed.Outer, c.From[0])
	})
	return err
}

// spareDeletions mends what skip_when has made of the values that a feed's deletions lack.
func (s *shaping) spareDeletions(batch *column.Batch, rows []input.Row, skips []bool) {
	var byKey []bool
	for i, row := range rows {
		if !skips[i] || row.Change == nil || !row.Change.Deletes {
			continue
		}
		if byKey == nil && s.skipDeletion != nil {
			byKey, _ = s.skipDeletion.Test(batch)
		}
		skips[i] = byKey != nil && byKey[i]
	}
}

// noteFeed joins what each member and each pass shows.
func (l *learned) noteFeed(shown *schema.Feed) {
	if shown != nil {
		l.feed = new(cmp.Or(l.feed, shown).Join(*shown))
	}
}

func isHeaderless(reader input.Reader) bool {
	r, is := reader.(*dms.Reader)
	return is && r.ByPosition
}

// followHeaderless has a file of DMS that turns out to have no header fill the columns in their order.
func (l *load) followHeaderless() {
	if isHeaderless(l.reader) {
		l.known = l.knownColumns(true, l.supplied)
	}
}
