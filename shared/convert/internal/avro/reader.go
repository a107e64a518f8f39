// Package avro reads Avro container files. Their records are shredded into columns, which are then
// matched and converted as a Parquet file's are.
package avro

import (
	"bufio"
	"bytes"
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
)

type reader struct {
	*parquet.Shredded
	content    *unpack.Content
	container  container
	columns    []*step
	widestItem int
}

// Open starts a pass over a file.
func Open(ctx context.Context, source *unpack.Source, _ *input.Names) (input.Reader, error) {
	content, err := source.Content(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{content: content, container: container{source: source}}
	r.container.in = bufio.NewReaderSize(&stream{Reader: content}, int(min(max(source.Object.Size, 4<<10), 256<<10)))
	if err := r.start(source); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) start(source *unpack.Source) error {
	start, err := r.content.Start()
	switch {
	case err != nil:
		return err
	case len(start) == 0:
		return input.Refuse("the file is empty")
	case !bytes.HasPrefix(start, []byte(magic)):
		return cmp.Or(source.RefuseForeign(start), input.Refuse("the file does not start as an Avro container file does: "+
			"bare records and a schema registry's messages do not hold their schema, so write them to a container file"))
	}
	c := &r.container
	if _, err := c.take(int64(len(magic))); err != nil {
		return err
	}
	metadata, err := c.readHeader()
	if err := cmp.Or(err, source.CheckSigned()); err != nil {
		return err
	}
	if c.codec, err = newCodec(metadata["avro.codec"]); err != nil {
		return err
	}
	if c.root, err = parseSchema(metadata["avro.schema"]); err != nil {
		return err
	}
	var s shaper
	if r.columns, err = s.columns(c.root); err != nil {
		return err
	}
	shapes := make([]*parquet.Shape, len(r.columns))
	for i, column := range r.columns {
		shapes[i] = column.shape
	}
	zone := source.Format.Timezone
	r.Shredded, r.widestItem = parquet.NewShredded(shapes, metadata, zone == "" || zone == "UTC"), s.widestItem
	return nil
}

// Has implements input.Nested. Only the values can tell what text or bytes hold.
func (r *reader) Has(index int, path []string) bool {
	return r.MayHoldJSON(index) || r.Shredded.Has(index, path)
}

// MayHoldJSON implements input.Embedding.
func (r *reader) MayHoldJSON(index int) bool {
	shape := r.columns[index].shape
	return shape.Kind == "" && shape.Leaf.IsBytes()
}

func (r *reader) Next(chunk *input.Chunk, size input.Size) (err error) {
	// An entry of a few bytes may stand for a null in each of its leaves.
	const fewBytes = 8
	size.Bytes = min(size.Bytes, fewBytes*maxCells/max(r.widestItem, 1))
	runs, _ := chunk.Part.([]run)
	chunk.Part, err = r.container.next(chunk, runs[:0], size)
	return err
}

func (r *reader) Close() {
	if r.container.codec != nil {
		r.container.codec.close()
	}
	r.content.Close()
}
