package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/avro"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/fixed"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/convert/internal/workbook"
	"github.com/lakedrop/lakedrop/shared/convert/internal/xml"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
)

// readers starts a pass over a file of each of config's types. known holds the table's columns, and may be empty.
var readers = map[string]func(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error){
	config.CSV: csv.Open, config.JSON: json.Open, config.JSONLines: json.OpenLines,
	config.Parquet: openParquet, config.Workbook: workbook.Open, config.Fixed: fixed.Open,
	config.Avro: avro.Open, config.XML: xml.Open,
}

// openParquet reads a spooled copy of a file that is a member, or may be encrypted.
func openParquet(ctx context.Context, source *unpack.Source, _ *input.Names) (_ input.Reader, err error) {
	file := source
	if !source.Stored() {
		if file, err = source.Seekable(ctx); err == nil {
			err = source.CheckSigned()
		}
		if err != nil {
			return nil, err
		}
	}
	zone := source.Format.Timezone
	reader, unpacked, err := parquet.Open(ctx, file.Folder, file.Object, zone == "" || zone == "UTC", file.Workers)
	if err != nil {
		return nil, nameOtherFormat(err)
	}
	if !source.Stored() {
		// This hides Verbatim, which would copy the stored bytes into the table.
		reader = struct{ input.Reader }{reader}
	}
	return reader, file.Unpacks(unpacked)
}

// nameOtherFormat has the refusal of a file that is not Parquet say what it is, if that can be told.
func nameOtherFormat(err error) error {
	if other, found := errors.AsType[*parquet.OtherFormat](err); found {
		return cmp.Or(unpack.RefuseForeign(other.Start), err)
	}
	return err
}

// typeByName gives the type that a file's name implies, or "".
func typeByName(name string) string { return config.TypeOfEnding(path.Ext(unpack.Unwrapped(name))) }

// typeOf gives format.type, or the type that a file's name implies. Unless workbooks are taken, one
// is taken for CSV, whose refusal names the setting.
func typeOf(name string, format config.Format, workbooks bool) string {
	named := typeByName(name)
	if named == config.Workbook && !workbooks {
		named = ""
	}
	if named == "" && format.CDC == config.Debezium {
		named = config.JSONLines
	}
	return cmp.Or(format.Type, named, config.CSV)
}

// Ending gives the end of a file's name that says how to read it: its type, and all that is wrapped
// round that, as in .jsonl.gz. Any name with that ending is read in the same way.
func Ending(name string) string {
	inner := unpack.Unwrapped(name)
	return path.Ext(inner) + name[len(inner):]
}

// inputFile is a file of a known type.
type inputFile struct {
	*unpack.Source
	name, kind string
	feed       feedOptions
	// archive is what the file is if its members are to be read, and otherwise unpack.Other.
	archive unpack.Kind
}

func newInputFile(file File, name string, format config.Format) inputFile {
	source := &unpack.Source{Folder: file.Folder, Object: file.Object, Format: format, Workers: min(runtime.GOMAXPROCS(0), maxWorkers)}
	return inputFile{Source: source, name: name, kind: typeOf(name, format, format.Containers)}
}

// look finds out whether the file is an archive or a workbook, if the format would take one.
func (f *inputFile) look(ctx context.Context, name string) (err error) {
	var kind unpack.Kind
	if f.Format.Members != "" || f.Format.Containers && typeByName(name) == "" {
		kind, err = f.Sniff(ctx, name)
	}
	switch {
	case kind == unpack.ZipArchive, kind == unpack.TarArchive:
		f.archive = kind
	case kind == unpack.Workbook && f.Format.Containers:
		f.kind = cmp.Or(f.Format.Type, config.Workbook)
	}
	if f.archive == unpack.Other && f.hasSheets() {
		f.archive = unpack.Workbook
	}
	return err
}

// hasSheets reports whether the file is a workbook whose sheets are read as an archive's members are.
func (f inputFile) hasSheets() bool { return f.kind == config.Workbook && f.Format.Sheets != "" }

// open starts a pass over the file.
func (f inputFile) open(ctx context.Context, known *input.Names) (input.Reader, error) {
	open := readers[f.kind]
	if open == nil {
		return nil, fmt.Errorf("format.type: %q is not a type that lakedrop reads", f.kind)
	}
	if f.Format.Lines != "" && !config.HasLines(f.kind) {
		return nil, input.Refuse("the file is of the type %s, which has no lines for format.lines to match", f.kind)
	}
	if f.Format.CDC != "" {
		return f.openFeed(ctx, known, func() (input.Reader, error) { return open(ctx, f.Source, known) })
	}
	return open(ctx, f.Source, known)
}

// statesTypes reports whether the file has a schema.
func (f inputFile) statesTypes() bool { return f.kind == config.Parquet || f.kind == config.Avro }

// byPosition reports whether the file's columns have no names.
func (f inputFile) byPosition() bool {
	return (f.kind == config.CSV || f.kind == config.Workbook) && f.Format.Header != nil && !*f.Format.Header
}

// verdict parts a refusal from a failure. Only the version that was asked for may be refused.
func (f inputFile) verdict(ctx context.Context, err error) (refused Result, failure error) {
	if err = f.Explain(ctx, err); input.Reason(err) == "" {
		return Result{}, err
	}
	if err := f.Confirm(ctx); err != nil {
		return Result{}, err
	}
	refusal, _ := errors.AsType[*input.Refusal](err)
	absent := refusal != nil && refusal.Absent || f.TookNoLine() && strings.Contains(input.Reason(err), noKeys)
	return Result{Refusal: input.Reason(err), Question: input.Asked(err), Absent: absent}, nil
}

// CheckKeys fails if the keys that a format names cannot be read or unlocked, which would block every encrypted file.
func CheckKeys(format config.Format) error {
	if format.Decrypt == nil {
		return nil
	}
	return unpack.CheckKeys(format.Decrypt)
}
