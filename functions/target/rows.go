package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/store"
)

// AppID is the id under which a target knows the rows that a hash stands for.
func AppID(hash string) string { return "lakedrop:" + hash }

// LoadedBefore is the reason of a duplicate. That the rows are still there is not known: another
// engine may have deleted them since.
const LoadedBefore = "the same file was loaded into the table before"

// SettingsChanged is why an attempt is read again whose Setting is not today's.
const SettingsChanged = "the flow's settings for the table have changed"

// Superseded is the entry of an attempt whose files cannot join the table.
func (e Env) Superseded(r *ledger.Record, reason string) ledger.Entry {
	return r.Entry(e.Name, ledger.Superseded, reason+"; the file is read again")
}

// NewLoad starts the part of a record that belongs to a target which loads rows.
func NewLoad(table string, earlier []*ledger.Record) *ledger.Load {
	load := &ledger.Load{Table: table, Mode: ledger.Append, ReadVersion: -1}
	for _, before := range earlier {
		if before.Load != nil && before.Load.Identity != "" {
			load.Identity = before.Load.Identity
		}
	}
	return load
}

// HasRows reports whether an attempt has rows for its table, or had but for the table's knowing them.
func HasRows(r *ledger.Record) bool { return r.Load != nil && r.Verdict.Loaded() && r.Load.AppID != "" }

// Convert reads the rows, and gives the record its verdict and its data files. watch, unless nil, is shown the rows.
// place is called, perhaps twice, once a readable file has its ids. It may still keep the data files from being written.
type Convert func(ctx context.Context, watch func() repeat.Visit, place func(convert.Result)) (convert.Result, error)

// Conversion turns one attempt's input into checked rows and a verdict, for any target that loads rows.
type Conversion struct {
	Env
	Record *ledger.Record
	// Settings are the columns and the rules to read by.
	Settings config.Loading
	// Rehearsal says that nothing may be written.
	Rehearsal bool
	// RecallFeed, unless nil, gives what the target has kept of a change feed.
	RecallFeed func(context.Context) (ledger.Feed, error)
}

// KeepRejects calls read, and stores the rows that it rejects in the work area.
func (g Conversion) KeepRejects(ctx context.Context, read func(rejected func(ledger.RejectedRow) error) error) error {
	r := g.Record
	rejects := g.Ledger.NewRejectWriter(r.Key, func(work store.Folder) (store.Folder, error) { return g.Guarded(ctx, work, r) })
	err := read(func(row ledger.RejectedRow) error { return rejects.Write(ctx, row) })
	if err == nil && r.RowsRejected > 0 {
		r.Rejects, err = rejects.Publish(ctx)
	}
	g.Warn(ctx, "a temporary file remains", rejects.Discard(ctx))
	return err
}

// RemoveRejects deletes what KeepRejects stored, for a record that will not stand.
func (g Conversion) RemoveRejects(ctx context.Context) error {
	if g.Record.Rejects == "" {
		return nil
	}
	return g.Ledger.Rejects().Delete(ctx, g.Record.Rejects, "")
}

// describe gives the settings that an attempt reads its rows by, or only some of them.
func (g Conversion) describe(r *ledger.Record, only string) (job convert.Job, err error) {
	if g.Env, err = g.For(r); err != nil {
		return job, err
	}
	job.Input = convert.Input{Name: r.Source.URL(), Path: r.Source.Key, FileID: string(r.ID), Now: r.Time}
	job.Recipe = convert.Recipe{Format: g.Format, Settings: g.Settings, Decided: g.Decided, HideValues: g.HidesValues()}
	job.Workers, job.Memory = g.Budget()
	if job.PathPattern, err = g.Source.PathPattern(); err == nil && only != "" {
		job.Only = new(convert.RowSet)
		err = job.Only.UnmarshalText([]byte(only))
	}
	return job, err
}

