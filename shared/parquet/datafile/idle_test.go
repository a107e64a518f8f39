package datafile

import (
	"path/filepath"
	"testing"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestPartitionsInOrderHoldLittleMoreThanTheirPages(t *testing.T) {
	const days, rowsInDay, rowsInBatch = 40, 3000, 4000
	folder, dir := diskFolder(t)
	layout := schema.Layout{Fields: fieldsOf("day:long,few:long,many:long"), PartitionBy: []string{"day"}}
	w, r := must(New(t.Context(), folder, layout, Options{})), seeded()
	part := w.NewPart()
	for row := range days * rowsInDay {
		for i, value := range []int64{int64(row / rowsInDay), r.Int64N(300) << 20, r.Int64N(20_000) << 20} {
			part.Batch.Leaves[i].Ints = append(part.Batch.Leaves[i].Ints, value)
		}
		if part.Batch.EndRow(); part.Batch.Rows == rowsInBatch {
			if err := w.Append(part); err != nil {
				t.Fatal(err)
			}
		}
	}
	held, stored := w.memory, int64(0)
	files := must(w.Publish())
	for _, f := range files {
		stored += f.Size
	}
	if len(files) != days || held > 2*stored {
		t.Errorf("%d files of %d bytes took %d bytes of memory", len(files), stored, held)
	}
	reader := must(parquetfile.OpenParquetFile(filepath.Join(dir, files[days-1].Key), false))
	defer reader.Close()
	group := reader.MetaData().RowGroup(0)
	if few, many := must(group.ColumnChunk(0)).HasDictionaryPage(), must(group.ColumnChunk(1)).HasDictionaryPage(); !few || many {
		t.Errorf("the last day has dictionaries %v and %v", few, many)
	}
}
