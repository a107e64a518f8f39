package convert

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

// dialectWriter writes rows as a sender of one dialect would.
type dialectWriter struct {
	config.Format
	r   *rand.Rand
	end string
}

func randomDialect(r *rand.Rand) dialectWriter {
	w := dialectWriter{Format: config.DefaultFormat(), r: r, end: pickOne(r, "\n", "\r\n")}
	w.Delimiter, w.Quote = pickOne(r, ",", "\t", ";", "||", "~|~", "§", "<sep>"), pickOne(r, `"`, "'", "none")
	w.Escape, w.Comment, w.ShortRows = pickOne(r, "none", "backslash"), pickOne(r, "", "#", "//"), pickOne(r, "reject", "pad")
	w.Trim, w.ExcelText = false, r.IntN(3) == 0
	if r.IntN(2) == 0 {
		w.LineEnd = map[string]string{"\n": "lf", "\r\n": "crlf"}[w.end]
	}
	if w.Escape == "backslash" {
		w.NullValues = nil
	}
	return w
}

// cell spells a value, or reports that the dialect cannot.
func (w dialectWriter) cell(value string) (_ string, ok bool) {
	quote := strings.TrimPrefix(w.Quote, "none")
	if w.ExcelText && w.r.IntN(4) == 0 {
		value = `="` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	if w.Escape == "backslash" {
		var text strings.Builder
		for _, c := range value {
			switch {
			case c == '\n' && w.r.IntN(2) == 0:
				text.WriteString(`\n`)
			case c == '\r':
				text.WriteString(`\r`)
			case strings.ContainsRune("\\\n"+quote+string([]rune(w.Delimiter)[0]), c):
				text.WriteString(`\` + string(c))
			default:
				text.WriteRune(c)
			}
		}
		if w.r.IntN(2) == 0 {
			quote = ""
		}
		return quote + text.String() + quote, true
	}
	special := w.Delimiter + map[string]string{"any": "\r\n", "lf": "\n", "crlf": "\n"}[w.LineEnd]
	if value != "" && !strings.ContainsAny(value, special) && (quote == "" || !strings.HasPrefix(value, quote) && w.r.IntN(2) == 0) {
		return value, true
	}
	return quote + strings.ReplaceAll(value, quote, quote+quote) + quote, quote != ""
}

// row gives a record of an id and so many values, and the row that it stands for.
func (w dialectWriter) row(id, values int) (record, want string) {
	cells, wanted := []string{fmt.Sprint(id)}, []string{fmt.Sprint(id)}
	for len(cells) <= values {
		value := ""
		for range w.r.IntN(5) {
			value += pickOne(w.r, "a", "long word", " ", ",", ";", "\t", "|", "~", "§", "<sep>", `"`, "'", `\`, `\N`, "#", "\n", "\r", "\r\n", "日")
		}
		if text, ok := w.cell(value); ok && w.r.IntN(8) > 0 {
			cells, wanted = append(cells, text), append(wanted, value)
		} else {
			cells, wanted = append(cells, map[string]string{"backslash": `\N`}[w.Escape]), append(wanted, null)
		}
	}
	for w.ShortRows == "pad" && wanted[len(cells)-1] == null {
		cells = cells[:len(cells)-1]
	}
	if record = strings.Join(cells, w.Delimiter) + w.end; w.Comment != "" && w.r.IntN(5) == 0 {
		record += w.Comment + pickOne(w.r, ` it's "open`, `C:\`, w.Delimiter+`"`, "") + w.end
	}
	return record, strings.Join(wanted, "|")
}

func TestEveryDialectReadsBack(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 3))
		w := randomDialect(r)
		header, columns := []string{"id"}, []string{"id long"}
		for i := range 1 + r.IntN(4) {
			header, columns = append(header, fmt.Sprint("c", i)), append(columns, fmt.Sprint("c", i, " string"))
		}
		content, want := []string{strings.Join(header, w.Delimiter) + w.end}, []string{}
		for id := range r.IntN(500) {
			record, row := w.row(id, len(header)-1)
			content, want = append(content, record), append(want, row)
		}
		for _, size := range []int{1 + r.IntN(200), 4000 + r.IntN(8000)} {
			got := loadText(t, strings.Join(content, ""), declared(columns...), formatted(func(f *config.Format) { *f = w.Format }), cutInto(size, 2), accepting(question.Keys...))
			for i, row := range want {
				if i >= len(got.rows) || got.rows[i] != row || got.RowsRead != int64(len(want)) {
					t.Fatalf("seed %d, %+v, chunks of %d: %q is not %q but %q (%.300s)", seed, w.Format, size, content[i+1], row, got.rows[i:min(i+1, len(got.rows))], got.said())
				}
			}
		}
	}
}

// FuzzDialect holds that in no dialect is a file an error, or its result a matter of chunks.
func FuzzDialect(f *testing.F) {
	for i, seed := range []string{"a,b\n1,\\N\n#x\n'2',=\"3\"\n4\n", "a||b\r\n--||--\r\nx\ry||\"z\n\"\r\n", "a\tb\n\"x\t1\ny\"\t2\\\n", "a~|~b\n(1)~|~1 250,5\n"} {
		f.Add(seed, uint64(i), false)
	}
	f.Fuzz(func(t *testing.T, content string, seed uint64, finds bool) {
		w := randomDialect(rand.New(rand.NewPCG(seed, 4)))
		if w.Trim = finds; finds {
			w.Delimiter = ""
		}
		format := formatted(func(f *config.Format) { *f = w.Format })
		whole, pieces := loadText(t, content, format), loadText(t, content, format, cutInto(3, 2))
		if whole.Refusal == "" && (fmt.Sprint(whole.rows) != fmt.Sprint(pieces.rows) || whole.said() != pieces.said()) || (whole.Refusal == "") != (pieces.Refusal == "") {
			t.Fatalf("%+v: %q (%s) in one chunk, but %q (%s)", w.Format, whole.rows, whole.said(), pieces.rows, pieces.said())
		}
	})
}
