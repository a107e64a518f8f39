package merge

import (
	"bytes"
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Dropped finds the rows that a merge took out of a file, from the files in which it kept the others.
// Those have the same keys in the same order, and none of a row that was taken out.
func Dropped(ctx context.Context, t rewrite.Table, keys []schema.Field, before rewrite.Source, after []rewrite.Source) (*rewrite.Rows, error) {
	kept := &keyCursor{table: t, files: after, keyed: keyed{batch: column.NewBatch(keys), keys: len(keys)}}
	if err := kept.advance(ctx); err != nil {
		return nil, err
	}
	dropped := roaring.New()
	var key []byte
	err := t.Scan(ctx, before, keys, func(r *rewrite.Reader, b *column.Batch) error {
		k := keyed{batch: b, keys: len(keys)}
		for row := range b.Rows {
			at := r.First + uint32(row)
			if r.Hidden.Contains(at) {
				continue
			}
			if key = k.appendKey(key[:0], row); !bytes.Equal(key, kept.key) {
				dropped.Add(at)
			} else if err := kept.advance(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(kept.key) > 0 {
		err = fmt.Errorf("the rows that were kept of %s are not among its own", t.Folder.URL(before.Key))
	}
	return dropped, err
}

// keyCursor goes through the keys of files.
type keyCursor struct {
	keyed
	table  rewrite.Table
	files  []rewrite.Source
	reader *rewrite.Reader
	row    int
	// key is empty at the end.
	key []byte
}

func (c *keyCursor) advance(ctx context.Context) (err error) {
	for c.key, c.row = c.key[:0], c.row+1; c.row >= c.batch.Rows; c.row = 0 {
		if c.reader == nil {
			if len(c.files) == 0 {
				return nil
			}
			if c.reader, err = c.table.Open(ctx, c.files[0], c.batch); err != nil {
				return err
			}
			c.files = c.files[1:]
		}
		more, err := c.reader.Next(ctx, c.batch)
		if err != nil {
			return err
		}
		if !more {
			c.reader = nil
		}
	}
	c.key = c.appendKey(c.key, c.row)
	return nil
}
