package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file works out what an alteration makes of a table's definition.

// Alteration renames columns or their members, and then changes types. A Retype's From is not used.
type Alteration struct {
	Renames []Rename
	Types   []schema.Retype
}

// Rename gives a new name to what a path leads to, as in [schema.Retype].
type Rename struct{ Path, To string }

// ErrUnalterable means that the table cannot take an alteration, whatever its rows hold.
var ErrUnalterable = errors.New("the table cannot be altered so")

// NoColumnError is a path that leads to nothing in the table.
type NoColumnError struct {
	Path string
	// Paths are those that do.
	Paths []string
}

func (e *NoColumnError) Error() string { return "the table has no column " + e.Path }

func unalterable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnalterable, fmt.Sprintf(format, args...))
}

// redefinition is a definition while it is being altered.
type redefinition struct {
	definition
	// rewrites says that the data files have to be written again.
	rewrites bool
	// done is what has changed, with each type's From.
	done Alteration
	// marked are the places of the columns that the table's marks are made from.
	marked []int
}

// altered returns the definition itself if it is as the alteration would leave it.
func (c *Change) altered(a Alteration) (*redefinition, error) {
	d := c.definition
	if _, err := d.storedLayout(); err != nil {
		return nil, err
	}
	marked, err := c.on.markedColumns()
	if err != nil {
		return nil, err
	}
	r := &redefinition{definition: d, marked: marked}
	r.metadata, r.columns = new(*d.metadata), schema.Clone(d.columns)
	r.metadata.Configuration, r.metadata.PartitionBy = maps.Clone(d.metadata.Configuration), slices.Clone(d.metadata.PartitionBy)
	for _, rename := range a.Renames {
		if err := r.rename(rename); err != nil {
			return nil, err
		}
	}
	for _, change := range a.Types {
		if err := r.retypeAll(change); err != nil {
			return nil, err
		}
	}
	if len(r.done.Renames)+len(r.done.Types) == 0 {
		return &redefinition{definition: d}, nil
	}
	text, err := json.Marshal(schema.Type{Kind: schema.Struct, Fields: r.columns})
	r.metadata.Schema = string(text)
	return r, err
}

func (r *redefinition) locate(path string) (schema.Place, error) {
	place, found := schema.Locate(r.columns, path)
	if found {
		return place, nil
	}
	missing := &NoColumnError{Path: path}
	for known := range allFields(r.columns) {
		missing.Paths = append(missing.Paths, known.String())
	}
	return place, missing
}

func (r *redefinition) rename(change Rename) error {
	place, err := r.locate(change.Path)
	if err != nil || place.Field.Name == change.To && len(place.Within) == 0 {
		return err
	}
	if err := r.checkName(place, change); err != nil {
		return err
	}
	if user := r.dependent(place.Column.Name, true); user != "" {
		return unalterable("%s depends on column %s: drop it first, with the engine that made it", user, place.Column.Name)
	}
	before := leaves(r.columns, leaf{})
	if r.clusteredBy(place.Column.Name) && !r.mapped() {
		return unalterable("it is clustered by column %s", place.Column.Name)
	}
	was := place.Field.Name
	*place.Field = place.Field.Renamed(change.To)
	r.rewrites, r.done.Renames = r.rewrites || !r.mapped(), append(r.done.Renames, change)
	r.renameStatsColumns(before)
	if place.Field != place.Column {
		return nil
	}
	r.metadata.PartitionBy = schema.PresentNames(r.columns, r.metadata.PartitionBy)
	return r.renamePrivate(was, change.To)
}

func (r *redefinition) clusteredBy(column string) bool {
	return slices.ContainsFunc(r.clusteringColumns(), func(p columnPath) bool { return strings.EqualFold(p[0], column) })
}

// checkName keeps each name that a file may have to one column.
func (r *redefinition) checkName(place schema.Place, change Rename) error {
	name := change.To
	switch {
	case len(place.Within) > 0:
		return unalterable("%s has no name of its own", change.Path)
	case name == "" || strings.ContainsFunc(name, unicode.IsControl) || !r.mapped() && strings.ContainsAny(name, " ,;{}()="):
		return unalterable("%q is empty, or holds a space, a control character or one of ,;{}()= which Delta refuses in a name", name)
	}
	alike := func(other string) bool {
		return strings.EqualFold(other, name) || input.Key(name) != "" && input.Key(other) == input.Key(name)
	}
	for i := range place.Siblings {
		other := &place.Siblings[i]
		if other != place.Field && slices.ContainsFunc(append(other.FormerNames(), other.Name), alike) {
			return unalterable("a file's %s fills column %s already", name, other.Name)
		}
	}
	private, err := r.private()
	for other := range private {
		if place.Field == place.Column && alike(other) && !strings.EqualFold(other, place.Field.Name) {
			return unalterable("%s is the name of a private column", name)
		}
	}
	return err
}

func (r *redefinition) renamePrivate(was, name string) error {
	private, err := r.private()
	headers, found := private[strings.ToLower(was)]
	if !found {
		return err
	}
	text, err := json.Marshal(private.Without([]string{was}).With(schema.Private{strings.ToLower(name): append(headers, was)}))
	r.metadata.Configuration[privateProperty] = string(text)
	return err
}

