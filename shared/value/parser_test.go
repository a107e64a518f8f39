package value

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func newColumn(t testing.TB, kind, format string, d *Dialect) (*Parser, *column.Vector) {
	t.Helper()
	typ, err := schema.ParseType(kind)
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewParser(typ, format, d)
	if err != nil {
		t.Fatal(err)
	}
	return p, &column.Vector{Type: typ, Storage: column.StorageOf(typ), MaxDef: 1}
}

// parseOne reads text alone and in a run, beside digits that must not be taken for part of it.
func parseOne(t testing.TB, kind, text string) (*column.Vector, Problem) {
	t.Helper()
	p, v := newColumn(t, kind, "", Plain())
	problem := p.Append(v, []byte(text + "123456789")[:len(text)])
	if (problem == "") != (v.Len() == 1) {
		t.Fatalf("%s %q: problem %q with %d values", kind, text, problem, v.Len())
	}
	for _, beside := range []string{"123456789012345678901234", "123456789012345678901.5.", "", strings.Repeat("1.", 20), strings.Repeat("7", 40)} {
		inRun, span := v.Like(), Span{Start: uint32(len(beside)), End: uint32(len(beside) + len(text))}
		taken := p.AppendRun(&inRun, []byte(beside+text+beside), []Span{span})
		if taken != inRun.Len() || taken == 1 && (problem != "" || inRun.Text(0) != v.Text(0)) {
			t.Fatalf("%s %q: a run gave %v %v, but alone it is %v %v (%q)", kind, text, inRun.Ints, inRun.Floats, v.Ints, v.Floats, problem)
		}
	}
	return v, problem
}

