package target

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Comparison holds one attempt against the files that came before it. Rows are read only when a name
// comes again, so the usual file pays nothing. It is closed afterwards.
type Comparison struct {
	Conversion
	Past Past
	// Layout has the columns that the attempt's rows were read into.
	Layout schema.Layout
	// Written reads the attempt's rows from its data files. If it is nil, its input is read again.
	Written repeat.Way
	// Grow, if set, waits for the memory to read a large file.
	Grow func() error

	own *repeat.File
}

// Close frees what was kept of the attempt's rows.
func (c *Comparison) Close() {
	if c.own != nil {
		c.own.Close()
	}
}

// Overlap says what the attempt has of an earlier file's rows. If those are not to be had, its error is repeat.ErrUnreadable.
func (c *Comparison) Overlap(ctx context.Context, earlier Earlier) (repeat.Overlap, error) {
	return c.compare(ctx, c.rowsOf(earlier))
}

func (c *Comparison) compare(ctx context.Context, earlier *repeat.File) (repeat.Overlap, error) {
	defer earlier.Close()
	if r := c.Record; c.own == nil {
		c.own = &repeat.File{Rows: r.Load.FileRows, Ways: []repeat.Way{c.Written}}
		if c.Written == nil {
			c.own.Ways[0] = func(ctx context.Context, start func() repeat.Visit) error {
				file, err := c.open(ctx, r.Move)
				if err != nil {
					return err
				}
				return c.rereading().readRows(ctx, r, file, r.Load.Only, start)
			}
		}
	}
	return repeat.Compare(ctx, convert.ContentColumns(c.Settings, c.Layout.Fields), earlier, c.own)
}

// fingerprint gives the record its own, and notes which questions about earlier files it is open to.
func (g Conversion) fingerprint(result convert.Result) {
	r, load := g.Record, g.Record.Load
	load.Fingerprint = &ledger.Fingerprint{Name: ledger.NameDigest(r.FirstName().URL())}
	if r.RowsRead > 0 && load.Only == "" {
		supplied := map[string]string{}
		for _, column := range g.Settings.Columns {
			if column.Constant() {
				supplied[column.Name] = column.Value + result.PathValues[column.Name]
			}
		}
		load.Fingerprint.Content = ledger.Digest("content", ledger.Content(result.Content, supplied))
	}
	load.Compared.Duplicates = g.Settings.Duplicates
	if r.Action != "" || r.RowsRead == 0 {
		return
	}
	if !g.Answered(r, question.Duplicates) {
		load.Compared.Open = append(load.Compared.Open, question.Duplicates)
	}
	if r.Given.Resend == config.ResendReplace || r.Given.Resend == "" && !g.Answered(r, question.Resend) {
		load.Compared.Open = append(load.Compared.Open, question.Resend)
	}
}

// IsOpenTo reports whether an attempt may be asked a question about earlier files.
func IsOpenTo(r *ledger.Record, key question.Key) bool {
	return slices.Contains(r.Load.Compared.Open, key)
}

// Copies looks among the files of the attempt's content for one that makes it a duplicate. Failing
// that it returns those under other names. It finds neither if the attempt's own arrival is among them.
func (c *Comparison) Copies(holders iter.Seq2[Earlier, error]) (twin *Earlier, others []Earlier, _ error) {
	r := c.Record
	if r.Action != "" || c.Settings.Duplicates == config.LoadDuplicates || runOf(r) != "" {
		return nil, nil, nil
	}
	// Where equal files are known to be ordinary, their number has no limit.
	const mostSeen = 8
	for e, err := range holders {
		switch {
		case err != nil || e.ID == r.ID:
			return nil, nil, err
		case e.Replaced && e.hasName(r.Load.Fingerprint.Name):
			continue // It is compared with the correction.
		case e.known() && (e.hasName(r.Load.Fingerprint.Name) || c.Settings.Duplicates == config.AnyName):
			return &e, nil, nil
		}
		if others = append(others, e); len(others) == mostSeen {
			break
		}
	}
	return nil, others, nil
}

// BecomeTwin gives the attempt the duplicate key of a file whose bytes differ only in how they are packed, or in a name that does not count.
func (c *Comparison) BecomeTwin(twin *Earlier) {
	load := c.Record.Load
	load.Identity = twin.Loads[0].Load.Identity
	load.AppID = AppID(load.Identity)
}

