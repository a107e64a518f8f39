package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const operatorColumns = "table: {columns: [{name: id, type: long}, {name: shop, type: long}, {name: day, type: date}, {name: version, type: long}, {name: note, type: string}]}"

// operatorModes has the settings of each kind of flow, and the sender that it suits.
var operatorModes = map[string]struct {
	keys  string
	habit habit
	// manyNames is for a flow in which a name that comes again always means a correction.
	manyNames bool
}{
	"append":             {keys: "{}", habit: corrections},
	"resend add":         {keys: "table: {resend: add}", habit: newRows},
	"resend replace":     {keys: "table: {resend: replace}", habit: corrections, manyNames: true},
	"replace":            {keys: "table: {mode: replace}", habit: everything},
	"replace_partitions": {keys: "table: {mode: replace_partitions, partition_by: [shop]}", habit: wholeShops},
	"merge":              {keys: "table: {mode: merge, keys: [id]}", habit: changes},
	"merge by sequence":  {keys: "table: {mode: merge, keys: [id], sequence_by: version}", habit: changes},
	"copy":               {keys: "copy: {url: lake}", habit: corrections, manyNames: true},
	"copy replace":       {keys: "copy: {url: lake, conflict: replace}", habit: corrections, manyNames: true},
}

// An operator does to the letter what rejects, history, status and the page advise, while a sender goes on sending.
// LAKEDROP_OPERATORS sets the number of seeds for each mode.
func TestAnOperatorWhoFollowsAllAdvice(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("LAKEDROP_OPERATORS"), "4"))
	if err != nil {
		t.Fatal(err)
	}
	for name, mode := range operatorModes {
		for seed := range seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				o := &operator{
					desk: newDesk(t, operatorColumns), files: map[string]*sentFile{}, newest: rowVersions{},
					sender: sender{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(len(mode.keys)))), habit: mode.habit, today: rowVersions{}},
				}
				o.oneName, o.copies = seed%2 == 1 && !mode.manyNames, strings.HasPrefix(name, "copy")
				if o.copies {
					delete(o.flow, "table")
				} else if (seed+1)/2%2 == 1 {
					o.set("reject: {threshold: 100%}")
				}
				if o.set(mode.keys); o.IntN(2) == 0 {
					o.set(archived)
				}
				o.play()
			})
		}
	}
}

type operator struct {
	*desk
	sender
	copies bool
	// files are by their ids.
	files map[string]*sentFile
	// table is what was last seen in the table, or in the folder of a copy.
	// newest is the same, with the rows that have since gone.
	table, newest rowVersions
}

func (o *operator) play() {
	o.send(o.next())
	for range 16 {
		switch n := o.IntN(10); {
		case n < 3:
			o.send(o.spoil(o.next()))
		case n < 5:
			o.send(o.again())
		case n < 7 && len(o.orders) > 0:
			o.send(o.spoil(o.fill()))
		default:
			o.attend(true)
		}
	}
	for round := 0; o.attend(false) || len(o.orders) > 0; round++ {
		if round == 60 {
			o.Fatalf("the advice leads nowhere:\n%s", o.lakedrop("rejects"))
		}
		if len(o.orders) > 0 {
			o.send(o.fill())
		}
	}
	if !maps.Equal(o.table, o.today) {
		o.Fatalf("nothing is left to do, but the table has %v and the sender %v", o.table, o.today)
	}
	runHere(o.T, exitDone, "status", "--check")
}

func (o *operator) fill() *sentFile {
	i := o.IntN(len(o.orders))
	file := o.orders[i].fill()
	o.orders = slices.Delete(o.orders, i, i+1)
	return file
}

var anID = regexp.MustCompile(`\d{8}-[0-9a-f]{20}`)

func (o *operator) send(f *sentFile) {
	if o.copies {
		f.flaw = flawless
	}
	o.Logf("sent %s %v %s", f.name, f.rows, f.flaw)
	o.sent = append(o.sent, f)
	o.write(filepath.Join("in", f.name), f.text())
	// An id starts with the date of its file, and each file is a day newer than the last.
	o.files[o.clock.UTC().Format("20060102")] = f
	var out strings.Builder
	o.Setenv("LAKEDROP_CONFIG", "")
	code := execute(o.Context(), []string{"run"}, &out, &out)
	if o.Log(out.String()); code != exitDone && code != exitRejected {
		// The one cause that may block a file here: a name had loaded before the operator set resend: replace.
		if status := o.lakedrop("status"); !strings.Contains(status, "if they may go, set table.take_over: true") {
			o.Fatalf("run has failed:\n%s", status)
		}
		o.set("table: {take_over: true}")
		o.lakedrop("run")
	}
	o.look()
}

func (o *operator) file(id string) *sentFile { return o.files[id[:min(len(id), len("20060102"))]] }

