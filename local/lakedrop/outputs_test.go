package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const (
	customers = "customer,name\n1,Ada\n2,Bo\n"
	twoTables = `outputs: {orders: {format: {members: 'orders.*\.csv'}, table: {url: orders}}, customers: {format: {members: 'customers\.csv'}, table: {url: customers, mode: replace}}}`
)

func newOutputs(t *testing.T, keys string) *desk {
	d := newDesk(t, "{}")
	delete(d.flow, "table")
	d.set(keys)
	return d
}

// wantIn holds the table in a folder against some rows.
func (d *desk) wantIn(table string, want ...string) {
	d.Helper()
	d.flow["table"] = map[string]any{"url": table}
	d.wantRows(want...)
	delete(d.flow, "table")
}

// setOutput merges lines into a section of an output.
func (d *desk) setOutput(name, section, lines string) {
	d.Helper()
	var keys map[string]any
	d.must(yaml.Unmarshal([]byte(lines), &keys))
	output := d.flow["outputs"].(map[string]any)[name].(map[string]any)
	if output[section] == nil {
		output[section] = map[string]any{}
	}
	maps.Copy(output[section].(map[string]any), keys)
	d.set("{}")
}

// zipOf takes names and their contents in turn.
func zipOf(members ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for pair := range slices.Chunk(members, 2) {
		member, _ := w.Create(pair[0])
		_, _ = member.Write([]byte(pair[1]))
	}
	_ = w.Close()
	return packed.String()
}

func TestAZipWithTwoTables(t *testing.T) {
	d := newOutputs(t, archived+"\n"+twoTables)
	first := zipOf("orders.csv", monday, "customers.csv", customers, "readme.pdf", "%PDF")
	d.write("sample.zip", first)
	if e := d.command("check", "sample.zip")[0]; e.Outcome != ledger.Processed || e.RowsLoaded != 5 || len(e.Outputs) != 2 {
		t.Errorf("check says %+v", e)
	}
	e := d.drop("a.zip", first, ledger.Processed)
	runHere(t, exitDone, "doctor")
	if printed, _ := runHere(t, exitDone, "verify"); !strings.Contains(printed, "f.orders: verified (1 file") || strings.Contains(printed, "no Delta table") {
		t.Errorf("verify says %s", printed)
	}
	if e.RowsRead != 5 || e.RowsLoaded != 5 || len(e.Outputs) != 2 || e.Outputs[0].Output != "customers" || e.Outputs[1].RowsLoaded != 3 || *e.Outputs[1].TableVersion != 0 {
		t.Errorf("it came to %+v", e)
	}
	d.drop("a.zip", first, ledger.Duplicate)
	next := d.drop("b.zip", zipOf("orders.csv", tuesday, "customers.csv", customers+"3,Cy\n"), ledger.Processed)
	d.wantIn("orders", rowsOf(monday, tuesday)...)
	d.wantIn("customers", "1,Ada", "2,Bo", "3,Cy")
	if len(filesBelow("in")) > 0 || len(filesBelow("done")) != 3 || len(d.command("history")) != 3 {
		t.Errorf("the source has %v, and the archive %v", filesBelow("in"), filesBelow("done"))
	}
	shown, _ := runHere(t, exitDone, "show", "f.orders")
	wantText(t, shown, "201")

	d.setOutput("orders", "table", "skip_when: id = 201")
	d.command("reload", string(next.ID))
	d.wantIn("orders", append(rowsOf(monday), "202,50")...)
	if e := d.command("undo", string(next.ID), "--dry-run")[0]; e.Outcome != ledger.Undone || e.RowsRemoved != 4 {
		t.Errorf("the dry run says %+v", e)
	}
	d.command("undo", string(next.ID))
	d.wantIn("orders", rowsOf(monday)...)
	d.wantIn("customers", rowsOf(customers)...)
	d.wantOpen(0)
}

func TestWhatRejectsAFileForAllOutputs(t *testing.T) {
	d := newOutputs(t, archived+"\n"+twoTables)
	var last ledger.Entry
	for _, c := range [][3]string{
		{"a.zip", zipOf("orders.csv", monday, "customers.csv", customers, "returns.csv", tuesday), `no output takes the member "returns.csv"`},
		{"b.zip", zipOf("orders.csv", monday, "customers.csv", "customer,name\n1,\"Ada\n"), "output customers: "},
		{"returns.csv", monday, "no output's format.members matches"},
		{"c.zip", zipOf("orders.csv", monday), "output customers: it finds nothing in the file"},
	} {
		last = d.drop(c[0], c[1], ledger.Reject)
		wantText(t, last.Reason, c[2])
		if left := slices.Concat(filesBelow("orders"), filesBelow("customers")); len(left) > 0 {
			t.Fatalf("%s has left %v", c[0], left)
		}
	}
	d.wantOpen(4)
	d.flow["outputs"].(map[string]any)["customers"].(map[string]any)["optional"] = true
	d.set("{}")
	if e := d.command("replay", string(last.ID))[0]; e.Outcome != ledger.Processed || e.Reason != "" || len(filesBelow("customers")) > 0 {
		t.Errorf("the replay came to %+v", e)
	}
	d.drop("orders-2.csv", tuesday, ledger.Processed)
	d.wantIn("orders", rowsOf(monday, tuesday)...)
	d.drop("customers.csv", customers, ledger.Reject)
	d.command("dismiss", string(d.command("history", "--name", "returns.csv")[0].ID))
	d.wantOpen(3)
}

