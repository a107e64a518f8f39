package convert

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// defaultMemory leaves a process of 256 MB room for everything else. A third is the workers'.
	defaultMemory = 192 << 20
	// A worker holds about workerCost times its chunk, as text, values and pages.
	workerCost = 8
	// maxWorkers is more than one stream of input can keep busy.
	maxWorkers = 16
	// A chunk of very short records is bounded by its rows, and by the cells that they become.
	chunkRows, chunkCells = 1 << 16, 1 << 20
	// shapedRows bounds what expressions, whose texts have a limit for each row, can make of one chunk.
	shapedRows  = 1 << 13
	cleanUpTime = 5 * time.Second
)

// Run converts a file. Bad data is never an error, but rejected rows or a Refusal; an error is a
// failure of ours, the store or the configuration, and leaves no file behind.
func Run(ctx context.Context, job Job) (Result, error) {
	switch isDelivery := job.File.Parts != nil; {
	case isDelivery && job.Refusal != "":
		return Result{Refusal: job.Refusal}, nil
	case isDelivery:
		return runParts(ctx, job)
	}
	l := loadOf(job)
	l.opening = l.openingToTry()
	return l.runToVerdict(ctx)
}

func loadOf(job Job) *load {
	l := newLoad(job.Recipe, newInputFile(job.File, job.Name, job.Format))
	l.Job = job
	l.Workers, l.Memory = min(cmp.Or(job.Workers, runtime.GOMAXPROCS(0)), maxWorkers), cmp.Or(job.Memory, defaultMemory)
	l.file.Workers, l.file.Progress, l.file.Outgrow = l.Workers, job.Progress, job.Outgrow
	return l
}

func (l *load) runToVerdict(ctx context.Context) (Result, error) {
	defer l.file.Close()
	defer l.closeReader()

	if l.hidesValues() {
		l.Rejects = withoutValues(l.Rejects)
	}

	result, err := l.runFromOpening(ctx)
	if err == nil {
		return result, nil
	}
	result, err = l.file.verdict(ctx, err)
	result.Hash, result.PathValues = l.file.Hash(), l.pathValues
	if result.Question == nil {
		return l.hide(result), err
	}
	result.Question = result.Question.Reworded(l.hideText)
	result.Refusal = result.Question.Error()
	return result, err
}

// hideText gives a part of a question as the flow may keep it.
func (l *load) hideText(text string) string { return l.hide(Result{Refusal: text}).Refusal }

// load is one Run.
type load struct {
	Job
	file     inputFile
	learned  *learned
	known    *input.Names
	reader   input.Reader
	match    *match
	layout   schema.Layout
	plan     *input.Plan
	rules    rowRules
	formulas formulas
	shaping  shaping
	// unstored are the columns that are read after the layout's, and not written.
	unstored []schema.Field
	supplied suppliers
	strays   strays
	// lacking has, by a member's number, the columns that it leaves to a sink's defaults.
	lacking map[int][]string
	// opening is nil unless the file is being tried with the types that it shows. hollow has each new column's value.Inferred.Hollow.
	opening *input.Opening
	hollow  map[string][]bool
	// valueless are the new columns in which the file has no value, and fitDouble is as in a PartResult.
	valueless []string
	fitDouble map[string]schema.Type
	// memberNames are no more private than the file's own.
	memberNames []string
	// changes is nil unless the rows are staged for a merge.
	changes    *changes
	pathValues map[string]string
	dialect    *value.Dialect
	// settled marks a member whose table has got its new columns from all members together.
	settled bool
	// narrowed is nil unless the member is read without the columns that only others have.
	narrowed *narrowing
	// onlyInfers marks a load that gives types whatever the file would be asked.
	onlyInfers bool
	// firstID is added to the ID of a member's rows, and rowsRead counts a pass's, whatever Only says.
	firstID  int64
	rowsRead atomic.Int64
}

func (l *load) closeReader() {
	if l.reader != nil {
		l.reader.Close()
		l.reader = nil
	}
}

// startPass opens the file from its start. Every pass looks for the same columns, and so finds the same header.
func (l *load) startPass(ctx context.Context) error {
	l.closeReader()
	reader, err := l.file.open(ctx, l.known)
	if err == nil {
		l.reader = reader
		l.followHeaderless()
	}
	return err
}

