package convert

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

// configured takes a job's settings from the keys of a flow's table, and its source's pattern.
func configured(t *testing.T, pattern, table string) setting {
	t.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, "flows: {f: {source: {url: in, pattern: '%s'}, table: {url: t, %s}}}", pattern, table), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := cfg.Flows["f"].Source.PathPattern()
	if err != nil {
		t.Fatal(err)
	}
	return func(j *Job) {
		j.Settings, j.PathPattern, j.Decided = cfg.Flows["f"].Loading(), compiled, cfg.Flows["f"].Decided
	}
}

func at(path string) setting { return func(j *Job) { j.Path, j.Name = path, path } }

func TestColumnsFromThePathAndConstants(t *testing.T) {
	flow := configured(t, `(?P<region>[a-z]+)/(.*/)?sales_(?P<day>\d{8})\.(csv|jsonl)`, `file_id: true, partition_by: [day], columns: [
		{name: region, type: string, from_path: region}, {name: id, type: long}, {name: day, type: date, from_path: day, format: "%Y%m%d"},
		{name: shop, type: string, from_path: shop}, {name: rate, type: "decimal(4,2)", value: 1.5}]`)
	id := func(j *Job) { j.FileID = "the-id" }
	for content, settings := range map[string][]setting{
		"id\n7\n":  {at("eu/shop=a%2Fb/sales_20260403.csv")},
		"7\n":      {at("eu/shop=a%2Fb/sales_20260403.csv"), withHeader(false)},
		`{"id":7}`: {at("eu/shop=a%2Fb/sales_20260403.jsonl")},
	} {
		got := loadText(t, content, append(settings, flow, id)...)
		got.wantClean(t, "eu|7|2026-04-03|a/b|1.50|the-id")
		if want := map[string]string{"region": "eu", "day": "2026-04-03", "shop": "a/b"}; !maps.Equal(got.PathValues, want) || len(got.Warnings) > 0 {
			t.Errorf("%q: path values %v, warnings %q", content, got.PathValues, got.Warnings)
		}
	}
	got := loadText(t, "id,Region\n7,us\n", flow, id, at("eu/shop=x/sales_20260403.csv"), newColumns(config.AddNewColumns))
	got.wantClean(t, "eu|7|2026-04-03|x|1.50|the-id")
	got.wantWarning(t, `"Region"`, "from_path")

	for path, words := range map[string]string{
		"eu/shop=x/stock_20260403.csv":        "does not match source.pattern",
		"eu/shop=x/sales_20261303.csv":        `column day the value "20261303"`,
		"eu/sales_20260403.csv":               "no folder shop=",
		"eu/shop=/sales_20260403.csv":         "no folder shop=",
		"eu/shop=x/shop=y/sales_20260403.csv": "two values",
	} {
		wantWords(t, path, loadText(t, "id\n7\n", flow, at(path)).Refusal, words)
	}
}

func TestFromNamesTheHeaders(t *testing.T) {
	renamed := configured(t, "", `columns: [{name: id, type: long}, {name: total, type: long, from: [amount, amt]}]`)
	loadText(t, "id,Amount\n1,2\n", renamed).wantClean(t, "1|2")
	loadText(t, "title\n\nid,AMT,total\n1,2,3\n", renamed).wantClean(t, "1|2")
	loadText(t, `{"id":1,"amt":2,"total":3}`, renamed, arrivedAs("a.jsonl")).wantClean(t, "1|2")
	loadText(t, "1,2\n", renamed, withHeader(false)).wantClean(t, "1|2")
	loadText(t, "id,amt\n1,2\n", renamed, existing("id long", "total long", "amt long")).wantClean(t, "1|2|"+null)
	wantWords(t, "the refusal", loadText(t, "id,amount,amt\n1,2,3\n", renamed).Refusal, `both "amount" and "amt"`)

	signed := configured(t, "", `columns: [{name: id, type: long}, {name: margin, type: long, from: ["Margin $"]}, {name: share, type: long, from: ["Margin %"]}]`)
	loadText(t, "id,Margin %,margin ($)\n1,2,3\n", signed).wantClean(t, "1|3|2")
	// The sign is the meaning, so another one is no looser spelling.
	got := loadText(t, "id,Margin €\n1,2\n", signed, drifting)
	got.wantClean(t, "1|"+null+"|"+null)
	got.wantWarning(t, "Margin €")
}

func TestASignTellsTwoHeadersApart(t *testing.T) {
	for _, content := range []string{"Price,Price %\n1,2\n", "Price %,Price\n2,1\n"} {
		got := loadText(t, content, declared("price long"), drifting)
		got.wantClean(t, "1")
		got.wantWarning(t, `"Price %"`)
		loadText(t, content, existing("price long", "price_percent long")).wantClean(t, "1|2")
		loadText(t, content, existing("price long"), newColumns(config.AddNewColumns)).wantColumns(t, "price long, price_percent long")
	}
	loadText(t, "Price,Price %\n1,2\n").wantColumns(t, "price long, price_percent long")
	wantWords(t, "the refusal", loadText(t, "Margin $,Margin %\n1,2\n").Refusal, "with from")
}

