package convert_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/store"
)

// inFolder writes pairs of a name and its content to a new folder.
func inFolder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// made gives what a tool prints, or else the file out that it leaves.
func made(t *testing.T, dir, tool string, args ...string) []byte {
	t.Helper()
	var said bytes.Buffer
	cmd := exec.Command(testenv.Tool(t, tool), args...)
	cmd.Dir, cmd.Stderr = dir, &said
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", tool, args, err, &said)
	}
	if out := filepath.Join(dir, "out.zip"); len(printed) == 0 && tool == "zip" {
		defer func() { _ = os.Remove(out) }()
		return loadtest.Must(os.ReadFile(out))
	}
	return printed
}

func zipOf(method uint16, files ...string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		loadtest.Must(io.WriteString(loadtest.Must(w.CreateHeader(&zip.FileHeader{Name: files[i], Method: method})), files[i+1]))
	}
	loadtest.Must(0, w.Close())
	return packed.Bytes()
}

func tarOf(files ...string) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		loadtest.Must(0, w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		loadtest.Must(io.WriteString(w, files[i+1]))
	}
	loadtest.Must(0, w.Close())
	return packed.Bytes()
}

func gzipOf(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	loadtest.Must(w.Write(data))
	loadtest.Must(0, w.Close())
	return packed.Bytes()
}

func archiveJob(t *testing.T, data []byte, members, columns string) convert.Job {
	t.Helper()
	job := loadtest.Job(t, "in.bin", data, columns)
	job.Format.Members = members
	return job
}

// refused fails unless the job is refused for that reason, and leaves no file.
func refused(t *testing.T, job convert.Job, reason string) {
	t.Helper()
	load := loadtest.Run(t, job)
	load.Expect("refused: " + reason)
	for object := range load.Out.List(t.Context(), store.ListOptions{Recursive: true}) {
		t.Errorf("the refusal left %s", object.Key)
	}
}

func TestArchivesOfOtherTools(t *testing.T) {
	dir := inFolder(t,
		"day/a.csv", "id,name\n1,Zoë\n", "day/b é.csv.gz", string(gzipOf([]byte("name;id\nb;2\n"))), "day/c.jsonl", `{"id":3,"name":"c"}`,
		"README.txt", "Our export.\n", ".hidden.csv", "id\n9\n", "__MACOSX/day/a.csv", "id\n9\n", "day/._a.csv", "\x00\x05")
	files := []string{"day/a.csv", "day/b é.csv.gz", "day/c.jsonl", "README.txt", ".hidden.csv", "__MACOSX", "day/._a.csv"}
	for _, command := range []string{
		"zip -qr out.zip", "zip -qr -fz out.zip", "zip -qr -0 out.zip", "zip -qr -", "zip -qr -Z bzip2 out.zip",
		"tar cf -", "tar czf -", "tar --format=pax -cf -", "tar --format=ustar --transform=s,^,./, -cf -",
	} {
		words := append(strings.Fields(command), files...)
		job := archiveJob(t, made(t, dir, words[0], words[1:]...), `.*\.(csv|csv\.gz|jsonl)`, "id:long,name:string,_source_file:string,_source_line:long,_loaded_at:timestamp")
		job.Settings.Lineage = true
		t.Run(command, func(t *testing.T) {
			loadtest.Run(t, job).Expect("1|Zoë|in.bin!/day/a.csv|2|*", "2|b|in.bin!/day/b é.csv.gz|2|*", "3|c|in.bin!/day/c.jsonl|1|*")
		})
	}
	refused(t, archiveJob(t, made(t, dir, "zip", "-q", "-P", "secret", "out.zip", "day/a.csv"), ".*", ""), `member "day/a.csv": the zip archive has a password*`)
}

func TestAFlowTakesArchivesOnlyWhenTold(t *testing.T) {
	for _, data := range [][]byte{zipOf(zip.Deflate, "a.csv", "id\n1\n"), gzipOf(tarOf("a.csv", "id\n1\n"))} {
		job := archiveJob(t, data, "", "")
		refused(t, job, "the file is a * archive: set format.members*")
		job.Format.Containers = true
		loadtest.Run(t, job).Expect("1")
	}
	loadtest.Run(t, archiveJob(t, []byte("id\n1\n"), ".*", "")).Expect("1")
}

