package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

func TestANewcomerGetsFromInitToRowsByTheMessages(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "orders.csv", "Order ID,Day,Amount\n1,03/04/2026,12.50\n2,04/05/2026,7\n")
	out, _ := runHere(t, exitDone, "init", "orders.csv")
	wantText(t, out, "date_order", "lakedrop run")

	out, notes := runHere(t, exitRejected, "run")
	wantText(t, out, "set format.date_order to dmy or mdy")
	putFile(t, "lakedrop.yaml", strings.Replace(fileText(t, "lakedrop.yaml"), "# date_order", "date_order", 1))
	advice, _ := runHere(t, exitDone, strings.Fields(regexp.MustCompile(`rejects \S+`).FindString(notes))...)
	runHere(t, exitDone, strings.Fields(regexp.MustCompile(`replay \S+`).FindString(advice))...)

	rows := testenv.Python(t, `from deltalake import DeltaTable
for row in DeltaTable("lake/orders").to_pyarrow_table().sort_by("order_id").to_pylist():
    print(row["order_id"], repr(row["day"]), row["amount"].normalize())`)
	if got, want := string(rows), "1 datetime.date(2026, 4, 3) 12.5\n2 datetime.date(2026, 5, 4) 7\n"; got != want {
		t.Errorf("delta-rs reads\n%swant\n%s", got, want)
	}
}

func TestNamesAndValuesStayTextInEveryCommand(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux allows such a name")
	}
	t.Chdir(t.TempDir())
	const name = "a\x1b]0;title\a\n\r\u009b2J\u202e${X}: \"q\"\xff.csv"
	putFile(t, name, "id,note\x1b[1m\n1,\x1b[2J\u009b\u202e\n")
	var printed strings.Builder
	run := func(code int, args ...string) {
		out, notes := runHere(t, code, args...)
		printed.WriteString(out + notes)
	}
	run(exitDone, "init", name, "--flow", "f")
	putFile(t, "landing/f/"+name+".csv", "id,\x1b[5m\n\x1b[31m,x\n")
	for _, flag := range []string{"--verbose=false", "--verbose", "--json", "--log-format=json"} {
		run(exitRejected, "check", "landing/f/"+name+".csv", flag)
		run(exitDone, "load", name, "--table", "t\x1b[1m", flag)
		run(exitDone, "show", "t\x1b[1m", flag)
		run(exitUsage, "load", name+"x", "--table", "t", flag)
		run(exitFailed, "load", name, "--table", name, flag)
	}
	run(exitRejected, "run")
	if left, _ := os.ReadDir("landing/f"); len(left) > 0 {
		t.Errorf("%q has not been archived", left[0].Name())
	}

	wantText(t, printed.String(), `a\x1b]0;title\a\n\r\u009b2J\u202e${X}: "q"\xff.csv`, `\x1b[2J\u009b\u202e`, `\u001b[2J\u009b\u202e`)
	for line := range strings.SplitSeq(printed.String(), "\n") {
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("a control character is printed in %q", line)
		}
	}
}

func TestManyFilesMakeAShortReportThatShowsTheRejectedOne(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows:\n  f:\n    source: {url: in}\n    table: {url: t, new_columns: ignore, columns: [{name: id, type: long}]}\n")
	for i := range 60 {
		putFile(t, fmt.Sprintf("in/%d.csv", i), fmt.Sprintf("id,extra\n%d,x\n", i))
	}
	putFile(t, "in/z.csv", "id\nx\n")
	out, _ := runHere(t, exitRejected, "run")
	wantText(t, out, "z.csv: reject", "and 41 more files", "61 files: 60 processed, 1 reject. 60 rows loaded, 1 rejected.")
	if lines, warnings := strings.Count(out, "\n"), strings.Count(out, "warning"); lines > 35 || warnings != 1 {
		t.Errorf("%d lines and %d warnings:\n%s", lines, warnings, out)
	}
}

func TestShowCountsAndHidesDeletedRows(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "a.csv", "id\n1\n2\n3\n")
	putFile(t, "b.csv", "id\n4\n5\n")
	runHere(t, exitDone, "load", "a.csv", "--table", "t")
	runHere(t, exitDone, "load", "b.csv", "--table", "t")

	// Another engine hides two rows of the first file, and names the second again without statistics.
	added := regexp.MustCompile(`"path":"[^"]+"|"size":\d+`)
	logEntry := func(version int) string { return fmt.Sprintf("t/_delta_log/%020d.json", version) }
	first := strings.Join(added.FindAllString(fileText(t, logEntry(0)), -1), ",")
	second := strings.Join(added.FindAllString(fileText(t, logEntry(1)), -1), ",")
	const rest = `"partitionValues":{},"modificationTime":1,"dataChange":true`
	putFile(t, logEntry(2), `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],"writerFeatures":["deletionVectors"]}}
{"remove":{`+first+`,"dataChange":true,"deletionTimestamp":1}}
{"add":{`+first+`,`+rest+`,"stats":"{\"numRecords\":3}","deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":1,"sizeInBytes":36,"cardinality":2}}}
{"add":{`+second+`,`+rest+"}}\n")

	out, _ := runHere(t, exitDone, "show", "t", "--json")
	wantText(t, out, `"rows":3,"files":2`, `"first_rows":[["4"],["5"]]`, "1 file with a deletion vector")
}

