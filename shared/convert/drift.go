package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file says what becomes of the columns that a file brings, and of those that it lacks.

// askNewColumns is the mode of a flow that has not said, where adding a column is not known to be right.
const askNewColumns config.NewColumns = "ask"

// newColumns gives the mode that holds for this flow and table.
func (j *Job) newColumns() config.NewColumns {
	switch mode := j.Settings.NewColumns; {
	case mode == config.AddNewColumns && j.guardsPrivate():
		return askNewColumns
	case mode == config.AddNewColumns, mode == config.RejectNewColumns, mode == config.RescueNewColumns:
		return mode
	case j.Decided.Has(question.NewColumns):
		return config.IgnoreNewColumns
	case !j.declaresColumns() && (j.Layout == nil || slices.ContainsFunc(j.Layout.Fields, isFirstInferred)):
		return config.AddNewColumns
	}
	return askNewColumns
}

func (j *Job) declaresColumns() bool { return len(j.Settings.Columns)+len(j.Settings.Fields) > 0 }

// isFirstInferred reports whether a table was made with the column, by inference.
func isFirstInferred(f schema.Field) bool { return f.Marks().Inferred && !f.Marks().Added }

// guardsPrivate reports whether a new column could be a private one under another name.
func (j *Job) guardsPrivate() bool {
	private := slices.Collect(maps.Keys(j.remembered()))
	for _, c := range j.Settings.Columns {
		if c.Private() {
			private = append(private, c.Name)
		}
	}
	return slices.ContainsFunc(private, func(name string) bool { return !expr.Names(j.Settings.DeleteWhen, name) })
}

// expects reports whether the flow fills a column from files, so that a header which lacks it is in doubt.
func (j *Job) expects(f schema.Field) bool {
	switch {
	case IsLineage(f.Name):
		return false
	case j.Settings.MissingColumns == config.RejectMissingColumns:
		return j.declares(f) || len(j.Settings.Fields) == 0
	case j.Decided.Has(question.MissingColumns), f.Marks().Added, f.Type.Kind == schema.Void:
		return false
	}
	return j.fills(f)
}

func (j *Job) declares(f schema.Field) bool {
	return schema.Index(j.Settings.Fields, f.Name) >= 0 || !j.Settings.Declared(f.Name).Stored()
}

// fills reports whether a column is the flow's own, since another flow or engine may have given the table others.
// Without marks to tell by, a flow that lists none, or only renames some, has them all.
func (j *Job) fills(f schema.Field) bool {
	lists := j.Settings.SchemaFile != "" || j.Settings.ListsColumns()
	return j.declares(f) || f.Marks().Inferred || !lists && (j.Layout == nil || !slices.ContainsFunc(j.Layout.Fields, isFirstInferred))
}

// setting spells a key of the flow's target.
func (j *Job) setting(key, value string) question.Setting {
	if j.Sink != nil {
		return question.Setting{Key: "database." + key, Value: value}
	}
	return question.Setting{Key: "table." + key, Value: value}
}

// judgeHeader refuses a file, asks or warns, for the columns that its header lacks or has too many.
func (l *load) judgeHeader() error {
	m := l.match
	if !m.named {
		return nil
	}
	var unknown []string
	for index, name := range l.reader.Header() {
		// Whether a column without a name is one at all shows only in its values.
		if m.strays[index] && name != "" {
			unknown = append(unknown, name)
		}
	}
	unknown = m.withoutOverridden(unknown)
	lacking, err := l.judgeAbsent(m.withFresh(unknown), func(i int) bool { return l.plan.Columns[i].Source >= 0 })
	if err != nil || len(lacking) == 0 {
		return cmp.Or(err, l.judgeUnknown(unknown, false))
	}
	asked := l.askMissing(lacking, unknown)
	if l.changes == nil || l.changes.deletes == nil {
		return asked
	}
	l.changes.unlessDeletions = asked
	return l.judgeUnknown(unknown, false)
}

// judgeReport does the same for what only the whole file could tell.
func (l *load) judgeReport(report input.Report, goodRows int64) error {
	if !l.match.named {
		if err := l.judgeKeys(report, goodRows); err != nil {
			return err
		}
	}
	if c := l.changes; c != nil && c.upserts.Load() {
		if l.warnOfMissing(c.missing); c.unlessDeletions != nil {
			return c.unlessDeletions
		}
	}
	if err := l.judgeUnknown(l.match.withoutOverridden(report.Unknown), false); err != nil {
		return err
	}
	return cmp.Or(l.judgeUnknown(report.UnknownNested, true), l.judgeAttributes(report.Attributes))
}

// judgeKeys is judgeHeader for records that name their own columns. A file in which none could be
// read has rejected rows, not missing columns.
func (l *load) judgeKeys(report input.Report, goodRows int64) error {
	m := l.match
	knownSeen, unknown := m.known.Len() == 0, m.withFresh(report.Unknown)
	for i, seen := range report.Seen {
		knownSeen = knownSeen || seen && slices.Contains(m.known.List(), l.plan.Columns[i].Field.Name)
	}
	if !knownSeen && (len(unknown) > 0 || goodRows > 0) {
		return m.refuseUnknown(unknown, false)
	}
	if !slices.Contains(report.Seen, true) {
		return nil
	}
	if _, err := l.judgeAbsent(unknown, func(i int) bool { return report.Seen[i] }); err != nil {
		return err
	}
	return l.judgeRenamed()
}

