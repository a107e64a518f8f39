package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file restates format.cdc as the settings of an ordinary merge.

// The values of format.cdc.
const (
	DMS      = "dms"
	Debezium = "debezium"
)

// Base64Format is that of a decimal column which Debezium sends as bytes, without a schema.
const Base64Format = "base64"

// Feeds lists the values of format.cdc.
func Feeds() []string { return []string{DMS, Debezium} }

// The columns that a change feed supplies. The table always has the first, and the second if sequence_by names it.
const (
	SequenceColumn  = "_sequence"
	ChangedAtColumn = "_changed_at"
	// TableColumn and SchemaColumn are for a flow's SQL to name.
	TableColumn  = "_table"
	SchemaColumn = "_schema"
	// DeletesColumn is what delete_when comes to.
	DeletesColumn = "_lakedrop_deletes"
)

// Feed is what a flow's rows get from format.cdc. It is zero without that.
type Feed struct {
	Kind string
	// Timed says that the table has ChangedAtColumn.
	Timed bool
	// Stamped says that ChangedAtColumn goes by the second column of the sequence, which the flow has named as the first.
	Stamped bool
}

func (f Feed) stored() (fields []schema.Field) {
	if f.Timed {
		fields = append(fields, schema.Field{Name: ChangedAtColumn, Type: schema.Type{Kind: schema.Timestamp}, Nullable: true})
	}
	if f.Kind != "" {
		fields = append(fields, schema.Field{Name: SequenceColumn, Type: schema.Type{Kind: schema.String}, Nullable: true})
	}
	return fields
}

