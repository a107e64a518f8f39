package workbook_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

// written is a cell as a writer is given it, and what its column should then hold.
type written struct{ kind, shown, value, want string }

// seeded is a workbook. Those called old have dates before 1900, and those called long numbers of 16 digits.
type seeded struct {
	*rand.Rand
	name    string
	mac     bool
	columns []string
	rows    [][]written
}

func (s *seeded) pick(from ...string) string { return from[s.IntN(len(from))] }

func (s *seeded) digits() int {
	if strings.HasPrefix(s.name, "long") {
		return 16
	}
	return 15
}

func (s *seeded) moment() time.Time {
	first := time.Date(1904, 1, 2, 0, 0, 0, 0, time.UTC)
	if strings.HasPrefix(s.name, "old") && s.IntN(2) == 0 {
		first = first.AddDate(-300, 0, 0)
	}
	return first.Add(time.Duration(s.Int64N(290*365*24*3600*1000)) * time.Millisecond)
}

var makers = []struct {
	typ  string
	make func(s *seeded) written
}{
	{"string", func(s *seeded) written {
		text, pieces := "", 1+s.IntN(6)
		// A long text takes several records of an .xls file, which may part it anywhere.
		if s.IntN(60) == 0 {
			pieces = s.IntN(3000)
		}
		for range pieces + 1 {
			text += s.pick("a", "Zoë", " ", "007", "1,5", "&amp;", "<b>", `"`, "'", "👍", "𠮷田", "Ωмега", "x\ny", "_xy", "]]>", "#N/A", "\u00a0", "plain words")
		}
		return written{"text", s.pick("General", "@", "0.00", "yyyy-mm-dd"), text, text}
	}},
	{"long", func(s *seeded) written {
		text := fmt.Sprint((s.Int64N(9*int64(math.Pow10(s.IntN(s.digits())))) + 1) * int64(1-2*s.IntN(2)))
		return written{"number", s.pick("General", "0", "#,##0", `0 "days"`, "0.00E+00"), text, text}
	}},
	{"decimal(15,4)", func(s *seeded) written {
		text := fmt.Sprintf("%s%d.%04d", s.pick("", "-"), s.Int64N(int64(math.Pow10(s.IntN(12)))), 1+s.IntN(9999))
		return written{"number", s.pick("General", "0%", `#,##0.00;[Red]\(#,##0.00\)`, `[$€-407]\ #,##0.00`), text, text}
	}},
	{"double", func(s *seeded) written {
		text := strconv.FormatFloat(s.NormFloat64()*math.Pow10(s.IntN(60)-30), 'e', s.digits()-1, 64)
		return written{"number", "General", text, text}
	}},
	{"boolean", func(s *seeded) written {
		text := s.pick("true", "false")
		return written{"boolean", "General", text, text}
	}},
	{"date", func(s *seeded) written {
		text := s.moment().Format(time.DateOnly)
		return written{"date", s.pick("yyyy-mm-dd", "dd/mm/yyyy", "mm-dd-yy", `[$-409]mmm\-yy;@`, `yyyy"年"m"月"d"日"`), text, text}
	}},
	{"timestamp", func(s *seeded) written {
		at := s.moment()
		return written{"timestamp", s.pick("yyyy-mm-dd hh:mm:ss", "m/d/yy h:mm", "dd.mm.yyyy h:mm AM/PM"), at.Format("2006-01-02T15:04:05.000"), at.Format(time.RFC3339Nano)}
	}},
	{"string", func(s *seeded) written {
		text := s.moment().Format(time.TimeOnly)
		return written{"time", s.pick("hh:mm:ss", "h:mm", "h:mm AM/PM"), text, text}
	}},
	{"string", func(s *seeded) written {
		n := s.IntN(200 * 3600)
		return written{"seconds", s.pick("[h]:mm:ss", "[hh]:mm", "[mm]:ss"), fmt.Sprint(n), fmt.Sprintf("%02d:%02d:%02d", n/3600, n/60%60, n%60)}
	}},
	{"string", func(s *seeded) written {
		n := s.IntN(int(math.Pow10(1 + s.IntN(9))))
		if text := fmt.Sprintf("%09d", n); s.IntN(2) == 0 {
			return written{"number", `000\-00\-0000`, fmt.Sprint(n), text[:3] + "-" + text[3:5] + "-" + text[5:]}
		}
		return written{"number", "00000", fmt.Sprint(n), fmt.Sprintf("%05d", n)}
	}},
}

