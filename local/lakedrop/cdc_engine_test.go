package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// Random text does not compress, so PostgreSQL stores it apart from its row, and leaves it out of an update's record.
const capturedTable = `
CREATE EXTENSION hstore;
CREATE FUNCTION large() RETURNS text LANGUAGE sql AS 'SELECT string_agg(md5(random()::text), '''') FROM generate_series(1, 200)';
CREATE TABLE orders (
	id int PRIMARY KEY, n bigint NOT NULL, price numeric(12,2), exact numeric, ratio float8, paid boolean, day date, placed timestamp, seen timestamptz,
	opens time, note text, body text, scan bytea, doc jsonb, marks int[], tags text[], ids uuid[], props hstore);
CREATE PROCEDURE add(key int) LANGUAGE sql AS $$
	INSERT INTO orders SELECT key, key, (random() - 0.5) * 1e6, round((random() - 0.5)::numeric, key % 9), random(), random() < 0.5, date '1965-01-01' + (random() * 3e4)::int,
		timestamp '1965-01-01' + random() * interval '30000 days', now(), time '00:00' + random() * interval '23 hours', E'a "b"\n\\ é ' || key, large(), decode(large(), 'hex'),
		jsonb_build_object('text', large()), (SELECT array_agg((random() * 2e9)::int) FROM generate_series(1, 900)), ARRAY[large()],
		(SELECT array_agg(gen_random_uuid()) FROM generate_series(1, 300)), hstore('k', large())
	ON CONFLICT DO NOTHING
$$;
CALL add(1); CALL add(2); CALL add(3); CALL add(4);`

// startEngine starts Debezium's engine. The function that it returns gives the events up to the first that has a text.
func startEngine(t *testing.T, db *emulator.Database) func(until string) []string {
	at, err := url.Parse(db.URL())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(testenv.Installed(t, "debezium"), "*"), "testdata/Capture.java",
		"name=test", "connector.class=io.debezium.connector.postgresql.PostgresConnector", "topic.prefix=shop", "plugin.name=pgoutput", "poll.interval.ms=20",
		"offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore", "skipped.operations=none", "provide.transaction.metadata=true",
		"database.hostname="+at.Hostname(), "database.port="+at.Port(), "database.user="+at.User.Username(), "database.password="+db.Settings().Password, "database.dbname="+at.Path[1:])
	var notes strings.Builder
	cmd.Stderr = &notes
	_, inErr := cmd.StdinPipe()
	out, err := cmd.StdoutPipe()
	if inErr != nil || err != nil {
		t.Fatal(inErr, err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	limit := time.AfterFunc(5*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		limit.Stop()
		_ = cmd.Wait() // The test's end has killed it.
	})
	events := bufio.NewReader(out)
	return func(until string) (all []string) {
		t.Helper()
		for len(all) == 0 || !strings.Contains(all[len(all)-1], until) {
			line, err := events.ReadString('\n')
			if err != nil {
				t.Fatalf("the engine has ended: %v\n%s", cmd.Wait(), &notes)
			}
			all = append(all, line)
		}
		return all
	}
}

// compareWithSource has delta-rs read the table, and holds it against the source's rows as JSON.
const compareWithSource = `
import sys, json, datetime, decimal
from deltalake import DeltaTable
same = lambda v: v
instant = lambda v: datetime.datetime.fromisoformat(v).replace(tzinfo=datetime.UTC)
sent = dict(price=decimal.Decimal, exact=decimal.Decimal, ratio=float, day=datetime.date.fromisoformat, placed=instant, seen=instant, scan=lambda v: bytes.fromhex(v[2:]))
kept = dict(exact=decimal.Decimal, doc=json.loads, props=json.loads)
def typed(rows, how):
    return {r["id"]: {k: v if v is None else how.get(k, same)(v) for k, v in r.items() if k != "_sequence"} for r in rows}
with open(sys.argv[2], encoding="utf-8") as f:
    want = typed([json.loads(line, parse_float=str) for line in f], sent)
got = typed(DeltaTable(sys.argv[1]).to_pyarrow_table().to_pylist(), kept)
assert want and sorted(got) == sorted(want), (sorted(got), sorted(want))
for key, row in want.items():
    for name in row.keys() | got[key].keys():
        assert got[key][name] == row[name], (key, name, str(got[key][name])[:200], str(row[name])[:200])
`

func TestATableEqualsThePostgreSQLThatDebeziumCaptures(t *testing.T) {
	db := testenv.PostgreSQL(t, "-c", "wal_level=logical", "-c", "fsync=off")
	sql := func(statements string) string {
		t.Helper()
		out, err := db.Query(t.Context(), statements)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	sql(capturedTable)
	until := startEngine(t, db)
	events := until(`"snapshot":"last"`)

	random := rand.New(rand.NewPCG(1, 1))
	var work strings.Builder
	for range 80 {
		key := 1 + random.IntN(12)
		fmt.Fprintf(&work, []string{
			"CALL add(%d);", "CALL add(%d);", "DELETE FROM orders WHERE id = %d;",
			"UPDATE orders SET n = n + 1, price = -price WHERE id >= %d AND id < 3 + %[1]d;",
			"UPDATE orders SET body = large(), note = NULL WHERE id = %d;",
			"BEGIN; UPDATE orders SET scan = NULL, day = NULL WHERE id = %d; UPDATE orders SET n = 0 WHERE id = %[1]d; COMMIT;",
		}[random.IntN(6)], key)
	}
	sql(work.String() + "INSERT INTO orders (id, n) VALUES (77, 7); UPDATE orders SET id = 78 WHERE id = 77; INSERT INTO orders (id, n, note) VALUES (99, 0, 'the end');")
	events = append(events, until(`"note":"the end"`)...)
	if all := strings.Join(events, ""); !strings.Contains(all, `"body":"__debezium_unavailable_value"`) || !strings.Contains(all, "\nnull\n") {
		t.Fatal("no event lacks a large value, or none is a tombstone")
	}
	source := filepath.Join(t.TempDir(), "source.jsonl")
	compare := func(s *cdcSite) {
		t.Helper()
		putFile(t, source, sql("SELECT row_to_json(orders) FROM orders"))
		testenv.Python(t, compareWithSource, filepath.Join(s.dir, "lake"), source)
	}

	feed := seededFeed{}
	for len(events) > 0 {
		size := min(len(events), 1+random.IntN(60))
		feed.files, events = append(feed.files, [2]string{fmt.Sprintf("%d.json", len(feed.files)), strings.Join(events[:size], "")}), events[size:]
	}
	s := newCDCSite(t, debezium, byID)
	feed.deliver(s, random)
	compare(s)

	sql("CALL add(50); TRUNCATE orders; CALL add(51); INSERT INTO orders (id, n, note) VALUES (99, 1, 'the end');")
	s.do("replay", s.startsAgain("truncate", "last.json", until(`"note":"the end"`)...), "--restart")
	compare(s)
}
