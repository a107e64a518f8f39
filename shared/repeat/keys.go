package repeat

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Keys finds the rows of one file that have the key of another, and other values. It is closed afterwards.
type Keys struct {
	// Names are the key's columns, as a flow spells them.
	Names []string

	keys, rows      hashes
	cells, key, row []uint64
}

// Start begins a pass over the file's rows.
func (k *Keys) Start() Visit {
	k.Close()
	return k.add
}

func (k *Keys) add(batch *column.Batch) {
	k.key, k.row = zeroed(k.key, batch.Rows), zeroed(k.row, batch.Rows)
	fields := make([]schema.Field, len(batch.Columns))
	for i, node := range batch.Columns {
		fields[i] = node.Field
	}
	isKey := map[int]bool{}
	for _, name := range k.Names {
		isKey[convert.FindColumn(fields, name)] = true
	}
	for i, node := range batch.Columns {
		if convert.IsLineage(node.Name) {
			continue
		}
		k.cells = hashCells(zeroed(k.cells, batch.Rows), node, i)
		inKey := isKey[i]
		for row, cell := range k.cells {
			k.row[row] += cell
			if inKey {
				k.key[row] += cell
			}
		}
	}
	for row := range batch.Rows {
		k.keys.add(k.key[row])
		k.rows.add(k.row[row])
	}
}

// Conflicts counts those rows.
func (k *Keys) Conflicts() (int64, error) {
	_, sameKey, sameRow, err := overlap(&k.keys, &k.rows)
	return sameKey - sameRow, err
}

// Close frees what was kept of the rows.
func (k *Keys) Close() {
	k.keys.close()
	k.rows.close()
}
