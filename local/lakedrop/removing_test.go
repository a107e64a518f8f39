package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const (
	snapshots = archived + "\ntable: {mode: replace}"
	byRegion  = archived + "\ntable: {mode: replace_partitions, partition_by: [region]}"
	merging   = archived + "\ntable: {mode: merge, keys: [id]}"
)

func TestEachAnswerAboutAShortSnapshot(t *testing.T) {
	whole := numbered(1, 1000, "east")
	for answer, want := range map[string][]string{"it is incomplete": whole, "it is whole": {"1,west"}, "any file may be": {"1,west"}} {
		t.Run(answer, func(t *testing.T) {
			d := newDesk(t, snapshots)
			d.drop("c.csv", csvText("id,region", whole...), ledger.Processed)
			d.follow(d.asked("c.csv", "id,region\n1,west\n", question.MaxShrink), answer)
			d.wantRows(want...)
			d.wantOpen(0)
		})
	}
}

func TestWhatMayShrinkUnasked(t *testing.T) {
	d := newDesk(t, snapshots)
	for _, rows := range []int{40, 20, 19, 1, 30} {
		d.drop("c.csv", csvText("id,region", numbered(1, rows, "east")...), ledger.Processed)
	}
	short := d.asked("c.csv", csvText("id,region", numbered(1, 14, "east")...), question.MaxShrink)
	newer := numbered(1, 31, "east")
	d.drop("c.csv", csvText("id,region", newer...), ledger.Processed)
	// Accepting a file does not make it the newer one.
	if e := d.command("replay", string(short.ID), "--accept", "max_shrink")[0]; e.Outcome != ledger.Skipped {
		t.Errorf("the replay came to %+v", e)
	}
	d.wantRows(newer...)
	d.set("accept: [max_shrink]")
	d.drop("c.csv", "id,region\n1,west\n", ledger.Processed)
	d.drop("c.csv", "id,region\n", ledger.Reject)
}

func TestAStrayRowWipesNoPartition(t *testing.T) {
	for _, keys := range []string{"{}", "table: {max_shrink: 20%}"} {
		d := newDesk(t, byRegion)
		d.set(keys)
		d.drop("a.csv", csvText("id,region", slices.Concat(numbered(1, 200, "east"), numbered(1, 20, "west"))...), ledger.Processed)
		sent := append(numbered(1, 200, "east"), "1,west")
		e := d.asked("b.csv", csvText("id,region", sent...), question.MaxShrink)
		wantText(t, e.Reason, `1 row for "region=west"`)
		d.follow(e, "it is whole")
		d.wantRows(sent...)
	}
}

func TestLastWeeksSnapshotUploadedLate(t *testing.T) {
	for answer, want := range map[string]string{"the dates in the names": "1,new", "the modification times": "1,old"} {
		t.Run(answer, func(t *testing.T) {
			d := newDesk(t, snapshots)
			d.drop("c_2026-04-08.csv", "id,state\n1,new\n", ledger.Processed)
			d.follow(d.asked("c_2026-04-01.csv", "id,state\n1,old\n", question.OrderBy), answer)
			d.wantRows(want)
			d.wantOpen(0)
			d.drop("c_2026-04-15.csv", "id,state\n1,newest\n", ledger.Processed)
		})
	}
	t.Run("with a column for the date", func(t *testing.T) {
		d := newDesk(t, snapshots)
		d.drop("c_2026-04-08.csv", "id,state\n1,new\n", ledger.Processed)
		e := d.asked("c_2026-04-01.csv", "id,state\n1,old\n", question.OrderBy)
		d.set("source: {pattern: 'c_(?P<day>.*).csv'}\n" +
			"table: {order_by: day, columns: [{name: id, type: long}, {name: state, type: string}, {name: day, type: date, from_path: day}]}")
		d.command("replay", string(e.ID))
		d.wantRows("1,new")
	})
}

func TestANewerSnapshotWithAnOlderTimeIsNotPassedOver(t *testing.T) {
	d := newDesk(t, snapshots)
	d.drop("c_20260401.csv", "id,state\n1,old\n", ledger.Processed)
	d.clock = d.clock.AddDate(0, 0, -5)
	e := d.asked("c_20260408.csv", "id,state\n1,new\n", question.OrderBy)
	d.wantOpen(1)
	d.follow(e, "the dates in the names")
	d.wantRows("1,new")
}

