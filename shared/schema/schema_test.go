package schema

import (
	"encoding/json"
	"reflect"
	"testing"
)

func parsed(t *testing.T, text string) Type {
	t.Helper()
	typ, err := ParseType(text)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func TestParseType(t *testing.T) {
	for text, want := range map[string]string{
		" BIGINT ": "long", "int": "integer", "timestamp_ntz": "timestamp_ntz", "Decimal( 12 , 2 )": "decimal(12,2)", "decimal(5)": "decimal(5,0)",
		"MAP<string, array<decimal(38,38)>>":                 "map<string,array<decimal(38,38)>>",
		"struct<Name: string, at:struct<x:double,y:double>>": "struct<Name:string,at:struct<x:double,y:double>>",
	} {
		if got := parsed(t, text).String(); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{
		"", "text", "decimal", "decimal(0,0)", "decimal(39,0)", "decimal(2,3)", "array<>", "array<long,long>", "array<long", "map<long>", "set<long>",
		"struct<>", "struct<long>", "struct<:long>", "struct<a:long,A:date>",
	} {
		if got, err := ParseType(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func TestSparkJSONIsKeptWhole(t *testing.T) {
	const text = `{"type":"struct","fields":[` +
		`{"name":"id","type":"decimal(12,2)","nullable":false,"metadata":{"delta.columnMapping.id":7,"delta.columnMapping.physicalName":"col-7","big":9007199254740993}},` +
		`{"name":"v","type":"variant","nullable":true,"metadata":{}},` +
		`{"name":"m","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"void","containsNull":true},"valueContainsNull":false},"nullable":true,"metadata":{}}]}`
	fields, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	written, err := json.Marshal(Type{Kind: Struct, Fields: fields})
	var got, want any
	if err != nil || json.Unmarshal(written, &got) != nil || json.Unmarshal([]byte(text), &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v", written, err)
	}
	if big := string(fields[0].Metadata["big"]); big != "9007199254740993" {
		t.Errorf("a number in the metadata became %s", big)
	}
	id, mapped := fields[0].FieldID()
	if _, plainMapped := fields[1].FieldID(); id != 7 || !mapped || plainMapped || fields[0].PhysicalName() != "col-7" || fields[1].PhysicalName() != "v" {
		t.Errorf("wrong column mapping in %+v", fields)
	}
	if Index(fields, "M") != 2 || Index(fields, "x") != -1 {
		t.Error("Index does not go by name, ignoring case")
	}
}

func TestAbsentMetadataIsAnEmptyObject(t *testing.T) {
	got, err := json.Marshal(parsed(t, "struct<a:long>"))
	if want := `{"type":"struct","fields":[{"name":"a","type":"long","nullable":true,"metadata":{}}]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestParseRefusesOtherJSON(t *testing.T) {
	for _, text := range []string{``, `[]`, `"long"`, `{"fields":[]}`, `{"type":"struct","fields":[{"name":"a","type":{"type":"array"}}]}`} {
		if fields, err := Parse([]byte(text)); err == nil {
			t.Errorf("%s was read as %v", text, fields)
		}
	}
}

func TestAStoredLayoutTellsNoStatisticsFromTheDefault(t *testing.T) {
	for _, stats := range [][][]string{nil, {}} {
		var back Layout
		stored, err := json.Marshal(Layout{Stats: stats})
		if err != nil || json.Unmarshal(stored, &back) != nil || (back.Stats == nil) != (stats == nil) {
			t.Errorf("%#v came back as %#v from %s, %v", stats, back.Stats, stored, err)
		}
	}
}
