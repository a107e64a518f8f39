package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func zipText(t *testing.T, files ...string) string {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		member, err := w.Create(files[i])
		if err == nil {
			_, err = io.WriteString(member, files[i+1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func printed(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	stdout, stderr := runHere(t, wantCode, args...)
	return stdout + stderr
}

func mendConfig(t *testing.T, from, to string) {
	t.Helper()
	text := fileText(t, "lakedrop.yaml")
	wantText(t, text, from)
	putFile(t, "lakedrop.yaml", strings.Replace(text, from, to, 1))
}

func TestAnArchiveIsOneDeliveryToEveryCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "day.zip", zipText(t, "north.csv", "id,qty\n1,5\n2,500\n", "south.csv", "id,qty\n3,500\n4,5\n"))
	wantText(t, printed(t, 0, "load", "day.zip", "--table", "by-hand", "--json"), `"rows_loaded":4`)

	runHere(t, 0, "init", "day.zip")
	mendConfig(t, "{name: qty, type: long,", "{name: qty, type: long, max: 100,")
	wantText(t, printed(t, 0, "check", "day.zip"), `member "north.csv"`, `member "south.csv"`)
	first := printed(t, 0, "run", "--json")
	wantText(t, first, `"outcome":"partial"`, `"rows_loaded":2`)
	id := regexp.MustCompile(`"id":"([^"]+)"`).FindStringSubmatch(first)[1]
	wantText(t, printed(t, 0, "rejects", "--json"), `day.zip!/north.csv","line":3`, `day.zip!/south.csv","line":2`)

	mendConfig(t, "max: 100", "max: 1000")
	wantText(t, printed(t, 0, "replay", id, "--json"), `"outcome":"processed"`, `"rows_loaded":2`)
	wantText(t, printed(t, 0, "reload", id, "--json"), `"rows_loaded":4`)
	wantText(t, printed(t, 0, "show", "day", "--json"), `"rows":4`)

	putFile(t, "next.zip", zipText(t, "north.csv", "id,qty\n5,5\n", "south.csv", "id,qty\n6,5\n"))
	runHere(t, 0, "load", "next.zip", "--table", "by-hand", "--mode", "replace", "--take-over")
	wantText(t, printed(t, 0, "show", "by-hand", "--json"), `"rows":2`)

	// In a merge the later member wins, although its line comes first.
	putFile(t, "changes.zip", zipText(t, "a.csv", "id,qty\n7,1\n5,111\n", "b.csv", "qty,id\n222,5\n"))
	runHere(t, 0, "load", "changes.zip", "--table", "by-hand", "--mode", "merge", "--keys", "id", "--repeated-keys", "last")
	wantText(t, printed(t, 0, "show", "by-hand", "--json"), `"rows":3`, `["5","222"]`)
}

func TestInitWritesWhatItsSampleNeeds(t *testing.T) {
	const sheet = `<worksheet><sheetData><row><c t="str"><v>id</v></c></row><row><c><v>1</v></c></row></sheetData></worksheet>`
	workbook := zipText(t, "xl/workbook.xml", `<workbook><sheets><sheet name="A" id="a"/></sheets></workbook>`, "xl/a.xml", sheet,
		"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="a" Type="worksheet" Target="a.xml"/></Relationships>`)
	var key, message bytes.Buffer
	ours, err := openpgp.NewEntity("us", "", "us@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	plain, err := openpgp.Encrypt(&message, openpgp.EntityList{ours}, nil, &openpgp.FileHints{IsBinary: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(plain, zipText(t, "a.xlsx", workbook))
	if err := errors.Join(err, plain.Close(), ours.EncryptPrivateKeys([]byte("open sesame"), nil), ours.SerializePrivateWithoutSigning(&key, nil)); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		name, content string
		flags, wants  []string
	}{
		{"a.xlsx", workbook, nil, []string{"type: xlsx"}},
		{"all.xlsx", workbook, []string{"--sheets", ".*"}, []string{"type: xlsx", `sheets: ".*"`}},
		{
			"b.txt", "H1\nDö125J\n", []string{"--type", "fixed", "--at", "code=2-3,amount=4-7.2s", "--positions", "bytes", "--lines", "D.*"},
			[]string{"positions: bytes", `lines: "D.*"`, "implied_decimals: 2, format: overpunch"},
		},
		{"a.zip.pgp", message.String(), []string{"--key-file", "ours.key"}, []string{"key_file: ./ours.key", "${LAKEDROP_PASSPHRASE}", `members: ".*"`}},
		{
			"a.txt", "A10001250\nT1\n", []string{"--type", "fixed", "--at", "code=1-2,amount=3-9.2", "--trailer", `T(?P<rows>\d+)`},
			[]string{"type: fixed", "trailer:", "at: [3, 9], implied_decimals: 2"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			putFile(t, c.name, c.content)
			if strings.HasSuffix(c.name, ".pgp") {
				putFile(t, "ours.key", key.String())
				t.Setenv("LAKEDROP_PASSPHRASE", "open sesame")
			}
			wantText(t, printed(t, 0, append([]string{"load", c.name, "--table", "by-hand", "--json"}, c.flags...)...), `"rows_loaded":1`)
			runHere(t, 0, append([]string{"init", c.name}, c.flags...)...)
			wantText(t, fileText(t, "lakedrop.yaml"), c.wants...)
			if strings.HasSuffix(c.name, ".pgp") {
				if err := os.Rename("ours.key", "away.key"); err != nil {
					t.Fatal(err)
				}
				wantText(t, printed(t, 1, "doctor"), "format.decrypt.key_file")
				runHere(t, 2, "run")
				wantText(t, printed(t, 0, "status", "--json"), `"blocked":1`)
				putFile(t, "ours.key", key.String())
			}
			wantText(t, printed(t, 0, "run", "--json"), `"outcome":"processed"`, `"rows_loaded":1`)
		})
	}
}

func TestSkippedLinesAreCountedApart(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "a.txt", "H2026\nD1\nD2\nT2\n")
	wantText(t, printed(t, 0, "load", "a.txt", "--table", "t", "--type", "fixed", "--at", "n=2-2", "--lines", "D.*", "--json"),
		`"rows_read":4,"rows_loaded":2,"rows_rejected":0,"rows_skipped":2`)
	wantText(t, printed(t, 0, "history", "--table", "t"), "SKIPPED")
}

func TestAReplayAnswersWhatAtCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows:\n  f:\n    source: {url: ./in, min_age: 0s}\n    format: {type: fixed}\n    archive: {url: ./done}\n"+
		"    table: {url: ./t, columns: [{name: city, type: string, at: [1, 5]}, {name: n, type: long, at: [6, 7]}]}\n")
	putFile(t, "in/a.txt", "Köln125\nLeeds075\n")
	wantText(t, printed(t, 3, "run"), "positions: bytes")
	runHere(t, 0, "replay", "--open", "--positions", "bytes")
	wantText(t, printed(t, 0, "show", "f", "--json"), `["Köln","12"]`)
}
