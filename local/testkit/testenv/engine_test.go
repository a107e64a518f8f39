package testenv_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func TestTrinoReadsWhatSparkWrote(t *testing.T) {
	dir := t.TempDir()
	spark := testenv.Spark(t)
	spark.SQL("CREATE TABLE " + spark.Table(dir) + " USING delta AS SELECT 1 AS n, cast(null AS string) AS s")
	spark.Checkpoint(dir)
	if found, _ := filepath.Glob(filepath.Join(dir, "_delta_log", "*.checkpoint.parquet")); len(found) != 1 {
		t.Errorf("checkpoints: %v", found)
	}
	if _, err := spark.Try("SELECT missing FROM " + spark.Table(dir)); err == nil {
		t.Error("a bad statement had no error")
	}
	trino := testenv.Trino(t)
	for name, got := range map[string][]string{
		"Spark": spark.SQL("SELECT * FROM " + spark.Table(dir)),
		"Trino": trino.SQL("SELECT * FROM " + trino.Table(dir)),
	} {
		if !slices.Equal(got, []string{"1|NULL"}) {
			t.Errorf("%s read %q", name, got)
		}
	}
}
