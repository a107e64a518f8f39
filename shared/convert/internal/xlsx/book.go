// Package xlsx reads one sheet of a workbook. excelize reads the workbook and the cells' values.
// The sheet is spelled as CSV, once, and that is what every pass reads.
package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// The limits on a workbook's parts, unpacked.
const (
	maxSheet, maxStrings = 1 << 30, 256 << 20
	// A decrypted workbook is kept in memory, since excelize would write its parts to disk as they are.
	maxSecretSheet, maxSecretStrings = 64 << 20, 16 << 20
	// maxPart holds for each of the others that are read, and is the most that is kept in memory otherwise.
	maxPart = 8 << 20

	stringsPart = "xl/sharedstrings.xml"
	booksPart   = "xl/workbook.xml"
	linksPart   = "xl/_rels/workbook.xml.rels"
)

// smallParts are what excelize needs beside the sheet and its strings.
var smallParts = []string{"[content_types].xml", "_rels/.rels", booksPart, linksPart, "xl/styles.xml"}

// book is an open workbook.
type book struct {
	*unpack.Zip
	source *unpack.Source
	// parts has the zip's members by their names in lower case.
	parts map[string]*zip.File
	// dir is for excelize's temporary files, if it may have any.
	dir string
}

// sheet is a worksheet of the book.
type sheet struct {
	name    string
	visible bool
	part    *zip.File
}

