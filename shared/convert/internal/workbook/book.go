// Package workbook reads the sheets of an .xlsx or an .xls file as tables.
package workbook

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/convert/internal/xls"
	"github.com/lakedrop/lakedrop/shared/convert/internal/xlsx"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// book is an open workbook, which its source keeps from one pass to the next.
type book struct {
	sheets   []sheet.Sheet
	calendar sheet.Calendar
	// chosen is nil until the sheet is settled, and warning says which others were passed over.
	chosen  *sheet.Sheet
	warning string
	tape    tape
}

func openBook(ctx context.Context, source *unpack.Source) (*book, error) {
	if kept, found := source.Kept.(*book); found {
		return kept, nil
	}
	content, err := source.Content(ctx)
	if err != nil {
		return nil, err
	}
	start, err := content.Start()
	open := xlsx.Open
	if bytes.HasPrefix(start, []byte(xls.Signature)) {
		open = xls.Open
	} else if err == nil && !bytes.HasPrefix(start, []byte("PK")) {
		if err = source.RefuseForeign(start); err == nil {
			err = input.Refuse("the file is not an .xlsx or .xls workbook: send one, or give the file the name of its real type and leave out format.type")
		}
	}
	content.Close()
	if err == nil {
		err = source.CheckSigned()
	}
	if err != nil {
		return nil, err
	}
	b := new(book)
	if b.sheets, b.calendar, err = open(ctx, source); err != nil {
		return nil, err
	}
	if len(b.sheets) > sheet.MaxSheets {
		return nil, input.Refuse("the workbook is past the limit of %d sheets: %s", sheet.MaxSheets, sheet.Split)
	}
	source.Kept = b
	source.OnClose(b.tape.spool.Close)
	return b, nil
}

// Open starts a pass over a workbook's sheet.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	b, err := openBook(ctx, source)
	if err == nil && b.chosen == nil {
		err = b.choose(ctx, source, known)
	}
	if err != nil {
		return nil, err
	}
	r, err := b.read(ctx, source, known)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Sheets gives visit each sheet with data that format.sheets takes, as a file that Open reads.
func Sheets(ctx context.Context, source *unpack.Source, visit func(unpack.Member) error) error {
	wanted, err := source.Format.SheetPattern()
	if err != nil {
		return err
	}
	b, err := openBook(ctx, source)
	if err != nil {
		return err
	}
	var size int64
	taken := false
	for i, s := range b.sheets {
		if !wanted.MatchString(s.Name) && !wanted.MatchString(strings.TrimSpace(s.Name)) {
			continue
		}
		if size += s.Size; size > sheet.MaxSize {
			return input.Refuse("the sheets that format.sheets takes are past the limit of %d MiB unpacked: %s", sheet.MaxSize>>20, sheet.Split)
		}
		start, err := glance(ctx, source, s, 1)
		if err == nil && len(start.Records) > 0 {
			part := source.Part()
			part.Kept, taken = &book{calendar: b.calendar, chosen: &s}, true
			err = visit(unpack.Member{Source: part, Name: s.Name, Number: i + 1})
		}
		if err != nil {
			return unpack.Within("sheet", s.Name, err)
		}
	}
	if !taken {
		return input.RefuseAbsent("format.sheets matches the whole name of no sheet with data; the workbook has %s", names(b.sheets))
	}
	return nil
}

func names(sheets []sheet.Sheet) string {
	all := make([]string, len(sheets))
	for i, s := range sheets {
		all[i] = s.Name
	}
	return input.QuoteAll(all)
}

// glance gives the first rows of a sheet, from its very top.
func glance(ctx context.Context, source *unpack.Source, s sheet.Sheet, count int) (*grid.Sample, error) {
	for known := new(facts); ; {
		stream, err := s.Open(ctx)
		if err != nil {
			return nil, err
		}
		r, err := newRows(stream, known, sieve{trim: true})
		if err != nil {
			return nil, err
		}
		err = r.fillSample(count)
		r.stream.Close()
		if err != nil {
			return nil, err
		}
		if !r.stale {
			return r.sample(r.columns(source.Format.Header, input.NewNames(nil)), count), nil
		}
	}
}

