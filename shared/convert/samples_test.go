package convert

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
)

func readSample(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "csv/spectrum"), "*.csv"))
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var objects []map[string]string
			if err := json.Unmarshal([]byte(readSample(t, strings.TrimSuffix(path, "csv")+"json")), &objects); err != nil {
				t.Fatal(err)
			}
			// The expected values are all text.
			var columns []string
			for _, f := range loadText(t, readSample(t, path)).Layout.Fields {
				columns = append(columns, f.Name+" string")
			}
			got := loadText(t, readSample(t, path), declared(columns...))
			var want []string
			for _, object := range objects {
				var cells []string
				for _, f := range got.Layout.Fields {
					cells = append(cells, object[f.Name])
				}
				if want = append(want, strings.Join(cells, "|")); len(cells) != len(object) {
					t.Errorf("got columns %s for %v", got.columns(), object)
				}
			}
			got.wantClean(t, want...)
		})
	}
}

func TestRealFiles(t *testing.T) {
	dir := testenv.Data(t, "csv/real")
	latin := formatted(func(f *config.Format) { f.Encoding = "windows-1252" })
	for _, c := range []struct {
		name          string
		rows, columns int
		// Without its setting, if it has one, the file or a row is refused by the name of key.
		key     string
		setting setting
		// first is how the first row ends, and column one that must be among those inferred.
		first, column string
	}{
		{"hmrc-spend.csv", 188, 8, "", nil, "|5100080972|75307.720000", "date date"},
		{"dwp-card-spend-padded.csv", 5, 6, "", nil, "|512.200000|Payment for External Training Course", "posting_date date"},
		{"wine-cellar.csv", 223, 4, "", nil, "|Riesling Wineck-Schlossberg, Meyer-Fonne 2001|8", "country_region string"},
		{"london-toilets.csv", 33, 18, "format.skip_footer", formatted(func(f *config.Format) { f.SkipFooter = 1 }), "|No information available|∅|∅|∅|∅|∅", "total_number_of_toilets long"},
		{"traffic-sim-trailing-delimiter.csv", 101, 8, "", nil, "|-1.1622390000", "yaw_rad decimal(38,10)"},
		{"lab-readings-no-header.csv", 1869, 2, "format.header", withHeader(false), "|74.3775300000", "column_2 decimal(38,10)"},
		{"physics-comment-header.csv", 1001, 2, "", nil, "0.000000|0", "n_cm2_g_1 double"},
		{"hefce-posts-cp1252.csv", 82, 10, "format.encoding", latin, "|Administrator|2.000000|Operational Delivery", "payscale_minimum long"},
		{"camborne-weather.csv", 439, 9, "format.header_rows", formatted(func(f *config.Format) { f.HeaderRows, f.NullValues = 2, []string{"", "---"} }), "|26.700000|∅|∅|∅", "column_13 string"},
		{"flights-ontime.csv", 9, 109, "", nil, "|∅||", "flight_date date"},
		{"ticket-sales-tab.tsv", 14, 10, "format.header", withHeader(false), "|109.200000|2008-02-18T02:36:48Z", "column_3 long"},
		{"lineitem-cr.csv", 10, 16, "", nil, "|TRUCK|egular courts above the", "l_shipdate date"},
	} {
		t.Run(c.name, func(t *testing.T) {
			content := readSample(t, filepath.Join(dir, c.name))
			got, settings := loadText(t, content), []setting{}
			if c.setting != nil {
				wantWords(t, "the reason", got.Refusal+got.Cause, c.key)
				settings = append(settings, c.setting)
				got = loadText(t, content, settings...)
			}
			if len(got.rows) != c.rows || len(got.Layout.Fields) != c.columns || got.RowsRejected > 0 {
				t.Fatalf("got %d rows, %d columns (%s), refusal %q, cause %q", len(got.rows), len(got.Layout.Fields), got.columns(), got.Refusal, got.Cause)
			}
			if wantWords(t, "the columns", got.columns(), c.column); !strings.HasSuffix(got.rows[0], c.first) {
				t.Errorf("the first row is %q", got.rows[0])
			}
			// Tomorrow the same file meets the table that it has made.
			strict := func(j *Job) { j.Layout, j.Settings.NewColumns = &got.Layout, config.RejectNewColumns }
			loadText(t, content, append(settings, strict)...).wantClean(t, got.rows...)
		})
	}
}
