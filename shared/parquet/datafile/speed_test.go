package datafile

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// The benchmarks encode and compress two million orders on one core, and store nothing.
const (
	orderBatches = 250
	batchRows    = 8000
)

var orderFields = fieldsOf("id:long,customer:long,at:timestamp,day:date,status:string,country:string,quantity:integer," +
	"amount:decimal(12,2),weight:double,gift:boolean,note:string")

func orders(count int) []*column.Batch {
	r := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("please leave the parcel at back door ring twice fragile urgent gift wrap call before delivery with neighbour")
	batches := make([]*column.Batch, count)
	for i := range batches {
		b := column.NewBatch(orderFields)
		for row := range batchRows {
			for leaf, value := range map[int]int64{
				0: int64(i*batchRows + row), 1: r.Int64N(1e6), 2: 1.7e15 + r.Int64N(3e7)*1e6, 3: 19000 + r.Int64N(1000), 6: r.Int64N(100), 7: r.Int64N(1e6), 9: r.Int64N(2),
			} {
				b.Leaves[leaf].Ints = append(b.Leaves[leaf].Ints, value)
			}
			b.Leaves[4].AppendBytes([]byte(words[r.IntN(5)]))
			b.Leaves[5].AppendBytes([]byte(words[r.IntN(len(words))]))
			b.Leaves[8].Floats = append(b.Leaves[8].Floats, float64(r.IntN(1e6))/1000)
			var note []byte
			for range 3 + r.IntN(7) {
				note = append(append(note, words[r.IntN(len(words))]...), ' ')
			}
			b.Leaves[10].AppendBytes(note)
			b.EndRow()
		}
		batches[i] = b
	}
	return batches
}

// nowhere is a store whose drafts keep nothing.
type nowhere struct {
	store.Backend
	io.Writer
}

func (n nowhere) Create(context.Context, string, store.DraftOptions) (store.Draft, error) {
	return n, nil
}
func (nowhere) Seal(context.Context) (string, error)           { return "", nil }
func (nowhere) Publish(context.Context, store.Condition) error { return nil }
func (nowhere) Discard(context.Context) error                  { return nil }

func benchmarkOrders(b *testing.B, partitionBy ...string) {
	batches, size := orders(25), int64(0)
	for b.Loop() {
		layout := schema.Layout{Fields: orderFields, PartitionBy: partitionBy}
		w := must(New(b.Context(), store.NewFolder(nowhere{Writer: io.Discard}, store.Location{}), layout, Options{Workers: 1}))
		part := w.NewPart()
		for i := range orderBatches {
			from := batches[i%len(batches)]
			for leaf, v := range part.Batch.Leaves {
				v.AppendRows(from.Leaves[leaf], 0, from.Rows)
			}
			part.Batch.Rows += from.Rows
			if err := w.Append(part); err != nil {
				b.Fatal(err)
			}
		}
		size = 0
		for _, f := range must(w.Publish()) {
			size += f.Size
		}
	}
	b.ReportMetric(float64(size)/1e6, "MB")
}

func BenchmarkOrders(b *testing.B) { benchmarkOrders(b) }

func BenchmarkOrdersInAThousandPartitions(b *testing.B) { benchmarkOrders(b, "day") }

type countingWriter struct{ bytes int }

func (c *countingWriter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return len(p), nil
}

// BenchmarkOrdersWithArrow gives arrow-go's column writers required columns, and dictionaries only where they pay.
func BenchmarkOrdersWithArrow(b *testing.B) {
	batches, options := orders(25), []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false)}
	for _, name := range []string{"day", "status", "country", "quantity"} {
		options = append(options, parquet.WithDictionaryFor(name, true))
	}
	var nodes parquetschema.FieldList
	for _, f := range orderFields {
		nodes = append(nodes, must(parquetschema.NewPrimitiveNode(f.Name, parquet.Repetitions.Required, parquet.Type(physicalType(f.Type)), -1, -1)))
	}
	root := must(parquetschema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1))
	var out countingWriter
	for b.Loop() {
		out.bytes = 0
		w := parquetfile.NewParquetWriter(&out, root, parquetfile.WithWriterProps(parquet.NewWriterProperties(options...)))
		for range orderBatches / len(batches) {
			group := must(w.AppendRowGroupChecked())
			for leaf := range orderFields {
				writeWithArrow(must(group.NextColumn()), batches, leaf)
			}
		}
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(out.bytes)/1e6, "MB")
}

func writeWithArrow(to parquetfile.ColumnChunkWriter, batches []*column.Batch, leaf int) {
	var narrow [batchRows]int32
	var flags [batchRows]bool
	var texts [batchRows]parquet.ByteArray
	for _, batch := range batches {
		switch v := batch.Leaves[leaf]; w := to.(type) {
		case *parquetfile.Int64ColumnChunkWriter:
			must(w.WriteBatch(v.Ints, nil, nil))
		case *parquetfile.Float64ColumnChunkWriter:
			must(w.WriteBatch(v.Floats, nil, nil))
		case *parquetfile.Int32ColumnChunkWriter:
			for i, value := range v.Ints {
				narrow[i] = int32(value)
			}
			must(w.WriteBatch(narrow[:], nil, nil))
		case *parquetfile.BooleanColumnChunkWriter:
			for i, value := range v.Ints {
				flags[i] = value != 0
			}
			must(w.WriteBatch(flags[:], nil, nil))
		case *parquetfile.ByteArrayColumnChunkWriter:
			for i := range texts {
				texts[i] = v.BytesAt(i)
			}
			must(w.WriteBatch(texts[:], nil, nil))
		}
	}
}

func BenchmarkTenRows(b *testing.B) {
	rows, folder := orders(1)[0], store.NewFolder(nowhere{Writer: io.Discard}, store.Location{})
	b.ReportAllocs()
	for b.Loop() {
		w := must(New(b.Context(), folder, schema.Layout{Fields: orderFields}, Options{}))
		part := w.NewPart()
		for i, v := range part.Batch.Leaves {
			v.AppendRows(rows.Leaves[i], 0, 10)
		}
		part.Batch.Rows = 10
		if err := w.Append(part); err != nil {
			b.Fatal(err)
		}
		must(w.Publish())
	}
}
