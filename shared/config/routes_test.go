package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// flows writes flows a, b, … one to a line, and marks the last as the faulty one.
func flows(bodies ...string) string {
	text := "flows:"
	for i, body := range bodies {
		text += fmt.Sprintf("\n  %c: {%s}", 'a'+i, body)
	}
	return text + " #!\n"
}

func TestRoutesThatAreRefused(t *testing.T) {
	const toLake = ", table: {url: 's3://lake/t'}"
	for _, r := range []refusal{
		{flows("source: {url: in}, archive: {url: in/done}" + toLake), "flows.a.archive.url", "own output"},
		{flows("source: {url: in}, archive: {url: in}" + toLake), "flows.a.archive.url", "own output"},
		{flows("source: {url: done/reject}, archive: {url: done}" + toLake), "flows.a.archive.url", "own output"},
		{flows("source: {url: in, filter_mode: files_only}, archive: {url: in/.done}" + toLake), "flows.a.archive.url", "own output"},
		{flows("source: {url: in}, table: {url: in/t}"), "flows.a.table.url", "own output"},
		{flows("source: {url: in, recursive: false}, table: {url: in}"), "flows.a.table.url", "own output"},
		{flows("source: {url: 's3a://b'}, copy: {url: 's3://b/out'}"), "flows.a.copy.url", "own output"},
		{flows("source: {url: 'az://c/in'}, copy: {url: 'abfss://c@x.dfs.core.windows.net/in/out'}"), "flows.a.copy.url", "own output"},
		{flows("source: {url: out/in}, copy: {url: out}"), "flows.a.copy.url", "own output"},
		{flows("source: {url: in, listing: {url: in/l}}" + toLake), "flows.a.source.listing.url", "own output"},
		{minimal + "work: in/w #!", "work", "own records"},
		{flows("source: {url: .}" + toLake), "flows.a.source.url", "such as ./landing"},
		{flows("source: {url: ., filter_mode: files_only}" + toLake), "flows.a.source.url", "default work area"},
		{flows("source: {url: x}, copy: {url: y}", "source: {url: y}, copy: {url: z/sub}", "source: {url: z}, copy: {url: x}"), "flows.c.copy.url", "a, b, c, a"},
		{flows("source: {url: x}, archive: {url: y}"+toLake, "source: {url: y/reject}, copy: {url: x}"), "flows.b.copy.url", "a, b, a"},
		{flows("source: {url: x}, table: {url: t}", "source: {url: t}, archive: {url: d}, copy: {url: y}"), "flows.b.source.url", "table of flow a"},
		{flows("source: {url: y}"+toLake, "source: {url: x}, copy: {url: y, temp_dir: work}"), "flows.b.copy.temp_dir", "unfinished"},
	} {
		r.check(t, t.TempDir())
	}
}

func TestRoutesThatAreAllowed(t *testing.T) {
	for _, text := range []string{
		flows("source: {url: in}, table: {url: in2}, archive: {url: .}"),
		flows("source: {url: in, recursive: false}, table: {url: in/t}, archive: {url: in}"),
		flows("source: {url: in}, table: {url: in/.t}, archive: {url: in/.done}"),
		flows(`source: {url: ., filter: '.*\.csv'}, table: {url: lake}, archive: {url: done}`),
		flows("source: {url: 's3://a/in'}, table: {url: 's3://b/in/t'}, archive: {url: 'gs://a/in/done'}"),
		flows("source: {url: x}, copy: {url: y}", "source: {url: y}, table: {url: t}, archive: {url: done}"),
		flows("source: {url: x}, copy: {url: t}", "table: {url: t, register: true}"),
		flows("source: {url: x}, copy: {url: y}", "source: {url: x}, table: {url: t}"),
	} {
		if _, err := Parse([]byte(text), t.TempDir()); err != nil {
			t.Errorf("%s%v", text, err)
		}
	}
}

func TestLinksHideNoOverlap(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "in"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("in", filepath.Join(dir, "link")); err != nil {
		t.Skip("no links here:", err)
	}
	refusal{flows("source: {url: in}, table: {url: link/new/t}"), "flows.a.table.url", "own output"}.check(t, dir)
}

