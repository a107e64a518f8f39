// Package rows turns the rows of a Parquet file into JSON objects, and Go values into rows.
// It exists for checkpoints, which hold the log's JSON actions as nested columns.
package rows

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pq "github.com/apache/arrow-go/v18/parquet/schema"
)

// Read streams each row as a JSON object, which is valid until the next. It reads only the fields
// whose path, and whose parents' paths, are wanted. Null fields are left out, as are rows that
// have no other. It ends after an error.
func Read(source parquet.ReaderAtSeeker, wanted func(path []string) bool) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := reader{source: source, wanted: wanted}
		for {
			text, err := r.next()
			if text == nil && err == nil || !yield(text, err) || err != nil {
				return
			}
		}
	}
}

type reader struct {
	source parquet.ReaderAtSeeker
	wanted func(path []string) bool
	file   *file.Reader
	root   *node
	// group is the next row group, and left the rows that remain of the one before.
	group int
	left  int64
	text  []byte
}

// node is a wanted field.
type node struct {
	// key is the field's name as JSON, with the colon.
	key []byte
	// def and rep are the levels at which the field is present and at which it repeats.
	def, rep int16
	repeated bool
	shape    shape
	children []*node
	// cursors are those of all leaves below. Any of them tells whether the field is null.
	cursors []*cursor
}

type shape int

const (
	leafShape   shape = iota
	structShape       // an object of its children
	mapShape          // an object, from a repeated pairShape
	pairShape         // a key and a value
	innerShape        // a list's wrapper, which stands for its one child
)

// next returns nil at the end. arrow-go panics on some damaged files, and so do our cursors.
func (r *reader) next() (text []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			text, err = nil, fmt.Errorf("unreadable Parquet: %v", cause)
		}
	}()
	if r.file == nil {
		if r.file, err = file.NewParquetReader(r.source); err != nil {
			return nil, err
		}
		r.root = &node{shape: structShape}
		r.addChildren(r.root, r.file.MetaData().Schema.Root(), nil)
	}
	for len(r.root.cursors) > 0 {
		if r.left > 0 {
			r.left--
			if r.text = r.root.value(r.text[:0]); len(r.text) > len("{}") {
				return r.text, nil
			}
			continue
		}
		if r.group == r.file.NumRowGroups() {
			break
		}
		if err := r.openGroup(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (r *reader) openGroup() error {
	group := r.file.RowGroup(r.group)
	if r.group, r.left = r.group+1, group.NumRows(); r.left == 0 {
		return nil
	}
	if r.left < 0 {
		return errors.New("a row group has a negative number of rows")
	}
	for _, c := range r.root.cursors {
		column, err := group.Column(c.column)
		if err != nil {
			return err
		}
		c.open(column)
	}
	return nil
}

func (r *reader) addChildren(parent *node, group *pq.GroupNode, path []string) {
	for i := range group.NumFields() {
		field := group.Field(i)
		path := append(slices.Clip(path), field.Name())
		if !r.wanted(path) {
			continue
		}
		n := &node{key: append(appendString(nil, []byte(field.Name())), ':'), def: parent.def, rep: parent.rep}
		if field.RepetitionType() != parquet.Repetitions.Required {
			n.def++
		}
		if n.repeated = field.RepetitionType() == parquet.Repetitions.Repeated; n.repeated {
			n.rep++
		}
		if inner, isGroup := field.(*pq.GroupNode); isGroup {
			n.shape = shapeOf(inner, parent)
			r.addChildren(n, inner, path)
		} else {
			n.cursors = []*cursor{{column: r.file.MetaData().Schema.ColumnIndexByNode(field)}}
		}
		if len(n.cursors) > 0 {
			parent.children, parent.cursors = append(parent.children, n), append(parent.cursors, n.cursors...)
		}
	}
}

func shapeOf(group *pq.GroupNode, parent *node) shape {
	repeated := group.RepetitionType() == parquet.Repetitions.Repeated
	switch converted := group.ConvertedType(); {
	case parent.shape == mapShape:
		return pairShape
	case converted == pq.ConvertedTypes.Map || converted == pq.ConvertedTypes.MapKeyValue:
		return mapShape
	case converted == pq.ConvertedTypes.List || repeated && parent.shape == innerShape && group.NumFields() == 1:
		return innerShape
	}
	return structShape
}

// skipAbsent consumes the field if it is null, or repeats no time.
func (n *node) skipAbsent() bool {
	if n.cursors[0].def() >= n.def {
		return false
	}
	for _, c := range n.cursors {
		c.skip()
	}
	return true
}

// field appends the field as JSON, or nothing if it is null.
func (n *node) field(text []byte) []byte {
	if !n.repeated {
		if n.skipAbsent() {
			return text
		}
		return n.value(text)
	}
	brackets := "[]"
	if n.shape == pairShape {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for more := !n.skipAbsent(); more; {
		text = orNull(len(text), n.value(text))
		if more = n.cursors[0].repeats(n.rep); more {
			text = append(text, ',')
		}
	}
	return append(text, brackets[1])
}

// value appends one occurrence of a field that is present.
func (n *node) value(text []byte) []byte {
	switch n.shape {
	case leafShape:
		return n.cursors[0].take(text)
	case mapShape, innerShape:
		return n.children[0].field(text)
	case pairShape:
		text = append(n.children[0].field(text), ':')
		return orNull(len(text), n.children[1].field(text))
	}
	text = append(text, '{')
	empty := len(text)
	for _, child := range n.children {
		if !child.repeated && child.skipAbsent() {
			continue
		}
		before := len(text)
		if before > empty {
			text = append(text, ',')
		}
		text = append(text, child.key...)
		keyed := len(text)
		if text = child.field(text); len(text) == keyed {
			text = text[:before]
		}
	}
	return append(text, '}')
}

func orNull(before int, text []byte) []byte {
	if len(text) == before {
		return append(text, "null"...)
	}
	return text
}
