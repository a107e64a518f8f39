package value

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

func TestRunsGuessWhatValuesOneByOneDo(t *testing.T) {
	pools := [][]string{
		{"1", "0", "987654", "123456789012"}, {"12.5", "-0.25", "1234.50", "3"}, {"1.250", "12.000"}, {"true", "No"},
		{"2026-01-31", "2026-03-29"}, {"2026-01-31 10:00:00", "2026-01-31T10:00:00Z"},
	}
	odd := []string{"007", "-5", "1234567890123456", "1234567x9012", "1.5", "0.123456789012345", "1,5", "1", "yes", "x", "2026-02-30", "2026-03-29 02:30:00", "2026-01-31"}
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	r, inRuns := rand.New(rand.NewPCG(9, 9)), 0
	for round := range 1500 {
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
