package testenv_test

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func TestDatabasesKeepTheirRowsThroughACrash(t *testing.T) {
	for name, start := range map[string]func(testing.TB, ...string) *emulator.Database{"PostgreSQL": testenv.PostgreSQL, "MariaDB": testenv.MariaDB} {
		t.Run(name, func(t *testing.T) {
			db, ctx := start(t), t.Context()
			if _, err := db.Query(ctx, "CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, 'é');"); err != nil {
				t.Fatal(err)
			}
			if err := db.Crash(); err != nil {
				t.Fatal(err)
			}
			if _, err := db.Query(ctx, "SELECT 1"); err == nil {
				t.Fatal("the server answers after its crash")
			}
			if err := db.Recover(ctx); err != nil {
				t.Fatal(err)
			}
			if rows, err := db.Query(ctx, "SELECT * FROM t"); err != nil || rows != "1\té" {
				t.Fatalf("rows %q, error %v", rows, err)
			}
		})
	}
}