func TestAnUnwritableStdoutIsAFailure(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "a.csv", "id\n1\n")
	readOnly, err := os.Open("a.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	var notes strings.Builder
	if code := execute(t.Context(), []string{"load", "a.csv", "--table", "t", "--json"}, readOnly, &notes); code != exitFailed {
		t.Errorf("exit code %d: %s", code, &notes)
	}
}

func TestCommandsWorkOnABucket(t *testing.T) {
	server := testenv.MinIO(t)
	t.Chdir(t.TempDir())
	bucket, err := store.NewResolver(openers(), nil).Folder(t.Context(), server.URL(""))
	if err == nil {
		err = bucket.Put(t.Context(), "in/orders.csv", []byte("id\n1\n2\n"), store.Condition{})
	}
	if err != nil {
		t.Fatal(err)
	}
	settings := "work: %s\nflows:\n  f:\n    source: {url: %s}\n    table: {url: %s}\n    archive: {url: %s}\n"
	putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, server.URL("work"), server.URL("in"), server.URL("t"), server.URL("done")))
	out, _ := runHere(t, exitDone, "doctor")
	wantText(t, out, "can list, read, delete", "no table yet; can list, read, write, put-if-absent, delete")
	runHere(t, exitDone, "check", server.URL("in/orders.csv"))
	for object, err := range bucket.List(t.Context(), store.ListOptions{Recursive: true}) {
		if err != nil || object.Key != "in/orders.csv" {
			t.Errorf("doctor or check has left %q (%v)", object.Key, err)
		}
	}

	_, notes := runHere(t, exitUsage, "load", server.URL("in/order.csv"), "--table", server.URL("t"))
	wantText(t, notes, "did you mean "+server.URL("in/orders.csv"))
	runHere(t, exitDone, "load", server.URL("in/orders.csv"), "--table", server.URL("t"))
	out, _ = runHere(t, exitDone, "show", "f", "--json")
	var shown struct{ Rows int }
	if err := json.Unmarshal([]byte(out), &shown); err != nil || shown.Rows != 2 {
		t.Errorf("show prints %s (%v)", out, err)
	}
	runHere(t, exitDone, "init", server.URL("in/orders.csv"), "-c", filepath.Join("new", "lakedrop.yaml"))
	wantText(t, fileText(t, "new/landing/orders/orders.csv"), "id\n1\n2\n")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
	out, notes = runHere(t, exitFailed, "doctor")
	wantText(t, out, "fix: check the AWS credentials", "4 problems")
	if strings.Contains(out+notes, "not-the-secret") {
		t.Errorf("the secret is shown:\n%s%s", out, notes)
	}
}

func TestDoctorLeavesNothingOnServersWithFolders(t *testing.T) {
	sshd, lake := testenv.SSHD(t), testenv.ADLSSimulation(t)
	t.Chdir(t.TempDir())
	putFile(t, filepath.Join(sshd.Dir, "in", "a.csv"), "id\n1\n")
	// JSON is YAML too.
	var stores []map[string]string
	for _, s := range []store.Settings{sshd.Settings(), lake.Settings()} {
		entry := map[string]string{"url": s.URL, "endpoint": s.Endpoint, "profile": s.Profile, "key_file": s.KeyFile, "known_hosts": s.KnownHosts}
		maps.DeleteFunc(entry, func(_, value string) bool { return value == "" })
		stores = append(stores, entry)
	}
	storesText, err := json.Marshal(stores)
	if err != nil {
		t.Fatal(err)
	}
	settings := "stores: %s\nflows:\n  f:\n    source: {url: %q}\n    table: {url: %q}\n    archive: {url: %q}\n"
	putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, storesText, sshd.URL("in"), lake.URL("deep/t"), sshd.URL("done/f")))
	out, _ := runHere(t, exitDone, "doctor")
	wantText(t, out, "can list, read, delete")

	if left, _ := filepath.Glob(filepath.Join(sshd.Dir, "*", "*")); len(left) != 1 {
		t.Errorf("the SFTP server has %q", left)
	}
	root, err := store.NewResolver(openers(), []store.Settings{lake.Settings()}).Folder(t.Context(), lake.URL(""))
	if err != nil {
		t.Fatal(err)
	}
	for object, err := range root.List(t.Context(), store.ListOptions{}) {
		t.Errorf("ADLS has %q (%v)", object.Key, err)
	}
}
