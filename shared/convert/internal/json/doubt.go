package json

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// wrapperDepth is how many keys deep a list of records is looked for.
const wrapperDepth = 4

// list is an array of objects in a file's first record.
type list struct {
	path string
	// column is the record's key that it lies under.
	column string
	size   int
	// known counts the keys of its first object that name one of the table's columns.
	known int
}

// listFinder finds the largest list in a record, which may be cut short.
type listFinder struct {
	scanner
	names   *input.Names
	largest list
}

// object passes the object ahead, and counts its keys that name a column.
func (f *listFinder) object(path, column string, depth int) (known int) {
	for more := f.open('}', depth); more; more = f.more('}') {
		text, _ := f.unescape(f.key())
		name := string(text)
		if f.names.Find(name) >= 0 {
			known++
		}
		if depth == 0 {
			column = name
		}
		switch first := f.peek(); {
		case depth >= wrapperDepth || name == "":
			f.skip(depth + 1)
		case first == '{':
			f.object(path+name+".", column, depth+1)
		case first == '[':
			f.array(list{path: path + name, column: column}, depth+1)
		default:
			f.skip(depth + 1)
		}
	}
	return known
}

func (f *listFinder) array(found list, depth int) {
	start := f.at
	if f.open(']', depth) && f.peek() == '{' {
		found.known = f.object("", "", wrapperDepth)
		f.at = start
		f.skip(depth)
		if found.size = f.at - start; found.size > f.largest.size {
			f.largest = found
		}
		return
	}
	f.at = start
	f.skip(depth)
}

// doubtWrapper refuses a file whose first record is plainly a wrapper round the real ones, and asks
// about one that may be. sample starts at that record, and all says that it is the rest of the file.
func (s *stream) doubtWrapper(sample []byte, all bool, known *input.Names, namedLines bool) error {
	f := listFinder{scanner: scanner{data: sample}, names: known}
	if f.peek() != '{' {
		return nil
	}
	outer := f.object("", "", 0)
	tooLong, alone := !all && f.faultAt >= input.MaxRecord-len("-Infinity"), all && !f.broken() && f.atEnd()
	inner := f.largest
	if inner.size == 0 || f.broken() && !tooLong {
		return nil
	}
	advice := input.Setting{Key: "records", Value: inner.path}
	remedy := fmt.Sprintf("if the records are the objects in its array %s, set format.records to that", input.Quote(inner.path))
	switch {
	case tooLong:
		return input.Advise(input.Refuse("the first record is past the limit of %d MiB on a record: %s", input.MaxRecord>>20, remedy), advice)
	case known.Find(inner.column) >= 0:
	case inner.known > outer && (alone || outer == 0 && inner.known > 1):
		return input.Advise(input.Refuse("the first record has %d of the table's columns, and objects inside it have %d: %s", outer, inner.known, remedy), advice)
	case alone && !namedLines && (known.Len() == 0 || inner.known > 0):
		s.askRecords("the whole file would be one row", inner.path)
		s.report.Advice = append(s.report.Advice, advice)
	case inner.known > outer:
		s.askRecords("each outer object would be one row, although those inside the first have more of the table's columns", inner.path)
	}
	return nil
}

func (s *stream) askRecords(evidence, path string) {
	s.report.Questions = append(s.report.Questions, question.Ask(question.Records, evidence,
		question.Set("the records are the objects in its array", "format.records", input.Quote(path)), question.Set("that is right", "accept", "[records]")))
}