func TestMissingColumnsCanRejectTheFile(t *testing.T) {
	strict := configured(t, "", `missing_columns: reject, columns: [{name: id, type: long}, {name: amount, type: long}]`)
	wantWords(t, "CSV", loadText(t, "id,amt\n1,2\n", strict).Refusal, `"amount"`, "missing_columns", "from")
	wantWords(t, "JSON", loadText(t, `{"id":1}`, strict, arrivedAs("a.jsonl")).Refusal, `"amount"`)
	loadText(t, "id,amount\n1,\n", strict, existing("id long", "amount long", "others long")).wantClean(t, "1|"+null+"|"+null)
}

const (
	privateColumns = `columns: [{name: id, type: long}, {name: card, type: long, store: false, min: 1},
		{name: email, type: string, hash_key: 0123456789abcdef, pattern: '.* .*|.*@.*'}]`
	// As openssl dgst -sha256 -hmac prints it.
	fox, foxHash = "The quick brown fox jumps over the lazy dog", "a3e7e77cecd85e7a46b1a1418702af9dfac4f480d5d489713f1a299c062711c3"
)

func TestPrivateColumnsAreCheckedAndThenHashedOrLeftOut(t *testing.T) {
	private := configured(t, "", privateColumns)
	rows := "1,5," + fox + "\n2,0,a@b\n3,5,nobody\n4,,\n"
	for _, got := range []loaded{loadText(t, "id,card,email\n"+rows, private), loadText(t, "\n"+rows, private, withHeader(false))} {
		got.wantColumns(t, "id long, email string")
		got.wantRows(t, "1|"+foxHash, "4|"+null)
		got.wantRejectedLines(t, 3, 4)
	}
	// A column that was stored until now gets no more values.
	was := loadText(t, "id,card,email\n1,5,\n", private).Layout
	loadText(t, "id,card,email\n1,5,\n", private, existing("card long"), func(j *Job) { j.Layout.Fields = append(j.Layout.Fields, was.Fields...) }).
		wantClean(t, null+"|1|"+null)
}

func TestPrivateValuesAreInNoMessage(t *testing.T) {
	for _, hiding := range []setting{
		configured(t, "", privateColumns),
		func(j *Job) {
			j.Settings.Fields, j.HideValues = fieldsOf("id long", "card long", "email string!"), true
		},
	} {
		for name, content := range map[string]string{
			"bad.csv": "id,card,email\n1,secret,a@b\n", "shifted.csv": "id,card,email\nsecret@b,1,\n", "short.csv": "id,card,email\n1,secret\n",
			"headless.csv": "1,2,secret@b\n", "titled.csv": "for \"secret\"\n\nid,card,email\n1,2,a@b\n", "twins.csv": "secret,secret,1\n",
			"bad.jsonl": `{"id":1,"card":"secret"}`, "broken.jsonl": `{"id":1,"email":secret}`,
		} {
			got := loadText(t, content, hiding, arrivedAs(name))
			said := fmt.Sprint(got.Refusal, got.Cause, got.Warnings, got.rejects)
			if strings.Contains(said, "secret") || got.Refusal == "" && len(got.Warnings)+len(got.rejects) == 0 {
				t.Errorf("%s: %s", name, said)
			}
		}
	}
}

func TestARenamedPrivateColumnIsNotAddedInPlain(t *testing.T) {
	adding := configured(t, "", "new_columns: add, "+privateColumns)
	for name, content := range map[string]string{
		"hashed.csv": "id,card,mail_address\n1,5,a@b\n", "unstored.csv": "id,card_no,email\n1,5,a@b\n",
		"hashed.jsonl": `{"id":1,"card":5,"mail_address":"a@b"}`,
	} {
		got := loadText(t, content, adding, arrivedAs(name))
		wantWords(t, name, got.Refusal, "private", "from")
	}
	wantWords(t, "the question", loadText(t, "id,card,email,note\n1,5,"+fox+",x\n", adding, drifting).Refusal, "private", "declare each")
	loadText(t, "id,card\n1,5\n", adding, drifting).wantRows(t, "1|"+null)
}

func TestAChangedHashKeyBlocksTheFlow(t *testing.T) {
	const file = "id,card,email\n1,5,a@b\n"
	table := loadText(t, file, configured(t, "", privateColumns)).Layout
	into := func(j *Job) { j.Layout = &table }
	if got := loadText(t, file, configured(t, "", privateColumns), into); len(got.rows) != 1 {
		t.Errorf("with the same key: %+v", got)
	}
	for words, settings := range map[string][]setting{
		"put the old key back": {configured(t, "", strings.Replace(privateColumns, "0123456789abcdef", "other", 1)), into},
		"holds hashes":         {into},
		"unhashed":             {configured(t, "", privateColumns), existing("id long", "email string")},
	} {
		_, err := Run(t.Context(), jobFor(t, file, settings...))
		if _, blocked := errors.AsType[*config.Error](err); !blocked || !strings.Contains(err.Error(), words) {
			t.Errorf("want %q, got %v", words, err)
		}
	}
}
