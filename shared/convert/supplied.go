package convert

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// The columns that lineage adds.
const (
	sourceFile = "_source_file"
	sourceLine = "_source_line"
	loadedAt   = "_loaded_at"
)

var (
	lineageFields = []schema.Field{
		{Name: sourceFile, Type: schema.Type{Kind: schema.String}, Nullable: true},
		{Name: sourceLine, Type: schema.Type{Kind: schema.Long}, Nullable: true},
		{Name: loadedAt, Type: schema.Type{Kind: schema.Timestamp}, Nullable: true},
	}
	fileIDField = schema.Field{Name: config.FileIDColumn, Type: schema.Type{Kind: schema.String}, Nullable: true}
)

// IsLineage reports whether lineage or file_id would add a column of that name.
func IsLineage(name string) bool {
	return schema.Index(lineageFields, name) >= 0 || strings.EqualFold(name, config.FileIDColumn)
}

// addedFields are the columns that lineage and file_id add.
func (j *Job) addedFields() []schema.Field {
	var fields []schema.Field
	if j.Settings.Lineage {
		fields = slices.Clone(lineageFields)
	}
	if j.Settings.FileID {
		fields = append(fields, fileIDField)
	}
	return fields
}

// supplier appends one row's value to a column that the flow fills, and the file does not.
type supplier func(v *column.Vector, row input.Row)

// suppliers are a job's, by column name in lower case.
type suppliers map[string]supplier

func (s suppliers) has(name string) bool { return s[strings.ToLower(name)] != nil }

// suppliers gives the source of each column that is not read from the file.
func (j *Job) suppliers(fromPath map[string]*column.Vector) (suppliers, error) {
	all, constants := suppliers{}, maps.Clone(fromPath)
	for _, c := range j.Settings.Columns {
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
		all[sourceFile] = supplyText(j.Name)
		all[sourceLine] = func(v *column.Vector, row input.Row) { v.Ints = append(v.Ints, row.Line) }
		all[loadedAt] = func(v *column.Vector, _ input.Row) { v.Ints = append(v.Ints, now) }
	}
	if j.Settings.FileID {
		all[config.FileIDColumn] = supplyText(j.FileID)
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
		for _, row := range rows {
			supply(v, row)
		}
	}
}
