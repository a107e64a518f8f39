package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// alter takes changes such as a=string, and a>b for a new name.
func (s *site) alter(changes ...string) delta.Altered {
	s.t.Helper()
	var a delta.Alteration
	for _, change := range changes {
		if path, name, renames := strings.Cut(change, ">"); renames {
			a.Renames = append(a.Renames, delta.Rename{Path: path, To: name})
			continue
		}
		path, name, _ := strings.Cut(change, "=")
		to, err := schema.ParseType(name)
		must(s.t, err)
		a.Types = append(a.Types, schema.Retype{Path: path, To: to})
	}
	done, err := s.upkeep().Alter(s.t.Context(), a, upkeep.AlterOptions{Force: true})
	must(s.t, err)
	return done.Altered
}

func (s *site) sends(want ledger.Outcome, name string, minute int, text string) ledger.Entry {
	s.t.Helper()
	s.sendText(name, minute, text)
	return s.run(want)[0]
}

func TestEachModeGoesOnAcrossAnAlteration(t *testing.T) {
	for name, keys := range map[string]string{
		"a snapshot": "mode: replace", "partitions": "mode: replace_partitions, partition_by: [k]", "a correction": "resend: replace",
		"a merge": "mode: merge, keys: [k]", "a merge by sequence": "mode: merge, keys: [k], sequence_by: n, partition_by: [k]",
	} {
		t.Run(name, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, "table: {url: @/lake, types: widen, columns: [{name: n, type: int}, {name: k, type: long}], "+keys+"}")
			s.sends(ledger.Processed, "a.csv", 1, "n,k\n1,1\n2,2\n")
			second := s.sends(ledger.Processed, "a.csv", 2, "n,k\n3,1\n4,2\n")
			third := s.sends(ledger.Processed, "a.csv", 3, "n,k\n5.5,1\n6,2\n")
			s.alter("n>m", "k>key", "k=string")
			s.has("5.500000", "6.000000")
			s.ask(ledger.Undone, third.ID, undo)
			s.has("3.000000", "4.000000")
			s.ask(ledger.Undone, second.ID, undo)
			equal(t, "rows", query(t, s.root.URL("lake"), "select key || '!', m from t order by 1"), "1!|1.000000", "2!|2.000000")
			s.sends(ledger.Processed, "a.csv", 4, "m,k\n7,1\n8,2\n")
			s.has("7.000000", "8.000000")
		})
	}
}

func TestAResentFileIsKnownAcrossAnAlteration(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake}")
	s.sends(ledger.Processed, "a.csv", 1, "shop,n\nx,1\nx,2\n")
	s.alter("n>m", "n=decimal(20,2)")
	s.sends(ledger.Duplicate, "a.csv", 2, "shop,n\nx,1\nx,2\n")
	if e := s.sends(ledger.Reject, "a.csv", 3, "shop,n\nx,2\nx,3.5\n"); e.Question == nil || e.Question.Key != question.Resend {
		t.Fatalf("a repeated row was not asked about: %+v", e)
	}
}

func TestAColumnThatHasBecomeTextDoublesNoRow(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake}")
	s.sends(ledger.Processed, "a.csv", 1, "shop,n\nx,1.5\nx,2.5\n")
	s.alter("n=string")
	contains(t, s.sends(ledger.Reject, "a.csv", 2, "shop,n\nx,2.5\nx,n/a\n").Reason, "repeats 1 of the 2 rows")

	s = diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, mode: merge, keys: [n]}")
	s.sends(ledger.Processed, "a.csv", 1, "shop,n\nx,1.5\n")
	_, err := s.upkeep().Alter(t.Context(), delta.Alteration{Types: []schema.Retype{{Path: "n", To: schema.Type{Kind: schema.String}}}}, upkeep.AlterOptions{})
	contains(t, fmt.Sprint(err), "finds earlier rows by column n")
}

