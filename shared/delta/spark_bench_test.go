package delta

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// sparkOpens prints the seconds that a first read takes, and the megabytes that the driver then holds.
const sparkOpens = `
import time
runtime = spark._jvm.Runtime.getRuntime()
def held():
    runtime.gc()
    return runtime.totalMemory() - runtime.freeMemory()
spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
before, start = held(), time.perf_counter()
spark.sql(f"DESCRIBE DETAIL {args[0]}").collect()
print(time.perf_counter() - start, (held() - before) / 1e6)`

func BenchmarkSparkOpensATable(b *testing.B) {
	spark := testenv.Spark(b, "spark.driver.extraJavaOptions=", "spark.driver.memory=4g", "spark.sql.codegen.wholeStage=true", "spark.databricks.delta.snapshotPartitions=2")
	for _, txns := range []int{0, 1_000_000} {
		b.Run(fmt.Sprint(txns, " txns"), func(b *testing.B) {
			dir := b.TempDir()
			l := diskLake(b, dir)
			l.load("first")
			must(l.table.Change(b.Context(), func(c *Change) error {
				for range txns {
					c.Txn(fmt.Sprintf("lakedrop:%x", [16]byte(uuid.New())), int64(uuid.New().ID())<<31)
				}
				return nil
			}))
			l.load("last")
			l.checkpoint()
			spark.Python(sparkOpens, spark.Table(dir)) // This one warms the JVM.
			var seconds, megabytes float64
			for b.Loop() {
				must(fmt.Sscan(spark.Python(sparkOpens, spark.Table(dir)), &seconds, &megabytes))
			}
			b.ReportMetric(seconds, "seconds")
			b.ReportMetric(megabytes, "driver-MB")
		})
	}
}