func (l *load) run(ctx context.Context) (Result, error) {
	if err := l.prepareJob(); err != nil {
		return Result{}, err
	}
	if l.Refusal != "" {
		return Result{}, input.Refuse("%s", l.Refusal)
	}
	if err := l.file.look(ctx, l.Name); err != nil {
		return Result{}, err
	}
	if err := l.checkShared(); err != nil {
		return Result{}, err
	}
	if err := l.leaveToDefaults(ctx); err != nil {
		return Result{}, err
	}
	if l.file.archive != unpack.Other {
		return l.runArchive(ctx)
	}
	if err := l.prepare(ctx); err != nil {
		return Result{}, err
	}
	if result, err := l.tryCopying(ctx); !errors.Is(err, errRewrite) {
		return result, err
	}
	decoder, err := l.reader.NewDecoder(l.plan)
	if err != nil {
		return Result{}, err
	}
	return l.write(ctx, func(writer *datafile.Writer, rows *tally) error {
		if _, byRanges := l.reader.(input.Verbatim); !byRanges || l.file.Hash() != "" {
			return l.convertRows(ctx, decoder, writer, rows)
		}
		return l.decodeAndCopy(ctx, nil, func(ctx context.Context) error { return l.convertRows(ctx, decoder, writer, rows) })
	})
}

// prepareJob settles all that needs no look at the file's content.
func (l *load) prepareJob() (err error) {
	l.dialect, err = value.NewDialect(l.Format.Values())
	if err := cmp.Or(err, l.followTable(), l.checkDeclared()); err != nil {
		return err
	}
	fromPath, err := pathConstants(l.Path, l.PathPattern, l.Format, l.Settings.Columns)
	if err != nil {
		return err
	}
	if l.supplied, err = l.suppliers(fromPath); err != nil {
		return err
	}
	l.known = l.knownColumns(l.file.byPosition(), l.supplied)
	l.pathValues, err = l.writtenPathValues()
	return cmp.Or(err, l.prepareFeed())
}

// write makes new data files of the good rows that convert finds.
func (l *load) write(ctx context.Context, convert func(*datafile.Writer, *tally) error) (_ Result, err error) {
	writer, err := l.newWriter(ctx, l.Out)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = afterCleanUp(err, writer.Abort()) }()
	var held heldRejects
	rows := l.newTally(nil)
	if l.Rejects != nil {
		rows.report = held.add
	}
	if err := convert(writer, rows); err != nil {
		return Result{}, err
	}
	if err := l.checkPass(rows); err != nil {
		return Result{}, err
	}
	if err := held.release(l.Rejects); err != nil {
		return Result{}, err
	}
	if l.file.Hash() == "" {
		if err := l.file.CopyTo(ctx, io.Discard); err != nil {
			return Result{}, err
		}
	}
	result := l.result(rows)
	result.Planned = writer.Planned()
	if l.Keep == nil || l.Keep(result) {
		result.Files, err = writer.Publish()
	}
	return result, asRefusal(err)
}

// checkPass follows the last row of a file, or of all its members.
func (l *load) checkPass(rows *tally) error {
	if err := l.tryWiderTypes(rows); err != nil {
		return err
	}
	if l.learned.spoiled {
		return errAgain
	}
	return rows.checkCount(l.Rows)
}

// afterCleanUp lets a failed clean-up outweigh a refusal or another pass, which promise that no file remains.
func afterCleanUp(err, cleanUp error) error {
	if cleanUp != nil && (input.Reason(err) != "" || errors.Is(err, errAgain)) {
		return cleanUp
	}
	return errors.Join(err, cleanUp)
}

func (l *load) newWriter(ctx context.Context, out *store.Folder) (*datafile.Writer, error) {
	options := datafile.Options{Workers: l.Workers, Memory: l.Memory / 3 * 2}
	if out == nil {
		return datafile.NewDryRun(l.written(), options)
	}
	return datafile.New(ctx, *out, l.written(), options)
}

func asRefusal(err error) error {
	if errors.Is(err, datafile.ErrTooManyPartitions) {
		return input.Refuse("%v", err)
	}
	return err
}

