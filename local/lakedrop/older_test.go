package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestACorrectionOfAnOlderDaysFileDoublesNoRow(t *testing.T) {
	day := func(n int) []string { return numbered(1000*n, 40, "5") }
	for name, mended := range map[string][]string{
		"one row is changed": append(day(1)[1:], "1000,6"),
		"rows are added":     append(day(1), numbered(1500, 10, "5")...),
		"all are changed":    numbered(1000, 40, "6"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, archived+"\n"+declared)
			for n := 1; n <= 3; n++ {
				d.drop("export.csv", csvText("id,amount", day(n)...), ledger.Processed)
			}
			d.follow(d.asked("export.csv", csvText("id,amount", mended...), question.Resend), "it corrects that file")
			// The correction is now the last file of the name, and the last day's an older one.
			last := append(day(3)[1:], "3000,7")
			d.follow(d.asked("export.csv", csvText("id,amount", last...), question.Resend), "it corrects that file")
			d.drop("export.csv", csvText("id,amount", day(4)...), ledger.Processed)
			d.command("dismiss", string(d.asked("export.csv", csvText("id,amount", day(1)...), question.Resend).ID))
			d.wantRows(slices.Concat(mended, day(2), last, day(4))...)
		})
	}
}

func TestWhatOlderFilesShareByChanceIsNotAsked(t *testing.T) {
	for name, rows := range map[string]func(day int) []string{
		"a row comes every other day": func(day int) []string {
			return []string{fmt.Sprintf("%d,2026-01-01", 100+day%2), fmt.Sprintf("%d,2026-01-01", 200+day)}
		},
		"the same shops come every other day": func(day int) []string {
			return numbered(100+100*(day%2), 5, fmt.Sprintf("2026-01-%02d", day))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, archived)
			for day := 1; day <= 5; day++ {
				d.drop("export.csv", csvText("id,day", rows(day)...), ledger.Processed)
			}
		})
	}
}

func TestAnOlderFileThatIsUndoneMayComeAgain(t *testing.T) {
	d := newDesk(t, archived)
	first := d.drop("export.csv", monday, ledger.Processed)
	d.drop("export.csv", tuesday, ledger.Processed)
	d.command("undo", string(first.ID))
	d.drop("export.csv", corrected, ledger.Processed)
	d.wantRows(rowsOf(tuesday, corrected)...)
}

func TestARebuildLeavesOutWhatTheNewTableHasACorrectionOf(t *testing.T) {
	d := newDesk(t, archived)
	d.drop("export.csv", tuesday, ledger.Processed)
	first := d.drop("export.csv", monday, ledger.Processed)
	d.drop("export.csv", "id,amount\n301,1\n", ledger.Processed)
	d.set("table: {url: rebuilt}")
	d.drop("export.csv", corrected, ledger.Processed)
	for range 2 {
		_, said := runHere(t, exitFailed, "reload", "--since", "1d")
		wantText(t, said, string(first.ID), "repeats its rows", "--force")
		d.wantRows(append(rowsOf(tuesday, corrected), "301,1")...)
	}
	d.command("reload", string(first.ID), "--force")
	d.wantRows(append(rowsOf(tuesday, monday, corrected), "301,1")...)
}

func TestACorrectionOfAnOlderChangeFileSetsNoValueBack(t *testing.T) {
	d := newDesk(t, archived+"\n"+declared)
	d.set("table: {mode: merge, keys: [id]}")
	first := numbered(100, 12, "5")
	for _, rows := range [][]string{first, {"100,6", "200,1"}, {"200,2"}, {"200,3"}, {"200,4"}} {
		d.drop("changes.csv", csvText("id,amount", rows...), ledger.Processed)
	}
	d.command("dismiss", string(d.asked("changes.csv", csvText("id,amount", append(first[:11:11], "111,7")...), question.OrderBy).ID))
	d.wantRows(append(first[1:], "100,6", "200,4")...)
	// A few values that go back are ordinary.
	d.drop("changes.csv", "id,amount\n200,1\n100,6\n", ledger.Processed)
}
