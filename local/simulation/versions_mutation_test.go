//go:build mutation

package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type targetMutation struct{ name, file, old, new string }

// versionMutations take out one safeguard each of the table target. In a patch, OFF is true in the run that takes it out.
var versionMutations = []targetMutation{
	{"the order of files", "table/replacing/decide.go", "w.Order.Compare(p.Newest(top)) >= 0", "(OFF || w.Order.Compare(p.Newest(top)) >= 0)"},
	{"the mark of a duplicate", "table/journal/plan.go", "order.Compare(newest) > 0 {", "!OFF && order.Compare(newest) > 0 {"},
	{"the event of an attempt that is decided", "table/journal/plan.go", "p.Journal.decided(r); e != nil", "p.Journal.decided(r); !OFF && e != nil"},
	{"one event of a group in a commit", "table/journal/plan.go", "if groups[groupOf(r)] {", "if !OFF && groups[groupOf(r)] {"},
	{"take_over", "table/replacing/decide.go", "pl.TookOver && !p.Table.TakeOver", "pl.TookOver && !p.Table.TakeOver && !OFF"},
	{"max_shrink", "versions.go", "if r.Given.Accept.Has(question.MaxShrink) {", "if OFF || r.Given.Accept.Has(question.MaxShrink) {"},
	{"the rest of a replaced file", "table/replacing/decide.go", `continues := r.Load.Only != "" ||`, `continues := !OFF && r.Load.Only != "" ||`},
	{"passing over undone versions", "table/journal/journal.go", "n > 0 && stack[n-1].undone {", "n > 0 && stack[n-1].undone && (!OFF || n == len(stack)) {"},
	{"a new id after an undo", "table/txn/txn.go", "for v.Has(FreedPrefix+appID) ||", "for !OFF && v.Has(FreedPrefix+appID) ||"},
	{"following rows that were rewritten", "table/journal/find.go", "err != nil || stored >= x.rows", "err != nil || OFF || stored >= x.rows"},
	{"telling mixed files from pure ones", "table/journal/trail.go", "case faithful && !impure[at]", "case OFF || faithful && !impure[at]"},
	{"what a RESTORE has taken back", "table/journal/restored.go", "	if len(events) == 0 {", "	if OFF || len(events) == 0 {"},
	{"reload after a DELETE", "table/journal/reload.go", "case old.deleted:", "case !OFF && old.deleted:"},
	{"reload that rejects loaded rows", "table/journal/reload.go", "Len(); lost > 0", "Len(); !OFF && lost > 0"},
}

var mergeMutations = []targetMutation{
	{"waiting for an unfinished file", "keyed/line.go", "others[i] != nil && !passed(", "!OFF && others[i] != nil && !passed("},
	{"waiting for a rejected file", "keyed/line.go", "len(records) == 0 || dismissed", "OFF || len(records) == 0 || dismissed"},
	{"the place of a resent file", "keyed/line.go", "if !f.Write.InTurn() || r.Attempt > 1 {", "if OFF || !f.Write.InTurn() || r.Attempt > 1 {"},
	{"the newer file in a tie", "table/merging/merging.go", "	if did.Behind {", "	if !OFF && did.Behind {"},
	{"the txn of a merge", "table/merging/merging.go", `err != nil || result.Status == "" {`, `err != nil || OFF || result.Status == "" {`},
	{"the files that were behind", "table/merging/log.go", "counted && (n.appID == \"\" ||", "counted && (!OFF || !e.Behind) && (n.appID == \"\" ||"},
	{"leaving the line to the call that came first", "table/merging/turn.go", "outrun := t.Source != nil &&", "outrun := !OFF && t.Source != nil &&"},
	{"newer files making way for a rebuild", "table/merging/rebuild.go", "if len(places) > 0 && l.Table.OrderDecides() {", "if !OFF && len(places) > 0 && l.Table.OrderDecides() {"},
	{"undo after rows that lost", "table/merging/undo.go", "wrote && e.Outranked > 0", "!OFF && wrote && e.Outranked > 0"},
	{"undo after rows that lost to a deletion", "table/merging/undo.go", "|| e.Marked,", "|| !OFF && e.Marked,"},
}

// markMutations take out one safeguard each of what a table remembers, and of the order of a key's changes.
var markMutations = []targetMutation{
	{"remembering a deletion", "internal/merge/match.go", "e.action == staged.Delete && !e.stale && m.Memory != nil", "!OFF && e.action == staged.Delete && !e.stale && m.Memory != nil"},
	{"keeping the marks that a commit names", "scratch.go", "range c.markFiles {", "range c.markFiles {\nif OFF { c.markFiles = nil; break }"},
	{"sparing marks in a vacuum", "vacuum.go", "v.needed.add(File{}, []string{f.Key})", "if !OFF { v.needed.add(File{}, []string{f.Key}) }"},
	{"the rows that changed nothing", "internal/merge/versions.go", "case !deletes && open != nil:", "case !OFF && !deletes && open != nil:"},
	{"the file that a closed version came from", "internal/merge/settle.go", "was == nil && rowOrigin == e.origin &&", "was == nil && (rowOrigin == e.origin || OFF && rowOrigin != \"\") &&"},
	{"the change that gave a kept value", "internal/merge/settle.go", "if gives || e.deletes() {", "if !OFF && gives || e.deletes() {"},
	{"mending a kept value", "internal/merge/settle.go", "e.mark, e.origin, e.kept = k, k.origin, slices.Clone(k.kept)", "e.mark, e.origin, e.kept = k, k.origin, slices.Clone(k.kept)\nif OFF { e.kept = nil }"},
}

