package convert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/nesting"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// match is how a file's columns meet the table's.
type match struct {
	known *input.Names
	mode  config.NewColumns
	// elsewhere are the columns that the flow does not fill from a header of their name.
	elsewhere *input.Names
	// named is false if each record names its own columns, so that only its end tells what the file has.
	named bool
	// sources gives the place in the header of each column that is filled, by its name in lower case.
	sources map[string]int
	// paths lead on from there, for the columns that lie inside another.
	paths map[string][]string
	// strays are the places in the header that fill no known column.
	strays map[int]bool
	// fresh are the columns that this file brings.
	fresh []input.Found
	// unseen are the columns that the flow fills from files, and that no record has named.
	unseen []schema.Field
	// surveyed means that they have been looked for.
	surveyed  bool
	questions []*question.Question
	warnings  []string
}

// warn says each thing once, however often a file is read.
func (m *match) warn(warning string) {
	if !slices.Contains(m.warnings, warning) {
		m.warnings = append(m.warnings, warning)
	}
}

// matchHeader finds the known columns in a file's header, if it has one.
func matchHeader(reader input.Reader, known *input.Names, mode config.NewColumns) (*match, error) {
	header := reader.Header()
	m := &match{known: known, mode: mode, elsewhere: input.NewNames(nil), named: header != nil, sources: map[string]int{}, paths: map[string][]string{}, strays: map[int]bool{}}
	spelled, finds, ways := map[string]int{}, map[int][]int{}, map[int][]way{}
	for index, name := range header {
		if twin, found := spelled[strings.ToLower(name)]; found && name != "" {
			return nil, refuseTwins(header[twin], name)
		}
		spelled[strings.ToLower(name)] = index
		routes := m.known.Routes(name)
		if len(routes) == 0 && input.Key(name) == "" {
			routes = m.known.Routes(input.Snake(name, index))
		}
		if !slices.ContainsFunc(routes, func(r input.Route) bool { return !r.Loose }) {
			m.strays[index] = true
		}
		for _, r := range routes {
			if r.Loose || len(r.Path) > 0 {
				ways[r.Column] = append(ways[r.Column], way{r, index})
			} else {
				finds[r.Column] = append(finds[r.Column], index)
			}
		}
	}
	for _, column := range slices.Sorted(maps.Keys(finds)) {
		if err := m.choose(known.List()[column], header, finds[column]); err != nil {
			return nil, err
		}
	}
	nested, _ := reader.(input.Nested)
	for _, column := range slices.Sorted(maps.Keys(ways)) {
		if err := m.chooseWay(known.List()[column], header, ways[column], nested); err != nil {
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
			return refuseBoth(a, b, column)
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

// needsSurvey reports whether the header shows columns whose types are still to be inferred.
func (m *match) needsSurvey(header []string) bool {
	isNew := func(index int) bool { return header[index] != "" && m.elsewhere.Find(header[index]) < 0 }
	return m.known.Len() == 0 || m.mode == config.AddNewColumns && slices.ContainsFunc(slices.Collect(maps.Keys(m.strays)), isNew)
}

const noKeys = "no record is a valid JSON object with a key"

// survey uses up a reader to infer the new columns, and returns them as fields.
func (m *match) survey(ctx context.Context, reader input.Reader, decided question.Decided) ([]schema.Field, error) {
	m.surveyed = true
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
		questions, warnings := doubtType(name, found.Inferred, decided)
		m.questions, m.warnings = append(m.questions, questions...), append(m.warnings, warnings...)
	}
	m.questions = append(m.questions, askNulls(m.fresh))
	if err := nesting.Check(fields); err != nil {
		return nil, input.Refuse("%v: send it flatter, or declare the column as a string", err)
	}
	switch {
	case len(taken) == 0 && !m.named:
		return nil, input.Refuse("%s, so there is no column to make a table from: "+
			"look for a comma after each line, and set format.type if the file is not JSON", noKeys)
	case len(taken) == 0:
		return nil, input.Refuse("the file has no column to make a table from")
	case len(taken) > input.MaxColumns:
		return nil, input.Refuse("the file would take the table past the limit of %d columns", input.MaxColumns)
	case m.known.Len() > 0 && len(fields) > 0:
		m.warnings = append(m.warnings, "new columns, added to the table: "+input.QuoteAll(namesOf(fields)))
	}
	return fields, nil
}

// marked gives a new column what its table is to remember of it. added says that the table had others first.
func marked(field schema.Field, found input.Found, added bool) schema.Field {
	found.Marks.Inferred, found.Marks.Added, found.Marks.Sparse = true, added, found.Sparse
	return field.WithMarks(found.Marks)
}

// targets says where each of the table's columns comes from, and indexes those that a file may fill.
func (m *match) targets(fields []schema.Field, table config.Loading, supplied suppliers) ([]input.Target, *input.Names) {
	patterns := map[string]string{}
	for _, c := range table.Columns {
		patterns[strings.ToLower(c.Name)] = c.Format
	}
	targets, names := make([]input.Target, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		key := strings.ToLower(field.Name)
		targets[i] = input.Target{Field: field, Source: -1, Pattern: patterns[key], Ours: supplied.has(key)}
		if source, found := m.sources[key]; found {
			targets[i].Source, targets[i].Path = source, m.paths[key]
		}
		if !targets[i].Ours {
			names[i] = field.Name
		}
	}
	return targets, input.NewNamesFrom(names, otherNames(table)).CutLike(m.known)
}

// withoutOverridden warns of the file's names whose columns are filled in another way, and returns the others.
func (m *match) withoutOverridden(all []string) (names []string) {
	var overridden []string
	for _, name := range all {
		if m.elsewhere.Find(name) >= 0 {
			overridden = append(overridden, name)
		} else {
			names = append(names, name)
		}
	}
	if len(overridden) > 0 {
		m.warn(fmt.Sprintf("ignored the file's %s: the column of that name is filled by from, from_path, value or expr", input.QuoteAll(overridden)))
	}
	return names
}

// withFresh gives the file's names that are unknown, and those that have become new columns.
func (m *match) withFresh(unknown []string) []string {
	all := slices.Clone(unknown)
	for _, found := range m.fresh {
		all = append(all, found.Name)
	}
	return all
}
