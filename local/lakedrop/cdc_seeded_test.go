package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	logs "github.com/lakedrop/lakedrop/local/testkit/changes"
)

const orderColumns = "columns: [{name: id, type: long}, {name: amount, type: long}, {name: note, type: string}]"

// seededFeed is a log as files of a feed.
type seededFeed struct {
	format string
	// files has each one's name and text.
	files [][2]string
	want  []string
}

// seededLog has a full load that was taken after the log's first file, of which some changes come again.
func seededLog(seed uint64, scattered bool) (load []logs.Row, files []logs.File, want []string) {
	log := logs.Generate(seed, logs.Shape{Keys: 8, Changes: 70, Files: 6, Scattered: scattered})
	for _, row := range logs.Table(log.Files) {
		want = append(want, fmt.Sprintf("%d|%d|%s", row.Key, row.Amount, cmp.Or(row.Note, "~")))
	}
	if scattered || len(log.Files) < 2 {
		return nil, log.Files, want
	}
	first := log.Files[0]
	first.Changes = first.Changes[len(first.Changes)/2:]
	return logs.Table(log.Files[:1]), append([]logs.File{first}, log.Files[1:]...), want
}

func asDMS(seed uint64, random *rand.Rand) seededFeed {
	load, files, want := seededLog(seed, false)
	header, loadHasOp, folders, packed, null := random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(3) == 0, []string{"", "NULL"}[random.IntN(2)]
	feed := seededFeed{format: "cdc: dms", want: want}
	add := func(name string, hasOp bool, rows []logs.Change) {
		var text strings.Builder
		line := func(op, values string) {
			if hasOp {
				text.WriteString(op + ",")
			}
			text.WriteString(values + "\n")
		}
		if header {
			line("Op", "id,amount,note")
		}
		for _, c := range rows {
			line(string(c.Op), fmt.Sprintf("%d,%d,%s", c.Key, c.Amount, cmp.Or(c.Note, null)))
		}
		file := [2]string{name, text.String()}
		if packed {
			var out bytes.Buffer
			w := gzip.NewWriter(&out)
			_, _ = w.Write([]byte(file[1])) // A Buffer cannot fail.
			_ = w.Close()
			file = [2]string{name + ".gz", out.String()}
		}
		feed.files = append(feed.files, file)
	}
	for part := range slices.Chunk(load, 4) {
		var rows []logs.Change
		for _, row := range part {
			rows = append(rows, logs.Change{Op: logs.Insert, Key: row.Key, Values: row.Values})
		}
		add(fmt.Sprintf("LOAD%08X.csv", 9+len(feed.files)), loadHasOp, rows)
	}
	for i, f := range files {
		written := time.Date(2025, time.December, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * 17 * time.Hour)
		name := written.Format("20060102-150405") + "123.csv"
		if folders {
			name = written.Format("02/01/2006/") + name
		}
		add(name, true, f.Changes)
	}
	return feed
}

func asDebezium(seed uint64, random *rand.Rand) seededFeed {
	load, files, want := seededLog(seed, random.IntN(2) == 0)
	feed, like := seededFeed{format: "cdc: debezium", want: want}, event{source: []string{ofPostgreSQL, ofMySQL, ofSQLServer}[seed%3]}
	if random.IntN(2) == 0 {
		like.fields = `{"type":"int64","field":"id"},{"type":"int64","field":"amount"},{"type":"string","optional":true,"field":"note"}`
	}
	spell := func(key int64, v logs.Values) string {
		return fmt.Sprintf(`{"id":%d,"amount":%d,"note":%s}`, key, v.Amount, strings.Replace(strconv.Quote(v.Note), `""`, "null", 1))
	}
	for part := range slices.Chunk(load, 4) {
		var text strings.Builder
		for _, row := range part {
			e := like
			// It lies after changes that it lacks, as a snapshot does that open transactions outlast.
			e.op, e.at, e.second, e.after = "r", 60, -1, spell(row.Key, row.Values)
			text.WriteString(e.String())
		}
		feed.files = append(feed.files, [2]string{fmt.Sprintf("snapshot-%d.json", len(feed.files)), text.String()})
	}
	for i, f := range files {
		var text strings.Builder
		for _, c := range f.Changes {
			e := like
			e.op, e.at = map[logs.Op]string{logs.Insert: "c", logs.Update: "u", logs.Delete: "d"}[c.Op], c.Seq
			if c.Op == logs.Delete {
				e.before = spell(c.Key, logs.Values{})
				text.WriteString(e.String() + "null\n")
			} else {
				e.after = spell(c.Key, c.Values)
				text.WriteString(e.String())
			}
		}
		feed.files = append(feed.files, [2]string{fmt.Sprintf("orders+0+%d", 100-i), text.String()})
	}
	return feed
}

// deliver sends each file twice, in any order, and runs now and then.
func (f seededFeed) deliver(s *cdcSite, random *rand.Rand) {
	all := slices.Concat(f.files, f.files)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, file := range all {
		if s.drop(file[0], file[1]); random.IntN(3) == 0 {
			s.runs()
		}
	}
	s.runs()
}

func eachSeededFeed(t *testing.T, seeds int, test func(t *testing.T, feed seededFeed, random *rand.Rand)) {
	if more, err := strconv.Atoi(os.Getenv("LAKEDROP_SEEDS")); err == nil {
		seeds = more
	}
	for name, write := range map[string]func(uint64, *rand.Rand) seededFeed{"dms": asDMS, "debezium": asDebezium} {
		for seed := range seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(uint64(seed), 1))
				test(t, write(uint64(seed), random), random)
			})
		}
	}
}

func TestSeededFeedsEndAsTheModelDoes(t *testing.T) {
	eachSeededFeed(t, 6, func(t *testing.T, feed seededFeed, random *rand.Rand) {
		s := newCDCSite(t, feed.format, "mode: merge, keys: [id], "+orderColumns)
		feed.deliver(s, random)
		s.has("id amount note", feed.want...)
	})
}

func TestSeededFeedsEndAsAHistoryWhoseCurrentRowsAreTheModels(t *testing.T) {
	eachSeededFeed(t, 3, func(t *testing.T, feed seededFeed, random *rand.Rand) {
		s := newCDCSite(t, feed.format, "mode: history, sequence_by: _changed_at, keys: [id], "+orderColumns)
		feed.deliver(s, random)
		var current []string
		for _, row := range s.rows("_is_current id amount note") {
			if values, is := strings.CutPrefix(row, "true|"); is {
				current = append(current, values)
			}
		}
		sameRows(t, current, feed.want)
	})
}
