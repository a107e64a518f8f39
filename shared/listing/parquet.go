package listing

import (
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// groupRows bounds the entries that are held in memory.
const groupRows = 32 << 10

// column is one attribute, with the way to write it for a row group.
type column struct {
	node  schema.Node
	write func(file.ColumnChunkWriter, []Entry) error
}

func parquetColumns() []column {
	return []column{
		textColumn("filename", func(e *Entry) *string { return &e.Filename }),
		textColumn("path", func(e *Entry) *string { return &e.Path }),
		textColumn("owner", func(e *Entry) *string { return e.Owner }),
		textColumn("group", func(e *Entry) *string { return e.Group }),
		newColumn(schema.NewInt64Node("last_modified", parquet.Repetitions.Optional, -1), func(e *Entry) *int64 { return &e.LastModified }),
		newColumn(schema.NewInt64Node("length", parquet.Repetitions.Optional, -1), func(e *Entry) *int64 { return &e.Length }),
		newColumn(schema.NewInt32Node("replication", parquet.Repetitions.Optional, -1), func(e *Entry) *int32 { return e.Replication }),
		textColumn("permissions", func(e *Entry) *string { return e.Permissions }),
	}
}

func textColumn(name string, get func(*Entry) *string) column {
	node := schema.MustPrimitive(schema.NewPrimitiveNodeLogical(
		name, parquet.Repetitions.Optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1))
	return newColumn(node, func(e *Entry) *parquet.ByteArray {
		if text := get(e); text != nil {
			return new(parquet.ByteArray(*text))
		}
		return nil
	})
}

type batchWriter[T any] interface {
	WriteBatch(values []T, defLevels, repLevels []int16) (int64, error)
}

func newColumn[T any](node schema.Node, get func(*Entry) *T) column {
	return column{node: node, write: func(w file.ColumnChunkWriter, entries []Entry) error {
		values, present := make([]T, 0, len(entries)), make([]int16, len(entries))
		for i := range entries {
			if value := get(&entries[i]); value != nil {
				values, present[i] = append(values, *value), 1
			}
		}
		_, err := w.(batchWriter[T]).WriteBatch(values, present, nil)
		return err
	}}
}

func writeParquet(w io.Writer, entries iter.Seq[Entry]) error {
	columns := parquetColumns()
	var nodes schema.FieldList
	for _, c := range columns {
		nodes = append(nodes, c.node)
	}
	root := schema.MustGroup(schema.NewGroupNode("listing", parquet.Repetitions.Required, nodes, -1))
	out, err := file.NewParquetWriterWithError(w, root, file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))))
	if err != nil {
		return err
	}
	var group []Entry
	for e := range entries {
		if group = append(group, e); len(group) < groupRows {
			continue
		}
		if err := writeGroup(out, columns, group); err != nil {
			return err
		}
		group = group[:0]
	}
	if len(group) > 0 {
		if err := writeGroup(out, columns, group); err != nil {
			return err
		}
	}
	return out.Close()
}

func writeGroup(out *file.Writer, columns []column, entries []Entry) error {
	group, err := out.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, c := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := errors.Join(c.write(chunk, entries), chunk.Close()); err != nil {
			return err
		}
	}
	return group.Close()
}
