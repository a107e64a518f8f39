package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// cdcSite is a folder with one flow that reads a change feed.
type cdcSite struct {
	t   *testing.T
	dir string
	// clock is the modification time of the last file.
	clock time.Time
}

// newCDCSite takes the keys of format, and those of table beside its URL.
func newCDCSite(t *testing.T, format, table string) *cdcSite {
	s := &cdcSite{t: t, dir: t.TempDir(), clock: time.Now().Add(-24 * time.Hour)}
	s.configure(format, "table: {url: ./lake, "+table+"}", "")
	return s
}

func (s *cdcSite) configure(format, target, more string) {
	putFile(s.t, filepath.Join(s.dir, "lakedrop.yaml"),
		fmt.Sprintf("flows:\n  f:\n    source: {url: ./in}\n    archive: {url: ./archive}\n    format: {%s}\n    %s\n%s", format, target, more))
}

func (s *cdcSite) drop(name string, lines ...string) {
	s.t.Helper()
	path := filepath.Join(s.dir, "in", name)
	putFile(s.t, path, strings.Join(lines, ""))
	s.clock = s.clock.Add(time.Second)
	if err := os.Chtimes(path, s.clock, s.clock); err != nil {
		s.t.Fatal(err)
	}
}

// do runs a command, which may end with rejects, and gives the lines of history that it prints.
func (s *cdcSite) do(args ...string) (entries []ledger.Entry) {
	s.t.Helper()
	var out, notes strings.Builder
	if code := execute(s.t.Context(), append(args, "--json", "-c", filepath.Join(s.dir, "lakedrop.yaml")), &out, &notes); code != 0 && code != 3 {
		s.t.Fatalf("lakedrop %q: exit code %d\n%s%s", args, code, &out, &notes)
	}
	for line := range strings.Lines(out.String()) {
		var e ledger.Entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			s.t.Fatal(err)
		}
		if e.Outcome != ledger.Superseded {
			entries = append(entries, e)
		}
	}
	return entries
}

// runs wants every file that waits to load whole, or to be a duplicate.
func (s *cdcSite) runs() {
	s.t.Helper()
	for _, e := range s.do("run") {
		if e.Outcome != ledger.Processed && e.Outcome != ledger.Duplicate {
			s.t.Fatalf("%s is %s: %s", e.Source, e.Outcome, e.Reason)
		}
	}
}

// sends wants one file to end so, with a reason that says that.
func (s *cdcSite) sends(want ledger.Outcome, says, name string, lines ...string) ledger.Entry {
	s.t.Helper()
	s.drop(name, lines...)
	entries := s.do("run")
	if len(entries) != 1 || entries[0].Outcome != want || !strings.Contains(entries[0].Reason, says) {
		s.t.Fatalf("%s: got %+v, want %s that says %q", name, entries, want, says)
	}
	return entries[0]
}

func (s *cdcSite) loads(name string, lines ...string) ledger.Entry {
	s.t.Helper()
	return s.sends(ledger.Processed, "", name, lines...)
}

// startsAgain sends a file that has to be rejected for starting its feed again.
func (s *cdcSite) startsAgain(says, name string, lines ...string) string {
	s.t.Helper()
	e := s.sends(ledger.Reject, says, name, lines...)
	if e.Question == nil || e.Question.Key != question.Restart {
		s.t.Fatalf("%s is not asked for a restart: %s", name, e.Reason)
	}
	return string(e.ID)
}

