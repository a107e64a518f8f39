package convert

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file finds the values that a merge's row does not bring, and keeps from the change before it.

// placeholders are input.Unavailable as text, and as a binary column spells it in JSON.
var placeholders = [][]byte{[]byte(input.Unavailable), base64.StdEncoding.AppendEncode(nil, []byte(input.Unavailable))}

// findWithheld makes a null and a gap of each placeholder, before anything is worked out from it.
func (w *worker) findWithheld() {
	batch := w.frame.read
	for place, node := range batch.Columns {
		if target := w.load.plan.Columns[place]; target.Ours || w.load.changes.identifies(target.Field.Name) {
			continue
		}
		rows := rowsWithPlaceholder(node, len(w.rows.Good))
		if len(rows) == 0 {
			continue
		}
		gap, marks := input.Withheld, make([]byte, len(batch.Columns))
		if node.Type.Kind == schema.Struct {
			gap = input.WithheldInside
		}
		for _, row := range rows {
			clear(marks)
			copy(marks, w.rows.Good[row].Gaps.Marks())
			marks[place] = gap
			w.rows.Good[row].Gaps = input.NewGaps(marks)
		}
		blank(node, rows, len(w.rows.Good))
	}
}

func rowsWithPlaceholder(node *column.Node, count int) (rows []int) {
	for _, v := range node.Leaves {
		asBytes := node.Type.Kind == schema.Array && slices.Contains(v.Ints, int64(input.Unavailable[0]))
		if !asBytes && !slices.ContainsFunc(placeholders, func(p []byte) bool { return bytes.Contains(v.Bytes, p) }) {
			continue
		}
		for row := range count {
			if start, end := int(v.Start(row).Value), int(v.Start(row+1).Value); start < end && isPlaceholder(v, start, end) {
				rows = append(rows, row)
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// isPlaceholder judges one row's values. An array or a map has it as its only entry, and an array of numbers has its bytes.
func isPlaceholder(v *column.Vector, start, end int) bool {
	if v.Storage == column.Ints {
		return slices.EqualFunc(v.Ints[start:end], placeholders[0], func(n int64, b byte) bool { return n == int64(b) })
	}
	return end == start+1 && slices.ContainsFunc(placeholders, func(p []byte) bool { return bytes.Equal(v.BytesAt(start), p) })
}

// blank makes a column null in some of its rows, which are in rising order.
func blank(node *column.Node, rows []int, count int) {
	for _, v := range node.Leaves {
		made, start := v.Like(), 0
		for _, row := range rows {
			made.AppendRows(v, start, row)
			made.AppendRep(0)
			made.AppendNull(0)
			start = row + 1
		}
		made.AppendRows(v, start, count)
		*v = made
	}
}

// keeping turns the gaps of records into what their staged rows say of each column.
type keeping struct {
	// leftOut is what becomes of a key that a record does not have.
	leftOut byte
	// sources has, for each column of the table, those of the file that it is made from. It has none for a key.
	sources [][]int
	plan    *input.Plan
	// stored is by the plan's columns.
	stored []bool

	mu sync.Mutex
	// marked has the table's columns that some row has not given.
	marked []bool
}

func (l *load) planKeeping() *keeping {
	k := &keeping{plan: l.plan, sources: make([][]int, len(l.layout.Fields)), marked: make([]bool, len(l.layout.Fields))}
	k.leftOut = LeftOut(l.Settings.AbsentKeys, l.Decided.Has(question.AbsentKeys))
	places := map[string]int{}
	for place, target := range l.plan.Columns {
		k.stored = append(k.stored, l.Settings.Declared(target.Field.Name).Stored())
		name := strings.ToLower(target.Field.Name)
		if !target.Ours && (l.formulas[name] == "" || l.Settings.Declared(name).Expr != "") {
			places[name] = place
		}
	}
	for i, f := range l.layout.Fields {
		for name := range l.formulas.needs(f.Name) {
			if place, inFile := places[name]; inFile && k.stored[i] && !l.changes.identifies(f.Name) {
				k.sources[i] = append(k.sources[i], place)
			}
		}
		slices.Sort(k.sources[i])
	}
	l.plan.NotesGaps = true
	return k
}

// keptRow is what some gaps come to. marks is nil if the row gives every column, and problem says why it cannot be merged.
type keptRow struct {
	marks           []byte
	column, problem string
}

func (k *keeping) judge(gaps string) (row keptRow) {
	marks := make([]byte, len(k.sources))
	for i, sources := range k.sources {
		name, given, kept := k.plan.Columns[i].Field.Name, false, ""
		for _, place := range sources {
			switch gap := gaps[place]; {
			case gap == input.WithheldInside:
				return keptRow{column: name, problem: name + " has " + input.Unavailable + " inside it, and only a whole column can keep its value: " +
					"give that field a column of its own, with from"}
			case gap == input.NoGap:
				given = true
			case gap == input.Withheld, k.leftOut == staged.Keep && k.stored[place]:
				kept = k.plan.Columns[place].Field.Name
			}
		}
		switch {
		case kept != "" && given:
			return keptRow{column: name, problem: name + " is made from values that the row has, and from " + kept + ", which it keeps: have that sent too"}
		case kept != "":
			marks[i] = staged.Keep
		case len(sources) > 0 && !given:
			marks[i] = k.leftOut
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for i, mark := range marks {
		if mark != staged.Given {
			k.marked[i], row.marks = true, marks
		}
	}
	return row
}

// mark fills in the staged column of kept values. It returns the rows that cannot be merged, and a test for the rules
// that are broken only by a value which is yet to come.
func (k *keeping) mark(kept *column.Vector, rows []input.Row, actions []int64) (violations []rules.Violation, excused rules.Excuse) {
	if !slices.ContainsFunc(rows, func(row input.Row) bool { return row.Gaps != input.Gaps{} }) {
		return nil, nil
	}
	kept.Reset()
	judged := map[input.Gaps]keptRow{{}: {}}
	for i, row := range rows {
		found, known := judged[row.Gaps]
		if actions[i] == staged.Delete {
			found = keptRow{}
		} else if !known {
			found = k.judge(row.Gaps.Marks())
			judged[row.Gaps] = found
		}
		if found.problem != "" {
			violations = append(violations, rules.Violation{Row: i, Column: found.column, Reason: found.problem, Cause: found.problem})
		}
		if found.marks == nil {
			kept.AppendNull(0)
		} else {
			kept.AppendBytes(found.marks)
		}
	}
	return violations, func(v rules.Violation) bool {
		for i, mark := range judged[rows[v.Row].Gaps].marks {
			if mark == staged.Keep && schema.Names(strings.Split(v.Column, ", ")).Has(k.plan.Columns[i].Field.Name) {
				return true
			}
		}
		return false
	}
}

// clears reports whether a column that no record of a JSON file has is left to absent_keys, and not simply kept as one that the file lacks.
func (l *load) clears(f schema.Field) bool {
	return l.fills(f) && l.ofLacking() != staged.Keep
}

// ofLacking is what the rows say of one of the flow's columns that none of them has.
func (l *load) ofLacking() byte {
	switch {
	case !l.changes.hasGaps.Load():
	case l.Settings.AbsentKeys == config.NullAbsentKeys:
		return staged.Given
	case l.changes.keeping.leftOut == staged.Absent && !l.Decided.Has(question.MissingColumns):
		return staged.Absent
	}
	return staged.Keep
}

// beyond is ofLacking for a column that the table has yet to get. A file whose new columns are left out may have had it.
func (l *load) beyond() byte {
	if l.match.mode == config.IgnoreNewColumns || l.match.mode == config.RescueNewColumns {
		return staged.Given
	}
	return l.ofLacking()
}

// derived gives the place 0 to a column that is made from none of the table's, since any row could have had that.
func (l *load) derived() map[string]int {
	all, sources := map[string]int{}, l.changes.keeping.sources
	for i, from := range sources {
		switch name := l.layout.Fields[i].Name; {
		case slices.Equal(from, []int{i}), l.changes.identifies(name):
		case len(from) == 0 || slices.Max(from) >= len(sources):
			all[name] = 0
		default:
			all[name] = from[0]
		}
	}
	return all
}

// LeftOut is what it means that a record leaves out a key, in the words of a staged row.
func LeftOut(absentKeys config.AbsentKeys, accepted bool) byte {
	switch {
	case absentKeys == config.KeepAbsentKeys:
		return staged.Keep
	case absentKeys == config.NullAbsentKeys, accepted:
		return staged.Given
	}
	return staged.Absent
}

// Resolve gives an earlier file's word on a column that none of its records had, where that was left open. Accepted, it keeps the value.
func Resolve(word byte, absentKeys config.AbsentKeys, accepted bool) byte {
	switch {
	case word != staged.Absent:
		return word
	case absentKeys == "" && accepted:
		return staged.Keep
	}
	return LeftOut(absentKeys, false)
}
