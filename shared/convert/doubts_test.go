package convert

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/question"
)

func TestAWrittenListOfNullsIsADecision(t *testing.T) {
	got := loadText(t, "a,b\n\\N,1\nx,N/A\n", written(t, keys(`format.null_values: ["", NULL]`)...))
	got.wantClean(t, `\N|1`, "x|N/A")
	got.wantWarning(t, `line 2 has \N`, "column b is a string")
}

func TestEveryWordForNoValueIsNamedAtOnce(t *testing.T) {
	content := "n,day\nNA,03/04/2026\n" + strings.Repeat("1,\n", 500) + "#N/A,-\n"
	asked := loadText(t, content, written(t, keys("accept: skip_rows")...), cutInto(64, 2)).Question
	if asked == nil || len(asked.More) != 1 {
		t.Fatalf("asked %v", asked)
	}
	answers := written(t, asked.Answers[0].Settings[0], asked.More[0].Answers[0].Settings[0])
	loadText(t, content, answers).wantColumns(t, "n long, day date")
}

func TestFilesThatOnlyLookDoubtfulAreAskedNothing(t *testing.T) {
	for content, columns := range map[string]string{
		"id,land,ok,note\n1,NA,yes,-\n2,DE,N/A,-\n3,FR,no,None\n": "id long, land string, ok string, note string",
		"id,code\n1,12\n2,N/A\n3,A7\n":                            "id long, code string",
		"id,x\n1,NaN\n2,1.5\n":                                    "id long, x double",
		"id;x\n1;1,2\n2;3,4\n":                                    "id long, x decimal(38,6)",
		"id,x\n1,\"12,5\"\n2,\"3,4\"\n":                           "id long, x decimal(38,6)",
		"id,x\n1,\"12,50\"\n2,\"7,25\"\n":                         "id long, x decimal(38,6)",
		"id\tx\ty\n1\t1,2\t0,5\n":                                 "id long, x decimal(38,6), y decimal(38,6)",
		"firm,land,n\nBP,UK,2\nShell,NL,3\nTotal,FR,9\n":          "firm string, land string, n long",
		"firm,n\nBP,20\nShell,30\nTotal,25\n":                     "firm string, n long",
		"firm,n\nBP,20\nTotal,20\nZeta,\nAcme,5\n":                "firm string, n long",
	} {
		got := loadText(t, content)
		if got.wantColumns(t, columns); got.RowsRejected > 0 {
			t.Errorf("%q: %s", content, got.said())
		}
	}
}

func TestARenamedKeyIsAsked(t *testing.T) {
	records := arrivedAs("in.jsonl")
	table := madeFrom(t, `{"id":1,"amount":2,"coupon_code":"a"}`+"\n"+`{"id":2,"amount":3}`, records)
	for content, row := range map[string]string{
		`{"id":3,"amt":4}`:                      "3|4|∅",
		`{"id":3,"total":4}`:                    "3|4|∅",
		`{"id":3,"amount":4,"coupon":"b"}`:      "3|4|b",
		`{"key":3,"value":4,"coupon_code":"b"}`: "3|4|b",
	} {
		asked := loadText(t, content, table, records).Question
		if asked == nil || asked.Key != question.MissingColumns {
			t.Fatalf("%s is asked %v", content, asked)
		}
		loadText(t, content, written(t, asked.Answers[0].Settings...), table, records).wantClean(t, row)
		for _, answer := range asked.Answers[1:] {
			if got := loadText(t, content, written(t, answer.Settings...), table, records); len(got.Layout.Fields) < 4 || len(got.rows) != 1 {
				t.Errorf("%s, if %s: %s", content, answer.If, got.said())
			}
		}
	}
	nested := madeFrom(t, `{"id":1,"home":{"city":"a"},"tags":["x"]}`, records)
	if asked := loadText(t, `{"id":2,"address":{"city":"b"},"tags":["x"]}`, nested, records).Question; asked == nil {
		t.Error("an object under another key is not asked about")
	}
	if asked := loadText(t, `{"id":2,"device":{"os":"b"},"scores":[1]}`, nested, records).Question; asked != nil {
		t.Errorf("other things are asked: %v", asked)
	}
	// Keys come and go: one that was optional, one of another kind, and one that is optional itself.
	loadText(t, `{"id":3,"amount":4,"note":"b"}`, table, records).wantClean(t, "3|4|∅|b")
	loadText(t, `{"id":3,"note":"b"}`, table, records).wantClean(t, "3|∅|∅|b")
	loadText(t, `{"id":3,"tip":4}`+"\n"+`{"id":4}`, table, records, cutInto(1, 2)).wantClean(t, "3|∅|∅|4", "4|∅|∅|∅")
}
