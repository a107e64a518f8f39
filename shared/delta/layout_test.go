package delta

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// tagged gives the first column a piece of metadata.
func tagged(columns columns, key, value string) columns {
	columns[0].Metadata = map[string]json.RawMessage{key: json.RawMessage(value)}
	return columns
}

func required(columns columns) columns {
	columns[len(columns)-1].Nullable = false
	return columns
}

const (
	mappedProtocol = `{"protocol":{"minReaderVersion":2,"minWriterVersion":5}}`
	byName         = mappingModeProperty + "=name"
)

func mappedFields(text string) columns {
	d := definition{metadata: &metadata{Configuration: map[string]string{mappingModeProperty: "name"}}}
	return d.mapColumns(fields(text))
}

func TestGate(t *testing.T) {
	variant := columns{{Name: "v", Type: schema.Type{Kind: schema.Array, Elem: &schema.Type{Kind: "variant"}}}}
	for _, c := range []struct{ protocol, metadata, refusal string }{
		{protocolLine("generatedColumns", "identityColumns", "variantType", "icebergCompatV2", "allowColumnDefaults"), metadataLine(ids.Fields), ""},
		{`{"protocol":{"minReaderVersion":2,"minWriterVersion":6}}`, metadataLine(ids.Fields), ""},
		{protocolLine("generatedColumns"), metadataLine(tagged(fields("id:long"), "delta.generationExpression", `"1"`)), ""},
		{protocolLine("generatedColumns"), metadataLine(tagged(fields("id:long"), "delta.generationExpression", `"xxhash64(1)"`)), "generated column id"},
		{protocolLine(), metadataLine(tagged(fields("id:long"), "delta.identity.start", "1")), "identityColumns (column id"},
		{protocolLine(), metadataLine(tagged(fields("id:long"), "delta.invariants", `"{}"`)), "invariants"},
		{protocolLine("catalogManaged"), metadataLine(ids.Fields), "catalogManaged"},
		{protocolLine(), metadataLine(ids.Fields, "delta.compatibility.symlinkFormatManifest.enabled=true"), "symlink manifests"},
		{protocolLine(), metadataLine(ids.Fields, "delta.compatibility.symlinkFormatManifest.enabled=false"), ""},
		{protocolLine(), metadataLine(ids.Fields, "delta.universalFormat.enabledFormats=hudi"), "metadata files for hudi"},
		{protocolLine("icebergCompatV2"), metadataLine(ids.Fields, "delta.enableIcebergCompatV2=true"), "icebergCompatV2"},
		{protocolLine("variantType"), metadataLine(variant), "variantType (column v"},
		{protocolLine(), metadataLine(columns{{Name: "g", Type: schema.Type{Kind: "geometry"}}}), "column g has the unknown type geometry"},
		{protocolLine("teleport"), metadataLine(ids.Fields), "unknown feature teleport"},
		{`{"protocol":{"minReaderVersion":1,"minWriterVersion":8}}`, metadataLine(ids.Fields), "writer version 8"},
		{`{"protocol":{"minReaderVersion":4,"minWriterVersion":7}}`, metadataLine(ids.Fields), "reader version 4"},
		{protocolLine(), metadataLine(mappedFields("id:long"), byName), "columnMapping"},
		{mappedProtocol, metadataLine(ids.Fields, byName), "column id has no id"},
	} {
		l := newLake(t)
		l.write(0, c.protocol, c.metadata)
		_, err := l.table.commitAppends(t.Context(), []Append{l.stage("a", ids)})
		if equal(t, "written under "+c.protocol, l.exists(entryKey(1)), c.refusal == ""); c.refusal != "" {
			failsWith(t, err, c.refusal)
		}
		columns, _ := l.snapshot().Schema()
		equal(t, "columns", len(columns), 1)
	}
}

func (l *lake) layoutUnder(lines ...string) schema.Layout {
	l.write(0, lines...)
	return must(l.snapshot().Layout())
}

