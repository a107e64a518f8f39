package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const (
	monday    = "id,amount\n101,10\n102,20\n103,30\n"
	corrected = "id,amount\n101,10\n102,25\n103,30\n"
	tuesday   = "id,amount\n201,40\n202,50\n"
	declared  = "table: {columns: [{name: id, type: long}, {name: amount, type: long}]}"
)

func rowsOf(files ...string) (rows []string) {
	for _, text := range files {
		rows = append(rows, strings.Fields(text)[1:]...)
	}
	return rows
}

func gzipped(text, comment string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Comment = comment
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// sealed gives other bytes each time.
func sealed(text string) string {
	var message bytes.Buffer
	w, _ := openpgp.SymmetricallyEncrypt(&message, []byte("sesame"), nil, nil)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return message.String()
}

func zipped(comment string, members ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i, text := range members {
		member, _ := w.Create(fmt.Sprint(i, ".csv"))
		_, _ = member.Write([]byte(text))
	}
	_ = w.SetComment(comment)
	_ = w.Close()
	return packed.String()
}

func TestEachAnswerAboutACorrectedFile(t *testing.T) {
	for answer, want := range map[string][]string{
		"it corrects that file":            rowsOf(corrected),
		"each file always takes the place": rowsOf(corrected),
		"its rows are new":                 rowsOf(monday, corrected),
		"files of one name always bring":   rowsOf(monday, corrected),
		"only its other rows are new":      rowsOf(monday),
		"the table is right":               rowsOf(monday),
	} {
		for _, keys := range []string{archived, "{}"} {
			t.Run(answer, func(t *testing.T) {
				d := newDesk(t, keys)
				d.drop("a.csv", monday, ledger.Processed)
				d.follow(d.asked("a.csv", corrected, question.Resend), answer)
				d.wantRows(want...)
				d.wantOpen(0)
			})
		}
	}
}

func TestWhatCountsAsRepeating(t *testing.T) {
	many := numbered(1000, 300, "5")
	for name, files := range map[string][2]string{
		"every value is corrected":     {monday, "id,amount\n101,11\n102,21\n103,31\n"},
		"also where ids start at 1":    {"id,amount\n1,10\n2,20\n", "id,amount\n1,11\n2,21\n3,31\n"},
		"one row of many":              {csvText("id,amount", many...), csvText("id,amount", append(numbered(2000, 300, "5"), many[299])...)},
		"saved again with CRLF":        {monday, strings.ReplaceAll(monday, "\n", "\r\n")},
		"with another column":          {"kind,amount\na,1\na,2\n", "kind,amount,note\na,1,x\na,2,y\n"},
		"with its columns moved":       {monday, "amount;id\n10;101\n"},
		"numbered, and exported later": {"n,kind,at\n1,a,2026-01-01\n2,a,2026-01-01\n", "n,kind,at\n1,a,2026-01-02\n2,a,2026-01-02\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "table: {lineage: true}")
			d.drop("a.csv", files[0], ledger.Processed)
			d.asked("a.csv", files[1], question.Resend)
		})
	}
}

func TestAMendedPartialFile(t *testing.T) {
	d := newDesk(t, archived+"\n"+declared)
	partial := d.drop("a.csv", "id,amount\n101,10\n102,twenty\n103,30\n", ledger.Partial)
	e := d.asked("a.csv", monday, question.Resend)
	d.wantOpen(2)
	if e = d.follow(e, "it corrects that file")[0]; e.RowsRemoved != 2 {
		t.Errorf("the replay came to %+v", e)
	}
	d.wantRows(rowsOf(monday)...)
	d.wantOpen(0)
	d.set("table: {columns: [{name: id, type: long}, {name: amount, type: long}]}\nformat: {null_values: [twenty]}")
	if e := d.command("replay", string(partial.ID))[0]; e.Outcome != ledger.Skipped {
		t.Errorf("the rest of the replaced file came to %+v", e)
	}
	d.wantRows(rowsOf(monday)...)
}

func TestOnlyTheRepeatedFileIsReplaced(t *testing.T) {
	d := newDesk(t, archived)
	d.drop("export.csv", tuesday, ledger.Processed)
	first := d.drop("export.csv", monday, ledger.Processed)
	e := d.asked("export.csv", corrected, question.Resend)
	if strings.Contains(e.Reason, "table.resend: replace") {
		t.Errorf("the flow is advised to remove every file of the name: %s", e.Reason)
	}
	d.drop("export.csv", "id,amount\n301,1\n", ledger.Processed)
	runHere(t, exitDone, "compact", "f")
	d.follow(e, "it corrects that file")
	all := append(rowsOf(tuesday, corrected), "301,1")
	d.wantRows(all...)

	// The next correction is of the last file that came, though another has loaded after it.
	d.command("dismiss", string(d.asked("export.csv", "id,amount\n301,2\n", question.Resend).ID))
	d.command("dismiss", string(d.asked("old.csv", monday, question.Duplicates).ID))
	d.command("dismiss", string(d.asked("export.csv", monday, question.Resend).ID))
	runHere(t, exitFailed, "undo", string(first.ID))
	d.command("reload", "--since", "1d")
	d.wantRows(all...)

	d.set("table: {url: rebuilt}")
	d.command("reload", "--since", "1d")
	d.wantRows(all...)
	d.set("table: {url: lake}")
	d.command("undo", string(e.ID))
	d.wantRows(append(rowsOf(tuesday, monday), "301,1")...)
	d.drop("export.csv", monday, ledger.Duplicate)
}

