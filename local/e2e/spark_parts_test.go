package e2e

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const writeParts = `
rows = spark.range(1000).selectExpr("id", "cast(id % 3 as int) as shard", "if(id < 900, null, 'late') as note")
for kind in ["parquet", "csv", "json"]:
    rows.repartition(4).write.option("header", True).partitionBy("shard").format(kind).save(args[0] + "/" + kind + "/export")
`

func TestPartsAsSparkWritesThem(t *testing.T) {
	spark, s := testenv.Spark(t), diskSite(t)
	spark.Python(writeParts, s.root.URL("landing"))
	for _, kind := range []string{"parquet", "csv", "json"} {
		s.flow("source: {url: @/landing/"+kind+", min_age: 0s, manifest: {name: _SUCCESS}}", toArchive,
			"table: {url: @/"+kind+", mode: replace_partitions, partition_by: [shard], new_columns: add, columns: [{name: id, type: long}, {name: shard, type: integer, from_path: shard}]}")
		if e := s.run(ledger.Processed)[0]; e.Parts != 12 || *e.TableVersion != 0 {
			t.Errorf("%s came to %+v", kind, e)
		}
		equal(t, kind, spark.SQL("SELECT concat_ws(' ', count(*), sum(id), count(note), count_if(shard = id % 3)) FROM "+spark.Table(s.root.URL(kind))), "1000 499500 100 1000")
	}
}