// Job waits until there is memory for the file, and returns its conversion, which has no layout and
// no output yet. Unless it fails, the caller calls release when the conversion is over.
func (g Conversion) Job(ctx context.Context, rejected func(ledger.RejectedRow) error) (job convert.Job, release func(), err error) {
	r := g.Record
	if job, err = g.describe(r, r.Load.Only); err != nil {
		return job, nil, err
	}
	if err := g.findRestart(ctx, &job); err != nil {
		return job, nil, err
	}
	job.Progress = func(read int64) { g.Progress(r.Source, read) }
	job.PartProgress = func(part int, read int64) { g.Progress(r.Parts[part].Source, read) }
	job.Rejects = func(row convert.Reject) error { return rejected(g.Rejected(row)) }
	if job.File, err = g.open(ctx, r.Move); err != nil {
		return job, nil, err
	}
	vouched, err := g.Vouch(ctx, r)
	if err != nil {
		return job, nil, err
	}
	job.Refusal, job.Rows = cmp.Or(r.Flaw, vouched.Refusal), vouched.Rows
	admission, err := g.Enter(ctx, r.Size())
	if err != nil {
		return job, nil, err
	}
	job.File.Folder = admission.Lending(ctx, job.File.Folder)
	job.Outgrow = func() error { return admission.Grow(ctx) }
	return job, admission.Release, nil
}

// Rejected says where in the record's input a row is.
func (g Conversion) Rejected(row convert.Reject) ledger.RejectedRow {
	r := g.Record
	source := r.Source.URL()
	if row.Part != nil {
		source = row.Part.Name
	}
	if row.Member != "" {
		source, row.Reason = source+convert.MemberMark+row.Member, fmt.Sprintf("member %q: %s", row.Member, row.Reason)
	}
	if row.Part != nil {
		row.Reason = "part " + row.Part.Path + ": " + row.Reason
	}
	return ledger.RejectedRow{
		ID: r.ID, Source: source,
		Line: row.Line, Column: row.Column, Value: row.Value, Reason: row.Reason, Raw: row.Raw, Cause: row.Cause,
	}
}

// NothingFound starts the reason of an output that a file has nothing for.
const NothingFound = "it finds nothing in the file"

// findsNothing gives an output its verdict if so.
func (g Conversion) findsNothing(result convert.Result) bool {
	r, sharing := g.Record, g.Format.Sharing
	if g.Strays != nil {
		*g.Strays = result.Strays
	}
	if sharing == nil || r.Load.Only != "" || !result.Absent && (result.Refusal != "" || result.RowsRead > 0 || result.RowsSkipped == 0) {
		return false
	}
	r.Verdict, r.Reason, r.RowsRead, r.RowsRejected, r.RowsSkipped = ledger.Skipped, NothingFound, 0, 0, result.RowsSkipped
	if !sharing.Optional {
		r.Verdict, r.Reason = ledger.Reject, fmt.Sprintf("%s (%s): if a file need not have rows for it, set its optional: true",
			NothingFound, cmp.Or(result.Refusal, "format.lines and skip_when leave no row"))
	}
	return true
}

// Judge turns what was read into the record's verdict. It reports whether the file had rows to
// judge, rather than being refused as a whole.
func (g Conversion) Judge(result convert.Result) (readable bool) {
	r, load := g.Record, g.Record.Load
	r.Hash, r.Warnings = result.Hash, result.Warnings
	for i, hash := range result.PartHashes {
		r.Parts[i].Hash = cmp.Or(hash, r.Parts[i].Hash)
	}
	if g.findsNothing(result) {
		return false
	}
	if result.Refusal != "" {
		r.Verdict, r.Reason, r.RowsRead, r.RowsRejected, r.RowsSkipped = ledger.Reject, result.Refusal, 0, 0, 0
		if result.Question != nil {
			g.Ask(result.Question)
		}
		return false
	}
	g.noteFeed(result)
	r.RowsRead, r.RowsRejected, r.RowsSkipped = result.RowsRead, result.RowsRejected, result.RowsSkipped
	if load.Only == "" {
		load.FileRows = r.RowsRead
	}
	r.Verdict = ledger.Verdict(g.Reject.Threshold, r.RowsRejected, r.RowsRead, load.FileRows)
	r.Reason = g.explain(result.Cause)
	return true
}

