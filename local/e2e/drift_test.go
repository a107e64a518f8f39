package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// The weeks in which a sender's records change, or its receiver alters the table.
const (
	weekOfFractions = 6
	weekOfNotes     = 12
	weekOfNesting   = 18
	weekOfRenaming  = 24
	weekOfCodes     = 30
	weekOfStrings   = 34
	weekOfPlaces    = 40
	weekOfHugeSums  = 46
	lastWeek        = 52
)

// drifted is one record that was sent. Its values are by the path of their column, as that is first named.
type drifted struct {
	week   int
	values map[string]string
	// unfit is the week until which its row may be rejected.
	unfit int
}

func driftedRecord(random *rand.Rand, week, row int) (drifted, string) {
	v := map[string]string{
		"id": fmt.Sprint(week*10 + row), "qty": fmt.Sprint(1 + random.IntN(99)), "zip": fmt.Sprint(10000 + random.IntN(80000)),
		"geo.sum": fmt.Sprint(1 + random.Int64N(1<<62)), "items.sku": fmt.Sprint("s", random.IntN(99)),
	}
	r, key, more, geo, item := drifted{week: week, values: v}, "qty", "", "", ""
	from := func(first int) bool { return week >= first && (row == 0 || random.IntN(2) == 0) }
	switch {
	case from(weekOfPlaces):
		v["qty"] += ".123456789"
	case from(weekOfFractions):
		v["qty"] += ".25"
	}
	if from(weekOfHugeSums) {
		v["geo.sum"] += "1234567890"
	}
	if from(weekOfNotes) {
		v["note"] = fmt.Sprint("n", random.IntN(99))
		more = fmt.Sprintf(`,"Note":%q`, v["note"])
	}
	if from(weekOfNesting) {
		v["geo.city"], v["items.gift"] = "Graz", "true"
		geo, item = `,"city":"Graz"`, `,"gift":true`
	}
	if week >= weekOfRenaming {
		key = "quantity"
	}
	qty, zip := v["qty"], v["zip"]
	if week >= weekOfCodes && row == 1 {
		v["zip"] = "0" + v["zip"]
		zip, r.unfit = `"`+v["zip"]+`"`, weekOfStrings
	}
	if week%7 == 0 && row == 2 {
		qty, r.unfit = `"many"`, lastWeek+1
	}
	return r, fmt.Sprintf(`{"id":%s,"half":%d,%q:%s,"zip":%s,"geo":{"sum":%s%s},"items":[{"sku":%q%s}]%s}`+"\n",
		v["id"], week/27, key, qty, zip, v["geo.sum"], geo, v["items.sku"], item, more)
}

// driftStage is a copy of the table after a change, with the rows that it must have.
type driftStage struct {
	week    int
	dir     string
	columns []string
	wanted  []string
}

func columnsInWeek(week int) []string {
	columns := []string{"id", "qty", "zip", "geo.sum", "items.sku"}
	if week >= weekOfNotes {
		columns = append(columns, "note")
	}
	if week >= weekOfNesting {
		columns = append(columns, "geo.city", "items.gift")
	}
	return columns
}

var (
	rejectedID   = regexp.MustCompile(`\{\\"id\\":(\d+)`)
	paddedNumber = regexp.MustCompile(`(\.\d*[1-9])0+\b|\.0+\b`)
)

