package delta

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// definition is the part of a table's state that decides how its files are written.
type definition struct {
	protocol *protocol
	metadata *metadata
	// columns is the parsed metadata.Schema.
	columns columns
	// domains holds each live domain's configuration.
	domains map[string]string
	// owed are the types that a plan has taken for granted, and that the table has to get first.
	owed []schema.Retype
	// throughCatalog says that the table was opened by way of the catalog that manages it.
	throughCatalog bool
}

var writableKinds = []schema.Kind{
	schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double,
	schema.Decimal, schema.String, schema.Binary, schema.Date, schema.Timestamp, schema.TimestampNTZ,
	schema.Struct, schema.Array, schema.Map, schema.Void,
}

func (l log) refusal(reason error) error {
	if reason == nil {
		return nil
	}
	return fmt.Errorf("cannot write to the table %s: %w", l.table.URL(""), reason)
}

// layout is the gate for new rows, which have to be tested against the table's constraints.
func (d definition) layout() (schema.Layout, error) {
	layout, err := d.storedLayout()
	if err == nil && (len(layout.Checks) > 0 || slices.ContainsFunc(layout.Fields, func(f schema.Field) bool { return f.Generated() != "" })) {
		err = rules.CanEnforce(layout)
	}
	return layout, err
}

// storedLayout is the gate for everything: nothing is written for a definition that it refuses.
func (d definition) storedLayout() (schema.Layout, error) {
	if err := d.checkFeatures(); err != nil {
		return schema.Layout{}, err
	}
	if provider := d.metadata.Format.Provider; !strings.EqualFold(provider, "parquet") {
		return schema.Layout{}, fmt.Errorf("its files are %q, not Parquet", provider)
	}
	if err := d.checkColumns(); err != nil {
		return schema.Layout{}, err
	}
	checks, err := d.checks()
	if err != nil {
		return schema.Layout{}, err
	}
	private, err := d.private()
	if err != nil {
		return schema.Layout{}, err
	}
	return schema.Layout{
		FieldIDs:             d.enabled(fieldIDsProperty),
		Private:              private,
		Fields:               d.fields(),
		PartitionBy:          d.partitionBy(),
		Checks:               checks,
		Codec:                strings.ToLower(d.property(codecProperty)),
		Stats:                d.statsColumns(),
		KeepPartitionColumns: d.protocol.lists("materializePartitionColumns"),
	}, nil
}

func (d definition) fields() columns {
	if d.mapped() {
		return editFields(d.columns, func(*schema.Field) {})
	}
	return editFields(d.columns, withoutMapping)
}

// partitionBy spells the partition columns as the schema does.
func (d definition) partitionBy() []string {
	var names []string
	for _, name := range d.metadata.PartitionBy {
		if i := schema.Index(d.columns, name); i >= 0 {
			name = d.columns[i].Name
		}
		names = append(names, name)
	}
	return names
}

func (d definition) checkColumns() error {
	for path, t := range allTypes(d.columns) {
		if !slices.Contains(writableKinds, t.Kind) {
			return fmt.Errorf("column %s has the unknown type %s", path, t.Kind)
		}
		seen := make(map[string]bool, len(t.Fields))
		for _, f := range t.Fields {
			name := strings.ToLower(f.Name)
			if seen[name] {
				return fmt.Errorf("it would have two columns named %s, ignoring case", path.child(f.Name))
			}
			seen[name] = true
		}
	}
	for _, name := range d.metadata.PartitionBy {
		if i := schema.Index(d.columns, name); i < 0 || d.columns[i].Type.Nested() {
			return fmt.Errorf("it is partitioned by %s, which is not a column of a primitive type", name)
		}
	}
	return nil
}

// checks collects the CHECK constraints and the invariants.
func (d definition) checks() (map[string]string, error) {
	var checks map[string]string
	for key, sql := range d.metadata.Configuration {
		const prefix = "delta.constraints."
		if len(key) > len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
			checks = orEmpty(checks)
			checks[key[len(prefix):]] = sql
		}
	}
	for path, f := range allFields(d.columns) {
		raw := f.Metadata["delta.invariants"]
		if raw == nil {
			continue
		}
		var text string
		var invariant struct{ Expression struct{ Expression string } }
		if json.Unmarshal(raw, &text) != nil || json.Unmarshal([]byte(text), &invariant) != nil || invariant.Expression.Expression == "" {
			return nil, fmt.Errorf("it uses the feature invariants (that of column %s is in an unknown form)", path)
		}
		checks = orEmpty(checks)
		checks["invariant of "+path.String()] = invariant.Expression.Expression
	}
	return checks, nil
}