func TestAnOldAnswerTakesOutNoNewerCorrection(t *testing.T) {
	d, newest := newDesk(t, archived), strings.Replace(corrected, "25", "27", 1)
	d.drop("a.csv", monday, ledger.Processed)
	first := d.asked("a.csv", corrected, question.Resend)
	d.follow(d.asked("a.csv", newest, question.Resend), "it corrects that file")
	again := d.command("replay", string(first.ID), "--resend", "replace")[0]
	d.wantAsked(again, question.Resend)
	wantText(t, again.Reason, "came after this one")
	d.wantRows(rowsOf(newest)...)
	d.follow(again, "it corrects that file")
	d.wantRows(rowsOf(corrected)...)
}

func TestAShortCorrectionSaysWhatItRemoves(t *testing.T) {
	d := newDesk(t, archived)
	d.drop("a.csv", csvText("id,amount", numbered(100, 30, "1")...), ledger.Processed)
	e := d.asked("a.csv", "id,amount\n100,2\n", question.Resend)
	e = d.command("replay", string(e.ID), "--resend", "replace")[0]
	d.wantAsked(e, question.MaxShrink)
	d.follow(e, "it is whole")
	d.wantRows("100,2")
}

func TestRowsAreComparedWhereverTheyStillAre(t *testing.T) {
	for name, c := range map[string]struct {
		keys    string
		compact bool
		want    ledger.Outcome
	}{"in the archive": {archived, false, ledger.Processed}, "in a joined file": {"{}", true, ledger.Processed}, "nowhere": {"{}", false, ledger.Reject}} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, c.keys)
			d.drop("b.csv", "id,amount\n9,9\n", ledger.Processed)
			d.drop("a.csv", monday, ledger.Processed)
			written, err := os.ReadDir("lake")
			if d.must(err); c.compact {
				runHere(t, exitDone, "compact", "f")
			}
			for _, file := range written {
				if !file.IsDir() {
					d.must(os.Remove("lake/" + file.Name()))
				}
			}
			d.command("dismiss", string(d.drop("a.csv", corrected, ledger.Reject).ID))
			d.drop("a.csv", tuesday, c.want)
		})
	}
}

func TestEachAnswerAboutACopy(t *testing.T) {
	for answer, want := range map[string][]string{
		"it is a copy": rowsOf(monday), "equal files are always copies": rowsOf(monday),
		"its rows are new": rowsOf(monday, monday), "equal files under different names": rowsOf(monday, monday),
	} {
		t.Run(answer, func(t *testing.T) {
			d := newDesk(t, archived)
			d.drop("a.csv", monday, ledger.Processed)
			d.follow(d.asked("a (1).csv", monday, question.Duplicates), answer)
			d.wantRows(want...)
			d.wantOpen(0)
		})
	}
}

func TestOfCopiesThatWaitTogetherTheOlderLoads(t *testing.T) {
	d := newDesk(t, declared)
	for _, name := range []string{"c.csv", "a.csv", "b.csv"} {
		d.write("in/"+name, monday)
	}
	entries := d.command("run")
	d.wantAsked(entries[0], question.Duplicates)
	d.wantAsked(entries[1], question.Duplicates)
	d.wantRows(rowsOf(monday)...)
	// A correction under the copy's name is one of the file that loaded.
	d.follow(d.asked("b.csv", corrected, question.Resend), "it corrects that file")
	d.wantRows(rowsOf(corrected)...)
}

func TestEqualFilesThatAreNoCopies(t *testing.T) {
	d := newDesk(t, "table: {columns: [{name: id, type: long}, {name: amount, type: long}, {name: shop, type: string, from_path: shop}]}")
	d.drop("shop=x/a.csv", monday, ledger.Processed)
	d.drop("shop=y/a.csv", monday, ledger.Processed)
	d.drop("shop=y/b.csv", "id,amount\n", ledger.Processed)
	d.drop("shop=y/c.csv", "id,amount\n", ledger.Processed)
	d.asked("shop=y/d.csv", monday, question.Duplicates)
}

