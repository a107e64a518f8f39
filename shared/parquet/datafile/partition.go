package datafile

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// MaxPartitions is how many partitions the rows of one input file may fall into.
	MaxPartitions = 10_000
	// maxPartitionBytes bounds all the distinct partition values of one input file together.
	maxPartitionBytes = 16 << 20
	// A folder's name and path stay well inside what file systems and object stores allow.
	maxFolderName = 200
	maxFolderPath = 400
)

// ErrTooManyPartitions means that the input is past a limit. The error's text is fit for its sender.
var ErrTooManyPartitions = errors.New("too many partitions")

// partition is the rows that share their partition values; without partition columns, all rows.
type partition struct {
	values map[string]*string
	// hash is its key's.
	hash uint64
	// planned counts its rows in a dry run.
	planned int64
	// dir is empty or ends in a slash.
	dir string
	// waiting has the partition's rows in the writer's mixed batch.
	waiting []int32
	// packed has its rows in a spill that are not in a run yet.
	packed []byte
	group  group
	// lastBatch is the number of the last one that had rows for it, from 1.
	lastBatch int
	// memory is the group's, when it was last measured.
	memory int64
	files  []*file
	// open is the last of files, if it can take more row groups.
	open *file
}

// partitionOf finds or starts the partition of a row.
func (w *Writer) partitionOf(part *Part, row int) (*partition, error) {
	key := part.key(row)
	if p := w.byKey[string(key)]; p != nil {
		return p, nil
	}
	if len(w.partitions) == MaxPartitions {
		return nil, fmt.Errorf("%w: the rows fall into more than %d, the limit for one file; split the file, or choose a coarser partition_by",
			ErrTooManyPartitions, MaxPartitions)
	}
	if w.keyBytes += len(key); w.keyBytes > maxPartitionBytes {
		return nil, fmt.Errorf("%w: their values take more than %d MB, the limit for one file; choose a partition_by with shorter values",
			ErrTooManyPartitions, maxPartitionBytes>>20)
	}
	p := &partition{hash: xxh3.Hash(key)}
	if err := p.name(w.plan.partitions, part.Batch, row); err != nil {
		return nil, err
	}
	w.byKey[string(key)], w.partitions = p, append(w.partitions, p)
	return p, nil
}

// name takes the partition's values and folder from one of its rows. Readers go by the values alone,
// so a folder whose name would be too long is left out.
func (p *partition) name(columns []partitionColumn, b *column.Batch, row int) error {
	if len(columns) > 0 {
		p.values = make(map[string]*string, len(columns))
	}
	for _, by := range columns {
		v, text := b.Leaves[by.index], schema.NullPartition
		p.values[by.name] = nil
		if at := v.Start(row); v.DefAt(int(at.Entry)) == v.MaxDef {
			if fault := PartitionFault(v, int(at.Value)); fault != "" {
				return fmt.Errorf("a value reached partition column %s although %s", by.name, fault)
			}
			text = v.PartitionText(int(at.Value))
			p.values[by.name] = &text
		}
		folder := escape(by.name) + "=" + escape(text)
		if folder[0] == '_' || folder[0] == '.' {
			// Readers and VACUUM take such a folder as hidden.
			folder = fmt.Sprintf("%%%02X%s", folder[0], folder[1:])
		}
		if len(folder) <= maxFolderName && len(p.dir)+len(folder) < maxFolderPath {
			p.dir += folder + "/"
		}
	}
	return nil
}

// PartitionFault says why the i-th value of a partition column would not read back equal, or
// returns "" if it would.
func PartitionFault(v *column.Vector, i int) string {
	switch v.Type.Kind {
	case schema.String, schema.Binary:
		switch text := v.BytesAt(i); {
		case len(text) == 0, string(text) == schema.NullPartition:
			return "it would read back as null"
		case v.Type.Kind == schema.Binary && !utf8.Valid(text):
			return "it is not UTF-8 text"
		}
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		if !column.InCalendar(v.Type.Kind, v.Ints[i]) {
			return "it is outside the years 1 to 9999"
		}
	}
	return ""
}

// escape leaves only what is safe in a folder's name everywhere. Windows and Azure drop a final dot.
func escape(text string) string {
	var out strings.Builder
	for i, c := range []byte(text) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' && i < len(text)-1 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
		if out.Len() > maxFolderName {
			break
		}
	}
	return out.String()
}