func TestTypesHoldTheValuesOfAllMembers(t *testing.T) {
	data := tarOf("a.csv", "n,day,code,late\n1,2026-01-01,1,\n", "b.csv", "N,Day,Code,Late,extra\n1.5,2026-01-02 10:00,x,7,1\n")
	load := loadtest.Run(t, archiveJob(t, data, ".*", ""))
	if want := "n:decimal(38,6),day:timestamp,code:string,late:long,extra:long"; load.Columns() != want {
		t.Errorf("got %s, want %s", load.Columns(), want)
	}
	load.Expect("1.000000|2026-01-01*|1|∅|∅", "1.500000|2026-01-02*|x|7|1", `warning: member "a.csv": columns missing *"extra"`)

	job := archiveJob(t, data, ".*", "code:string")
	job.Settings.NewColumns = config.AddNewColumns
	if load, want := loadtest.Run(t, job), "code:string,n:decimal(38,6),day:timestamp,late:long,extra:long"; load.Columns() != want || load.RowsRead != 2 {
		t.Errorf("got %s, want %s", load.Columns(), want)
	}
	inference := loadtest.Must(convert.Infer(t.Context(), job.File, job.Name, job.Format, nil))
	if !inference.Archive || len(inference.Columns) != 5 || inference.Columns[0].Field.Type.String() != "decimal(38,6)" {
		t.Errorf("inferred %+v", inference)
	}
}

func TestRejectedRowsKeepTheirMember(t *testing.T) {
	data := zipOf(zip.Deflate, "skip.csv", "id\n1,5\n7\n", "a.csv", "id\n1\nNA\n", "b.csv", "id\nNA\n2\n")
	first := loadtest.Run(t, archiveJob(t, data, `[ab]\.csv`, "id:long"))
	if r := first.Rejects; len(r) != 2 || r[0].Member != "a.csv" || r[0].Line != 3 || r[1].Member != "b.csv" || r[1].Line != 2 || first.RowsRead != 4 {
		t.Fatalf("rejected %+v of %d", r, first.RowsRead)
	}
	// A replay finds the same rows, also when more members are taken.
	again := archiveJob(t, data, ".*", "id:string")
	again.Format.Delimiter, again.Only = ";", new(convert.RowSet)
	loadtest.Must(0, again.Only.UnmarshalText(loadtest.Must(first.Rejected.MarshalText())))
	loadtest.Run(t, again).Expect("NA", "NA")
}

func TestAParquetMemberIsRewritten(t *testing.T) {
	parquet := string(loadtest.Run(t, loadtest.Job(t, "a.csv", []byte("id\n1\n"), "")).Bytes(0))
	loadtest.Run(t, archiveJob(t, tarOf("a.parquet", parquet, "b.parquet", parquet), ".*", "id:long")).Expect("1", "1")
}

func TestLargeZipsAreReadInRangesOrSpooled(t *testing.T) {
	var rows strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&rows, "%d,%050d\n", i, i)
	}
	plain := zipOf(zip.Store, "a.csv", "id,text\n"+rows.String(), "b.csv", "id,text\n-1,x\n")
	t.Setenv("TMPDIR", t.TempDir())
	for _, data := range [][]byte{plain, gzipOf(plain)} {
		load := loadtest.Run(t, archiveJob(t, data, ".*", "id:long,text:string"))
		if got := load.Rows(); len(got) != 200_001 || got[199_999] != fmt.Sprintf("199999|%050d", 199_999) || load.Hash == "" {
			t.Errorf("got %d rows, and the hash %q: %s", len(got), load.Hash, load.Refusal)
		}
	}
	if left := loadtest.Must(os.ReadDir(os.TempDir())); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestDamagedGzipIsNotBlamedOnTheSettings(t *testing.T) {
	var stored bytes.Buffer
	w := loadtest.Must(gzip.NewWriterLevel(&stored, gzip.NoCompression))
	loadtest.Must(w.Write([]byte("id,name\n1,first\n" + strings.Repeat("2,other\n", 500_000))))
	loadtest.Must(0, w.Close())
	for reason, data := range map[string][]byte{
		"the gzip data has a wrong checksum":           bytes.Replace(stored.Bytes(), []byte("first"), []byte("f\xe9rst"), 1),
		"other bytes follow the end of the gzip data,": append(gzipOf([]byte("id,name\n1,a\n")), '\n'),
	} {
		refused(t, archiveJob(t, data, ".*", "id:long,name:string"), reason+"*")
	}
}