func TestTheSameContentPackedAfreshIsADuplicate(t *testing.T) {
	for _, keys := range []string{"{}", "table: {resend: add}", "table: {mode: replace}", "table: {mode: merge, keys: [id]}"} {
		d := newDesk(t, keys)
		d.set("format: {members: '.*'}")
		d.drop("a.csv.gz", gzipped(monday, "first"), ledger.Processed)
		d.drop("a.csv.gz", gzipped(monday, "second"), ledger.Duplicate)
		d.wantRows(rowsOf(monday)...)
		d.drop("b.zip", zipped("first", tuesday, "id,amount\n7,7\n"), ledger.Processed)
		d.drop("b.zip", zipped("second", "id,amount\n7,7\n", tuesday), ledger.Duplicate)
	}
	d := newDesk(t, "format: {decrypt: {passphrase: sesame}}")
	d.drop("sealed.csv.gpg", sealed(tuesday), ledger.Processed)
	d.drop("sealed.csv.gpg", sealed(tuesday), ledger.Duplicate)
	d = newDesk(t, "{}")
	d.drop("a.csv", monday, ledger.Processed)
	d.asked("a.csv.gz", gzipped(monday, ""), question.Duplicates)
	d.set("table: {duplicates: any_name}")
	d.drop("b.csv", monday, ledger.Duplicate)
}

func TestFilesThatOnlyTheirNumbersTieTogetherAreAskedOnce(t *testing.T) {
	d := newDesk(t, archived)
	d.drop("a.csv", "n,amount\n1,10\n2,20\n", ledger.Processed)
	d.follow(d.asked("a.csv", "n,amount\n1,30\n2,40\n", question.Resend), "its rows are new")
	d.drop("a.csv", "n,amount\n1,50\n2,60\n3,70\n", ledger.Processed)
	d.drop("a.csv", "n,amount\n1,80\n2,90\n3,95\n", ledger.Processed)
	d.asked("a.csv", "n,amount\n1,80\n2,91\n3,96\n", question.Resend)
}

func TestWhatClosesAReject(t *testing.T) {
	for _, keys := range []string{archived, "{}"} {
		d := newDesk(t, keys+"\n")
		d.set(declared + "\nreject: {threshold: 0}")
		bad := d.drop("export.csv", strings.Replace(monday, "20", "twenty", 1), ledger.Reject)
		cut := d.drop("export.csv", "id,amount\n401,1\n402,2\n403,\"3\n", ledger.Reject)
		d.drop("export.csv", tuesday, ledger.Processed)
		d.wantOpen(2)
		out, _ := runHere(t, exitDone, "replay", "--open")
		wantText(t, out, "Passed over in/export.csv ("+string(bad.ID), "Passed over in/export.csv ("+string(cut.ID))
		d.drop("export.csv", "id,amount\n401,1\n402,2\n403,3\n", ledger.Processed)
		d.wantOpen(1)
		mended := d.drop("export.csv", monday, ledger.Processed)
		if d.wantOpen(0); !slices.Equal(mended.Closes, []ledger.ID{bad.ID}) {
			t.Errorf("it closes %v", mended.Closes)
		}
		d.command("undo", string(mended.ID))
		d.wantOpen(1)
	}
}

func TestAReplayIsHeldAgainstTheFilesSince(t *testing.T) {
	d := newDesk(t, archived+"\n"+declared+"\nreject: {threshold: 0}")
	bad := d.drop("a.csv", strings.Replace(monday, "20", "twenty", 1), ledger.Reject)
	other := d.drop("b.csv", "id,amount\n7,7\n8,eight\n", ledger.Reject)
	d.drop("a.csv", monday, ledger.Processed)
	d.drop("a.csv", tuesday, ledger.Processed)
	d.set("reject: {threshold: 1}")
	if replayed := d.command("replay", "--open"); len(replayed) != 1 || replayed[0].ID != other.ID {
		t.Fatalf("replayed %+v", replayed)
	}
	d.wantAsked(d.command("replay", string(bad.ID))[0], question.Resend)
	d.wantRows(append(rowsOf(monday, tuesday), "7,7")...)
}

func TestLoadIsAskedAndAnsweredAlike(t *testing.T) {
	d := newDesk(t, "{}")
	load := func(flags ...string) ledger.Entry {
		return d.command(append([]string{"load", "a.csv", "--table", "lake", "--skip-rows", "1"}, flags...)...)[0]
	}
	d.write("a.csv", "title\n"+monday)
	load()
	d.write("a.csv", "title\n"+corrected)
	e := load()
	d.wantAsked(e, question.Resend)
	d.follow(e, "it corrects that file", "--table", "lake")
	d.wantRows(rowsOf(corrected)...)
	d.write("a.csv", "title\nid,amount\n101,10\n")
	d.wantAsked(load(), question.Resend)
	load("--accept", "resend")
	d.write("a.csv", "title\nid,amount\n101,11\n")
	load("--resend", "add")
	d.wantRows(append(rowsOf(corrected), "101,10", "101,11")...)
}

func TestACorrectionOfARenamedFile(t *testing.T) {
	d := newDesk(t, "table: {resend: replace}")
	d.drop("a.csv", monday, ledger.Processed)
	d.must(os.Rename("in/a.csv", "in/b.csv"))
	d.command("run")
	d.follow(d.asked("b.csv", corrected, question.Resend), "it corrects that file")
	d.wantRows(rowsOf(corrected)...)
	d.asked("c.csv", corrected, question.Duplicates)
}
