package csv

import (
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Peek gives the first records of a file, one at least, without taking any for a header or a title.
func Peek(ctx context.Context, source *unpack.Source) (_ []grid.Record, err error) {
	r := &Reader{ctx: ctx}
	if r.Table, err = grid.New(source, input.NewNames(nil), r); err != nil {
		return nil, err
	}
	r.Format.Header = new(false)
	if r.lines, err = source.Lines(); err != nil {
		return nil, err
	}
	if r.text, err = source.Text(ctx); err != nil {
		return nil, err
	}
	defer r.Close()
	stated, err := r.readSeparatorLine()
	for left := r.Format.SkipRows; left > 0 && err == nil; left-- {
		_, err = r.skipLine()
	}
	if err != nil {
		return nil, err
	}
	s, _, err := r.chooseSample(cmp.Or(stated, r.Format.Delimiter), r.Known)
	if err != nil {
		return nil, err
	}
	return s.Records, nil
}
