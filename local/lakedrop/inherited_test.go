package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestInitSaysWhatItsFlowInheritsThatRemovesRows(t *testing.T) {
	for defaults, want := range map[string]string{
		"mode: replace": "table.mode: replace", "mode: merge, keys: [id]": "table.keys", "resend: replace": "table.resend: replace", "skip_when: id = 1": "table.skip_when", "compact: true": "",
	} {
		t.Chdir(t.TempDir())
		putFile(t, "lakedrop.yaml", "defaults:\n  table: {"+defaults+"}\nflows:\n  a:\n    source: {url: in}\n    table: {url: a}\n")
		putFile(t, "b.csv", "id\n1\n")
		out, _ := runHere(t, exitDone, "init", "b.csv")
		if out = strings.Join(strings.Fields(out), " "); !strings.Contains(out, want) || strings.Contains(out, "inherits") != (want != "") {
			t.Errorf("under %s init says: %s", defaults, out)
		}
	}
}

func TestStatusOfATableSeesThatItsIcebergMetadataHasStopped(t *testing.T) {
	t.Chdir(t.TempDir())
	archivingFlow(t, "iceberg: true", "")
	loadOrders(t, 0)
	putFile(t, "more.csv", "id,note\n7,x\n")
	runHere(t, exitDone, "load", "more.csv", "--table", "lake")
	runHere(t, exitDone, "status", "--check", "--table", "lake")

	add := regexp.MustCompile(`\{"add".*`).FindString(fileText(t, logEntry(0)))
	putFile(t, logEntry(2), strings.Replace(add, `"path":"`, `"path":"file:///elsewhere/`, 1)+"\n")
	_, notes := runHere(t, exitFailed, "status", "--check", "--table", "lake")
	wantText(t, notes, "Iceberg metadata is behind")

	if err := os.RemoveAll("lake/_iceberg"); err != nil {
		t.Fatal(err)
	}
	runHere(t, exitDone, "status", "--check", "--table", "lake")
}
