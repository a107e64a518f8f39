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
	"github.com/xuri/excelize/v2"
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
	book := excelize.NewFile()
	var workbook, key, message bytes.Buffer
	err := errors.Join(book.SetSheetRow("Sheet1", "A1", &[]string{"id", "name"}), book.SetSheetRow("Sheet1", "A2", &[]string{"1", "a"}), book.Write(&workbook))
	ours, keyErr := openpgp.NewEntity("us", "", "us@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err := errors.Join(err, keyErr); err != nil {
		t.Fatal(err)
	}
	plain, err := openpgp.Encrypt(&message, openpgp.EntityList{ours}, nil, &openpgp.FileHints{IsBinary: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(plain, zipText(t, "a.xlsx", workbook.String()))
	if err := errors.Join(err, plain.Close(), ours.EncryptPrivateKeys([]byte("open sesame"), nil), ours.SerializePrivateWithoutSigning(&key, nil)); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		name, content string
		flags, wants  []string
	}{
		{"a.xlsx", workbook.String(), nil, []string{"type: xlsx"}},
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
