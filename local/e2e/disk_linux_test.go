package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func TestFullDiskLeavesTheSource(t *testing.T) {
	unshare := testenv.Tool(t, "unshare")
	for _, full := range []string{"lake", "archive", "work"} {
		t.Run(full, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toCustomers, toArchive)
			csv, good := customers(0, 5000, 2000)
			s.put("landing/a.csv", csv)
			must(t, os.Mkdir(s.root.URL(full), 0o755))

			// In a mount namespace of its own, the folder is a small disk, which then grows.
			script := `dir=$1 source=$2; shift 2
				mount -t tmpfs -o size=16k none "$dir" || exit
				"$@" run; echo "exit $?"; ls "$source"; find "$dir" -name '*.tmp' -o -name '*.parquet'
				mount -o remount,size=16m "$dir" && "$@" run >&2 && cp -a "$dir" "$dir.kept"`
			cmd := command([]string{unshare, "--map-root-user", "--mount", "sh", "-c", script, "sh", s.root.URL(full), s.root.URL("landing")}, s.commandLine()...)
			var stderr strings.Builder
			cmd.Stderr = &stderr
			out, err := cmd.Output()
			if len(out) == 0 && os.Getenv("CI") != "true" {
				t.Skipf("no mount namespace can be had: %s", &stderr)
			}
			contains(t, stderr.String(), "no space left on device")
			must(t, err)
			if !strings.HasSuffix(string(out), "exit 1\na.csv\n") {
				t.Fatalf("want exit 1, the source in place and nothing half written, got:\n%s", out)
			}
			must(t, os.Remove(s.root.URL(full)))
			must(t, os.Rename(s.root.URL(full+".kept"), s.root.URL(full)))
			equal(t, "rows", s.customers(), good...)
			equal(t, "files in landing and in the archive", []int{len(s.files("landing")), len(s.files("archive"))}, 0, 2)
		})
	}
}

func TestEverythingIsDurableBeforeTheSourceGoes(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.put("landing/a.csv", "id\n1\n")
	trace := filepath.Join(t.TempDir(), "trace")
	strace := []string{testenv.Tool(t, "strace"), "-f", "-y", "-o", trace, "-e", "signal=none", "-e", "trace=fsync,fdatasync,linkat,renameat,renameat2,unlinkat"}
	_, err := execute(command(slices.Concat(strace, s.commandLine()), "run"))
	must(t, err)
	data, err := os.ReadFile(trace)
	must(t, err)

	calls := strings.Split(strings.ReplaceAll(string(data), s.root.URL("")+"/", ""), "\n")
	find := func(from int, pattern string) int {
		at := slices.IndexFunc(calls[from:], regexp.MustCompile(pattern).MatchString)
		if at < 0 {
			t.Fatalf("after call %d there is no %s in:\n%s", from, pattern, strings.Join(calls, "\n"))
		}
		return from + at
	}
	calls = calls[:find(0, `(rename|unlink)at2?\([^"]*"landing/a\.csv"`)]
	synced := func(from int, name string) int { return find(from, `sync\(\d+<(`+name+`)>`) }
	for _, final := range []string{`lake/[^/"]+\.parquet`, `lake/_delta_log/0+\.json`, `archive/processed/[^"]+\.csv`} {
		link := `(?:link|rename)at2?\(.*"([^"]+)", .*"(` + final + `)"`
		at := find(0, link)
		names := regexp.MustCompile(link).FindStringSubmatch(calls[at])
		synced(0, regexp.QuoteMeta(names[1])+"|"+regexp.QuoteMeta(names[2]))
		synced(at, filepath.Dir(names[2]))
		// The folders are new, so their own names must be durable too.
		for dir := filepath.Dir(filepath.Dir(names[2])); dir != "."; dir = filepath.Dir(dir) {
			synced(0, dir)
		}
	}
}
