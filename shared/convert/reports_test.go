package convert_test

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
)

// These are reports as people lay them out in a spreadsheet.

const shops = "shop,town,sold\na,x,10\nb,y,25\n"

func report(t *testing.T, text, columns string) convert.Job {
	t.Helper()
	return loadtest.Job(t, "a.csv", []byte(text), columns)
}

func TestATotalWithoutALabel(t *testing.T) {
	for _, columns := range []string{"", "shop:string,town:string,sold:long"} {
		loadtest.Run(t, report(t, shops+",,35\n", columns)).Expect("a|x|10", "b|y|25", "line 4: the row is the total*")
		loadtest.Run(t, report(t, shops+",,35\nAll in euros,,\n", columns)).Expect("refused: line 4 is the total*skip_footer: 2*")
		loadtest.Run(t, report(t, shops+",,36\n", columns)).Expect("a|x|10", "b|y|25", "∅|∅|36")
		loadtest.Run(t, report(t, shops+",z,35\n", columns)).Expect("a|x|10", "b|y|25", "∅|z|35")
		loadtest.Run(t, report(t, shops+"Sales total,,35\n", columns)).Expect("a|x|10", "b|y|25", "line 4: the row is the total*")
	}
	loadtest.Run(t, report(t, "shop,sold\na,1\nb,2\n,3\n", "")).Expect("a|1", "b|2", "∅|3")
	loadtest.Run(t, report(t, "shop,sold\na,0\nb,20\n,20\n", "")).Expect("a|0", "b|20", "∅|20")
	loadtest.Run(t, report(t, "shop,sold\n,5\na,10\nb,20\n,35\n", "")).Expect("∅|5", "a|10", "b|20", "∅|35")

	kept := report(t, shops+",,35\n", "")
	kept.Decided = question.Decided{question.SkipFooter}
	loadtest.Run(t, kept).Expect("a|x|10", "b|y|25", "∅|∅|35")
}

func TestNotesBelowTheRows(t *testing.T) {
	loadtest.Run(t, report(t, shops+",,\n\"Source: tills, net\",,\n", "")).Expect("a|x|10", "b|y|25", "line 5: the row is a note*")
	loadtest.Run(t, report(t, shops+"\nSource: tills,,\nConfidential,,\n", "")).Expect(`refused: line 5 has only "Source: tills"*skip_footer: 2*`)
	loadtest.Run(t, report(t, shops+"c,,\n", "")).Expect("a|x|10", "b|y|25", "c|∅|∅")
	loadtest.Run(t, report(t, "shop,sold\nz,\na,1\nb,2\n\nc,\n", "")).Expect("z|∅", "a|1", "b|2", "c|∅")
}

func TestSkipFooterTakesWhatItWasAdvisedFor(t *testing.T) {
	for ending, lines := range map[string]int{",,35\n": 1, ",,35\nAll in euros,,\n": 2, "\nSource: tills,,\nConfidential,,\n": 2} {
		job := report(t, shops+ending, "")
		job.Format.SkipFooter = lines
		loadtest.Run(t, job).Expect("a|x|10", "b|y|25")
	}
}

func TestExcelsSubtotalsAreNotOfferedSkipFooter(t *testing.T) {
	const text = "region,sold\nN,1\nN,2\nN Total,3\nS,4\nS,5\nS Total,9\nGrand Total,12\n"
	loadtest.Run(t, report(t, text, "")).Expect("refused: *rows above it have such a label too*have the file sent without them*")
}

func TestLinesOfNamesAndValuesAboveTheHeader(t *testing.T) {
	for _, preamble := range []string{"Account,12345,\nPeriod,March,\n", "Account,Main,\nPeriod,March,\n", "Account,12345,EUR\n,,\n"} {
		job := report(t, preamble+shops, "")
		loadtest.Run(t, job).Expect("refused: line 1 would be the header, although line 3 *skip_rows: 2*")
		job.Format.SkipRows = 2
		loadtest.Run(t, job).Expect("a|x|10", "b|y|25")
	}
}

func TestAPatternForTheStartOfLinesLoadsNothingSilently(t *testing.T) {
	job := report(t, "kind,sold\nD,1\nX,2\n", "kind:string,sold:long")
	for _, job.Format.Lines = range []string{"^D", "D|E"} {
		loadtest.Run(t, job).Expect(`refused: format.lines matches no whole line, but only the "D" *`)
	}
	job.Format.Lines = "E.*"
	if load := loadtest.Run(t, job); load.Refusal != "" || load.RowsSkipped != 2 {
		t.Errorf("a file without such records: %s", load.Outcome())
	}
}

func TestATrailerThatDoesNotCountSkippedLinesSaysSo(t *testing.T) {
	job := report(t, "kind,sold\nH,0\nD,1\nT,1\n", "")
	job.Format.Lines, job.Format.Trailer = "D.*", `T,(?P<rows>\d+)`
	loadtest.Run(t, job).Expect("refused: *has 2, with those that format.lines leaves out*format.skip_rows*")
}
