package pack

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

func TestAFunctionLinksOnlyWhatItNeeds(t *testing.T) {
	libraries := []string{"github.com/go-sql-driver/mysql", "github.com/jackc/pgx/v5", "github.com/jcmturner/gokrb5/v8/client", "github.com/microsoft/go-mssqldb",
		"github.com/apache/iceberg-go", "github.com/lakedrop/lakedrop/shared/catalog/rest", "github.com/lakedrop/lakedrop/shared/catalog/glue",
		"github.com/lakedrop/lakedrop/shared/catalog/unity"}
	for flow, want := range map[string][]string{
		"source: {url: s3://b/in}, table: {url: s3://b/t}":                                   nil,
		"source: {url: s3://b/in}, database: {url: mariadb://u@h/d, table: t}":               libraries[:1],
		"source: {url: hdfs://c/in}, database: {url: postgresql://u@h/d, table: t}":          libraries[1:3],
		"source: {url: s3://b/in}, database: {url: sqlserver://u@h/d, table: t}":             libraries[3:4],
		"source: {url: s3://b/in}, table: {url: s3://b/t, iceberg: true}":                    libraries[4:6],
		"source: {url: s3://b/in}, table: {url: s3://b/t}, catalog: {type: glue, schema: s}": libraries[6:7],

		"source: {url: s3://b/in}, table: {managed: true}, catalog: {type: unity, url: 'https://c', schema: c.s}": libraries[7:8],
	} {
		loaded, err := plan.Load(project(t, "work: s3://b/work\nflows: {f: {"+flow+"}}\n"))
		if err != nil {
			t.Fatal(err)
		}
		for _, function := range []string{"lambda", "azure"} {
			out, err := exec.Command("go", "list", "-deps", "-tags", strings.Join(partsFor(loaded), ","), "../../functions/"+function).Output()
			linked := slices.DeleteFunc(slices.Clone(libraries), func(library string) bool { return !slices.Contains(strings.Fields(string(out)), library) })
			if err != nil || !slices.Equal(linked, want) {
				t.Errorf("for %s, %s links %q (error %v), want %q", flow, function, linked, err, want)
			}
		}
	}
}

func TestHadoopFilesArePacked(t *testing.T) {
	path := project(t, "work: s3://b/work\nflows: {f: {source: {url: hdfs://c/in}, table: {url: s3://b/t}}}\n"+
		"stores: [{url: hdfs://c, principal: etl, key_file: id, krb5_conf: hosts, hadoop_conf: schemas}]\n")
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "schemas", "hdfs-site.xml"), []byte("<configuration/>"), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := plan.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	files, _, err := configFiles(path, loaded.Config, false)
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	if want := []string{"lakedrop.yaml", "hosts", "schemas/hdfs-site.xml"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("packed %q (error %v), want %q", names, err, want)
	}
}