// judgeAbsent refuses the file or warns, and returns the columns that are to be asked about.
func (l *load) judgeAbsent(brought []string, present func(i int) bool) (lacking []schema.Field, _ error) {
	var required, deciding, defaulted, optional []string
	rejects := l.Settings.MissingColumns == config.RejectMissingColumns
	partitioning := l.partitionNeeds(present)
	for i, target := range l.plan.Columns {
		f := target.Field
		switch worksOnIt := l.Settings.Declared(f.Name).Expr != ""; {
		case target.Ours || present(i) || f.Name == config.RescuedColumn && f.Nullable || isGenerated(f) && !worksOnIt:
		case f.Default() != "" && target.Default == nil && !worksOnIt:
			defaulted = append(defaulted, f.Name)
		case !f.Nullable && target.Default == nil:
			required = append(required, f.Name)
		case partitioning[strings.ToLower(f.Name)], l.needsToDelete(f.Name):
			deciding = append(deciding, f.Name)
		case target.Default != nil && !rejects:
		case (l.match.named || rejects) && l.expects(f):
			lacking = append(lacking, f)
		case l.expects(f):
			l.match.unseen, optional = append(l.match.unseen, f), append(optional, f.Name)
		default:
			optional = append(optional, f.Name)
		}
	}
	if l.narrowed != nil {
		optional = append(optional, l.narrowed.absent...)
	}
	renamed := "if a header has been renamed, list both names under the column's from"
	if len(brought) > 0 {
		renamed = fmt.Sprintf("it has new ones (%s), so %s", input.QuoteAll(brought), renamed)
	}
	switch {
	case len(required) > 0:
		return nil, input.Refuse("the file lacks required columns: %s", input.QuoteAll(required))
	case len(defaulted) > 0:
		return nil, input.Refuse("the file lacks columns (%s) whose default in the table lakedrop cannot work out: add them to the file", input.QuoteAll(defaulted))
	case len(deciding) > 0:
		return nil, input.Refuse("the file lacks columns (%s) that say which rows it replaces or deletes, whatever missing_columns says: %s", input.QuoteAll(deciding), renamed)
	case len(lacking) > 0 && rejects:
		return nil, input.Refuse("the file lacks columns (%s), and missing_columns is reject: %s", input.QuoteAll(namesOf(lacking)), renamed)
	case len(optional) > 0 && l.changes != nil:
		l.changes.missing = optional // Only its rows can show that it has more than deletions.
	default:
		l.warnOfMissing(optional)
	}
	return lacking, nil
}

func (l *load) warnOfMissing(columns []string) {
	if len(columns) > 0 {
		l.match.warn("columns missing from the file, " + l.fateOfMissing() + ": " + input.QuoteAll(columns))
	}
}

// needsToDelete reports whether a file without the column would have its deletions taken for updates. Records
// may leave it out where none deletes, but not while one that could be it under another name is added.
func (l *load) needsToDelete(column string) bool {
	return l.formulas.needs(expr.Inputs(l.Settings.DeleteWhen)...)[strings.ToLower(column)] && (l.match.named || len(l.match.fresh) > 0 && l.Settings.Declared(column).Masked())
}

func (l *load) fateOfMissing() string {
	if l.changes != nil && !slices.ContainsFunc(l.layout.Fields, l.clears) {
		return "kept in updated rows and left null in new ones"
	}
	return "left null"
}

// askMissing settles the file's unknown columns in the same answers.
func (l *load) askMissing(lacking []schema.Field, unknown []string) *question.Question {
	asked := question.Ask(question.MissingColumns, fmt.Sprintf("the file lacks columns (%s)", input.QuoteAll(namesOf(lacking))))
	if brought := l.match.withFresh(unknown); len(brought) > 0 {
		asked.Evidence += fmt.Sprintf(", and has new ones (%s)", input.QuoteAll(brought))
		asked.Answers = append(asked.Answers, l.renaming(lacking, brought))
	}
	gone, warn := "they are to be "+l.fateOfMissing(), l.setting("missing_columns", string(config.WarnOfMissingColumns))
	if len(unknown) == 0 || l.match.mode != askNewColumns {
		asked.Answers = append(asked.Answers, question.Accept(gone+" for this file", question.MissingColumns),
			question.Answer{If: "any file may lack columns", Settings: []question.Setting{warn}})
		return asked
	}
	for _, answer := range l.newColumnAnswers() {
		answer.If, answer.Settings = gone+", and "+strings.Replace(answer.If, "they", "the new ones", 1), append(answer.Settings, warn)
		if answer.Do != "" {
			answer.Do += ", and set " + warn.Key + ": " + warn.Value
		}
		asked.Answers = append(asked.Answers, answer)
	}
	return asked
}