// FeedFields are the columns that a change feed supplies to SQL, and that no table has.
func (r *Rows) FeedFields() (fields []schema.Field) {
	if r.Feed.Kind != "" {
		fields = append(fields, schema.Field{Name: DeletesColumn, Type: schema.Type{Kind: schema.Boolean}, Nullable: true})
	}
	for _, name := range []string{TableColumn, SchemaColumn} {
		named := expr.Names(r.SkipWhen, name) || slices.ContainsFunc(r.Columns, func(c Column) bool { return expr.Names(c.Expr, name) })
		if r.Feed.Kind == Debezium && named && r.Declared(name).Name == "" {
			fields = append(fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
		}
	}
	return fields
}

// FollowFeed gives the keys that are not written the values that its feed implies. DMS passes text on as the
// database has it, and spells a null as nothing or as NULL.
func (f *Format) FollowFeed(written func(key string) bool) {
	if f.CDC != DMS {
		return
	}
	f.Trim = f.Trim && written("trim")
	if !written("null_values") {
		f.NullValues = []string{"", "NULL"}
	}
}

// FeedAnswers are the questions that a change feed need not be asked: it has an order, and its text is a database's.
func FeedAnswers() question.Decided {
	return question.Decided{
		question.OrderBy, question.Resend, question.Comment, question.Escape, question.ExcelText, question.Quote, question.SkipFooter, question.SkipRows,
	}
}

// LowerFeed follows format.cdc in a flow that was built from flags, before its table is validated.
func (f *Flow) LowerFeed() error {
	var c checker
	c.lowerFeed("", f)
	return c.err()
}

func (c *checker) checkFeedFormat(key string, f *Format) {
	at := child(key, "cdc")
	if f.CDC == "" && !c.has(at) {
		return
	}
	c.oneOf(at, f.CDC, Feeds())
	switch types := map[string][]string{DMS: {CSV, Parquet}, Debezium: {JSONLines, JSON}}[f.CDC]; {
	case f.Type != "" && !slices.Contains(types, f.Type):
		c.fail(child(key, "type"), "must be %s under cdc: %s", strings.Join(types, " or "), f.CDC)
	case f.CDC == Debezium && f.Header != nil:
		c.fail(child(key, "header"), "is for CSV, and cdc: debezium reads JSON")
	}
}

// lowerFeed comes before the checks of the flow's target.
func (c *checker) lowerFeed(key string, flow *Flow) {
	kind, at := flow.Format.CDC, child(key, "format.cdc")
	rows, w, section := flow.feedTarget()
	switch {
	case rows != nil && kind != Debezium && slices.ContainsFunc(rows.Columns, inBase64):
		c.fail(element(child(key, section)+".columns", slices.IndexFunc(rows.Columns, inBase64))+".format", "%s is for the decimals of format.cdc: debezium", Base64Format)
		return
	case kind == "" || rows != nil && rows.Feed.Kind != "":
		return
	case flow.Children != nil || flow.Parent != nil:
		c.fail(at, "does not go with outputs, since each table's feed starts again by itself: give each table a flow of its own on the same source")
		return
	case w == nil || !w.ByKey():
		c.fail(at, "needs mode: merge or history, and keys, since its files update and delete rows")
		return
	}
	if flow.Source != nil && flow.Source.Manifest != nil {
		c.fail(child(key, "source.manifest"), "does not go with format.cdc, whose files each load by themselves")
	}
	section = child(key, section)
	c.checkFeedKeys(section, kind, rows, w)
	stamped := kind == DMS && mayBeStamped(rows, w)
	if stamped {
		w.SequenceBy = slices.Concat(schema.Names{ChangedAtColumn}, w.SequenceBy)
	}
	rows.Feed = Feed{Kind: kind, Stamped: stamped, Timed: w.SequenceBy.Has(ChangedAtColumn) && rows.Declared(ChangedAtColumn).Name == ""}
	if !w.SequenceBy.Has(SequenceColumn) {
		w.SequenceBy = append(slices.Clip(w.SequenceBy), SequenceColumn)
	}
	if w.DeleteWhen == "" {
		w.DeleteWhen = DeletesColumn
	} else {
		w.DeleteWhen += "\nor " + DeletesColumn // Nothing binds more loosely, and a comment ends with its line.
	}
	if kind == Debezium {
		w.AbsentKeys = cmp.Or(w.AbsentKeys, NullAbsentKeys) // An event has all the columns that its table had then.
		w.Waits = w.Waits || flow.Database != nil
	}
	flow.Decided = flow.Decided.With(FeedAnswers()...)
	if flow.Source != nil {
		flow.Source.OfDMS = kind == DMS
	}
}

// mayBeStamped reports whether a history may be dated by DMS's timestamp column. In a full load that has
// the time of the copy, which is later than changes that the copy lacks, so it cannot give the order by itself.
func mayBeStamped(rows *Rows, w *Write) bool {
	if w.Mode != History || len(w.SequenceBy) == 0 || w.SequenceBy.Has(ChangedAtColumn) || w.SequenceBy[:1].Has(SequenceColumn) || rows.Declared(ChangedAtColumn).Name != "" {
		return false
	}
	declared := rows.Declared(w.SequenceBy[0])
	t, _ := schema.ParseType(declared.Type) // A wrong type has a message of its own.
	return declared.Name == "" || t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}

func inBase64(c Column) bool { return c.Format == Base64Format }

func (f *Flow) feedTarget() (_ *Rows, _ *Write, section string) {
	switch {
	case f.Table != nil:
		return &f.Table.Rows, &f.Table.Write, "table"
	case f.Database != nil:
		return &f.Database.Rows, &f.Database.Write, "database"
	}
	return nil, nil, ""
}

func (c *checker) checkFeedKeys(key, kind string, rows *Rows, w *Write) {
	c.refuseSet(key, "does not go with format.cdc, under which each change has its place in the source's log",
		keyUse{"order_by", w.OrderBy != ""}, keyUse{"repeated_keys", w.RepeatedKeys != ""}, keyUse{"snapshot", w.Snapshot},
		keyUse{"sequence_by", w.Mode == Merge && len(w.SequenceBy) > 0})
	if kind == DMS && w.Mode == History && len(w.SequenceBy) == 0 {
		c.fail(key+".mode", "a history of DMS files needs sequence_by: name the task's timestamp column, or %s for the time in each file's name", ChangedAtColumn)
	}
	for i, column := range rows.Columns {
		if at := element(key+".columns", i) + ".name"; (schema.Names{SequenceColumn, DeletesColumn}).Has(column.Name) {
			c.fail(at, "%s is a column that format.cdc adds by itself", c.quote(at, column.Name))
		}
	}
}

// isControlTable reports whether a folder or a file has the name of a table in which DMS reports on its own task.
func isControlTable(name string) bool {
	return len(name) > len("awsdms_") && strings.EqualFold(name[:len("awsdms_")], "awsdms_")
}
