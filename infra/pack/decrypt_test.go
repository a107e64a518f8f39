package pack

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

func TestASecretOpenPGPKeyIsPackedOnlyWhenAsked(t *testing.T) {
	t.Setenv("PASSPHRASE", "open-sesame")
	dir := t.TempDir()
	for name, text := range map[string]string{"ours.asc": "secret", "bank.asc": "public", "lakedrop.yaml": `flows:
  a:
    source: {url: "s3://b/in"}
    format: {decrypt: {key_file: ours.asc, passphrase: "${PASSPHRASE}", signer_file: bank.asc}}
    table: {url: "s3://b/table"}
`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "lakedrop.yaml")
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for keys, want := range map[bool][]string{false: {"lakedrop.yaml", "bank.asc"}, true: {"lakedrop.yaml", "ours.asc", "bank.asc"}} {
		files, notes, err := configFiles(path, cfg, keys)
		var names []string
		for _, file := range files {
			names = append(names, file.Name)
		}
		said := strings.Join(notes, "\n")
		if err != nil || !slices.Equal(names, want) || strings.Contains(said, "-keys") == keys {
			t.Errorf("with keys %t: packed %q, with the notes %q and %v", keys, names, notes, err)
		}
	}
}
