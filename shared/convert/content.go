package convert

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// ContentColumns picks the columns that are filled from inside a file. One that is made from other stored columns adds
// nothing to those, and one whose default may be the time of the load would tell equal rows apart.
func ContentColumns(settings config.Loading, fields []schema.Field) []schema.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		c := settings.Declared(f.Name)
		unstored := slices.ContainsFunc(expr.Inputs(c.Expr), func(name string) bool { return !settings.Declared(name).Stored() })
		if f.Default() != "" {
			if _, err := (expr.Scope{}).Default(f); err != nil {
				return true
			}
		}
		return IsLineage(f.Name) || settings.Mode == config.History && schema.HistoryColumns.Has(f.Name) || isGenerated(f) || !c.InFile() && !unstored
	})
}

// FindColumn gives the place of the column that a setting names, or -1.
func FindColumn(fields []schema.Field, name string) int {
	if i := schema.Find(fields, name); i >= 0 {
		return i
	}
	return input.NewNames(namesOf(fields)).Find(name)
}

// Lines gives yield the bytes of each line that may be a row, as far as the file can be unpacked. A
// very long line comes in pieces. It serves to recognise a file that cannot be read.
func Lines(ctx context.Context, file File, name string, format config.Format, yield func(line []byte)) error {
	if file.Parts != nil {
		for _, part := range file.Parts {
			if err := Lines(ctx, part.File, part.Name, format, yield); err != nil {
				return err
			}
		}
		return nil
	}
	f := newInputFile(file, name, format)
	defer f.Close()
	content, err := f.Content(ctx)
	if err == nil {
		defer content.Close()
		err = eachLine(bufio.NewReaderSize(content, 64<<10), f.kind == config.CSV && !f.byPosition(), yield)
	}
	if input.Reason(err) != "" {
		return nil
	}
	return err
}

func eachLine(in *bufio.Reader, header bool, yield func(line []byte)) error {
	for ; ; header = false {
		line, err := in.ReadSlice('\n')
		if line = bytes.TrimSpace(line); len(line) > 0 && !header {
			yield(line)
		}
		if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
