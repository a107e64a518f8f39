package fixed_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
)

const nameFirst = "name:string,amount:decimal(9,2)"

func named(t *testing.T, text, positions string) convert.Job {
	t.Helper()
	j := job(t, text, nameFirst)
	j.Format.Positions, j.Format.Spans = positions, []config.Span{{Name: "name", First: 1, Last: 6}, {Name: "amount", First: 7, Last: 10, ImpliedDecimals: 2}}
	return j
}

func TestLinesThatArePaddedInBytesAsk(t *testing.T) {
	const asked = "refused: the lines have one length in bytes*format.positions: bytes*"
	for _, text := range []string{"Köln 125000\nLeeds 070000\n", "Köln 1250\nLeeds 0700", "Leeds 0700\nKöln 1250", "Köln 1250\n", "Köln 12500\nBonn  07000\nYork  07000\ncut\n"} {
		loadtest.Run(t, named(t, text, "")).Expect(asked)
	}
	loadtest.Run(t, named(t, "Köln 125000\nLeeds 070000\n", "bytes")).Expect("Köln|12.50", "Leeds|7.00")
	loadtest.Run(t, named(t, "Köln 125000\nLeeds 070000\n", "characters")).Expect("Köln 1|25.00", "Leeds|7.00")
	loadtest.Run(t, named(t, "Köln  1250\nLeeds 0700\n", "")).Expect("Köln|12.50", "Leeds|7.00")
	loadtest.Run(t, named(t, "Leedsö1250\n", "bytes")).Expect(`line 1: name: "Leedsö" starts or ends inside a character*`)

	japan := named(t, loadtest.Must(japanese.ShiftJIS.NewEncoder().String("東京ｱ 1250\nLeeds 0700\n")), "")
	japan.Format.Encoding = "shift_jis"
	loadtest.Run(t, japan).Expect(asked)
	japan.Format.Positions = "bytes"
	loadtest.Run(t, japan).Expect("東京ｱ|12.50", "Leeds|7.00")
}

func TestPaddingInBytesShowsWhereLengthsDoNot(t *testing.T) {
	for _, text := range []string{"Öl   12500 x\nLeeds 07000 longer\nYork  07000 yy\n", "Öl   12500    \nÖl   07000    \n"} {
		loadtest.Run(t, named(t, text, "")).Expect("refused: a field of line 1 seems to be padded in bytes*format.positions: bytes*")
	}
	loadtest.Run(t, named(t, "Öl   12500    \n", "bytes")).Expect("Öl|12.50")
	loadtest.Run(t, named(t, "Öl    1250 x\nKöln 11250\nÖ  abc0700 yy\n", "")).Expect("Öl|12.50", "Köln 1|12.50", "Ö  abc|7.00")
}

func TestOneLongerLineIsRejected(t *testing.T) {
	const usual, long = "Leeds 0700 \n", "Bristol1250 \n"
	loadtest.Run(t, named(t, usual+long+usual+usual, "")).Expect("Leeds|7.00", "Leeds|7.00", "Leeds|7.00", "line 2: the line is longer than all the others*")
	if load := loadtest.Run(t, named(t, "Leeds 07000\n"+strings.Repeat("Leeds 0700\n", 200_000), "")); load.RowsRejected != 1 || load.Rejects[0].Line != 1 {
		t.Errorf("rejected %v", load.Rejects)
	}
	const filled = "Leeds 0700 note\n"
	for _, text := range []string{usual + usual + filled, usual + usual + usual + filled + filled} {
		if load := loadtest.Run(t, named(t, text, "")); load.RowsRejected > 0 || load.Refusal != "" {
			t.Errorf("%q: %s", text, load.Outcome())
		}
	}
}

func TestOverpunchedSigns(t *testing.T) {
	punched := named(t, "a     125{\nb     031N\nc     }012\nd     0700\ne     1A5{\n", "")
	punched.Format.Spans[1].Overpunch = true
	loadtest.Run(t, punched).Expect("a|12.50", "b|-3.15", "c|-0.12", "d|7.00", `line 5: amount: "1A5{" *overpunch*`)
}

func TestFixedWidthIsAskedWhatCSVIs(t *testing.T) {
	for text, key := range map[string]question.Key{
		`\N    1250` + "\n": question.Escape, `="01" 1250` + "\n": question.ExcelText, "a     1250\nb     12": question.ShortRows,
		"a     1250\nb     1250\nTotal 2400\n": question.SkipFooter,
	} {
		if load := loadtest.Run(t, named(t, text, "")); load.Question == nil || load.Question.Key != key {
			t.Errorf("%q is not asked for %s: %s", text, key, load.Outcome())
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("Köln 1250\r\n=\"1\"  012J\rTotal 1\nTRL2", uint8(0))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		j := named(t, text, []string{"", "bytes"}[choice&1])
		j.Format.Spans[1].Overpunch, j.Format.ExcelText, j.Format.SkipFooter = choice&2 != 0, choice&4 != 0, int(choice>>3&1)
		j.Format.ShortRows, j.Format.Lines = []string{"reject", "pad"}[choice>>4&1], []string{"", "[^T].*"}[choice>>5&1]
		j.Format.Encoding = []string{"utf-8", "utf-8", "shift_jis", "utf-16le"}[choice>>6]
		if load := loadtest.Run(t, j); load.Refusal == "" && int64(len(load.Rows()))+load.RowsRejected != load.RowsRead {
			t.Errorf("of %d rows: %s", load.RowsRead, load.Outcome())
		}
	})
}