// TestAYearOfDrift kills the runs and the alterations, and undoes and compacts between them.
func TestAYearOfDrift(t *testing.T) {
	s, random := diskSite(t), rand.New(rand.NewPCG(3, 4))
	s.flow(fromLanding, toArchive, "reject: {threshold: 50%}", "table: {url: @/lake, types: widen, partition_by: [half]}")
	line, span := s.commandLine(), time.Second
	do := func(args ...string) string {
		out, err := execute(command(line, args...))
		must(t, err)
		return string(out)
	}
	var killed int
	afterAKill := func(args ...string) {
		cmd := command(line, args...)
		must(t, cmd.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = cmd.Process.Kill() })
		if _ = cmd.Wait(); !timer.Stop() {
			killed++
		}
		do(args...)
	}
	sent := map[string]drifted{}
	var stages []driftStage
	for week := 1; week <= lastWeek; week++ {
		var text string
		for row := range 5 {
			r, record := driftedRecord(random, week, row)
			sent[r.values["id"]], text = r, text+record
		}
		s.put(fmt.Sprintf("landing/%02d.jsonl", week), text)
		if began := time.Now(); week == 1 {
			do("run")
			span = time.Since(began)
		} else if week%2 == 0 {
			afterAKill("run") // Each change comes in such a week.
		} else {
			do("run")
		}
		if change := map[int][]string{weekOfRenaming: {"--rename", "qty=quantity"}, weekOfStrings: {"--type", "zip=string"}}[week]; change != nil {
			afterAKill(append([]string{"alter", "f"}, change...)...)
			do("replay", "--open")
		}
		if week%10 == 0 {
			afterAKill("compact", "f")
		}
		if gone := week - 8; week%9 == 0 {
			var e ledger.Entry
			must(t, json.NewDecoder(strings.NewReader(do("history", "--json", "--name", fmt.Sprintf("%02d.jsonl", gone)))).Decode(&e))
			do("undo", string(e.ID))
			maps.DeleteFunc(sent, func(_ string, r drifted) bool { return r.week == gone })
		}
		if slices.Contains([]int{weekOfFractions, weekOfNotes, weekOfNesting, weekOfRenaming, weekOfStrings, weekOfPlaces, weekOfHugeSums, lastWeek}, week) {
			stages = append(stages, s.stageOf(week, sent, do("rejects", "--json")))
		}
	}
	t.Logf("%d kills", killed)
	equal(t, "landing", s.files("landing"))
	s.quiet()
	equal(t, "reader versions above 1", slices.DeleteFunc(s.files("lake/_delta_log"), func(key string) bool {
		return !regexp.MustCompile(`"minReaderVersion":[^1]`).MatchString(s.get("lake/_delta_log/" + key))
	}))
	checkStages(t, stages)
}

// stageOf wants each record in the table, unless it is among the open rejects, where only an unfit one may be.
func (s *site) stageOf(week int, sent map[string]drifted, rejects string) driftStage {
	stage, open := driftStage{week: week, dir: s.copyOf("lake").root.URL("lake"), columns: columnsInWeek(week)}, map[string]bool{}
	for _, found := range rejectedID.FindAllStringSubmatch(rejects, -1) {
		open[found[1]] = true
	}
	for id, r := range sent {
		equal(s.t, fmt.Sprintf("in week %d, whether row %s is in an open reject", week, id), []bool{open[id]}, week < r.unfit)
		if !open[id] {
			cells := []string{fmt.Sprint(week)}
			for _, path := range stage.columns {
				cells = append(cells, r.values[path])
			}
			stage.wanted = append(stage.wanted, strings.Join(cells, "|"))
		}
	}
	return stage
}

func (d driftStage) paths() []string {
	paths := slices.Clone(d.columns)
	if d.week >= weekOfRenaming {
		paths[1] = "quantity"
	}
	return paths
}

func checkStages(t *testing.T, stages []driftStage) {
	var want, args []string
	for _, stage := range stages {
		want, args = append(want, stage.wanted...), append(args, fmt.Sprint(stage.week), stage.dir, strings.Join(stage.paths(), ","))
	}
	check := func(t *testing.T, rows []string) {
		for i, row := range rows {
			rows[i] = paddedNumber.ReplaceAllString(row, "$1")
		}
		equal(t, "rows", inOrder(rows), inOrder(want)...)
	}
	inSQL := func(t *testing.T, engine reader, text, firstItem string) {
		var queries []string
		for _, stage := range stages {
			cells := []string{fmt.Sprintf("'%d'", stage.week)}
			for _, path := range stage.paths() {
				cells = append(cells, fmt.Sprintf("coalesce(cast(%s AS %s), '')", strings.Replace(path, "items", firstItem, 1), text))
			}
			queries = append(queries, fmt.Sprintf("SELECT concat_ws('|', %s) FROM %s", strings.Join(cells, ", "), engine.Table(stage.dir)))
		}
		check(t, engine.SQL(strings.Join(queries, " UNION ALL ")))
	}
	t.Run("Spark", func(t *testing.T) {
		t.Parallel()
		inSQL(t, testenv.Spark(t), "string", "items[0]")
	})
	t.Run("Trino", func(t *testing.T) {
		t.Parallel()
		inSQL(t, testenv.Trino(t), "varchar", "items[1]")
	})
	// Its SQL engine fails on files that lack a field inside an array.
	t.Run("delta-rs", func(t *testing.T) {
		t.Parallel()
		check(t, strings.Fields(string(testenv.Python(t, `
import sys
from deltalake import DeltaTable
def cell(value, path):
    for name in path.split("."):
        value = (value[0] if isinstance(value, list) else value)[name]
    return "" if value is None else "true" if value is True else str(value)
for week, url, paths in zip(*[iter(sys.argv[1:])] * 3):
    for row in DeltaTable(url).to_pyarrow_table().to_pylist():
        print("|".join([week] + [cell(row, path) for path in paths.split(",")]))
`, args...))))
	})
}
