package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// enginesRead has delta-rs and Spark read some columns of the table.
func (s *site) enginesRead(columns string, want ...string) {
	s.t.Helper()
	url, spark := s.root.URL("lake"), testenv.Spark(s.t)
	equal(s.t, "delta-rs", query(s.t, url, "select "+columns+" from t order by 1"), want...)
	equal(s.t, "Spark", spark.SQL("SELECT "+columns+" FROM "+spark.Table(url)+" ORDER BY 1"), want...)
}

func TestEnginesReadTheRightRowsAfterWhatSendersDo(t *testing.T) {
	t.Run("a correction also after a DELETE by hand", func(t *testing.T) {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, idTable("resend: replace"))
		s.loads(ledger.Processed, "sales_20261130.csv", 1, "0")
		s.loads(ledger.Processed, "sales_20261201.csv", 2, "1", "2")
		good := s.loads(ledger.Processed, "sales_20261201.csv", 3, "1", "3")
		s.deltaRS(`t.delete("id > 0")`)
		s.ask(ledger.Processed, good.ID, insist)
		s.enginesRead("id", "0", "1", "3")
	})
	t.Run("A B A and a checkpoint by Spark under a short retention", func(t *testing.T) {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, idTable("mode: replace"))
		for minute, id := range []string{"1", "2", "1"} {
			s.loads(ledger.Processed, "customers.csv", 2*minute, id)
		}
		spark := testenv.Spark(t)
		spark.SQL("ALTER TABLE " + spark.Table(s.root.URL("lake")) + " SET TBLPROPERTIES ('delta.setTransactionRetentionDuration' = 'interval 1 millisecond')")
		spark.Checkpoint(s.root.URL("lake"))
		s.loads(ledger.Skipped, "customers.csv", 3, "3")
		s.enginesRead("id", "1")
	})
	t.Run("the replay of a rejected file that was resent", func(t *testing.T) {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: [{name: id, type: long, max: 1}], resend: replace}")
		rejected := s.loads(ledger.Reject, "a.csv", 1, "1", "2")
		s.loads(ledger.Processed, "a.csv", 2, "1")
		s.flow(fromLanding, toArchive, idTable("resend: replace"))
		s.ask(ledger.Skipped, rejected.ID, upload.Request{})
		s.enginesRead("id", "1")
	})
	t.Run("a date in the name, and a renamed header", func(t *testing.T) {
		s := diskSite(t)
		table := "table: {url: @/lake, partition_by: [day], mode: replace_partitions, columns: [{name: id, type: long}, " + dayColumn + ", {name: amount, type: long%s}]}"
		s.flow(datedSource, toArchive, "accept: [new_columns, missing_columns]", strings.Replace(table, "%s", "", 1))
		s.sendText("sales_20240401.csv", 1, "id,amount\n1,10\n")
		s.sendText("sales_20240402.csv", 2, "id,amt\n2,20\n")
		nulls := s.run(ledger.Processed, ledger.Processed)[1]
		s.flow(datedSource, toArchive, strings.Replace(table, "%s", ", from: [amount, amt]", 1))
		s.ask(ledger.Processed, nulls.ID, reload)
		s.enginesRead("id, day, amount", "1|2024-04-01|10", "2|2024-04-02|20")
	})
}

func TestDatedSnapshotsAmongKilledRunners(t *testing.T) {
	const snapshots = 28
	s := diskSite(t)
	s.flow(datedSource, toArchive, datedTable("mode: replace, order_by: day"))
	line, random := s.commandLine(), rand.New(rand.NewPCG(3, 4))
	days := random.Perm(snapshots)
	send := func(i int) {
		s.put(fmt.Sprintf("landing/sales_202402%02d.csv", days[i]+1), fmt.Sprintf("id\n%d\n%d\n", days[i]+1, days[i]+101))
	}
	send(0)
	began := time.Now()
	_, err := execute(command(line, "run"))
	must(t, err)
	span := 3 * time.Since(began)
	for i := 1; i < snapshots; i++ {
		send(i)
		startDoomed(t, 3, line, random, span)()
	}
	_, err = execute(command(line, "run"))
	must(t, err)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, day from t order by id"), "28|2024-02-28", "128|2024-02-28")
	equal(t, "landing", s.files("landing"))
	s.quiet()
}

const streamThrice = `
import tempfile
def stream(**options):
    seen = []
    def take(batch, _):
        seen.extend(" ".join(str(cell) for cell in row[:2]) for row in batch.collect())
    source = spark.readStream.format("delta").options(startingVersion=0, **options).load(args[0])
    with tempfile.TemporaryDirectory() as state:
        try:
            source.writeStream.foreachBatch(take).option("checkpointLocation", state).trigger(availableNow=True).start().awaitTermination()
        except Exception as error:
            return "stops" if "skipChangeCommits" in str(error) else str(error)
    return ",".join(sorted(seen))
print(stream(), stream(skipChangeCommits=True), stream(readChangeFeed=True), sep="\n")
`

func TestWhatAStreamingReaderSees(t *testing.T) {
	s, spark := diskSite(t), testenv.Spark(t)
	table := spark.Table(s.root.URL("lake"))
	spark.SQL("CREATE TABLE " + table + " (id LONG) USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true)")
	s.flow(fromLanding, toArchive, idTable("mode: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	s.loads(ledger.Processed, "a.csv", 2, "2")
	seen := strings.Split(strings.TrimSpace(spark.Python(streamThrice, s.root.URL("lake"))), "\n")
	equal(t, "what the streams saw", seen, "stops", "1", "1 delete,1 insert,2 insert")
}

func TestUndoAfterSparkHasRespelledAPartition(t *testing.T) {
	s, spark := diskSite(t), testenv.Spark(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: [{name: id, type: long}, {name: at, type: timestamp}], partition_by: [at]}")
	s.sendText("a.csv", 1, "id,at\n1,2024-04-01T09:00:00Z\n2,2024-04-01T09:00:00Z\n")
	a := s.run(ledger.Processed)[0]
	spark.SQL("DELETE FROM " + spark.Table(s.root.URL("lake")) + " WHERE id = 1")
	s.ask(ledger.Undone, a.ID, undo)
	s.has()
}
