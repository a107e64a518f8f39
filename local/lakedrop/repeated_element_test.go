package main

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestAColumnBecomesAnArrayForAnElementThatRepeatsLater(t *testing.T) {
	d := newDesk(t, archived+"\nformat: {records: os.o}")
	first := d.drop("a.xml", `<os><o id="1"><tag>a</tag><line><n>1</n><note>x</note><w>1</w><w>2</w></line></o><o id="2"/><o id="3"><line><n>3</n></line></o></os>`, ledger.Processed)
	d.follow(d.drop("b.xml", `<os><o id="4"><tag>b</tag><tag>c</tag></o><o id="5"><line><n>5</n></line><line><n>6</n></line></o></os>`, ledger.Reject), "the column is to hold a list")
	d.follow(d.drop("c.xml", `<os><o id="6"><line><note>y</note><note>z</note></line></o></os>`, ledger.Reject), "the column is to hold a list")
	later := []string{`4,["b","c"]`, `5,[{"n":5,"note":null,"w":null},{"n":6,"note":null,"w":null}]`, `6,[{"n":null,"note":["y","z"],"w":null}]`}
	d.wantRows(append(later, `1,["a"],[{"n":1,"note":["x"],"w":[1,2]}]`, "2", `3,[{"n":3,"note":null,"w":null}]`)...)
	d.wantOpen(0)
	d.command("undo", string(first.ID))
	d.wantRows(later...)
}

func TestAnUndoBringsBackValuesFromBeforeTheirArray(t *testing.T) {
	d := newDesk(t, archived+"\nformat: {records: os.o}\ntable: {mode: replace}")
	d.drop("a.xml", `<os><o id="1"><line><n>1</n></line></o></os>`, ledger.Processed)
	second := d.drop("b.xml", `<os><o id="2"><line><n>2</n></line></o></os>`, ledger.Processed)
	runHere(t, exitDone, "alter", "f", "--type", "line.n=array<long>")
	runHere(t, exitDone, "alter", "f", "--type", "line=array<struct<n:array<long>>>")
	runHere(t, exitDone, "alter", "f", "--type", "line.element.n.element=string")
	d.command("undo", string(second.ID))
	d.wantRows(`1,[{"n":["1"]}]`)
}

func TestAKeyCannotBecomeAnArray(t *testing.T) {
	d := newDesk(t, archived+"\nformat: {records: os.o}\ntable: {mode: merge, keys: [id]}")
	d.drop("a.xml", `<os><o><id>1</id><v>a</v></o></os>`, ledger.Processed)
	if e := d.drop("b.xml", `<os><o><id>1</id><id>2</id><v>a</v></o></os>`, ledger.Reject); len(e.Alter) > 0 {
		t.Errorf("it advises %q", e.Alter)
	}
	_, notes := runHere(t, exitFailed, "alter", "f", "--type", "id=array<long>")
	wantText(t, notes, "cannot be merged by an array")
}
