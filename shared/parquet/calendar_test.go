package parquet_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func TestSparksLegacyCalendarIsRebasedOrRejected(t *testing.T) {
	spark := testenv.Spark(t)
	written := func(mode, zone, storage string) []byte {
		dir := filepath.Join(t.TempDir(), "out")
		spark.SQL("SET spark.sql.parquet.datetimeRebaseModeInWrite="+mode, "SET spark.sql.parquet.int96RebaseModeInWrite="+mode,
			"SET spark.sql.session.timeZone="+zone, "SET spark.sql.parquet.outputTimestampType="+storage,
			"INSERT OVERWRITE DIRECTORY '"+dir+`' USING parquet SELECT /*+ COALESCE(1) */ array(date(d)) AS d, timestamp(t || 'Z') AS t FROM VALUES
			('0001-01-01', '2026-01-01 00:00:00'), ('1500-03-01', '1900-01-01 00:00:00'), ('1500-02-28', '1500-03-01 23:59:59.000001'),
			('1582-10-04', '1899-12-30 00:00:00'), ('1582-10-15', '0001-01-01 00:00:00') AS v(d, t)`)
		return lt.Must(os.ReadFile(lt.Must(filepath.Glob(filepath.Join(dir, "*.parquet")))[0]))
	}
	want := []string{`["0001-01-01"]|2026-01-01T00:00:00Z`, `["1500-03-01"]|1900-01-01T00:00:00Z`, `["1500-02-28"]|1500-03-01T23:59:59.000001Z`,
		`["1582-10-04"]|1899-12-30T00:00:00Z`, `["1582-10-15"]|0001-01-01T00:00:00Z`}
	for _, storage := range []string{"INT96", "TIMESTAMP_MICROS"} {
		for _, mode := range []string{"CORRECTED", "LEGACY"} {
			lt.Run(t, lt.Job(t, "a.parquet", written(mode, "UTC", storage), "")).Expect(want...)
		}
		lt.Run(t, lt.Job(t, "a.parquet", written("LEGACY", "America/Los_Angeles", storage), "")).
			Expect(want[0], want[1], "line 3: *legacy calendar*CORRECTED", "line 4: *", "line 5: *")
	}
}

// dates makes a file of days since 1970, with keys and their values in its footer.
func dates(days []int32, keys ...string) []byte {
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, group("root", required, bare, leaf("v", required, types.Int32, schema.DateLogicalType{})).(*schema.GroupNode))
	for i := 0; i < len(keys); i += 2 {
		lt.Must(0, w.AppendKeyValueMetadata("org.apache.spark."+keys[i], keys[i+1]))
	}
	lt.Must(lt.Must(lt.Must(w.AppendRowGroupChecked()).NextColumn()).(*file.Int32ColumnChunkWriter).WriteBatch(days, nil, nil))
	return lt.Must(&out, w.Close()).Bytes()
}

func TestTheFooterSaysWhichCalendarCounts(t *testing.T) {
	// In the Julian calendar, these are 29 February and 1 March 1500, and 29 February 1200.
	days := []int32{-171596, -171595, -281171}
	for _, version := range []string{"3.0.0", "10.0.0"} {
		lt.Run(t, lt.Job(t, "a.parquet", dates(days, "version", version), "")).Expect("1500-03-10", "1500-03-11", "1200-03-07")
	}
	old := dates(days, "version", "2.4.8")
	lt.Run(t, lt.Job(t, "a.parquet", old, "")).Expect("1500-03-01", "1200-02-29", "line 1: *Julian leap day*")
	if misfit := describe(t, old, nil).Misfit; !strings.Contains(misfit, "legacy calendar") {
		t.Errorf("registering it: %q", misfit)
	}
	if misfit := describe(t, dates([]int32{0}, "version", "2.4.8"), nil).Misfit; misfit != "" {
		t.Errorf("registering a file of recent days: %q", misfit)
	}
}
