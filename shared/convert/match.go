package convert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/nesting"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// match is how a file's columns meet the table's.
type match struct {
	known *input.Names
	mode  config.NewColumns
	// mayLack is nil if a file may lack any column that is not required.
	mayLack func(column string) bool
	// private, if set, reports whether a column is hashed or not stored.
	private func(column string) bool
	// elsewhere are the columns that the flow does not fill from a header of their name.
	elsewhere *input.Names
	// named is false if each record names its own columns, so that only its end tells what the file has.
	named bool
	// sources gives the place in the header of each column that is filled, by its name in lower case.
	sources map[string]int
	// strays are the places in the header that fill no known column.
	strays map[int]bool
	// fresh are the columns that this file brings.
	fresh    []input.Found
	warnings []string
	// merges says that a column which the file lacks keeps its value.
	merges bool
	// fixed says that lakedrop cannot add a column to the table.
	fixed bool
}

// matchHeader finds the known columns in a header, which may be nil.
func matchHeader(header []string, known *input.Names, mode config.NewColumns) (*match, error) {
	m := &match{known: known, mode: mode, elsewhere: input.NewNames(nil), named: header != nil, sources: map[string]int{}, strays: map[int]bool{}}
	spelled, finds := map[string]int{}, map[int][]int{}
	for index, name := range header {
		if twin, found := spelled[strings.ToLower(name)]; found && name != "" {
			return nil, refuseTwins(header[twin], name)
		}
		spelled[strings.ToLower(name)] = index
		column := m.known.Find(name)
		if column < 0 && input.Key(name) == "" {
			column = m.known.Find(input.Snake(name, index))
		}
		if column < 0 {
			m.strays[index] = true
			continue
		}
		finds[column] = append(finds[column], index)
	}
	for _, column := range slices.Sorted(maps.Keys(finds)) {
		if err := m.choose(known.List()[column], header, finds[column]); err != nil {
			return nil, err
		}
	}
	if m.named && known.Len() > 0 && len(m.sources) == 0 {
		return nil, m.refuseUnknown(header, true)
	}
	return m, nil
}

// choose picks which of the places in the header that find a column fills it.
func (m *match) choose(column string, header []string, places []int) error {
	best := places[0]
	for _, index := range places {
		if m.known.Outranks(header[index], header[best]) {
			best = index
		}
	}
	for _, index := range places {
		switch a, b := header[min(best, index)], header[max(best, index)]; {
		case index == best:
		case m.known.Outranks(header[best], header[index]):
			m.strays[index] = true
		case input.Key(a) != input.Key(b):
			return input.Refuse("the file has both %s and %s, and column %s takes its values from either: have only one sent", input.Quote(a), input.Quote(b), column)
		default:
			return refuseTwins(a, b)
		}
	}
	m.sources[strings.ToLower(column)] = best
	return nil
}

func refuseTwins(a, b string) error {
	advice := "declare a column for each, with from naming its header, or rename one of them"
	if strings.EqualFold(a, b) {
		advice = "rename one of them, or declare the columns in order, set format.header to false, and pass over the header with format.skip_rows"
	}
	return input.Refuse("the file has columns %s and %s, which count as one name: %s", input.Quote(a), input.Quote(b), advice)
}

// newName names a column that a file brings. Beside Price, Price % becomes price_percent.
func (m *match) newName(found input.Found, all []input.Found) string {
	plainTwin := func(other input.Found) bool { return m.known.Outranks(other.Name, found.Name) }
	if input.Symbols(found.Name) != "" && input.Key(found.Name) != "" && (m.known.Find(found.Name) >= 0 || slices.ContainsFunc(all, plainTwin)) {
		return input.Snake(input.InWords(found.Name), found.Index)
	}
	return input.Snake(found.Name, found.Index)
}

