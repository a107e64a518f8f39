package convert

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

func pickOne(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func cutInto(chunkSize, workers int) setting {
	return func(j *Job) { j.chunkSize, j.Workers = chunkSize, workers }
}

func TestChunksAndWorkersDoNotMatter(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		content := []string{"n,text,day\n"}
		for range r.IntN(1500) {
			content = append(content,
				pickOne(r, "1", "22", "-3", " 4 ", `"5"`, "", "x", "1.5"), ",",
				pickOne(r, "a", `5" é`, `"a,b"`, "\"a\n1,b,\r\n\"", `""`, `""""`, ` "p" `, `"a"b`, "", "a,b", "\"\r\""), ",",
				pickOne(r, "2026-01-31", "31.01.2026", "", "1/2/2026"),
				pickOne(r, "\n", "\r\n", "\r", "\n\n", "\n,,\r\n"))
		}
		if seed%8 == 0 {
			content = append(content, pickOne(r, "1,\"open\n2,b,\n", "1,\xff,\n"))
		}
		settings := []setting{
			declared("n long!", "text string", "day date"),
			formatted(func(f *config.Format) { f.SkipFooter, f.Trim = int(seed%3), seed%5 > 0 }),
			func(j *Job) { j.Settings.Lineage = true },
		}
		want := loadText(t, strings.Join(content, ""), append(settings, cutInto(1<<20, 1))...)
		for _, size := range []int{1 + r.IntN(40), 1 + r.IntN(1000), 5000 + r.IntN(5000)} {
			got := loadText(t, strings.Join(content, ""), append(settings, cutInto(size, 1+r.IntN(4)))...)
			if got.Files = want.Files; got.Refusal != want.Refusal || got.Refusal == "" && !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, chunks of %d: %d rows, %d rejected, refusal %q; want %d, %d, %q",
					seed, size, got.RowsRead, got.RowsRejected, got.Refusal, want.RowsRead, want.RowsRejected, want.Refusal)
			}
		}
	}
}

func TestWellFormedCSVAgreesWithTheStandardLibrary(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 2))
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rune(",;\t|"[r.IntN(4)]), r.IntN(2) == 0
		header, columns := []string{"id"}, []string{"id string"}
		for i := range 1 + r.IntN(6) {
			header, columns = append(header, fmt.Sprint("c", i)), append(columns, fmt.Sprint("c", i, " string"))
		}
		records := [][]string{header}
		for row := range r.IntN(400) {
			record := []string{fmt.Sprint(row)}
			for range header[1:] {
				value := ""
				for range r.IntN(6) {
					value += pickOne(r, "a", "long word", " ", ",", ";", "\t", "|", `"`, "\n", "é", "日")
				}
				record = append(record, value)
			}
			records = append(records, record)
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		standard := csv.NewReader(strings.NewReader(text.String()))
		standard.Comma = w.Comma
		read, err := standard.ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, record := range read[1:] {
			want = append(want, strings.Join(record, "|"))
		}
		asWritten := formatted(func(f *config.Format) { f.Trim, f.NullValues = false, nil })
		got := loadText(t, text.String(), declared(columns...), asWritten, cutInto(1+r.IntN(9000), 2))
		for i, row := range got.rows {
			got.rows[i] = strings.ReplaceAll(row, "\r\n", "\n") // The standard reader does not keep them.
		}
		if got.wantClean(t, want...); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// FuzzInferredLoad holds that no file is an error, and that inference rejects no value.
func FuzzInferredLoad(f *testing.F) {
	for _, seed := range []string{
		cleanCSV, "sep=;\nTitle\na;b;\n1,5;\"x\ny\";\n", "a|b\n1e-5|2026-03-29 02:30\n.5|1 Jan 2026\n", "a\tb\nyes\t-0.10\n\t1.0E+30",
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, content string, european bool) {
		local := formatted(func(f *config.Format) {
			if european {
				f.DecimalMark, f.ThousandsMark, f.DateOrder, f.Timezone = ",", ".", "dmy", "Europe/Berlin"
			}
		})
		for _, r := range loadText(t, content, local, cutInto(16, 1)).rejects {
			if r.Column != "" {
				t.Fatalf("rejected %+v", r)
			}
		}
	})
}