func TestAMendedFileClosesTheRejectOfAllOutputs(t *testing.T) {
	d := newOutputs(t, archived+"\n"+twoTables)
	d.drop("a.zip", zipOf("orders.csv", monday, "customers.csv", "customer,name\n1,\"Ada\n"), ledger.Reject)
	d.drop("a.zip", zipOf("orders.csv", tuesday, "customers.csv", customers), ledger.Processed)
	d.wantOpen(1)
	d.drop("a.zip", zipOf("orders.csv", monday, "customers.csv", customers), ledger.Processed)
	d.wantOpen(0)
}

func TestAQuestionNamesItsOutput(t *testing.T) {
	for answer, want := range map[string][]string{"it corrects that file": rowsOf(corrected), "files of one name always bring": rowsOf(monday, corrected)} {
		d := newOutputs(t, archived+"\n"+twoTables)
		d.drop("a.zip", zipOf("orders.csv", monday, "customers.csv", customers), ledger.Processed)
		e := d.drop("a.zip", zipOf("orders.csv", corrected, "customers.csv", customers+"3,Cy\n"), ledger.Reject)
		d.wantAsked(e, question.Resend)
		wantText(t, e.Reason, "output orders: it repeats")
		d.wantIn("customers", rowsOf(customers)...)
		if strings.HasPrefix(answer, "files") {
			printed, _ := runHere(t, exitDone, "rejects", string(e.ID))
			wantText(t, printed, "outputs:\n        orders:\n          table:\n            resend: add")
			d.setOutput("orders", "table", "resend: add")
			d.command("replay", string(e.ID))
		} else {
			d.follow(e, answer)
		}
		d.wantIn("orders", want...)
		d.wantIn("customers", "1,Ada", "2,Bo", "3,Cy")
		d.wantOpen(0)
	}
}

func TestEachWayToPickAnOutputsRows(t *testing.T) {
	const fixed = "columns: [{name: id, type: long, at: [2, 3]}]"
	for name, c := range map[string]struct{ file, text, a, b string }{
		"records":      {"x.json", `{"a": [{"id": 1}], "b": [{"id": 2}]}`, "format: {records: a}, table: {url: a}", "format: {records: b}, table: {url: b}"},
		"XML":          {"x.xml", `<r><a><id>1</id></a><b><id>2</id></b></r>`, "format: {records: r.a}, table: {url: a}", "format: {records: r.b}, table: {url: b}"},
		"skip_when":    {"x.csv", "id\n1\n2\n", "table: {url: a, skip_when: id = 2}", "table: {url: b, skip_when: id = 1}"},
		"lines of CSV": {"x.csv", "id\n1\n2\n", "format: {lines: '1'}, table: {url: a}", "format: {lines: '2'}, table: {url: b}"},
		"JSON Lines":   {"x.jsonl", "{\"id\":1}\r\n{\"id\":2}\r\n", "format: {lines: '.*1.'}, table: {url: a}", "format: {lines: '.*2.'}, table: {url: b}"},
		"fixed width":  {"x.txt", "A01\nB02\n", "format: {type: fixed, lines: A.*}, table: {url: a, " + fixed + "}", "format: {type: fixed, lines: B.*}, table: {url: b, " + fixed + "}"},
	} {
		t.Run(name, func(t *testing.T) {
			absent := strings.NewReplacer("records: b", "records: c", "r.b", "r.c", "id = 1", "id > 0", "'2'", "'3'", "2.'", "3.'", "B.*", "C.*", "url: b", "url: c").Replace(c.b)
			d := newOutputs(t, fmt.Sprintf("outputs: {a: {%s}, b: {%s}, c: {optional: true, %s}}", c.a, c.b, absent))
			d.drop(c.file, c.text, ledger.Processed)
			d.wantIn("a", "1")
			d.wantIn("b", "2")
			if len(filesBelow("c")) > 0 {
				t.Errorf("the table that has no rows has %v", filesBelow("c"))
			}
		})
	}
}

