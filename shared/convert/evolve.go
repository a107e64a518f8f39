package convert

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/nesting"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// A pass may show that the table's columns need more members, or wider types. The file is then read again with those.

// maxAdded is the most columns and fields that one file may add to a table.
const maxAdded = 1000

// evolution is what a job's passes have found the columns to need.
type evolution struct {
	// members are in the order in which they were found.
	members []json.Newcomer
	widened []schema.Retype
	// tried says that wider types have been looked for, and goodBefore counts the good rows without them.
	tried      bool
	goodBefore int64
}

// evolvedLayout is layoutWith for what the passes so far have found.
func (l *load) evolvedLayout(fresh []schema.Field) (schema.Layout, error) {
	if l.learned == nil || l.settled {
		return l.layoutWith(fresh)
	}
	e, count := &l.learned.evolution, len(fresh)
	for _, f := range fresh {
		count += schema.CountMembers(f.Type)
	}
	for _, n := range e.members {
		count += 1 + schema.CountMembers(n.Type)
	}
	if count > maxAdded && (l.Layout != nil || len(e.members) > 0) {
		return schema.Layout{}, input.Refuse("the file would add over %d columns and fields, which is the limit for one file: "+
			"if their names are data, keep them in a column of type map, or set new_columns to rescue", maxAdded)
	}
	grown, err := l.grown()
	if err != nil {
		return schema.Layout{}, err
	}
	layout, err := l.layoutWith(slices.Concat(fresh, grown))
	if len(e.widened) > 0 {
		layout.Fields = schema.Clone(layout.Fields)
	}
	for _, change := range e.widened {
		if place, found := schema.Locate(layout.Fields, change.Path); found {
			*place.Type = change.To
		}
	}
	return layout, err
}

// grown gives the columns that get new members, with those.
func (l *load) grown() ([]schema.Field, error) {
	members := l.learned.evolution.members
	if len(members) == 0 {
		return nil, nil
	}
	all := l.Settings.Fields
	if l.Layout != nil {
		all = schema.Extended(l.Layout.Fields, all)
	}
	all = schema.Clone(all)
	changed := map[string]bool{}
	for _, n := range members {
		name := input.Snake(n.Name, 0)
		place, found := schema.Locate(all, n.Parent)
		if !found || schema.Find(place.Type.Fields, name) >= 0 {
			return nil, input.Refuse("column %s has the key %s, which cannot be told from its other fields: have it renamed", n.Parent, input.Quote(n.Name))
		}
		place.Type.Fields = append(place.Type.Fields, schema.Field{Name: name, Type: n.Type, Nullable: true})
		changed[place.Column.Name] = true
	}
	all = slices.DeleteFunc(all, func(f schema.Field) bool { return !changed[f.Name] })
	if err := nesting.Check(all); err != nil {
		return nil, input.Refuse("%v: send it flatter, or make the column a string", err)
	}
	return all, nil
}

// findMembers notes the members that a pass has met and the table lacks, if they are to be added.
func (l *load) findMembers(ctx context.Context, report input.Report) (err error) {
	if l.match.mode != config.AddNewColumns {
		return nil
	}
	var found []json.Newcomer
	switch {
	case l.file.statesTypes() && len(report.UnknownNested) > 0:
		found, err = l.typedNewcomers(ctx)
	case len(l.strays.sifters) > 0:
		found, err = json.Newcomers(l.strays.sifters, l.plan, l.file.Findings.Spelling)
	}
	e := &l.learned.evolution
	var questions []*question.Question
	var all []input.Found
	for _, n := range found {
		l.learned.spoiled = true
		if len(e.members) > maxAdded {
			return nil // The next pass refuses the file.
		}
		same := func(other json.Newcomer) bool {
			return other.Parent == n.Parent && input.Key(other.Name) == input.Key(n.Name)
		}
		// Another member of the archive may have it too.
		if i := slices.IndexFunc(e.members, same); i >= 0 {
			e.members[i].Inferred = joinInferred(e.members[i].Inferred, n.Inferred)
		} else {
			e.members = append(e.members, n)
		}
		asked, _ := doubtType(pathOf(n), n.Inferred, l.Decided)
		n.Name = pathOf(n)
		questions, all = append(questions, asked...), append(all, n.Found)
	}
	if err != nil {
		return err
	}
	return ask(questions, []*question.Question{askNulls(all)})
}

