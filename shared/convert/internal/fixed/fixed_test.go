package fixed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func job(t *testing.T, text, columns string) convert.Job {
	t.Helper()
	job := loadtest.Job(t, "bank.txt", []byte(text), columns)
	job.Format.Type = "fixed"
	job.Format.Spans = []config.Span{{Name: "id", First: 1, Last: 4}, {Name: "amount", First: 5, Last: 11, ImpliedDecimals: 2}, {Name: "name", First: 12, Last: 17}}
	return job
}

const columns = "id:long,amount:decimal(9,2),name:string"

func TestColumnsGoByCharacters(t *testing.T) {
	load := loadtest.Run(t, job(t, "00010001250Zoë €.filler\r\n\r\n   2     5-\"a,b\" more\r\n0003-000100      \n0004       #\\N   ", columns))
	load.Expect("1|12.50|Zoë €.", `2|-0.05|"a,b"`, "3|-1.00|∅", `4|∅|#\N`)
}

func TestBadLinesAreRejectedAsTheyWere(t *testing.T) {
	load := loadtest.Run(t, job(t, "00010001250abc\n0002  12.50abcdef\n000x0000100abcdef\n0004000125{abcdef\n00050000100abcdef\n", columns))
	load.Expect("5|1.00|abcdef", "line 1: the line is shorter than the 17 characters*short_rows*", `line 2: amount: "12.50" is not the plain digits*`,
		`line 3: id: "000x" *`, `line 4: amount: "000125{" is not the plain digits*`)
	if raw := load.Rejects[2].Raw; raw != "000x0000100abcdef" {
		t.Errorf("the row's text is %q", raw)
	}
}

func TestShortLinesArePaddedOnlyWhereThatIsSafe(t *testing.T) {
	padded := job(t, "00010001250abc\n0002\n0003000125\n", columns)
	padded.Format.ShortRows = "pad"
	loadtest.Run(t, padded).Expect("1|12.50|abc", "2|∅|∅", `line 3: amount: "000125" is cut off*`)
}

func TestRecordsWithoutLineEndsAreRefused(t *testing.T) {
	const record = "00010001250abcdef"
	for _, text := range []string{record + record, strings.Repeat(record, 200) + "\n", strings.Repeat(record, 10_000)} {
		loadtest.Run(t, job(t, text, columns)).Expect("refused: the file is one line*no line ends*")
	}
	for _, text := range []string{record, record + strings.Repeat(" ", 80), record + strings.Repeat("x", 80) + "\n"} {
		loadtest.Run(t, job(t, text, columns)).Expect("1|12.50|abcdef")
	}
}

func TestHeaderFooterTrailerAndEncoding(t *testing.T) {
	var text strings.Builder
	text.WriteString("HEADER\n")
	const rows = 100_000
	for i := range rows {
		fmt.Fprintf(&text, "%4d%07dcaf\xe9  \n", i%1000, i)
	}
	fmt.Fprintf(&text, "SUMS\nT%09d   \n", rows)
	for _, table := range []string{columns, ""} {
		all := job(t, text.String(), table)
		all.Format.SkipRows, all.Format.SkipFooter, all.Format.Encoding, all.Format.Trailer = 1, 1, "windows-1252", `T(?P<rows>\d{9})`
		all.Format.DecimalMark = ","
		load := loadtest.Run(t, all)
		got := load.Rows()
		if len(got) != rows || !strings.HasPrefix(got[rows-1], "999|999.99") || !strings.HasSuffix(got[0], "|café") || len(load.Warnings) > 0 {
			t.Fatalf("got %d rows of %s: %s %q", len(got), load.Columns(), load.Refusal, load.Warnings)
		}
	}
	loadtest.Run(t, job(t, "\n", columns)).Expect("refused: the file is empty")
}
