package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// readOnHDFS has a Spark of its own sign in and read a table through Hadoop's native client.
const readOnHDFS = `
import json, sys
from pyspark.sql import SparkSession
table, principal, keytab = sys.argv[1:]
spark = SparkSession.builder.config(map={
    "spark.master": "local[1]", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false",
    "spark.kerberos.principal": principal, "spark.kerberos.keytab": keytab, "spark.sql.codegen.wholeStage": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension", "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}).getOrCreate()
rows = spark.read.format("delta").load(table).select("id", "name").collect()
print(json.dumps([f"{id}|{name}" for id, name in sorted(rows)]))
`

func sparkRows(t *testing.T, cluster *emulator.HDFS, table string) (rows []string) {
	s, python := cluster.Settings(), testenv.Installed(t, "spark/bin/python")
	cmd := exec.CommandContext(t.Context(), python, "-c", readOnHDFS, table, s.Principal, s.KeyFile)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python, "HADOOP_CONF_DIR="+s.HadoopConf,
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.security.krb5.conf="+s.Krb5Conf)
	out, err := execute(cmd)
	must(t, err)
	must(t, json.Unmarshal(out[strings.LastIndex(string(out), "["):], &rows))
	return rows
}

func TestKerberizedHDFS(t *testing.T) {
	cluster := testenv.HDFS(t)
	s := sitesOn(cluster)(t)
	s.flow("source: {url: @/landing, listing: {url: @/listings}}", toCustomers, toArchive)
	csv, rows := customers(0, 20, 1)
	s.put("landing/sub/a b.csv", csv)

	// A wrong password blocks, with its cause.
	wrong := *s
	wrong.settings = append(wrong.settings[:0:0], cluster.Settings())
	wrong.settings[0].KeyFile, wrong.settings[0].Password = "", "wrong-s3cret"
	wrong.flow(fromLanding, toCustomers, toArchive)
	_, err := execute(command(wrong.commandLine(), "run"))
	if contains(t, fmt.Sprint(err), "the password or the keytab is wrong"); strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the password is in %v", err)
	}

	// Source, table, archive and work area are all on HDFS.
	e := s.run(ledger.Partial)[0]
	equal(t, "the archived file", []string{s.get(e.ArchivedTo)}, csv)
	equal(t, "landing", s.files("landing"))
	contains(t, s.get("listings/"+s.files("listings")[0]), `"owner":"etl","group":"supergroup"`, `"replication":1,"permissions":"rw-r--r--"`)

	// Runners that know nothing of each other race for the table's next entries.
	const writers = 4
	failures := make([]error, writers)
	var running sync.WaitGroup
	for w := range writers {
		own := newSite(t, t.TempDir(), cluster.Settings())
		own.flow(fromLanding, strings.Replace(toCustomers, "@/lake", s.root.URL("lake"), 1))
		csv, good := customers(100*(w+1), 5, 0)
		own.put("landing/a.csv", csv)
		rows = append(rows, good...)
		r, _ := own.open()
		running.Go(func() { failures[w] = r.Run(t.Context()) })
	}
	running.Wait()
	must(t, errors.Join(failures...))
	equal(t, "log entries", []int{len(s.files("lake/_delta_log"))}, 1+writers)

	// A copy flow delivers to HDFS, through the real command.
	copying := newSite(t, t.TempDir(), cluster.Settings())
	copying.flow(fromLanding, "copy: {url: "+s.root.URL("delivered")+"}")
	copying.put("landing/x/a.bin", "bytes")
	for _, action := range []string{"doctor", "run"} {
		_, err = execute(command(copying.commandLine(), action))
		must(t, err)
	}
	equal(t, "the copy", []string{s.get("delivered/x/a.bin")}, "bytes")

	equal(t, "rows in Spark", sparkRows(t, cluster, s.root.URL("lake")), rows...)
}