// newSeeded has a column of row numbers, and then one of each kind and some more.
func newSeeded(seed int, cells *bytes.Buffer) *seeded {
	s := &seeded{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), name: fmt.Sprint([]string{"usual", "mac", "old", "long"}[seed%4], seed), mac: seed%4 == 1}
	kinds := s.Perm(len(makers))
	for range s.IntN(25) {
		kinds = append(kinds, s.IntN(len(makers)))
	}
	top, left := s.IntN(3), s.IntN(3)
	put := func(row, column int, c written) {
		fmt.Fprintf(cells, "%d\t%d\t%s\t%s\t%s\n", top+row, left+column, c.kind, c.shown, base64.StdEncoding.EncodeToString([]byte(c.value)))
	}
	fmt.Fprintf(cells, "book\t%s\t%t\n", s.name, s.mac)
	put(0, 0, written{"text", "General", "id", ""})
	s.columns = []string{"id:long"}
	for i, kind := range kinds {
		put(0, i+1, written{"text", "General", fmt.Sprint("c", i), ""})
		s.columns = append(s.columns, fmt.Sprintf("c%d:%s", i, makers[kind].typ))
	}
	for id := range 20 + s.IntN(130) {
		row := make([]written, 1+len(kinds))
		row[0] = written{"number", "General", fmt.Sprint(id), fmt.Sprint(id)}
		put(id+1, 0, row[0])
		for i, kind := range kinds {
			if c := makers[kind].make(s); s.IntN(8) > 0 {
				row[i+1] = c
				put(id+1, i+1, c)
			}
		}
		s.rows = append(s.rows, row)
	}
	return s
}

func (s *seeded) check(t *testing.T, data []byte) {
	j := job(t, data, strings.Join(s.columns, ","))
	j.Format.Trim = false
	load := loadtest.Run(t, j)
	if load.Refusal != "" || len(load.Rejects)+len(load.Warnings) > 0 || len(load.Files) != 1 || load.RowsRead != int64(len(s.rows)) {
		t.Fatalf("%d rows of %d: %s %.300v %v", load.RowsRead, len(s.rows), load.Refusal, load.Rejects, load.Warnings)
	}
	for i, row := range loadtest.Must(convert.Preview(t.Context(), load.Out, load.Layout, load.Files[0], math.MaxInt)) {
		for k, cell := range row {
			c := s.rows[i][k]
			same := cell == nil && c.kind == "" || cell != nil && *cell == c.want
			if cell != nil && strings.HasSuffix(s.columns[k], ":double") {
				same = loadtest.Must(strconv.ParseFloat(*cell, 64)) == loadtest.Must(strconv.ParseFloat(c.want, 64))
			}
			if !same {
				t.Fatalf("row %d, column %s: got %.200q for %.200q", i, s.columns[k], loadtest.Spell([][]*string{{cell}}), c)
			}
		}
	}
}

func libreOffice(t *testing.T, dir, ending string, files ...string) {
	t.Helper()
	run(t, testenv.Tool(t, "soffice"), append([]string{"-env:UserInstallation=file://" + filepath.Join(dir, "profile"), "--headless",
		"--convert-to", ending, "--outdir", filepath.Join(dir, "libre-"+ending)}, files...)...)
}

func TestWorkbooksOfOtherTools(t *testing.T) {
	count, err := strconv.Atoi(os.Getenv("LAKEDROP_WORKBOOKS"))
	if err != nil {
		count = 4
	}
	dir, books := t.TempDir(), map[string]*seeded{}
	python, poi := testenv.Installed(t, "workbook/bin/python"), testenv.Installed(t, "poi")
	var cells bytes.Buffer
	var forLibre []string
	for seed := range count {
		s := newSeeded(seed, &cells)
		// LibreOffice keeps 15 digits.
		if books[s.name] = s; s.digits() == 15 {
			forLibre = append(forLibre, filepath.Join(dir, "openpyxl", s.name+".xlsx"))
		}
	}
	loadtest.Must(0, os.WriteFile(filepath.Join(dir, "cells"), cells.Bytes(), 0o600))
	run(t, python, "testdata/write.py", dir)
	run(t, testenv.Tool(t, "java"), "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Djava.awt.headless=true", "-cp", filepath.Join(poi, "*"), "testdata/Seeded.java", dir)
	for _, name := range []string{"1900", "1904", "formulas", "merged", "sheets"} {
		forLibre = append(forLibre, filepath.Join(dir, name+".xlsx"))
	}
	libreOffice(t, dir, "xlsx", forLibre...)
	libreOffice(t, dir, "xls", forLibre...)

	checked := map[string]bool{}
	for _, file := range loadtest.Must(filepath.Glob(filepath.Join(dir, "*", "*.xls*"))) {
		writer, name := filepath.Base(filepath.Dir(file)), strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
		if s := books[name]; s != nil {
			checked[writer] = true
			t.Run(writer+"/"+name, func(t *testing.T) { s.check(t, loadtest.Must(os.ReadFile(file))) })
		}
	}
	if len(checked) != 9 {
		t.Errorf("the writers were %v", checked)
	}
	checkMadeByHand(t, func(name string) []byte { return loadtest.Must(os.ReadFile(filepath.Join(dir, name))) })
}
