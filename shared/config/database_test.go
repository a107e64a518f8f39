package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestDatabaseAndHDFSSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	const good = `url: "postgres://etl@db/sales", table: orders`
	for _, c := range []struct{ database, store, want string }{
		{`url: "postgres://etl:s3cret@db/sales", table: t`, "", "may not hold a password"},
		{`url: "postgres://etl:s3c/r#et@db/sales", table: t`, "", "may not hold a password"},
		{`url: "postgres://etl@db/sales?password=s3cret", table: t`, "", "takes no option but sslmode"},
		{`url: "mysql://etl@db/sales?tls=maybe", table: t`, "", "tls is one of"},
		{`url: "postgres://db/sales", table: t`, "", "looks like"},
		{`url: "oracle://etl@db/sales", table: t`, "", "looks like"},
		{`url: "postgres://etl@db", table: t`, "", "names no database"},
		{`url: "postgres://etl@db/sales"`, "", "database.table: is missing"},
		{`url: "postgres://etl@db/sales", table: a.b.c`, "", "a dot between"},
		{`url: "postgres://etl@db/sales", table: 'public."Orders"'`, "", "leave out the quotation marks"},
		{good + ", mode: history", "", `"history" is for a Delta table`},
		{good + ", mode: upsert", "", "merge"},
		{good + ", mode: merge", "", "needs keys"},
		{good + ", keys: [id]", "", "needs mode: merge"},
		{good + ", resend: replace", "", "unless it merges"},
		{good + ", mode: merge, keys: [id], max_shrink: 5%", "", "database.max_shrink"},
		{good + ", mode: replace, snapshot: true", "", "is for a Delta table"},
		{good + ", new_columns: add", "", "alters no table"},
		{good + ", partition_by: [a]", "", "unknown key"},
		{good + ", columns: [{name: a b, type: long}, {name: A B, type: long}]", "", "columns[1].name"},
		{good, `{url: "postgres://etl@db", region: eu}`, "takes only password"},
		{good, `{url: "hdfs://c", principal: etl}`, "needs either a keytab"},
		{good, `{url: "hdfs://c", key_file: k}`, "a keytab needs a principal"},
		{good, `{url: "hdfs://c", user: u, password: s3cret, endpoint: "http://knox"}`, "https://"},
		{good, `{url: "hdfs://c", hadoop: {dfs.client.use.datanode.hostname: true}}`, "does not honour"},
		{good, `{url: "hdfs://c", hadoop: {dfs.replication: many}}`, "a number of copies"},
		{good, `{url: "s3://b", principal: etl}`, "only for an hdfs:// URL"},
	} {
		_, err := Parse(fmt.Appendf(nil, "flows:\n  f:\n    source: {url: in}\n    database: {%s}\nstores: [%s]\n", c.database, c.store), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3c") {
			t.Errorf("%s %s: error %v, want %q", c.database, c.store, err, c.want)
		}
	}
}

func TestADatabaseHasOneSpelling(t *testing.T) {
	cfg, err := Parse([]byte(`
defaults: {source: {url: "in/{flow}"}, database: {url: "PostgreSQL://etl@DB:5432/sales/", table: "raw.{flow}"}}
flows: {orders: {}}
`), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the place", cfg.Flows["orders"].Database.Place(), "postgres://etl@db/sales#raw.orders")
}

func TestFlowsThatShareATableOfADatabase(t *testing.T) {
	const merge = "mode: merge, keys: [id]"
	for _, c := range [][3]string{{"", "", ""}, {merge, merge, ""}, {merge, "", "writes this table by key"}, {"", "mode: replace", "shares its table with no other"}} {
		cfg, err := Parse(fmt.Appendf(nil, `
defaults: {source: {url: "in/{flow}"}}
flows:
  a: {database: {url: "postgres://a@db/sales", table: orders, %s}}
  b: {database: {url: "postgres://b@db/sales?sslmode=require", table: orders, %s}}
`, c[0], c[1]), t.TempDir())
		if (err == nil) != (c[2] == "") || !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
		if err == nil && (cfg.Flows["a"].Reject.Threshold == "0") != (c[0] == merge) {
			t.Errorf("%q: the threshold is %s", c, cfg.Flows["a"].Reject.Threshold)
		}
	}
}