var errNoData = input.Refuse("the workbook has no visible sheet with data")

// choose takes the sheet that format.sheet names or, failing that, the one visible sheet that has data, the known columns, or more than notes.
func (b *book) choose(ctx context.Context, source *unpack.Source, known *input.Names) error {
	if name := source.Format.Sheet; name != "" {
		i := slices.IndexFunc(b.sheets, func(s sheet.Sheet) bool { return s.Name == name })
		if i < 0 {
			i = slices.IndexFunc(b.sheets, func(s sheet.Sheet) bool { return strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(name)) })
		}
		if i < 0 {
			return input.RefuseAbsent("the workbook has no sheet %s, which format.sheet names; it has %s", input.Quote(name), names(b.sheets))
		}
		b.chosen = &b.sheets[i]
		return nil
	}
	filled := slices.DeleteFunc(slices.Clone(b.sheets), func(s sheet.Sheet) bool { return s.Hidden })
	var headers []header
	if len(filled) > 1 {
		var err error
		if filled, headers, err = withData(ctx, source, filled, known); err != nil {
			return err
		}
	}
	switch best := bestHeader(headers, known.Len()); {
	case len(filled) == 0:
		return errNoData
	case len(filled) == 1:
		b.chosen = &filled[0]
	case best < 0:
		return input.Refuse("the workbook has data in the sheets %s: set format.sheet to the one to load, or format.sheets to load several as one", names(filled))
	default:
		b.chosen = new(filled[best])
		b.warning = fmt.Sprintf("read the sheet %s, and not %s: set format.sheet or format.sheets to choose otherwise", input.Quote(b.chosen.Name), names(slices.Delete(filled, best, best+1)))
	}
	return nil
}

// header counts the names in a sheet's header, and the known columns among them.
type header struct {
	names, matches int
	notes          bool
}

// isNotes reports whether a sheet is a few lines of text in single cells, with a sentence among them.
func isNotes(s *grid.Sample) (sentence bool) {
	const mostLines, leastWords = 30, 3
	for _, r := range s.Records {
		if r.Values > 1 || !strings.ContainsFunc(string(r.Raw), unicode.IsLetter) {
			return false
		}
		sentence = sentence || len(bytes.Fields(r.Raw)) >= leastWords
	}
	return sentence && len(s.Records) <= mostLines
}

func withData(ctx context.Context, source *unpack.Source, all []sheet.Sheet, known *input.Names) (filled []sheet.Sheet, headers []header, _ error) {
	var looked int64
	for _, s := range all {
		start, err := glance(ctx, source, s, grid.SampleRecords)
		if err != nil {
			return nil, nil, err
		}
		if len(start.Records) == 0 {
			looked += s.Size
		} else {
			start.FindHeader(known)
			filled, headers = append(filled, s), append(headers, header{start.Records[start.Header].Values, start.Matches, isNotes(start)})
		}
		if looked > sheet.MaxSize {
			return nil, nil, input.Refuse("the workbook's empty sheets are past the limit of %d MiB unpacked: set format.sheet", sheet.MaxSize>>20)
		}
	}
	return filled, headers, nil
}

// bestHeader finds the one that has most of the known columns, or gives -1. Another sheet that has
// over half of them and nothing else, or lacks only one of several, may well be more of the same rows.
func bestHeader(headers []header, known int) (best int) {
	if known == 0 {
		return onlyTable(headers)
	}
	for i, h := range headers {
		if h.matches > headers[best].matches {
			best = i
		}
	}
	for i, h := range headers {
		most := 2*h.matches > known
		if i == best && !most || i != best && most && (h.matches == h.names || h.matches == headers[best].matches || h.matches >= max(3, known-1)) {
			return -1
		}
	}
	return best
}

// onlyTable finds the one sheet of several columns beside others that are notes, or gives -1.
func onlyTable(headers []header) int {
	isOther := func(h header) bool { return !h.notes }
	if i := slices.IndexFunc(headers, isOther); i >= 0 && headers[i].names > 1 && !slices.ContainsFunc(headers[i+1:], isOther) {
		return i
	}
	return -1
}
