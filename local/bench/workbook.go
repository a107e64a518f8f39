package main

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// readWorkbook takes the clock after its imports, and prints the rows and the nanoseconds.
const readWorkbook = `import sys, time, fastexcel, polars
start = time.perf_counter_ns()
rows = polars.read_excel(sys.argv[1])
rows.write_parquet(sys.argv[2], compression="snappy")
print(rows.height, time.perf_counter_ns() - start)`

// workbook loads a sheet of a million orders as Excel lays them out, and one of 200,000 that LibreOffice has saved.
func (b *bench) workbook() (lines []line, err error) {
	dir, err := scratch(b.dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	large, small := b.scaled(fullRows/2), b.scaled(fullRows/10)
	excel, draft, libre := filepath.Join(dir, "orders.xlsx"), filepath.Join(dir, "fewer.xlsx"), filepath.Join(dir, "libre", "fewer.xlsx")
	if err := errors.Join(writeWorkbook(excel, large), writeWorkbook(draft, small)); err != nil {
		return nil, err
	}
	save := exec.CommandContext(b.ctx, "soffice", "-env:UserInstallation=file://"+filepath.Join(dir, "profile"), "--headless", "--convert-to", "xlsx", "--outdir", filepath.Dir(libre), draft)
	if _, err := measure(save, nil); err != nil {
		return nil, err
	}
	if lines, err = b.raceWorkbook(fmt.Sprintf("%d orders as Excel lays them out", large), excel, large); err != nil {
		return nil, err
	}
	more, err := b.raceWorkbook(fmt.Sprintf("%d orders that LibreOffice has saved", small), libre, small)
	return append(lines, more...), err
}

// raceWorkbook takes turns with Polars. As Polars infers its columns, lakedrop also runs without declared ones.
func (b *bench) raceWorkbook(what, input string, rows int) ([]line, error) {
	inferred := orders
	inferred.inferred = true
	var costs [3][]cost
	for range b.runs {
		for i, flow := range []string{ordersFlow(".", "type: xlsx"), strings.Replace(tableFlow(".", inferred), "format: {", "format: {type: xlsx", 1)} {
			if err := b.inSite(flow, func(s site) error {
				result, err := s.load(input, rows, rows)
				costs[i] = append(costs[i], result.cost)
				return err
			}); err != nil {
				return nil, err
			}
		}
		var stdout bytes.Buffer
		spent, err := measure(exec.CommandContext(b.ctx, installedPython("workbook"), "-c", readWorkbook, input, input+".parquet"), &stdout)
		if err != nil {
			return nil, err
		}
		var read int
		if _, err := fmt.Fscan(&stdout, &read, &spent.wall); err != nil || read != rows {
			return nil, errors.Join(fmt.Errorf("the peer read %d rows of %d", read, rows), err)
		}
		costs[2] = append(costs[2], spent)
	}
	lines := []line{{what: what}, {what: "the same, with inferred columns"}, {what: "Polars with fastexcel, from .ci/tools", cost: typical(costs[2])}}
	for i := range lines[:2] {
		lines[i].cost = typical(costs[i])
		lines[i].note = fmt.Sprintf("%.1f× as fast", float64(lines[2].wall)/float64(lines[i].wall))
	}
	return lines, nil
}

// writeWorkbook lays the orders out as Excel does: dates are numbers with a style, and every text is shared.
func writeWorkbook(path string, rows int) error {
	const main, links = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`, "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	related := func(pairs ...string) (text string) {
		for i := 0; i < len(pairs); i += 2 {
			text += fmt.Sprintf(`<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>`, i/2+1, links, pairs[i], pairs[i+1])
		}
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` + text + `</Relationships>`
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	book := newZip(file)
	for _, part := range []struct {
		name, head, tail string
		cells            bool
	}{
		{name: "[Content_Types].xml", head: `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"/></Types>`},
		{name: "_rels/.rels", head: related("officeDocument", "xl/workbook.xml")},
		{name: "xl/_rels/workbook.xml.rels", head: related("worksheet", "worksheets/sheet1.xml", "styles", "styles.xml", "sharedStrings", "sharedStrings.xml")},
		{name: "xl/workbook.xml", head: `<workbook ` + main + ` xmlns:r="` + links + `"><sheets><sheet name="Orders" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{name: "xl/styles.xml", head: `<styleSheet ` + main + `><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/></cellXfs></styleSheet>`},
		{"xl/worksheets/sheet1.xml", `<worksheet ` + main + `><sheetData>`, `</sheetData></worksheet>`, true},
		{"xl/sharedStrings.xml", `<sst ` + main + `>`, `</sst>`, false},
	} {
		member, err := book.Create(part.name)
		if err != nil {
			return errors.Join(err, file.Close())
		}
		w := bufio.NewWriterSize(member, 64<<10)
		if _, _ = w.WriteString(part.head); part.tail != "" {
			writeOrders(w, rows, part.cells)
		}
		_, _ = w.WriteString(part.tail) // Errors surface when the writer is flushed.
		if err := w.Flush(); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return errors.Join(book.Close(), file.Close())
}

// writeOrders writes either the sheet's rows or, from the same seed, their texts.
func writeOrders(w *bufio.Writer, rows int, cells bool) {
	const unixEpoch, shortText = 25569, 10
	r, texts, known := rand.New(rand.NewPCG(1, 0)), 0, map[string]int{}
	var line []byte
	for row := range rows + 1 {
		line = fmt.Appendf(line[:0], `<row r="%d">`, row+1)
		for i, c := range orders.columns {
			value, kind, attributes := c.Name, "string", ""
			if row > 0 {
				value, kind = string(c.make(nil, r, row)), c.Type
			}
			switch kind {
			case "string":
				index, seen := known[value]
				if !seen {
					if index, texts = texts, texts+1; len(value) < shortText {
						known[value] = index
					}
				}
				if !seen && !cells {
					_, _ = w.WriteString("<si><t>")
					_ = xml.EscapeText(w, []byte(value))
					_, _ = w.WriteString("</t></si>")
				}
				value, attributes = strconv.Itoa(index), ` t="s"`
			case "boolean":
				value, attributes = map[string]string{"true": "1", "false": "0"}[value], ` t="b"`
			case "date", "timestamp":
				at, _ := time.Parse(time.DateTime[:len(value)], value) // It was made by that layout.
				value = strconv.FormatFloat(unixEpoch+float64(at.Unix())/(24*60*60), 'f', -1, 64)
				attributes = map[string]string{"date": ` s="1"`, "timestamp": ` s="2"`}[kind]
			}
			line = fmt.Appendf(line, `<c r="%c%d"%s><v>%s</v></c>`, 'A'+i, row+1, attributes, value)
		}
		if cells {
			_, _ = w.Write(append(line, "</row>"...))
		}
	}
}
