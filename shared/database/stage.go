package database

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file sends a file's rows to a temporary table, the stage. Its columns c0, c1 and so on have the types and
// collations of the table's, and k0, k1 say whether those values are kept. These others follow:
var (
	lineField   = schema.Field{Name: "line_number", Type: schema.Type{Kind: schema.Long}}
	actionField = schema.Field{Name: "row_action", Type: schema.Type{Kind: schema.Long}}
	tieField    = schema.Field{Name: "tie", Type: schema.Type{Kind: schema.Long}}
	keyField    = schema.Field{Name: "key_hash", Type: schema.Type{Kind: schema.Binary}}
	orderField  = schema.Field{Name: "sequence_bytes", Type: schema.Type{Kind: schema.Binary}}
)

// mostTracked is how many keys are held against each other in memory, to spare the database the search for repeated ones.
const mostTracked = 1 << 21

// stager makes the stage's rows of the staged ones.
type stager struct {
	*merger
	read, sent *column.Batch
	// flagged has the place in the file's layout of each column that may be kept.
	flagged       []int
	newer         markSet
	line          int64
	hashes, marks []uint64
	key, order    []byte
}

func stageColumn(field schema.Field) sqldb.Column {
	if field.Type.Kind == schema.Long {
		return sqldb.Listed{Name: field.Name, Type: "bigint"}.Integer(64, true)
	}
	return sqldb.Column{Listed: sqldb.Listed{Name: field.Name}, Family: sqldb.Binary}
}

// fillStage also notes the rows' marks, and whether a key may be there twice.
func (m *merger) fillStage() (err error) {
	s := &stager{merger: m}
	own := []schema.Field{lineField, actionField, tieField, keyField, orderField}
	for _, i := range m.keeps {
		own = append(own, schema.Field{Name: keptAt(i), Type: lineField.Type})
		s.flagged = append(s.flagged, schema.Index(m.Rows.Layout.Fields, m.fields[i].Name))
	}
	columns, err := m.createStage(own)
	if err == nil && len(m.sequence) > 0 {
		s.newer, err = m.newerMarks(m.Rank)
	}
	if err != nil {
		return err
	}
	read := append(slices.Clone(m.fields), staged.Action)
	if len(m.keeps) > 0 {
		read = append(read, staged.Kept)
	}
	s.read = column.NewBatch(read)
	err = s.send(slices.Concat(m.fields, own), columns)
	if err != nil {
		return err
	}
	if m.doubts = s.newer.partial; len(m.sequence) > 0 {
		m.marks = packMarks(s.marks)
	}
	slices.Sort(s.hashes)
	m.repeats = int64(len(slices.Compact(s.hashes))) < s.line || slices.ContainsFunc(m.keys, identifying.normalised)
	// The statistics of lakedrop's tables may not know this one yet, and a plan by them would search the stage for each of its keys.
	if index := m.tx.Editing.Index; index != nil && (m.state.Deleted || m.state.Kept || len(m.keeps) > 0) {
		if _, err := m.tx.change(index(m.stage, keyField.Name)); err != nil {
			return err
		}
	}
	names := []string{lineField.Name, actionField.Name, keyField.Name}
	for _, i := range m.keyAt {
		names = append(names, valueAt(i))
	}
	for _, i := range m.keeps {
		names = append(names, keptAt(i))
	}
	return m.analyze(m.stage, names...)
}

// createStage borrows every type from a column that has it. The outer joins make them all take nulls.
func (m *merger) createStage(own []schema.Field) (columns []sqldb.Column, _ error) {
	var list []string
	var by []sqldb.Column
	columns = m.table.columnsFor(m.fields)
	for i := range columns {
		value := m.ofTable("t", i)
		if loose := m.tx.Editing.Loose; loose != nil {
			value = loose(value)
		}
		columns[i].Name = valueAt(i)
		if list = append(list, value+" AS "+valueAt(i)); slices.Contains(m.keyAt, i) {
			by = append(by, columns[i])
		}
	}
	for _, field := range own {
		value := "d." + field.Name
		if field.Type.Kind == schema.Long {
			value = "l.rows_loaded"
		}
		list, columns = append(list, value+" AS "+field.Name), append(columns, stageColumn(field))
	}
	from := fmt.Sprintf("(SELECT 1 AS one) AS once LEFT JOIN %s t ON 1 = 0 LEFT JOIN %s d ON 1 = 0 LEFT JOIN %s l ON 1 = 0 WHERE 1 = 0",
		m.target, m.table.quoted(deletesTable), m.table.quoted(loadsTable))
	return columns, m.tx.exec(m.tx.Editing.Create(m.stage, strings.Join(list, ", "), from, by))
}

