package main

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

// halfWrite leaves a file open in the middle of the number 1250, and returns what finishes it.
func halfWrite(t *testing.T, path string) (finish func()) {
	t.Helper()
	putFile(t, path, "")
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteString("id,amount\n1,12")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	age(t, path, time.Hour)
	return func() {
		_, err := file.WriteString("50\n")
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFileThatIsStillOpenWaits(t *testing.T) {
	for _, settings := range []string{"", ", min_age: 0s", ", min_age: 1m"} {
		t.Chdir(t.TempDir())
		putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in"+settings+"}, table: {url: lake}, archive: {url: archive}}}")
		finish := halfWrite(t, "in/a.csv")
		out, notes := runHere(t, exitDone, "run")
		if wantText(t, notes, "a.csv is left for the next run", "open for writing"); out != "" {
			t.Errorf("run printed %s", out)
		}
		out, _ = runHere(t, exitDone, "status", "--check")
		wantText(t, out, "files are waiting", "its sender", "open for writing")
		if out, _ = runHere(t, exitDone, "list"); out != "" {
			t.Errorf("list has %s", out)
		}
		_, notes = runHere(t, exitFailed, "load", "in/a.csv", "--table", "other")
		wantText(t, notes, "open for writing")
		_, notes = runHere(t, exitUsage, "init", "in/a.csv", "-c", "other.yaml")
		wantText(t, notes, "open for writing")

		finish()
		age(t, "in/a.csv", 2*time.Minute)
		runHere(t, exitDone, "run")
		wantRows(t, "f", "1|1250")
	}
}

func TestAFileThatHasWaitedADayFailsTheCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in}, table: {url: lake}}, slow: {source: {url: in, min_age: 1d}, table: {url: slow}}}")
	halfWrite(t, "in/a.csv")
	age(t, "in/a.csv", 25*time.Hour)
	_, notes := runHere(t, exitFailed, "status", "--check", "--flow", "f")
	wantText(t, notes, "1 file waiting for over a day")
	runHere(t, exitDone, "status", "--check", "--flow", "slow")
}

func TestTimestampsDoNotPassAFileThatIsClosedWithoutAnotherWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in, tracking: timestamps}, table: {url: lake}}}")
	for i, name := range []string{"in/a.csv", "in/b.csv", "in/c.csv"} {
		putFile(t, name, fmt.Sprintf("id\n%d\n", i))
		age(t, name, time.Duration(5-i)*time.Hour)
	}
	writer, err := os.OpenFile("in/a.csv", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		runHere(t, exitDone, "run")
	}
	wantRows(t, "f", "1", "2")
	if out, _ := runHere(t, exitDone, "list"); out != "" {
		t.Errorf("files that have loaded are listed again: %s", out)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	runHere(t, exitDone, "run")
	wantRows(t, "f", "0", "1", "2")
}

func TestAMergeWaitsForAnOlderFileThatIsOpen(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", `flows:
  f:
    source: {url: in, pattern: '(?P<n>\d)\.csv'}
    table: {url: lake, mode: merge, keys: [id], order_by: n, columns: [{name: id, type: long}, {name: amount, type: long}, {name: n, type: long, from_path: n}]}`)
	finish := halfWrite(t, "in/1.csv")
	putFile(t, "in/2.csv", "id,amount\n2,7\n")
	runHere(t, exitDone, "run")
	finish()
	runHere(t, exitDone, "run")
	wantRows(t, "f", "1|1250|1", "2|7|2")
}

func TestAWatchTakesAFileOnceItIsClosed(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in}, table: {url: lake}, archive: {url: archive}}}")
	putFile(t, "in/first.csv", "id,amount\n0,0\n")
	w := startWatch(t, "--interval", "1h")
	w.await("first.csv: processed")
	finish := halfWrite(t, "in/a.csv")
	putFile(t, "in/later.csv", "id,amount\n2,7\n")
	w.await("later.csv: processed")
	finish()
	w.await("a.csv: processed")
	wantRows(t, "f", "0|0", "1|1250", "2|7")
}

func TestAFileThatIsStillOpenIsNoRejectOfRegister(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {table: {url: lake, register: true}}}")
	finish := halfWrite(t, "lake/a.parquet")
	runHere(t, exitDone, "run")
	finish()
	runHere(t, exitRejected, "run")
}
