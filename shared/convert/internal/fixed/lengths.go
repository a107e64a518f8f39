package fixed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/charset"
	"github.com/lakedrop/lakedrop/shared/question"
)

// ruler finds the places of a line, which are its characters, or the bytes that those had in the file.
type ruler struct {
	inBytes bool
	// encoder is nil for UTF-8. widths has what it has made of each character.
	encoder *encoding.Encoder
	widths  map[rune]int
	// asciiWidth is 1 but for UTF-16.
	asciiWidth int
	// offsets is empty if the last line's places are its offsets. It has -1 for a place inside a character.
	offsets []int
}

func newRuler(name string, inBytes bool) ruler {
	r := ruler{inBytes: inBytes, widths: map[rune]int{}}
	if found, usual := charset.Find(name); found != nil && usual != "utf-8" {
		r.encoder = found.NewEncoder()
	}
	r.asciiWidth = r.width('a')
	return r
}

func (r *ruler) width(c rune) int {
	if r.encoder == nil {
		return utf8.RuneLen(c)
	}
	if r.widths[c] == 0 {
		spelled, _ := r.encoder.String(string(c)) // It was decoded from that encoding.
		r.widths[c] = max(len(spelled), 1)
	}
	return r.widths[c]
}

// size is a line's length in both units.
type size struct{ characters, bytes int }

func isASCII(line []byte) bool {
	var all uint64
	for ; len(line) >= 8; line = line[8:] {
		all |= binary.LittleEndian.Uint64(line)
	}
	for _, c := range line {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// measure gives a line's length in places.
func (r *ruler) measure(line []byte) (length int, s size) {
	r.offsets = r.offsets[:0]
	if r.asciiWidth == 1 && isASCII(line) {
		return len(line), size{len(line), len(line)}
	}
	for at := 0; at < len(line); {
		c, step, width := rune(line[at]), 1, r.asciiWidth
		if c >= utf8.RuneSelf {
			c, step = utf8.DecodeRune(line[at:])
			width = r.width(c)
		}
		r.offsets, s, at = append(r.offsets, at), size{s.characters + 1, s.bytes + width}, at+step
		for ; r.inBytes && width > 1; width-- {
			r.offsets = append(r.offsets, -1)
		}
	}
	r.offsets = append(r.offsets, len(line))
	return len(r.offsets) - 1, s
}

// find gives the offsets of two places of the last line. If either is inside a character, they take in all of it.
func (r *ruler) find(from, to int) (_, _ int, whole bool) {
	if len(r.offsets) == 0 {
		return from, to, true
	}
	for whole = true; r.offsets[from] < 0; from-- {
		whole = false
	}
	for ; r.offsets[to] < 0; to++ {
		whole = false
	}
	return r.offsets[from], r.offsets[to], whole
}

// overruns reports whether a field of wide characters has, after its padding, only as much as it would
// take from the next field if the line were padded in bytes, as in "Köln   0".
func (r *ruler) overruns(line []byte, from, to int) bool {
	field := line[from:to]
	if len(field) == 0 || field[0] == ' ' || field[len(field)-1] == ' ' || r.asciiWidth > 1 || isASCII(field) {
		return false
	}
	padding := bytes.LastIndex(field, []byte("  "))
	if padding < 0 {
		return false
	}
	extra := 0
	for _, c := range string(line[:from+padding]) {
		extra += r.width(c) - 1
	}
	return utf8.RuneCount(field[padding+2:]) <= extra
}

// tally counts the records of each size.
type tally struct {
	bySize map[size]*count
	latest *count
}

type count struct {
	size
	lines, first int64
}

func (t *tally) add(s size, line int64) {
	if t.latest == nil || t.latest.size != s {
		if t.latest = t.bySize[s]; t.latest == nil {
			if t.bySize == nil {
				t.bySize = map[size]*count{}
			}
			t.latest = &count{size: s, first: line}
			t.bySize[s] = t.latest
		}
	}
	t.latest.lines++
}

// lengths joins the workers' counts, by one measure.
func (r *reader) lengths(of func(size) int) (byLength map[int]count, all int64) {
	byLength = map[int]count{}
	for _, s := range r.splitters {
		for size, c := range s.lengths.bySize {
			sum := byLength[of(size)]
			if sum.lines == 0 || c.first < sum.first {
				sum.size, sum.first = size, c.first
			}
			sum.lines, all = sum.lines+c.lines, all+c.lines
			byLength[of(size)] = sum
		}
	}
	return byLength, all
}

func commonest(byLength map[int]count) (most count) {
	for c := range maps.Values(byLength) {
		if cmp.Or(cmp.Compare(c.lines, most.lines), cmp.Compare(most.first, c.first)) > 0 {
			most = c
		}
	}
	return most
}

func characters(s size) int { return s.characters }

func inBytes(s size) int { return s.bytes }

// doubtPositions asks if the lines, but for a few bad ones, are of one length in bytes and not in
// characters; or if they are all just as long as the columns only in bytes; or if a field overruns.
func (r *reader) doubtPositions() *question.Question {
	byCharacters, all := r.lengths(characters)
	byBytes, _ := r.lengths(inBytes)
	most := commonest(byBytes)
	uneven := most.lines > commonest(byCharacters).lines && all-most.lines <= max(1, all/10)
	var overrun int64
	for _, s := range r.splitters {
		if s.overrun > 0 && (overrun == 0 || s.overrun < overrun) {
			overrun = s.overrun
		}
	}
	var evidence string
	switch {
	case r.Format.Positions != "":
		return nil
	case uneven || most.lines == all && most.bytes == r.width && most.characters != r.width:
		evidence = fmt.Sprintf("the lines have one length in bytes, %d, and other lengths in characters", most.bytes)
	case overrun > 0:
		evidence = fmt.Sprintf("a field of line %d seems to be padded in bytes: counted in characters, it ends in the start of the next", overrun)
	default:
		return nil
	}
	return question.Ask(question.Positions, evidence,
		question.Set("the places of the columns count bytes", "format.positions", config.InBytes), question.Set("they count characters", "format.positions", "characters"))
}

// findLongLine gives the one line that is longer than three or more others, which all have one length, or 0.
func (r *reader) findLongLine() int64 {
	measure := characters
	if r.Format.Positions == config.InBytes {
		measure = inBytes
	}
	byLength, _ := r.lengths(measure)
	if r.Format.ShortRows != "pad" {
		maps.DeleteFunc(byLength, func(length int, _ count) bool { return length < r.width })
	}
	usual := commonest(byLength)
	for length, c := range byLength {
		if len(byLength) == 2 && usual.lines >= 3 && c.lines == 1 && length > measure(usual.size) && measure(usual.size) >= r.width {
			return c.first
		}
	}
	return 0
}
