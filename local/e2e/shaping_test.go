package e2e

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestSparksTableWithAGeneratedPartitionAndADefault(t *testing.T) {
	s, spark := diskSite(t), testenv.Spark(t)
	url := s.root.URL("lake")
	table := spark.Table(url)
	spark.Python(`
jvm = spark._jvm
jvm.org.apache.spark.sql.SparkSession.setActiveSession(spark._jsparkSession)
tables = jvm.io.delta.tables.DeltaTable
def column(name, kind):
    return tables.columnBuilder(spark._jsparkSession, name).dataType(kind)
builder = tables.create(spark._jsparkSession).location(args[0])
for c in [column("id", "LONG"), column("at", "TIMESTAMP"), column("amount", "DECIMAL(8,2)"), column("state", "STRING"),
          column("day", "DATE").generatedAlwaysAs("CAST(at AS DATE)"), column("third", "DECIMAL(12,6)").generatedAlwaysAs("amount / 3")]:
    builder = builder.addColumn(c.build())
builder.partitionedBy(jvm.PythonUtils.toSeq(["day"])).execute()`, url)
	spark.SQL("ALTER TABLE "+table+" SET TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
		"ALTER TABLE "+table+" ALTER COLUMN state SET DEFAULT 'open'",
		"ALTER TABLE "+table+" ADD CONSTRAINT sound CHECK (length(trim(state)) > 1 AND state NOT LIKE 'x%' AND coalesce(amount, 0) * 2 < 100)",
		"INSERT INTO "+table+" (id, at, amount, state) VALUES (1, TIMESTAMP '2026-01-01 10:00:00', 3, 'paid')")

	s.flow(fromLanding, toArchive, "table: {url: @/lake}", "reject: {threshold: 100%}")
	s.sendText("1.csv", 1, "id,at,amount\n2,2026-01-02T23:59:59Z,1.00\n9,2026-01-02T00:00:00Z,50\n")
	s.run(ledger.Partial)

	s.flow(fromLanding, toArchive, "table: {url: @/lake, mode: merge, keys: [id], absent_keys: keep}")
	s.sendText("2.csv", 2, "id,at,amount\n1,2026-01-03T00:00:00Z,2.00\n3,2026-01-03T01:00:00Z,6\n")
	s.run(ledger.Processed)
	s.sendText("3.jsonl", 3, `{"id":2,"state":"sent"}`+"\n")
	s.run(ledger.Processed)

	const rows = "SELECT id, state, day, third FROM "
	equal(t, "rows", spark.SQL(rows+table+" ORDER BY id"), "1|paid|2026-01-03|0.666667", "2|sent|2026-01-02|0.333333", "3|open|2026-01-03|2.000000")
	// Spark finds the partition from the expression, and tests every row that it rewrites.
	equal(t, "by time", spark.SQL("SELECT id FROM "+table+" WHERE at = TIMESTAMP '2026-01-02 23:59:59'"), "2")
	spark.SQL("ALTER TABLE "+table+" ADD CONSTRAINT made CHECK (day <=> CAST(at AS DATE) AND third <=> amount / 3)", "UPDATE "+table+" SET id = id + 10")
}

const shapedColumns = `skip_when: "code = 'XX'", columns: [{name: id, type: long}, {name: code, type: string, from: [to.code], expr: "upper(code)"}, ` +
	`{name: net, type: "decimal(8,2)", expr: "round(gross / 1.19, 2)"}, {name: gross, type: "decimal(8,2)", store: false, private: false}]`

const shapedRecords = `{"id":1,"to":{"code":"de"},"gross":10}` + "\n" + `{"id":2,"to":{"code":"xx"},"gross":"none"}` + "\n"

func TestShapedRowsInEveryMode(t *testing.T) {
	for mode, want := range map[string][]string{
		"append":            {"1|DE|8.40", "2|FR|1.00"},
		"replace":           {"1|DE|8.40"},
		"merge, keys: [id]": {"1|DE|8.40", "2|FR|1.00"},
		"replace_partitions, partition_by: [code]": {"1|DE|8.40", "2|FR|1.00"},
	} {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, "table: {url: @/lake, mode: "+mode+", "+shapedColumns+"}")
		s.sendText("1.csv", 1, "id,to.code,gross\n2,fr,1.19\n")
		s.run(ledger.Processed)
		s.sendText("2.jsonl", 2, shapedRecords)
		e := s.run(ledger.Processed)[0]
		equal(t, mode+": counts", []int64{e.RowsRead, e.RowsLoaded, e.RowsRejected, e.RowsSkipped}, 2, 1, 0, 1)
		const all = "select id, code, net from t order by id"
		equal(t, mode, query(t, s.root.URL("lake"), all), want...)
		s.ask(ledger.Undone, e.ID, undo)
		equal(t, mode+": undone", query(t, s.root.URL("lake"), all), "2|FR|1.00")
	}
}

func shapedRows(s dbSite) {
	s.into("shaped", shapedColumns)
	s.put("landing/1.jsonl", shapedRecords)
	equal(s.t, "skipped", []int64{s.run(ledger.Processed)[0].RowsSkipped}, 1)
	s.put("landing/2.csv", "id,to.code,gross\n2,fr,1.19\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT * FROM shaped ORDER BY id"), "1|DE|8.40", "2|FR|1.00")
}