// AskOfCopy returns nil unless the attempt has to be asked about files of its content under other names.
func (c *Comparison) AskOfCopy(others []Earlier) *question.Question {
	if len(others) == 0 || !IsOpenTo(c.Record, question.Duplicates) {
		return nil
	}
	return question.Ask(question.Duplicates, fmt.Sprintf("it has the same content as %s, which has loaded, so its rows would be in the table twice", others[0]),
		question.Answer{If: "it is a copy", Dismiss: true},
		question.Accept("its rows are new, though they are equal", question.Duplicates),
		question.Set("equal files are always copies", "table.duplicates", string(config.AnyName)),
		question.Set("equal files under different names are always new", "table.duplicates", string(config.SameName)))
}

func once(when string, settings ...question.Setting) question.Answer {
	return question.Answer{If: when, Settings: settings, Once: true}
}

// Repeated is an earlier file that an attempt repeats, or that it cannot be compared with.
type Repeated struct {
	Earlier
	repeat.Overlap
	Unchecked bool
}

// Repeats is what an attempt has of the files of its name.
type Repeats struct {
	Files []Repeated
	// Several says that the name has loaded more than once, and Late that a file which came after the attempt's has.
	Several, Late bool
}

// FindRepeats compares the attempt with the last file that its name had when it came, and with those that have loaded since.
// The note adds a file that had the name last but loaded under another, and those that the resend of an open reject would repeat.
func (c *Comparison) FindRepeats(ctx context.Context, note ledger.Namesakes) (found Repeats, _ error) {
	r := c.Record
	var files []Earlier
	for e, err := range c.OfName(ctx) {
		if err != nil {
			return found, err
		}
		if e.ID == r.ID {
			continue
		}
		came, loaded := e.times()
		files, found.Late = append(files, e), found.Late || came.After(r.Came())
		if !e.Late && !loaded.After(r.Came()) {
			break
		}
	}
	for e, err := range c.holders(ctx, note.Copied, nil, Earlier.known) {
		if err != nil {
			return found, err
		}
		if !e.HasContent(r) && !slices.ContainsFunc(files, func(other Earlier) bool { return other.ID == e.ID }) {
			files = append(files, e)
		}
		break
	}
	recent := len(files)
	files, err := c.withThoseOfRejects(ctx, files, note.Unmended)
	if err != nil {
		return found, err
	}
	var compared []ledger.Sketched
	for i, e := range files {
		// Under duplicates: load, the same content again is what the flow expects.
		if c.Settings.Duplicates == config.LoadDuplicates && e.HasContent(r) {
			continue
		}
		rows := c.rowsOf(e)
		o, err := c.compare(ctx, rows)
		if err == nil && e.known() {
			compared = append(compared, ledger.Sketched{ID: e.ID, Rows: rows.Sketch.Rows, Keys: rows.Sketch.Keys})
		}
		unchecked := errors.Is(err, repeat.ErrUnreadable)
		if err != nil && !unchecked {
			return found, err
		}
		if unchecked && i >= recent || !unchecked && !o.RepeatsRows() && o.Column == "" {
			continue
		}
		if found.Several, err = c.hasSeveral(ctx); err != nil {
			return found, err
		}
		// A sender whose files have loaded side by side has shown that it numbers each afresh.
		if !o.Numbering || o.RepeatsRows() || !found.Several {
			found.Files = append(found.Files, Repeated{e, o, unchecked})
		}
	}
	err = c.findCorrected(ctx, &found, compared)
	return found, err
}

// hasSeveral reports whether more than one other file of the attempt's name stands.
func (c *Comparison) hasSeveral(ctx context.Context) (bool, error) {
	n := 0
	for e, err := range c.OfName(ctx) {
		if e.ID != c.Record.ID {
			n++
		}
		if err != nil || n > 1 {
			return n > 1, err
		}
	}
	return false, nil
}

// NoteLate is for an attempt that is not compared. If it is a replay, it may be older than the last file of its name.
func (c *Comparison) NoteLate(ctx context.Context) error {
	if r := c.Record; r.Replay {
		for e, err := range c.OfName(ctx) {
			came, _ := e.times()
			r.Load.Compared.Late = e.Late || came.After(r.Came())
			return err
		}
	}
	return nil
}

// Evidence completes "it …".
func (f Repeated) Evidence() string {
	switch {
	case f.Unchecked:
		return fmt.Sprintf("may repeat rows of %s, which had this name and has loaded, and can no longer be read for a comparison", f.Earlier)
	case f.Shared > 0:
		return fmt.Sprintf("repeats %d of the %s of %s, which had this name and has loaded", f.Shared, Count(f.Overlap.Earlier, "row"), f.Earlier)
	default:
		return fmt.Sprintf("repeats most values in column %s of %s, which had this name and has loaded", f.Column, f.Earlier)
	}
}