func pathOf(n json.Newcomer) string { return n.Parent + "." + input.Snake(n.Name, 0) }

// typedNewcomers takes the new members from a file that states its types.
func (l *load) typedNewcomers(ctx context.Context) (all []json.Newcomer, _ error) {
	for i, c := range l.plan.Columns {
		if c.Source < 0 || i >= len(l.layout.Fields) || !json.HasStruct(c.Field.Type) {
			continue
		}
		found, err := l.reader.Survey(ctx, func(_ string, index int) bool { return index == c.Source })
		if err != nil {
			return nil, err
		}
		for _, n := range lacking(c.Field.Name, c.Field.Type, typeAt(found[0].Type, c.Path)) {
			if input.Key(n.Name) == "" {
				return nil, input.Refuse("column %s has the field %s, which makes no name: have it renamed", n.Parent, input.Quote(n.Name))
			}
			all = append(all, n)
		}
	}
	return all, nil
}

// typeAt follows the path of a column's from. It gives no type if that leads nowhere.
func typeAt(t schema.Type, path []string) schema.Type {
	for _, name := range path {
		i := input.NamesOf(t.Fields).Find(name)
		if i < 0 {
			return schema.Type{}
		}
		t = t.Fields[i].Type
	}
	return t
}

// lacking lists the members of a file's type that a column's has no place for.
func lacking(path string, has, sent schema.Type) (all []json.Newcomer) {
	switch {
	case has.Kind != sent.Kind:
	case has.Kind == schema.Array:
		return lacking(path+".element", *has.Elem, *sent.Elem)
	case has.Kind == schema.Map:
		return lacking(path+".value", *has.Elem, *sent.Elem)
	case has.Kind == schema.Struct:
		names := input.NamesOf(has.Fields)
		for _, member := range sent.Fields {
			if i := names.Find(member.Name); i >= 0 {
				all = append(all, lacking(path+"."+has.Fields[i].Name, has.Fields[i].Type, member.Type)...)
			} else {
				all = append(all, json.Newcomer{Parent: path, Found: input.Found{Name: member.Name, Inferred: value.Inferred{Type: member.Type}}})
			}
		}
	}
	return all
}

// tryWiderTypes follows a whole pass. It asks for another with wider types, and for a third if those have let no more rows in.
func (l *load) tryWiderTypes(rows *tally) error {
	e := &l.learned.evolution
	switch {
	case l.Settings.Types != config.WidenTypes || l.learned.spoiled:
	case e.tried:
		if len(e.widened) > 0 && rows.good <= e.goodBefore {
			e.widened, l.learned.spoiled = nil, true
		}
	case rows.bad > 0:
		e.tried, e.goodBefore = true, rows.good
		for _, choices := range l.widerTypes(rows) {
			for _, change := range choices {
				can := l.suits(change) && !l.datesVersions(change.Path)
				if can && l.CanRetype != nil {
					var err error
					if can, err = l.CanRetype(change); err != nil {
						return err
					}
				}
				if can {
					e.widened, l.learned.spoiled = append(e.widened, change), true
					break
				}
			}
		}
	}
	return nil
}