func (m *match) refuseUnknown(names []string, inHeader bool) error {
	advice := ""
	if inHeader {
		advice = "; if the file has no header, set format.header to false, and otherwise check format.delimiter and format.skip_rows"
	}
	return input.Refuse("the file has none of the table's columns (%s); it has %s%s", input.QuoteAll(m.known.List()), cmp.Or(input.QuoteAll(names), "none"), advice)
}

// needsSurvey reports whether the file may bring columns whose types are still to be inferred.
func (m *match) needsSurvey() bool {
	return m.known.Len() == 0 || m.mode == config.AddNewColumns && (!m.named || len(m.strays) > 0)
}

// survey uses up a reader to infer the new columns, and returns them as fields.
func (m *match) survey(ctx context.Context, reader input.Reader) ([]schema.Field, error) {
	all, err := reader.Survey(ctx, func(name string, index int) bool {
		return m.elsewhere.Find(name) < 0 && (m.named && m.strays[index] || !m.named && input.Key(name) != "" && m.known.Find(name) < 0)
	})
	if err != nil {
		return nil, err
	}
	var fields []schema.Field
	taken := map[string]string{}
	for _, name := range m.known.List() {
		taken[strings.ToLower(name)] = name
	}
	for _, found := range all {
		if found.Name == "" && found.Empty {
			continue
		}
		name := m.newName(found, all)
		if twin, clash := taken[name]; clash {
			return nil, refuseTwins(twin, cmp.Or(found.Name, name))
		}
		taken[name], m.fresh = cmp.Or(found.Name, name), append(m.fresh, found)
		fields = append(fields, schema.Field{Name: name, Type: found.Type, Nullable: true})
		if m.named {
			m.sources[name] = found.Index
			delete(m.strays, found.Index)
		}
		m.warnings = append(m.warnings, warnOfType(name, found.Inferred)...)
	}
	if err := nesting.Check(fields); err != nil {
		return nil, input.Refuse("%v: send it flatter, or declare the column as a string", err)
	}
	switch {
	case len(taken) == 0 && !m.named:
		return nil, input.Refuse("no record is a valid JSON object with a key, so there is no column to make a table from: " +
			"look for a comma after each line, and set format.type if the file is not JSON")
	case len(taken) == 0:
		return nil, input.Refuse("the file has no column to make a table from")
	case len(taken) > input.MaxColumns:
		return nil, input.Refuse("the file would take the table past the limit of %d columns", input.MaxColumns)
	case m.known.Len() > 0 && len(fields) > 0:
		m.warnings = append(m.warnings, "new columns, added to the table: "+input.QuoteAll(namesOf(fields)))
	}
	return fields, nil
}

// targets says where each of the table's columns comes from, and indexes those that a file may fill.
func (m *match) targets(fields []schema.Field, table config.Table, supplied suppliers) ([]input.Target, *input.Names) {
	patterns := map[string]string{}
	for _, c := range table.Columns {
		patterns[strings.ToLower(c.Name)] = c.Format
	}
	targets, names := make([]input.Target, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		key := strings.ToLower(field.Name)
		targets[i] = input.Target{Field: field, Source: -1, Pattern: patterns[key], Ours: supplied.has(key)}
		if source, found := m.sources[key]; found {
			targets[i].Source = source
		}
		if !targets[i].Ours {
			names[i] = field.Name
		}
	}
	return targets, input.NewNamesFrom(names, otherNames(table)).CutLike(m.known)
}

// judgeHeader refuses a file, or warns, for the columns that its header lacks or has too many.
func (m *match) judgeHeader(header []string, targets []input.Target) error {
	if !m.named {
		return nil
	}
	var unknown []string
	for index, name := range header {
		// Whether a column without a name is one at all shows only in its values.
		if m.strays[index] && name != "" {
			unknown = append(unknown, name)
		}
	}
	return cmp.Or(m.judgeAbsent(targets, func(i int) bool { return targets[i].Source >= 0 }), m.judgeUnknown(unknown))
}

