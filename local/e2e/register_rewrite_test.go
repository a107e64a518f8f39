package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestRegisterFollowsARewrittenFile(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	equal(t, "sizes", []int{len(files["one"])}, len(files["three"]))
	s.flow(registering)
	s.put("lake/a.parquet", files["one"])
	s.put("lake/b.parquet", files["two"])
	s.run(ledger.Processed, ledger.Processed)

	// The new file is dated before the old one joined, as mv or cp -p would leave it.
	s.put("lake/a.parquet", files["three"])
	must(t, os.Chtimes(s.root.URL("lake/a.parquet"), time.Time{}, time.Now().Add(-time.Hour)))
	e := s.run(ledger.Processed)[0]
	contains(t, fmt.Sprint(e.RowsRemoved, e.Warnings), "1 [it was rewritten")
	s.run()
	r, _ := s.open()
	survey, err := r.Set.Flows[0].Survey(t.Context(), time.Now().AddDate(0, 0, -1))
	must(t, err)
	var states []string
	for _, file := range survey.InPeriod() {
		states = append(states, fmt.Sprint(file.State, " ", file.RowsLoaded))
	}
	slices.Sort(states)
	equal(t, "states", states, "processed 1", "processed 1", "replaced 0")
	equal(t, "delta-rs", query(t, s.root.URL("lake"), "select id from t where id > 1 order by id"), "2", "3")
	spark := testenv.Spark(t)
	equal(t, "Spark", spark.SQL("SELECT id FROM "+spark.Table(s.root.URL("lake"))+" WHERE id > 1 ORDER BY id"), "2", "3")

	s.put("lake/a.parquet", files["text"])
	contains(t, s.run(ledger.Reject)[0].Reason, "rewritten", "until it is restored")
	s.put("lake/a.parquet", files["three"])
	equal(t, "warnings once it is restored", s.run(ledger.Processed)[0].Warnings)

	// That another engine has removed a file is no reason to leave the log wrong.
	testenv.Python(t, `
import sys, deltalake
deltalake.DeltaTable(sys.argv[1]).delete("id = 2")
`, s.root.URL("lake"))
	s.put("lake/a.parquet", files["one"])
	s.put("lake/b.parquet", files["three"])
	s.run(ledger.Processed)
	equal(t, "delta-rs", query(t, s.root.URL("lake"), "select id from t where id <> 2"), "1")
}

func TestRegisterMendsWhatAnEarlierReleaseMissed(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/a.parquet", files["three"])
	s.run(ledger.Processed)
	const first = "lake/_delta_log/00000000000000000000.json"
	untagged := regexp.MustCompile(`,"lakedrop.version":"[^"]+"`).ReplaceAllString(s.get(first), "")
	s.put(first, strings.ReplaceAll(untagged, `\"id\":3`, `\"id\":1`))
	equal(t, "rows before", query(t, s.root.URL("lake"), "select id from t where id = 3"))
	s.run()
	s.run()
	equal(t, "rows", query(t, s.root.URL("lake"), "select id from t where id = 3"), "3")
	equal(t, "commits", []int{len(s.files("lake/_delta_log"))}, 2)
}
