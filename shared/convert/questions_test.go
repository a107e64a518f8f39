package convert

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

// written gives a job the flow that has these settings.
func written(t testing.TB, settings ...question.Setting) setting {
	t.Helper()
	sections := map[string][]string{"table": {"url: ./t"}, "source": {"url: ./in"}}
	text := "flows:\n  f:\n"
	for i, s := range settings {
		section, key, nested := strings.Cut(s.Key, ".")
		switch {
		case slices.ContainsFunc(settings[i+1:], func(later question.Setting) bool { return later.Key == s.Key }):
		case nested:
			sections[section] = append(sections[section], key+": "+s.Value)
		default:
			text += fmt.Sprintf("    %s: [%s]\n", s.Key, strings.Trim(s.Value, "[]"))
		}
	}
	for section, lines := range sections {
		text += "    " + section + ":\n      " + strings.Join(lines, "\n      ") + "\n"
	}
	cfg, err := config.Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatalf("%s%v", text, err)
	}
	f := cfg.Flows["f"]
	return func(j *Job) { j.Format, j.Settings, j.Decided = f.Format, f.Loading(), f.Decided }
}

// keys reads "key: value" pairs.
func keys(pairs ...string) (settings []question.Setting) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, ": ")
		settings = append(settings, question.Setting{Key: key, Value: value})
	}
	return settings
}

// madeFrom gives a job the table that a file has made.
func madeFrom(t testing.TB, content string, settings ...setting) setting {
	t.Helper()
	return into(t, loadText(t, content, settings...))
}

func into(t testing.TB, earlier loaded) setting {
	t.Helper()
	if earlier.Refusal != "" {
		t.Fatal(earlier.Refusal)
	}
	return func(j *Job) {
		existing()(j)
		j.Layout.Fields = earlier.Layout.Fields
	}
}

// asking is a file that is asked something. Every value that a flow may have to hide holds 77 or Kim.
type asking struct {
	key           question.Key
	name, content string
	flow          []string
	// columns, if set, are also tried as declared ones, and as a table's. known leaves inference out.
	columns string
	known   bool
	// answers has the rows, with ; between them, that each answer with settings leads to.
	answers []string
}