func TestLayout(t *testing.T) {
	invariant := tagged(fields("id:long"), "delta.invariants", jsonOf(`{"expression":{"expression":"id < 9"}}`))
	layout := newLake(t).layoutUnder(protocolLine("materializePartitionColumns"),
		metadataLine(invariant, "delta.constraints.positive=id > 0", codecProperty+"=ZSTD"))
	equal(t, "layout", []any{layout.Checks, layout.Codec, layout.KeepPartitionColumns, layout.Stats == nil},
		"[map[invariant of id:id < 9 positive:id > 0] zstd true true]")

	layout = newLake(t).layoutUnder(mappedProtocol, metadataLine(mappedFields("s:array<struct<a:long>>"), mappingModeProperty+"=none"))
	equal(t, "mapping metadata under the mode none", strings.Contains(jsonOf(layout), "columnMapping"), false)
}

func TestStatsColumns(t *testing.T) {
	const clustered = `{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"s\",\"y\"]]}"}}`
	const liquid = `{"domainMetadata":{"domain":"delta.liquid","configuration":"{\"clusteringColumns\":[{\"physicalName\":[\"a\"]}]}"}}`
	for _, c := range []struct{ property, domain, want string }{
		{statsCountProperty + "=0", "{}", `[]`},
		{statsCountProperty + "=2", "{}", `[["a"],["s","x"]]`},
		{statsCountProperty + "=-1", "{}", `[["a"],["s","x"],["s","y"],["b.c"]]`},
		{statsNamesProperty + "=S, `b.c`", "{}", `[["s","x"],["s","y"],["b.c"]]`},
		{statsCountProperty + "=1", clustered, `[["a"],["s","y"]]`},
		{statsNamesProperty + "=s.x", liquid, `[["a"],["s","x"]]`},
	} {
		layout := newLake(t).layoutUnder(protocolLine(), metadataLine(fields("a:long,s:struct<x:long,y:date>,b.c:long"), c.property), c.domain)
		equal(t, c.property, jsonOf(layout.Stats), c.want)
	}
}

func TestTableChangesDuringACommit(t *testing.T) {
	const before = "s:struct<a:int>,f:float,id:int"
	for _, c := range []struct{ change, reason string }{
		{metadataLine(fields("more:date,id:int,f:float,s:struct<b:long,a:int>")), ""},
		{protocolLine("typeWidening") + metadataLine(fields("s:struct<a:long>,f:float,id:long")), ""},
		{protocolLine("typeWidening") + metadataLine(fields("s:struct<a:int>,f:double,id:int")), "column f is now double, not float"},
		{metadataLine(fields("s:struct<a:int>,f:float,id:long")), "column id is now long, not integer"},
		{metadataLine(fields("s:struct<a:int>,f:float")), "the table has no column id now"},
		{metadataLine(fields("s:struct<b:int>,f:float,id:int")), "the table has no column s.a now"},
		{metadataLine(fields("s:struct<a:int>,f:float,ID:int")), "the table spells column id as ID"},
		{metadataLine(required(fields(before))), "column id is now NOT NULL"},
		{metadataLine(tagged(fields(before), "__CHAR_VARCHAR_TYPE_STRING", `"struct<a:char(1)>"`)), "column s is now struct<a:char(1)>"},
		{metadataLine(required(fields(before + ",more:date"))), "the table now requires column more"},
		{metadataLine(tagged(fields("more:date,"+before), "lakedrop.inferred", "true")), "another file has made the table, with column more"},
		{metadataLine(tagged(fields(before), "lakedrop.currency", `"$"`)), "column s now has another currency or unit"},
		{metadataLine(fields(before), "delta.constraints.c=id > 0"), "the rows were not tested against the table's new constraint c"},
		{strings.Replace(metadataLine(fields(before)), `"partitionColumns":[]`, `"partitionColumns":["id"]`, 1), "the table is now partitioned by [id], not by []"},
		{mappedProtocol + metadataLine(mappedFields(before), byName), "column s now has another physical name or id"},
	} {
		l := newLake(t)
		layout := l.layoutUnder(protocolLine(), metadataLine(fields(before)))
		l.spy.onPut = func(put func() error) error { l.write(1, c.change); return put() }
		want := Result{Superseded, -1, c.reason}
		if c.reason == "" {
			want = Result{Committed, 2, ""}
		}
		equal(t, "result", l.commit(l.stage("a", layout))[0], want)
		equal(t, "written", l.exists(entryKey(2)), c.reason == "")
	}
}

