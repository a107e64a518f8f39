package main

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestTheAdviceForAnElementThatRepeatsLater(t *testing.T) {
	d := newDesk(t, archived+"\nformat: {records: os.o}")
	d.drop("a.xml", `<os><o id="1"><tag>a</tag></o></os>`, ledger.Processed)
	e := d.drop("b.xml", `<os><o id="2"><tag>b</tag><tag>c</tag></o><o id="3"><tag>d</tag></o></os>`, ledger.Partial)
	advice, _ := runHere(t, exitDone, "rejects", string(e.ID))
	wantText(t, advice, "set a new table.url")
	wantText(t, advice, "If the file is as it should be")

	d.set(`table: {columns: [{name: id, type: long}, {name: tag, type: "array<string>"}]}`)
	out, notes := runHere(t, exitUsage, "replay", string(e.ID))
	wantText(t, out+notes, "or set a new table.url")

	d.set("table: {url: lake2}")
	d.command("reload", "--since", "2000-01-01")
	d.wantRows(`1,["a"]`, `2,["b","c"]`, `3,["d"]`)
	d.wantOpen(0)
}
