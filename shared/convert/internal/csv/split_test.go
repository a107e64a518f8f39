package csv

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
)

// naive splits text a byte at a time, from the left.
type naive struct {
	syntax
	text string
	at   int
}

// lineEndSize is the length of the line end ahead, or 0.
func (n *naive) lineEndSize() int {
	switch rest := n.text[n.at:]; {
	case strings.HasPrefix(rest, "\r\n") && n.lineEnd != onlyLF:
		return 2
	case strings.HasPrefix(rest, "\n") && (n.lineEnd != onlyCRLF || len(rest) == 1), strings.HasPrefix(rest, "\r") && n.lineEnd == anyEnd:
		return 1
	}
	return 0
}

// take passes one byte, or an escape, and adds what it stands for to value.
func (n *naive) take(value []byte) []byte {
	if n.escape && n.text[n.at] == '\\' && n.at+1 < len(n.text) {
		if n.at++; strings.HasPrefix(n.text[n.at:], "\r\n") && n.lineEnd != onlyLF {
			n.at += 2
			return append(value, "\r\n"...)
		}
		n.at++
		return append(value, cmp.Or(escapes[n.text[n.at-1]], n.text[n.at-1:n.at])...)
	}
	n.at++
	return append(value, n.text[n.at-1])
}

// bare passes the rest of a field in which quotes are text.
func (n *naive) bare() string {
	var value []byte
	kept := 0
	for n.at < len(n.text) && n.lineEndSize() == 0 && !strings.HasPrefix(n.text[n.at:], n.delimiter) {
		if !n.pads(n.text[n.at]) {
			value = n.take(value)
			kept = len(value)
		} else if value = n.take(value); kept == 0 {
			value = nil
		}
	}
	return string(value[:kept])
}

func (n *naive) field() (value string, flawed, refused bool) {
	open := n.at
	for open < len(n.text) && n.pads(n.text[open]) {
		open++
	}
	if open == len(n.text) || n.text[open] != n.quote {
		return n.bare(), false, false
	}
	var inside []byte
	lines := false
	for n.at = open + 1; n.at < len(n.text); {
		if n.text[n.at] == n.quote {
			if n.at++; n.at == len(n.text) || n.text[n.at] != n.quote {
				flawed = n.bare() != ""
				return string(inside), flawed, flawed && lines
			}
		}
		lines = lines || n.lineEndSize() > 0
		inside = n.take(inside)
	}
	return "", false, true
}

// split gives each record's line and values, the offset at which the last whole one ends, and
// whether the text has to be refused.
func (n *naive) split() (records []string, end int, refused bool) {
	for n.at < len(n.text) {
		start, flawed, comment := n.at, false, n.isComment([]byte(n.text[n.at:]))
		for comment && n.at < len(n.text) && n.lineEndSize() == 0 {
			n.at++
		}
		var values []string
		for more := !comment; more; {
			value, flaw, refusal := n.field()
			values, flawed, refused = append(values, value), flawed || flaw, refused || refusal
			if more = strings.HasPrefix(n.text[n.at:], n.delimiter); more {
				n.at += len(n.delimiter)
			}
		}
		if !refused && !comment && !n.blank([]byte(n.text[start:n.at])) {
			records = append(records, fmt.Sprintf("%d %t %q", 1+unpack.CountLines([]byte(n.text[:start])), flawed, values))
		}
		// A CR at the very end may be half of a line end, and under crlf an LF there ends only the file.
		step := n.lineEndSize()
		if step > 0 && n.text[n.at:] != "\r" && (step == 2 || n.lineEnd != onlyCRLF) {
			end = n.at + step
		}
		n.at += step
	}
	return records, end, refused
}

