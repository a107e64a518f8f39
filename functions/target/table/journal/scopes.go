package journal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// WholeGroup is the one scope of a group that is not divided by partition.
const WholeGroup = "all"

// Scoping divides a group's data files into scopes.
type Scoping struct {
	// Partitions is empty unless the group is divided by partition.
	Partitions []schema.Field
}

// ScopingOf takes a table's columns.
func ScopingOf(group string, fields []schema.Field, partitionBy []string) Scoping {
	var s Scoping
	if group == txn.PartitionGroup {
		for _, name := range partitionBy {
			s.Partitions = append(s.Partitions, fields[schema.Index(fields, name)])
		}
	}
	return s
}

// Of returns the scope of a data file.
func (s Scoping) Of(file schema.DataFile) string {
	if len(s.Partitions) == 0 {
		return WholeGroup
	}
	return scopeOf(s.values(file))
}

// Name spells a file's partition for a message.
func (s Scoping) Name(file schema.DataFile) string {
	values := s.values(file)
	for i, field := range s.Partitions {
		values[i] = field.Name + "=" + values[i]
	}
	return strings.Join(values, "/")
}

// values spells equal partition values alike, whichever engine wrote them. Null is empty.
func (s Scoping) values(file schema.DataFile) []string {
	values := make([]string, len(s.Partitions))
	for i, field := range s.Partitions {
		if text, _ := file.PartitionValue(field); text != nil {
			values[i] = *text
			if plain, err := value.PartitionValue(field.Type, *text); err == nil && plain != nil {
				values[i] = *plain
			}
		}
	}
	return values
}

// Scoping is that of the record's group in the table.
func (p *Planner) Scoping() Scoping {
	if p.Snapshot == nil {
		return Scoping{}
	}
	fields, partitionBy := p.Snapshot.Schema()
	return ScopingOf(groupOf(p.Record), fields, partitionBy)
}

func (s Scoping) index() delta.Index {
	name := "scope"
	for _, field := range s.Partitions {
		name += fmt.Sprintf(" %q %s", field.PhysicalName(), field.Type)
	}
	return delta.Index{Name: name, Labels: func(f delta.File) []string { return []string{s.Of(f.DataFile)} }}
}

// mostZeros bounds the partition columns whose zeros are paired, since each doubles a file's scopes.
const mostZeros = 4

// Twins returns the scopes that make up a file's partition, always in one order. That is its own,
// unless it has a floating-point zero: 0 and -0 are equal, but stored journals have a scope for each.
// So a file takes both, and each still has a true stack of versions.
func (s Scoping) Twins(file schema.DataFile) []string {
	spellings := [][]string{s.values(file)}
	for i, field := range s.Partitions {
		value, kind := spellings[0][i], field.Type.Kind
		if value != "0" && value != "-0" || kind != schema.Float && kind != schema.Double || len(spellings) == 1<<mostZeros {
			continue
		}
		for _, values := range spellings {
			negative := slices.Clone(values)
			values[i], negative[i] = "0", "-0"
			spellings = append(spellings, negative)
		}
	}
	scopes := make([]string, len(spellings))
	for i, values := range spellings {
		scopes[i] = scopeOf(values)
	}
	return scopes
}

func scopeOf(values []string) string { return ledger.Digest(values...)[:16] }

// passedOver warns of the partitions for which a newer file stood.
func (p *Planner) passedOver(e *Event) []string {
	const shown = 10
	r := p.Record
	scoping := ScopingOf(txn.PartitionGroup, r.Load.Layout.Fields, r.Load.Layout.PartitionBy)
	names := map[string]bool{}
	for _, file := range r.Load.Files {
		if scope := scoping.Of(file); !e.Writes(scope) && !slices.Contains(e.Duplicated, scope) {
			names[strconv.Quote(scoping.Name(file))] = true
		}
	}
	if len(names) == 0 {
		return nil
	}
	list := strings.Join(sortedKeys(names)[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	list = ": " + list
	if p.HidesValues() {
		list = ""
	}
	why := "a newer file stands there"
	if r.Load.Only != "" {
		why = "this file does not stand there"
	}
	return []string{fmt.Sprintf("its rows for %s were passed over, since %s%s", target.Count(len(names), "partition"), why, list)}
}