func TestNoUndoBringsBackWhatTheTypeCannotHold(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, mode: replace}")
	s.sends(ledger.Processed, "a.csv", 1, "n\nx\n")
	second := s.sends(ledger.Processed, "a.csv", 2, "n\n1\n")
	s.alter("n=long")
	s.refuses(second.ID, undo, "other partitions or types")
	s.has("1")
}

func TestARejectWidensNothing(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, types: widen, mode: merge, keys: [k]}")
	s.sends(ledger.Processed, "b.csv", 5, "n,k\n1,1\n")
	s.sends(ledger.Reject, "older.csv", 1, "n,k\n1.5,1\n")
	s.has("1")
}

func TestATableWithTheFeaturesChangesOnlyItsMetadata(t *testing.T) {
	spark, s := testenv.Spark(t), diskSite(t)
	table := spark.Table(s.root.URL("lake"))
	spark.SQL("CREATE TABLE "+table+" USING delta TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true') "+
		"AS SELECT * FROM VALUES (1, '1', named_struct('a', 1)), (2, 'x', named_struct('a', 2)) AS v(id, n, s)", "DELETE FROM "+table+" WHERE id = 2")
	s.flow(fromLanding, toArchive, "table: {url: @/lake, new_columns: add}")
	equal(t, "files rewritten", []int{s.alter("n>m", "s.a>b").Files}, 0)
	s.sends(ledger.Processed, "a.jsonl", 1, `{"id":3,"n":"3","s":{"a":3,"c":"new"}}`)
	equal(t, "rows", spark.SQL("SELECT id, m, s.b, s.c FROM "+table+" ORDER BY 1"), "1|1|1|NULL", "3|3|3|new")
	// The deleted row's value need not fit.
	s.alter("m=long", "s=string")
	equal(t, "rows", spark.SQL("SELECT m + 1, s FROM "+table+" ORDER BY 1"), `2|{"b":1}`, `4|{"b":3,"c":"new"}`)
}

func TestParquetBringsNestedFields(t *testing.T) {
	for keys, want := range map[string]string{
		"source: {url: @/landing}\n    table: {url: @/lake}":                      "{'a': 2, 'b': 0.5}",
		"source: {url: @/landing}\n    table: {url: @/lake, new_columns: rescue}": `{'a': 2}|{"s":{"b":0.5}}`,
		"table: {url: @/lake, register: true}":                                    "{'a': 2, 'b': 0.5}",
	} {
		s, folder := diskSite(t), "landing"
		if s.flow(keys); strings.Contains(keys, "register") {
			folder = "lake"
		}
		for i, file := range strings.Fields(string(testenv.Python(t, `
import sys, pyarrow, pyarrow.parquet
for i, s in enumerate([{"a": 1}, {"a": 2, "b": 0.5}]):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([{"s": s}]), f"{sys.argv[1]}/{i}.parquet")
    print(f"{i}.parquet")
`, s.root.URL("")))) {
			s.put(fmt.Sprintf("%s/%d.parquet", folder, i), s.get(file))
			s.run(ledger.Processed)
		}
		equal(t, keys, inOrder(query(t, s.root.URL("lake"), "select * from t"))[1:], want)
	}
}

func nestedFieldsAndRescue(s dbSite) {
	s.into("nested", "")
	s.put("landing/1.jsonl", `{"id":1,"s":{"a":1}}`+"\n")
	s.run(ledger.Processed)
	s.put("landing/2.jsonl", `{"id":2,"s":{"a":2,"b":"new"}}`+"\n")
	s.run(ledger.Processed)
	contains(s.t, s.sql("SELECT s FROM nested WHERE id = 2")[0], `"new"`)

	s.into("rescued", "new_columns: rescue, columns: [{name: id, type: long}]")
	s.put("landing/3.csv", "id,Nick Name\n3,Kim\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id, _rescued_data FROM rescued"), `3|{"Nick Name":"Kim"}`)
}