// lakedrop runs a command, which must come to its end.
func (o *operator) lakedrop(args ...string) string {
	o.Helper()
	var out, notes strings.Builder
	o.Setenv("LAKEDROP_CONFIG", "")
	if code := execute(o.Context(), args, &out, &notes); code != exitDone && code != exitRejected {
		o.Fatalf("lakedrop %q: exit code %d\n%s%s", args, code, &out, &notes)
	}
	if !slices.Contains([]string{"status", "rejects", "history"}, args[0]) {
		o.Logf("lakedrop %s\n%s", strings.Join(args, " "), &out)
	}
	return out.String()
}

// look reads the table, in which no row may be doubled, set back or lost.
func (o *operator) look() {
	o.Helper()
	var lines []string
	if o.copies {
		names, _ := filepath.Glob("lake/*.csv")
		for _, name := range names {
			lines = append(lines, strings.Fields(fileText(o.T, name))[1:]...)
		}
	} else {
		lines = o.rows()
	}
	now := rowVersions{}
	for _, line := range lines {
		var id, version, skip int
		if _, err := fmt.Sscanf(line, "%d,%d,2026-04-03,%d", &id, &skip, &version); err != nil || now[id] > 0 {
			o.Fatalf("row %q is misread or doubled in %q", line, lines)
		}
		now[id] = version
	}
	for id, was := range o.newest {
		// A file that loads in part takes the place of all of the one before it, as its threshold allows.
		if now[id] < was && (now[id] > 0 || o.habit == newRows || o.habit == changes) {
			o.Fatalf("row %d is set back from version %d to %d", id, was, now[id])
		}
	}
	maps.Copy(o.newest, now)
	o.table = now
}

// attend follows the advice for one open reject, and is false if there is none. A slow operator lets a file come between reading and doing.
func (o *operator) attend(slow bool) bool {
	o.Helper()
	printed := o.lakedrop("status", "--html", "page.html")
	page := readPage(o.T, fileText(o.T, "page.html"))
	o.checkReports(page)
	open := slices.DeleteFunc(page.files, func(f pageFile) bool { return !f.open })
	if len(open) == 0 {
		return false
	}
	id := open[o.IntN(len(open))].id
	// The files of a merge that are blocked lead to the one that they wait for.
	if pointer := regexp.MustCompile(`as lakedrop (rejects .*) says`).FindStringSubmatch(printed); pointer != nil && o.IntN(2) == 0 {
		id = anID.FindString(o.lakedrop(strings.Fields(pointer[1])...))
	}
	at := slices.IndexFunc(open, func(f pageFile) bool { return f.id == id })
	if at < 0 {
		o.Fatalf("status points to %s, which is no open reject", id)
	}
	for _, command := range []string{"rejects", "history"} {
		if out := o.lakedrop(command, id); !strings.Contains(out, open[at].advice) || open[at].advice == "" {
			o.Fatalf("the page advises\n%s\nand %s\n%s", open[at].advice, command, out)
		}
	}
	stale := slow && o.IntN(4) == 0
	if stale {
		o.send(o.spoil(o.next()))
	}
	o.obey(open[at], stale)
	return true
}

// step is a sentence of advice with the lines below it.
type step struct {
	text  string
	lines []string
}

// choose returns the steps of a case that is so. The cases before "Otherwise" come first.
func (o *operator) choose(f pageFile) []step {
	var cases [][]step
	var other *sentFile
	if id := anID.FindString(f.reason); id != "" {
		other = o.file(id)
	}
	taking := false
	for line := range strings.Lines(f.advice) {
		line = strings.TrimSuffix(line, "\n")
		text, isLine := strings.CutPrefix(line, "      ")
		if !isLine {
			text = strings.TrimSpace(text)
		}
		switch when, conditional := strings.CutPrefix(text, "If "); {
		case isLine && taking:
			last := cases[len(cases)-1]
			last[len(last)-1].lines = append(last[len(last)-1].lines, text)
		case isLine:
		case text == "Otherwise:" && len(cases) > 0:
			return cases[0]
		case strings.HasPrefix(text, "Next, "):
			cases, taking = append(cases, []step{{text: text}}), true
		case conditional:
			so, known := o.isSo(when, o.file(f.id), other, o.table)
			if !known {
				o.Fatalf("the operator does not understand %q in\n%s\n%s", text, f.reason, f.advice)
			}
			if taking = so; so {
				cases = append(cases, []step{{text: text}})
			}
		case strings.HasPrefix(text, "Then ") && taking:
			cases[len(cases)-1] = append(cases[len(cases)-1], step{text: text})
		}
	}
	if len(cases) == 0 {
		o.Fatalf("no case is that of %+v:\n%s\n%s", o.file(f.id), f.reason, f.advice)
	}
	return cases[o.IntN(len(cases))]
}