func TestFlowsThatShareFiles(t *testing.T) {
	const full, names = ", filter_mode: full_path", ", filter_mode: files_only"
	for _, c := range []struct {
		a, b  string
		share bool
	}{
		{`in'`, `in'`, true},
		{`in'`, `in/sub'`, true},
		{`in'`, `in2'`, false},
		{`in'`, `in/.sub'`, false},
		{`in', recursive: false`, `in/sub'`, false},
		{`in', filter: '.*\.csv'`, `in/sub'`, false},
		{`in', filter: '.*\.csv'` + names, `in/sub'`, true},
		{`in', filter: '.*\.csv'`, `in', filter: '.*\.json'`, false},
		{`in', filter: 'orders_.*'`, `in', filter: 'customers_.*'`, false},
		{`in', filter: 'orders_.*'`, `in', filter: '.*\.csv'`, true},
		{`in', filter: '(?i)a\.csv'`, `in', filter: '[a-z]\.[b-z]+'`, true},
		{`in', filter: '^\d{4}$'`, `in', filter: '\d{5,}|[a-z]+'`, false},
		{`in', filter: '[.-9]'`, `in', filter: '[/-z]'`, true},
		{`in', filter: '/in/eu/.*'` + full, `in', filter: '/in/us/.*'` + full, false},
		{`in', filter: '/in/eu/.*'` + full, `in', filter: 's3a://b/in/.*'` + full, true},
		{`in', filter: '/in/eu/.*'` + full, `in/us'`, false},
		{`in', filter: '/in/eu/.*'` + full, `in/eu'`, true},
		{`in', filter: '.*/eu/x\.csv'` + full, `in', filter: 'x.*'` + names, true},
		{`in', filter: '.*\.csv'` + full, `in', filter: '.*\.json'` + names, false},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			text := flows("source: {url: 's3://b/"+pair[0]+"}, table: {url: t}, archive: {url: done}", "source: {url: 's3://b/"+pair[1]+"}, table: {url: u}")
			if c.share {
				refusal{text, "flows.b.source", "flow a can match the same file"}.check(t, ".")
			} else if _, err := Parse([]byte(text), "."); err != nil {
				t.Errorf("%s%v", text, err)
			}
		}
	}
}

func TestMatcher(t *testing.T) {
	const never = "_lakedrop_tmp/a.csv x/_nifitempdirectory/a.csv DR_TMP_DIR/a.csv _temporary/0/a.csv _SUCCESS a.filepart a.part x/A.TMP " +
		"a.csv._COPYING_ .lakedrop-1-a.csv x//a.csv /a.csv ./a.csv ../a.csv x/../a.csv x/ .. "
	for _, c := range []struct {
		mode          FilterMode
		filter        string
		flat          bool
		matches, rest string
	}{
		{DirectoriesAndFiles, `[^\.].*`, false, "a.csv x/y/a.csv _a.csv a..b a\nb part.csv", ".a.csv .x/a.csv x/.a"},
		{DirectoriesAndFiles, `.*\.csv`, false, "a.csv x.csv/a.csv", "x/a.csv a.csv.gz"},
		{DirectoriesAndFiles, `.*`, true, "a.csv .a", "x/a.csv"},
		{FilesOnly, `a|b\.csv`, false, "a x/b.csv .x/a", "ab xb.csv a/c"},
		{FilesOnly, `.*`, false, ".a", ""},
		{FullPath, `.*`, false, ".x/a", ""},
		{FullPath, `/\.data/in/x/.*`, false, "x/a x/y/a", "a y/x/a"},
		{FullPath, `s3://b/\.data/in/a`, false, "a", "x/a"},
		{FullPath, `s3a://b/.*/a`, false, "a x/a", "b"},
	} {
		matcher, err := (&Source{URL: "s3://b/.data/in", Recursive: !c.flat, Filter: c.filter, FilterMode: c.mode}).Matcher()
		if err != nil {
			t.Fatal(err)
		}
		for want, keys := range map[bool]string{true: c.matches, false: never + c.rest} {
			for key := range strings.SplitSeq(keys, " ") {
				equal(t, fmt.Sprintf("%s %s on %q", c.mode, c.filter, key), matcher.Matches(key), want)
			}
		}
		equal(t, c.filter+" skips the source", matcher.Skips(""), false)
		equal(t, c.filter+" skips x/_temporary/", matcher.Skips("x/_temporary/"), true)
		equal(t, c.filter+" skips .x/", matcher.Skips(".x/"), c.mode == DirectoriesAndFiles)
	}
}