var numberForm = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?(\d+))?$`)

// agreesWithBig holds every numeric type against math/big and strconv.
func agreesWithBig(t *testing.T, text string) {
	plain := strings.Replace(strings.TrimSpace(text), "−", "-", 1)
	form := numberForm.FindStringSubmatch(plain)
	if form != nil && len(form[3]) > 3 {
		return
	}
	exact := new(big.Rat)
	if form != nil {
		exact.SetString(plain)
	}
	for kind, limit := range map[string]string{
		"byte": "128", "long": "9223372036854775808",
		"decimal(5,2)": "1e5", "decimal(18,18)": "1e18", "decimal(20,3)": "1e20", "decimal(38,10)": "1e38",
	} {
		v, problem := parseOne(t, kind, text)
		bound, _ := new(big.Rat).SetString(limit)
		scale, _ := new(big.Rat).SetString("1e" + strconv.Itoa(v.Type.Scale))
		unscaled := new(big.Rat).Mul(exact, scale)
		size := new(big.Rat).Abs(unscaled).Cmp(bound)
		fits := form != nil && unscaled.IsInt() && (size < 0 || size == 0 && v.Type.Kind != schema.Decimal && exact.Sign() < 0)
		if fits != (problem == "") {
			t.Fatalf("%s %q: problem %q", kind, text, problem)
		}
		if fits {
			if got, _ := new(big.Rat).SetString(v.Text(0)); got.Cmp(exact) != 0 {
				t.Fatalf("%s %q: got %s", kind, text, v.Text(0))
			}
		}
	}
	if _, special := nonFinite([]byte(text)); special {
		return
	}
	for kind, size := range map[string]int{"float": 32, "double": 64} {
		v, problem := parseOne(t, kind, text)
		want, err := strconv.ParseFloat(plain, size)
		fits := form != nil && err == nil && (want != 0 || exact.Sign() == 0)
		if fits != (problem == "") || fits && math.Float64bits(v.Floats[0]) != math.Float64bits(want) {
			t.Fatalf("%s %q: got %v and problem %q, want %v", kind, text, v.Floats, problem, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "-128", "1.20e1", "9223372036854775807", "9007199254740993", "9007199254740993.001", ".0000000000000000000",
		".0000000000000000001", "0.1234567890123456789", "16777217", "4.9e-324", "1.7976931348623159e308", "1e", "-.", " 1 ",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < 200 {
			agreesWithBig(t, text)
		}
	})
}

func TestNumbersAgreeWithBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	digits := func(most int) string {
		text := make([]byte, r.IntN(most))
		for i := range text {
			text[i] = "00123456789"[r.IntN(11)]
		}
		return string(text)
	}
	for range 20_000 {
		text := []string{"", "-"}[r.IntN(2)] + digits(1+r.IntN(30))
		if r.IntN(3) > 0 {
			text += "." + digits(1+r.IntN(22))
		}
		if r.IntN(5) == 0 {
			text += fmt.Sprintf([]string{"e%d", "E%+03d", "e%+d"}[r.IntN(3)], r.IntN(60)-30)
		}
		agreesWithBig(t, text)
	}
}

func TestNearestAgreesWithStrconv(t *testing.T) {
	r, unsure := rand.New(rand.NewPCG(2, 2)), 0
	const rounds = 200_000
	for range rounds {
		number, places := r.Int64N(largestFixed)>>r.IntN(12), int8(r.IntN(256))
		parse := func() float64 {
			f, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", number, -int(places)), 64)
			return f
		}
		if r.IntN(2) == 0 {
			// The digits of a point half way between two doubles, or their neighbours.
			half, scale := new(big.Rat).SetFloat64(parse()), new(big.Rat)
			scale.SetString(fmt.Sprintf("5e%d", int(places)-1))
			half.Add(half, new(big.Rat).SetFloat64(math.Nextafter(parse(), 0))).Mul(half, scale)
			number = new(big.Int).Quo(half.Num(), half.Denom()).Int64() + r.Int64N(2)
		}
		number *= 1 - 2*r.Int64N(2)
		got, sure, kept := nearest(number, places)
		if !sure {
			unsure++
			continue
		}
		digits := strconv.FormatUint(magnitude(number), 10)
		printed := strings.Replace(strconv.FormatFloat(math.Abs(got), 'e', len(digits)-1, 64), ".", "", 1)
		if got != parse() || kept && !strings.HasPrefix(printed, digits) {
			t.Fatalf("%d / 10^%d: got %v, kept %v, want %v", number, places, got, kept, parse())
		}
	}
	if unsure > rounds/100 {
		t.Errorf("it was unsure of %d", unsure)
	}
}

func TestFloatsAreRoundedOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	p, v := newColumn(t, "float", "", Plain())
	for range 100_000 {
		// Digits close to a point half way between two floats, to which the nearest double falls.
		below := math.Float32frombits(1 + r.Uint32N(math.Float32bits(math.MaxFloat32)-1))
		text := strconv.FormatFloat((float64(below)+float64(math.Nextafter32(below, math.MaxFloat32)))/2, 'e', 5+r.IntN(13), 64)
		want, _ := strconv.ParseFloat(text, 32)
		data := fmt.Appendf(nil, "%40s", text)
		v.Reset()
		p.AppendRun(v, data, []Span{{Start: uint32(40 - len(text)), End: 40}})
		if problem := p.Append(v, []byte(text)); problem != "" || v.Floats[0] != want || v.Floats[len(v.Floats)-1] != want {
			t.Fatalf("%s: got %v %s, want %v", text, v.Floats, problem, want)
		}
	}
}

func TestARunLooksLittleFurtherThanItGets(t *testing.T) {
	for _, every := range []int{1, 3, 50} {
		var p pace
		spans, looked := make([]Span, 10_000), 0
		for i := range spans {
			spans[i].End = uint32((i + 1) % every)
		}
		for i := 0; i < len(spans); i++ {
			run := p.run(spans[i:], func(piece []Span) int {
				looked += len(piece)
				return slices.Index(append(slices.Clone(piece), Span{}), Span{})
			})
			if i += run; i < len(spans) && spans[i].End != 0 {
				t.Fatalf("a run has stopped at %d, which it could take", i)
			}
		}
		if looked > 3*len(spans) {
			t.Errorf("with one value in %d odd, %d were looked at", every, looked)
		}
	}
}

// FuzzTime holds the quick parsers against the full one, which a leading space forces, and both
// against package time.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-02-29", "2026-01-31T12:30:00.25Z", "0001-01-01 00:00:00+01:00", "31 Jan 2026, 1:05 PM", "20260131T123000Z"} {
		f.Add(seed, "%d/%m/%Y %I:%M %p %j %z")
	}
	f.Fuzz(func(t *testing.T, text, format string) {
		for kind, layout := range map[string]string{"date": time.DateOnly, "timestamp": time.RFC3339Nano, "timestamp_ntz": "2006-01-02T15:04:05.999999999"} {
			quick, problem := parseOne(t, kind, text)
			full, fullProblem := parseOne(t, kind, " "+text)
			if problem != fullProblem || problem == "" && quick.Ints[0] != full.Ints[0] {
				t.Fatalf("%s %q: %v %q, but in full %v %q", kind, text, quick.Ints, problem, full.Ints, fullProblem)
			}
			if want, err := time.Parse(layout, text); err == nil && problem == "" && quick.Text(0) != want.UTC().Format(layout) {
				t.Fatalf("%s %q: got %s, want %s", kind, text, quick.Text(0), want)
			}
			if p, err := NewParser(quick.Type, format, Plain()); err == nil {
				if quick.Reset(); (p.Append(quick, []byte(text)) == "") != (quick.Len() == 1) {
					t.Fatalf("%s %q as %q: a value and a problem, or neither", kind, text, format)
				}
			}
		}
	})
}

func TestEveryDayHasItsNumber(t *testing.T) {
	next := int64(firstDay)
	for year := range 10_000 {
		for month := range 14 {
			for day := range 33 {
				got, ok := dayNumber(year, month, day)
				if year > 1900 && year < 2200 {
					if quick, quickOK := quickDate(fmt.Appendf(nil, "%d-%02d-%02d", year, month, day)); quickOK != ok || ok && quick != got {
						t.Fatalf("%d-%d-%d is read as day %d (%t), want %d (%t)", year, month, day, quick, quickOK, got, ok)
					}
				}
				if ok {
					if y, m, d := time.Unix(got*secondsInDay, 0).UTC().Date(); got != next || y != year || int(m) != month || d != day {
						t.Fatalf("%d-%d-%d is day %d, want %d", year, month, day, got, next)
					}
					next++
				}
			}
		}
	}
	if next != lastDay+1 {
		t.Errorf("the last day is %d", next-1)
	}
}

func TestLocalTimesHaveOneInstantOrNone(t *testing.T) {
	const step = 30 * time.Minute
	// Samoa skipped a whole day in 2011, and Lord Howe changes by half an hour.
	for _, name := range []string{"America/New_York", "Pacific/Apia", "Australia/Lord_Howe"} {
		format := Settings{}
		format.Timezone = name
		d, err := NewDialect(format)
		if err != nil {
			t.Fatal(err)
		}
		start, end := time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2012, 2, 1, 0, 0, 0, 0, time.UTC)
		instants := map[string][]int64{}
		for at := start.AddDate(0, 0, -2); at.Before(end.AddDate(0, 0, 2)); at = at.Add(step) {
			local := at.In(d.zone).Format(time.DateTime)
			instants[local] = append(instants[local], at.UnixMicro())
		}
		p, v := newColumn(t, "timestamp", "", d)
		for at := start; at.Before(end); at = at.Add(step) {
			v.Reset()
			local := at.Format(time.DateTime)
			problem, want := p.Append(v, []byte(local)), instants[local]
			if problem != []Problem{skippedTime, "", repeatedTime}[len(want)] || problem == "" && v.Ints[0] != want[0] {
				t.Fatalf("%s in %s: got %v and %q, want %v", local, name, v.Ints, problem, want)
			}
		}
	}
}

func TestNoValueAllocates(t *testing.T) {
	for kind, texts := range map[string][]string{
		"long": {"12", "1.2e1", "1.9", "1,5", "x"}, "decimal(38,2)": {"1.5", "1e30", "1.239"}, "double": {"1.5", "1e-7", "1e999", "NaN"},
		"boolean": {"Yes", "x"}, "date": {"31 Jan 2026", "03/04/2026", "x"}, "timestamp": {"2026-01-31 12:30:00+01:00", "x"},
	} {
		p, v := newColumn(t, kind, "", Plain())
		for _, text := range texts {
			value := []byte(text)
			if n := testing.AllocsPerRun(10, func() { v.Reset(); p.Append(v, value) }); n > 0 {
				t.Errorf("%s %q: %v allocations", kind, text, n)
			}
		}
	}
}

func TestGuessesMergeInAnyOrder(t *testing.T) {
	pools := [][]string{
		{"1", "12,5", "1,234", "1.234", "1.234,5", "2.5", "-0.0250", "100.0", "1e-3", "99999999999999999999", "x"},
		{"2026-01-31", "03/04/2026", "31/01/2026", "01/31/2026", "31.01.2026", "03/04/2026 10:00", "1"},
	}
	r, g := rand.New(rand.NewPCG(5, 5)), NewGuesser(Plain(), NewSpelling(Settings{}, nil))
	for round := range 3000 {
		pool := pools[round%2]
		values := make([]string, 1+r.IntN(4))
		var whole Guess
		for i := range values {
			values[i] = pool[r.IntN(len(pool))]
			g.Text(&whole, []byte(values[i]))
		}
		var parts [2]Guess
		for _, i := range r.Perm(len(values)) {
			g.Text(&parts[r.IntN(2)], []byte(values[i]))
		}
		parts[0].Merge(&parts[1])
		if a, b := whole.Result(Choice{}), parts[0].Result(Choice{}); a.Type.String() != b.Type.String() || a.Real.String() != b.Real.String() || a.Setting != b.Setting || a.Open != b.Open || a.Example != b.Example {
			t.Fatalf("%q: %+v in order, but %+v merged", values, a, b)
		}
	}
}

func TestLongRunsGiveWhatValuesOneByOneDo(t *testing.T) {
	r, inRuns := rand.New(rand.NewPCG(11, 12)), 0
	digits := func() string {
		return fmt.Sprintf("%020d", r.Uint64()>>r.IntN(2)*uint64(min(r.IntN(30), 1)))[20-r.IntN(r.IntN(20)+2):]
	}
	for round := range 600 {
		kind := []string{"long", "short", "decimal(18,4)", "decimal(6,2)", "double"}[round%5]
		if round%15 == 14 {
			kind = "float"
		}
		var data []byte
		spans := make([]Span, 300)
		for i := range spans {
			text := []byte([]string{"", "", "-"}[r.IntN(3)] + digits())
			if round%5 >= 2 && r.IntN(8) > 0 {
				text = append(append(text, '.'), digits()...)
			}
			if round%10 == 4 && r.IntN(3) > 0 {
				text = fmt.Appendf(text, "%c%+0*d", "eE"[r.IntN(2)], 2+r.IntN(2), (r.IntN(199)-99)>>r.IntN(3))
			}
			if len(text) > 0 && r.IntN(20) == 0 {
				text[r.IntN(len(text))] = "./:-, \x00\xb0e+"[r.IntN(10)]
			}
			spans[i] = Span{Start: uint32(len(data)), End: uint32(len(data) + len(text))}
			data = append(data, text...)
		}
		p, want := newColumn(t, kind, "", Plain())
		got := want.Like()
		for i := 0; i < len(spans); i++ {
			run := p.AppendRun(&got, slices.Clip(data), spans[i:])
			for _, s := range spans[i : i+run] {
				if problem := p.Append(want, data[s.Start:s.End]); problem != "" {
					t.Fatalf("%s: a run took %q, which %s", kind, data[s.Start:s.End], problem)
				}
			}
			inRuns, i = inRuns+run, i+run
		}
		sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
		if !slices.Equal(got.Ints, want.Ints) || !slices.EqualFunc(got.Floats, want.Floats, sameBits) {
			t.Fatalf("%s: runs gave %v %v, want %v %v", kind, got.Ints, got.Floats, want.Ints, want.Floats)
		}
	}
	if inRuns < 50_000 {
		t.Errorf("only %d values were taken in runs", inRuns)
	}
}
