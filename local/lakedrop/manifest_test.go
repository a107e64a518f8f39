package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const (
	bySuccess = "source: {min_age: 0s, manifest: {name: _SUCCESS}}\n"
	byList    = `source: {manifest: {name: '.*manifest\.json', files: entries.url}}` + "\n"
)

// exporter is a desk whose runs read a delivery's parts in one call, or each in a call of its own as the functions do.
type exporter struct {
	*desk
	spreads bool
}

func bothWays(t *testing.T, keys string, test func(x exporter)) {
	for name, spreads := range map[string]bool{"in one call": false, "a call for each part": true} {
		t.Run(name, func(t *testing.T) { test(exporter{newDesk(t, keys), spreads}) })
	}
}

func (x exporter) run() (ended []ledger.Entry) {
	x.Helper()
	if !x.spreads {
		return x.command("run")
	}
	cfg, err := config.Load("lakedrop.yaml")
	x.must(err)
	entries := make(chan ledger.Entry, 100)
	r, err := runner.New(x.Context(), cfg, flow.Options{Openers: openers(), Spreads: true, Ended: func(e ledger.Entry) { entries <- e }})
	x.must(err)
	x.must(r.Run(x.Context()))
	for close(entries); len(entries) > 0; {
		ended = append(ended, <-entries)
	}
	return ended
}

func (x exporter) ends(want ledger.Outcome) ledger.Entry {
	x.Helper()
	entries := x.run()
	if len(entries) != 1 || entries[0].Outcome != want {
		x.Fatalf("the delivery is not %s: %+v", want, entries)
	}
	if left := slices.Concat(filesBelow(".lakedrop/v1/parts"), filesBelow(".lakedrop/v1/plans"), filesBelow(".lakedrop/v1/listed")); len(left) > 0 {
		x.Errorf("the work area still has %v", left)
	}
	return entries[0]
}

// export writes parts and their _SUCCESS, and returns what has come of them.
func (x exporter) export(dir, ending string, want ledger.Outcome, parts ...string) ledger.Entry {
	x.Helper()
	for i, text := range parts {
		x.write(fmt.Sprintf("in/%s/part-%05d%s", dir, i, ending), text)
	}
	x.write("in/"+dir+"/_SUCCESS", "")
	return x.ends(want)
}

// waits runs the flow, which has to end nothing, and returns what status says of each file.
func (x exporter) waits() map[string]report.Pending {
	x.Helper()
	if entries := x.run(); len(entries) > 0 {
		x.Fatalf("a delivery that is not whole has ended: %+v", entries)
	}
	out, _ := runHere(x.T, exitDone, "status", "--json")
	var status report.Status
	x.must(json.Unmarshal([]byte(out), &status))
	byName := map[string]report.Pending{}
	for _, p := range status.Backlog {
		byName[filepath.Base(p.Source)] = p
	}
	return byName
}

func filesBelow(dir string) (names []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, filepath.ToSlash(path))
		}
		return nil
	})
	return names
}

func (x exporter) wantDataFiles(n int) {
	x.Helper()
	files := slices.DeleteFunc(filesBelow("lake"), func(name string) bool { return !strings.HasSuffix(name, ".parquet") || strings.Contains(name, "/_") })
	if len(files) != n {
		x.Errorf("the table's folder has the data files %v, want %d", files, n)
	}
}

