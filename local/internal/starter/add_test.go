package starter

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

func TestAnAddedFlowLeavesEveryByteOfTheFile(t *testing.T) {
	const alone = "# Paths.\nflows:\n  b:\n    source:\n      url: ./in/b  # why\n    table:\n      url: ./lake/b\n      columns:\n        - {name: id, type: long}\n"
	const flow = "a: {source: {url: ./in/a}, table: {url: ./lake/a}}"
	// The new flow is wanted at the |.
	for name, text := range map[string]string{
		"at the end":        "# mine\nflows: # all\n  " + flow + " # a\n|",
		"no last line end":  "flows:\n  " + flow + "|",
		"before other keys": "flows:\n# first\n  " + flow + "\n    # about a\n|\n# about work\nwork: ./w\n",
		"four spaces":       "---\nwork: ./w\nflows:\n    " + flow + "\n|...\n",
		"Notepad":           "\ufeffflows:\r\n  " + flow + "\r\n|work: ./w\r\n",
	} {
		before, after, _ := strings.Cut(text, "|")
		got, fits := spliced([]byte(before+after), []byte(alone))
		cfg, err := config.Parse(got, t.TempDir())
		if !fits || err != nil || len(cfg.Flows) != 2 || len(cfg.Flows["b"].Table.Columns) != 1 {
			t.Fatalf("%s: %v in\n%s", name, err, got)
		}
		all := string(got)
		if !strings.HasPrefix(all, before) || !strings.HasSuffix(all, after) || name == "Notepad" && strings.Count(all, "\n") != strings.Count(all, "\r\n") {
			t.Errorf("%s: got %q", name, all)
		}
	}
	if _, fits := spliced([]byte("flows: {"+flow+"}\n"), []byte(alone)); fits {
		t.Error("a flow was added below braces")
	}
}
