package datafile

import (
	"cmp"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// boundLength is how many characters of a string, or bytes of a binary, a bound has at most.
	boundLength = 32
	// keptBytes of a longer value are enough to cut its bound from, and to show that it was longer.
	keptBytes = (boundLength + 1) * utf8.UTFMax
)

// scalar is one value, in the field that suits its storage.
type scalar struct {
	number decimal128.Num
	float  float64
	text   string
}

func (a scalar) compare(b scalar) int {
	return cmp.Or(a.number.Cmp(b.number), cmp.Compare(a.float, b.float), strings.Compare(a.text, b.text))
}

// vector returns a vector that holds just this value.
func (a scalar) vector(t schema.Type) column.Vector {
	v := column.Vector{Type: t, Storage: column.StorageOf(t)}
	switch v.Storage {
	case column.Ints:
		v.Ints = []int64{int64(a.number.LowBits())}
	case column.Floats:
		v.Floats = []float64{a.float}
	case column.Wide:
		v.Wide = []decimal128.Num{a.number}
	case column.Bytes:
		v.AppendBytes([]byte(a.text))
	}
	return v
}

// plain spells the value as a footer's statistics do.
func (a scalar) plain(l *leaf) string {
	if l.physical == typeByteArray {
		return a.text
	}
	return string(appendPlain(nil, l, new(a.vector(l.t))))
}

// summary is what statistics need to know of some entries of one column.
type summary struct {
	// nulls is negative if unknown.
	nulls           int64
	hasValue        bool
	hasNaN          bool
	least, greatest scalar
}

func summarize(v *column.Vector) summary {
	s := summary{nulls: int64(v.Nulls), hasValue: v.Values() > 0}
	if !s.hasValue {
		return s
	}
	least, greatest := v.Extremes()
	s.least, s.greatest = scalarAt(v, least), scalarAt(v, greatest)
	s.hasNaN = math.IsNaN(s.least.float)
	return s
}

func scalarAt(v *column.Vector, i int) scalar {
	switch v.Storage {
	case column.Ints:
		return scalar{number: decimal128.FromI64(v.Ints[i])}
	case column.Floats:
		return scalar{float: v.Floats[i]}
	case column.Wide:
		return scalar{number: v.Wide[i]}
	}
	text := v.BytesAt(i)
	return scalar{text: string(text[:min(len(text), keptBytes)])}
}

func (s *summary) merge(other summary) {
	s.nulls += other.nulls
	if !other.hasValue {
		return
	}
	if !s.hasValue || other.least.compare(s.least) < 0 {
		s.least = other.least
	}
	if !s.hasValue || other.greatest.compare(s.greatest) > 0 {
		s.greatest = other.greatest
	}
	s.hasValue, s.hasNaN = true, s.hasNaN || other.hasNaN
}

// bounds returns short values that enclose all others, if there are any that every reader gets right.
func (s summary) bounds(t schema.Type) (least, greatest scalar, found bool) {
	least, greatest, found = s.least, s.greatest, s.hasValue && !s.hasNaN
	switch t.Kind {
	case schema.Float, schema.Double:
		// Some readers put -0 before 0, and others take them as equal.
		if least.float == 0 {
			least.float = math.Copysign(0, -1)
		}
		if greatest.float == 0 {
			greatest.float = 0
		}
	case schema.String:
		least.text, greatest.text = firstCharacters(least.text), firstCharacters(greatest.text)
		found = found && utf8.ValidString(least.text) && utf8.ValidString(greatest.text)
		if greatest.text != s.greatest.text {
			greatest.text = textAbove(greatest.text)
			found = found && greatest.text != ""
		}
	case schema.Binary:
		least.text = least.text[:min(len(least.text), boundLength)]
		if len(greatest.text) > boundLength {
			greatest.text = bytesAbove(greatest.text[:boundLength])
			found = found && greatest.text != ""
		}
	}
	return least, greatest, found
}

func firstCharacters(text string) string {
	count := 0
	for i := range text {
		if count++; count > boundLength {
			return text[:i]
		}
	}
	return text
}

// textAbove returns a string after all that start with prefix, or "" if there is none.
func textAbove(prefix string) string {
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
		for next := last + 1; next <= unicode.MaxRune; next++ {
			if utf8.ValidRune(next) {
				return prefix + string(next)
			}
		}
	}
	return ""
}

// bytesAbove is textAbove for a binary.
func bytesAbove(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < math.MaxUint8 {
			return string(append([]byte(prefix[:i]), prefix[i]+1))
		}
	}
	return ""
}
