package delta

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// checkpointRow is one action of a checkpoint.
type checkpointRow struct {
	Txn      *txn                `json:"txn"`
	Add      *checkpointAdd      `json:"add"`
	Remove   *dataFile           `json:"remove"`
	Metadata *metadata           `json:"metaData"`
	Protocol *protocol           `json:"protocol"`
	Domain   *domain             `json:"domainMetadata"`
	V2       *checkpointMetadata `json:"checkpointMetadata"`
	Sidecar  *sidecar            `json:"sidecar"`
}

type checkpointMetadata struct {
	Version int64             `json:"version"`
	Tags    map[string]string `json:"tags"`
}

// checkpointAdd also has the typed forms of an add's statistics and partition values. The
// writer gives each value the type of its column.
type checkpointAdd struct {
	*dataFile
	StatsParsed     map[string]any     `json:"stats_parsed"`
	PartitionParsed map[string]*string `json:"partitionValues_parsed"`
}

const (
	textMap        = "map<string,string>"
	fileFieldsType = "path:string,partitionValues:" + textMap + ",size:long,dataChange:boolean," +
		"deletionVector:struct<storageType:string,pathOrInlineDv:string,offset:int,sizeInBytes:int,cardinality:long,maxRowIndex:long>," +
		"baseRowId:long,defaultRowCommitVersion:long"
	actionsType = "txn:struct<appId:string,version:long,lastUpdated:long>," +
		"add:struct<" + fileFieldsType + ",modificationTime:long,stats:string,tags:" + textMap + ",clusteringProvider:string>," +
		"remove:struct<" + fileFieldsType + ",deletionTimestamp:long,extendedFileMetadata:boolean>," +
		"metaData:struct<id:string,name:string,description:string,format:struct<provider:string,options:" + textMap + ">," +
		"schemaString:string,partitionColumns:array<string>,configuration:" + textMap + ",createdTime:long>," +
		"protocol:struct<minReaderVersion:int,minWriterVersion:int,readerFeatures:array<string>,writerFeatures:array<string>>," +
		"domainMetadata:struct<domain:string,configuration:string,removed:boolean>"
	v2ActionsType = ",checkpointMetadata:struct<version:long,tags:" + textMap + ">," +
		"sidecar:struct<path:string,sizeInBytes:long,modificationTime:long,tags:" + textMap + ">"
)

func (d definition) typedStats() bool { return d.enabled("delta.checkpoint.writeStatsAsStruct") }

func (d definition) checkpointFields() (columns, error) {
	actions := actionsType
	if d.protocol.lists("v2Checkpoint") {
		actions += v2ActionsType
	}
	row, err := schema.ParseType("struct<" + actions + ">")
	if err != nil || !d.typedStats() {
		return row.Fields, err
	}
	add := &row.Fields[schema.Index(row.Fields, "add")].Type
	add.Fields = appendStruct(add.Fields, "partitionValues_parsed", d.partitionFields())
	add.Fields = appendStruct(add.Fields, "stats_parsed", d.statsFields())
	return row.Fields, nil
}

// appendStruct leaves out a struct without members, which Parquet cannot hold.
func appendStruct(fields columns, name string, members columns) columns {
	if len(members) == 0 {
		return fields
	}
	return append(fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.Struct, Fields: members}})
}

func (d definition) partitionFields() (typed columns) {
	fields := d.fields()
	for _, name := range d.metadata.PartitionBy {
		f := fields[schema.Index(fields, name)]
		typed = append(typed, schema.Field{Name: f.PhysicalName(), Type: f.Type})
	}
	return typed
}

func (d definition) statsFields() columns {
	data := d.dataFields()
	chosen := map[string]bool{}
	const separator = "\x00"
	for _, path := range d.chooseStatsColumns() {
		chosen[strings.Join(path, separator)] = true
	}
	// project keeps the chosen leaves to which typeOf gives a type, under their physical names.
	var project func(columns, columnPath, func(schema.Type) (schema.Type, bool)) columns
	project = func(fields columns, parent columnPath, typeOf func(schema.Type) (schema.Type, bool)) (kept columns) {
		for _, f := range fields {
			path := parent.child(f.Name)
			if f.Type.Kind == schema.Struct {
				kept = appendStruct(kept, f.PhysicalName(), project(f.Type.Fields, path, typeOf))
			} else if t, has := typeOf(f.Type); has && chosen[strings.Join(path, separator)] {
				kept = append(kept, schema.Field{Name: f.PhysicalName(), Type: t})
			}
		}
		return kept
	}
	long := schema.Type{Kind: schema.Long}
	bounds := project(data, nil, func(t schema.Type) (schema.Type, bool) {
		return t, !t.Nested() && !slices.Contains([]schema.Kind{schema.Boolean, schema.Binary, schema.Void}, t.Kind)
	})
	stats := columns{{Name: "numRecords", Type: long}}
	stats = appendStruct(appendStruct(stats, "minValues", bounds), "maxValues", bounds)
	stats = appendStruct(stats, "nullCount", project(data, nil, func(schema.Type) (schema.Type, bool) { return long, true }))
	return append(stats, schema.Field{Name: "tightBounds", Type: schema.Type{Kind: schema.Boolean}})
}

func newCheckpointAdd(f *dataFile, typed bool) *checkpointAdd {
	f.PartitionValues = orEmpty(f.PartitionValues)
	add := &checkpointAdd{dataFile: f}
	if !typed {
		return add
	}
	add.PartitionParsed = map[string]*string{}
	for name, value := range f.PartitionValues {
		if valueOf(value) != "" { // An empty partition value is a null.
			add.PartitionParsed[name] = value
		}
	}
	decoder := json.NewDecoder(strings.NewReader(valueOf(f.Stats)))
	decoder.UseNumber() // A long or a decimal would not survive a float64.
	if decoder.Decode(&add.StatsParsed) != nil {
		add.StatsParsed = nil
	}
	return add
}