func (l *lake) bringing(name string, layout schema.Layout) Append {
	a := l.stage(name, layout)
	a.AddColumns = true
	return a
}

func statuses(results []Result) (all []Status) {
	for _, r := range results {
		all = append(all, r.Status)
	}
	return all
}

func (l *lake) columns() string {
	return schema.Type{Kind: schema.Struct, Fields: l.other().snapshot().columns}.String()
}

func TestOneBatchCreatesAndExtendsATable(t *testing.T) {
	l := newLake(t)
	results := l.commit(l.stage("a", ids), l.bringing("b", schema.Layout{Fields: required(fields("id:long,note:string"))}),
		l.bringing("c", layoutOf("note:long")), l.bringing("d", layoutOf("Note:string")), l.stage("e", layoutOf("day:date")),
		l.bringing("f", layoutOf("note:string,qty:int")))
	equal(t, "statuses", statuses(results), "[committed committed superseded superseded superseded committed]")
	equal(t, "columns", l.columns(), "struct<id:long,note:string,qty:integer>")
	s := l.snapshot()
	equal(t, "protocol, and a nullable new column", []any{*s.protocol, s.columns[1].Nullable}, "[{1 2 [] []} true]")
	equal(t, "metaData actions", strings.Count(l.entry(0), `"metaData"`), 1)
}

func TestRacingWritersBothAddColumns(t *testing.T) {
	l := newLake(t)
	l.write(0, protocolLine(), metadataLine(tagged(fields("id:long"), "comment", `"the key"`), "owner=sales"))
	l.spy.onPut = func(put func() error) error {
		l.other().commit(l.bringing("a", layoutOf("id:long,a:date")))
		return put()
	}
	l.commit(l.bringing("b", layoutOf("id:long,b:string")))
	want := metadataLine(tagged(fields("id:long,a:date,b:string"), "comment", `"the key"`), "owner=sales")
	if !strings.Contains(l.entry(2), want) || !strings.Contains(l.entry(2), "b.parquet") {
		t.Errorf("want the rows and\n%s\nin\n%s", want, l.entry(2))
	}
}

func TestNewColumnsUnderColumnMapping(t *testing.T) {
	l := newLake(t)
	l.write(0, mappedProtocol, metadataLine(mappedFields("id:long"), byName, maxColumnIDProperty+"=5"))
	s := l.snapshot()
	extend := func(text string) schema.Layout { return must(s.Extend(fields(text))) }
	results := l.commit(l.bringing("a", extend("s:struct<x:long>")), l.bringing("b", extend("s:struct<x:long>")), l.bringing("c", extend("t:date")))
	equal(t, "statuses", statuses(results), "[committed committed superseded]")
	after := l.other().snapshot()
	var found []int32
	for _, f := range allFields(must(after.Layout()).Fields) {
		id, _ := f.FieldID()
		found = append(found, id)
	}
	equal(t, "ids and their maximum", []any{found, after.property(maxColumnIDProperty)}, "[[1 6 7] 7]")
	_, err := after.Extend(fields("ID:long"))
	failsWith(t, err, "two columns named ID")

	empty := newLake(t)
	equal(t, "files for a mapped table that has gone", empty.commit(empty.stage("a", extend("t:date")))[0].Status, Superseded)
}

func TestTimestampNTZRaisesTheProtocol(t *testing.T) {
	for before, want := range map[string]string{
		protocolLine():              "{3 7 [timestampNtz] [appendOnly invariants timestampNtz]}",
		protocolLine("rowTracking"): "{3 7 [timestampNtz] [rowTracking timestampNtz]}",
		mappedProtocol:              "{3 7 [columnMapping timestampNtz] [appendOnly invariants checkConstraints changeDataFeed generatedColumns columnMapping timestampNtz]}",
	} {
		l := newLake(t)
		l.write(0, before, metadataLine(ids.Fields))
		l.commit(l.bringing("a", must(l.snapshot().Extend(fields("at:array<timestamp_ntz>")))))
		equal(t, before, *l.other().snapshot().protocol, want)
	}
}
