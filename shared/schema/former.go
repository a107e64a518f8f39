package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// What a table remembers of a field that has been altered. By these, a data file from before is still read rightly.
const (
	formerNamesKey = "lakedrop.formerNames"
	retypedKey     = "lakedrop.retyped"
	memberNamesKey = "lakedrop.memberNames"
)

// FormerNames are those that the field had before it was renamed, the oldest first.
func (f Field) FormerNames() []string {
	names, _ := noted[[]string](f, formerNamesKey)
	return names
}

// Renamed returns the field under a new name.
func (f Field) Renamed(name string) Field {
	former := slices.DeleteFunc(append(f.FormerNames(), f.Name), func(was string) bool { return was == name })
	f.Name = name
	return f.With(formerNamesKey, former)
}

// With returns the field with one more entry of metadata, which must have a JSON form.
func (f Field) With(key string, value any) Field {
	metadata := map[string]json.RawMessage{}
	maps.Copy(metadata, f.Metadata)
	metadata[key], _ = json.Marshal(value)
	f.Metadata = metadata
	return f
}

// Retyped reports whether a column, or anything in it, has had another type.
func (f Field) Retyped() bool { return f.Metadata[retypedKey] != nil }

// AsRetyped marks a column in which a type is to change from was. If that is nested, and the table maps
// its columns, the mark keeps the names of its members, which no data file has.
func (f Field) AsRetyped(was Type) Field {
	names := f.MemberNames()
	for member := range Members(was) {
		if _, mapped := member.FieldID(); mapped {
			names[member.PhysicalName()] = member.Name
		}
	}
	if len(names) > 0 {
		f = f.With(memberNamesKey, names)
	}
	if !f.Type.Numeric() {
		delete(f.Metadata, currencyKey)
		delete(f.Metadata, unitKey)
	}
	return f.With(retypedKey, true)
}

// MemberNames gives, by their physical names, those of the members that have become part of a string.
func (f Field) MemberNames() map[string]string {
	names := map[string]string{}
	_ = json.Unmarshal(f.Metadata[memberNamesKey], &names) // Most fields have none.
	return names
}

// Altered reports whether a data file may have the column in another form.
func (f Field) Altered() bool {
	for member := range Members(f.Type) {
		if member.Metadata[formerNamesKey] != nil {
			return true
		}
	}
	return f.Retyped() || f.Metadata[formerNamesKey] != nil
}

// WasNamed ignores case, as Index does.
func (f Field) WasNamed(name string) bool {
	return slices.ContainsFunc(f.FormerNames(), func(was string) bool { return strings.EqualFold(was, name) })
}

// Find is Index for a name that a field has, or had before it was renamed.
func Find(fields []Field, name string) int {
	if i := Index(fields, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f Field) bool { return f.WasNamed(name) })
}

// PresentNames spells some columns' names as the fields have them today.
func PresentNames(fields []Field, names []string) []string {
	names = slices.Clone(names)
	for at, name := range names {
		if i := Find(fields, name); i >= 0 && fields[i].WasNamed(name) {
			names[at] = fields[i].Name
		}
	}
	return names
}

// PartitionValue gives the file's value of a column, if it is partitioned by that, under today's name or a former one.
func (f DataFile) PartitionValue(field Field) (text *string, found bool) {
	if len(f.Partition) == 0 {
		return nil, false
	}
	for _, name := range append([]string{field.PhysicalName()}, field.FormerNames()...) {
		if text, found = f.Partition[name]; found {
			break
		}
	}
	return text, found
}

// Following gives an earlier layout of a table with its columns as they have become.
func (l Layout) Following(today []Field) Layout {
	l.Fields, l.PartitionBy, l.Widened = slices.Clone(l.Fields), PresentNames(today, l.PartitionBy), nil
	for at, was := range l.Fields {
		i := Find(today, was.Name)
		if i < 0 {
			continue
		}
		now := today[i]
		if _, mapped := now.FieldID(); mapped && now.PhysicalName() != was.PhysicalName() {
			continue
		}
		if now.Altered() || Accepts(now.Type, was.Type, true) {
			now.Nullable = was.Nullable
			l.Fields[at] = now
		}
	}
	return l
}
