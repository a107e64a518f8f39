package functions_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lakedrop/lakedrop/"

// below reports whether a package is in one of some folders.
func below(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", module+folder+"/") })
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	handlers := []string{"functions/upload", "functions/deltalog", "functions/archive", "functions/list"}
	barred := map[string][]string{
		"shared":           {"functions", "local", "infra"},
		"shared/delta":     {"shared/convert", "shared/config"},
		"shared/database":  {"shared/ledger", "shared/convert"},
		"functions":        {"local", "infra"},
		"functions/target": handlers,
		"functions/inbox":  handlers,
	}
	for _, handler := range handlers {
		barred[handler] = handlers
	}
	for folder, others := range barred {
		met := false
		for line := range strings.Lines(string(out)) {
			names := strings.Fields(line)
			if !below(names[0], folder) {
				continue
			}
			met = met || slices.ContainsFunc(names[1:], func(name string) bool { return below(name, "shared") })
			if i := slices.IndexFunc(names[1:], func(name string) bool { return below(name, others...) }); i >= 0 {
				t.Errorf("%s reaches %s", names[0], names[1+i])
			}
		}
		if !met {
			t.Errorf("no package of %s was found", folder)
		}
	}
}
