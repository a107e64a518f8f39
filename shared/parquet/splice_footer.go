package parquet

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// End writes the sender's footer, with the table's columns in it.
func (s *splice) End(ctx context.Context) error {
	stored, _ := s.file.source.held(s.file.dataEnd, s.file.source.object.Size-trailer)
	meta, err := metadata.NewFileMetaData(stored, nil)
	if err != nil {
		return err
	}
	// The sender's keys may hold a schema, which is no longer the file's.
	meta.FileMetaData.KeyValueMetadata = nil
	fresh := meta
	if s.extra != nil {
		if fresh, err = metadata.NewFileMetaData(s.extra.Footer(), nil); err != nil {
			return err
		}
		meta.FileMetaData.KeyValueMetadata = fresh.FileMetaData.KeyValueMetadata
	}
	s.joinSchemas(meta, fresh)
	s.joinGroups(meta, fresh)
	footer, err := meta.Serialize(ctx)
	if err == nil {
		err = s.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	if err != nil {
		return err
	}
	return s.out.Flush()
}

// byColumn parts a schema's elements, which are depth first below a root.
func byColumn[E interface{ GetNumChildren() int32 }](elements []E) (columns [][]E) {
	for start, end, open := 1, 1, 1; end < len(elements); {
		open += int(elements[end].GetNumChildren()) - 1
		if end++; open == 0 {
			columns, start, open = append(columns, elements[start:end]), end, 1
		}
	}
	return columns
}

// interleave gives an entry for each of the leaves: from own at its place, or the next of fresh for a nil one.
func interleave[T any](leaves []*node, own, fresh []T) (all []T) {
	for _, leaf := range leaves {
		if leaf != nil {
			all = append(all, own[leaf.first])
		} else {
			all, fresh = append(all, fresh[0]), fresh[1:]
		}
	}
	return all
}

// joinSchemas also gives the kept columns the table's names.
func (s *splice) joinSchemas(meta, fresh *metadata.FileMetaData) {
	all := meta.FileMetaData
	own, others := byColumn(all.Schema), byColumn(fresh.FileMetaData.Schema)
	joined, count, place := all.Schema[:1:1], int32(0), 0
	for i, field := range s.fields {
		switch c := s.kept[i]; {
		case c != nil:
			for s.file.columns[place] != c {
				place++
			}
			top := own[place][0]
			top.Name = field.PhysicalName()
			if id, mapped := field.FieldID(); mapped {
				top.FieldID = &id
			}
			for _, group := range all.RowGroups {
				for _, chunk := range group.Columns[c.first:c.end] {
					chunk.MetaData.PathInSchema = append([]string{top.Name}, chunk.MetaData.PathInSchema[min(1, len(chunk.MetaData.PathInSchema)):]...)
				}
			}
			joined, count = append(joined, own[place]...), count+1
		case s.extra != nil && len(others) > 0 && others[0][0].Name == field.PhysicalName(): // A void column is not stored.
			joined, count, others = append(joined, others[0]...), count+1, others[1:]
		}
	}
	all.Schema, joined[0].NumChildren = joined, &count
	if len(all.ColumnOrders) > 0 {
		all.ColumnOrders = interleave(s.leaves, all.ColumnOrders, fresh.ColumnOrders)
	}
}

// joinGroups leaves out page indexes and Bloom filters, which hold offsets, and the order of rows, which names columns by place.
func (s *splice) joinGroups(meta, fresh *metadata.FileMetaData) {
	at, ends := int64(len(magic)), s.ends
	for g, group := range meta.RowGroups {
		group.Columns = interleave(s.leaves, group.Columns, fresh.RowGroups[g].Columns)
		group.FileOffset, group.TotalByteSize, group.SortingColumns = new(at), 0, nil
		for _, chunk := range group.Columns {
			c := chunk.MetaData
			shift := at - chunkStart(c)
			c.DataPageOffset += shift
			if c.GetDictionaryPageOffset() > 0 {
				*c.DictionaryPageOffset += shift
			}
			c.IndexPageOffset, c.BloomFilterOffset, c.BloomFilterLength = nil, nil, nil
			chunk.OffsetIndexOffset, chunk.OffsetIndexLength, chunk.ColumnIndexOffset, chunk.ColumnIndexLength = nil, nil, nil, nil
			group.TotalByteSize += c.TotalUncompressedSize
			chunk.FileOffset, at, ends = at, ends[0], ends[1:]
		}
		group.TotalCompressedSize = new(at - *group.FileOffset)
	}
}