func syntaxOf(choice uint16) syntax {
	s := syntax{delimiter: []string{",", "\t", "§", " ", "||", "~|~", ", ", ","}[choice%8], trim: choice&8 == 0, escape: choice&16 != 0}
	s.quote, s.lineEnd = []byte{'"', '"', '\'', noQuote}[choice>>5%4], []lineEnd{anyEnd, anyEnd, onlyLF, onlyCRLF}[choice>>7%4]
	if choice>>9%4 == 3 {
		s.comment = "#"
	}
	return s
}

func agreesWithNaive(t *testing.T, text string, choice uint16) {
	s := syntaxOf(choice)
	want, end, refused := (&naive{syntax: s, text: text}).split()
	var got []string
	split := splitter{syntax: s}
	for split.reset([]byte(text), 1); split.next(); {
		got = append(got, fmt.Sprintf("%d %t %q", split.line, split.flawed, split.texts()))
	}
	if !slices.Equal(got, want) || (split.err != nil) != refused {
		t.Fatalf("%+v split %q into %s (%v), want %s (refused: %t)", s, text, got, split.err, want, refused)
	}
	if cut := s.cut([]byte(text)); cut != end {
		t.Fatalf("%+v cut %q at %d, want %d", s, text, cut, end)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("a,b\r\n\"x\n\"\"y\" , 5\" pipe\r\"\"\n\n\"open", uint16(0), uint8(0))
	f.Add("\"a\"§£\n\"b\"c\n", uint16(2), uint8(200))
	f.Add("#it's\\\n'a\\''|||b\\\r\nc\rd\r\n", uint16(4|16|2<<5|3<<7|3<<9), uint8(200))
	f.Fuzz(func(t *testing.T, text string, choice uint16, repeats uint8) {
		// Repeating the text takes it past the window in which a cut is first looked for.
		if text = strings.Repeat(text, 1+int(repeats)); len(text) < maxFields {
			agreesWithNaive(t, strings.ToValidUTF8(text, "?"), choice)
		}
	})
}

func TestSplitAndCutAgreeWithNaive(t *testing.T) {
	pieces := []string{
		`"`, `""`, "'", "\r", "\r\n", " ", "\t", "§", "£", `\`, `\n`, "#", "|", "||", "~|~", "~", "\n#", "\n", ",", `,"quoted",`, "some text", "\r\n",
	}
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 12_000 {
		size, used := r.IntN(200), pieces[r.IntN(2)*r.IntN(len(pieces)-3):]
		if round%20 == 0 {
			size = cutWindow + r.IntN(2*cutWindow)
		}
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(used[r.IntN(len(used))])
		}
		agreesWithNaive(t, text.String(), uint16(r.Uint32()))
	}
}

func TestMarksAreTheSameOnEveryProcessor(t *testing.T) {
	r, data := rand.New(rand.NewPCG(3, 4)), make([]byte, 500*blockSize+1)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	for delimiter, quote := range map[byte]byte{',': '"', '\t': noQuote, 0: '\'', 0xc2: '"'} {
		want, portable, native := make([]uint64, 500), make([]uint64, 500), make([]uint64, 500)
		for i, c := range data[:500*blockSize] {
			if c == delimiter || c == quote || isLineEnd(c) {
				want[i/blockSize] |= 1 << (i % blockSize)
			}
		}
		markWords(portable, data, delimiter, quote)
		if markBlocks(native, data, delimiter, quote); !slices.Equal(portable, want) || !slices.Equal(native, want) {
			t.Errorf("wrong marks for %q", delimiter)
		}
	}
}

func TestNoBackslashOrFormulaEscapesNotice(t *testing.T) {
	for _, text := range []string{`\`, `="`} {
		for size := range 3 * blockSize {
			for at := range size + 1 {
				s := splitter{syntax: syntax{delimiter: ",", quote: noQuote}}
				if s.reset([]byte(strings.Repeat("a", at)+text+strings.Repeat("a", size-at)), 1); !s.odd {
					t.Fatalf("missed %s at %d of %d", text, at, size)
				}
			}
		}
	}
}
