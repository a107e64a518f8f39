package parquet_test

import (
	"bytes"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

var (
	required, optional, repeated = parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	types                        = parquet.Types

	bare, text = schema.NoLogicalType{}, schema.StringLogicalType{}
)

func leaf(name string, r parquet.Repetition, physical parquet.Type, logical schema.LogicalType) schema.Node {
	return lt.Must(schema.NewPrimitiveNodeLogical(name, r, logical, physical, 12, -1))
}

func group(name string, r parquet.Repetition, logical schema.LogicalType, fields ...schema.Node) schema.Node {
	if logical.IsNone() {
		logical = nil
	}
	return lt.Must(schema.NewGroupNodeLogical(name, r, fields, logical, -1))
}

// chunk is one leaf's values, as a slice of its physical type or of strings, and its levels.
type chunk struct {
	values     any
	defs, reps []int16
}

// write makes a file with arrow-go's writer. It has a row group for each set of chunks.
func write(fields []schema.Node, chunks []chunk, options ...parquet.WriterProperty) []byte {
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, group("root", required, bare, fields...).(*schema.GroupNode), file.WithWriterProps(parquet.NewWriterProperties(options...)))
	var rows file.SerialRowGroupWriter
	for i, c := range chunks {
		if i%w.Schema.NumColumns() == 0 {
			rows = lt.Must(w.AppendRowGroupChecked())
		}
		switch to := lt.Must(rows.NextColumn()).(type) {
		case *file.BooleanColumnChunkWriter:
			lt.Must(to.WriteBatch(c.values.([]bool), c.defs, c.reps))
		case *file.Int32ColumnChunkWriter:
			lt.Must(to.WriteBatch(c.values.([]int32), c.defs, c.reps))
		case *file.Int64ColumnChunkWriter:
			lt.Must(to.WriteBatch(c.values.([]int64), c.defs, c.reps))
		case *file.Int96ColumnChunkWriter:
			lt.Must(to.WriteBatch(c.values.([]parquet.Int96), c.defs, c.reps))
		case *file.Float64ColumnChunkWriter:
			lt.Must(to.WriteBatch(c.values.([]float64), c.defs, c.reps))
		case *file.ByteArrayColumnChunkWriter:
			lt.Must(to.WriteBatch(blobs[parquet.ByteArray](c), c.defs, c.reps))
		case *file.FixedLenByteArrayColumnChunkWriter:
			lt.Must(to.WriteBatch(blobs[parquet.FixedLenByteArray](c), c.defs, c.reps))
		}
	}
	return lt.Must(&out, w.Close()).Bytes()
}

func blobs[T ~[]byte](c chunk) (all []T) {
	for _, v := range c.values.([]string) {
		all = append(all, T(v))
	}
	return all
}

// single makes a file of one required column, v.
func single(physical parquet.Type, logical schema.LogicalType, values any, options ...parquet.WriterProperty) []byte {
	return write([]schema.Node{leaf("v", required, physical, logical)}, []chunk{{values: values}}, options...)
}

// people has a long id, an optional name, and an optional list of structs with a list inside.
func people(options ...parquet.WriterProperty) []byte {
	list := func(name string, element schema.Node) schema.Node {
		return group(name, optional, schema.ListLogicalType{}, group("list", repeated, bare, element))
	}
	return write([]schema.Node{
		leaf("id", required, types.Int64, bare),
		leaf("name", optional, types.ByteArray, text),
		list("pets", group("element", optional, bare,
			list("toys", leaf("element", optional, types.ByteArray, text)),
			leaf("age", optional, types.Int32, bare))),
	}, []chunk{
		{values: []int64{1, 2, 3}},
		{values: []string{"Ann", "Cy"}, defs: []int16{1, 0, 1}},
		{values: []string{"ball", "rope"}, defs: []int16{6, 6, 2, 3, 0, 1}, reps: []int16{0, 2, 1, 1, 0, 0}},
		{values: []int32{4, 300}, defs: []int16{4, 2, 4, 0, 1}, reps: []int16{0, 1, 1, 0, 0}},
	}, options...)
}

const peopleColumns = "id:long,name:string,pets:array<struct<toys:array<string>,age:integer>>"

var peopleRows = []string{`1|Ann|[{"toys":["ball","rope"],"age":4},null,{"toys":null,"age":300}]`, `2|∅|∅`, `3|Cy|[]`}
