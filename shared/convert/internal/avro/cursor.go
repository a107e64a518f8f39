package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// The library's decoder builds a Go value for each of the file's, a record at a time. Here they are
// read where they lie, with no allocation, so that workers can share a file's blocks.

var (
	// errShort means that the bytes at hand end within a value.
	errShort     = errors.New("the data ends within a value")
	errLongField = input.Refuse("the file has a value that is past the limit of %d MiB on a field", input.MaxField>>20)
)

func damaged(what string) error {
	return input.Refuse("the Avro file is damaged (%s): send the file again", what)
}

// cursor walks encoded values. At the first fault it jumps to the end, so that its callers' loops end without checking each step.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.data)
}

func (c *cursor) long() int64 {
	var u uint64
	for at, shift := c.at, uint(0); at < len(c.data); at, shift = at+1, shift+7 {
		b := c.data[at]
		if shift == 63 && b > 1 {
			c.fail(damaged("a number has more than 64 bits"))
			return 0
		}
		if u |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			c.at = at + 1
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	c.fail(errShort)
	return 0
}

// take gives nil after a fault.
func (c *cursor) take(n int64) []byte {
	switch {
	case n < 0:
		c.fail(damaged("a length is negative"))
	case n > input.MaxField:
		c.fail(errLongField)
	case int(n) > len(c.data)-c.at:
		c.fail(errShort)
	default:
		c.at += int(n)
		return c.data[c.at-int(n) : c.at]
	}
	return nil
}

// choice reads which of so many symbols or branches follows. It gives -1 after a fault.
func (c *cursor) choice(of int) int {
	if c.at < len(c.data) {
		if b := int(c.data[c.at]); b&0x81 == 0 && b>>1 < of {
			c.at++
			return b >> 1
		}
	}
	if i := c.long(); c.err == nil && i >= 0 && i < int64(of) {
		return int(i)
	}
	c.fail(damaged("an enum or a union has no such choice"))
	return -1
}

// number reads a value of a form that gives one.
func (c *cursor) number(f form) int64 {
	switch f {
	case longForm:
		return c.long()
	case intForm:
		n := c.long()
		if n != int64(int32(n)) {
			c.fail(damaged("an int has more than 32 bits"))
		}
		return n
	case doubleForm:
		if b := c.take(8); b != nil {
			return int64(binary.LittleEndian.Uint64(b))
		}
	case floatForm:
		if b := c.take(4); b != nil {
			return int64(math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))))
		}
	default:
		if b := c.take(1); b != nil && b[0] <= 1 {
			return int64(b[0])
		}
		c.fail(damaged("a boolean is neither true nor false"))
	}
	return 0
}

// bytes reads a value of a form that gives those.
func (c *cursor) bytes(t *typ) []byte {
	switch t.form {
	case bytesForm:
		return c.take(c.long())
	case fixedForm:
		return c.take(int64(t.size))
	}
	if i := c.choice(len(t.symbols)); i >= 0 {
		return t.symbols[i]
	}
	return nil
}

// entries reads how many entries of an array or a map come next. It gives 0 at its end, and after a fault.
func (c *cursor) entries(t *typ) int64 {
	n := c.long()
	if n < 0 {
		n = -n
		c.long() // Their size, for readers that pass them over.
	}
	switch {
	case n < 0 || n > input.MaxRecord:
		c.fail(input.Refuse("the file has an array or a map that is past the limit of %d MiB on a record", input.MaxRecord>>20))
	case n > int64(len(c.data)-c.at) && !t.children[0].bare:
		c.fail(errShort)
	case c.err == nil:
		return n
	}
	return 0
}

// skip passes a value that lies inside depth others.
func (c *cursor) skip(t *typ, depth int) {
	switch {
	case t.bare:
	case t.form >= bytesForm:
		c.bytes(t)
	case t.form >= booleanForm:
		c.number(t.form)
	case depth > input.MaxNesting:
		c.fail(errTooDeep)
	case t.form == unionForm:
		if i := c.choice(len(t.children)); i >= 0 {
			c.skip(t.children[i], depth)
		}
	case t.form == recordForm:
		for i := 0; i < len(t.solid) && c.err == nil; i++ {
			c.skip(t.solid[i], depth+1)
		}
	default:
		for n := c.entries(t); n > 0; n = c.entries(t) {
			for ; n > 0 && c.err == nil && !t.children[0].bare; n-- {
				for _, child := range t.children {
					c.skip(child, depth+1)
				}
			}
		}
	}
}
