package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

type delivery struct {
	Flow *struct {
		Format map[string]any
		Table  struct{ Columns json.RawMessage }
	}
	Rows          []map[string]*string
	RefusedNaming string       `json:"refused_naming"`
	OrRefused     string       `json:"or_refused_naming"`
	AsksWithout   question.Key `json:"asks_without"`
}

// settings are the flow's but for one key or, without a flow, those of a file that is named by hand.
func (d delivery) settings(t *testing.T, without question.Key) setting {
	if d.Flow == nil {
		return func(j *Job) { j.Format.Containers = true }
	}
	format, columns := map[string]any{}, "[]"
	maps.Copy(format, d.Flow.Format)
	delete(format, string(without))
	spelled, err := json.Marshal(format)
	if err != nil {
		t.Fatal(err)
	}
	if d.Flow.Table.Columns != nil {
		columns = strings.Join(strings.Fields(string(d.Flow.Table.Columns)), " ")
	}
	return flowOf(t, string(spelled), columns)
}

func (d delivery) rows(t *testing.T, fields []schema.Field) (rows []string) {
	for _, row := range d.Rows {
		if len(row) != len(fields) {
			t.Fatalf("the columns are %v", fields)
		}
		var cells []string
		for _, f := range fields {
			cell := null
			if text := row[f.Name]; text != nil {
				cell = *text
			}
			if number, valid := new(big.Rat).SetString(cell); valid && f.Type.Kind == schema.Decimal {
				cell = number.FloatString(f.Type.Scale)
			}
			cells = append(cells, cell)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func TestDeliveries(t *testing.T) {
	dir := testenv.Data(t, "deliveries")
	var deliveries map[string]delivery
	if err := json.Unmarshal([]byte(readSample(t, filepath.Join(dir, "expected.json"))), &deliveries); err != nil || len(deliveries) != 28 {
		t.Fatalf("%d deliveries: %v", len(deliveries), err)
	}
	for name, d := range deliveries {
		t.Run(name, func(t *testing.T) {
			content := readSample(t, filepath.Join(dir, name))
			for _, size := range []int{1, 1 << 20} {
				got := loadText(t, content, arrivedAs(name), d.settings(t, ""), cutInto(size, 2))
				switch word := d.RefusedNaming + d.OrRefused; {
				case d.RefusedNaming != "" || d.OrRefused != "" && got.Refusal != "":
					wantWords(t, "the refusal", got.Refusal, word)
				case strings.HasPrefix(name, "table-totals-row"):
					got.wantRows(t, d.rows(t, got.Layout.Fields)...)
					got.wantRejectedLines(t, 4)
				default:
					got.wantClean(t, d.rows(t, got.Layout.Fields)...)
				}
			}
			if d.AsksWithout == "" {
				return
			}
			if got := loadText(t, content, arrivedAs(name), d.settings(t, d.AsksWithout)); got.Question == nil || got.Question.Key != d.AsksWithout {
				t.Errorf("without %s: %s", d.AsksWithout, got.said())
			}
		})
	}
}

func TestLinesOfOtherTypesAreSkipped(t *testing.T) {
	const columns, counted = "[{name: kind, type: string}, {name: n, type: long}]", `trailer: 'T(?P<rows>\d)'`
	for _, c := range []struct{ name, format, columns, content string }{
		{"a.csv", "{lines: 'D,.*', header: false, " + counted + "}", columns, "H,2026,x\nD,1\nS,\"a\nD,7\n\"\n\nD,2\nD,x\nT5\n"},
		{"a.csv", "{lines: '[D],[0-9x]', comment: '#', " + counted + "}", columns, "kind,n\nB,1,2,3\nD,1\n#note\nD,2\nD,x\nS\nT5"},
		{"a.jsonl", `{lines: '.*"D".*', ` + counted + "}", columns, "start\n" + `{"kind":"D","n":1}` + "\r\n" + `{"kind":"S"}` + "\n" + `{"kind":"D","n":2}` + "\n" + `{"kind":"D","n":"x"}` + "\nT5\n"},
		{"a.txt", "{type: fixed, lines: 'D.', " + counted + "}", "[{name: kind, type: string, at: [1, 1]}, {name: n, type: long, at: [2, 2]}]", "H2026\nD1  \nD2\nDx\nS\nT5\n"},
	} {
		for _, size := range []int{1, 1 << 20} {
			got := loadText(t, c.content, arrivedAs(c.name), flowOf(t, c.format, c.columns), cutInto(size, 2))
			if got.wantRows(t, "D|1", "D|2"); fmt.Sprint(got.RowsRead, got.RowsRejected, got.RowsSkipped) != "3 1 2" {
				t.Errorf("%s: %d read, %d rejected and %d skipped", c.format, got.RowsRead, got.RowsRejected, got.RowsSkipped)
			}
		}
	}
	headless := flowOf(t, "{lines: 'D,.*', header: false}", columns)
	loadText(t, strings.Repeat("A,1,2\n", 50_000)+"D,1\n", headless).wantClean(t, "D|1")
	if got := loadText(t, "H,2026,x\nT,0\n", headless); got.RowsSkipped != 2 || got.Refusal != "" {
		t.Errorf("a file without such lines has %d skipped: %s", got.RowsSkipped, got.Refusal)
	}
	wantWords(t, "the refusal", loadText(t, "[]", arrivedAs("a.json"), headless).Refusal, "format.lines")
}
