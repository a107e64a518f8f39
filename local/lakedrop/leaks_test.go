package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
)

func TestNotificationsHoldNoValueOfAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	h := newHook(t)
	putFile(t, "lakedrop.yaml", fmt.Sprintf(`
defaults:
  source: {url: in, min_age: 0s}
  table: {url: "lake/{flow}", columns: [{name: id, type: long}, {name: email, type: string, required: true}]}
  notify: {webhook: "%s", on: [processed, partial, reject, warning]}
flows: {events: {}, chat: {notify: {format: chat}}}`, h.url))
	for name, content := range map[string]string{
		"headless.csv": "1,hunter2@x\n", "titled.csv": "for hunter2\n\nid,email\n1,a\n", "keys.jsonl": `{"id":1,"email":"a","hunter2@x":true}`,
		"rows.csv": "id,email\nhunter2,a\n2,b\n", "lacking.csv": "id\n1\n",
	} {
		putFile(t, "in/"+name, content)
	}
	out, _ := runHere(t, exitRejected, "run", "--json")
	wantText(t, out, "hunter2")
	sent := strings.Join(h.take(), "\n")
	if wantText(t, sent, `"text":`, "lakedrop.file.reject", "headless.csv", `required columns: \"email\"`, "lakedrop history"); strings.Contains(sent, "hunter2") {
		t.Errorf("a value was sent:\n%s", sent)
	}
}

func TestAFlowThatHidesValuesQuotesNoHeader(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", `flows:
  f:
    source: {url: in, min_age: 0s}
    table: {url: lake, new_columns: ignore, columns: [{name: id, type: long}, {name: note, type: string}]}
    reject: {values: false}`)
	putFile(t, "in/wide.csv", "id,note,hunter2@x\n1,a,yes\n")
	out, _ := runHere(t, exitDone, "run")
	if wantText(t, out, "warning"); strings.Contains(out+textBelow(t, ".lakedrop"), "hunter2") {
		t.Errorf("the header was quoted:\n%s", out)
	}
}

func TestRejectedRowsOfAnEncryptedFileAreNotKeptInTheClear(t *testing.T) {
	var sealed bytes.Buffer
	w, err := openpgp.SymmetricallyEncrypt(&sealed, []byte("sesame"), nil, nil)
	if err == nil {
		_, err = io.WriteString(w, "id\n1\nhunter2\n")
		err = errors.Join(err, w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	for setting, shown := range map[string]bool{"": false, "reject: {values: true}": true} {
		t.Chdir(t.TempDir())
		putFile(t, "lakedrop.yaml", `flows: {f: {source: {url: in, min_age: 0s}, format: {decrypt: {passphrase: sesame}},
  table: {url: lake, columns: [{name: id, type: long}]}, `+setting+"}}")
		putFile(t, "in/a.csv.gpg", sealed.String())
		runHere(t, exitDone, "run")
		if kept := textBelow(t, ".lakedrop"); strings.Contains(kept, "hunter2") != shown || !strings.Contains(kept, sealed.String()) {
			t.Errorf("with %q the work area has:\n%s", setting, kept)
		}
	}
}

func TestATableRemembersItsPrivateColumns(t *testing.T) {
	t.Chdir(t.TempDir())
	configure := func(columns string) {
		putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, columns: [{name: id, type: long}, "+columns+"]}}}")
	}
	configure("{name: card, type: string, store: false, from: [card, Card No]}")
	putFile(t, "in/1.csv", "id,card\n1,hunter2\n")
	runHere(t, exitDone, "run")

	for _, header := range []string{"Card", "card_no"} {
		putFile(t, "more.csv", "id,"+header+"\n2,hunter2\n")
		out, _ := runHere(t, exitRejected, "load", "more.csv", "--table", "lake", "--new-columns", "add")
		wantText(t, out, "private")
	}
	putFile(t, "more.csv", "id,card\n2,hunter2\nx,hunter2\n")
	runHere(t, exitDone, "load", "more.csv", "--table", "lake", "--new-columns", "ignore")
	putFile(t, "in/3.csv", "id,card\n3,open\n")
	for _, column := range []string{"{name: card, type: string}", "{name: number, type: string, from: [card]}"} {
		configure(column)
		_, notes := runHere(t, exitUsage, "run")
		wantText(t, notes, "private: false")
	}
	if strings.Contains(textBelow(t, "lake")+textBelow(t, ".lakedrop"), "hunter2") {
		t.Error("a private value was stored")
	}

	configure("{name: card, type: string, private: false}")
	runHere(t, exitDone, "run")
	putFile(t, "more.csv", "id,card\n4,too\n")
	runHere(t, exitDone, "load", "more.csv", "--table", "lake")
	wantRows(t, "f", "1|", "2|", "3|open", "4|too")
}

func TestOnlyARealSecretKeepsAFlowFromCopyingItsRejects(t *testing.T) {
	for extra, copies := range map[string]int{"": 1, ", {name: card, type: string, store: false}": 0} {
		t.Chdir(t.TempDir())
		putFile(t, "lakedrop.yaml", `flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, mode: merge, keys: [id], delete_when: "op = 'D'",
  columns: [{name: id, type: long}, {name: op, type: string, store: false}`+extra+"]}}}")
		putFile(t, "in/a.csv", "id,op,card\nx,I,1\n")
		runHere(t, exitRejected, "run")
		if kept, _ := filepath.Glob(".lakedrop/v1/kept/f/*"); len(kept) != copies {
			t.Errorf("with %q the work area has %q", extra, kept)
		}
	}
}

func TestNoPartitionIsNamedInANotification(t *testing.T) {
	t.Chdir(t.TempDir())
	h := newHook(t)
	putFile(t, "lakedrop.yaml", `flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, mode: replace_partitions, partition_by: [who]}}}
notify: {webhook: "`+h.url+`", on: [reject, warning]}`)
	putFile(t, "in/full.csv", "who,n\n"+strings.Repeat("hunter2,1\n", 20))
	age(t, "in/full.csv", time.Hour)
	runHere(t, exitDone, "run")
	putFile(t, "in/older.csv", "who,n\nhunter2,2\nother,2\n")
	age(t, "in/older.csv", 2*time.Hour)
	putFile(t, "in/stray.csv", "who,n\nhunter2,3\n")
	out, _ := runHere(t, exitRejected, "run")
	sent := strings.Join(h.take(), "\n")
	wantText(t, out, "hunter2")
	if wantText(t, sent, "passed over", "max_shrink"); strings.Contains(sent, "hunter2") {
		t.Errorf("a value was sent:\n%s", sent)
	}
}
