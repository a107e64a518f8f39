package database

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Merge is a file's rows, and how they change the table's.
type Merge struct {
	schema.Changes
	Rows Staged
	// Rank is nil if no newer file has been applied.
	Rank Rank
	// Remember is how long deletions count, or zero for good.
	Remember time.Duration
	// Forced says that the rows are to apply, even where their order among the table's is in doubt.
	Forced bool
	// Queued says that flows with other keys or sequences take turns with this one, and that no older file can follow.
	Queued bool
}

// Merged counts what the rows did.
type Merged struct {
	Inserted  int64 `json:"inserted,omitempty"`
	Updated   int64 `json:"updated,omitempty"`
	Deleted   int64 `json:"deleted,omitempty"`
	Outranked int64 `json:"outranked,omitempty"`
	// Lapsed says that deletions have been forgotten for their age.
	Lapsed bool `json:"-"`
	// Absent is a column that a record leaves out though its value is not null, if there is one. Nothing has then changed.
	Absent string `json:"-"`
}

// merger is one Merge. It joins the stage to the table, and so needs no unique index, as the databases' own upserts do.
type merger struct {
	*Edit
	Merge
	did           Merged
	target, stage string
	// fields are those that the file has. The other lists have places among them.
	fields                   []schema.Field
	keyAt, sequenceAt, keeps []int
	keys, sequence           []identifying
	// repeats says that a key may be there twice, and doubts that a tie may be doubtful.
	repeats, doubts bool
	// deletes says that some row does.
	deletes bool
	// bottom starts the lowest sequence of its rows, and top the highest of its upserts.
	bottom, top []byte
	// leftOut has the columns in which some row is staged.Absent.
	leftOut map[string]bool
}

// Merge applies the rows, unless it meets a refusal or an error.
func (e *Edit) Merge(merge Merge) (_ Merged, err error) {
	t := e.table
	m := &merger{Edit: e, Merge: merge, leftOut: map[string]bool{}, target: t.quoted(t.name), stage: t.server.Editing.Temporary + "lakedrop_stage"}
	e.verb = "applied"
	m.fields = slices.DeleteFunc(schema.Nullable(merge.Rows.Layout.Fields), func(f schema.Field) bool { return slices.Contains(merge.Lacks, f.Name) })
	m.keyAt, m.sequenceAt, m.keeps = m.places(merge.Keys), m.places(merge.SequenceBy), m.places(merge.Keeps)
	if m.keys, err = t.identify("keys", merge.Keys, m.fields); err != nil {
		return m.did, err
	}
	if m.sequence, err = t.identify("sequence_by", merge.SequenceBy, m.fields); err != nil {
		return m.did, err
	}
	steps := []func() error{
		m.reviewMemory, m.fillStage, m.refuseKeysTwice, m.clearRevived, m.pickWinners, m.refuseDoubtfulTies, m.refuseRowsBeforeKept, m.refuseRowsBeforeLacking,
		m.heedDeletions, m.rememberKept, m.fillKept, m.deleteRows, m.upsertRows, m.rememberDeletions, m.rememberLacking,
	}
	for _, step := range steps {
		if err := e.run(func(*transaction) error { return step() }); err != nil || m.did.Absent != "" {
			return m.did, err
		}
	}
	return m.did, nil
}

func (m *merger) places(names []string) (at []int) {
	for _, name := range names {
		if i := schema.Index(m.fields, name); i >= 0 {
			at = append(at, i)
		}
	}
	return at
}

func valueAt(i int) string { return "c" + strconv.Itoa(i) }

func keptAt(i int) string { return "k" + strconv.Itoa(i) }

// is spells the condition that a row of the stage has an action.
func is(alias string, action int) string { return fmt.Sprintf("%s.row_action = %d", alias, action) }

func counts(alias string) string { return "NOT " + is(alias, staged.Applied) }

func (m *merger) name(i int) string { return m.tx.Quote(m.table.column(m.fields[i].Name).Name) }

func (m *merger) ofTable(alias string, i int) string { return alias + "." + m.name(i) }

// exact gives a value of a column in the form in which no collation confuses it with another.
func (m *merger) exact(i int, value string) string {
	if family := m.table.column(m.fields[i].Name).Family; family == sqldb.Text || family == sqldb.Other || family == sqldb.JSON {
		return m.tx.Editing.Exact(value)
	}
	return value
}

// compare spells a comparison of the table's value with the stage's.
func (m *merger) compare(table, operator, stage string, i int) string {
	return m.exact(i, m.ofTable(table, i)) + " " + operator + " " + m.exact(i, stage+"."+valueAt(i))
}

