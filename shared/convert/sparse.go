package convert

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Where an archive's members bring many columns of their own, each is read without those of the
// others, so that it costs what it holds. Its rows get their nulls on the way to the writer.

// fewestSparse is how many columns it takes to be worth copying the rows.
const fewestSparse = 16

// sparseMembers gathers the rows of such members in the table's own shape.
type sparseMembers struct {
	layout schema.Layout
	// optional marks the fields that a member may lack unasked, and own has those of each member, by its number.
	optional []bool
	own      map[int][]int

	writer *datafile.Writer
	tally  *tally
	part   *datafile.Part
	// filled counts the rows that each of the part's columns has, and bytes their values.
	filled           []int
	bytes, mostBytes int
}

// newSparseMembers gives nil if the members are to be read with all the columns.
func (l *load) newSparseMembers(fresh freshColumns, writer *datafile.Writer, rows *tally) *sparseMembers {
	if l.Sink != nil || l.Settings.ByKey() || l.Settings.SkipWhen != "" || len(l.findFormulas()) > 0 {
		return nil
	}
	fields := l.layout.Fields
	s := &sparseMembers{layout: l.layout, optional: make([]bool, len(fields)), own: map[int][]int{}, writer: writer, tally: rows, filled: make([]int, len(fields))}
	places, count := map[string]int{}, 0
	for i, field := range fields {
		places[strings.ToLower(field.Name)] = i
	}
	for _, field := range fresh.fields {
		if field.Marks().Added && !l.expects(field) && !slices.Contains(l.layout.PartitionBy, field.Name) {
			s.optional[places[strings.ToLower(field.Name)]] = true
			count++
		}
	}
	if count < fewestSparse {
		return nil
	}
	for member, names := range fresh.ofMember {
		for _, name := range names {
			s.own[member] = append(s.own[member], places[strings.ToLower(name)])
		}
	}
	s.part, s.mostBytes = writer.NewPart(), datafile.ChunkSize(l.layout)
	return s
}

// narrowing is a member's share of the table's columns.
type narrowing struct {
	*sparseMembers
	// places are those of its fields among the table's, and absent names the others.
	places []int
	absent []string
}

func (s *sparseMembers) narrow(member int) (schema.Layout, *narrowing) {
	n, layout := &narrowing{sparseMembers: s, absent: make([]string, 0, len(s.optional))}, s.layout
	lacks := slices.Clone(s.optional)
	for _, place := range s.own[member] {
		lacks[place] = false
	}
	layout.Fields, layout.Stats = nil, nil
	for place := range s.layout.Fields {
		if field := &s.layout.Fields[place]; lacks[place] {
			n.absent = append(n.absent, field.Name)
		} else {
			layout.Fields, n.places = append(layout.Fields, *field), append(n.places, place)
		}
	}
	return layout, n
}

func (n *narrowing) add(rows *column.Batch) error {
	wide := n.part.Batch
	for i, place := range n.places {
		n.pad(place)
		for leaf, to := range wide.Columns[place].Leaves {
			to.AppendRows(rows.Columns[i].Leaves[leaf], 0, rows.Rows)
		}
		n.filled[place] += rows.Rows
	}
	wide.Rows += rows.Rows
	n.bytes += rows.Size()
	if wide.Rows*len(wide.Leaves) < chunkCells && n.bytes < n.mostBytes {
		return nil
	}
	return n.flush()
}

// pad gives a column nulls for the rows that it has had no part in.
func (s *sparseMembers) pad(place int) {
	for node := s.part.Batch.Columns[place]; s.filled[place] < s.part.Batch.Rows; s.filled[place]++ {
		node.AppendNull(0)
	}
}

func (s *sparseMembers) flush() error {
	for place := range s.filled {
		s.pad(place)
	}
	clear(s.filled)
	s.bytes = 0
	if s.tally.watch != nil {
		s.tally.watch(s.part.Batch)
	}
	return s.writer.Append(s.part)
}
