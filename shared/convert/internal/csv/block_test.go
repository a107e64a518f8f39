package csv

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// nearlyPlain makes rows of three fields, of which some have one thing or another that is odd.
func nearlyPlain(r *rand.Rand, s syntax, rows int) string {
	q := string(rune(s.quote))
	if s.quote == noQuote {
		q = `"`
	}
	usual := []string{"1", "text", "", q + "a" + s.delimiter + "b" + q, q + q, q + "a" + q + q + "b" + q + q + q}
	odd := []string{q, " " + q + "a" + q, q + "a" + q + "b", "5" + q, q + "a\nb" + q, "\r", "\n", `\`, `\N`, `="1"`, "#", " ", s.delimiter, strings.Repeat("long ", 4000)}
	end, oddness := []string{"\n", "\r\n"}[r.IntN(2)], 10<<r.IntN(8)
	var text strings.Builder
	for range rows {
		fields := []string{"a", "b", "c"}
		for i := range fields[:min(r.IntN(200), 3)] {
			if fields[i] = usual[r.IntN(len(usual))]; r.IntN(oddness) == 0 {
				fields[i] = odd[r.IntN(len(odd))]
			}
		}
		text.WriteString(strings.Join(fields, s.delimiter) + end)
	}
	return text.String()[:text.Len()-r.IntN(3)]
}

func TestBlocksHoldWhatRecordsOneByOneGive(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for round := range 2000 {
		header := []string{"a", "b", "c"}
		reader := &Reader{syntax: syntaxOf(uint16(r.Uint32())), Table: &grid.Table{Dialect: value.Plain(), Names: header, Named: 3}, width: 3, endsInLF: true}
		reader.rawHeader = []byte(strings.Join(header, reader.delimiter) + "\n")
		data := []byte(nearlyPlain(r, reader.syntax, 1+r.IntN([]int{30, 30, 30, 1500}[round%4])))

		var want, got []string
		single, blocks, rows := reader.newSplitter(true), reader.newSplitter(true), grid.NewBlock(3)
		for single.reset(data, 1); single.next(); {
			if problem := single.problem(); problem != "" {
				want = append(want, fmt.Sprint(single.line, string(single.raw()), problem))
			} else {
				want = append(want, fmt.Sprint(single.line, string(single.raw()), single.cells[:3]))
			}
		}
		blocks.Reset(&input.Chunk{Data: data, Line: 1})
		for more := true; more; {
			var bad input.Fault
			bad, more = blocks.Fill(&rows)
			for i, row := range rows.Rows {
				got = append(got, fmt.Sprint(row.Line, string(row.Raw), []cell{rows.Column(0)[i], rows.Column(1)[i], rows.Column(2)[i]}))
			}
			if bad.Problem != "" {
				got = append(got, fmt.Sprint(bad.Line, string(bad.Raw), bad.Problem))
			}
		}
		if !slices.Equal(got, want) || *blocks.seen != *single.seen || fmt.Sprint(blocks.err) != fmt.Sprint(single.err) {
			t.Fatalf("%+v on %.2000q:\n got %.200q, %+v, %v\nwant %.200q, %+v, %v", reader.syntax, data, got, blocks.seen, blocks.err, want, single.seen, single.err)
		}
	}
}

var listers = map[string]func([]uint32, []uint64, uint32) int{"native": listMarks, "portable": listWords}

func TestPlacesAreTheSameOnEveryProcessor(t *testing.T) {
	r, marks := rand.New(rand.NewPCG(7, 8)), make([]uint64, 300)
	var want []uint32
	for at := range len(marks) * blockSize {
		if block := at / blockSize; r.IntN(blockSize) < block%(blockSize+1) || block == len(marks)-1 {
			marks[block] |= 1 << (at % blockSize)
			want = append(want, uint32(640+at))
		}
	}
	for name, list := range listers {
		places := make([]uint32, (len(marks)+1)*blockSize)
		if count := list(places, marks, 640); !slices.Equal(places[:count], want) {
			t.Errorf("%s: wrong places", name)
		}
	}
}
