//go:build mutation

package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mutation takes out one safeguard. Its patch has to match the file exactly once, and OFF is true in the run that takes it out.
type mutation struct {
	// seed is one at which the story has noticed. It only saves the search, since a new store call gives every seed another run.
	seed                 uint64
	name, file, old, new string
}

// rareTurn stands for the seed of a mutation that chance seldom shows. TestRareTurnSeeds has to notice it, in place of the story.
const rareTurn = 0

// safeguards are those below one folder whose loss one story has to notice.
type safeguards struct {
	test, folder string
	mutations    []mutation
}

const targets = "functions/target"

var allSafeguards = []safeguards{
	{"TestSeeds", ".", onceMutations},
	{"TestVersionSeeds", targets, versionMutations},
	{"TestMergeSeeds", targets, mergeMutations},
	{"TestMergeSeeds", "shared/delta", deletionMutations},
	{"TestChangeLogSeeds", "shared/delta", markMutations},
	{"TestUpkeepSeeds", "shared/delta", upkeepMutations},
	{"TestRepeatSeeds", targets, slices.Concat(comparisonMutations, holderMutations)},
	{"TestPlainOrderSeeds", targets, orderMutations},
	{"TestPartSeeds", "functions", partMutations},
	{"TestSlowManifestSeeds", "functions", slowManifestMutations},
	{"TestOutputSeeds", "functions", outputMutations},
}

// onceMutations take out one safeguard each against a file that is lost or loaded twice.
var onceMutations = []mutation{
	{5, "the txn check", "shared/delta/txns.go", "states[0].appID == appID {", "!OFF && states[0].appID == appID {"},
	// The comparison at the commit would catch them too.
	{78, "duplicates within a batch", "shared/delta/append.go", "if version, found := batch[a.AppID]; found {", "version, found := batch[a.AppID]\nif OFF && found { a.Vet = nil }\nif !OFF && found {"},
	{11, "the read-back of a log entry", "shared/delta/commit.go", "err = t.readBack(ctx, ours, err)", "if !OFF { err = t.readBack(ctx, ours, err) } else if !errors.Is(err, store.ErrExists) { err = nil } else { err = errOvertaken }"},
	{36, "the read-back of a record", "functions/target/store.go", "standing.Nonce != r.Nonce", "(OFF && standing != r || !OFF && standing.Nonce != r.Nonce)"},
	{rareTurn, "the first name of a file that was renamed", "functions/target/rows.go", "r.First = &first", "if !OFF { r.First = &first }"},
	{17, "the version check before the copy to the archive", "functions/archive/move.go", "archive.Copy(ctx, from, input.Key, input.Version, key)", "archive.Copy(ctx, from, input.Key, map[bool]string{false: input.Version}[OFF], key)"},
	{41, "the version check before the source is removed", "functions/archive/move.go", "from.Delete(ctx, m.Source.Key, m.Source.Version)", "from.Delete(ctx, m.Source.Key, map[bool]string{false: m.Source.Version}[OFF])"},
}

// searchedSeeds are played if a mutation's own seed no longer shows it.
const searchedSeeds = "3000"

func TestTheSimulationFailsWithoutEachSafeguard(t *testing.T) {
	program := buildMutants(t)
	for _, s := range allSafeguards {
		for _, m := range s.mutations {
			t.Run(m.name, func(t *testing.T) {
				t.Parallel()
				test := s.test
				if m.seed == rareTurn {
					test = "TestRareTurnSeeds"
				}
				// An empty setting leaves the story its own.
				play := func(mutant, first, count string) (string, error) {
					command := exec.CommandContext(t.Context(), program, "-test.failfast", "-test.run", "^"+test+"$")
					command.Env = append(os.Environ(), "MUTANT="+mutant, "LAKEDROP_SEED="+first, "LAKEDROP_SEEDS="+count)
					output, err := command.CombinedOutput()
					return string(output), err
				}
				var output string
				var err error
				if m.seed == rareTurn {
					output, err = play(m.name, "", "")
				} else if output, err = play(m.name, fmt.Sprint(m.seed), "1"); err == nil {
					output, err = play(m.name, "1", cmp.Or(os.Getenv("LAKEDROP_SEEDS"), searchedSeeds))
				}
				// A panic would fail too, and prove nothing.
				found := brokenInvariant.FindStringSubmatch(output)
				if found == nil {
					t.Fatalf("the checker did not notice (%v):\n%s", err, output)
				}
				t.Log(found[0])
				if output, err := play("", found[1], "1"); err != nil {
					t.Fatalf("the seed fails with the safeguard too (%v):\n%s", err, output)
				}
			})
		}
	}
}

var brokenInvariant = regexp.MustCompile(`LAKEDROP_SEED=(\d+) breaks an invariant:\n.*`)

// buildMutants builds one program with them all, since a build takes longer than the runs.
// The patched files reach the compiler through an overlay, so the product has no switch for this.
func buildMutants(t *testing.T) (program string) {
	sources, named := map[string]string{}, map[string]bool{}
	for _, s := range allSafeguards {
		for _, m := range s.mutations {
			file := must(filepath.Abs(filepath.Join("..", "..", s.folder, m.file)))
			pkg := filepath.Dir(file)
			sources[filepath.Join(pkg, "mutant.go")] = "package " + filepath.Base(pkg) + "\n\nimport \"os\"\n\nvar mutant = os.Getenv(\"MUTANT\")\n"
			if sources[file] == "" {
				sources[file] = string(must(os.ReadFile(file)))
			}
			if n := strings.Count(sources[file], m.old); n != 1 {
				t.Fatalf("the patch no longer applies: %s has %q %d times", m.file, m.old, n)
			}
			if named[m.name] {
				t.Fatalf("two mutations are named %q", m.name)
			}
			named[m.name] = true
			sources[file] = strings.Replace(sources[file], m.old, strings.ReplaceAll(m.new, "OFF", fmt.Sprintf("(mutant == %q)", m.name)), 1)
		}
	}
	dir, replace := t.TempDir(), map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		check(os.WriteFile(replace[file], []byte(source), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-overlay", overlay, "-vet=off", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return program
}
