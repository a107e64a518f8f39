package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const blockColumns = "struct<n:long,amount:decimal(9,2),ratio:double,s:string,ok:boolean,day:date,a_name_of_many_letters:timestamp," +
	"o:struct<n:long,l:array<long>,in:struct<s:string,day:date>>,l:array<struct<n:long>>,m:map<string,long>>"

// decodeAll spells all that comes of a chunk, in blocks or record by record.
func decodeAll(text string, framing framing, european, inBlocks bool) (lines []string) {
	format, fields := config.DefaultFormat(), must(schema.ParseType(blockColumns)).Fields
	if european {
		format.DecimalMark, format.ThousandsMark, format.NullValues = ",", ".", []string{"", "-1", "x"}
	}
	plan, names := &input.Plan{Dialect: must(value.NewDialect(format.Values()))}, []string{}
	for _, field := range fields {
		plan.Columns, names = append(plan.Columns, input.Target{Field: field}), append(names, field.Name)
	}
	plan.Names = input.NewNames(names)
	d, batch, rows := must(newDecoder(plan, framing)), column.NewBatch(fields), input.Rows{}
	if !inBlocks {
		d.block = nil
	}
	if err := d.Decode(&input.Chunk{Data: []byte(text), Line: 1, First: 1, Last: true}, batch, &rows); err != nil {
		return []string{err.Error()}
	}
	for i, row := range rows.Good {
		line := fmt.Sprintf("%d %d %q", row.ID, row.Line, row.Raw)
		for _, c := range batch.Columns {
			line += fmt.Sprint(c.Text(i))
		}
		lines = append(lines, line)
	}
	for _, f := range rows.Bad {
		lines = append(lines, fmt.Sprintf("%d %q %s %q %s", f.ID, f.Raw, f.Column, f.Value, f.Problem))
	}
	return append(lines, fmt.Sprint(batch.Rows, rows.Shared, (&reader{stream: &stream{}, decoders: []*decoder{d}}).Report()))
}

func checkBlocks(t *testing.T, text string, choice uint8) {
	framing, european := []framing{inLines, inLines, inLines, inSequence}[choice%4], choice&4 != 0
	want, got := decodeAll(text, framing, european, false), decodeAll(text, framing, european, true)
	if !slices.Equal(got, want) {
		t.Fatalf("%q in blocks:\n%s\nrecord by record:\n%s", text, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestBlocksChangeNothing(t *testing.T) {
	usual := []string{`"n":12`, `"amount":-1.25`, `"ratio":0.5`, `"s":"text"`, `"ok":true`, `"day":"2026-01-31"`, `"a_name_of_many_letters":"2026-01-31 10:00:00"`,
		`"o":{"n":1,"l":[1,null],"in":{"s":"a","day":"2026-01-31"}}`, `"l":[{"n":1},{},null]`, `"m":{"a":1,"b":2}`}
	keys := []string{`"n":`, `"amount": `, `"ratio" :`, `"s":`, `"OK":`, `"day":`, `"a_name_of_many_letters":`, `"a_name_of_many_others":`, `"x":`, `"o":`, `"o": `, `"l":`, `"m":`}
	values := []string{
		"null", "false", "-1", "1e2", "1.250", `"1.250"`, `"1,25"`, `"x"`, `""`, `"a\"\u00e9"`, `"\ud83d"`, `"yes"`, `"\u0031"`, "NaN", "[1]", `{"a":1}`, "  7",
		"{}", "[]", `{"n":"x","l":[2]}`, `{"l":[3,"x"],"n":"y"}`, `{"in":null,"n":2}`, `{"in":{"day":5},"l":[]}`, `{"n":1,"n":2}`, `{"in":{"z":1}}`, `[{"n":"x"}]`,
		"01", "1.", "1e", "nul", `"open`, "-", "", `{"l":[1,`, "nullx",
	}
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 9))
		odds, sound := 2+r.IntN(100), len(values)-9*r.IntN(2)
		var text strings.Builder
		for range r.IntN(200) {
			var members []string
			for _, member := range usual {
				if r.IntN(odds) == 0 {
					member = keys[r.IntN(len(keys))] + values[r.IntN(sound)]
				}
				if r.IntN(odds) > 0 {
					members = append(members, member)
				}
			}
			text.WriteString("{" + strings.Join(members, []string{",", ", ", " , "}[seed%3]) + "}" + []string{"", " \r\n", "\n"}[min(2, r.IntN(odds))])
		}
		checkBlocks(t, text.String(), uint8(r.Uint32()))
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add(`{"n":1,"s":"a\n", "x":[1],"amount":"1,5","ok":null}`+"\n", uint8(4))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		checkBlocks(t, strings.Repeat(strings.ToValidUTF8(text, "?"), 3), choice)
	})
}
