package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Tofu returns a function that runs OpenTofu in a folder, with further variables, and returns what
// it printed. The providers come from the installed mirror, and it asks no registry.
func Tofu(t testing.TB, dir string, env ...string) func(args ...string) (string, error) {
	t.Helper()
	program, settings := Installed(t, "deploy/bin/tofu"), filepath.Join(t.TempDir(), "tofurc")
	text := fmt.Appendf(nil, "disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror { path = %q }\n}\n", Installed(t, "deploy/plugins"))
	if err := os.WriteFile(settings, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append([]string{"TF_CLI_CONFIG_FILE=" + settings, "TF_CLI_ARGS=-no-color", "HOME=" + filepath.Dir(settings)}, env...)
		printed, err := cmd.CombinedOutput()
		return string(printed), err
	}
}
