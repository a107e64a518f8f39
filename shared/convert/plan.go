package convert

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// findColumns matches the file's header, and infers the columns that it brings, if it may bring any.
func (l *load) findColumns(ctx context.Context) (fresh []schema.Field, err error) {
	if err := l.startPass(ctx); err != nil {
		return nil, err
	}
	header := l.reader.Header()
	if err := ask(l.reader.Report().Questions); err != nil && !l.onlyInfers {
		return nil, err
	}
	if l.match, err = l.matchColumns(l.reader, l.known); err != nil {
		return nil, err
	}
	switch needed := l.match.needsSurvey(header); {
	case l.settled:
		l.match.surveyed = l.learned.bringsColumns
		return nil, nil
	case !needed && (!l.learned.bringsColumns || l.match.named && len(l.match.strays) == 0):
		return nil, nil
	}
	defer l.closeReader()
	fresh, err = l.surveyNew(ctx)
	switch report := l.reader.Report(); {
	case report.Again && (err == nil || input.Reason(err) != ""):
		return l.findColumns(ctx)
	case err != nil || l.onlyInfers:
		return fresh, err
	default:
		return fresh, ask(report.Questions, l.match.questions)
	}
}

// prepare settles the layout and where its columns come from, and leaves a reader at the first row.
func (l *load) prepare(ctx context.Context) error {
	fresh, err := l.findColumns(ctx)
	if err == nil && l.reader == nil {
		err = l.startPass(ctx)
	}
	if err != nil {
		return err
	}
	for i := range fresh {
		fresh[i] = marked(fresh[i], l.match.fresh[i], l.Layout != nil)
	}
	l.noteFresh(fresh, l.match.fresh)
	if err := l.planColumns(fresh); err != nil && l.presumes() {
		return errAgain // The flow may need a column or a type that shows only later.
	} else if err != nil {
		return err
	}
	if err := l.planStrays(ctx); err != nil {
		return err
	}
	l.plan.Dialect = l.dialect.Under(l.file.Findings.Spelling).ForFile(l.valueColumns())
	if l.presumes() {
		l.plan.Dialect = l.plan.Dialect.Presuming()
	}
	return l.judgeHeader()
}

// planColumns settles the layout, where its columns come from, and their rules.
func (l *load) planColumns(fresh []schema.Field) (err error) {
	if l.layout, err = l.evolvedLayout(fresh); err != nil {
		return err
	}
	l.layout.FieldIDs = l.layout.FieldIDs || l.Settings.Iceberg
	l.plan, l.formulas = new(input.Plan), l.findFormulas()
	if l.Settings.ByKey() {
		return l.planChanges()
	}
	read, err := l.readLayout(l.asRequired(l.layout))
	if err != nil {
		return err
	}
	l.unstored = read.Fields[len(l.layout.Fields):]
	l.plan.Columns, l.plan.Names = l.match.targets(read.Fields, l.Settings, l.supplied)
	if l.rules, err = l.compileRules(l.layout, read, l.Settings.Columns); err != nil {
		return err
	}
	return l.planShaping(read.Fields)
}

// Check holds a flow's columns and rules against its table and that table's constraints, with the code
// that plans a load, as for a file that has every known column. It reads and writes nothing.
func Check(settings config.Loading, to Output) (err error) {
	l := &load{}
	l.Settings, l.Output = settings, to
	if err := l.followTable(); err != nil {
		return err
	}
	fromPath := map[string]*column.Vector{}
	for _, c := range l.Settings.Columns {
		if c.FromPath != "" {
			fromPath[c.Name] = nil
		}
	}
	if l.supplied, err = l.suppliers(fromPath); err == nil {
		err = l.checkDeclared()
	}
	l.match = &match{known: l.knownColumns(false, l.supplied)}
	if err == nil && l.match.known.Len() > 0 {
		if err = l.planColumns(nil); err == nil {
			_, err = datafile.NewDryRun(l.written(), datafile.Options{})
		}
	}
	if input.Reason(err) != "" {
		return nil // A file is refused, and no flow.
	}
	return err
}
