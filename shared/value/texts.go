package value

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

// textStep is how many bytes of a text may be read and written at a time, also past its end.
const textStep = 64

// AppendTexts adds strings that stand in the data in this order, and have size bytes there in all.
// In one that comes straight after quote, each two quotes stand for one.
func AppendTexts(v *column.Vector, data []byte, cells []Span, size int, quote byte) {
	at, first := len(v.Bytes), len(v.Ends)
	v.Bytes, v.Ends = slices.Grow(v.Bytes, size+textStep), slices.Grow(v.Ends, len(cells))[:first+len(cells)]
	v.Bytes = v.Bytes[:copyTexts(v.Bytes[:at+size+textStep], v.Ends[first:], at, data, cells, quote)]
}

// copyTextsPlainly puts the cells' values in out from at, notes where each ends, and returns the last end.
func copyTextsPlainly(out []byte, ends []uint32, at int, data []byte, cells []Span, quote byte) int {
	for i, c := range cells {
		text := data[c.Start:c.End]
		for c.Start > 0 && data[c.Start-1] == quote {
			found := bytes.IndexByte(text, quote)
			if found < 0 {
				break
			}
			at, text = at+copy(out[at:], text[:found+1]), text[min(found+2, len(text)):]
		}
		at += copy(out[at:], text)
		ends[i] = uint32(at)
	}
	return at
}