func TestThePartsOfASnapshot(t *testing.T) {
	d := newDesk(t, snapshots)
	d.drop("part-00000.csv", monday, ledger.Processed)
	d.follow(d.asked("part-00001.csv", tuesday, question.Manifest), "they are parts")
	d.set("format: {members: '.*'}")
	d.drop("all.zip", zipped("", monday, tuesday), ledger.Processed)
	d.wantRows(rowsOf(monday, tuesday)...)
	d.drop("v_0000_part_00", monday, ledger.Processed)
	d.follow(d.asked("v_0001_part_00", tuesday, question.Manifest), "each is a whole")
	d.wantRows(rowsOf(tuesday)...)

	d = newDesk(t, byRegion)
	d.drop("part-00000.csv", "id,region\n1,east\n", ledger.Processed)
	d.drop("part-00001.csv", "id,region\n2,west\n", ledger.Processed)
	d.asked("part-00002.csv", "id,region\n3,west\n", question.Manifest)
}

func TestSeveralFilesThatAreLoadedToReplace(t *testing.T) {
	d := newDesk(t, "{}")
	d.write("a.csv", "id,region\n1,east\n")
	d.write("b.csv", "id,region\n2,west\n")
	d.write("c.csv", "id,region\n3,west\n")
	replace := []string{"--table", "lake", "--mode", "replace"}
	entries := d.command(append([]string{"load", "b.csv", "a.csv"}, replace...)...)
	if len(entries) != 1 || entries[0].Parts != 2 || *entries[0].TableVersion != 0 {
		t.Fatalf("two files came to %+v", entries)
	}
	d.wantRows("1,east", "2,west")
	if e := d.command(append([]string{"load", "a.csv", "b.csv"}, replace...)...)[0]; e.Outcome != ledger.Duplicate {
		t.Errorf("the same files again came to %+v", e)
	}
	d.command(append([]string{"load", "b.csv", "c.csv", "--accept", "manifest"}, replace...)...)
	d.wantRows("3,west")

	d.set("table: {url: regions}")
	e := d.command("load", "a.csv", "b.csv", "c.csv", "--table", "regions", "--mode", "replace_partitions", "--partition-by", "region")[0]
	d.wantRows("1,east", "2,west", "3,west")
	d.command("reload", string(e.ID), "--table", "regions", "--mode", "replace_partitions", "--skip-when", "id = 2")
	d.wantRows("1,east", "3,west")
	d.command("undo", string(e.ID), "--table", "regions")
	d.wantRows()
}

func TestAMergeWithoutASequence(t *testing.T) {
	d := newDesk(t, merging)
	d.drop("1.csv", "id,amount\n1,10\n2,20\n2,20\n", ledger.Processed)
	d.command("dismiss", string(d.drop("2.csv", "id,amount\n1,11\n2,twenty\n", ledger.Reject).ID))
	d.follow(d.asked("3.csv", "id,amount\n1,12\n1,13\n", question.SequenceBy), "the later line")
	d.wantRows("1,13", "2,20")
}

func TestASequenceThatWasInferredAsText(t *testing.T) {
	const changes = "id,version\n1,v9\n1,v10\n"
	d := newDesk(t, merging)
	d.set("table: {sequence_by: version}")
	e := d.asked("1.csv", changes, question.SequenceBy)
	d.follow(e, "its values sort rightly")
	d.wantRows("1,v9")

	d = newDesk(t, merging)
	d.set("table: {sequence_by: version, columns: [{name: id, type: long}, {name: version, type: string}]}")
	d.drop("1.csv", changes, ledger.Processed)
}

func TestAMergeThatGoesBackToEarlierValues(t *testing.T) {
	const a, b = "id,state\n1,open\n", "id,state\n1,closed\n"
	for answer, want := range map[string]string{"the values have gone back": "1,open", "the earlier file was only sent again": "1,closed"} {
		t.Run(answer, func(t *testing.T) {
			d := newDesk(t, merging)
			d.drop("changes.csv", a, ledger.Processed)
			d.drop("changes.csv", a, ledger.Duplicate)
			d.drop("changes.csv", b, ledger.Processed)
			d.follow(d.asked("changes.csv", a, question.Duplicates), answer)
			d.wantRows(want)
			d.drop("changes.csv", "id,state\n2,open\n", ledger.Processed)
		})
	}
}