func openBook(ctx context.Context, source *unpack.Source) (*book, error) {
	content, err := source.Content(ctx)
	if err != nil {
		return nil, err
	}
	start, err := content.Start()
	if err == nil && !bytes.HasPrefix(start, []byte("PK")) {
		if err = source.RefuseForeign(start); err == nil {
			err = input.Refuse("the file is not an .xlsx workbook: send one, or give the file the name of its real type and leave out format.type")
		}
	}
	if content.Close(); err != nil {
		return nil, err
	}
	if err := source.CheckSigned(); err != nil {
		return nil, err
	}
	z, err := source.OpenZip(ctx, "workbook")
	if err != nil {
		return nil, err
	}
	b := &book{Zip: z, source: source, parts: map[string]*zip.File{}}
	for _, part := range z.File {
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	switch {
	case b.parts["xl/workbook.bin"] != nil:
		err = input.Refuse("the file is a binary workbook (.xlsb): save it as .xlsx or CSV and send that")
	case b.parts[booksPart] == nil || b.parts[linksPart] == nil:
		err = input.Refuse("the file is a zip archive or a document, and no .xlsx workbook: set format.members to load the files in an archive")
	default:
		return b, nil
	}
	b.close()
	return nil, err
}

func (b *book) close() {
	b.Close()
	b.removeFiles()
}

// removeFiles may be called while the files are open. Where the system allows that, a crash leaves none.
func (b *book) removeFiles() {
	if b.dir != "" {
		_ = os.RemoveAll(b.dir) // They are in the system's temporary folder, and hold nothing secret.
	}
}

// open gives excelize the small parts and those named, and so spares it the other sheets and the pictures.
func (b *book) open(large ...*zip.File) (*excelize.File, error) {
	parts := slices.DeleteFunc(large, func(part *zip.File) bool { return part == nil })
	onDisk := !b.source.Secret() && slices.ContainsFunc(parts, func(part *zip.File) bool { return part.UncompressedSize64 > maxPart })
	for _, name := range smallParts {
		if part := b.parts[name]; part != nil {
			if err := checkSize(part, maxPart, "remove unused styles and names"); err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
	}
	var size int64
	for _, part := range parts {
		size += int64(part.UncompressedSize64)
	}
	if err := b.source.Unpacks(size); err != nil {
		return nil, err
	}
	if onDisk {
		return b.openOnDisk(parts, size)
	}
	var packed bytes.Buffer
	if err := pack(&packed, parts); err != nil {
		return nil, b.Blame(err)
	}
	file, err := excelize.OpenReader(&packed, excelize.Options{RawCellValue: true, UnzipXMLSizeLimit: maxSheet})
	if err != nil {
		return nil, b.Blame(err)
	}
	return file, nil
}

func (b *book) openOnDisk(parts []*zip.File, size int64) (_ *excelize.File, err error) {
	if b.dir, err = os.MkdirTemp("", "lakedrop-"); err != nil {
		return nil, fmt.Errorf("this workbook needs temporary disk: %w", err)
	}
	packed, err := os.Create(filepath.Join(b.dir, "book.xlsx"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(packed.Name()) }() // At the latest it goes with its folder.
	if err := errors.Join(pack(packed, parts), packed.Close()); err != nil {
		return nil, b.blameUnlessDisk(err)
	}
	// Where it cannot unpack a part to disk, excelize unpacks it to memory. So the room is tried first.
	if err := b.tryRoom(size); err != nil {
		return nil, fmt.Errorf("this workbook needs more temporary disk: %w", err)
	}
	file, err := excelize.OpenFile(packed.Name(), excelize.Options{RawCellValue: true, UnzipXMLSizeLimit: maxPart, TmpDir: b.dir})
	if err != nil {
		return nil, b.blameUnlessDisk(err)
	}
	return file, nil
}

func (b *book) blameUnlessDisk(err error) error {
	if failure, ofDisk := errors.AsType[*os.PathError](err); ofDisk && strings.HasPrefix(failure.Path, b.dir) {
		return fmt.Errorf("this workbook needs more temporary disk: %w", err)
	}
	return b.Blame(err)
}

// tryRoom writes so many bytes, and removes them.
func (b *book) tryRoom(size int64) error {
	probe, err := os.CreateTemp(b.dir, "")
	if err != nil {
		return err
	}
	for zeros := make([]byte, min(size, 1<<20)); size > 0 && err == nil; size -= int64(len(zeros)) {
		_, err = probe.Write(zeros)
	}
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// pack makes a zip of the parts, without unpacking them.
func pack(to io.Writer, parts []*zip.File) error {
	w := zip.NewWriter(to)
	for _, part := range parts {
		if err := w.Copy(part); err != nil {
			return err
		}
	}
	return w.Close()
}

func checkSize(part *zip.File, limit uint64, advice string) error {
	// Deflate makes nothing much larger.
	if part != nil && (part.UncompressedSize64 > limit || part.CompressedSize64 > 2*limit) {
		return input.Refuse("the workbook's part %s is past the limit of %d MiB unpacked: %s", input.Quote(part.Name), limit>>20, advice)
	}
	return nil
}

// checkSheet holds a sheet and the strings against their limits.
func (b *book) checkSheet(s sheet) error {
	sheetLimit, stringsLimit, advice := uint64(maxSheet), uint64(maxStrings), "split the workbook, or send CSV"
	// excelize keeps a sheet in memory unless it has the usual name.
	if b.source.Secret() || !strings.HasPrefix(strings.ToLower(s.part.Name), "xl/worksheets/sheet") {
		sheetLimit = maxSecretSheet
	}
	if b.source.Secret() {
		stringsLimit, advice = maxSecretStrings, "an encrypted workbook is held in memory, so "+advice
	}
	if err := checkSize(s.part, sheetLimit, advice); err != nil {
		return err
	}
	return checkSize(b.parts[stringsPart], stringsLimit, advice)
}

// sheets lists the worksheets, and no sheet that is only a chart.
func (b *book) sheets() ([]sheet, error) {
	file, err := b.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	targets, err := b.links(b.parts[linksPart], "xl", "/worksheet")
	if err != nil {
		return nil, err
	}
	var sheets []sheet
	for _, listed := range file.WorkBook.Sheets.Sheet {
		target, isWorksheet := targets[listed.ID]
		if !isWorksheet {
			continue
		}
		s := sheet{name: listed.Name, visible: listed.State == "" || listed.State == "visible", part: b.parts[strings.ToLower(target)]}
		if s.part == nil {
			return nil, input.Refuse("the workbook is damaged (sheet %s is missing): send the file again", input.Quote(s.name))
		}
		sheets = append(sheets, s)
	}
	return sheets, nil
}

// choose gives the sheet of that name or, for none, the one visible sheet that has data.
func (b *book) choose(ctx context.Context, name string) (sheet, error) {
	sheets, err := b.sheets()
	if err != nil {
		return sheet{}, err
	}
	var chosen sheet
	var all, filled []string
	var looked uint64
	for _, s := range sheets {
		all = append(all, s.name)
		if name != "" && strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) && chosen.name != name {
			chosen = s
		}
		if name != "" || !s.visible {
			continue
		}
		if err := b.checkSheet(s); err != nil {
			return sheet{}, err
		}
		found, err := b.hasData(ctx, s)
		if err != nil {
			return sheet{}, err
		}
		if found {
			chosen, filled = s, append(filled, s.name)
		} else if looked += s.part.UncompressedSize64; looked > maxSheet {
			return sheet{}, input.Refuse("the workbook's empty sheets are past the limit of %d MiB unpacked: set format.sheet", maxSheet>>20)
		}
	}
	switch {
	case len(filled) > 1:
		return sheet{}, input.Refuse("the workbook has data in the sheets %s: set format.sheet to the one to load", input.QuoteAll(filled))
	case chosen.part != nil:
		return chosen, b.checkSheet(chosen)
	case name != "":
		return sheet{}, input.Refuse("the workbook has no sheet %s, which format.sheet names; it has %s", input.Quote(name), input.QuoteAll(all))
	}
	return sheet{}, input.Refuse("the workbook has no visible sheet with data")
}