// widerTypes gives, for each place that could not hold a number, the changes that would let it, the best first.
func (l *load) widerTypes(rows *tally) (all [][]schema.Retype) {
	for _, c := range rows.causes {
		// A number that its file stores as one has met no parser.
		if _, noted := rows.excess[c.column]; !noted && strings.HasPrefix(c.problem, "has more digits than a") {
			rows.excess[c.column] = value.Excess{Whole: 20}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(rows.excess)) {
		place, found := schema.Locate(l.layout.Fields, path)
		if !found {
			continue
		}
		guessed := l.Settings.Declared(place.Column.Name).Inferred || schema.Index(l.Settings.Fields, place.Column.Name) < 0 && place.Column.Marks().Inferred
		var choices []schema.Retype
		for _, t := range rows.excess[path].Wider(*place.Type, guessed) {
			if t.String() != place.Type.String() {
				choices = append(choices, schema.Retype{Path: path, From: *place.Type, To: t})
			}
		}
		if len(choices) > 0 {
			all = append(all, choices)
		}
	}
	return all
}

// alterations gives the changes of type that would let rejected rows in.
func (l *load) alterations(rows *tally) (all []schema.Retype) {
	if rows.bad == 0 || l.Sink != nil {
		return nil
	}
	add := func(change schema.Retype) {
		if !slices.ContainsFunc(all, func(other schema.Retype) bool { return other.Path == change.Path }) {
			all = append(all, change)
		}
	}
	for _, c := range rows.causes {
		if place, found := schema.Locate(l.layout.Fields, c.column); found {
			// Only in UTC is an earlier date's midnight what a later one's will be.
			if t, found := value.Problem(c.problem).Roomier(*place.Type); found && (t.Kind == schema.String || l.Format.Timezone == "UTC") {
				add(schema.Retype{Path: c.column, From: *place.Type, To: t})
			}
			list := schema.Retype{Path: c.column, From: *place.Type, To: schema.Type{Kind: schema.Array, Elem: place.Type, ElemNullable: true}}
			if json.NeedsArray(value.Problem(c.problem)) && l.Layout != nil && !slices.Concat(l.Settings.Keys, l.Settings.Sequence(), l.layout.PartitionBy).Has(c.column) {
				add(list)
			}
		}
	}
	for _, choices := range l.widerTypes(rows) {
		text := schema.Retype{Path: choices[0].Path, From: choices[0].From, To: schema.Type{Kind: schema.String}}
		choices = slices.DeleteFunc(choices, func(change schema.Retype) bool { return l.respellsPartitions(change) || !l.suits(change) })
		switch {
		case len(choices) == 0 && l.suits(text):
			add(text)
		// Under widen, the table has taken those numbers that it can.
		case len(choices) > 0 && l.Settings.Types != config.WidenTypes:
			add(choices[0])
		}
	}
	// What lies in a new array gets another path, which the replay then gives.
	insideList := func(c schema.Retype) bool {
		return slices.ContainsFunc(all, func(outer schema.Retype) bool {
			return outer.To.Kind == schema.Array && strings.HasPrefix(c.Path, outer.Path+".")
		})
	}
	// As a string, 9 would sort above 10.
	return slices.DeleteFunc(slices.Clone(all), func(c schema.Retype) bool {
		return c.To.Kind == schema.String && l.Settings.Sequence().Has(c.Path) || l.datesVersions(c.Path) || insideList(c)
	})
}

func (l *load) respellsPartitions(change schema.Retype) bool {
	return slices.Contains(l.layout.PartitionBy, change.Path) && expr.Spelling(change.From) != expr.Spelling(change.To)
}

// evolved completes a result with what has become of the columns.
func (l *load) evolved(result Result, rows *tally) Result {
	e := l.learned.evolution
	var paths []string
	for _, n := range e.members {
		_, warnings := doubtType(pathOf(n), n.Inferred, l.Decided)
		paths, result.Warnings = append(paths, pathOf(n)), append(result.Warnings, warnings...)
	}
	if len(paths) > 0 {
		result.Warnings = append(result.Warnings, "new fields, added to the table: "+input.QuoteAll(paths))
	}
	result.Layout.Widened, result.Alter = e.widened, l.alterations(rows)
	return result
}