// renameStatsColumns spells the property's list anew. before are the leaves as they were named.
func (r *redefinition) renameStatsColumns(before []leaf) {
	named := parseColumnList(r.property(statsNamesProperty))
	var paths []string
	for i, l := range leaves(r.columns, leaf{}) {
		if before[i].logical.within(named) {
			for at, name := range l.logical {
				l.logical[at] = "`" + strings.ReplaceAll(name, "`", "``") + "`"
			}
			paths = append(paths, l.logical.String())
		}
	}
	if len(paths) > 0 {
		r.metadata.Configuration[statsNamesProperty] = strings.Join(paths, ",")
	}
}

// dependent names the SQL of the table that uses a column, or returns "".
func (r *redefinition) dependent(column string, constraints bool) string {
	for _, f := range r.columns {
		var sql string
		if json.Unmarshal(f.Metadata["delta.generationExpression"], &sql) == nil && expr.Names(sql, column) {
			return "the generated column " + f.Name
		}
	}
	checks, _ := r.checks() // The definition has passed the gate.
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		// One that we cannot parse has no inputs, and may use any column.
		if constraints && (len(expr.Inputs(checks[name])) == 0 || expr.Names(checks[name], column)) {
			return "the constraint " + name
		}
	}
	return ""
}

// retypeAll takes a nested type as a change of each type in it that differs.
func (r *redefinition) retypeAll(change schema.Retype) error {
	place, err := r.locate(change.Path)
	if err != nil {
		return err
	}
	was, to := *place.Type, change.To
	if was.Kind == to.Kind && schema.CountMembers(schema.Union(was, to)) > schema.CountMembers(was) {
		return unalterable("%s has no such members: a file adds them under new_columns: add, and so does a flow that declares them", change.Path)
	}
	for _, one := range schema.Differences(change.Path, was, to) {
		if err := r.retype(one); err != nil {
			return err
		}
	}
	return nil
}

func (r *redefinition) retype(change schema.Retype) error {
	place, err := r.locate(change.Path)
	if err != nil {
		return err
	}
	from, to, column := change.From, change.To, place.Column
	numbers := from.Numeric() && to.Numeric()
	switch user := r.dependent(column.Name, !numbers); {
	case to.Nested() && (to.Kind != schema.Array || len(place.Within) > 0) || !value.Recastable(from, to):
		return unalterable("column %s is a %s, whose values cannot be those of a %s", change.Path, from, to)
	case to.Nested() && (schema.Names(r.partitionBy()).Has(column.Name) || r.clusteredBy(column.Name)):
		return unalterable("it is partitioned or clustered by column %s, which can hold no array", column.Name)
	case slices.Contains(r.marked, schema.Index(r.columns, column.Name)):
		return unalterable("column %s is a key or a sequence of the deletions that the table remembers, which hold only for its type: "+
			"load a new table with that type, which lakedrop reload can fill from the archive", column.Name)
	case to.Kind == schema.TimestampNTZ && !r.protocol.lists("timestampNtz"):
		return unalterable("timestamp_ntz would raise its reader version, and shut out older engines: take timestamp")
	case user != "":
		return unalterable("%s depends on column %s: drop it first, with the engine that made it", user, column.Name)
	case column.Metadata["delta.generationExpression"] != nil || !numbers && column.Default() != "":
		return unalterable("column %s is generated or has a default: drop that first, with the engine that made it", column.Name)
	case column.SizedType() != "" && column.Type.Nested():
		return unalterable("column %s has CHAR or VARCHAR inside it", column.Name)
	}
	if to.Nested() {
		to.Elem, to.ElemNullable = &from, true // Its members keep their ids and former names.
	}
	*place.Type = to
	delete(column.Metadata, "__CHAR_VARCHAR_TYPE_STRING")
	if r.protocol.lists("typeWidening") && r.enabled("delta.enableTypeWidening") && readersWiden(from, to) {
		noteTypeChange(place, change)
	} else {
		r.rewrites = true
	}
	*column = column.AsRetyped(from)
	r.done.Types = append(r.done.Types, change)
	return nil
}

// readersWiden knows the changes of the feature typeWidening.
func readersWiden(from, to schema.Type) bool {
	switch {
	case to.Kind == schema.Decimal && from.Kind == schema.Long:
		return to.WholeDigits() >= 20
	case to.Kind == schema.Decimal && from.Kind != schema.Decimal:
		return schema.Holds(to, from) && to.WholeDigits() >= 10
	case from.Kind == schema.Decimal:
		return to.Kind == schema.Decimal && schema.Holds(to, from)
	}
	return (to.Numeric() || to.Kind == schema.TimestampNTZ) && schema.Holds(to, from)
}

// noteTypeChange keeps the record that the feature asks for.
func noteTypeChange(place schema.Place, change schema.Retype) {
	const key = "delta.typeChanges"
	var changes []json.RawMessage
	_ = json.Unmarshal(place.Field.Metadata[key], &changes) // There are none at first.
	entry := map[string]string{"fromType": change.From.String(), "toType": change.To.String()}
	if len(place.Within) > 0 {
		entry["fieldPath"] = strings.Join(place.Within, ".")
	}
	text, _ := json.Marshal(entry) // A map of strings always encodes.
	*place.Field = place.Field.With(key, append(changes, text))
}
