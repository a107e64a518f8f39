package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// hasModules looks for the modules without paying for their import.
const hasModules = `from importlib.util import find_spec
raise SystemExit(not (find_spec("deltalake") and find_spec("pyarrow")))`

// runScript leaves without the interpreter's shutdown, in which the threads of pyarrow and
// delta-rs sometimes abort a script that has succeeded.
const runScript = `import os, sys, traceback
status = 0
try:
    exec(compile(sys.stdin.read(), "<script>", "exec"), {"__name__": "__main__"})
except BaseException as error:
    if not isinstance(error, SystemExit) or error.code:
        traceback.print_exc()
        status = 1
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)`

var findPython = sync.OnceValue(func() string {
	if named := os.Getenv("LAKEDROP_PYTHON"); named != "" {
		return named
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, "python3"))
		if err == nil && exec.Command(path, "-c", hasModules).Run() == nil {
			return path
		}
	}
	return ""
})

// Python runs a script's text, with args as sys.argv[1:], and returns what it printed. The test
// fails if the script does. A script closes the files that it writes: no exit handler runs.
//
// The interpreter is LAKEDROP_PYTHON, or the first python3 on PATH that has deltalake and pyarrow.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	python := findPython()
	if python == "" {
		missing(t, "no python3 on PATH has deltalake and pyarrow: install them, or set LAKEDROP_PYTHON")
	}
	var stderr bytes.Buffer
	cmd := exec.Command(python, append([]string{"-X", "utf8", "-c", runScript}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s%s", err, stdout, &stderr)
	}
	return stdout
}