// AskOfResend returns the question that repeats raise, if any. Under replay --resend replace it sets the file to replace instead.
func (c *Comparison) AskOfResend(ctx context.Context, found Repeats) (*question.Question, error) {
	r := c.Record
	r.Load.Compared.Late = r.Load.Compared.Late || found.Late
	replaces := r.Given.Resend == config.ResendReplace
	add := once("its rows are new all the same", question.Setting{Key: "table.resend", Value: string(config.ResendAdd)})
	dismiss := question.Answer{If: "the table is right without it", Dismiss: true}
	if len(found.Files) == 0 {
		if !replaces {
			return nil, nil
		}
		return question.Ask(question.Resend, "it repeats no file of its name that is in the table, so there is none for it to replace", add, dismiss), nil
	}
	first := found.Files[0]
	evidence, answers := "it "+first.Evidence(), []question.Answer{}
	var others []Earlier
	for _, f := range found.Files[1:] {
		others = append(others, f.Earlier)
	}
	switch {
	case len(others) > 0:
		evidence += ", and also " + spellAll(others)
	case first.known() && r.Load.Only == "":
		obstacle, err := c.Past.Irreplaceable(ctx, first.Earlier)
		if err != nil {
			return nil, err
		}
		if obstacle != "" {
			answers = append(answers, question.Answer{If: "it corrects that file", Do: obstacle + ", and then replay this file with --resend add"})
			break
		}
		came, _ := first.times()
		newer, named := came.After(r.Came()), r.Load.Repeats == first.ID
		r.Load.Repeats = first.ID
		if newer {
			evidence += ", and which came after this one"
		}
		// An answer that was given about another file does not take out a newer correction.
		if replaces && (named || !newer) {
			r.Load.Replaces = first.ID
			return c.askOfShrinking(first.Earlier), nil
		}
		answers = c.waysToReplace(first.Earlier, found.Several || newer)
	}
	answers = append(answers, add)
	if c.Source != nil {
		answers = append(answers, question.Set("files of one name always bring new rows", "table.resend", string(config.ResendAdd)))
	}
	if first.Shared > 0 && first.Shared < first.Later {
		answers = append(answers, question.Answer{If: "only its other rows are new", Do: "have those sent alone", Dismiss: true})
	}
	return question.Ask(question.Resend, evidence, append(answers, dismiss)...), nil
}

func (c *Comparison) waysToReplace(earlier Earlier, onlyOnce bool) []question.Answer {
	replace := once("it corrects that file, and all of that file's rows are to go", question.Setting{Key: "table.resend", Value: string(config.ResendReplace)})
	if c.askOfShrinking(earlier) != nil {
		replace.If += ", though it has under half as many"
		replace.Settings = append(replace.Settings, question.Accept("", question.MaxShrink).Settings...)
		return []question.Answer{replace}
	}
	// The flow's setting would remove every file of the name, and would reject one with a bad row.
	if onlyOnce || c.Table == nil || c.Source == nil || c.Record.RowsRejected > 0 {
		return []question.Answer{replace}
	}
	return []question.Answer{replace, question.Set("each file always takes the place of the last one of its name", "table.resend", string(config.ResendReplace))}
}

func (c *Comparison) askOfShrinking(earlier Earlier) *question.Question {
	r := c.Record
	var replaced int64
	for _, load := range earlier.Loads {
		replaced += load.RowsRead - load.RowsRejected
	}
	rows := r.RowsRead - r.RowsRejected
	if !Shrinks(rows, replaced) || c.Answered(r, question.MaxShrink) {
		return nil
	}
	return AskOfShrinking(fmt.Sprintf("it has %s, and would replace the %d of %s", Count(rows, "row"), replaced, earlier))
}

// LeastGuarded is the number of rows from which a table or a partition is guarded against shrinking.
const LeastGuarded = 20

// Shrinks reports whether so many rows are too few to replace those without a question.
func Shrinks(rows, replaced int64) bool { return replaced >= LeastGuarded && 2*rows < replaced }

// AskOfShrinking returns the question about a file with too few rows.
func AskOfShrinking(evidence string, more ...question.Answer) *question.Question {
	return question.Ask(question.MaxShrink, evidence, append([]question.Answer{
		{If: "it is incomplete", Do: "have all of it sent again", Dismiss: true},
		question.Accept("it is whole, and the other rows are to go", question.MaxShrink),
	}, more...)...)
}

// Count spells a number of things.
func Count[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
