package value

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/lakedrop/lakedrop/shared/question"
)

// Each sample teaches its layout. Its digits are then changed at random, which also makes values that are wrong.
func TestALayoutReadsWhatTheFullReaderWould(t *testing.T) {
	r, recalled := rand.New(rand.NewPCG(5, 6)), 0
	for _, sample := range [][2]string{
		{"", "31.01.2026"}, {"", "1/2/2026 3:04:05 PM"}, {"", "11/12/2026 11:04 am"}, {"", "12/1/2026 12:00:00 AM"}, {"", "20260131"},
		{"", "2026-03-29T02:30:01.420589+05:30"}, {"", "2026-10-25 02:30:01.4205890-0800"}, {"", "2026-01-31T00:00:00-00"}, {"", "2026/1/31 10:00:00,5 UTC"},
		{"", "28-Feb-2026"}, {"", "Jan 31, 2026 00:00"}, {"", "20260131T101112Z"}, {"", "2026-01-31 10:00:00+00:53:28"}, {"", "2026-01-31 00:00:00.000000000"},
		{"%d.%m.%Y %H:%M", "31.01.2026 00:00"}, {"%m/%d/%Y %I:%M:%S %p", "01/02/2026 12:04:05 AM"}, {"%Y%m", "202601"}, {"%d/%m/%y", "01/02/26"},
		{"%a %d %b %Y", "Sat 31 Jan 2026"}, {"%Y-%j", "2026-031"}, {"%Y-%m-%d %H:%M %Z", "2026-01-31 10:00 CET"}, {"%Y-%m-%d %H%z", "2026-01-31 00+0000"},
	} {
		for round := range 24 {
			settings := Settings{DateOrder: []string{"", "dmy", "mdy"}[round%3], Timezone: []string{"UTC", "Europe/Berlin"}[round/3%2], Cut: r.IntN(2) == 0}
			kind := []string{"date", "timestamp", "timestamp_ntz", "timestamp"}[round/6]
			flow, err := NewDialect(settings)
			if err != nil {
				t.Fatal(err)
			}
			open := func() *Dialect {
				return flow.Under(NewSpelling(settings, question.Decided{})).ForFile(nil).Column("at")
			}
			quick, got := newColumn(t, kind, sample[0], open())
			full, want := newColumn(t, kind, sample[0], open())
			for i := range 60 {
				text := []byte(sample[1])
				for range min(i, 1+r.IntN(3)) {
					if at := r.IntN(len(text)); isDigit(text[at]) {
						text[at] = '0' + byte(r.IntN(10))
					}
				}
				var problem Problem
				if knows := quick.layouts != nil; quick.AppendRun(got, text, []Span{{End: uint32(len(text))}}) == 0 {
					problem = quick.Append(got, text)
				} else if knows {
					recalled++
				}
				full.layouts = nil
				if expected := full.Append(want, text); problem != expected || problem == "" && got.Ints[len(got.Ints)-1] != want.Ints[len(want.Ints)-1] {
					t.Fatalf("%s %q under %+v: got %v and %q, want %v and %q", kind, text, settings, got.Ints, problem, want.Ints, expected)
				}
			}
			for s := range signs {
				if !bytes.Equal(quick.noted[s], full.noted[s]) {
					t.Errorf("%s %q: sign %d has the example %q, want %q", kind, sample[1], s, quick.noted[s], full.noted[s])
				}
			}
		}
	}
	if recalled < 10_000 {
		t.Errorf("only %d values were read by their layout", recalled)
	}
}
