package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const bySeq = `keys: [id], sequence_by: seq, delete_when: "v = 'gone'"`

// Of these files only the middle two have the column x.
var (
	beforeX  = "id,seq,v\n1,1,a\n2,1,a\n3,1,a\n4,1,a\n5,1,a\n"
	aroundX  = []string{"id,seq,v,x\n1,2,b,one\n2,2,b,two\n3,2,b,three\n5,2,b,five\n", "id,seq,v,x\n1,3,c,uno\n4,3,c,four\n5,4,tie,five\n", withoutX}
	withoutX = "id,seq,v\n1,4,d\n2,4,d\n3,4,gone\n3,5,d\n4,4,d\n"
)

func TestAColumnThatAnOvertakenFileAddsIsKept(t *testing.T) {
	for mode, columns := range map[string]string{"merge": "id seq v x", "history": "id seq v x _valid_to"} {
		var inOrder []string
		for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}, {2, 1, 0}, {0, 2, 1}} {
			s := newCDCSite(t, "", "mode: "+mode+", "+bySeq)
			s.loads("first.csv", beforeX)
			for _, i := range order {
				s.loads(fmt.Sprintf("%c.csv", 'a'+i), aroundX[i])
			}
			if inOrder == nil {
				inOrder = s.rows(columns)
			}
			s.has(columns, inOrder...)
			if mode == "merge" {
				s.has("id x", "1|uno", "2|two", "3|~", "4|four", "5|five")
			}
		}
	}
}

func TestFilesWithAndWithoutLaterColumnsEndAsTheirChangesDo(t *testing.T) {
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 110} {
		random := rand.New(rand.NewPCG(seed, 1))
		// The bits of a file's number say whether it has x and y. Each change goes to any of them.
		files := []string{"id,seq,v", "id,seq,v,x", "id,seq,v,y", "id,seq,v,x,y", "id,seq,v"}
		rows := map[int][3]string{}
		for seq := range 30 {
			id, file := random.IntN(4), seq
			if seq >= len(files) {
				file = random.IntN(len(files))
			}
			row, known := rows[id]
			if !known {
				row = [3]string{"", "~", "~"}
			}
			if row[0] = fmt.Sprint("v", seq); seq >= len(files) && random.IntN(5) == 0 {
				row[0] = "gone"
			}
			files[file] += fmt.Sprintf("\n%d,%d,%s", id, seq, row[0])
			for i := range 2 {
				if file>>i&1 == 1 {
					row[1+i] = fmt.Sprint("of", seq)
					files[file] += "," + row[1+i]
				}
			}
			if rows[id] = row; row[0] == "gone" {
				delete(rows, id)
			}
		}
		var want []string
		for id, row := range rows {
			want = append(want, fmt.Sprint(id, "|", strings.Join(row[:], "|")))
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			history := seed%2 == 1
			s := newCDCSite(t, "", map[bool]string{false: "mode: merge, ", true: "mode: history, "}[history]+bySeq)
			s.loads("first.csv", files[4]+"\n")
			for _, i := range random.Perm(4) {
				s.loads(fmt.Sprintf("%c.csv", 'a'+i), files[i]+"\n")
			}
			got := s.rows("id v x y")
			if history {
				got = nil
				for _, row := range s.rows("_is_current id v x y") {
					if current, is := strings.CutPrefix(row, "true|"); is {
						got = append(got, current)
					}
				}
			}
			sameRows(t, got, want)
		})
	}
}