func (o *operator) obey(f pageFile, stale bool) {
	o.Helper()
	for _, s := range o.choose(f) {
		o.Logf("about %s: %s %q", f.id, s.text, s.lines)
		listed := slices.DeleteFunc(o.file(f.id).rows.ids(), func(id int) bool { return o.table[id] > 0 })
		switch says := func(text string) bool { return strings.Contains(s.text, text) }; {
		case says("write in flow f"):
			o.set(strings.Join(s.lines, "\n"))
			continue
		case says("change the setting that the reason names") && strings.Contains(f.reason, "set format.date_order to dmy"):
			o.set("format: {date_order: dmy}")
		case says("remove the cause that the reason names") && strings.Contains(f.reason, o.file(f.id).name):
			o.must(os.Remove(filepath.Join("lake", o.file(f.id).name)))
		case says("This lists the rejected rows"):
			listed = o.listRejected(f, s.lines[0])
			fallthrough
		case says("have "):
			if !o.ask(s.text, o.file(f.id), listed) {
				o.Fatalf("the sender does not understand %q", s.text)
			}
			continue
		case !says(", run:") && !says("Then run:") && !says("deal first with"):
			o.Fatalf("the operator cannot do %q for %s", s.text, f.reason)
		}
		for _, line := range s.lines {
			o.carryOut(f, strings.Fields(line)[1:], stale)
		}
	}
}

// carryOut runs a command, which has to do what its name says unless things have changed since it was printed.
func (o *operator) carryOut(f pageFile, args []string, stale bool) {
	o.Helper()
	out := o.lakedrop(args...)
	o.look()
	switch still := o.lakedrop("rejects", "--csv", "--flow", "f"); {
	case stale:
	case args[0] == "dismiss" && (!strings.Contains(out, "dismissed") || strings.Contains(still, "\n"+f.id)):
		o.Fatalf("%s is still open after %q", f.id, args)
	case args[0] == "replay" && (strings.Contains(out, "has nothing left") || strings.Contains(out, "Nothing to") || strings.Contains(out, "id "+f.id+"\n  "+f.reason)):
		o.Fatalf("%q has changed nothing", args)
	case args[0] == "rejects" && !strings.Contains(still, "\n"+cmp.Or(anID.FindString(out), "none")):
		o.Fatalf("%q is about no open reject", args)
	}
}

// listRejected runs the command that lists rejected rows. They have to be those that are spoilt.
func (o *operator) listRejected(f pageFile, command string) (ids []int) {
	o.Helper()
	records, err := csv.NewReader(strings.NewReader(o.lakedrop(strings.Fields(command)[1:]...))).ReadAll()
	o.must(err)
	file := o.file(f.id)
	for _, record := range records[1:] {
		line, err := strconv.Atoi(record[slices.Index(records[0], "line")])
		o.must(err)
		ids = append(ids, file.rows.ids()[line-2])
	}
	want := []int{file.bad}
	if file.flaw == badValues || file.flaw == daysFirst {
		want = file.rows.ids()
	}
	if len(ids) > 0 && !slices.Equal(ids, want) {
		o.Fatalf("%s lists the rows %v, want %v", command, ids, want)
	}
	return ids
}

// checkReports holds the page against status, rejects and the table.
func (o *operator) checkReports(page pageFiles) {
	o.Helper()
	var status struct {
		Waiting     int
		OpenRejects int `json:"open_rejects"`
		Files       map[string]int
	}
	o.must(json.Unmarshal([]byte(o.lakedrop("status", "--json")), &status))
	byState, seen, loaded, inTable := map[string]int{}, map[*sentFile]bool{}, 0, len(o.table)
	rejects := o.lakedrop("rejects", "--limit", "0")
	for _, f := range page.files {
		file := o.file(f.id)
		if seen[file] || f.open != strings.Contains(rejects, f.state+", id "+f.id) {
			o.Fatalf("the page has %+v twice, or otherwise than rejects:\n%s", f, rejects)
		}
		seen[file], file.state, loaded = true, f.state, loaded+f.loaded
		byState[f.state]++
		held := len(slices.DeleteFunc(file.rows.ids(), func(id int) bool { return o.table[id] != file.rows[id] }))
		if o.habit != changes && !o.copies && (f.loaded > held || f.state == "processed" && f.loaded == 0) {
			o.Fatalf("the page has %+v, and the table %d of its rows", f, held)
		}
	}
	if len(seen) != len(o.sent) || loaded != status.Files["rows_loaded"] || o.habit != changes && !o.copies && loaded != inTable {
		o.Fatalf("the page has %d of %d files, with %d rows; the table has %d, and status says %v", len(seen), len(o.sent), loaded, inTable, status.Files)
	}
	byState["open"], byState["waiting"] = byState["reject"]+byState["partial"], byState["waiting"]+byState["blocked"]
	status.Files["open"], status.Files["waiting"], status.Files["blocked"] = status.OpenRejects, status.Waiting, byState["blocked"]
	for state, n := range page.filter {
		if n != byState[state] || n != status.Files[state] {
			o.Fatalf("the filter counts %d as %s, the list %d and status %d", n, state, byState[state], status.Files[state])
		}
	}
}
