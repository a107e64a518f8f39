package starter

import (
	"regexp"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestTheOfferedPatternReadsTheNextFilesDate(t *testing.T) {
	found := &findings{format: config.DefaultFormat(), columns: []convert.InferredColumn{{Field: schema.Field{Name: "id", Type: schema.Type{Kind: schema.Long}}}}}
	offer := regexp.MustCompile(`# (pattern:|- \{name: file_date)`)
	for sample, next := range map[string]string{
		"sales_20261201.csv":          "eu/sales_20270131.csv",
		"2026-12-01 o'neill (2).csv":  "2027-01-31 o'neill (13).csv",
		"x.2026.12.01.csv.gz":         "x.2027.01.31.csv.gz",
		"export_20261201235959.jsonl": "export_20270131000000.jsonl",
		"order_20269999.csv":          "",
		"id_120261201.csv":            "",
	} {
		text := render(places{flow: "f", source: "landing", landedName: sample}, found, true)
		if next == "" {
			if offer.Match(text) {
				t.Errorf("%s holds no date:\n%s", sample, text)
			}
			continue
		}
		cfg, err := config.Parse(offer.ReplaceAll(text, []byte("$1")), t.TempDir())
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		f := cfg.Flows["f"]
		pattern, _ := f.Source.PathPattern()
		values, refusal, err := convert.PathValues(next, pattern, f.Format, f.Table.Columns)
		if values[dateGroup] != "2027-01-31" {
			t.Errorf("%s: got %v, %q, %v from\n%s", next, values, refusal, err, text)
		}
	}
}
