// Package xlsx reads the sheets of an Office Open XML workbook, Transitional or Strict.
package xlsx

import (
	"archive/zip"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// book is an open workbook.
type book struct {
	*parts
	textsPart, stylesPart string
	unsure                bool
	// out has no Texts until the first sheet is opened.
	out sheet.Writer
}

// contents is the workbook's main part.
type contents struct {
	Version struct {
		Program string `xml:"appName,attr"`
		Build   string `xml:"rupBuild,attr"`
	} `xml:"fileVersion"`
	Dates struct {
		From1904   string `xml:"date1904,attr"`
		Compatible string `xml:"dateCompatibility,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		Link  string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
	Calculation *struct {
		OnLoad string `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
}

func isTrue(attribute string) bool { return attribute == "1" || strings.EqualFold(attribute, "true") }

// unsure is true of a workbook that asks to be calculated, or that says nothing of it as no spreadsheet would.
func (c *contents) unsure() bool { return c.Calculation == nil || isTrue(c.Calculation.OnLoad) }

func (c *contents) calendar() sheet.Calendar {
	switch {
	case isTrue(c.Dates.From1904):
		return sheet.Mac
	case c.Version.Program == "Calc", c.Dates.Compatible != "" && !isTrue(c.Dates.Compatible):
		return sheet.Calc
	case c.Version.Build == "4505" && c.unsure(): // It poses as Excel 2007.
		return sheet.XlsxWriter
	}
	return sheet.Excel
}

// Open lists a workbook's worksheets, and no sheet that is only a chart.
func Open(ctx context.Context, source *unpack.Source) ([]sheet.Sheet, sheet.Calendar, error) {
	z, err := source.OpenZip(ctx, "workbook")
	if err != nil {
		return nil, 0, err
	}
	source.OnClose(z.Close)
	b := &book{parts: &parts{Zip: z, source: source, byName: map[string]*zip.File{}}}
	for _, part := range z.File {
		b.byName[partName(part.Name)] = part
	}
	sheets, err := b.list()
	return sheets, b.out.Calendar, err
}

func (b *book) list() (sheets []sheet.Sheet, _ error) {
	links, err := b.links("/")
	if err != nil {
		return nil, err
	}
	main := b.find(links, "officeDocument", "/xl/workbook.xml")
	if path.Ext(main) == ".bin" || b.byName["/xl/workbook.bin"] != nil {
		return nil, input.Refuse("the file is a binary workbook (.xlsb): save it as .xlsx or CSV and send that")
	}
	listed, err := decode[contents](b.parts, main)
	switch {
	case err != nil:
		return nil, err
	case len(listed.Sheets) == 0 && b.byName["/mimetype"] != nil:
		return nil, input.Refuse("the file is an OpenDocument workbook or document: save it as .xlsx or CSV and send that")
	case len(listed.Sheets) == 0:
		return nil, input.Refuse("the file is a zip archive or a document, and no .xlsx workbook: set format.members to load the files in an archive")
	}
	if links, err = b.links(main); err != nil {
		return nil, err
	}
	b.textsPart = b.find(links, "sharedStrings", path.Join(path.Dir(main), "sharedstrings.xml"))
	b.stylesPart = b.find(links, "styles", path.Join(path.Dir(main), "styles.xml"))
	b.unsure, b.out.Calendar = listed.unsure(), listed.calendar()
	byID := map[string]link{}
	for _, l := range links {
		byID[l.ID] = l
	}
	for _, s := range listed.Sheets {
		l, linked := byID[s.Link]
		hidden, part := s.State != "" && s.State != "visible", b.byName[l.Target]
		// The modules of old macros are listed as hidden sheets without a part.
		if linked && l.Kind != "worksheet" || part == nil && hidden {
			continue
		}
		if part == nil {
			return nil, sheet.Damaged("sheet " + input.Quote(s.Name) + " is missing")
		}
		name, _ := unescape([]byte(s.Name)) // The decoder has checked it.
		sheets = append(sheets, sheet.Sheet{
			Name: string(name), Hidden: hidden, Size: int64(min(part.UncompressedSize64, sheet.MaxSize)),
			Open: func(ctx context.Context) (sheet.Stream, error) { return b.open(ctx, l.Target) },
		})
	}
	return sheets, nil
}

func (b *book) open(ctx context.Context, name string) (_ sheet.Stream, err error) {
	if b.out.Texts == nil {
		if b.out.Looks, err = b.looks(); err != nil {
			return nil, err
		}
		if b.out.Texts, err = b.texts(ctx); err != nil {
			return nil, err
		}
	}
	s := &stream{out: b.out, unsure: b.unsure}
	if s.ranges.Totals, err = b.totals(name); err != nil {
		return nil, err
	}
	if s.scanner, s.body, err = b.scan(ctx, b.byName[name], sheet.MaxSize, sheet.Split); err != nil {
		return nil, err
	}
	return s, nil
}

func (b *book) looks() ([]sheet.Look, error) {
	type format struct {
		ID   string `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	styles, err := decode[struct {
		Own   []format `xml:"numFmts>numFmt"`
		Cells []format `xml:"cellXfs>xf"`
	}](b.parts, b.stylesPart)
	number := func(f format) int {
		id, _ := strconv.Atoi(strings.TrimSpace(f.ID)) // None is General.
		return id
	}
	formats, codes := make([]int, len(styles.Cells)), map[int]string{}
	for _, f := range styles.Own {
		codes[number(f)] = f.Code
	}
	for i, f := range styles.Cells {
		formats[i] = number(f)
	}
	return sheet.Looks(formats, codes), err
}

func (b *book) texts(ctx context.Context) (*sheet.Texts, error) {
	texts, part := new(sheet.Texts), b.byName[b.textsPart]
	if part == nil {
		return texts, nil
	}
	b.source.OnClose(texts.Close)
	s, body, err := b.scan(ctx, part, sheet.MaxTextsSize, sheet.Split)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for text := []byte(nil); s.child(0); {
		if string(s.name) != "si" {
			continue
		}
		if text, err = unescape(s.appendRich(text[:0])); err == nil {
			err = texts.Add(text)
		}
		if err != nil {
			s.fail(err)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return texts, nil
}

// totals gives the rows in which a sheet's tables have their totals.
func (b *book) totals(name string) (rows []sheet.Range, _ error) {
	links, err := b.links(name)
	if err != nil {
		return nil, err
	}
	var tables []string
	for _, l := range links {
		if l.Kind == "table" {
			tables = append(tables, l.Target)
		}
	}
	slices.Sort(tables)
	for _, target := range slices.Compact(tables) {
		table, err := decode[struct {
			Range  string `xml:"ref,attr"`
			Totals string `xml:"totalsRowCount,attr"`
		}](b.parts, target)
		if err != nil {
			return nil, err
		}
		if cells, valid := readRange([]byte(table.Range)); valid && readNumber([]byte(table.Totals)) > 0 {
			cells.First.Row = cells.Last.Row
			rows = append(rows, cells)
		}
	}
	return rows, nil
}