// convertRows takes every chunk through a worker. first is the first worker's decoder.
func (l *load) convertRows(ctx context.Context, first input.Decoder, writer *datafile.Writer, rows *tally) error {
	leaves := column.CountLeaves(l.layout.Fields)
	if l.narrowed != nil {
		leaves = len(l.narrowed.part.Batch.Leaves)
	}
	// A very wide table gets smaller chunks, and not just one worker.
	roomForTwo := max(int(l.Memory/3)/(input.Slots(2)*workerCost), datafile.LeastChunk)
	size := input.Size{Bytes: cmp.Or(l.chunkSize, min(datafile.ChunkSize(l.layout), roomForTwo)), Rows: min(chunkRows, chunkCells/max(leaves, 1)+1)}
	if len(l.shaping.steps) > 0 {
		size.Rows = min(size.Rows, shapedRows)
	}
	workers := l.Workers
	if l.usesNetwork() {
		// One more keeps the cores busy while another waits. Without such waits it does harm: the system
		// takes the core from a worker in mid-chunk, and the others then wait for that chunk.
		workers++
	}
	for workers > 1 && input.Slots(workers)*workerCost*size.Bytes > int(l.Memory/3) {
		workers--
	}
	next := func(c *input.Chunk) error { return l.reader.Next(c, size) }
	l.rowsRead.Store(0)
	err := input.Each(ctx, workers, next, func() (_ input.Worker, err error) {
		w := &worker{load: l, decoder: first, writer: writer, part: writer.NewPart(), tally: rows, sifter: l.newSifter()}
		w.setUp()
		if l.sends() {
			w.sent = l.Sink.NewPart(w.part.Batch)
		}
		if first == nil {
			w.decoder, err = l.reader.NewDecoder(l.plan)
		}
		first = nil
		return input.Worker{Work: w.convert, InOrder: w.deliver}, err
	})
	rows.all += l.rowsRead.Load()
	if err != nil {
		return asRefusal(err)
	}
	report := l.reader.Report()
	if report.Again || l.presumes() && len(report.Unknown) > 0 {
		l.learned.spoiled = true
		return nil
	}
	l.learned.noteFeed(report.Feed)
	if err := l.file.CheckTrailer(l.rowsRead.Load()); err != nil {
		return err
	}
	return l.judgeRows(ctx, report, rows)
}

func (l *load) usesNetwork() bool {
	return l.sends() || l.file.Folder.Location().Scheme != store.Disk || l.Out != nil && l.Out.Location().Scheme != store.Disk
}

// judgeRows refuses a file, asks or warns, for what only all its rows can show.
func (l *load) judgeRows(ctx context.Context, report input.Report, rows *tally) error {
	spelling := l.file.Findings.Spelling
	spelling.Complete()
	if spelling.Misread() {
		l.learned.spoiled = true
		return nil
	}
	verdict := l.plan.Dialect.Verdict()
	if verdict.Refusal != "" {
		return input.Refuse("%s", verdict.Refusal)
	}
	err := l.judgeReport(report, rows.good)
	if asked := input.Asked(err); err == nil || asked != nil {
		err = ask(report.Questions, verdict.Questions, []*question.Question{asked})
	}
	if err == nil {
		err = l.findMembers(ctx, report)
	}
	if err != nil || l.learned.spoiled {
		return err
	}
	l.plan.Dialect.Excesses(rows.excess)
	rows.warnings = slices.Concat(report.Warnings, verdict.Warnings, l.match.warnings)
	return l.describeChanges(report, rows)
}

func (l *load) result(rows *tally) Result {
	warnings := slices.Concat(rows.warnings, rows.unstored())
	if l.Sink == nil {
		warnings = append(warnings, EngineWarnings(l.Layout, l.layout)...)
	}
	return l.hide(l.evolved(Result{
		Layout: l.withPrivacy(l.layout), Changes: rows.changes, PathValues: l.pathValues, Hash: l.file.Hash(), Content: l.file.ContentHash(),
		Warnings: warnings, Feed: l.learned.feed,
		RowsRead: rows.good + rows.bad, RowsRejected: rows.bad, RowsSkipped: rows.skipped, Rejected: rows.rejected, Cause: rows.commonest(), causes: rows.topCauses(),
		Strays: rows.strays,
	}, rows))
}