var askings = []asking{
	{key: question.Escape, content: "a,b\nKim\\tx,\\N\n", columns: "a string, b string", answers: []string{"Kim\tx|∅", `Kim\tx|∅`, `Kim\tx|\N`}},
	{key: question.ExcelText, content: "a,b\nx,=\"077\"\n", columns: "a string, b string", answers: []string{"x|077", `x|="077"`}},
	{key: question.Quote, content: "a,b\nx,'Kim'\ny,'Bo'\n", columns: "a string, b string", answers: []string{"x|Kim;y|Bo", "x|'Kim';y|'Bo'"}},
	{key: question.Quote, content: "a\tb\n1\t\"Kim\n2\tx\"\n", columns: "a long, b string", answers: []string{`1|"Kim;2|x"`, "1|Kim\n2\tx"}},
	{key: question.Comment, content: "a,b\nx,1\n# note\n#Kim,77\ny,2\n", columns: "a string, b long", answers: []string{"x|1;y|2", "x|1;#Kim|77;y|2"}},
	{key: question.ThousandsMark, content: "a;b\nx;77.000\ny;980\n", columns: "a string, b long", known: true, answers: []string{"x|77000;y|980", "x|77;y|980"}},
	{key: question.ThousandsMark, content: "a;b\nx;77.250\n", answers: []string{"x|77250", "x|77.250000"}},
	{key: question.DecimalMark, content: "a|b\nx|77,250\n", answers: []string{"x|77.250000", "x|77250", "x|77,250"}},
	{key: question.DateOrder, content: "a,b\nx,03/04/1977\n", answers: []string{"x|1977-04-03", "x|1977-03-04"}},
	{key: question.DateOrder, name: "in.jsonl", content: `{"a":{"day":"03/04/1977"}}`, answers: []string{`{"day":"1977-04-03"}`, `{"day":"1977-03-04"}`}},
	{key: question.DateOrder, content: "a\n03.04.1977\n25.04.1977\n04.26.1977\n", columns: "a date", known: true, answers: []string{"1977-04-03;1977-04-25", "1977-03-04;1977-04-26"}},
	{key: question.DateOrder, content: "a\n03/04/1977\n04/26/1977\n", flow: []string{"format.date_order: dmy"}, columns: "a date", known: true, answers: []string{"1977-03-04;1977-04-26", "1977-03-04;1977-04-26"}},
	{key: question.DateOrder, content: "a\n03/04/1977\n25/04/1977\n04/26/1977\n", flow: []string{`table.columns: [{name: a, type: date, format: "%d/%m/%Y"}]`}, answers: []string{"1977-04-03;1977-04-25"}},
	{key: question.Format, content: "a\n1777225600\n", flow: []string{"table.columns: [{name: a, type: timestamp, format: epoch_millis}]"}, answers: []string{"1970-01-21T13:40:25.6Z"}},
	{key: question.Format, content: "due_date\n46077\n", answers: []string{"46077"}},
	{key: question.SubMicrosecond, content: "a\n1977-01-01 10:00:00.1234567\n", answers: []string{"1977-01-01T10:00:00.123456Z", "1977-01-01 10:00:00.1234567"}},
	{key: question.Timezone, content: "a\n1977-01-01T10:00:00Z\n1977-01-01 11:00:00\n", columns: "a timestamp", answers: []string{"1977-01-01T10:00:00Z;1977-01-01T11:00:00Z"}},
	{key: question.Timezone, name: "in.jsonl", content: `{"a":"1977-01-01T10:00+01:00"}` + "\n" + `{"a":"1977-01-01 11:00"}`, columns: "a timestamp", answers: []string{"1977-01-01T09:00:00Z;1977-01-01T11:00:00Z"}},
	{key: question.Header, content: "77,Kim\n78,Bo\n", answers: []string{"77|Kim;78|Bo", "78|Bo"}},
	{key: question.Header, content: "77,1\n78,2\n", answers: []string{"77|1;78|2", "78|2"}},
	{key: question.Header, content: "a\n77,5\n2,25\n", answers: []string{"77|5;2|25", "2|25", "77.500000;2.250000"}},
	{key: question.SkipRows, content: "a,b\nKim,kg\nx,1\ny,2\n", answers: []string{"x|1;y|2", "x|1;y|2", "Kim|kg;x|1;y|2"}},
	{key: question.SkipRows, content: "Kim,77\na,b\nx,1\n", columns: "a string, b long", known: true, answers: []string{"x|1"}},
	{key: question.SkipFooter, content: "a,b\nx,1\nKim,77\n", flow: []string{"format.skip_footer: 1"}, columns: "a string, b long", answers: []string{"x|1;Kim|77", "x|1"}},
	{key: question.ShortRows, content: "a,b,c\nx,1,2\ny,3,4\nKim,77", columns: "a string, b long, c long", answers: []string{"x|1|2;y|3|4", "x|1|2;y|3|4;Kim|77|∅"}},
	{key: question.ShortRows, content: "a,b\nx,1\ny,2\nKim", flow: []string{"format.short_rows: reject"}, answers: []string{"x|1;y|2", "x|1;y|2;Kim|∅"}},
	{key: question.ShortRows, name: "in.jsonl", content: `{"a":1}` + "\n" + `{"a":77,"b":tr`, columns: "a long", answers: []string{"1"}},
	{key: question.ShortRows, content: "xxx001\nKim7", flow: []string{"format.type: fixed", fixedColumns}, answers: []string{"xxx|1", "xxx|1;Kim|7"}},
	{key: question.SkipFooter, content: "xxx001\nKim077\n", flow: []string{"format.type: fixed", "format.skip_footer: 1", fixedColumns}, answers: []string{"xxx|1;Kim|77", "xxx|1"}},
	{key: question.NullValues, content: "a,b,c\nKim,77,-\nx,N/A,1977-01-01\ny,n/a,\n", answers: []string{"Kim|77|∅;x|∅|1977-01-01;y|∅|∅", "Kim|77|-;x|N/A|1977-01-01;y|n/a|∅"}},
	{key: question.NullValues, name: "in.jsonl", content: `{"a":{"b":[77,"NA"]}}`, answers: []string{`{"b":[77,null]}`, `{"b":["77","NA"]}`}},
	{key: question.DecimalMark, content: "a,b\nKim,\"1,2\"\nx,\"3,77\"\ny,4\n", answers: []string{"Kim|1.200000;x|3.770000;y|4.000000", "Kim|1,2;x|3,77;y|4"}},
	{key: question.SkipFooter, content: "a,b\nKim,77\nx,20\nTotal,99\n", columns: "a string, b long", answers: []string{"Kim|77;x|20", "Kim|77;x|20;Total|99"}},
	{key: question.SkipFooter, content: "a,b,c\nKim,x,77\ny,z,20\nTotal,,5\n", columns: "a string, b string, c long", answers: []string{"Kim|x|77;y|z|20", "Kim|x|77;y|z|20;Total|∅|5"}},
	{key: question.SkipFooter, content: "a,b\nKim,77\nx,20\nTotal,97\n\nPrinted today,\n(3 rows)\n", columns: "a string, b long", answers: []string{"Kim|77;x|20", "Kim|77;x|20;Total|97;Printed today|∅"}},
	{key: question.SkipFooter, content: "a,b\nKim,77\nx,20\nTRL,9\n", columns: "a string, b long", answers: []string{"Kim|77;x|20", "Kim|77;x|20;TRL|9"}},
	// No answer leaves out the total and loads the subtotals.
	{key: question.SkipFooter, content: "a,b\nKim,77\nSubtotal,77\nx,3\nSubtotal,3\nTotal,80\n", answers: []string{"Kim|77;Subtotal|77;x|3;Subtotal|3;Total|80"}},
	{key: question.SkipFooter, content: "Kim077\nxxx010\nSum090\n", flow: []string{"format.type: fixed", fixedColumns}, answers: []string{"Kim|77;xxx|10", "Kim|77;xxx|10;Sum|90"}},
	{key: question.Delimiter, content: "a^b\nKim^77\n", answers: []string{"Kim|77", "Kim^77"}},
	{key: question.Records, name: "in.json", content: `{"Kim":[{"a":1},{"a":77}]}`, answers: []string{"1;77", `[{"a":1},{"a":77}]`}},
	{key: question.Encoding, content: "a\nKim S\xfc\xdf\n", columns: "a string", answers: []string{"Kim Süß"}},
	{key: question.NewColumns, content: "a,Kim\n1,77\n", columns: "a long", known: true, answers: []string{"1|77", "1"}},
	{key: question.NewColumns, name: "in.jsonl", content: `{"a":1,"Kim":77}`, columns: "a long", known: true, answers: []string{"1|77", "1"}},
	{key: question.NewColumns, name: "in.jsonl", content: `{"a":{"x":1,"Kim":77}}`, columns: "a struct<x:long>", known: true, answers: []string{`{"x":1,"kim":77}`, `{"x":1}`}},
	{key: question.MissingColumns, content: "a\n77\n", columns: "a long, b long", known: true, answers: []string{"77|∅", "77|∅"}},
}

