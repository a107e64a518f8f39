package simulation

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

type object = map[string]any

// ownedRow is a row with the arrival that brought it. In a data file that is its _file_id, if it has one.
type ownedRow struct {
	row
	owner ledger.ID
}

// otherEngineActs appends, deletes or compacts in one step, and keeps no tag of lakedrop's.
func (m *versionsModel) otherEngineActs() {
	keys := slices.Sorted(maps.Keys(m.files))
	// Without _file_id, mixing a delivery's rows with others would block its corrections for good.
	mayMix := m.fileID || m.mode != corrections
	switch act := m.rng.IntN(3); {
	case act == 0 || len(keys) == 0:
		added := ownedRow{row: m.newRows(small)[0]}
		m.live = append(m.live, added)
		m.engineCommit("other engine appends", "WRITE", nil, []ownedRow{added})
	case act == 1:
		key := pick(m.world, keys...)
		rows := m.files[key]
		// Equal rows of two files can be told apart only by _file_id.
		twins := slices.DeleteFunc(slices.Clone(m.live), func(r ownedRow) bool { return r.row != rows[0].row })
		if m.fileID || len(twins) == 1 && mayMix {
			at := slices.IndexFunc(m.live, func(r ownedRow) bool { return m.asStored(r) == rows[0] })
			if at < 0 {
				m.violate("the table has the row %v, which should not be there", rows[0])
				return
			}
			m.live = slices.Delete(m.live, at, at+1)
			m.engineCommit("other engine deletes", "DELETE", []string{key}, rows[1:])
		}
	case mayMix:
		dir := path.Dir(pick(m.world, keys...))
		keys = slices.DeleteFunc(keys, func(key string) bool { return path.Dir(key) != dir })
		var rows []ownedRow
		for _, key := range keys {
			rows = append(rows, m.files[key]...)
		}
		m.engineCommit("other engine compacts", "OPTIMIZE", keys, rows)
	}
}

func (m *versionsModel) engineCommit(what, operation string, removed []string, rows []ownedRow) {
	changes := operation != "OPTIMIZE"
	var lines []object
	for _, key := range removed {
		lines = append(lines, object{"remove": object{"path": key, "dataChange": changes, "deletionTimestamp": time.Now().UnixMilli()}})
	}
	if len(rows) > 0 {
		key, values, data := "part-00000-"+uuid.NewString()+".parquet", object{}, encodeOwned(rows, m.partitioned, m.fileID)
		if m.partitioned {
			key, values["region"] = "region="+rows[0].region+"/"+key, rows[0].region
		}
		m.put(versionsTable+key, data)
		lines = append(lines, object{"add": object{
			"path": key, "partitionValues": values, "size": len(data), "modificationTime": 0, "dataChange": changes,
			"stats": fmt.Sprintf(`{"numRecords":%d}`, len(rows)),
		}})
	}
	m.writeEntry(what, operation, fmt.Sprint(removed, rows), lines)
}

func (m *versionsModel) writeEntry(what, operation, detail string, lines []object) {
	var text []byte
	for _, line := range slices.Insert(lines, 0, object{"commitInfo": object{"operation": operation, "timestamp": time.Now().UnixMilli()}}) {
		text = append(append(text, must(json.Marshal(line))...), '\n')
	}
	key := fmt.Sprintf("%s%020d.json", versionsLog, m.logVersion+1)
	m.put(key, text)
	m.note(what, key, detail)
	m.sawWrite(key)
}

func encodeOwned(rows []ownedRow, partitioned, withOwner bool) []byte {
	optional := parquet.Repetitions.Optional
	fields := schema.FieldList{schema.NewInt64Node("id", optional, -1), schema.NewInt64Node("qty", optional, -1)}
	var numbers [2][]int64
	var regions, owners []parquet.ByteArray
	for _, r := range rows {
		numbers[0], numbers[1] = append(numbers[0], r.id), append(numbers[1], r.qty)
		regions, owners = append(regions, []byte(r.region)), append(owners, []byte(r.owner))
	}
	var texts [][]parquet.ByteArray
	text := func(name string, values []parquet.ByteArray) {
		fields = append(fields, must(schema.NewPrimitiveNodeLogical(name, optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)))
		texts = append(texts, values)
	}
	if !partitioned {
		text("region", regions)
	}
	if withOwner {
		text(config.FileIDColumn, owners)
	}
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1024))
	writer := file.NewParquetWriter(&data, must(schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)), file.WithWriterProps(properties))
	group, defined := must(writer.AppendRowGroupChecked()), slices.Repeat([]int16{1}, len(rows))
	for _, values := range numbers {
		must(must(group.NextColumn()).(*file.Int64ColumnChunkWriter).WriteBatch(values, defined, nil))
	}
	for _, values := range texts {
		must(must(group.NextColumn()).(*file.ByteArrayColumnChunkWriter).WriteBatch(values, defined, nil))
	}
	check(errors.Join(group.Close(), writer.Close()))
	return data.Bytes()
}

// decodeOwned gives the rows of a data file in a partition, which is "" if the table has none.
func decodeOwned(data []byte, region string) (rows []ownedRow, err error) {
	plain, err := decodeRows(data)
	if err != nil {
		return nil, err
	}
	reader := must(file.NewParquetReader(bytes.NewReader(data)))
	defer reader.Close()
	var owners []parquet.ByteArray
	if at := reader.MetaData().Schema.ColumnIndexByName(config.FileIDColumn); at >= 0 {
		for g := range reader.NumRowGroups() {
			n := reader.RowGroup(g).NumRows()
			values := make([]parquet.ByteArray, n)
			_, _, err := must(reader.RowGroup(g).Column(at)).(*file.ByteArrayColumnChunkReader).ReadBatch(n, values, make([]int16, n), nil)
			check(err)
			owners = append(owners, values...)
		}
	}
	for i, r := range plain {
		if rows = append(rows, ownedRow{row: r}); region != "" {
			rows[i].region = region
		}
		if owners != nil {
			rows[i].owner = ledger.ID(owners[i])
		}
	}
	return rows, nil
}
