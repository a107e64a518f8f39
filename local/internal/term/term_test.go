package term

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%#v\nwant\n%#v", got, want)
	}
}

func TestEscapeLeavesOnlyText(t *testing.T) {
	expect(t, Escape(`plain "ü" \ 日本 `+"\uFFFD"), `plain "ü" \ 日本 `+"\uFFFD")
	expect(t, Escape("\x1b[2J\t\r\n\x00\x7f\u009b\u202e\u2028\xff"), `\x1b[2J\t\r\n\x00\x7f\u009b\u202e\u2028\xff`)
}

func TestPrintfEscapesEveryKindOfText(t *testing.T) {
	var out strings.Builder
	(&Printer{stream: &out, colour: true}).Printf("%s %s %v %s %d\n", "\n", ledger.ID("\r"), errors.New("\a"), Cell{"\x1b", Red}, 7)
	expect(t, out.String(), `\n \r \a `+"\x1b[31m"+`\x1b`+"\x1b[0m 7\n")
}

func TestJSONKeepsTheValueAndHoldsNoControl(t *testing.T) {
	const value = "<a>\x1b\x7f\u009b\u202eü"
	var out strings.Builder
	NewPrinter(&out).JSON(value)
	expect(t, out.String(), `"<a>\u001b\u007f\u009b\u202eü"`+"\n")
	var back string
	expect(t, json.Unmarshal([]byte(out.String()), &back), nil)
	expect(t, back, value)
}

func TestATableIsAlignedByDisplayWidth(t *testing.T) {
	var out strings.Builder
	NewPrinter(&out).Table([]Column{{Title: "A"}, {Title: "N", Right: true}, {Title: "B"}},
		[][]Cell{Cells("日本", "1", "x"), Cells("e\u0301", "100", ""), Cells("\n", "2", strings.Repeat("y", 61))})
	expect(t, out.String(), "A       N  B\n日本    1  x\ne\u0301     100\n\\n      2  "+strings.Repeat("y", 59)+"…\n")
}

func TestATableFitsATerminalByCuttingAndWrapping(t *testing.T) {
	var out strings.Builder
	p := &Printer{stream: &out, columns: 50}
	p.Table([]Column{{Title: "FILE", KeepEnd: true}, {Title: "REASON", Whole: true}},
		[][]Cell{Cells("a/long/way/down/to/orders.csv", "this reason is too long for one line, and is not cut")})
	expect(t, out.String(), "FILE              REASON\n…n/to/orders.csv  this reason is too long for one\n                  line, and is not cut\n")
}

func TestAmounts(t *testing.T) {
	expect(t, Number(1234567)+" "+Number(-100)+" "+Count(1, "row")+" "+Count(0, "row"), "1,234,567 -100 1 row 0 rows")
	expect(t, Bytes(999)+" "+Bytes(999_999)+" "+Bytes(12_340_000_000), "999 B 1.0 MB 12.3 GB")
	expect(t, Word("a/b.csv")+" "+Word("it's $x"), `a/b.csv 'it'\''s $x'`)
}

func TestFailuresAreGroupedByCause(t *testing.T) {
	var all []error
	for i := range 1000 {
		all = append(all, fmt.Errorf("file %d: %w", i, fs.ErrPermission))
	}
	inner := fmt.Errorf("flow a: %w", errors.Join(errors.New("one"), errors.New("name\nwith a break")))
	got := Failures(errors.Join(errors.Join(all...), inner))
	want := []string{"file 0: permission denied (and 999 more failures with the same cause)", "flow a: one; name\nwith a break"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	for i := range all {
		all[i] = fmt.Errorf("request %d failed", i)
	}
	got = Failures(errors.Join(all...))
	expect(t, len(got), shownFailures+1)
	expect(t, got[shownFailures], "and 990 other failures, which -v shows")
}

func TestThePlainLogRepeatsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := slog.New(NewPlainLog(NewPrinter(&out), false))
		log.Info("upload")
		log.Error("upload")
		for i := range 100 {
			log.Warn("late", "flow", "a", "error", i/2)
		}
		expect(t, out.String(), "warning: flow a: late: 0\nwarning: flow a: late: 1\nwarning: flow a: late: 2 (more of this kind are left out; -v shows them)\n")
		out.Reset()
		time.Sleep(repeatPeriod + time.Second)
		log.Warn("late", "flow", "a", "error", 0)
		slog.New(NewPlainLog(NewPrinter(&out), true)).Error("upload", "source", "s3://b/x", "error", "full")
		expect(t, out.String(), "warning: flow a: late: 0\nerror: upload failed, and will be tried again: s3://b/x: full\n")
	})
}

func TestProgress(t *testing.T) {
	file := ledger.File{Folder: "/in", Object: store.Object{Key: "a.csv", Size: 100e6}}
	report := func(columns int, work time.Duration) string {
		var out strings.Builder
		synctest.Test(t, func(*testing.T) {
			p := StartProgress(&Printer{stream: &out, columns: columns}, true)
			p.Read(file, 0)
			p.Read(file, 40e6)
			time.Sleep(work + time.Millisecond)
			p.Stop()
		})
		return out.String()
	}
	expect(t, report(80, 900*time.Millisecond), "")
	expect(t, report(0, 9*time.Second), "")
	expect(t, report(0, 10*time.Second), "a.csv: 40% of 100.0 MB, 4.0 MB/s, 15s left\n")
	const line = "a.csv: 40% of 100.0 MB, 40.0 MB/s, 2s left"
	expect(t, report(80, time.Second), "\r"+line+"\r\r"+strings.Repeat(" ", len(line))+"\r")
}