func TestABadArchiveIsRefusedWhole(t *testing.T) {
	const good = "id\n1\n"
	changed := func(data []byte, from, to string) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) }
	two, stored := tarOf("a.csv", good, "b.csv", "id\n77\n"), zipOf(zip.Store, "a.csv", good, "b.csv", "id\n77\n")
	var many []string
	for i := range 10_001 {
		many = append(many, fmt.Sprint(i, ".txt"), "")
	}
	var link bytes.Buffer
	w := tar.NewWriter(&link)
	loadtest.Must(0, w.WriteHeader(&tar.Header{Name: "a.csv", Typeflag: tar.TypeSymlink, Linkname: "b.csv"}))
	loadtest.Must(0, w.Close())
	for name, c := range map[string]struct {
		data   []byte
		reason string
	}{
		"a changed value":           {changed(stored, "77", "78"), `member "b.csv": the zip archive is damaged (a wrong checksum)*`},
		"damage that is bad text":   {changed(stored, "id\n77", "\xff\xff\n77"), `member "b.csv": the zip archive is damaged (a wrong checksum)*`},
		"a cut zip":                 {stored[:len(stored)-30], "the zip archive is damaged or cut short*"},
		"a tar cut in a member":     {two[:1536+4], `member "b.csv": the tar archive is cut short*`},
		"a tar cut between members": {two[:1024], "the tar archive is cut short*"},
		"a damaged tar header":      {changed(two, "b.csv", "c.csv"), "the tar archive is damaged*"},
		"a cut tar.gz":              {gzipOf(two)[:len(gzipOf(two))-3], "*gzip data is cut short*"},
		"two tars":                  {append(bytes.Clone(two), two...), "the file goes on after the end of its tar archive*"},
		"two zips":                  {append(zipOf(zip.Store, "c.csv", good), stored...), "the zip archive starts with a member that it does not list*"},
		"one name twice":            {tarOf("a.csv", good, "./a.csv", good), `the archive has two members named "a.csv"*`},
		"a link":                    {link.Bytes(), `member "a.csv" is a link*`},
		"an inner archive":          {zipOf(zip.Store, "a.csv", string(stored)), `member "a.csv": the file is a zip archive, and archives do not nest*`},
		"another table":             {tarOf("a.csv", good, "b.csv", "x,y\n1,2\n"), `member "b.csv": the file has none of the table's columns*`},
		"no match":                  {tarOf("a.txt", good), `format.members matches the whole name of no member; the archive has "a.txt"`},
		"no files":                  {zipOf(zip.Store), "the archive has no files*"},
		"too many in a zip":         {zipOf(zip.Store, many...), "the archive is past the limit of 10000 members*"},
		"too many in a tar":         {tarOf(many...), "the archive is past the limit of 10000 members*"},
	} {
		t.Run(name, func(t *testing.T) { refused(t, archiveJob(t, c.data, `.*\.csv`, "id:long"), c.reason) })
	}
}

func TestAMembersNameIsOnlyText(t *testing.T) {
	job := archiveJob(t, zipOf(zip.Deflate, "../../a.csv", "id\n1\n", `\abs\b.csv`, "id\n2\n", "caf\x82.csv", "id\n3\n"), ".*", "")
	job.Settings.Lineage = true
	loadtest.Run(t, job).Expect("1|in.bin!/../../a.csv|*", "2|in.bin!//abs/b.csv|*", "3|in.bin!/café.csv|*")
}

func TestAnArchivePastTheLimitIsRefusedUnread(t *testing.T) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	loadtest.Must(w.CreateRaw(&zip.FileHeader{Name: "a.csv", Method: zip.Deflate, UncompressedSize64: 2 << 30}))
	loadtest.Must(0, w.Close())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	refused(t, archiveJob(t, packed.Bytes(), ".*", ""), "the file is past the limit on unpacked size*")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 {
		t.Errorf("the refusal allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestADataMemberIsTakenInAnyCase(t *testing.T) {
	data := tarOf("a.csv", "id\n1\n", "B.CSV", "id\n2\n", "README.TXT", "Not data.\n")
	loadtest.Run(t, archiveJob(t, data, `.*\.(csv|txt)`, "")).Expect("1", "2")
	loadtest.Run(t, archiveJob(t, data, `(?-i).*\.csv`, "")).Expect("1")
}

func TestEachMemberIsReadInItsOwnWay(t *testing.T) {
	data := tarOf("uk.csv", "day,n\n03/04/2026,1.5\n25/04/2026,x\n", "us.csv", "day;n\n03/04/2026;2,5\n04/25/2026;1.000\n")
	loadtest.Run(t, archiveJob(t, data, ".*", "day:date,n:double")).Expect("2026-04-03|1.5", "2026-03-04|2.5", "2026-04-25|1000", "line 3: n: *")
}

func TestMembersBringAndLackColumnsAsFilesDo(t *testing.T) {
	first := loadtest.Run(t, archiveJob(t, tarOf("a.csv", "id,n\n1,2\n"), ".*", ""))
	into := func(members ...string) loadtest.Load {
		job := archiveJob(t, tarOf(members...), ".*", "id:long,n:long")
		job.Layout, job.Decided = &first.Layout, nil
		return loadtest.Run(t, job)
	}
	into("a.csv", "id,n\n1,2\n", "b.jsonl", `{"id":3,"n":4,"late":true}`).Expect("1|2|∅", "3|4|true", `warning: member "b.jsonl": new columns*`, `warning: member "a.csv": columns missing*`)
	if got := into("a.csv", "id,n\n1,2\n", "b.csv", "id\n3\n"); got.Question == nil || !strings.HasPrefix(got.Refusal, `member "b.csv": the file lacks columns ("n")`) {
		t.Errorf("got %s", got.Outcome())
	}
}
