package json

import (
	"bytes"
	"errors"
	"iter"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// unwrapper reads the records that format.records leads to, in each of a file's wrappers, and makes
// chunks of them as if they were the elements of one array. It never holds more than a record.
type unwrapper struct {
	text *unpack.Text
	path string
	// pull gives the next record, which lasts until the next call, and its line.
	pull func() ([]byte, int64, bool)
	stop func()
	// yield hands a record to pull, and count is how many it has.
	yield func([]byte, int64) bool
	count int64
	// optional lets a wrapper lack the array, and found says that one has had it.
	optional, found bool
	// err ends the walk: from then on the text seems to be at its end.
	err error
}

var errStopped = errors.New("the pass is closed")

func newUnwrapper(text *unpack.Text, path string) *unwrapper {
	u := &unwrapper{text: text, path: path}
	u.pull, u.stop = iter.Pull2(u.walk)
	return u
}

func (u *unwrapper) next(chunk *input.Chunk, size input.Size) error {
	chunk.Data, chunk.Line, chunk.First, chunk.Last = chunk.Data[:0], u.text.Line(), u.count+1, false
	for line := chunk.Line; len(chunk.Data) < size.Bytes && u.count+1-chunk.First < int64(size.Rows); u.count++ {
		record, at, more := u.pull()
		if !more {
			chunk.Data, chunk.Last = append(chunk.Data, ']'), true
			return u.err
		}
		if len(chunk.Data) == 0 {
			chunk.Line, line = at, at
		}
		if u.count > 0 {
			chunk.Data = append(chunk.Data, ',')
		}
		// The lines between records stay, so that each starts on its own.
		chunk.Data = append(append(chunk.Data, bytes.Repeat([]byte{'\n'}, int(at-line))...), record...)
		line = at + int64(unpack.CountLines(record))
	}
	return nil
}

// walk goes through the wrappers, which follow each other, alone or in arrays.
func (u *unwrapper) walk(yield func([]byte, int64) bool) {
	u.yield = yield
	if u.peek() == 0 && u.atEnd() {
		u.fail(input.Refuse("the file is empty"))
	}
	for u.peek(); !u.atEnd(); u.peek() {
		if u.peek() == '[' {
			u.each(']', u.wrapper)
		} else {
			u.wrapper()
		}
	}
	if u.optional && !u.found && u.err == nil {
		u.fail(input.RefuseAbsent("the file has no array at %s", input.Quote(u.path)))
	}
}

func (u *unwrapper) wrapper() {
	u.peek()
	line := u.text.Line()
	if u.follow(u.path) {
		u.found = true
	} else if !u.optional {
		u.fail(input.Refuse("the JSON value on line %d has no array at %s, where format.records says that the records are", line, input.Quote(u.path)))
	}
}

// follow passes the value ahead, and reports whether it has an array at path.
func (u *unwrapper) follow(path string) (found bool) {
	switch first := u.peek(); {
	case path == "" && first == '[':
		u.each(']', func() {
			u.peek()
			line := u.text.Line()
			if record := u.value(); u.err == nil && !u.yield(record, line) {
				u.fail(errStopped)
			}
		})
		return true
	case path == "" || first != '{':
		u.skip()
		return false
	}
	u.each('}', func() {
		// A key may have points of its own.
		rest, leads := strings.CutPrefix(path+".", u.key()+".")
		switch {
		case !leads:
			u.skip()
		case found:
			u.fail(input.Refuse("on line %d the object has a second key that format.records leads to", u.text.Line()))
		default:
			found = u.follow(strings.TrimSuffix(rest, "."))
		}
	})
	return found
}

// skip passes a value that holds no records. An array may be of any size.
func (u *unwrapper) skip() {
	if u.peek() == '[' {
		u.each(']', func() { u.value() })
	} else {
		u.value()
	}
}

// each enters the array or object ahead, and has item pass each of its elements or members.
func (u *unwrapper) each(closer byte, item func()) {
	u.pass(1)
	for more := u.peek() != closer; more && u.err == nil; {
		item()
		if u.peek() == ',' {
			u.pass(1)
		} else if more = false; u.peek() != closer {
			u.broken(wantedAfter[closer], u.text.Line(), u.atEnd())
		}
	}
	u.pass(1)
}

func (u *unwrapper) key() string {
	if u.peek() != '"' {
		u.broken("a key in double quotes", u.text.Line(), u.atEnd())
	}
	s := scanner{data: u.value()}
	name, _ := s.unescape(s.data[min(1, len(s.data)):max(0, len(s.data)-1)], true)
	key := string(name)
	if u.peek() != ':' {
		u.broken("a colon", u.text.Line(), u.atEnd())
	}
	u.pass(1)
	return key
}

// value passes the value ahead, and returns its text.
func (u *unwrapper) value() []byte {
	u.peek()
	for size := 1; u.err == nil; {
		data, all := u.ahead(size)
		s := scanner{data: data}
		s.skip(0)
		switch settled := all || s.isSettled(); {
		case s.wanted == tooDeep:
			u.fail(input.Refuse("the record on line %d is past the limit of %d levels of nesting", u.text.Line(), input.MaxNesting))
		case settled && s.broken():
			u.broken(s.wanted, u.text.Line()+int64(unpack.CountLines(data[:s.faultAt])), s.faultAt == len(data))
		case s.at > input.MaxRecord:
			u.fail(unpack.RefuseLongRecord(u.text.Line()))
		case settled:
			u.pass(s.at)
			return data[:s.at]
		}
		size = min(max(sampleSize, 2*len(data)), input.MaxRecord+sampleSize)
	}
	return nil
}

// peek passes white space, and returns the next byte, or 0 at the end.
func (u *unwrapper) peek() byte {
	for size := 1; u.err == nil; size = sampleSize {
		data, all := u.ahead(size)
		s := scanner{data: data}
		if c := s.peek(); s.at < len(data) || all {
			u.pass(s.at)
			return c
		}
		u.pass(len(bytes.TrimSuffix(data, []byte("\r")))) // It may be half of a line end.
	}
	return 0
}

// atEnd follows peek. DOS transfers end a file with Ctrl-Z.
func (u *unwrapper) atEnd() bool {
	data, _ := u.ahead(1)
	if len(data) > 0 && data[0] == 0x1a {
		var all bool
		data, all = u.ahead(sampleSize)
		return all && len(bytes.Trim(data, "\x1a")) == 0
	}
	return len(data) == 0
}

func (u *unwrapper) ahead(size int) (data []byte, all bool) {
	if u.err == nil {
		data, all, u.err = u.text.Peek(size)
	}
	if u.err != nil {
		return nil, true
	}
	return data, all
}

func (u *unwrapper) pass(n int) {
	if u.err == nil && n > 0 {
		u.err = u.text.Skip(n)
	}
}

func (u *unwrapper) broken(wanted string, line int64, cutShort bool) {
	if cutShort {
		u.fail(input.Refuse("the JSON is cut short on line %d, before %s: send the file again", line, wanted))
	} else {
		u.fail(input.Refuse("the JSON is broken on line %d: expected %s", line, wanted))
	}
}

func (u *unwrapper) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}