func TestAnOvertakenFileGivesNoValueThatTheNewerRowHasDecided(t *testing.T) {
	const newer, older = `{"id":1,"seq":3,"v":"c"}`, `{"id":1,"seq":2,"v":"b","x":"old"}`
	for answer, want := range map[string]string{"null": "1|c|~", "keep": "1|c|old"} {
		// In the second case the table has the column from the start.
		for _, first := range []string{`{"id":1,"seq":1,"v":"a"}`, `{"id":1,"seq":1,"v":"a","x":null}` + "\n" + `{"id":2,"seq":1,"v":"gone","x":"y"}`} {
			s := newCDCSite(t, "", "mode: merge, "+bySeq)
			s.loads("first.jsonl", first)
			s.loads("b.jsonl", newer)
			asked := s.sends(ledger.Reject, string(question.AbsentKeys), "a.jsonl", older)
			s.sends(ledger.Reject, string(question.AbsentKeys), "c.jsonl", `{"id":3,"seq":1,"v":"a","x":"y"}`+"\n", `{"id":3,"seq":2,"v":"b"}`+"\n", `{"id":3,"seq":3,"v":"c"}`)
			s.configure("", "table: {url: ./lake, mode: merge, "+bySeq+", absent_keys: '"+answer+"'}", "")
			s.do("replay", string(asked.ID))
			s.has("id v x", want)
		}
	}

	// A column that is made from the newer row's own values is not the older file's to give.
	const declared = "mode: merge, " + bySeq + ", columns: [{name: id, type: long}, {name: seq, type: long}, {name: v, type: string}%s]"
	s := newCDCSite(t, "", fmt.Sprintf(declared, ""))
	s.loads("b.csv", "id,seq,v\n1,3,c\n")
	s.configure("", "table: {url: ./lake, "+fmt.Sprintf(declared,
		", {name: x, type: string}, {name: big_v, type: string, expr: 'upper(v)'}, {name: big_x, type: string, expr: 'upper(x)'}")+"}", "")
	s.loads("a.csv", "id,seq,v,x\n1,2,b,old\n")
	s.has("v x big_v big_x", "c|old|~|OLD")
}

// overtakenInADatabase has a change refused that a row without its column has overtaken.
func overtakenInADatabase(t *testing.T, db *emulator.Database) {
	s, has := intoDatabase(t, db, "left_out", "", "mode: merge, "+bySeq)
	s.loads("b.jsonl", `{"id":1,"seq":3,"v":"c"}`+"\n", `{"id":2,"seq":3,"v":"c","x":"new"}`)
	s.loads("harmless.jsonl", `{"id":2,"seq":2,"v":"b","x":"old"}`)
	late := s.sends(ledger.Reject, "absent_keys: null", "a.jsonl", `{"id":1,"seq":2,"v":"b","x":"old"}`+"\n", `{"id":3,"seq":2,"v":"b","x":"old"}`)
	config := filepath.Join(s.dir, "lakedrop.yaml")
	putFile(t, config, strings.Replace(fileText(t, config), "mode: merge", "mode: merge, absent_keys: 'null'", 1))
	s.do("replay", string(late.ID))
	has("id, coalesce(x, '~')", "1|~", "2|new", "3|old")

	const rows = "id, v, coalesce(x, '~')"
	for i, order := range [][]int{{0, 1, 2}, {2, 0}, {0, 2, 1}} {
		s, has := intoDatabase(t, db, fmt.Sprint("overtaken", i), "", "mode: merge, "+bySeq)
		s.loads("first.csv", beforeX)
		var refused ledger.Entry
		for at, file := range order {
			if name := fmt.Sprintf("%c.csv", 'a'+file); at > slices.Index(order, 2) {
				refused = s.sends(ledger.Reject, "lacked column x", name, aroundX[file])
			} else {
				s.loads(name, aroundX[file])
			}
		}
		switch i {
		case 0:
			// Neither a change that comes again, nor a late one with the same value, could alter a row.
			s.loads("again.csv", aroundX[0], "2,3,late,two\n")
			has(rows, strings.Fields("1|d|uno 2|d|two 3|d|~ 4|d|four 5|tie|five")...)
		case 1:
			s.do("replay", string(refused.ID), "--force")
			has(rows, strings.Fields("1|d|~ 2|d|~ 3|d|~ 4|d|~ 5|b|five")...)
		}
	}
}