func TestALineThatNoOutputTakes(t *testing.T) {
	for _, keys := range []string{archived, ""} {
		d := newOutputs(t, keys+"\n"+`outputs: {a: {format: {lines: 'A.*'}, table: {url: a, columns: [{name: kind, type: string}, {name: n, type: long}]}}, b: {format: {lines: 'B.*'}, table: {url: b}}}`)
		e := d.drop("x.csv", "kind,n\nA,1\nB,2\nC,3\nA,four\nD,5\n", ledger.Partial)
		if e.RowsRejected != 3 || e.RowsLoaded != 2 || e.RowsRead != e.RowsLoaded+e.RowsRejected+e.RowsSkipped {
			t.Errorf("it came to %+v", e)
		}
		rejects, _ := runHere(t, exitDone, "rejects", string(e.ID), "--csv")
		for _, text := range []string{`"C,3"`, `"D,5"`, "no output takes the line", "output a: n: "} {
			wantText(t, rejects, text)
		}
		for _, step := range []struct {
			lines string
			left  int64
		}{{"B.*", 3}, {"[BC].*", 2}, {"[BCD].*", 1}} {
			d.setOutput("b", "format", "lines: '"+step.lines+"'")
			if e = d.command("replay", string(e.ID))[0]; e.Outcome != ledger.Partial || e.RowsRejected != step.left {
				t.Fatalf("under %s the replay came to %+v", step.lines, e)
			}
		}
		d.setOutput("a", "format", "null_values: [four]")
		d.command("replay", string(e.ID))
		d.wantIn("a", "A", "A,1")
		d.wantIn("b", "B,2", "C,3", "D,5")
		d.wantOpen(0)
	}
}

func TestARefusalAtACommitLeavesTheFilePartial(t *testing.T) {
	d := newOutputs(t, archived+"\n"+`outputs: {log: {table: {url: log}}, state: {table: {url: state, mode: merge, keys: [id]}}}`)
	d.drop("new.csv", monday, ledger.Processed)
	d.clock = d.clock.AddDate(0, 0, -5)
	e := d.drop("old.csv", tuesday, ledger.Partial)
	wantText(t, e.Reason, "output state: it is older than new.csv")
	d.wantOpen(1)
	if e = d.command("replay", string(e.ID), "--force")[0]; e.Outcome != ledger.Processed || len(e.Outputs) != 1 {
		t.Errorf("the replay came to %+v", e)
	}
	d.wantIn("log", rowsOf(monday, tuesday)...)
	d.wantIn("state", rowsOf(monday, tuesday)...)

	// A later change has built on the first, so its undo is refused for both tables.
	d.clock = d.clock.AddDate(0, 0, 10)
	d.drop("newer.csv", "id,amount\n101,11\n", ledger.Processed)
	runHere(t, exitFailed, "undo", string(d.command("history", "--name", "new.csv")[0].ID))
	d.wantIn("log", append(rowsOf(monday, tuesday), "101,11")...)
}

func TestAMergeAmongOutputsWaitsForARejectedFile(t *testing.T) {
	d := newOutputs(t, archived+"\n"+`outputs: {log: {table: {url: log}, reject: {threshold: 0}}, state: {table: {url: state, mode: merge, keys: [id], skip_when: amount < 0}}}`)
	d.drop("1.csv", monday, ledger.Processed)
	bad := d.drop("2.csv", "id,amount\n101,11\n102,x\n", ledger.Reject)
	d.write("in/3.csv", "id,amount\n101,12\n")
	if ended := d.command("run"); len(ended) > 0 {
		t.Fatalf("the later file has ended: %+v", ended)
	}
	status, _ := runHere(t, exitDone, "status")
	wantText(t, strings.Join(strings.Fields(status), " "), "waits for the older file 2.csv")
	if ended := d.command("dismiss", string(bad.ID)); len(ended) != 2 || ended[1].Outcome != ledger.Processed {
		t.Errorf("the dismissal came to %+v", ended)
	}
	d.wantIn("state", "101,12", "102,20", "103,30")
}

func TestADeliveryForSeveralTables(t *testing.T) {
	x := exporter{desk: newOutputs(t, bySuccess+archived+"\n"+twoTables), spreads: true}
	x.write("in/a/orders-1.csv", monday)
	x.write("in/a/orders-2.csv", tuesday)
	x.write("in/a/customers.csv", customers)
	e := x.export("a", "", ledger.Processed)
	x.wantIn("orders", rowsOf(monday, tuesday)...)
	x.wantIn("customers", rowsOf(customers)...)
	x.setOutput("orders", "table", "skip_when: id < 200")
	x.command("reload", string(e.ID))
	x.wantIn("orders", rowsOf(tuesday)...)
}

func TestRetentionLeavesNoValueInAnOutput(t *testing.T) {
	d := newOutputs(t, archived+"\n"+twoTables)
	d.drop("a.zip", zipOf("orders.csv", "id,note\n1,secret-good\n", "customers.csv", customers), ledger.Processed)
	e := d.drop("b.zip", zipOf("orders.csv", "id,note\n2,x\nsecret-bad,x\n", "customers.csv", customers), ledger.Partial)
	d.command("dismiss", string(e.ID))
	printed, _ := runHere(t, exitDone, "sql", "--flow", "f", "--for", "trino")
	wantText(t, printed, "f_orders", "f_customers")
	d.set("archive: {retention: 1ns}")
	runHere(t, exitDone, "run")
	if left := holding(t, "secret-", ".lakedrop"); left != nil || len(filesBelow("done")) > 0 {
		t.Errorf("values are left in %v, and the archive has %v", left, filesBelow("done"))
	}
}
