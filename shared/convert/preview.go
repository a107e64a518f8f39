package convert

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Preview spells up to limit of a data file's first rows, with a cell for each of the layout's
// fields: nil for null, JSON for a nested value, and the log's own spelling for a partition value.
// It knows nothing of deletion vectors.
func Preview(ctx context.Context, table store.Folder, layout schema.Layout, file schema.DataFile, limit int) ([][]*string, error) {
	var stored []schema.Field
	partitions := make([]bool, len(layout.Fields))
	for _, name := range layout.PartitionBy {
		if i := schema.Index(layout.Fields, name); i >= 0 {
			partitions[i] = true
		}
	}
	for i, field := range layout.Fields {
		if !partitions[i] {
			stored = append(stored, field)
		}
	}
	rows, err := parquet.Head(ctx, table, store.Object{Key: file.Key, Size: file.Size}, stored, limit)
	if input.Reason(err) != "" {
		err = fmt.Errorf("read %s: %w", table.URL(file.Key), err)
	}
	for r, cells := range rows {
		rows[r] = make([]*string, len(layout.Fields))
		for i, field := range layout.Fields {
			if !partitions[i] {
				rows[r][i], cells = cells[0], cells[1:]
			} else if value := file.Partition[field.PhysicalName()]; value != nil && *value != "" {
				rows[r][i] = value
			}
		}
	}
	return rows, err
}