func listOf(names ...string) string {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"url": %q}`, name))
	}
	return `{"entries": [` + strings.Join(entries, ", ") + "]}"
}

func TestADeliveryIsOneThing(t *testing.T) {
	for _, keys := range []string{archived, ""} {
		bothWays(t, bySuccess+keys+"\n"+declared, func(x exporter) {
			x.write("in/a/.part-00000.csv.crc", "crc")
			x.write("in/a/_committed_17", "{}")
			e := x.export("a", ".csv", ledger.Partial, monday, "", "id,amount\n", "id,amount\n201,40\n202,fifty\n")
			if e.Parts != 4 || e.RowsRead != 5 || e.RowsRejected != 1 || *e.TableVersion != 0 {
				x.Errorf("it came to %+v", e)
			}
			x.wantDataFiles(2)
			rejects, _ := runHere(x.T, exitDone, "rejects", string(e.ID), "--csv")
			wantText(x.T, rejects, "part-00003.csv,3,amount,fifty")
			if keys == "" {
				x.write("in/a/part-00003.csv", "the next version")
			} else if n := len(filesBelow("done/partial")); n != 6 {
				x.Errorf("the archive has %d files", n)
			}
			x.set("format: {null_values: [fifty]}")
			if rest := x.command("replay", string(e.ID))[0]; rest.RowsLoaded != 1 || rest.Outcome != ledger.Processed {
				x.Errorf("its replay came to %+v", rest)
			}
			x.wantRows(append(rowsOf(monday), "201,40", "202")...)
			if keys != "" {
				x.set("table: {skip_when: id = 101}")
				x.command("reload", string(e.ID))
				x.wantRows("102,20", "103,30", "201,40", "202")
			}
			x.command("undo", string(e.ID))
			x.wantRows()
			if kept := filesBelow(".lakedrop/v1/kept"); len(kept) > 0 {
				x.Errorf("the work area has kept %v", kept)
			}
		})
	}
}

func TestADeliveryThatHasComeBefore(t *testing.T) {
	bothWays(t, bySuccess+archived, func(x exporter) {
		x.export("a", ".csv", ledger.Processed, monday, tuesday)
		x.export("a", "-again.csv.gz", ledger.Duplicate, gzipped(tuesday, ""), gzipped(monday, ""))
		copied := x.export("b", ".csv", ledger.Reject, monday, tuesday)
		x.wantAsked(copied, question.Duplicates)
		x.command("dismiss", string(copied.ID))
		x.wantDataFiles(2)
		x.follow(x.export("a", ".csv", ledger.Reject, corrected, tuesday), "it corrects that file")
		x.wantRows(rowsOf(corrected, tuesday)...)
		x.wantOpen(0)
	})
}

func TestABadPartRejectsItsDelivery(t *testing.T) {
	bothWays(t, bySuccess+archived+"\nreject: {threshold: 20%}\n"+declared, func(x exporter) {
		e := x.export("a", ".csv", ledger.Reject, monday, "id,amount\n201,40\n202")
		wantText(x.T, e.Reason, "part a/part-00001.csv: ")
		x.wantDataFiles(0)
		x.export("a", ".csv", ledger.Processed, monday, tuesday)
		x.wantOpen(0)
		// The threshold is a share of all rows.
		x.export("b", ".csv", ledger.Partial, "id,amount\n1,1\n2,2\n3,3\n4,4\n", "id,amount\n5,five\n")
		x.export("c", ".csv", ledger.Reject, "id,amount\n6,6\n7,7\n", "id,amount\n8,eight\n")
		x.wantDataFiles(3)
	})
}

func TestThePartsAgreeOnTheirColumns(t *testing.T) {
	for name, c := range map[string]struct {
		keys, ending  string
		before, parts []string
		columns       string
		rows          []string
	}{
		"wider numbers":  {"", ".csv", nil, []string{"id,n\n1,5\n", "id,n\n2,2.5\n"}, "n decimal", []string{"1,5.0", "2,2.5"}},
		"text":           {"", ".csv", nil, []string{"id,n\n1,5\n", "id,n\n2,five\n", "id,n\n3,007\n"}, "n string", []string{"1,5", "2,five", "3,007"}},
		"no value":       {"", ".csv", nil, []string{"id,n\n", "id,n\n1,\n", "id,n\n2,7\n"}, "n long", []string{"1", "2,7"}},
		"another order":  {"", ".csv", nil, []string{"id,n\n1,5\n", "n,id\n7,2\n"}, "n long", []string{"1,5", "2,7"}},
		"keys left out":  {"", ".json", nil, []string{`{"id":1}` + "\n", `{"id":2,"n":7}` + "\n", `{"id":3}` + "\n"}, "n long", []string{"1", "2,7", "3"}},
		"a new column":   {"", ".csv", []string{"id\n9\n"}, []string{"id,n\n1,5\n", "id\n3\n", "id,n\n2,x\n"}, "n string", []string{"1,5", "2,x", "3", "9"}},
		"a widened type": {"table: {types: widen}", ".csv", []string{"id,n\n9,9\n"}, []string{"id,n\n1,5\n", "id,n\n2,2.5\n", "id,n\n3,0.25\n"}, "n decimal", []string{"1,5.00", "2,2.50", "3,0.25", "9,9.00"}},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, bySuccess+c.keys, func(x exporter) {
				if c.before != nil {
					x.export("before", c.ending, ledger.Processed, c.before...)
				}
				x.export("a", c.ending, ledger.Processed, c.parts...)
				shown, _ := runHere(x.T, exitDone, "show", "f")
				wantText(x.T, strings.Join(strings.Fields(shown), " "), c.columns)
				trimmed := func(rows []string) (numbers []string) {
					for _, row := range rows {
						if strings.Contains(row, ".") {
							row = strings.TrimSuffix(strings.TrimRight(row, "0"), ".")
						}
						numbers = append(numbers, row)
					}
					return numbers
				}
				if got := trimmed(x.rows()); !slices.Equal(got, trimmed(c.rows)) {
					x.Errorf("the table has %q", got)
				}
				if c.keys == "" {
					x.wantDataFiles(len(c.rows))
				}
			})
		})
	}
}

func TestADeliveryInEachMode(t *testing.T) {
	const east, west = "id,amount\n1,10\n", "id,amount\n2,20\n"
	bothWays(t, bySuccess+"table: {mode: replace}", func(x exporter) {
		x.export("a", ".csv", ledger.Processed, monday, tuesday)
		e := x.export("b", ".csv", ledger.Processed, east, west)
		x.wantRows("1,10", "2,20")
		x.command("undo", string(e.ID))
		x.wantRows(rowsOf(monday, tuesday)...)
	})
	bothWays(t, bySuccess+"table: {mode: replace_partitions, partition_by: [month], columns: [{name: id, type: long}, {name: amount, type: long}, {name: month, type: long, from_path: month}]}", func(x exporter) {
		x.write("in/a/month=1/part-00000.csv", monday)
		x.write("in/a/month=2/part-00000.csv", tuesday)
		x.export("a", "", ledger.Processed)
		x.write("in/b/month=1/part-00000.csv", east)
		x.write("in/b/month=1/part-00001.csv", west)
		if e := x.export("b", "", ledger.Processed); e.RowsRemoved != 3 || len(x.rows()) != 4 {
			x.Errorf("it came to %+v, and the table has %q", e, x.rows())
		}
	})
	bothWays(t, bySuccess+archived+"\ntable: {mode: merge, keys: [id]}", func(x exporter) {
		x.export("a", ".csv", ledger.Processed, east, west)
		e := x.export("b", ".csv", ledger.Reject, "id,amount\n1,11\n3,30\n", "id,amount\n1,12\n")
		x.wantAsked(e, question.SequenceBy)
		x.follow(e, "the later line")
		x.wantRows("1,12", "2,20", "3,30")
		// A part that is read twice, for its marks, is not taken for rows with one key.
		x.export("c", ".csv", ledger.Processed, east, "id;amount\n4;1.000,00\n", "id,amount\n2,21\n")
		x.wantRows("1,10", "2,21", "3,30", "4,1000")
	})
}

func TestPartsAndTheirManifestWaitForEachOther(t *testing.T) {
	bothWays(t, byList, func(x exporter) {
		x.write("in/a.csv", monday)
		wantText(x.T, x.waits()["a.csv"].Reason, "waits for a manifest")
		x.write("in/manifest.json", listOf("a.csv", "sub/b.csv"))
		waiting := x.waits()
		wantText(x.T, waiting["manifest.json"].Reason, "waits for its part sub/b.csv")
		wantText(x.T, waiting["a.csv"].Reason, "part of manifest.json")
		wantText(x.T, waiting["a.csv"].Remedy, "lakedrop dismiss")
		runHere(x.T, exitFailed, "status", "--check")
		x.write("in/sub/b.csv", tuesday)
		if e := x.command("check", "in/manifest.json")[0]; e.RowsLoaded != 5 {
			x.Errorf("check says %+v", e)
		}
		x.ends(ledger.Processed)
		if waiting = x.waits(); len(waiting) > 0 {
			x.Errorf("status still has %v", waiting)
		}

		// Yesterday's parts are not taken for today's.
		x.write("in/a.csv", "id,amount\n1,1\n")
		x.clock = x.clock.Add(-23 * time.Hour)
		x.write("in/manifest.json", listOf("a.csv", "sub/b.csv"))
		wantText(x.T, x.waits()["manifest.json"].Reason, "a new sub/b.csv")
		x.clock = x.clock.Add(-23 * time.Hour) // It comes an hour late.
		x.write("in/sub/b.csv", "id,amount\n2,2\n")
		x.ends(ledger.Processed)
		x.wantRows(append(rowsOf(monday, tuesday), "1,1", "2,2")...)
	})
}

func TestTheNextDeliverysPartDoesNotCompleteAManifest(t *testing.T) {
	for _, keys := range []string{archived, ""} {
		x := exporter{desk: newDesk(t, byList+keys)}
		part := func(name string, id int) { x.write("in/"+name, fmt.Sprintf("id,amount\n%d,1\n", id)) }
		manifest := func() { x.write("in/manifest.json", listOf("a.csv", "b.csv")) }
		part("a.csv", 11)
		part("b.csv", 12)
		manifest()
		x.ends(ledger.Processed)
		part("a.csv", 21)
		manifest()
		x.waits()
		part("b.csv", 32)
		wantText(t, x.waits()["manifest.json"].Reason, "b.csv is so much newer")
		part("a.csv", 31)
		x.waits()
		manifest()
		x.ends(ledger.Processed)
		x.wantRows("11,1", "12,1", "31,1", "32,1")
	}
}

func TestDismissingWhatWaits(t *testing.T) {
	for _, keys := range []string{archived, ""} {
		x := exporter{desk: newDesk(t, byList+keys)}
		x.write("in/a.csv", monday)
		x.write("in/stray.csv", monday)
		x.write("in/manifest.json", listOf("a.csv", "b.csv"))
		waiting := x.waits()
		for _, name := range []string{"manifest.json", "stray.csv"} {
			if e := x.command("dismiss", string(waiting[name].ID)[:14])[0]; e.Outcome != ledger.Dismissed {
				t.Errorf("%s came to %+v", name, e)
			}
		}
		x.write("in/b.csv", tuesday)
		x.write("in/late-manifest.json", listOf("stray.csv", "b.csv"))
		if waiting = x.waits(); len(waiting) != 2 || keys != "" && len(filesBelow("done/reject")) != 3 {
			t.Errorf("status has %v, and the archive %v", waiting, filesBelow("done"))
		}
	}
}

func TestManifestsThatAreRejected(t *testing.T) {
	many := make([]string, config.MaxParts+1)
	for i := range many {
		many[i] = fmt.Sprint(i, ".csv")
	}
	x := exporter{desk: newDesk(t, byList+archived)}
	x.write("secret.csv", monday)
	x.write("in/a.csv", tuesday)
	secret, err := filepath.Abs("secret.csv")
	x.must(err)
	for text, cause := range map[string]string{
		"":                                    "is no JSON",
		"{\n\"entries\": [":                   "is no JSON, from line 2",
		strings.Repeat("[", 1<<20):            "is no JSON",
		`{"entries": []}`:                     "names nothing at entries.url",
		`{"files": ["a.csv"]}`:                "lacks the key entries",
		`{"entries": [{"url": 7}]}`:           "entry 1 of the manifest has no name",
		`{"entries": [{"url": "a.csv"}, {}]}`: "entry 2 of the manifest has no name",
		listOf("a.csv", "./a.csv"):            "twice",
		listOf("a.csv", "../secret.csv"):      "outside the source",
		listOf("x/../../secret.csv"):          "outside the source",
		listOf(secret):                        "outside the source",
		listOf("s3://other/a.csv"):            "outside the source",
		listOf("manifest.json"):               "does not take for data",
		listOf(many...):                       "limit of 10000 parts",
	} {
		wantText(t, x.drop("manifest.json", text, ledger.Reject).Reason, cause)
	}
	x.wantRows()
	e := x.drop("other-manifest.json", "\xef\xbb\xbf"+`{"files": [["a.csv"]]}`, ledger.Reject)
	x.set(`source: {manifest: {name: '.*manifest\.json', files: files}}`)
	if e = x.command("replay", string(e.ID))[0]; e.Outcome != ledger.Processed || len(filesBelow("in")) > 0 {
		t.Errorf("the replay came to %+v, and the source has %v", e, filesBelow("in"))
	}
	x.wantRows(rowsOf(tuesday)...)
}

func TestAFlowThatGetsManifestsLoadsNothingTwice(t *testing.T) {
	x := exporter{desk: newDesk(t, "{}")}
	x.write("in/a/_SUCCESS", "")
	x.drop("a/part-00000.csv", monday, ledger.Processed)
	x.set(bySuccess)
	x.ends(ledger.Duplicate)
	x.export("a", "-next.csv", ledger.Processed, tuesday)
	x.wantRows(rowsOf(monday, tuesday)...)
}

func TestAFolderHasToBeQuiet(t *testing.T) {
	x := exporter{desk: newDesk(t, "source: {manifest: {name: _SUCCESS}}")}
	// The files keep old times, as in a copy that is still going on.
	x.write("in/a/_SUCCESS", "")
	x.write("in/a/part-00000.csv", monday)
	status, _ := runHere(t, exitDone, "status")
	wantText(t, strings.Join(strings.Fields(status), " "), "has not changed for 60 seconds")
	x.must(os.Chtimes("in/a", x.clock, x.clock))
	x.ends(ledger.Processed)
}

func TestAManifestThatComesFirstTakesNoPartOfTheDeliveryBefore(t *testing.T) {
	for name, c := range map[string]struct {
		period time.Duration
		// whole says that a delivery has loaded before, and dated that each manifest has a name of its own.
		whole, dated bool
	}{"daily": {24 * time.Hour, true, false}, "hourly": {time.Hour, true, false}, "from the start": {24 * time.Hour, false, false}, "dated": {24 * time.Hour, true, true}} {
		t.Run(name, func(t *testing.T) {
			x := exporter{desk: newDesk(t, byList+archived)}
			after := func(wait time.Duration, name, text string) {
				x.clock = x.clock.Add(wait).AddDate(0, 0, -1)
				x.write("in/"+name, text)
			}
			part := func(name string, id int) { after(time.Minute, name, fmt.Sprintf("id,amount\n%d,1\n", id)) }
			manifest := func(day string) {
				if !c.dated {
					day = ""
				}
				after(c.period, day+"manifest.json", listOf("a.csv", "b.csv"))
			}
			want := []string{"31,1", "32,1"}
			if c.whole {
				manifest("mon")
				part("a.csv", 11)
				part("b.csv", 12)
				x.ends(ledger.Processed)
				want = append(want, "11,1", "12,1")
			}
			manifest("tue")
			part("a.csv", 21)
			x.waits()
			manifest("wed")
			part("b.csv", 32)
			wantText(t, fmt.Sprint(x.waits()), "a new a.csv")
			part("a.csv", 31)
			x.ends(ledger.Processed)
			x.wantRows(want...)
		})
	}
}