// judgeReport does the same for what only the whole file could tell, and gives all the warnings.
// It works on a copy, since a file may be read again.
func (m match) judgeReport(report input.Report, targets []input.Target, goodRows int64) ([]string, error) {
	m.warnings = slices.Concat(report.Warnings, m.warnings)
	if !m.named {
		if err := m.judgeKeys(report, targets, goodRows); err != nil {
			return nil, err
		}
	}
	err := m.judgeUnknown(slices.Concat(report.Unknown, report.UnknownNested))
	return m.warnings, err
}

// judgeKeys is judgeHeader for records that name their own columns. A file in which none could be
// read has rejected rows, not missing columns.
func (m *match) judgeKeys(report input.Report, targets []input.Target, goodRows int64) error {
	knownSeen, unknown := m.known.Len() == 0, slices.Clone(report.Unknown)
	for i, seen := range report.Seen {
		knownSeen = knownSeen || seen && m.known.Find(targets[i].Field.Name) >= 0
	}
	for _, found := range m.fresh {
		unknown = append(unknown, found.Name)
	}
	if !knownSeen && (len(unknown) > 0 || goodRows > 0) {
		return m.refuseUnknown(unknown, false)
	}
	if !slices.Contains(report.Seen, true) {
		return nil
	}
	return m.judgeAbsent(targets, func(i int) bool { return report.Seen[i] })
}

func (m *match) judgeAbsent(targets []input.Target, present func(i int) bool) error {
	var required, defaulted, expected, optional []string
	for i, target := range targets {
		switch {
		case target.Ours || present(i):
		case target.Field.Default() != "":
			defaulted = append(defaulted, target.Field.Name)
		case target.Field.Nullable && m.mayLack != nil && !m.mayLack(target.Field.Name):
			expected = append(expected, target.Field.Name)
		case target.Field.Nullable:
			optional = append(optional, target.Field.Name)
		default:
			required = append(required, target.Field.Name)
		}
	}
	if len(required) > 0 {
		return input.Refuse("the file lacks required columns: %s", input.QuoteAll(required))
	}
	if len(defaulted) > 0 {
		return input.Refuse("the file lacks columns that have a default in the table (%s), and lakedrop does not apply defaults: add them to the file", input.QuoteAll(defaulted))
	}
	if len(expected) > 0 {
		return input.Refuse("the file lacks columns (%s), and missing_columns is reject: if a header has been renamed, list both names under the column's from", input.QuoteAll(expected))
	}
	if err := m.judgeRenamedPrivate(optional); err != nil {
		return err
	}
	if len(optional) > 0 && m.merges {
		m.warnings = append(m.warnings, "columns missing from the file, kept in updated rows and left null in new ones: "+input.QuoteAll(optional))
	} else if len(optional) > 0 {
		m.warnings = append(m.warnings, "columns missing from the file, left null: "+input.QuoteAll(optional))
	}
	return nil
}

func (m *match) judgeUnknown(all []string) error {
	var names, overridden []string
	for _, name := range all {
		if m.elsewhere.Find(name) >= 0 {
			overridden = append(overridden, name)
		} else {
			names = append(names, name)
		}
	}
	if len(overridden) > 0 {
		m.warnings = append(m.warnings, fmt.Sprintf("ignored the file's %s: the column of that name is filled by from, from_path or value", input.QuoteAll(overridden)))
	}
	switch {
	case len(names) == 0:
	case m.mode == config.RejectNewColumns:
		return input.Refuse("the file has columns that the table does not (%s), and new_columns is reject", input.QuoteAll(names))
	case m.mode == config.AddNewColumns || m.known.Len() == 0:
		m.warnings = append(m.warnings, "ignored what cannot be added as a column: "+input.QuoteAll(names))
	case m.fixed:
		m.warnings = append(m.warnings, fmt.Sprintf("ignored columns that the table does not have, computes, or hides from this user (%s): to keep them, alter the table in the database", input.QuoteAll(names)))
	default:
		m.warnings = append(m.warnings, fmt.Sprintf("ignored columns that the table does not have (%s): set new_columns to add to keep them", input.QuoteAll(names)))
	}
	return nil
}
