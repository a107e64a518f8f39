package value

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"
)

func TestRunsGuessWhatValuesOneByOneDo(t *testing.T) {
	pools := [][]string{
		{"1", "0", "987654", "123456789012"}, {"12.5", "-0.25", "1234.50", "3"}, {"1.250", "12.000"}, {"0.5", "-0.75"}, {"true", "No"},
		{"2026-01-31", "2026-03-29"}, {"2026-01-31 10:00:00", "2026-01-31T10:00:00Z"},
		{"31.01.2026", "28.02.2026"}, {"1/31/2026", "3/3/2026"}, {"01/02/2026", "03/04/2026"}, {"05/05/2026"}, {"3/28/2026 2:30:00 AM", "12/28/2026 11:30:00 PM"},
		{"2026-01-31T10:00:00+01:00", "2026-06-30T10:00:00-08:00"}, {"31 Jan 2026", "28 Mar 2026"}, {"-73.97412109375001", "0.30000000000000004", "7"},
		{"4.967474155012513e-07", "-1.5E+25", "1e-05", "0.25"},
	}
	odd := []string{"007", "-5", "1234567890123456", "1234567x9012", "1.5", "0.123456789012345", "1,5", "1", "yes", "x", "2026-02-30", "2026-03-29 02:30:00", "2026-01-31",
		"01.02.2026", "01.13.2026", "31.02.2026", "13/02/2026", "02/13/2026", "04/05/2026", "1/13/2026", "3/29/2026 2:30:00 AM", "0001-01-01T00:00:00+01:00", "-", "-0", "-07",
		"5.", ".5", "00.5", "-01.5", "-0.0", "98765.4", "0.00125", "2.5000", "12E3", "0.5e-3", "01.5e+3", "1.00000000000000001e+5", "1.e+5", "1e-400", "0e+00"}
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	r, inRuns := rand.New(rand.NewPCG(9, 9)), 0
	for round := range 2800 {
		dialect, pool := *Plain(), pools[round%len(pools)]
		if r.IntN(2) == 0 {
			dialect.zone = berlin
		}
		var data []byte
		spans := make([]Span, 3*judgedValues)
		for i := range spans {
			text := pool[r.IntN(len(pool))]
			if i > judgedValues && r.IntN(2*judgedValues) == 0 {
				text = odd[r.IntN(len(odd))]
			}
			spans[i] = Span{Start: uint32(len(data)), End: uint32(len(data) + len(text))}
			data = append(append(data, text...), ',')
		}
		var got, want Guess
		g := NewGuesser(&dialect, NewSpelling(Settings{}, nil))
		for _, s := range spans {
			g.Text(&want, data[s.Start:s.End])
			for i := range g.times {
				if known := g.times[i].layouts; known != nil {
					*known = layouts{}
				}
			}
		}
		for i := 0; i < len(spans); i++ {
			run := g.Run(&got, data, spans[i:])
			if inRuns, i = inRuns+run, i+run; i < len(spans) {
				g.Text(&got, data[spans[i].Start:spans[i].End])
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s:\n got %+v\nwant %+v", data, got.Result(Choice{}), want.Result(Choice{}))
		}
	}
	if inRuns == 0 {
		t.Error("no value was taken in a run")
	}
}

func TestARunGivesAnyNumberTheShapeThatTheFullReaderDoes(t *testing.T) {
	r, taken := rand.New(rand.NewPCG(8, 8)), 0
	for range 100_000 {
		text := strconv.FormatFloat(r.NormFloat64()*math.Pow(10, float64(r.IntN(34)-14)), "ffe"[r.IntN(3)], r.IntN(36)-1, 64)
		data := fmt.Appendf(nil, "%40s%40s", text, "")
		got := shape{traits: sawNumber | sawFraction | sawLoss*traits(r.IntN(2)) | sawExponent*traits(r.IntN(2)), whole: r.Int32N(9), scale: r.Int32N(9)}
		want, full := got, number{}
		if len(text) > 40 || got.fixedRun(new(fixedRoom), data, []Span{{Start: uint32(40 - len(text)), End: 40}}, '.') == 0 {
			continue
		}
		parsed := full.parse([]byte(text), Plain())
		// A lone zero counts as a digit in a run of whole numbers, as it does for one value.
		if want.join(full.shapeOf()); text == "0" || text == "-0" {
			want.whole = max(want.whole, 1)
		}
		if taken++; !parsed || got != want {
			t.Fatalf("%s gives the shape %+v, and %+v in a run", text, want, got)
		}
	}
	if taken < 25_000 {
		t.Errorf("only %d numbers were taken in a run", taken)
	}
}

func TestTheShortCutToANumbersShapeAgreesWithTheFullReader(t *testing.T) {
	r, taken := rand.New(rand.NewPCG(7, 7)), 0
	for range 50_000 {
		text := fmt.Appendf(nil, "%.*f", r.IntN(20), r.NormFloat64()*tens[r.IntN(9)]/100)
		if r.IntN(3) == 0 {
			text[len(text)-1] = "019"[r.IntN(3)]
		}
		if r.IntN(3) == 0 {
			text = fmt.Appendf(text, "e%+03d", r.IntN(199)-99)
		}
		var got shape
		var full number
		if !got.joinFixed(text, '.') {
			continue
		}
		if taken++; !full.parse(text, Plain()) || got != full.shapeOf() {
			t.Fatalf("%s has the shape %+v, and %+v by the short cut", text, full.shapeOf(), got)
		}
	}
	if taken < 25_000 {
		t.Errorf("only %d numbers took the short cut", taken)
	}
}