const fixedColumns = "table.columns: [{name: a, type: string, at: [1, 3]}, {name: b, type: long, at: [4, 6]}]"

// ways gives the case as inference, declared columns and an existing table meet it.
func (c asking) ways() map[string]setting {
	ways := map[string]setting{}
	if !c.known {
		ways["as it is"] = func(*Job) {}
	}
	if c.columns != "" {
		ways["declared"], ways["existing"] = declared(strings.Split(c.columns, ", ")...), existing(strings.Split(c.columns, ", ")...)
	}
	return ways
}

func (c asking) load(t *testing.T, way setting, answer []question.Setting, more ...setting) loaded {
	t.Helper()
	name := c.name
	if name == "" {
		name = "in.csv"
	}
	return loadText(t, c.content, append([]setting{written(t, append(keys(c.flow...), answer...)...), way, arrivedAs(name)}, more...)...)
}

func TestEachAnswerLoadsTheFileAsItSays(t *testing.T) {
	for _, c := range askings {
		for name, way := range c.ways() {
			t.Run(fmt.Sprintf("%s %s %q", c.key, name, c.content), func(t *testing.T) {
				asked := c.load(t, way, nil).Question
				if asked == nil || asked.Key != c.key || len(asked.More) > 0 {
					t.Fatalf("asked %v", asked)
				}
				if again := c.load(t, way, nil, cutInto(1, 2)).Question; !reflect.DeepEqual(again, asked) {
					t.Errorf("in small chunks it is asked %v, not %v", again, asked)
				}
				answers := slices.DeleteFunc(asked.Answers, func(a question.Answer) bool { return a.Settings == nil })
				if len(answers) != len(c.answers) {
					t.Fatalf("asked %v", asked)
				}
				for i, answer := range answers {
					c.load(t, way, answer.Settings).wantRows(t, strings.Split(c.answers[i], ";")...)
				}
			})
		}
	}
}

