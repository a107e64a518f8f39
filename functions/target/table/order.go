package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// A group holds the files of one flow that can take each other's place. Its name is a letter for
// the way in which they do, a hash of what else decides that, and for corrections a hash of the name.
const (
	snapshotGroup  = "s"
	partitionGroup = "p"
	nameGroup      = "n"
	// loneGroup holds the events of one appended file, which takes the place of none.
	loneGroup = "a"

	// wholeGroup is the one scope of a group that is not divided by partition.
	wholeGroup = "all"
)

// family is what the names of all the flow's groups start with today.
func (t *Target) family() string {
	switch t.Table.Mode {
	case config.Replace:
		return snapshotGroup
	case config.ReplacePartitions:
		return partitionGroup
	case config.Merge:
		return mergeGroup
	default:
		return nameGroup + ledger.Digest(t.Table.ResendKey...)[:4]
	}
}

func familyOf(group string) string {
	family, _, _ := strings.Cut(group, "-")
	return family
}

// groupOf returns the record's group, which for a file that only adds rows is one of its own.
func groupOf(r *ledger.Record) string {
	if r.Load.Write == nil {
		return loneGroup + "-" + string(r.ID)
	}
	return r.Load.Write.Group
}

// group returns the group of a file today, given the values in its path.
func (t *Target) group(r *ledger.Record, values map[string]string) string {
	if !t.Table.Corrects() {
		return t.family()
	}
	name := []string{t.nameOf(r)}
	if len(t.Table.ResendKey) > 0 {
		name = nil
		for _, column := range t.Table.ResendKey {
			name = append(name, values[column])
		}
	}
	return t.family() + "-" + ledger.Digest(name...)[:24]
}

// nameOf is the path below the source under which the file was first known, or its URL if there is no source.
func (t *Target) nameOf(r *ledger.Record) string {
	if t.Source == nil {
		return r.FirstName().URL()
	}
	return r.FirstName().Key
}

// setting hashes the settings that decide what a file does. It is empty for a flow whose files only add rows.
func (t *Target) setting() string {
	if t.Table == nil || !t.Table.Ordered() {
		return ""
	}
	parts := []string{t.Table.URL, string(t.Table.Mode), t.family(), t.Table.OrderBy}
	if t.Table.Mode == config.Merge {
		parts = append(append(parts, t.Table.SequenceBy, t.Table.DeleteWhen), t.Table.Keys...)
	}
	return ledger.Digest(parts...)[:16]
}

// beginWrite gives a record of an ordered flow the part of its place that later attempts inherit.
func (t *Target) beginWrite(r *ledger.Record, earlier []*ledger.Record) {
	order := ledger.Order{Modified: r.Source.Modified.UTC(), Seen: r.Time}
	if len(earlier) > 0 {
		order.Modified, order.Seen = earlier[0].Source.Modified.UTC(), earlier[0].Time
	}
	r.Load.Mode, r.Load.Write = ledger.Replace, &ledger.Write{Setting: t.setting(), Order: order}
	if t.Table.Mode == config.Merge {
		beginMerge(r, earlier)
	}
}

// place completes the record's group and order from the values in its path. It says why they reject the file, if they do.
func (t *Target) place(r *ledger.Record, values map[string]string) (refusal string) {
	w := r.Load.Write
	w.Group, w.Order.Path = t.group(r, values), strings.ToValidUTF8(t.nameOf(r), "\uFFFD")
	if t.Table.OrderBy == "" {
		return ""
	}
	w.Order.By, w.Order.Value = t.Table.OrderBy, values[t.Table.OrderBy]
	if w.Order.By == config.FileDate {
		return refuseFuture(r, filename.Date(w.Order.Path).Day())
	}
	at := slices.IndexFunc(t.Table.Columns, func(c config.Column) bool { return c.Name == w.Order.By })
	columnType, _ := schema.ParseType(t.Table.Columns[at].Type) // Loading has checked it.
	switch columnType.Kind {
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return refuseFuture(r, w.Order.Value[:min(len(w.Order.Value), len(time.DateOnly))])
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal:
		w.Order.Numeric = true
	default:
	}
	return ""
}

// refuseFuture refuses a file that would stand against every right one until its day.
func refuseFuture(r *ledger.Record, day string) string {
	if day <= r.Time.AddDate(1, 0, 0).Format(time.DateOnly) {
		return ""
	}
	return fmt.Sprintf("its path dates it %s, which is over a year ahead, and order_by would let it hold back every later file: "+
		"have it sent under the right name", day)
}

// pathValues gives the values in the path of a file that is not being read, and false if it has none.
func (t *Target) pathValues(r *ledger.Record) (map[string]string, bool, error) {
	pattern, err := t.Source.PathPattern()
	if err != nil || len(t.Table.ResendKey) == 0 {
		return nil, true, err
	}
	values, refusal, err := convert.PathValues(r.Source.Key, pattern, t.Format, t.Table.Columns)
	return values, refusal == "", err
}

// scoping divides a group's data files into scopes.
type scoping struct {
	// partitions is empty unless the group is divided by partition.
	partitions []schema.Field
}

func scopingOf(group string, fields []schema.Field, partitionBy []string) scoping {
	var s scoping
	if group == partitionGroup {
		for _, name := range partitionBy {
			s.partitions = append(s.partitions, fields[schema.Index(fields, name)])
		}
	}
	return s
}

// of returns the scope of a data file.
func (s scoping) of(file schema.DataFile) string {
	if len(s.partitions) == 0 {
		return wholeGroup
	}
	return scopeOf(s.values(file))
}

// name spells a file's partition for a message.
func (s scoping) name(file schema.DataFile) string {
	values := s.values(file)
	for i, field := range s.partitions {
		values[i] = field.Name + "=" + values[i]
	}
	return strings.Join(values, "/")
}

// values spells equal partition values alike, whichever engine wrote them. Null is empty.
func (s scoping) values(file schema.DataFile) []string {
	values := make([]string, len(s.partitions))
	for i, field := range s.partitions {
		if text := file.Partition[field.PhysicalName()]; text != nil {
			values[i] = *text
			if plain, err := value.PartitionValue(field.Type, *text); err == nil && plain != nil {
				values[i] = *plain
			}
		}
	}
	return values
}

// countScopes notes which scopes a file has rows for.
func countScopes(r *ledger.Record, result convert.Result) error {
	w := r.Load.Write
	if w.Group != partitionGroup {
		w.Scopes = map[string]int64{wholeGroup: r.RowsRead - r.RowsRejected}
		return nil
	}
	if len(result.Layout.PartitionBy) == 0 {
		return &config.Error{Message: "mode is replace_partitions, but the table has no partitions, so each file would replace all of it: " +
			"give a new table partition_by, or use mode: replace"}
	}
	w.Scopes = map[string]int64{}
	scopes := scopingOf(w.Group, result.Layout.Fields, result.Layout.PartitionBy)
	for _, file := range slices.Concat(result.Files, result.Planned) {
		for _, twin := range scopes.twins(file) {
			w.Scopes[twin] += 0 // It takes them even without a row.
		}
		w.Scopes[scopes.of(file)] += file.Rows
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
