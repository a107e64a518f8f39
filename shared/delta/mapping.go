package delta

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	mappingModeProperty = "delta.columnMapping.mode"
	maxColumnIDProperty = "delta.columnMapping.maxColumnId"
	columnIDKey         = "delta.columnMapping.id"
	physicalNameKey     = "delta.columnMapping.physicalName"
)

func (d definition) mapped() bool {
	mode := d.property(mappingModeProperty)
	return mode != "" && !strings.EqualFold(mode, "none")
}

// mappingFault says why the names in data files would be a guess, or returns "".
func (d definition) mappingFault() string {
	if !d.mapped() {
		return ""
	}
	if mode := strings.ToLower(d.property(mappingModeProperty)); mode != "name" && mode != "id" {
		return fmt.Sprintf("the mode %q is unknown", mode)
	}
	if !d.protocol.mapsColumns() {
		return mappingModeProperty + " is set, but the protocol lacks the feature"
	}
	for path, f := range allFields(d.columns) {
		if _, found := f.FieldID(); !found || f.Metadata[physicalNameKey] == nil {
			return fmt.Sprintf("column %s has no id or no physical name", path)
		}
	}
	return ""
}

// maxColumnID is the highest id that any column has had.
func (d definition) maxColumnID() int32 {
	recorded, _ := strconv.ParseInt(d.property(maxColumnIDProperty), 10, 32)
	highest := int32(recorded)
	for _, f := range allFields(d.columns) {
		id, _ := f.FieldID()
		highest = max(highest, id)
	}
	return highest
}

// mapColumns gives new columns their ids and physical names, if the table maps its columns. The names
// are derived, not random, so that files which bring the same column at the same time agree.
func (d definition) mapColumns(added columns) columns {
	added = editFields(added, withoutMapping)
	if !d.mapped() {
		return added
	}
	for i, f := range added {
		if at := schema.Index(d.columns, f.Name); at >= 0 && f.Type.Nested() {
			added[i] = d.columns[at]
			added[i].Type = schema.Union(added[i].Type, f.Type)
		}
	}
	id := d.maxColumnID()
	return editFields(added, func(f *schema.Field) {
		if _, mapped := f.FieldID(); mapped {
			return
		}
		id++
		name := uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%d/%s", d.metadata.ID, id, f.Name))
		f.Metadata[columnIDKey] = fmt.Append(nil, id)
		f.Metadata[physicalNameKey] = fmt.Appendf(nil, `"col-%s"`, name)
	})
}
