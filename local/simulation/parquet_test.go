package simulation

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// encodeRows and decodeRows use arrow-go, which shares no code with lakedrop's data files.
func encodeRows(rows []row, partitioned bool) []byte {
	optional := parquet.Repetitions.Optional
	fields := schema.FieldList{schema.NewInt64Node("id", optional, -1), schema.NewInt64Node("qty", optional, -1)}
	if !partitioned {
		fields = append(fields, must(schema.NewPrimitiveNodeLogical("region", optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)))
	}
	var ids, quantities []int64
	var regions []parquet.ByteArray
	var defined []int16
	for _, r := range rows {
		ids, quantities, regions, defined = append(ids, r.id), append(quantities, r.qty), append(regions, []byte(r.region)), append(defined, 1)
	}
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1024))
	writer := file.NewParquetWriter(&data, must(schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)), file.WithWriterProps(properties))
	group := must(writer.AppendRowGroupChecked())
	for _, values := range [][]int64{ids, quantities} {
		must(must(group.NextColumn()).(*file.Int64ColumnChunkWriter).WriteBatch(values, defined, nil))
	}
	if !partitioned {
		must(must(group.NextColumn()).(*file.ByteArrayColumnChunkWriter).WriteBatch(regions, defined, nil))
	}
	check(errors.Join(group.Close(), writer.Close()))
	return data.Bytes()
}

// decodeRows leaves the region empty where it is a partition column.
func decodeRows(data []byte) (rows []row, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	reader := must(file.NewParquetReader(bytes.NewReader(data)))
	defer reader.Close()
	columns := reader.MetaData().Schema
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		n := group.NumRows()
		ids, quantities, regions, levels := make([]int64, n), make([]int64, n), make([]parquet.ByteArray, n), make([]int16, n)
		for name, values := range map[string][]int64{"id": ids, "qty": quantities} {
			_, _, err := must(group.Column(columns.ColumnIndexByName(name))).(*file.Int64ColumnChunkReader).ReadBatch(n, values, levels, nil)
			check(err)
		}
		if i := columns.ColumnIndexByName("region"); i >= 0 {
			_, _, err := must(group.Column(i)).(*file.ByteArrayColumnChunkReader).ReadBatch(n, regions, levels, nil)
			check(err)
		}
		for i := range ids {
			rows = append(rows, row{id: ids[i], qty: quantities[i], region: string(regions[i])})
		}
	}
	return rows, nil
}
