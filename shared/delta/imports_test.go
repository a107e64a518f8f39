package delta

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheLogReachesNeitherTheConverterNorTheConfiguration(t *testing.T) {
	const shared = "github.com/lakedrop/lakedrop/shared/"
	reached := strings.Fields(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())))
	equal(t, "it reaches parquet", slices.Contains(reached, shared+"parquet"), true)
	for _, path := range reached {
		if strings.HasPrefix(path, shared+"convert") || path == shared+"config" {
			t.Errorf("it reaches %s", path)
		}
	}
}
