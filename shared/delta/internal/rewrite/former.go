package rewrite

import (
	"context"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Outdated reports whether a file has any of some columns under a former name or type.
func (t Table) Outdated(ctx context.Context, source Source, fields []schema.Field) (bool, error) {
	for _, f := range fields {
		if _, partitions := source.PartitionValue(f); partitions {
			if _, present := source.Partition[f.PhysicalName()]; !present {
				return true, nil
			}
		}
	}
	r, err := t.Open(ctx, source, column.NewBatch(fields))
	return err == nil && r.stored.Outdated(), err
}

// placeOf gives the folder and the partition of a file's copy, with the names that the columns have today.
func (t Table) placeOf(f schema.DataFile) (dir string, partition map[string]*string) {
	dir, partition = "/"+folderOf(f.Key), f.Partition
	if len(t.Layout.PartitionBy) > 0 {
		partition = map[string]*string{}
	}
	for _, name := range t.Layout.PartitionBy {
		field := t.Layout.Fields[schema.Index(t.Layout.Fields, name)]
		partition[field.PhysicalName()], _ = f.PartitionValue(field)
		if field.PhysicalName() != field.Name {
			continue
		}
		for _, former := range field.FormerNames() {
			dir = strings.Replace(dir, "/"+former+"=", "/"+strings.ReplaceAll(field.Name, "/", "%2F")+"=", 1)
		}
	}
	return folderOf(dir[1:]), partition
}