func (s *cdcSite) table() *delta.Snapshot {
	s.t.Helper()
	folder, err := store.NewResolver(openers(), nil).Folder(s.t.Context(), filepath.Join(s.dir, "lake"))
	if err != nil {
		s.t.Fatal(err)
	}
	snapshot, err := delta.Open(folder).Snapshot(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	return snapshot
}

// rows spells some columns of each row, with ~ for null, in order.
func (s *cdcSite) rows(columns string) (rows []string) {
	s.t.Helper()
	_, err := s.table().ScanOrigin(s.t.Context(), "", func(b *column.Batch) {
		for row := range b.Rows {
			var cells []string
			for name := range strings.FieldsSeq(columns) {
				i := slices.IndexFunc(b.Columns, func(n *column.Node) bool { return n.Name == name })
				if i < 0 {
					s.t.Fatalf("the table has no column %s", name)
				}
				text, found := b.Columns[i].Text(row)
				if !found {
					text = "~"
				}
				cells = append(cells, text)
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return slices.Sorted(slices.Values(rows))
}

func (s *cdcSite) has(columns string, want ...string) {
	s.t.Helper()
	sameRows(s.t, s.rows(columns), want)
}

func sameRows(t *testing.T, got, want []string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("the rows are\n%.2000q, want\n%.2000q", got, slices.Sorted(slices.Values(want)))
	}
}

func (s *cdcSite) hasTypes(want string) {
	s.t.Helper()
	fields, err := s.table().Schema()
	var got []string
	for _, f := range fields {
		got = append(got, f.Name+":"+f.Type.String())
	}
	if err != nil || strings.Join(got, " ") != want {
		s.t.Fatalf("the columns are %s (%v), want %s", got, err, want)
	}
}

// The sources whose positions Debezium's events have.
const (
	ofPostgreSQL = "postgresql"
	ofMySQL      = "mysql"
	ofSQLServer  = "sqlserver"
)

// event is one of Debezium's. at is its place in the log, and second when it happened.
type event struct {
	source, table, op string
	at, second        int64
	before, after     string
	// fields, unless empty, are those of the row's schema.
	fields string
}

func (e event) String() string {
	// Each spelling crosses a length or a file, where text would sort wrongly.
	position := fmt.Sprintf(`"schema":"public","sequence":"[\"%d\",\"%d\"]","lsn":%[2]d`, 90+e.at-1, 90+e.at)
	switch e.source {
	case ofMySQL:
		position = fmt.Sprintf(`"server_id":1,"file":"mysql-bin.%06d","pos":%d,"row":%d`, 999_998+e.at/36, 4+e.at%36/12*98, e.at%12)
	case ofSQLServer:
		change := fmt.Sprintf(`"%08x:%08x:%04x"`, 38, 9000-e.at/6, e.at%6/2+9)
		if e.op == "r" {
			change = "null"
		}
		position = fmt.Sprintf(`"schema":"dbo","change_lsn":%s,"commit_lsn":"%08x:%08x:0005","event_serial_no":%d`, change, 39, e.at/6, 1+e.at%2)
	}
	millis := 1_750_000_000_000 + 1000*cmp.Or(e.second, e.at)
	text := fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":%q,"ts_ms":%d,"snapshot":"%t","db":"shop","table":%q,%s},"op":%q,"ts_ms":%d,"transaction":null}`,
		cmp.Or(e.before, "null"), cmp.Or(e.after, "null"), cmp.Or(e.source, ofPostgreSQL), millis, e.op == "r", cmp.Or(e.table, "orders"), position, e.op, millis+5)
	if e.fields != "" {
		row := `{"type":"struct","optional":true,"fields":[` + e.fields + `],"field":`
		text = `{"schema":{"type":"struct","fields":[` + row + `"before"},` + row + `"after"}]},"payload":` + text + "}"
	}
	return text + "\n"
}

// change is an event about a row with an id and a v.
func change(op string, at int64, id int, v string) event {
	e, row := event{op: op, at: at}, fmt.Sprintf(`{"id":%d,"v":%q}`, id, v)
	if op == "d" {
		e.before = row
	} else if op != "t" {
		e.after = row
	}
	return e
}

func lines(events ...event) (text string) {
	for _, e := range events {
		text += e.String()
	}
	return text
}

func (e event) on(second int64) event {
	e.second = second
	return e
}
