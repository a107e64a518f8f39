//go:build mutation

package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mutations take out one safeguard each. A patch has to match its file exactly once.
var mutations = []struct{ name, file, old, new string }{
	{
		"the txn check", "shared/delta/txns.go",
		"states[0].appID == appID {", "false {",
	},
	{
		// The comparison at the commit would catch them too.
		"duplicates within a batch", "shared/delta/append.go",
		"if version, found := batch[a.AppID]; found {", "version, found := batch[a.AppID]\nif found { a.Vet = nil }\nif false {",
	},
	{
		"the read-back of a log entry", "shared/delta/commit.go",
		"err = t.readBack(ctx, ours, err)", "if !errors.Is(err, store.ErrExists) { err = nil } else { err = errOvertaken }",
	},
	{
		"the read-back of a record", "functions/target/store.go",
		"standing.Nonce != r.Nonce", "standing != r",
	},
	{
		"the first name of a file that was renamed", "functions/target/rows.go",
		"r.First = &first", "",
	},
	{
		"the version check before the copy to the archive", "functions/archive/move.go",
		"archive.Copy(ctx, from, input.Key, input.Version, key)", `archive.Copy(ctx, from, input.Key, "", key)`,
	},
	{
		"the version check before the source is removed", "functions/archive/move.go",
		"from.Delete(ctx, m.Source.Key, m.Source.Version)", `from.Delete(ctx, m.Source.Key, "")`,
	},
}

// The patched files reach the compiler through an overlay, so the product has no switch for this.
func TestTheSimulationFailsWithoutEachSafeguard(t *testing.T) {
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			original := must(filepath.Abs(filepath.Join("..", "..", m.file)))
			source := string(must(os.ReadFile(original)))
			if n := strings.Count(source, m.old); n != 1 {
				t.Fatalf("the patch no longer applies: %s has %q %d times", m.file, m.old, n)
			}
			dir := t.TempDir()
			patched, overlay := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
			check(os.WriteFile(patched, []byte(strings.Replace(source, m.old, m.new, 1)), 0o600))
			check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": {original: patched}})), 0o600))

			command := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-failfast", "-run", "^TestSeeds$", ".")
			command.Env = append(os.Environ(), "LAKEDROP_SEED=1", "LAKEDROP_SEEDS=5000")
			output, err := command.CombinedOutput()
			// A mutant that does not compile, or a panic, would fail too, and prove nothing.
			lines := strings.Split(string(output), "\n")
			if err == nil || len(lines) < 3 || !strings.Contains(lines[1], "breaks an invariant") {
				t.Fatalf("the checker did not notice (%v):\n%s", err, output)
			}
			t.Log(lines[1], lines[2])
		})
	}
}
