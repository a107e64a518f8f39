package datafile

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// streamPage bounds the values that wait for their pages, and streamGroup the pages that wait for their row group.
	streamPage, streamGroup = 1 << 20, 4 << 20
	// streamRows is how many rows are added between two looks at their size.
	streamRows = 64
)

// Stream writes Go values as the rows of one Parquet file that is no data file, such as a checkpoint.
type Stream struct {
	single
	out   io.Writer
	batch *column.Batch
	slots *slot
}

// NewStream starts a file of those columns.
func NewStream(out io.Writer, fields []schema.Field) (s *Stream, err error) {
	s = &Stream{out: out, batch: column.NewBatch(fields)}
	if s.single, err = newSingle(fields, "snappy"); err != nil {
		return nil, err
	}
	s.slots, err = newSlot(&column.Node{Field: schema.Field{Type: schema.Type{Kind: schema.Struct}}, Children: s.batch.Columns})
	return s, err
}

// Write adds a row. A struct type takes a Go struct, by its JSON names, or a map by name. Any other
// value is read from its text, and is null if it is nil or its column cannot hold it exactly.
func (s *Stream) Write(row any) error {
	err := panics.Catch(func() error {
		s.slots.put(reflect.ValueOf(row), 0)
		return nil
	})
	s.batch.EndRow()
	if err != nil || s.batch.Rows%streamRows != 0 || s.batch.Size() < streamPage {
		return err
	}
	return s.flush(streamGroup)
}

// Close ends the file, and leaves its writer open.
func (s *Stream) Close() error {
	if err := s.flush(0); err != nil {
		return err
	}
	_, err := s.out.Write(s.footer())
	return err
}

// flush turns the batch into pages, and writes the row group if it has at least that size.
func (s *Stream) flush(least int64) error {
	err := s.add(s.batch, 0)
	if s.batch.Reset(); err != nil || s.group.memory() < least {
		return err
	}
	s.endGroup()
	return s.file.writeTo(s.out, s.encoder, s.file.Size)
}

// slot puts Go values in a node of a batch.
type slot struct {
	*column.Node
	children []*slot
	parser   *value.Parser
	text     []byte
	// members finds each child in the Go struct type that was last written here.
	goType  reflect.Type
	members [][]int
}

func newSlot(node *column.Node) (s *slot, err error) {
	s = &slot{Node: node, children: make([]*slot, len(node.Children))}
	for i, child := range node.Children {
		if s.children[i], err = newSlot(child); err != nil {
			return nil, err
		}
	}
	if t := node.Type; !t.Nested() {
		if t.Kind == schema.TimestampNTZ {
			t.Kind = schema.Timestamp // Some engines end its bounds with a Z.
		}
		s.parser, err = value.NewParser(t, "", value.Plain())
	}
	return s, err
}

func (s *slot) put(v reflect.Value, rep uint8) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch kind := s.Type.Kind; {
	case !v.IsValid() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.IsNil():
		s.AppendNull(rep)
	case kind == schema.Struct:
		for i, child := range s.children {
			child.put(s.member(v, i), rep)
		}
	case s.parser != nil:
		if s.spell(v) && s.parser.Append(s.Leaves[0], s.text) == "" {
			s.Leaves[0].AppendRep(rep)
		} else {
			s.AppendNull(rep)
		}
	case v.Len() == 0:
		s.AppendEmpty(rep)
	case kind == schema.Array:
		for i := range v.Len() {
			s.children[0].put(v.Index(i), rep)
			rep = s.Rep + 1
		}
	default:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			s.children[0].put(key, rep)
			s.children[1].put(v.MapIndex(key), rep)
			rep = s.Rep + 1
		}
	}
}

// spell sets text, and reports whether v is a string, a boolean or an integer.
func (s *slot) spell(v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.String:
		s.text = append(s.text[:0], v.String()...)
	case v.Kind() == reflect.Bool:
		s.text = strconv.AppendBool(s.text[:0], v.Bool())
	case v.CanInt():
		s.text = strconv.AppendInt(s.text[:0], v.Int(), 10)
	default:
		return false
	}
	return true
}

func (s *slot) member(v reflect.Value, child int) reflect.Value {
	switch v.Kind() {
	case reflect.Map:
		return v.MapIndex(reflect.ValueOf(s.children[child].Name))
	case reflect.Struct:
	default:
		return reflect.Value{}
	}
	if v.Type() != s.goType {
		s.goType, s.members = v.Type(), make([][]int, len(s.children))
		for _, f := range reflect.VisibleFields(s.goType) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if i := slices.IndexFunc(s.children, func(c *slot) bool { return c.Name == name }); i >= 0 {
				s.members[i] = f.Index
			}
		}
	}
	if s.members[child] == nil {
		panic(fmt.Sprintf("%s has no field %s", s.goType, s.children[child].Name))
	}
	return v.FieldByIndex(s.members[child])
}