// send has one batch made while the database takes the one before it.
func (s *stager) send(fields []schema.Field, columns []sqldb.Column) error {
	var parts [2]part
	for i := range parts {
		parts[i].batch = column.NewBatch(fields)
		parts[i].bulk = s.tx.NewBulk(s.stage, columns, parts[i].batch)
	}
	sending := make(chan error, 1)
	sending <- nil
	err := s.Rows.each(s.ctx, s.read, func() error {
		parts[0], parts[1] = parts[1], parts[0]
		bulk := parts[0].bulk
		s.sent = parts[0].batch
		s.convert()
		bulk.Encode()
		if err := <-sending; err != nil {
			sending <- nil
			return err
		}
		go func() {
			_, err := s.tx.send(bulk)
			sending <- err
		}()
		return nil
	})
	return cmp.Or(<-sending, err)
}

// convert fills sent from read.
func (s *stager) convert() {
	n := len(s.fields)
	actions := s.read.Columns[n].Leaves[0].Ints
	s.sent.Reset()
	s.deletes = s.deletes || slices.Contains(actions, staged.Delete)
	for start, end := 0, 0; start < len(actions); start = end {
		upserts := actions[start] == staged.Upsert
		for end < len(actions) && upserts == (actions[end] == staged.Upsert) {
			end++
		}
		s.copyRows(start, end, upserts)
	}
	own := s.sent.Leaves[len(s.sent.Leaves)-len(s.sent.Columns[n:]):]
	lines, ownActions, ties, keys, orders, flags := own[0], own[1], own[2], own[3], own[4], own[5:]
	ownActions.Ints = append(ownActions.Ints, actions...)
	for row, action := range actions {
		s.key, s.order = s.spell(s.key[:0], s.keys, s.keyAt, row), s.spell(s.order[:0], s.sequence, s.sequenceAt, row)
		hash := xxh3.Hash128(s.key).Bytes()
		mark := markOf(hash[:], s.order)
		s.line++
		if start := s.order[:min(len(s.order), topLength)]; s.line == 1 || bytes.Compare(start, s.bottom) < 0 {
			s.bottom = append(s.bottom[:0], start...)
		}
		if action == staged.Upsert {
			s.top = higher(s.top, s.order)
		}
		lines.Ints, ties.Ints = append(lines.Ints, s.line), append(ties.Ints, s.newer.tie(mark))
		keys.AppendBytes(hash[:])
		orders.AppendBytes(s.order)
		if len(s.hashes) < mostTracked {
			s.hashes = append(s.hashes, binary.BigEndian.Uint64(hash[:]))
		}
		if len(s.marks) <= mostMarks {
			s.marks = append(s.marks, mark)
		}
		for i, flag := range flags {
			word := s.flagOf(row, action, s.flagged[i])
			if flag.Ints = append(flag.Ints, word); word == int64(staged.Absent) {
				s.leftOut[s.fields[s.keeps[i]].Name] = true
			}
		}
	}
	s.sent.Rows = s.read.Rows
}

// copyRows takes only the key and the sequence of rows that are no upserts, since their other values have not been checked.
func (s *stager) copyRows(start, end int, upserts bool) {
	for i, from := range s.read.Columns[:len(s.fields)] {
		to := s.sent.Columns[i]
		if !upserts && !slices.Contains(s.keyAt, i) && !slices.Contains(s.sequenceAt, i) {
			to.AppendNulls(end - start)
			continue
		}
		for j, leaf := range from.Leaves {
			to.Leaves[j].AppendRows(leaf, start, end)
		}
	}
}

// spell relies on the rule that a row without its key or its sequence is rejected.
func (s *stager) spell(out []byte, columns []identifying, at []int, row int) []byte {
	for i, c := range columns {
		out = c.appendTo(out, s.read.Columns[at[i]].Leaves[0], row)
	}
	return out
}

// flagOf has a deletion give its nulls to the change after it, and a row that has been applied give nothing.
func (s *stager) flagOf(row int, action int64, place int) int64 {
	switch kept := s.read.Columns[len(s.fields)+1]; {
	case action == staged.Applied:
		return int64(staged.Keep)
	case action == staged.Delete || kept.IsNull(row):
		return int64(staged.Given)
	default:
		return int64(kept.Leaves[0].BytesAt(int(kept.Leaves[0].Start(row).Value))[place])
	}
}
