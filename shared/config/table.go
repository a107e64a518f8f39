package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Validate checks a table that was built from flags, makes its paths absolute and fills in Fields.
// Its error is an [*Error] whose key is the setting's, such as table.partition_by[0].
func (t *Table) Validate() error {
	c := checker{lines: map[string]int{}}
	if t.SchemaFile != "" {
		c.lines["table.schema_file"] = 1
	}
	c.checkTable("table", t)
	return c.err()
}

// checkTable also fills in table.Fields.
func (c *checker) checkTable(key string, table *Table) {
	if dburl.Is(table.URL) {
		c.fail(key+".url", "this is a SQL database, which a flow of the configuration names under database, in place of table")
	}
	if !table.Managed && c.locate(key+".url", &table.URL).Scheme == store.SFTP {
		c.fail(key+".url", "a table cannot be on SFTP, which has no conditional write")
	}
	if c.has(key + ".schema_file") {
		if len(table.Columns) > 0 {
			c.fail(key+".schema_file", "give columns or schema_file, not both")
		}
		var err error
		table.SchemaFile = c.absolute(key+".schema_file", table.SchemaFile)
		if table.Fields, err = readSchema(table.SchemaFile); err != nil {
			c.failWith(key+".schema_file", "not a usable schema file", err)
		}
	}
	c.checkColumns(key, &table.Rows, nameSet.add)
	c.checkPartitions(key+".partition_by", table)
	if table.Register && table.Ordered() {
		c.fail(key+".register", "only adds files, so it does not go with %s", replacing)
	}
	c.checkWrite(key, &table.Rows, &table.Write)
	c.checkEvolution(key, table)
	c.checkUpkeep(key, table)
}

// checkColumns checks how rows are read, for any target, and fills in table.Fields. addName knows which names the target allows.
func (c *checker) checkColumns(key string, table *Rows, addName func(nameSet, string) error) {
	c.oneOf(key+".new_columns", string(table.NewColumns), newColumnModes)
	c.oneOf(key+".duplicates", string(table.Duplicates), duplicateModes)
	names := nameSet{}
	for i, column := range table.Columns {
		at := element(key+".columns", i)
		if err := addName(names, column.Name); err != nil {
			c.fail(at+".name", "%s %v", c.quote(at+".name", column.Name), err)
		}
		if column.Type == "" {
			c.fail(at+".type", "is missing: give one such as string, long or date")
		}
		columnType, err := schema.ParseType(column.Type)
		if err == nil {
			err = checkType(columnType)
		}
		if err != nil {
			c.failWith(at+".type", "not a usable type", err)
		}
		c.checkRules(at, column, columnType)
		c.checkValueSource(at, column, columnType)
		if column.Stored() {
			table.Fields = append(table.Fields, column.field(columnType))
		}
	}
	c.checkValueSources(key, table)
	c.checkShaping(key, table)
	c.checkRescue(key, table)
}

func (c *checker) checkPartitions(key string, table *Table) {
	names, declared := nameSet{}, 0
	for i, name := range table.PartitionBy {
		at := element(key, i)
		if err := names.add(name); err != nil {
			c.fail(at, "%s %v", c.quote(at, name), err)
		}
		switch index := schema.Index(table.Fields, name); {
		case index >= 0:
			field := table.Fields[index]
			if field.Type.Nested() {
				c.fail(at, "a struct, array or map cannot be a partition column")
			}
			table.PartitionBy[i] = field.Name
			declared++
		case slices.ContainsFunc(table.AddedFields(), func(f schema.Field) bool { return f.Name == name }):
		case slices.ContainsFunc(table.Columns, func(column Column) bool { return strings.EqualFold(column.Name, name) }):
			c.fail(at, "%s has store: false, so the table does not have it", c.quote(at, name))
		case len(table.Fields) > 0:
			c.fail(at, "%s is not one of the declared columns", c.quote(at, name))
		}
	}
	if declared > 0 && declared == len(table.Fields) && !table.Lineage && !table.FileID {
		c.fail(key, "names every column: Delta needs at least one that is stored in the data files")
	}
}

// nameSet holds the names of one table or struct, in lower case.
type nameSet map[string]bool

// add refuses what Delta does in a table without column mapping. Its error does not repeat the name.
func (s nameSet) add(name string) error {
	switch {
	case name == "":
		return errors.New("is no name: a column needs one")
	case strings.ContainsAny(name, " ,;{}()=") || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("holds a space, a control character or one of ,;{}()= which Delta refuses; a header such as Signed Up matches the name signed_up")
	case s[strings.ToLower(name)]:
		return errors.New("is there twice; Delta ignores case in names")
	}
	s[strings.ToLower(name)] = true
	return nil
}

func checkType(t schema.Type) error {
	switch t.Kind {
	case schema.Struct:
		return checkFields(t.Fields)
	case schema.Map:
		return errors.Join(checkType(*t.Key), checkType(*t.Elem))
	case schema.Array:
		return checkType(*t.Elem)
	default:
		_, err := schema.ParseType(t.String())
		return err
	}
}

// checkFields also drops the column mapping that a schema carries if it was copied from another table.
func checkFields(fields []schema.Field) error {
	if len(fields) == 0 {
		return errors.New("a struct has no fields")
	}
	names := nameSet{}
	for _, field := range fields {
		if err := names.add(field.Name); err != nil {
			return fmt.Errorf("%q %w", field.Name, err)
		}
		if err := checkType(field.Type); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
		for _, name := range slices.Sorted(maps.Keys(field.Metadata)) {
			if strings.HasPrefix(name, "delta.columnMapping.") {
				delete(field.Metadata, name)
			} else if strings.HasPrefix(name, "delta.") || name == "CURRENT_DEFAULT" {
				return fmt.Errorf("%s: lakedrop does not create tables that use %s", field.Name, name)
			}
		}
	}
	return nil
}

func readSchema(path string) ([]schema.Field, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = asText(data); err != nil {
		return nil, err
	}
	fields, err := schema.Parse(data)
	if err != nil {
		return nil, err
	}
	return fields, checkFields(fields)
}
