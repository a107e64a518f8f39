package convert

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// EngineWarnings names what common engines cannot read, when a file gives it to a table that was
// without. before is nil for a new table.
func EngineWarnings(before *schema.Layout, after schema.Layout) (warnings []string) {
	for _, name := range after.PartitionBy {
		kind := after.Fields[schema.Index(after.Fields, name)].Type.Kind
		if before == nil && (kind == schema.Timestamp || kind == schema.TimestampNTZ) {
			warnings = append(warnings, fmt.Sprintf(
				"the new table is partitioned by the timestamp %s, which Trino 434 cannot read: partition by a date if Trino or Athena will read it", input.Quote(name)))
		}
	}
	if before != nil && (len(before.Fields) == len(after.Fields) || firstWithoutZone(before.Fields) != "") {
		return warnings
	}
	if name := firstWithoutZone(after.Fields); name != "" {
		warnings = append(warnings, fmt.Sprintf(
			"column %s brings the type timestamp_ntz to the table, which Fabric's SQL endpoint and older engines do not read: "+
				"if they are to, declare it as timestamp before the table is created", input.Quote(name)))
	}
	return warnings
}

func firstWithoutZone(fields []schema.Field) string {
	for _, node := range column.NewBatch(fields).Columns {
		if slices.ContainsFunc(node.Leaves, func(v *column.Vector) bool { return v.Type.Kind == schema.TimestampNTZ }) {
			return node.Name
		}
	}
	return ""
}