func TestAQuestionHidesWhatItsFlowHides(t *testing.T) {
	for _, c := range askings {
		for _, way := range c.ways() {
			got := c.load(t, way, nil, func(j *Job) { j.HideValues = true })
			kept, err := json.Marshal(got.Question)
			if said := strings.ToLower(string(kept) + got.said()); err != nil || got.Question == nil || strings.Contains(said, "77") || strings.Contains(said, "kim") {
				t.Errorf("%q: %s (%v)", c.content, said, err)
			}
		}
	}
}

func TestARowOfUnitsIsAskedAboutWhateverTheTableKnows(t *testing.T) {
	const content = "name,weight,height\n,kg,-\nAnn,60,170\nBo,,180\n"
	for _, way := range []setting{declared("name string", "weight long", "height long"), existing("name string", "weight string", "height string")} {
		wantWords(t, "the question", loadText(t, content, way).Refusal, "line 2", "format.header_rows: 2")
		answered := written(t, keys("format.header_rows: 2")...)
		loadText(t, content, answered, way).wantClean(t, "Ann|60|170", "Bo|∅|180")
		// The answer costs a file without units no row.
		loadText(t, "name,weight,height\nAnn,60,170\n", answered, way).wantClean(t, "Ann|60|170")
	}
	// One bad value is no header.
	loadText(t, "name,n\nAnn,many\nBo,1\nCy,2\n", declared("name string", "n long")).wantRejectedLines(t, 2)
	loadText(t, "name,n\nAnn,n/a\nBo,1\nCy,2\n", written(t, keys("accept: null_values")...)).wantClean(t, "Ann|n/a", "Bo|1", "Cy|2")
}

func TestAFileIsAskedAllThatItsRowsShowAtOnce(t *testing.T) {
	const content = "a,b,c\n\\N,=\"01\",03/04/2026\n"
	asked := loadText(t, content).Question
	if asked == nil || len(asked.More) != 2 {
		t.Fatalf("asked %v", asked)
	}
	answers := slices.Concat(asked.Answers[0].Settings, asked.More[0].Answers[0].Settings, asked.More[1].Answers[0].Settings)
	loadText(t, content, written(t, answers...)).wantClean(t, "∅|01|2026-04-03")
}

func TestAdviceForOneEncodingChangesNoFlow(t *testing.T) {
	for _, content := range []string{"a\nS\xfc\xdf\n", "a\x00\n\x00"} {
		got := loadText(t, content)
		if wantWords(t, "the question", got.Refusal, "--encoding"); got.Question == nil {
			continue
		}
		if slices.ContainsFunc(got.Question.Answers, func(a question.Answer) bool { return a.Settings != nil && !a.Once }) || strings.Contains(got.Refusal, "set ") {
			t.Errorf("%q is told %s", content, got.Refusal)
		}
	}
}

func TestColumnsThatAreDeclaredAsAQuestionSaysLoad(t *testing.T) {
	for value, want := range map[string]string{"46023": "2026-01-01", "20468": "2026-01-15", "19000": "2022-01-08", "25-Apr-26": "2026-04-25", "2019.04.19.": "2019-04-19"} {
		content := "id,due_date\n1," + value + "\n"
		asked := loadText(t, content).Question
		if asked == nil {
			t.Fatalf("%s is not asked", value)
		}
		_, own, _ := strings.Cut(asked.Answers[0].Do, "give this one ")
		own, _, _ = strings.Cut(own, ", and ")
		loadText(t, content, flowOf(t, "{}", "[{name: id, type: long}, {name: due_date, "+own+"}]")).wantClean(t, "1|"+want)
	}
}
