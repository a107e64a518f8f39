package e2e

import (
	"fmt"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestRegisterAddsANewColumnToATableThatItInferred(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	for i, name := range []string{"one", "wide", "two"} {
		s.put(fmt.Sprintf("lake/%d.parquet", i), files[name])
		s.run(ledger.Processed)
	}
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, note from t order by id"), "1|None", "2|None", "4|n")
}

func TestRegisterAsksAboutARenamedColumn(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	const table = "table: {url: @/lake, register: true, columns: [{name: id, type: long}, {name: remark, type: string}], %s}"
	s.put("lake/a.parquet", files["wide"])
	for _, step := range []struct {
		answers string
		asked   question.Key
	}{{"", question.MissingColumns}, {"missing_columns: warn", question.NewColumns}} {
		s.flow(fmt.Sprintf(table, step.answers))
		equal(t, "the question", []question.Key{s.run(ledger.Reject)[0].Question.Key}, step.asked)
		s.run()
	}
	s.flow(fmt.Sprintf(table, "missing_columns: warn, new_columns: add"))
	s.run(ledger.Processed)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, remark, note from t"), "4|None|n")
}

func TestRegisterAddsNoPrivateColumnInTheClear(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake, columns: [{name: id, type: long}, {name: note, type: string, hash_key: the-first-key-of-the-test-0123456}]}")
	s.put("landing/a.csv", "id,note\n1,secret\n")
	s.run(ledger.Processed)
	s.flow(registering)
	s.put("lake/b.parquet", files["wide"])
	contains(t, s.run(ledger.Reject)[0].Reason, `keeps column "note" private`)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id from t"), "1")
}
