package json

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
	"github.com/lakedrop/lakedrop/shared/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomObject(random *rand.Rand, depth int, gap string) string {
	var members []string
	for range random.IntN(4) {
		members = append(members, pick(random, `"a"`, `"b"`, `"c"`, `"d"`, `"e"`, `"f"`, `"g"`, `"A"`, `"\u0062"`, `"},{"`)+pick(random, ":", ": ", " :")+randomJSON(random, depth-1, gap))
	}
	return "{" + gap + strings.Join(members, ","+gap) + "}"
}

func randomJSON(random *rand.Rand, depth int, gap string) string {
	switch n := random.IntN(6); {
	case depth > 0 && n < 2:
		return randomObject(random, depth, gap)
	case depth > 0 && n == 2:
		return pick(random, "[]", "["+randomJSON(random, depth-1, gap)+gap+","+randomJSON(random, depth-1, gap)+"]")
	}
	return pick(random, "null", "null", "true", "0", "-12", "1.50", "2E+3", `""`, `"2026-01-31"`, `"ü😀 and some more"`, `"\\"`, `"]\"},\n"`, `"\ud83d\ude00\u0000"`)
}

// randomFile is in any framing, and every other one has a fault or two.
func randomFile(random *rand.Rand) string {
	end, records := pick(random, "\n", "\r\n", "\r", "\n\n"), make([]string, 1+random.IntN(12))
	layout := pick(random, [4]string{"", end, "", ""}, [4]string{"[", ",", "]", ""}, [4]string{"[", "," + end, "]" + end, end}, [4]string{"", "", "", end})
	for i := range records {
		records[i] = randomObject(random, 3, layout[3])
	}
	text := layout[0] + strings.Join(records, layout[1]) + layout[2]
	for range pick(random, 0, 0, 1, 2) {
		at := random.IntN(len(text))
		text = text[:at] + pick(random, "", `"`, "}", "]", "{", "[", ",", `\`, "\n", "-", ".", "e", "0", "\t") + text[at+random.IntN(2):] + " "
	}
	return strings.ToValidUTF8(text, "")
}

// transcript infers a file's columns, loads it with all but the last of them, and spells everything that came of it.
func transcript(t *testing.T, text string, size input.Size, workers int) (lines []string) {
	folder := store.NewFolder(memory.New(), store.Location{})
	must(0, folder.Put(t.Context(), "a", []byte(text), store.Condition{}))
	source := &unpack.Source{Folder: folder, Object: must(folder.Stat(t.Context(), "a")), Format: config.DefaultFormat(), Workers: workers}
	refused := func(err error) []string {
		if input.Reason(err) == "" {
			t.Fatalf("%q: %v", text, err)
		}
		return []string{"refused: " + err.Error()}
	}
	r, err := Open(t.Context(), source, nil)
	if err != nil {
		return refused(err)
	}
	defer r.Close()
	r.(*reader).surveySize = size
	found, err := r.Survey(t.Context(), func(string, int) bool { return true })
	if err != nil {
		return refused(err)
	}
	plan := &input.Plan{Dialect: must(value.NewDialect(source.Format.Values()))}
	var fields []schema.Field
	var names []string
	for i, f := range found {
		if lines = append(lines, f.Name+" "+f.Type.String()); i == 0 || i < len(found)-1 {
			fields, names = append(fields, schema.Field{Name: f.Name, Type: f.Type}), append(names, f.Name)
			plan.Columns = append(plan.Columns, input.Target{Field: fields[i]})
		}
	}
	plan.Names = input.NewNames(names)
	again := must(Open(t.Context(), source, nil))
	defer again.Close()
	var good, bad []string
	err = input.Each(t.Context(), workers, func(c *input.Chunk) error { return again.Next(c, size) }, func() (input.Worker, error) {
		decoder, batch, rows := must(again.NewDecoder(plan)), column.NewBatch(fields), input.Rows{}
		return input.Worker{
			Work: func(c *input.Chunk) error {
				batch.Reset()
				rows = input.Rows{}
				return decoder.Decode(c, batch, &rows)
			},
			InOrder: func(*input.Chunk) error {
				for i, row := range rows.Good {
					line := fmt.Sprintf("row %d %d %q", row.ID, row.Line, row.Raw)
					for _, c := range batch.Columns {
						line += fmt.Sprint(c.Text(i))
					}
					good = append(good, line)
				}
				for _, f := range rows.Bad {
					bad = append(bad, fmt.Sprintf("row %d %d %q %s %q %s", f.ID, f.Line, f.Raw, f.Column, f.Value, f.Problem))
				}
				return nil
			},
		}, nil
	})
	if err != nil {
		return refused(err)
	}
	return slices.Concat(lines, good, bad, []string{fmt.Sprint(again.Report())})
}

// checkFile holds a file against encoding/json, and against itself in other chunks.
func checkFile(t *testing.T, text string, chunkSize int) {
	whole := transcript(t, text, input.Size{Bytes: 1 << 20, Rows: 1 << 15}, 1)
	pieces := transcript(t, text, input.Size{Bytes: chunkSize, Rows: 1 + chunkSize%5}, 3)
	if !slices.Equal(whole, pieces) {
		t.Fatalf("%q in one chunk:\n%s\nin chunks of %d:\n%s", text, strings.Join(whole, "\n"), chunkSize, strings.Join(pieces, "\n"))
	}
	if strings.HasPrefix(text, "[") && isStandard(text) {
		var elements []json.RawMessage
		sound := json.Unmarshal([]byte(text), &elements) == nil
		rows := slices.DeleteFunc(slices.Clone(whole), func(line string) bool { return !strings.HasPrefix(line, "row ") })
		if sound == strings.HasPrefix(whole[0], "refused: ") || sound && len(rows) != len(elements) {
			t.Fatalf("%q has %d elements, but gave:\n%s", text, len(elements), strings.Join(whole, "\n"))
		}
	}
}

// isStandard leaves out where the scanner differs on purpose: Python's words, and its limit on nesting.
func isStandard(text string) bool {
	return !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") && strings.Count(text, "[")+strings.Count(text, "{") < input.MaxNesting
}

func checkScanner(t *testing.T, text string) {
	s := scanner{data: []byte(text)}
	s.skip(0)
	sound := !s.broken() && s.atEnd()
	if isStandard(text) && sound != json.Valid([]byte(text)) {
		t.Fatalf("%q is taken for sound: %t", text, sound)
	}
	var members map[string]json.RawMessage
	names, values, ok := Fields([]byte(text))
	if !ok || json.Unmarshal([]byte(text), &members) != nil {
		return
	}
	for i, name := range names {
		want := string(members[name])
		if strings.HasPrefix(want, `"`) || want == "null" {
			want = ""
			must(0, json.Unmarshal(members[name], &want))
		}
		if values[i] != want || len(names) != len(members) {
			t.Fatalf("%q has %q for %q, not %q", text, values[i], name, want)
		}
	}
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		checkScanner(t, randomFile(random))
		checkScanner(t, randomObject(random, 2, " "))
	}
}

func TestChunksAndWorkersDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		checkFile(t, randomFile(random), 1+random.IntN(100))
	}
}

func TestCommaWithoutAnElementIsRefusedWhereverTheChunksEnd(t *testing.T) {
	for _, text := range []string{`[ ,{"a":1}]`, "[\n,{\"a\":1},{\"a\":2}]", `[{"a":1}, ,{"a":2}]`, `[{"a":1}, ]`} {
		for size := range len(text) {
			checkFile(t, text, 1+size)
		}
	}
}

func FuzzFile(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20 {
		f.Add(randomFile(random), uint8(random.Uint32()))
	}
	f.Fuzz(func(t *testing.T, text string, chunkSize uint8) {
		// Which of two faults is met first, a bad byte or bad syntax, does depend on the chunks.
		if utf8.ValidString(text) {
			checkScanner(t, text)
			checkFile(t, text, 1+int(chunkSize))
		}
	})
}

const order = `{"id":1234567,"customer":"Ann \"A\" Müller","amount":1234.56,"at":"2026-01-31T14:30:00Z","paid":true,"note":null,"tags":["a","b"],"sizes":{"s":1,"m":2}}` + "\n"

// decodeOrders returns a function that decodes the same chunk of rows again and again.
func decodeOrders(rows int) func() {
	fields := must(schema.ParseType("struct<id:long,customer:string,amount:decimal(12,2),at:timestamp,paid:boolean,note:string,tags:array<string>,sizes:map<string,long>>")).Fields
	plan := &input.Plan{Dialect: must(value.NewDialect(config.DefaultFormat().Values()))}
	var names []string
	for _, field := range fields {
		plan.Columns, names = append(plan.Columns, input.Target{Field: field}), append(names, field.Name)
	}
	plan.Names = input.NewNames(names)
	d, batch, out := must(newDecoder(plan, inLines)), column.NewBatch(fields), input.Rows{}
	chunk := &input.Chunk{Data: []byte(strings.Repeat(order, rows)), Line: 1}
	return func() {
		batch.Reset()
		out.Good = out.Good[:0]
		if err := d.Decode(chunk, batch, &out); err != nil || batch.Rows != rows {
			panic(fmt.Sprint(err, out.Bad))
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(5, decodeOrders(100)); allocations > 0 {
		t.Errorf("%v allocations for a chunk", allocations)
	}
}

func BenchmarkDecode(b *testing.B) {
	const rows = 5000
	decode := decodeOrders(rows)
	b.SetBytes(int64(rows * len(order)))
	for b.Loop() {
		decode()
	}
}
