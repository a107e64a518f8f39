package pack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/shared/config"
)

const (
	schemaJSON = `{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":{}}]}`
	flows      = `work: s3://b/work
stores:
  - {url: "sftp://u@127.0.0.1/", key_file: id, known_hosts: hosts, password: "${PASSPHRASE}"}
flows:
  a:
    source: {url: s3://b/a}
    table: {url: s3://b/ta, schema_file: SCHEMA}
  b:
    source: {url: "sftp://u@127.0.0.1/b"}
    table: {url: s3://b/tb, schema_file: SCHEMA}
  c:
    source: {url: s3://b/c}
    copy: {url: s3://b/out, command: [./bin/scan]}
  d:
    source: {url: s3://b/d}
    copy: {url: s3://b/out, command: [scan]}
`
)

// project writes a configuration in which DIR stands for its own folder.
func project(t *testing.T, text string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "project")
	for name, data := range map[string]string{
		"prod.yaml": strings.ReplaceAll(text, "DIR", dir), "schemas/a.json": schemaJSON, "../a.json": schemaJSON,
		"id": "key", "hosts": "hosts", "bin/scan": "#!/bin/sh",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "prod.yaml")
}

func TestTheZipHoldsWhatTheConfigurationNamesAndNoSecret(t *testing.T) {
	t.Setenv("PASSPHRASE", "hunter2")
	path := project(t, strings.ReplaceAll(flows, "SCHEMA", "schemas/a.json"))
	loaded, err := plan.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, keys := range []bool{false, true} {
		files, notes, err := configFiles(path, loaded.Config, keys)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, file := range files {
			names = append(names, file.Name)
			if strings.Contains(string(file.Data), "hunter2") || file.Executable != (file.Name == "bin/scan") {
				t.Errorf("%s: executable %v, holds %s", file.Name, file.Executable, file.Data)
			}
		}
		want := []string{"lakedrop.yaml", "schemas/a.json", "bin/scan", "hosts"}
		if keys {
			want = append(want, "id")
		}
		said := strings.Join(notes, "\n")
		if !slices.Equal(names, want) || !strings.Contains(said, "the command scan is not in the zip") || strings.Contains(said, "-keys") == keys {
			t.Errorf("with keys %v: packed %q, said %s", keys, names, said)
		}
	}
}

func TestASecretThatIsWrittenOutIsRefused(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	const start = "work: s3://b/work\nflows:\n  a:\n    source: {url: s3://b/a}\n"
	const table = "    table: {url: s3://b/t}\n"
	for key, text := range map[string]string{
		"stores[0].password":                table + `stores: [{url: "sftp://u@127.0.0.1/", password: "%s"}]`,
		"stores[0].secret_access_key":       table + `stores: [{url: s3://c, access_key_id: id, secret_access_key: "%s"}]`,
		"notify.headers.Authorization":      table + `notify: {webhook: "https://127.0.0.1/", headers: {Accept: text/plain, Authorization: "Bearer %s"}}`,
		"notify.key":                        table + `notify: {event_grid: "https://127.0.0.1/", key: "%s"}`,
		"notify.webhook":                    table + `notify: {webhook: "https://127.0.0.1/hook?sig=%s"}`,
		"flows.a.notify.webhook":            table + `    notify: {webhook: "https://127.0.0.1/services/T0/%s%[1]s%[1]s"}`,
		"flows.a.format.decrypt.passphrase": table + `    format: {decrypt: {passphrase: "%s"}}`,
		"defaults.format.decrypt.key":       table + `defaults: {format: {decrypt: {key: "%s"}}}`,
		"flows.a.table.columns[0].hash_key": `    table: {url: s3://b/t, columns: [{name: a, type: string, hash_key: "%s"}]}`,
	} {
		for value, refused := range map[string]bool{"hunter2": true, `hunter\x32`: true, "${SECRET}": false} {
			path := project(t, start+fmt.Sprintf(text, value))
			loaded, err := plan.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			_, _, err = configFiles(path, loaded.Config, false)
			if said := fmt.Sprint(err); (err != nil) != refused || refused && !strings.Contains(said, ": "+key+" is a secret") || strings.Contains(said, "hunter2") {
				t.Errorf("%s as %s: %v", key, value, err)
			}
		}
	}
}

func TestFaultsAreFoundBeforeAnyBuild(t *testing.T) {
	const one = "flows:\n  a:\n    source: {url: 'az://c/in'}\n    table: {url: 'az://c/t'}\n"
	for _, c := range []struct{ text, want string }{
		{strings.ReplaceAll(flows, "SCHEMA", "../a.json"), "name it by a relative path"},
		{strings.ReplaceAll(flows, "SCHEMA", "'"+filepath.Join("DIR", "schemas", "a.json")+"'"), "name it by a relative path"},
		{one, "on local disk"},
		{"work: s3://b/my work\n" + one, "letters, digits"},
		{"work: s3://${NO_SUCH_BUCKET}/work\n" + one, "of the variables NO_SUCH_BUCKET, set"},
		{"work: ${NO_SUCH_URL}\n" + one, "of the variables NO_SUCH_URL, set"},
		{"work: az://c/work\n" + one, "--account"},
		{"work: gs://b/work\n" + one, "give --cloud"},
	} {
		_, err := Run(t.Context(), Options{Config: project(t, c.text), Out: t.TempDir()})
		if _, refused := errors.AsType[*config.Error](err); !refused || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