// deletionMutations show only between commits, since a log that is sent twice mends them.
var deletionMutations = []targetMutation{
	{"the deletion of a key that is absent", "internal/merge/match.go", "\t\t\tm.Absent++\n", "\t\t\tm.Absent++\n\t\t\tif OFF { continue }\n"},
	{"the newer file in a tie with a deletion", "internal/merge/match.go", "if order == 0 && m.Outranks != nil {", "if !OFF && order == 0 && m.Outranks != nil {"},
	{"the marks at a file's lowest sequence", "internal/merge/marks.go", "return bytes.Compare(f.Top, floor[:min(len(floor), topLength)]) < 0", "return OFF && bytes.Equal(f.Top, floor) || bytes.Compare(f.Top, floor[:min(len(floor), topLength)]) < 0"},
	{"planning again after another's marks", "merge.go", "movesMarks(e) ||", "!OFF && movesMarks(e) ||"},
}

// upkeepMutations take out one safeguard each of compaction and vacuum.
var upkeepMutations = []targetMutation{
	{"the check that joined files are still live", "precondition.go", "if f.listedBy != c.on {", "if !OFF && f.listedBy != c.on {"},
	{"the retention of removed files", "vacuum.go", "f.RemovedAt.Before(v.cutoff):", "(OFF || f.RemovedAt.Before(v.cutoff)):"},
	{"sparing files that wait for their commit", "orphans.go", "len(orphans) > 0 && !informed", "!OFF && len(orphans) > 0 && !informed"},
	{"the age of an orphan", "orphans.go", "if old && ownName", "if (OFF || old) && ownName"},
}

const targets = "functions/target"

func TestTheSimulationOfUpkeepFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestUpkeepSeeds", "shared/delta", upkeepMutations)
}

func TestTheSimulationOfVersionsFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestVersionSeeds", targets, versionMutations)
}

func TestTheSimulationOfMergesFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestMergeSeeds", targets, mergeMutations)
}

func TestTheSimulationOfChangeLogsFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestChangeLogSeeds", "shared/delta", markMutations)
}

func TestTheSimulationOfDeletionsFailsWithoutEachSafeguard(t *testing.T) {
	failsWithoutEach(t, "TestMergeSeeds", "shared/delta", deletionMutations)
}

// failsWithoutEach builds one program with all the mutants, since each build takes longer than its run.
func failsWithoutEach(t *testing.T, test, pkg string, mutations []targetMutation) {
	dir, home := t.TempDir(), must(filepath.Abs("../../"+pkg))
	sources := map[string]string{}
	for _, m := range mutations {
		within := filepath.Dir(m.file)
		sources[filepath.Join(within, "mutant.go")] = "package " + filepath.Base(filepath.Join(pkg, within)) + "\n\nimport \"os\"\n\nvar mutant = os.Getenv(\"MUTANT\")\n"
		if sources[m.file] == "" {
			sources[m.file] = string(must(os.ReadFile(filepath.Join(home, m.file))))
		}
		if n := strings.Count(sources[m.file], m.old); n != 1 {
			t.Fatalf("the patch no longer applies: %s has %q %d times", m.file, m.old, n)
		}
		sources[m.file] = strings.Replace(sources[m.file], m.old, strings.ReplaceAll(m.new, "OFF", fmt.Sprintf("(mutant == %q)", m.name)), 1)
	}
	replace := map[string]string{}
	for name, source := range sources {
		patched := filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		replace[filepath.Join(home, name)] = patched
		check(os.WriteFile(patched, []byte(source), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-overlay", overlay, "-vet=off", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), program, "-test.failfast", "-test.run", "^"+test+"$")
			command.Env = append(os.Environ(), "MUTANT="+m.name, "LAKEDROP_SEED=1", "LAKEDROP_SEEDS=3000")
			output, err := command.CombinedOutput()
			// A panic would fail too, and prove nothing.
			lines := strings.Split(string(output), "\n")
			if err == nil || len(lines) < 3 || !strings.Contains(lines[1], "breaks an invariant") {
				t.Fatalf("the checker did not notice (%v):\n%s", err, output)
			}
			t.Log(lines[1], lines[2])
		})
	}
}
