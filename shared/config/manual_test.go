package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/invopop/jsonschema"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	docsDir    = "../../docs/"
	schemaPath = docsDir + "lakedrop.schema.json"
)

var update = flag.Bool("update", false, "write docs/lakedrop.schema.json")

func readDoc(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(docsDir + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func examples(t *testing.T) []string {
	t.Helper()
	var blocks []string
	for _, page := range []string{"configuration.md", "migrating.md", "hdfs.md", "databases.md", "notifications.md"} {
		found := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDoc(t, page), -1)
		if len(found) == 0 {
			t.Fatalf("%s has no example", page)
		}
		for _, match := range found {
			blocks = append(blocks, match[1])
		}
	}
	return blocks
}

func TestManualsExamplesLoad(t *testing.T) {
	t.Setenv("PARTNER_PASSWORD", "p")
	t.Setenv("HOOK_TOKEN", "t")
	t.Setenv("DB_PASSWORD", "p")
	t.Setenv("TEAM_HOOK", "https://127.0.0.1/hook")
	for _, example := range examples(t) {
		if _, err := Parse([]byte(example), t.TempDir()); err != nil {
			t.Errorf("%s%v", example, err)
		}
	}
}

// row is what the manual says of one key.
type row struct{ byDefault, meaning string }

// manualRows reads the manual's tables of keys. A flow's keys are named without flows.NAME.
func manualRows(t *testing.T) map[string]row {
	t.Helper()
	rows, section, inKeys := map[string]row{}, "", false
	for line := range strings.Lines(readDoc(t, "configuration.md")) {
		cells := strings.Split(line, "|")
		switch {
		case strings.HasPrefix(line, "## `"):
			section = strings.Trim(line, "# `\n")
		case strings.HasPrefix(line, "| Key |"):
			inKeys = true
		case len(cells) == 1:
			inKeys = false
		case inKeys && strings.HasPrefix(line, "| `"):
			rows[child(section, strings.Trim(cells[1], " `"))] = row{strings.Trim(cells[2], " `"), strings.TrimSpace(cells[3])}
		}
	}
	return rows
}

var choices = map[string][]string{
	"format.quote": quotes, "format.escape": escapes, "format.line_end": lineEnds, "format.short_rows": shortRowModes, "format.sub_microsecond": subMicroseconds,
	"source.filter_mode": filterModes, "source.tracking": trackings, "source.listing.format": ListingFormats(),
	"format.type": FileTypes(), "format.cdc": Feeds(), "format.date_order": dateOrders, "table.new_columns": newColumnModes, "table.duplicates": duplicateModes,
	"table.missing_columns": missingColumnModes, "table.mode": modes, "table.types": typeModes, "table.resend": resends, "table.absent_keys": absentKeyModes,
	"copy.conflict": conflicts, "copy.input": copyInputs, "copy.compression": compressions, "notify.on": notifyEvents,
	"notify.format": notifyFormats, "expect.days": weekdays,
	"database.new_columns": {string(IgnoreNewColumns), string(RescueNewColumns), string(RejectNewColumns)}, "database.missing_columns": missingColumnModes,
	"database.duplicates": duplicateModes, "database.mode": databaseModes, "database.absent_keys": absentKeyModes, "database.dropped_rows": droppedRowModes,
	"stores.sse": encryptions, "catalog.type": catalogTypes, "accept": questionNames(),
}

// annotator adds the manual's words and the loader's defaults to the schema that the types give,
// and fails where the manual disagrees with the loader.
type annotator struct {
	t    *testing.T
	rows map[string]row
	seen map[string]bool
}

func (a annotator) section(key string, s *jsonschema.Schema, defaults reflect.Value) {
	for _, field := range reflect.VisibleFields(defaults.Type()) {
		name, value := field.Tag.Get("yaml"), defaults.FieldByIndex(field.Index)
		property, found := s.Properties.Get(name)
		if !found {
			continue
		}
		at := child(key, name)
		doc, documented := a.rows[at]
		if !documented {
			a.t.Errorf("the manual lacks %s", at)
		}
		a.seen[at] = true
		a.value(at, property, value)
		property.Description = doc.meaning
		switch doc.byDefault {
		case "required":
			s.Required = append(s.Required, name)
		case "":
			if !value.IsZero() && value.Kind() != reflect.Struct {
				a.t.Errorf("the manual lacks the default of %s", at)
			}
		default:
			property.Default = a.checkedDefault(at, doc.byDefault, value)
		}
	}
}

func (a annotator) checkedDefault(key, text string, value reflect.Value) any {
	if duration, ok := value.Interface().(Duration); ok {
		parsed, _ := parseDuration(text)
		equal(a.t, "the manual's default of "+key, Duration(parsed), duration)
		return text
	}
	spelled, err := json.Marshal(value.Interface())
	if err != nil || text != string(spelled) && text != value.String() {
		a.t.Errorf("the manual's default of %s is %s, not %s", key, text, spelled)
	}
	return value.Interface()
}

func (a annotator) value(key string, s *jsonschema.Schema, value reflect.Value) {
	if key == "database.columns" {
		// They are a table's, which the manual and the schema describe once.
		*s = jsonschema.Schema{Ref: "#/properties/flows/additionalProperties/properties/table/properties/columns"}
		return
	}
	if section, ofOutput := strings.CutPrefix(key, outputsKey+"."); ofOutput && section != "optional" {
		// They are a flow's, and inherit from it.
		*s = jsonschema.Schema{Ref: "#/properties/flows/additionalProperties/properties/" + section}
		return
	}
	variable := &jsonschema.Schema{Type: "string", Pattern: `\$\{`}
	either := func(schemas ...*jsonschema.Schema) { s.Type, s.AnyOf = "", schemas }
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		if section := withDefaults(value.Interface()); section != nil {
			a.value(key, s, reflect.ValueOf(section).Elem())
		} else {
			a.value(key, s, reflect.Zero(value.Type().Elem()))
		}
	case kind == reflect.Struct:
		a.section(key, s, value)
	case key == "flows":
		s.PropertyNames = &jsonschema.Schema{Pattern: flowNameForm().String()}
		a.value("", s.AdditionalProperties, reflect.Zero(value.Type().Elem()))
	case kind == reflect.Map:
		a.value(key, s.AdditionalProperties, reflect.Zero(value.Type().Elem()))
	case value.Type() == reflect.TypeFor[schema.Names]():
		*s = jsonschema.Schema{AnyOf: []*jsonschema.Schema{s.Items, {Type: "array", Items: s.Items}}}
	case value.Type() == reflect.TypeFor[Catalogs]():
		// The keys of a section bind an object, and items a list.
		one := s.Items
		a.value(key, one, reflect.Zero(value.Type().Elem()))
		one.Required, s.Properties, s.AdditionalProperties = nil, one.Properties, one.AdditionalProperties
		s.Items = &jsonschema.Schema{Ref: "#/properties/flows/additionalProperties/properties/catalog"}
	case kind == reflect.Slice:
		a.value(key, s.Items, reflect.Zero(value.Type().Elem()))
	case choices[key] != nil:
		words := &jsonschema.Schema{}
		for _, word := range choices[key] {
			words.Enum = append(words.Enum, word)
			if word == "null" {
				words.Enum = append(words.Enum, nil)
			}
		}
		either(words, variable)
	case kind == reflect.Int64:
		either(&jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|ms|s|m|h|d))+$`}, &jsonschema.Schema{Enum: []any{0}}, variable)
	case kind != reflect.String:
		either(&jsonschema.Schema{Type: s.Type}, variable)
	case slices.Contains(anyScalar, key):
		s.Type, s.Extras = "", map[string]any{"type": []string{"string", "number", "boolean", "null"}}
	}
}

// anyScalar holds the keys whose text an editor may well take for a number, a boolean or null.
var anyScalar = []string{
	"table.columns.min", "table.columns.max", "table.columns.allowed", "table.columns.value", "table.columns.from", "format.null_values", "format.true_values", "format.false_values",
	"file_mode", "reject.threshold", "copy.command", "stores.password", "stores.hadoop", "stores.external_id", "notify.headers",
}

func TestSchemaIsCurrent(t *testing.T) {
	reflector := jsonschema.Reflector{FieldNameTag: "yaml", DoNotReference: true, Anonymous: true, RequiredFromJSONSchemaTags: true}
	root := reflector.Reflect(Config{})
	root.Title = "lakedrop configuration"
	a := annotator{t, manualRows(t), map[string]bool{}}
	a.section("", root, reflect.ValueOf(*defaultConfig()))
	a.inherited(root)
	for key := range a.rows {
		if !a.seen[key] {
			t.Errorf("the manual has %s, which is no key", key)
		}
	}
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal([]byte(readDoc(t, "lakedrop.schema.json")), want) {
		t.Error("docs/lakedrop.schema.json is out of date: run go test ./shared/config -run TestSchemaIsCurrent -update")
	}
}

const validate = `
import json, sys, jsonschema
with open(sys.argv[1], encoding="utf-8") as f:
    schema = json.load(f)
jsonschema.Draft202012Validator.check_schema(schema)
print(json.dumps([jsonschema.Draft202012Validator(schema).is_valid(json.loads(text)) for text in sys.argv[2:]]))
`

func TestSchemaInAValidator(t *testing.T) {
	good := append(examples(t), minimal+"      lineage: ${LINEAGE}\nretry_after: 1d12h")
	bad := []string{"work: w", minimal + "wrok: w", minimal + "      duplicates: no_name", minimal + "retry_after: 5", minimal + "    archive: {}"}
	args := []string{schemaPath}
	var got, want []bool
	for i, text := range slices.Concat(good, bad) {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		args, want = append(args, string(asJSON)), append(want, i < len(good))
	}
	if err := json.Unmarshal(testenv.Python(t, validate, args...), &got); err != nil {
		t.Fatal(err)
	}
	equal(t, "which are valid", got, want)
}
