package xlsx_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
)

// sheetOf makes a workbook in which strings are typed text, and numbers real ones.
func sheetOf(t *testing.T, rows ...[]any) []byte {
	t.Helper()
	file := excelize.NewFile()
	for i, row := range rows {
		if err := file.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row); err != nil {
			t.Fatal(err)
		}
	}
	return loadtest.Must(file.WriteToBuffer()).Bytes()
}

func TestTypedMarksChangeNoRealNumber(t *testing.T) {
	comma := sheetOf(t, []any{"real", "typed"}, []any{1.234, "1.250,5"}, []any{7.5, "2.000"})
	for _, columns := range []string{"", "real:decimal(38,7),typed:decimal(38,6)"} {
		loadtest.Run(t, job(t, comma, columns)).Expect("1.2340000|1250.500000", "7.5000000|2000.000000")
	}
	// A real fraction does not show what the sender means by a comma.
	open := sheetOf(t, []any{"real", "typed"}, []any{7.5, "1,250"})
	loadtest.Run(t, job(t, open, "")).Expect("refused: *what the comma means*")
	loadtest.Run(t, job(t, open, "real:double,typed:double")).Expect("line 2: typed: *format.decimal_mark*")
}

func TestTheTotalsOfATableAreRejected(t *testing.T) {
	data := loadtest.Must(os.ReadFile(filepath.Join(testenv.Data(t, "deliveries"), "table-totals-row-1.xlsx")))
	marked := job(t, data, "")
	loadtest.Run(t, marked).Expect("a|1", "b|2", "line 4: the row is the total*skip_footer*")
	marked.Decided = question.Decided{question.SkipFooter}
	if load := loadtest.Run(t, marked); load.RowsRead != 3 || load.RowsRejected > 0 {
		t.Errorf("under skip_footer: 0, %s", load.Outcome())
	}
}