// renaming is the answer that old and new headers fill the same columns.
func (l *load) renaming(lacking []schema.Field, brought []string) question.Answer {
	if len(lacking) != len(brought) || l.hidesValues() {
		return question.Answer{If: "a header has been renamed", Do: "declare its column, with both names under from"}
	}
	var pairs, columns, changes []string
	for i, f := range lacking {
		headers := append(slices.Clone(l.Settings.Declared(f.Name).From), brought[i])
		if len(headers) == 1 {
			headers = []string{f.Name, brought[i]}
		}
		for at, header := range headers {
			headers[at] = yamlText(header)
		}
		from := "from: [" + strings.Join(headers, ", ") + "]"
		column := fmt.Sprintf("{name: %s, type: '%s', %s", yamlText(f.Name), f.Type, from)
		if f.Marks().Inferred {
			column += ", inferred: true"
		}
		pairs, columns = append(pairs, input.Quote(brought[i])+" is the new name of "+input.Quote(f.Name)), append(columns, column+"}")
		changes = append(changes, "declare "+column+"}")
		if l.Settings.Declared(f.Name).Name != "" {
			changes[i] = "give column " + input.Quote(f.Name) + " " + from
		}
	}
	answer := question.Answer{If: strings.Join(pairs, " and ")}
	switch {
	case l.Settings.SchemaFile != "":
		answer.Do = "list the columns under columns in place of schema_file, and " + strings.Join(changes, " and ")
	case l.declaresColumns():
		answer.Do = strings.Join(changes, " and ")
	default:
		answer.Settings = []question.Setting{l.setting("columns", "["+strings.Join(columns, ", ")+"]")}
	}
	return answer
}

// yamlText spells a name as a configuration reads it back, in the quotes by which a flow that hides values finds it.
func yamlText(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

// judgeUnknown is for names that have no column, or if nested no member of one.
func (l *load) judgeUnknown(names []string, nested bool) error {
	m, listed := l.match, input.QuoteAll(names)
	adds := m.mode == config.AddNewColumns
	switch {
	case len(names) == 0:
	case m.mode == config.RejectNewColumns:
		return input.Refuse("the file has columns that the table does not (%s), and new_columns is reject", listed)
	case adds && !nested && !m.surveyed:
		l.learned.bringsColumns, l.learned.spoiled = true, true
	case adds && nested && l.sifted(nested):
	case l.rescues() && l.sifted(nested):
		m.warn("kept in " + config.RescuedColumn + " what the table has no column for: " + listed)
	case m.mode == askNewColumns:
		evidence := fmt.Sprintf("the file has columns that the table does not (%s)", listed)
		if nested {
			evidence = fmt.Sprintf("the file has nested fields that the table does not (%s)", listed)
		}
		if l.guardsPrivate() {
			evidence += ", which could hold what the flow keeps private"
		}
		answers := l.newColumnAnswers()
		if len(m.unseen) > 0 && !nested {
			evidence += fmt.Sprintf(", and no record has %s", input.QuoteAll(namesOf(m.unseen)))
			answers = slices.Insert(answers, 0, l.renaming(m.unseen, names))
		}
		return question.Ask(question.NewColumns, evidence, answers...)
	case m.mode != config.IgnoreNewColumns && (nested || l.Settings.NewColumns != config.AddNewColumns):
		return question.Ask(question.NewColumns, fmt.Sprintf("the file has fields that the table does not, and that lakedrop cannot add (%s)", listed),
			question.Answer{If: "they are to be kept", Do: "give the table a place for them with another engine, or load into a new table"},
			question.Accept("this file may load without them", question.NewColumns),
			question.Answer{If: "no new column or field is ever wanted", Settings: []question.Setting{l.setting("new_columns", string(config.IgnoreNewColumns))}})
	case m.mode != config.IgnoreNewColumns || m.known.Len() == 0:
		m.warn("ignored what cannot be added as a column: " + listed)
	case l.Sink != nil:
		m.warn(fmt.Sprintf("ignored columns that the table does not have, computes, or hides from this user (%s): to keep them, alter the table in the database", listed))
	default:
		m.warn(fmt.Sprintf("ignored columns that the table does not have (%s): set new_columns to add to keep them", listed))
	}
	return nil
}

func (l *load) newColumnAnswers() []question.Answer {
	keep := question.Answer{If: "they are to be kept"}
	switch {
	case l.guardsPrivate():
		keep.Do = "declare each under columns, with a hash_key or store: false if it is private"
	case l.Sink != nil && l.Layout == nil:
		keep.Do = "declare each under columns"
	case l.Sink != nil:
		keep.Do = "add them to the table in the database"
	default:
		keep.Settings = []question.Setting{l.setting("new_columns", string(config.AddNewColumns))}
	}
	return []question.Answer{keep, {If: "they are to be left out", Settings: []question.Setting{l.setting("new_columns", string(config.IgnoreNewColumns))}}}
}
