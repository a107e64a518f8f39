package main

import (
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
