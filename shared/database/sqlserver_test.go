package database_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

func TestSQLServerIsVerified(t *testing.T) {
	id := newIdentity(t)
	wantVerified(t, "sqlserver", (&mockSQLServer{pair: &id.pair}).start(t), id, "trustservercertificate=true", "encrypt=disable")

	plain := &mockSQLServer{}
	server, user := "sqlserver://etl@"+remote+":"+plain.start(t), string(ucs2("etl"))
	for _, c := range [][2]string{{"", ""}, {"encrypt=false", id.pem}, {"encrypt=disable", id.pem}} {
		_, err := open(t, server, c[0], c[1])
		if says(t, err, "turn on TLS"); plain.heard.has(user) {
			t.Fatalf("with %q, it signed in without encryption", c)
		}
	}
	if _, err := open(t, server, "encrypt=disable", ""); err != nil || !plain.heard.has(user) {
		t.Errorf("it did not sign in under encrypt=disable: %v", err)
	}
}

// mockOrders is a mock that has the table orders, whose one column is note.
func mockOrders(t *testing.T, m *mockSQLServer) *database.Table {
	own := m.answer
	m.answer = func(statement string) []byte {
		if own != nil && own(statement) != nil {
			return own(statement)
		}
		switch {
		case strings.Contains(statement, "INFORMATION_SCHEMA.COLUMNS"):
			var rows [][]string
			for _, table := range []string{"orders", "lakedrop_loads"} {
				rows = append(rows, []string{table, "note", "nvarchar", "1", "0", "0", "99", "198", "0", "0", "0", "", "", "1"})
			}
			return result(make([]string, len(rows[0])), rows...)
		case strings.Contains(statement, "select * from"):
			return result([]string{"note"})
		}
		return nil
	}
	table, err := open(t, "sqlserver://etl@127.0.0.1:"+m.start(t), "encrypt=disable", "")
	must(t, err)
	return table
}

// send has a table take a file of so many rows.
func send(t *testing.T, table *database.Table, rows int) (*database.Load, error) {
	dir := t.TempDir()
	cfg, err := config.Parse([]byte("flows: {f: {source: {url: in}, table: {url: out}}}"), dir)
	must(t, err)
	folder, err := store.NewResolver(store.Openers{store.Disk: disk.Open}, nil).Folder(t.Context(), dir)
	must(t, err)
	must(t, folder.Put(t.Context(), "a.csv", []byte("note\n"+strings.Repeat(mockValue+"\n", rows)), store.Condition{}))
	object, err := folder.Stat(t.Context(), "a.csv")
	must(t, err)
	job := convert.Job{
		Input:  convert.Input{File: convert.File{Folder: folder, Object: object}, Name: "a.csv"},
		Recipe: convert.Recipe{Format: cfg.Flows["f"].Format, Settings: cfg.Flows["f"].Loading()},
	}
	load, err := table.NewLoad(t.Context(), database.Settings{Rows: job.Settings.Rows})
	must(t, err)
	job.Output = convert.Output{Layout: load.Layout, Extend: load.Extend, Sink: load.Sink()}
	t.Cleanup(load.Close)
	_, err = convert.Run(t.Context(), job)
	return load, err
}

func TestSQLServerGetsSmallCopiesAndKeysThatItCanSeek(t *testing.T) {
	var total, most atomic.Int64
	m := &mockSQLServer{copied: func(rows int) []byte {
		total.Add(int64(rows))
		most.Store(max(most.Load(), int64(rows)))
		return done(rows)
	}}
	table := mockOrders(t, m)
	load, err := send(t, table, 12_345)
	must(t, err)
	line := database.Line{Attempt: database.Attempt{FileID: "20260101-0123456789abcdef0123"}, Key: "a"}
	_, err = table.Undone(t.Context(), line.FileID)
	must(t, err)
	load.JudgeDropped("")
	if claimed, err := load.Claim(line, false); !claimed {
		t.Fatal(load.Refusal(), err)
	}
	must(t, load.Commit())
	load.Close()
	// A row and its page are two locks, and at 5,000 the server locks the table.
	if total.Load() != 12_345 || 2*most.Load() >= 5000 || len(m.with("COMMIT")) != 1 {
		t.Errorf("%d rows in copies of up to %d", total.Load(), most.Load())
	}
	_, _, err = table.LoadedBy(t.Context(), line)
	must(t, err)
	lookUps := m.with("WHERE load_key =")
	if len(lookUps) != 2 || slices.ContainsFunc(lookUps, func(s string) bool { return !strings.Contains(s, "@p1 varchar(32)") }) {
		t.Errorf("look-ups: %q", lookUps)
	}
}

func TestSQLServersRefusalOfRowsIsNoOutage(t *testing.T) {
	const terminated = 3621
	for number, refuses := range map[int]bool{1946: true, 511: true, 245: true, 3609: true, 9400: true, 50_000: true, 1205: false, 229: false, 9002: false} {
		load, err := send(t, mockOrders(t, &mockSQLServer{copied: func(int) []byte { return failure(number, terminated) }}), 3)
		if refuses != (err == nil) || refuses != strings.Contains(load.Refusal(), fmt.Sprint("message ", number)) {
			t.Errorf("error %d: refusal %q, error %v", number, load.Refusal(), err)
		}
	}
}

func TestSQLServerIsAskedAboutRowsThatItDrops(t *testing.T) {
	load, err := send(t, mockOrders(t, &mockSQLServer{copied: func(rows int) []byte { return done(rows - 1) }}), 3)
	must(t, err)
	if load.JudgeDropped(""); load.Question() == nil || !strings.Contains(load.Refusal(), "only 2 of the 3 rows") {
		t.Errorf("refusal %q", load.Refusal())
	}
}

func TestSQLServersRightsIncludeSelect(t *testing.T) {
	const denied = 229
	_, err := mockOrders(t, &mockSQLServer{}).TryRights(t.Context())
	must(t, err)
	_, err = mockOrders(t, &mockSQLServer{answer: func(statement string) []byte {
		if strings.Contains(statement, "* FROM [dbo].[orders]") {
			return failure(denied)
		}
		return nil
	}}).TryRights(t.Context())
	says(t, err, "send rows to", "229")
}

func TestSQLServerCanIndexTheFileID(t *testing.T) {
	const noTable = 208
	m := &mockSQLServer{answer: func(statement string) []byte {
		switch {
		case strings.Contains(statement, "sp_getapplock"):
			return result([]string{""}, []string{"1"})
		case strings.Contains(statement, "WHERE 1 = 0"):
			return failure(noTable)
		}
		return nil
	}}
	table, err := open(t, "sqlserver://etl@127.0.0.1:"+m.start(t), "encrypt=disable", "")
	must(t, err)
	text := schema.Type{Kind: schema.String}
	must(t, table.Create(t.Context(), []schema.Field{{Name: "note", Type: text, Nullable: true}, {Name: config.FileIDColumn, Type: text, Nullable: true}}, nil))
	if len(m.with("CREATE TABLE [dbo].[orders] ([note] nvarchar(max) NULL, [_file_id] varchar(64) NULL)")) != 1 {
		t.Errorf("statements: %q", m.with("CREATE"))
	}
}