// sameKey compares a text twice: as the table's index does, and exactly.
func (m *merger) sameKey(table, stage string) string {
	var all []string
	for _, i := range m.keyAt {
		loosely, exactly := m.ofTable(table, i)+" = "+stage+"."+valueAt(i), m.compare(table, "=", stage, i)
		if all = append(all, loosely); exactly != loosely {
			// A planner takes two plain comparisons to leave next to no row, and then compares every pair in the next join.
			all = append(all, oneIf(exactly)+" > 0")
		}
	}
	return strings.Join(all, " AND ")
}

// outranks spells the condition that the table's row is the newer. With a null in its sequence it is not met.
func (m *merger) outranks(table, stage string) string {
	if len(m.sequence) == 0 {
		return "1 = 0"
	}
	condition := fmt.Sprintf("%s.tie <> %d", stage, winsTies)
	for _, i := range slices.Backward(m.sequenceAt) {
		condition = "(" + m.compare(table, ">", stage, i) + " OR " + m.compare(table, "=", stage, i) + " AND " + condition + ")"
	}
	return condition
}

// joined is what follows FROM for the table's rows with the stage's. More conditions may follow.
func (m *merger) joined() string {
	return m.target + " t, " + m.stage + " s WHERE " + m.sameKey("t", "s")
}

// temporary makes a table of what a query finds.
func (m *merger) temporary(name, list, from string, by schema.Field) (table string, _ error) {
	table = m.tx.Editing.Temporary + "lakedrop_" + name
	_, err := m.tx.change(m.tx.Editing.Create(table, list, from, []sqldb.Column{stageColumn(by)}))
	if err == nil {
		err = m.analyze(table, by.Name)
	}
	return table, err
}

func (m *merger) analyze(table string, columns ...string) (err error) {
	if analyze := m.tx.Editing.Analyze; analyze != nil {
		_, err = m.tx.change(analyze(table, strings.Join(columns, ", ")))
	}
	return err
}

// ranked is what follows FROM for some of the stage's rows, with their place among those of their key: 1 is the newest.
func (m *merger) ranked(list, where string) string {
	return fmt.Sprintf("(SELECT %s, row_number() OVER (%s) AS place FROM %s %s) AS ranked", list, m.newestFirst(), m.stage, where)
}

// newestFirst is the window of each key's rows on the stage.
func (m *merger) newestFirst() string {
	by := []string{keyField.Name}
	if slices.ContainsFunc(m.keys, identifying.normalised) {
		by = nil
		for _, i := range m.keyAt {
			by = append(by, m.exact(i, valueAt(i)))
		}
	}
	return "PARTITION BY " + strings.Join(by, ", ") + " ORDER BY sequence_bytes DESC, line_number DESC"
}

// pickWinners leaves one row of each key that counts. The others stay, for the values that it keeps.
func (m *merger) pickWinners() error {
	if !m.repeats {
		return nil
	}
	losers, err := m.temporary("losers", lineField.Name, m.ranked(lineField.Name, "")+" WHERE place > 1", lineField)
	if err == nil {
		_, err = m.tx.change(m.tx.Editing.Update(m.stage, losers, "t.line_number = s.line_number", []string{actionField.Name}, []string{strconv.Itoa(staged.Applied)}))
	}
	return err
}

// refuseDoubtfulTies is for a file so late that the marks of the newer ones are gone. A tie that would change nothing is harmless.
func (m *merger) refuseDoubtfulTies() error {
	if !m.doubts || m.Forced {
		return nil
	}
	tied, equal := fmt.Sprintf(" AND s.tie = %d AND %s", doubtful, counts("s")), []string{is("s", staged.Upsert)}
	var sameSequence string
	for i, field := range m.fields {
		same := m.compare("t", "=", "s", i)
		switch {
		case slices.Contains(m.sequenceAt, i):
			sameSequence += " AND " + same
		case slices.Contains(m.keeps, i):
			same += fmt.Sprintf(" OR s.%s = %d", keptAt(i), staged.Keep)
			fallthrough
		case schema.Index(m.flow.AddedFields(), field.Name) < 0:
			equal = append(equal, fmt.Sprintf("(%s OR %s IS NULL AND s.%s IS NULL)", same, m.ofTable("t", i), valueAt(i)))
		}
	}
	rows, err := m.tx.count(m.joined() + tied + sameSequence + " AND " + oneIf(strings.Join(equal, " AND ")) + " = 0")
	if rows == 0 && err == nil && m.state.Deleted {
		rows, err = m.tx.count(m.withMemory(deletesTable) + tied + " AND t.sequence_bytes = s.sequence_bytes AND " + is("s", staged.Upsert))
	}
	if rows > 0 {
		m.refuse("%d of its rows tie in %s with other changes, and so many have been applied since that it is not known which are the newer: "+
			"have today's values of its keys sent as a new file, or let the table's stand in those ties with lakedrop replay --force", rows, m.SequenceBy)
	}
	return err
}

func oneIf(condition string) string { return "CASE WHEN " + condition + " THEN 1 ELSE 0 END" }
