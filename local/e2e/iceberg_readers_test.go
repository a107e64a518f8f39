package e2e

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/inspect"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	_ "github.com/lakedrop/lakedrop/shared/catalog/glue"
	_ "github.com/lakedrop/lakedrop/shared/catalog/rest"
	_ "github.com/lakedrop/lakedrop/shared/iceberg/mirror"
)

//go:embed testdata/iceberg_readers.py
var icebergReaders string

// icebergStep is a table as it was after one step, and how to read it.
type icebergStep struct {
	What, Table, Metadata string
	Version               int64
	// Filters starts with one that takes all rows.
	Filters []string
	// Catalog has pyiceberg's settings, if the table is to be found by its Name, and Store those for its files.
	Catalog, Store map[string]string
	Name           []string
}

// readings has, for each reader and step, the rows under each filter, and from most readers then the least and greatest time.
type readings map[string][][][]string

// step notes the table as show gives it.
func (s *site) step(what string, filters ...string) icebergStep {
	s.t.Helper()
	shown, err := inspect.Read(s.t.Context(), s.root.Sub("lake"), 0)
	must(s.t, err)
	contains(s.t, shown.IcebergMetadata, ".metadata.json")
	return icebergStep{What: what, Table: shown.URL, Metadata: shown.IcebergMetadata, Version: shown.Version, Filters: append([]string{"id IS NOT NULL"}, filters...)}
}

func stepsJSON(t *testing.T, steps []icebergStep) string {
	text, err := json.Marshal(steps)
	must(t, err)
	return string(text)
}

// startReaders has pyiceberg and DuckDB read, and returns what waits for them.
func startReaders(t *testing.T, steps []icebergStep) func() readings {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Installed(t, "iceberg/bin/python"), "-X", "utf8", "-c", icebergReaders, stepsJSON(t, steps))
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &stdout, &stderr
	cmd.Env = []string{"HOME=" + cmd.Dir, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}
	must(t, cmd.Start())
	return func() (read readings) {
		t.Helper()
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		must(t, json.Unmarshal(stdout.Bytes(), &read))
		return read
	}
}

// allRead holds what pyiceberg, DuckDB and Spark read through Iceberg against what Spark reads through Delta, which it returns.
func allRead(t *testing.T, spark testenv.SparkEngine, steps []icebergStep) [][][]string {
	t.Helper()
	others := startReaders(t, steps)
	var read readings
	must(t, json.Unmarshal([]byte(spark.Python(icebergReaders, stepsJSON(t, steps))), &read))
	maps.Copy(read, others())
	for _, reader := range []string{"pyiceberg", "DuckDB", "Spark"} {
		for i, step := range steps {
			for f, got := range read[reader][i] {
				if want := read["Delta"][i][f]; !slices.Equal(got, want) {
					t.Errorf("%s, after %s, where %s:\n got %v\nwant %v", reader, step.What, append(step.Filters, "least and greatest")[f], got, want)
				}
			}
		}
	}
	return read["Delta"]
}

var (
	timeLiteral = regexp.MustCompile(`'(\d{4}-\d\d-\d\d)T([\d:.]+)\+00:00'`)
	dateLiteral = regexp.MustCompile(`'\d{4}-\d\d-\d\d'`)
)

// trinoReads compares the columns that Trino spells as the other readers do.
func trinoReads(t *testing.T, trino testenv.TrinoEngine, step icebergStep, want [][]string) {
	t.Helper()
	name, location := fmt.Sprint("s", time.Now().UnixNano()), step.Metadata[:strings.LastIndex(step.Metadata, "/metadata/")]
	trino.SQL("CREATE SCHEMA iceberg."+name, fmt.Sprintf("CALL iceberg.system.register_table('%s', 't', '%s', '%s')", name, location, path.Base(step.Metadata)))
	var selects, rows []string
	for i, filter := range step.Filters {
		filter = dateLiteral.ReplaceAllString(timeLiteral.ReplaceAllString(strings.ReplaceAll(filter, "`", `"`), "TIMESTAMP '$1 $2 UTC'"), "DATE $0")
		selects = append(selects, fmt.Sprintf(`SELECT %d, id, region, day, amount, big, small, info.n, cast("at" AS timestamp(6)), tags[1], attrs['k'] FROM iceberg.%s.t WHERE %s`, i, name, filter))
		for _, text := range want[i] {
			var row struct {
				ID, Region, Day, Amount, Big, Small, At any
				Info                                    struct{ N any }
				Tags                                    []any
				Attrs                                   struct{ K any }
			}
			must(t, json.Unmarshal([]byte(text), &row))
			cells := fmt.Sprintf("%d|%v|%v|%v|%v|%v|%v|%v|%v|%v|%v", i, row.ID, row.Region, row.Day, row.Amount, row.Big, row.Small, row.Info.N, row.At, append(row.Tags, nil)[0], row.Attrs.K)
			rows = append(rows, strings.ReplaceAll(cells, "<nil>", "NULL"))
		}
	}
	got := trino.SQL(strings.Join(selects, " UNION ALL "))
	equal(t, "Trino's rows", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(rows))...)
}
