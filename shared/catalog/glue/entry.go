package glue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The parameters by which an entry is never taken back: what its version is counted in, and that version.
const (
	lineKey    = "lakedrop.table"
	versionKey = "lakedrop.version"
)

// entry is Glue's TableInput. An update replaces it whole, so it also has what others may have set.
type entry struct {
	Name              string
	Description       string            `json:",omitempty"`
	Owner             string            `json:",omitempty"`
	Retention         int               `json:",omitempty"`
	TableType         string            `json:",omitempty"`
	Parameters        map[string]string `json:",omitempty"`
	PartitionKeys     []column          `json:",omitzero"`
	StorageDescriptor storage           `json:",omitzero"`
}

type storage struct {
	Location                  string
	Columns                   []column `json:",omitzero"`
	InputFormat, OutputFormat string   `json:",omitempty"`
	SerdeInfo                 struct {
		SerializationLibrary string            `json:",omitempty"`
		Parameters           map[string]string `json:",omitempty"`
	} `json:",omitzero"`
	Parameters json.RawMessage `json:",omitempty"`
}

type column struct {
	Name, Type string
	Comment    string          `json:",omitempty"`
	Parameters json.RawMessage `json:",omitempty"`
}

// form is a table as one kind of reader finds it.
type form interface {
	name() string
	// leadsTo gives an entry's place, and reports whether it is this table in this form.
	leadsTo(e *entry) (place string, ours bool)
	// update brings an entry in step, and reports whether it has to be written.
	update(e *entry) bool
}

// asDelta is the entry that Athena, Spark and Trino know a Delta table by.
type asDelta struct {
	catalog.Table
	entryName string
}

func (f asDelta) name() string { return f.entryName }

func (f asDelta) leadsTo(e *entry) (string, bool) {
	// Spark puts a placeholder in Location.
	place := cmp.Or(e.StorageDescriptor.SerdeInfo.Parameters["path"], e.StorageDescriptor.Location)
	isDelta := strings.EqualFold(e.Parameters["table_type"], "delta") || strings.EqualFold(e.Parameters["spark.sql.sources.provider"], "delta")
	return place, isDelta && catalog.SamePlace(place, f.Location)
}

func (f asDelta) update(e *entry) bool {
	fields, partitionBy := f.Delta.Schema()
	keys := make([]schema.Field, len(partitionBy))
	for i, name := range partitionBy {
		keys[i] = fields[schema.Index(fields, name)]
	}
	fields = slices.DeleteFunc(fields, func(field schema.Field) bool { return slices.Contains(partitionBy, field.Name) })
	if e.newerThan(f.Delta.ID(), f.Delta.Version()) || !e.setColumns(fields, keys) {
		return false
	}
	if stored := &e.StorageDescriptor; e.TableType == "" {
		// These are Spark's own, under which a reader of plain Parquet fails rather than read removed rows.
		stored.InputFormat, stored.OutputFormat = "org.apache.hadoop.mapred.SequenceFileInputFormat", "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat"
		stored.SerdeInfo.SerializationLibrary = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
		stored.Location, stored.SerdeInfo.Parameters = f.Location, map[string]string{"path": f.Location}
	}
	e.set(f.Delta.ID(), f.Delta.Version(), map[string]string{"table_type": "DELTA", "spark.sql.sources.provider": "delta"})
	return true
}

// asIceberg points at the newest metadata file.
type asIceberg struct {
	catalog.Table
	entryName string
}

func (f asIceberg) name() string { return f.entryName }

// leadsTo does not take a file in lakedrop's folder that an engine has written, whose rows would be lost without a word.
func (f asIceberg) leadsTo(e *entry) (string, bool) {
	file := e.Parameters["metadata_location"]
	cut := strings.LastIndexByte(file, '/') + 1
	return cmp.Or(file, e.StorageDescriptor.Location), iceberg.NumberOf(file[cut:]) > 0 && catalog.SamePlace(file[:cut], f.Location+"/"+iceberg.Dir)
}

func (f asIceberg) update(e *entry) bool {
	if f.Iceberg == nil || e.newerThan(f.Iceberg.UUID, f.Iceberg.Number-1) {
		return false
	}
	fields, _ := f.Delta.Schema()
	e.setColumns(fields, nil)
	e.StorageDescriptor.Location = f.Iceberg.Location
	e.set(f.Iceberg.UUID, f.Iceberg.Number, map[string]string{"table_type": "ICEBERG", "metadata_location": f.Iceberg.URL})
	return true
}

func (e *entry) newerThan(line string, version int64) bool {
	own, err := strconv.ParseInt(e.Parameters[versionKey], 10, 64)
	return err == nil && e.Parameters[lineKey] == line && own > version
}

func (e *entry) set(line string, version int64, parameters map[string]string) {
	if e.Parameters == nil {
		e.Parameters = map[string]string{"EXTERNAL": "TRUE"}
	}
	maps.Copy(e.Parameters, parameters)
	e.TableType, e.Parameters[lineKey], e.Parameters[versionKey] = cmp.Or(e.TableType, "EXTERNAL_TABLE"), line, strconv.FormatInt(version, 10)
}

// setColumns keeps what people have noted on them, and reports whether they differ.
func (e *entry) setColumns(fields, keys []schema.Field) bool {
	had := map[string]column{}
	for _, c := range slices.Concat(e.StorageDescriptor.Columns, e.PartitionKeys) {
		had[strings.ToLower(c.Name)] = c
	}
	differ := false
	replace := func(columns *[]column, fields []schema.Field) {
		wanted := make([]column, len(fields))
		for i, field := range fields {
			name := strings.ToLower(field.Name)
			wanted[i] = column{name, hiveType(field.Type), had[name].Comment, had[name].Parameters}
		}
		differ = differ || !slices.EqualFunc(*columns, wanted, func(a, b column) bool { return a.Name == b.Name && a.Type == b.Type })
		*columns = wanted
	}
	replace(&e.StorageDescriptor.Columns, fields)
	replace(&e.PartitionKeys, keys)
	return differ
}

var hiveNames = map[schema.Kind]string{
	schema.Byte: "tinyint", schema.Short: "smallint", schema.Integer: "int", schema.Long: "bigint", schema.TimestampNTZ: "timestamp", schema.Void: "string",
}

func hiveType(t schema.Type) string {
	switch t.Kind {
	case schema.Array:
		return fmt.Sprintf("array<%s>", hiveType(*t.Elem))
	case schema.Map:
		return fmt.Sprintf("map<%s,%s>", hiveType(*t.Key), hiveType(*t.Elem))
	case schema.Struct:
		members := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			members[i] = strings.ToLower(f.Name) + ":" + hiveType(f.Type)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	default:
		return cmp.Or(hiveNames[t.Kind], t.String())
	}
}