// Ask rejects the file with a question, whose settings it puts under the flow's own section.
func (g Conversion) Ask(q *question.Question) {
	if g.Database != nil {
		q = inDatabase(q)
	}
	g.Record.Ask(q)
}

// Asked is the entry of a stored attempt that is asked a question.
func (e Env) Asked(r *ledger.Record, q *question.Question) ledger.Entry {
	if r.Kind == ledger.KindDatabase {
		q = inDatabase(q)
	}
	return r.Asked(e.Name, q)
}

func inDatabase(q *question.Question) *question.Question {
	moved := question.Ask(q.Key, q.Evidence)
	for _, a := range q.Answers {
		a.Settings = slices.Clone(a.Settings)
		for i, s := range a.Settings {
			if key, ofTable := strings.CutPrefix(s.Key, "table."); ofTable {
				a.Settings[i].Key = "database." + key
			}
		}
		moved.Answers = append(moved.Answers, a)
	}
	for _, other := range q.More {
		moved.More = append(moved.More, inDatabase(other))
	}
	return moved
}

// Identify gives the record the id under which the target knows the file's rows.
func (g Conversion) Identify(ctx context.Context, result convert.Result) error {
	r, load := g.Record, g.Record.Load
	if load.AppID != "" {
		return nil
	}
	first, err := g.Origins.FirstName(ctx, r.Move, result.PathValues, g.Rehearsal)
	if err != nil {
		return err
	}
	if first.URL() != r.Source.URL() {
		r.First = &first
	}
	g.fingerprint(result)
	if load.Identity == "" {
		load.Identity = sinceRestart(r, g.duplicateKey(result.PathValues))
	}
	load.AppID = AppID(load.Identity)
	if load.Only != "" {
		load.AppID = AppID(ledger.Digest(load.Identity, string(r.ID), load.Only))
	}
	return nil
}

// duplicateKey hashes what makes two files the same. A name includes the values that its path gives.
func (g Conversion) duplicateKey(pathValues map[string]string) string {
	r := g.Record
	switch mode := g.Settings.Duplicates; mode {
	case config.AnyName:
		return ledger.Digest(string(mode), ledger.Content(r.Hash, pathValues))
	case config.LoadDuplicates:
		return ledger.Digest(string(mode), string(r.FirstName().ID()))
	default:
		return ledger.Digest(string(config.SameName), r.FirstName().URL(), r.Hash)
	}
}

// Withhold notes that the target has the record's id already, so that no row need be written.
func (g Conversion) Withhold() {
	r := g.Record
	r.Load.Withheld = true
	if r.Verdict == ledger.Reject {
		// Today's threshold cannot reject what the target already holds. Apply will say whose load it was.
		r.Verdict = ledger.Partial
	}
}

// NoteRejected keeps which rows a partial file left out, for its replay.
func (g Conversion) NoteRejected(result convert.Result) error {
	if g.Record.Verdict != ledger.Partial && !g.Record.LoadedNoMore() {
		return nil
	}
	rows, err := result.Rejected.MarshalText()
	g.Record.Load.Rejected = string(rows)
	return err
}

func (g Conversion) explain(cause string) string {
	r := g.Record
	count := fmt.Sprintf("%d of %d rows were rejected", r.RowsRejected, r.RowsRead)
	switch {
	case r.RowsRejected == 0:
		return ""
	case r.RowsRead == 1:
		count = "the only row was rejected"
	case r.RowsRejected == r.RowsRead:
		count = fmt.Sprintf("all %d rows were rejected", r.RowsRead)
	case r.RowsRejected == 1:
		count = strings.Replace(count, "were", "was", 1)
	}
	if r.Verdict == ledger.Reject && r.RowsRejected < r.RowsRead {
		count += fmt.Sprintf(", which is above the threshold of %s", g.Reject.Threshold)
	}
	return count + "; " + cause
}
