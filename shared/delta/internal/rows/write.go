package rows

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	pq "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// groupBytes bounds the memory of the rows that wait for their row group.
const groupBytes = 16 << 20

// Writer writes Go values as Parquet rows. A struct type takes a Go struct, by its JSON names, or
// a map by name; a nil is a null.
type Writer struct {
	file     *file.Writer
	root     *slot
	columns  []*column
	buffered int
}

// slot is a field that is being written. All are optional but a map's keys.
type slot struct {
	name string
	kind schema.Kind
	// def is the level at which the field is present, and rep that at which its elements repeat.
	def, rep int16
	children []*slot
	// columns are those of all leaves below.
	columns []*column
	// members finds each child in the Go struct type that was last written here.
	goType  reflect.Type
	members [][]int
}

// NewWriter starts a file with the given columns.
func NewWriter(sink io.Writer, fields []schema.Field) (w *Writer, err error) {
	defer recoverInto(&err)
	root, node := newSlot("checkpoint", schema.Type{Kind: schema.Struct, Fields: fields}, parquet.Repetitions.Required, 0, 0)
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false),
		parquet.WithStats(false), parquet.WithCreatedBy("lakedrop"))
	// The wrapper hides any Close of the sink's from arrow-go.
	writer, err := file.NewParquetWriterWithError(struct{ io.Writer }{sink}, node.(*pq.GroupNode), file.WithWriterProps(properties))
	if err == nil {
		// Statistics may hold old dates.
		err = writer.AppendKeyValueMetadata(datafile.CalendarKey, datafile.CalendarValue)
	}
	return &Writer{file: writer, root: root, columns: root.columns}, err
}

func recoverInto(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("write Parquet: %w", cause)
	default:
		*err = fmt.Errorf("write Parquet: %v", cause)
	}
}

func newSlot(name string, t schema.Type, repetition parquet.Repetition, def, rep int16) (*slot, pq.Node) {
	if repetition == parquet.Repetitions.Optional {
		def++
	}
	s := &slot{name: name, kind: t.Kind, def: def, rep: rep + 1}
	var nodes pq.FieldList
	add := func(child *slot, node pq.Node) {
		s.children, s.columns, nodes = append(s.children, child), append(s.columns, child.columns...), append(nodes, node)
	}
	wrap := func(inner string, logical pq.LogicalType) pq.Node {
		repeated := pq.Must(pq.NewGroupNode(inner, parquet.Repetitions.Repeated, nodes, -1))
		return pq.Must(pq.NewGroupNodeLogical(name, repetition, pq.FieldList{repeated}, logical, -1))
	}
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			add(newSlot(f.Name, f.Type, parquet.Repetitions.Optional, def, rep))
		}
		return s, pq.Must(pq.NewGroupNode(name, repetition, nodes, -1))
	case schema.Array:
		add(newSlot("element", *t.Elem, parquet.Repetitions.Optional, def+1, rep+1))
		return s, wrap("list", pq.NewListLogicalType())
	case schema.Map:
		add(newSlot("key", *t.Key, parquet.Repetitions.Required, def+1, rep+1))
		add(newSlot("value", *t.Elem, parquet.Repetitions.Optional, def+1, rep+1))
		return s, wrap("key_value", pq.MapLogicalType{})
	}
	s.columns = []*column{{of: t}}
	return s, leafNode(name, t, repetition)
}

// Write adds a row.
func (w *Writer) Write(row any) (err error) {
	defer recoverInto(&err)
	if w.buffered += w.root.put(reflect.ValueOf(row), 0); w.buffered >= groupBytes {
		return w.flush()
	}
	return nil
}

// Close ends the file, and leaves the sink open.
func (w *Writer) Close() (err error) {
	defer recoverInto(&err)
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}

func (w *Writer) flush() error {
	if w.buffered == 0 {
		return nil
	}
	w.buffered = 0
	group, err := w.file.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, c := range w.columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := errors.Join(c.writeTo(chunk), chunk.Close()); err != nil {
			return err
		}
	}
	return group.Close()
}

// put appends a value to the columns below, and returns about how much memory that took.
func (s *slot) put(v reflect.Value, rep int16) (size int) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.IsNil() {
		return s.level(s.def-1, rep)
	}
	switch s.kind {
	case schema.Struct:
		for i, child := range s.children {
			size += child.put(s.member(v, i), rep)
		}
	case schema.Array:
		for i := range v.Len() {
			size, rep = size+s.children[0].put(v.Index(i), rep), s.rep
		}
	case schema.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			size, rep = size+s.children[0].put(key, rep)+s.children[1].put(v.MapIndex(key), rep), s.rep
		}
	default:
		if size = s.columns[0].add(v); size == 0 {
			return s.level(s.def-1, rep)
		}
		return size + s.level(s.def, rep)
	}
	if size == 0 {
		return s.level(s.def, rep) // An empty array or map.
	}
	return size
}

func (s *slot) level(def, rep int16) (size int) {
	for _, c := range s.columns {
		c.defs, c.reps = append(c.defs, def), append(c.reps, rep)
	}
	return 4 * len(s.columns)
}

func (s *slot) member(v reflect.Value, child int) reflect.Value {
	switch v.Kind() {
	case reflect.Map:
		return v.MapIndex(reflect.ValueOf(s.children[child].name))
	case reflect.Struct:
	default:
		return reflect.Value{}
	}
	if v.Type() != s.goType {
		s.goType, s.members = v.Type(), make([][]int, len(s.children))
		for _, f := range reflect.VisibleFields(s.goType) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if i := slices.IndexFunc(s.children, func(c *slot) bool { return c.name == name }); i >= 0 {
				s.members[i] = f.Index
			}
		}
	}
	if s.members[child] == nil {
		panic(fmt.Sprintf("%s has no field %s", s.goType, s.children[child].name))
	}
	return v.FieldByIndex(s.members[child])
}
