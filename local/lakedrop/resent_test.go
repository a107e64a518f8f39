package main

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestARejectThatIsSentAgainAfterTheNextDaysFileDoublesNoRow(t *testing.T) {
	t.Run("it had loaded in part", func(t *testing.T) {
		d := newDesk(t, archived+"\n"+declared)
		d.drop("export.csv", "id,amount\n101,10\n102,twenty\n103,30\n", ledger.Partial)
		d.drop("export.csv", tuesday, ledger.Processed)
		d.follow(d.asked("export.csv", monday, question.Resend), "it corrects that file")
		d.wantRows(rowsOf(monday, tuesday)...)
		d.wantOpen(0)
	})
	t.Run("it was a correction", func(t *testing.T) {
		d := newDesk(t, archived+"\n"+declared)
		d.drop("export.csv", monday, ledger.Processed)
		d.drop("export.csv", "id,amount\n101,ten\n102,twenty\n103,thirty\n", ledger.Reject)
		d.drop("export.csv", tuesday, ledger.Processed)
		d.follow(d.asked("export.csv", corrected, question.Resend), "it corrects that file")
		d.wantRows(rowsOf(corrected, tuesday)...)
	})
}

func TestAnOldPartialFileIsKnownWhenItIsMended(t *testing.T) {
	d := newDesk(t, archived+"\n"+declared)
	d.drop("export.csv", "id,amount\n101,10\n102,twenty\n103,30\n", ledger.Partial)
	for day := range 5 {
		d.drop("export.csv", csvText("id,amount", append(numbered(200+day*100, 4, "5"), "9,x")...), ledger.Partial)
	}
	if e := d.follow(d.asked("export.csv", monday, question.Resend), "it corrects that file")[0]; e.RowsRemoved != 2 {
		t.Errorf("the replay came to %+v", e)
	}
	d.wantOpen(5)
}

func TestAFileWithoutAGoodRowDoesNotBlockAMergeThatHasAReject(t *testing.T) {
	d := newDesk(t, archived+"\n"+declared)
	d.set("table: {mode: merge, keys: [id]}")
	d.drop("changes.csv", monday, ledger.Processed)
	d.drop("changes.csv", "id,amount\n101,11\n102,x\n", ledger.Reject)
	d.drop("changes.csv", "id,amount\n103,y\n", ledger.Reject)
}

func TestAFileThatWasOverwrittenWhileItWaitedIsNotAdvisedAReplay(t *testing.T) {
	d := newDesk(t, "table: {mode: merge, keys: [id], columns: [{name: id, type: long}, {name: day, type: date}]}\nreject: {threshold: 50%}")
	first := d.drop("a.csv", "id,day\nx,\n", ledger.Reject)
	d.write("in/b.csv", "id,day\n1,\n2,\n3,03/04/2026\n")
	d.command("run")
	d.write("in/b.csv", "id,day\n4,\n")
	d.command("dismiss", string(first.ID))
	out, _ := runHere(t, exitDone, "rejects")
	wantText(t, out, "b.csv: partial", "no longer kept", "today's values")
	if strings.Contains(out, "lakedrop replay") {
		t.Errorf("a replay is advised:\n%s", out)
	}
}
