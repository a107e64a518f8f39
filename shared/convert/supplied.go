package convert

import (
	"maps"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

var lineageFields = (&config.Rows{Lineage: true, FileID: true, NewColumns: config.RescueNewColumns}).AddedFields()

// IsLineage reports whether lineage, file_id or rescue would add a column of that name.
func IsLineage(name string) bool { return schema.Index(lineageFields, name) >= 0 }

// supplier appends one row's value to a column that the flow fills, and the file does not.
type supplier func(v *column.Vector, row input.Row)

// suppliers are a job's, by column name in lower case. That of a column which its expr fills is nil.
type suppliers map[string]supplier

func (s suppliers) has(name string) bool {
	_, found := s[strings.ToLower(name)]
	return found
}

// suppliers gives the source of each column that is not read from the file.
func (j *Job) suppliers(fromPath map[string]*column.Vector) (suppliers, error) {
	all, constants := suppliers{}, maps.Clone(fromPath)
	for _, c := range j.Settings.Columns {
		if c.Expr != "" && !c.InFile() {
			all[strings.ToLower(c.Name)] = nil
		}
		if c.Value == "" {
			continue
		}
		constant, problem, err := parseConstant(c, c.Value, value.Plain())
		if problem != "" {
			err = misconfigured("the value of column %s %s", c.Name, problem)
		}
		if err != nil {
			return nil, err
		}
		constants[c.Name] = constant
	}
	for name, constant := range constants {
		all[strings.ToLower(name)] = func(v *column.Vector, _ input.Row) { v.AppendValue(constant, 0) }
	}
	if j.Settings.Lineage {
		now := j.Now.UnixMicro()
		all[config.SourceFileColumn] = supplyText(j.Name)
		all[config.SourceLineColumn] = func(v *column.Vector, row input.Row) { v.Ints = append(v.Ints, row.Line) }
		all[config.LoadedAtColumn] = func(v *column.Vector, _ input.Row) { v.Ints = append(v.Ints, now) }
	}
	if j.Settings.FileID {
		all[config.FileIDColumn] = supplyText(j.FileID)
	}
	if j.keepsHistory() {
		supplyValidity(all)
	}
	j.supplyFeed(all)
	if j.rescues() {
		all[config.RescuedColumn] = func(v *column.Vector, _ input.Row) { v.AppendNull(0) }
	}
	return all, nil
}

func supplyText(text string) supplier {
	valid := []byte(strings.ToValidUTF8(text, "\uFFFD"))
	return func(v *column.Vector, _ input.Row) { v.AppendBytes(valid) }
}

// fill overwrites the supplied columns of a batch.
func (s suppliers) fill(batch *column.Batch, targets []input.Target, rows []input.Row) {
	for i, target := range targets {
		if !target.Ours {
			continue
		}
		v, supply := batch.Columns[i].Leaves[0], s[strings.ToLower(target.Field.Name)]
		v.Reset()
		if supply == nil {
			continue
		}
		for _, row := range rows {
			supply(v, row)
		}
	}
}
