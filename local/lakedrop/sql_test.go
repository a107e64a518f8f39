package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// queryByName runs an engine's statements for a flow whose name and folder need care, and then
// checks that the name shows the rows of a file that loads later too.
func queryByName(t *testing.T, dialect string, sql func(...string) []string) (schema string) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", `flows: {EU-order.s: {source: {url: in}, table: {url: "lake/it's $${env:HOME}; é", partition_by: [day]}}}`)
	putFile(t, "in/a.csv", "id,day\n1,2026-01-31\n")
	runHere(t, exitDone, "run")
	schema = fmt.Sprint("s", time.Now().UnixNano())
	script, _ := runHere(t, exitDone, "sql", "--for", dialect, "--schema", schema)
	sql(strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")...)

	putFile(t, "in/b.csv", "id,day\n2,2026-02-01\n")
	runHere(t, exitDone, "run")
	if got := sql("SELECT id, day FROM " + schema + ".eu_order_s ORDER BY id"); !slices.Equal(got, []string{"1|2026-01-31", "2|2026-02-01"}) {
		t.Errorf("got %q", got)
	}
	return schema
}

func TestSparkFindsTheTableInAHiveMetastore(t *testing.T) {
	spark := testenv.Spark(t, "spark.sql.catalogImplementation=hive")
	schema := queryByName(t, "spark", spark.SQL)
	wantText(t, spark.Python(`
catalog = spark._jsparkSession.sharedState().externalCatalog().unwrapped()
print(catalog.getClass().getSimpleName(), catalog.tableExists(args[0], "eu_order_s"))`, schema), "HiveExternalCatalog True")
}

func TestTrinoFindsTheTableByName(t *testing.T) { queryByName(t, "trino", testenv.Trino(t).SQL) }
