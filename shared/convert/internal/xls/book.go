// Package xls reads the sheets of a workbook of Excel 97 to 2003.
package xls

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/richardlehane/mscfb"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
)

// Signature starts the container of an .xls file, and of other documents.
const Signature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

const (
	// maxFile holds a sheet and the texts at their limits.
	maxFile = sheet.MaxSize + sheet.MaxTextsSize
	// maxDirectory bounds what the container's library reads, and keeps, before any content.
	maxDirectory = 512 << 10
	// maxStyles is as many as a cell can refer to.
	maxStyles = 1 << 16
	biff8     = 0x600
)

var (
	errPassword = input.Refuse("the workbook has a password, which is not supported: send it without one, under OpenPGP if it is secret")
	errOld      = input.Refuse("the file is a workbook of Excel 95 or older: save it as .xlsx or CSV and send that")
	errLarge    = input.Refuse("the workbook is past the limit of %d MiB unpacked: %s", maxFile>>20, sheet.Split)
)

// book is an open workbook.
type book struct {
	// content is the stream of records, out of its container.
	content unpack.Spool
	out     sheet.Writer
	// calculated means that a spreadsheet has saved it.
	calculated bool
}

// Open lists a workbook's worksheets, and no sheet that is only a chart.
func Open(ctx context.Context, source *unpack.Source) ([]sheet.Sheet, sheet.Calendar, error) {
	b := &book{out: sheet.Writer{Texts: new(sheet.Texts)}}
	source.OnClose(b.content.Close)
	source.OnClose(b.out.Texts.Close)
	if err := b.extract(ctx, source); err != nil {
		return nil, 0, err
	}
	sheets, err := b.list(ctx)
	return sheets, b.out.Calendar, err
}

// container is the file, whose sectors come in any order. It keeps a failure of the disk, which must not pass for damage.
type container struct {
	unpack.Spool
	allowed int64
	failure error
}

func (c *container) ReadAt(p []byte, offset int64) (int, error) {
	if c.allowed -= int64(len(p)); c.allowed < 0 || offset < 0 || offset >= c.Size() {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := c.Spool.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		c.failure = err
	}
	return n, err
}

func (c *container) blame(err error) error {
	if c.failure != nil || input.Reason(err) != "" {
		return errors.Join(c.failure, err)
	}
	return input.Refuse("the workbook is damaged or cut short: send the file again")
}

func (b *book) extract(ctx context.Context, source *unpack.Source) error {
	if source.Object.Size > maxFile {
		return errLarge
	}
	content, err := source.Content(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	file := &container{allowed: maxDirectory}
	defer file.Close()
	if err := source.Unpacks(source.Object.Size); err != nil {
		return err
	}
	if size, err := io.Copy(file, io.LimitReader(content, maxFile+1)); err != nil {
		return err
	} else if size > maxFile {
		return errLarge
	}
	var stream *mscfb.File
	if err := panics.Catch(func() (err error) { stream, err = findWorkbook(file); return err }); err != nil {
		return file.blame(err)
	}
	file.allowed = 2 * file.Size()
	for piece := make([]byte, min(stream.Size, 64<<10)); b.content.Size() < stream.Size; {
		piece = piece[:min(int64(len(piece)), stream.Size-b.content.Size())]
		if err := panics.Catch(func() (err error) { _, err = io.ReadFull(stream, piece); return err }); err != nil {
			return file.blame(err)
		}
		if _, err := b.content.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func findWorkbook(file *container) (*mscfb.File, error) {
	document, err := mscfb.New(file)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"Workbook", "Book", "EncryptedPackage"} {
		i := slices.IndexFunc(document.File, func(f *mscfb.File) bool { return len(f.Path) == 0 && strings.EqualFold(f.Name, name) })
		switch {
		case i < 0:
		case name == "EncryptedPackage":
			return nil, errPassword
		case document.File[i].Size > file.Size():
			return nil, io.ErrUnexpectedEOF
		default:
			return document.File[i], nil
		}
	}
	return nil, input.Refuse("the file is an Office document or an e-mail, and no workbook: send the data as .xlsx or CSV")
}

// list reads the records that come before the sheets.
func (b *book) list(ctx context.Context) (sheets []sheet.Sheet, _ error) {
	r := newRecords(ctx, io.NewSectionReader(&b.content, 0, b.content.Size()))
	if r.next() != recordBOF {
		r.fail(sheet.Damaged("it does not start as one"))
	} else if r.number(2) != biff8 {
		r.fail(errOld)
	}
	var formats []int
	var starts []int64
	codes := map[int]string{}
	for kind := r.next(); kind != recordEOF && r.err == nil; kind = r.next() {
		switch kind {
		case recordFilePass:
			r.fail(errPassword)
		case recordWriter:
			if string(bytes.TrimRight(r.rest, " ")) == "\x04\x00\x00Calc" {
				b.out.Calendar, b.calculated = max(b.out.Calendar, sheet.Calc), true
			}
		case recordRecalcID:
			b.calculated = true
		case recordDate1904:
			if r.number(2) != 0 {
				b.out.Calendar = sheet.Mac
			}
		case recordFormat:
			id := int(r.number(2))
			codes[id] = input.Clip(r.string(2), 1<<10)
		case recordXF:
			r.skip(2)
			if len(formats) < maxStyles {
				formats = append(formats, int(r.number(2)))
			}
		case recordSST:
			// Some programs miscount the texts.
			for r.skip(8); r.goesOn(); {
				if err := b.out.Texts.Add(r.string(2)); err != nil {
					r.fail(err)
				}
			}
		case recordBoundSheet:
			const hidden, worksheet = 3, 0
			start, state, content := int64(r.number(4)), r.number(1), r.number(1)
			// Whoever lists the sheets refuses so many.
			if content == worksheet && len(sheets) <= sheet.MaxSheets {
				sheets, starts = append(sheets, sheet.Sheet{Name: string(r.string(1)), Hidden: state&hidden != 0}), append(starts, start)
			}
		}
	}
	b.out.Looks = sheet.Looks(formats, codes)
	ends := append(slices.Sorted(slices.Values(starts)), b.content.Size())
	for i, start := range starts {
		after, _ := slices.BinarySearch(ends[:len(starts)], start+1)
		size := max(0, ends[after]-start)
		sheets[i].Size, sheets[i].Open = min(size, sheet.MaxSize), func(ctx context.Context) (sheet.Stream, error) { return b.open(ctx, start, size) }
	}
	return sheets, r.err
}
