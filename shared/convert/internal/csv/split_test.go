package csv

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// naive splits text a byte at a time. It gives each record's line and values, the offsets at which
// records end, and whether the text has to be refused.
func naive(s syntax, text string) (records []string, ends []int, refused bool) {
	lineEnd := func(at int) int {
		switch {
		case strings.HasPrefix(text[at:], "\r\n"):
			return 2
		case at < len(text) && isLineEnd(text[at]):
			return 1
		}
		return 0
	}
	rest := func(at int) int {
		for at < len(text) && lineEnd(at) == 0 && !strings.HasPrefix(text[at:], s.delimiter) {
			at++
		}
		return at
	}
	for at, line := 0, 1; at < len(text); line++ {
		start, first, flawed := at, line, false
		var values []string
		for more := true; more; {
			open := at
			for open < len(text) && s.pads(text[open]) {
				open++
			}
			if open == len(text) || text[open] != quote {
				values, at = append(values, string(s.trimmed([]byte(text[at:rest(at)])))), rest(at)
			} else {
				var value []byte
				opened := line
				for at = open + 1; at < len(text) && (text[at] != quote || strings.HasPrefix(text[at:], `""`)); at++ {
					if value = append(value, text[at]); text[at] == quote {
						at++
					} else if lineEnd(at) == 1 {
						line++
					}
				}
				if at == len(text) {
					return records, ends, true
				}
				if len(s.trimmed([]byte(text[at+1:rest(at+1)]))) > 0 {
					flawed, refused = true, refused || line > opened
				}
				values, at = append(values, string(value)), rest(at+1)
			}
			if more = strings.HasPrefix(text[at:], s.delimiter); more {
				at += len(s.delimiter)
			}
		}
		if !refused && !s.blank([]byte(text[start:at])) {
			records = append(records, fmt.Sprintf("%d %t %q", first, flawed, values))
		}
		// A CR at the very end may be half of a line end.
		if step := lineEnd(at); step > 0 && text[at:] != "\r" {
			ends = append(ends, at+step)
		}
		at += lineEnd(at)
	}
	return records, ends, refused
}

func agreesWithNaive(t *testing.T, text string, choice uint8) {
	s := syntax{delimiter: []string{",", "\t", "§", " "}[choice%4], trim: choice&4 == 0}
	want, ends, refused := naive(s, text)
	var got []string
	split := splitter{syntax: s}
	for split.reset([]byte(text), 1); split.next(); {
		got = append(got, fmt.Sprintf("%d %t %q", split.line, split.flawed, split.texts()))
	}
	if !slices.Equal(got, want) || (split.err != nil) != refused {
		t.Fatalf("%+v split %q into %s (%v), want %s (refused: %t)", s, text, got, split.err, want, refused)
	}
	if cut, last := s.cut([]byte(text)), slices.Max(append(ends, 0)); cut != last {
		t.Fatalf("%+v cut %q at %d, want %d", s, text, cut, last)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a,b\r\n\"x\n\"\"y\" , 5\" pipe\r\"\"\n\n\"open", uint8(0), uint8(0))
	f.Add("\"a\"§£\n\"b\"c\n", uint8(2), uint8(200))
	f.Fuzz(func(t *testing.T, text string, choice, repeats uint8) {
		// Repeating the text takes it past the window in which a cut is first looked for.
		if text = strings.Repeat(text, 1+int(repeats)); len(text) < maxFields {
			agreesWithNaive(t, strings.ToValidUTF8(text, "?"), choice)
		}
	})
}

func TestSplitAndCutAgreeWithNaive(t *testing.T) {
	pieces := []string{`"`, `""`, "\r", "\r\n", " ", "\t", "§", "£", "\n", ",", `,"quoted",`, "some text", "\n"}
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		size, used := r.IntN(200), pieces[r.IntN(2)*r.IntN(10):]
		if round%10 == 0 {
			size = cutWindow + r.IntN(2*cutWindow)
		}
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(used[r.IntN(len(used))])
		}
		agreesWithNaive(t, text.String(), uint8(r.IntN(8)))
	}
}

func TestMarksAreTheSameOnEveryProcessor(t *testing.T) {
	r, data := rand.New(rand.NewPCG(3, 4)), make([]byte, 500*blockSize)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	for _, delimiter := range []byte{',', '\t', 0, 0xc2} {
		want, portable, native := make([]uint64, 500), make([]uint64, 500), make([]uint64, 500)
		for i, c := range data {
			if c == delimiter || c == quote || isLineEnd(c) {
				want[i/blockSize] |= 1 << (i % blockSize)
			}
		}
		markWords(portable, data, delimiter)
		if markBlocks(native, data, delimiter); !slices.Equal(portable, want) || !slices.Equal(native, want) {
			t.Errorf("wrong marks for %q", delimiter)
		}
	}
}