func TestACorrectedChangeFileSetsNothingBack(t *testing.T) {
	for answer, want := range map[string][]string{
		"it is an older file": {"1,closed", "2,open"}, "its changes are the newest": {"1,open", "2,held"}, "a file's changes always": {"1,open", "2,held"},
		"the dates in the names": {"1,closed", "2,open"},
	} {
		for _, keys := range []string{merging, "table: {mode: merge, keys: [id]}"} {
			t.Run(answer, func(t *testing.T) {
				d := newDesk(t, keys)
				d.drop("c_20260401.csv", "id,state\n1,open\n2,open\n", ledger.Processed)
				d.drop("c_20260402.csv", "id,state\n1,closed\n", ledger.Processed)
				d.drop("c_20260401.csv", "id,state\n1,open\n2,open\n", ledger.Duplicate)
				d.follow(d.asked("c_20260401.csv", "id,state\n1,open\n2,held\n", question.OrderBy), answer)
				d.wantRows(want...)
			})
		}
	}
	d := newDesk(t, merging)
	d.drop("mon.csv", "id,state\n1,open\n2,open\n", ledger.Processed)
	d.drop("tue.csv", "id,state\n1,closed\n", ledger.Processed)
	d.command("dismiss", string(d.asked("mon.csv", "id,state\n1,open\n2,held\n", question.OrderBy).ID))
	// Next week's file, and then the whole data set each day, are ordinary.
	d.drop("mon.csv", "id,state\n3,open\n", ledger.Processed)
	for _, state := range []string{"a", "b", "c", "d"} {
		d.drop("all.csv", "id,state\n1,closed\n2,open\n3,"+state+"\n", ledger.Processed)
	}
}

func TestChangeFilesThatWereUploadedOutOfOrder(t *testing.T) {
	d := newDesk(t, merging+"\n")
	d.drop("c_20260401.csv", "id,state\n1,first\n", ledger.Processed)
	d.write("in/c_20260403.csv", "id,state\n1,third\n")
	d.write("in/c_20260402.csv", "id,state\n1,second\n2,second\n")
	_, notes := runHere(t, exitUsage, "load", "in/c_20260402.csv", "in/c_20260403.csv", "--table", "other", "--mode", "merge", "--keys", "id")
	wantText(t, notes, "--order-by _file_date")
	e := d.command("run")[0]
	d.wantAsked(e, question.OrderBy)
	d.wantRows("1,first")
	d.follow(e, "the dates in the names")
	d.wantRows("1,third", "2,second")
	d.wantOpen(0)
}

func TestWhichFileTakesThePlaceOfARejectedChange(t *testing.T) {
	const bad = "id,state\n1,held\n,lost\n"
	for name, c := range map[string]struct {
		keys, next string
		applied    bool
		takes      bool
	}{
		"the next day's":             {"{}", "id,state\n2,open\n", true, false},
		"one that repeats a row":     {"{}", "id,state\n1,held\n2,found\n3,new\n4,new\n", true, true},
		"the first of its name":      {"{}", "id,state\n2,open\n", false, true},
		"any, under resend: replace": {"table: {resend: replace}", "id,state\n2,open\n", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, merging)
			d.set(c.keys)
			d.drop(map[bool]string{true: "changes.csv", false: "first.csv"}[c.applied], "id,state\n1,open\n", ledger.Processed)
			rejected := d.drop("changes.csv", bad, ledger.Reject)
			d.write("in/changes.csv", c.next)
			if ended := d.command("run"); (len(ended) == 1) != c.takes {
				t.Fatalf("the run came to %+v", ended)
			}
			if !c.takes {
				d.wantOpen(1)
				d.command("dismiss", string(rejected.ID))
			}
			if d.wantOpen(0); !slices.Contains(d.rows(), strings.Fields(c.next)[1]) {
				t.Errorf("the table has %q", d.rows())
			}
		})
	}
}

func TestAWaitingFileThatIsOverwritten(t *testing.T) {
	d := newDesk(t, archived)
	d.drop("first.csv", tuesday, ledger.Processed)
	d.set("table: {columns: [{name: id, type: date}]}")
	d.write("in/export.csv", monday)
	runHere(t, exitUsage, "run")
	d.set(declared)
	d.must(os.Remove("in/export.csv"))
	d.write("in/export.csv", "id,amount\n301,1\n")
	var reasons []string
	for _, e := range d.command("run") {
		reasons = append(reasons, string(e.Outcome)+": "+e.Reason)
	}
	if slices.Sort(reasons); len(reasons) != 2 || !strings.HasPrefix(reasons[1], "skipped: it was overwritten") {
		t.Errorf("history has %q", reasons)
	}
}
