package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// send runs one file through its flow, and returns its id.
func (f *feeds) send(key, content string) ledger.ID {
	f.t.Helper()
	f.put("landing/"+key, content)
	flow, name, _ := strings.Cut(key, "/")
	source := f.root.Sub("landing/" + flow)
	object, err := source.Stat(f.t.Context(), name)
	noError(f.t, err)
	file := ledger.File{Folder: source.URL(""), Object: object}
	_, err = f.Load(f.t.Context(), f.Set.Flow(flow), []ledger.File{file}, ledger.Given{})
	noError(f.t, err)
	return file.ID()
}

func (f *feeds) ask(flow string, id ledger.ID, q upload.Request) {
	f.t.Helper()
	_, moot, err := f.Ask(f.t.Context(), f.Set.Flow(flow), id, q)
	if noError(f.t, err); moot != "" {
		f.t.Fatal(moot)
	}
}

const listed = `[...document.querySelectorAll(".file")].filter(f => f.checkVisibility()).map(f =>
	[".name", ".tag", ".rows"].map(part => f.querySelector(part)?.firstChild?.textContent ?? "").join(" ").trim()).sort()`

func eachFileHasOneState(f *feeds) {
	f.configure(`
  orders: {}
  stock: {table: {mode: replace}}
  days: {table: {mode: replace_partitions, partition_by: [day]}}
  changes: {table: {mode: merge, keys: [id]}, reject: {threshold: 100%}}
`)
	undo, dismiss := upload.Request{Action: ledger.Undo}, upload.Request{Action: ledger.Dismiss}
	f.ask("orders", f.send("orders/undone.csv", "id,day\n1,\n"), undo)
	f.ask("orders", f.send("orders/dismissed.csv", "id,day\n2,\nx,\n"), dismiss)
	f.ask("orders", f.send("orders/in-vain.csv", "id,day\n3,\ny,\n"), upload.Request{})
	f.send("orders/corrected.csv", "id,day\n41,\n42,\n")
	f.ask("orders", f.send("orders/corrected.csv", "id,day\n41,\n42,\n43,\n"), upload.Request{Given: ledger.Given{Resend: config.ResendReplace}})

	f.send("stock/a.csv", "id,day\n1,\n")
	f.send("stock/b.csv", "id,day\n1,\n2,\n")
	f.ask("stock", f.send("stock/c.csv", "id,day\n1,\n2,\n3,\n"), undo)

	f.send("days/d.csv", "id,day\n1,2026-01-01\n")
	f.send("days/e.csv", "id,day\n2,2026-01-01\n3,2026-01-02\n4,2026-01-02\n")
	f.send("days/f.csv", "id,day\n5,2026-01-01\n")

	// The rest of a merged file is rejected whole once a newer file has been applied.
	late := f.send("changes/g.csv", "id,day\n1,\n2,03/04/2026\n")
	f.send("changes/h.csv", "id,day\n2,\n")
	f.Set.Flow("changes").Format.DateOrder = "dmy"
	f.ask("changes", late, upload.Request{})

	// A replay that is under way.
	again := f.send("orders/replaying.csv", "id,day\nz,\n")
	_, err := upload.Ask(f.t.Context(), f.Set.Flow("orders"), again, upload.Request{})
	noError(f.t, err)

	f.open(0)
	f.is(listed, "a.csv replaced 0,b.csv processed 2,c.csv undone 0,corrected.csv processed 3,corrected.csv replaced 0,d.csv replaced 0,"+
		"dismissed.csv dismissed 1,e.csv processed 2,f.csv processed 1,g.csv partial 1,h.csv processed 1,in-vain.csv partial 1,replaying.csv waiting,undone.csv undone 0")
	f.reads(row("g.csv"), "is older than h.csv", "03/04/2026", "today's values", "!lakedrop replay")
	f.is(`[...document.querySelectorAll(".figures dd")].map(e => e.innerText)`, "0,0,2,1,13,12")
	f.finds("landing/stock/b.csv", "b.csv")
	f.is(`(search.value = "`+f.url+`/landing/days/", filter(), `+shownNames+`)`, "d.csv,e.csv,f.csv")
	f.is(`search.value = ""`, "")
	f.countsAgree(0)
	// Only the open rejects are still listed when the period has moved on.
	f.open(60 * day)
	f.countsAgree(60 * day)

	f.configureWhole("work: ROOT/work\nflows: {mirror: {source: {url: ROOT/landing/mirror}, copy: {url: ROOT/mirror}}}")
	f.send("mirror/a.bin", "bytes")
	f.open(0)
	f.is(listed, "a.bin processed delivered")
	f.reads("main", "Files delivered", "!0 loaded", "!Rows loaded")
}

// countsAgree holds the filter's labels, what it finds, the chart's table and the statuses against each other.
func (f *feeds) countsAgree(later time.Duration) {
	f.t.Helper()
	l := look()
	l.Since, l.Now = l.Since.Add(later), l.Now.Add(later)
	statuses, err := l.Statuses(f.t.Context(), f.Set.Flows)
	noError(f.t, err)
	var files ledger.Totals
	want := map[string]int64{}
	for _, s := range statuses {
		files = files.Plus(s.Files).Plus(s.earlier)
		want["open"], want["waiting"] = want["open"]+int64(s.OpenRejects), want["waiting"]+int64(s.Waiting)
	}
	footer := "All"
	for _, state := range ledger.States {
		want[string(state)], footer = files.Of(state), fmt.Sprint(footer, ",", files.Of(state))
	}
	for state, n := range want {
		f.is(fmt.Sprintf(`((list) => (list.value = %q, list.dispatchEvent(new Event("input", {bubbles: true})),
			[list.selectedOptions[0].text.match(/\d+/), %s.length]))(document.getElementById("outcome"))`, state, shownNames), fmt.Sprint(n, ",", n))
	}
	if later == 0 {
		f.is(`[...document.querySelector(".numbers tfoot tr").cells].map(c => c.textContent)`, footer)
	}
}

func anOldFileThatWaits(f *feeds) {
	f.configure("  orders:")
	f.put("landing/orders/a.csv", "id,day\n1,\n")
	f.open(0)
	f.reads("#verdict.processed", "Nobody has to act")
	f.open(5 * day)
	f.reads("#verdict.reject", "Action needed", "1 file waiting for over a day")
	f.reads("#flow-orders .problem", "a.csv", "days ago", "lakedrop run -c feeds.yaml")
}
