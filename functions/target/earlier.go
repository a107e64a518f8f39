package target

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Earlier is a file that has loaded, and is not undone.
type Earlier struct {
	// ID is only the start of one if the flow has no record of the file.
	ID ledger.ID
	// Records are all its attempts, and Loads those whose rows stand.
	Records, Loads []*ledger.Record
	// Late says that the file of its name before it may have come later.
	Late bool
	// Replaced says that a correction stands in its place. It then has no Loads.
	Replaced bool
	// Back says that it is undone, and another engine has brought its rows back. It has no Loads either.
	Back bool
}

// Past is what a table knows of the files that it has loaded.
type Past interface {
	// Holders yields the files under a digest of a fingerprint, the last to load first.
	Holders(ctx context.Context, digest string) iter.Seq2[Earlier, error]
	// Loads picks those of an arrival's attempts whose rows stand.
	Loads(ctx context.Context, records []*ledger.Record) ([]*ledger.Record, error)
	// Printed reports whether Holders is sure to know all files, because no earlier release has loaded any.
	Printed() bool
	// Ways gives the places to read a file's rows from, of which its own bytes are one.
	Ways(file Earlier, bytes repeat.Way) []repeat.Way
	// Irreplaceable says why the file's rows cannot be taken out, or gives "".
	Irreplaceable(ctx context.Context, file Earlier) (string, error)
}

// Loads picks from an arrival's attempts those that stand. A reload takes the place of those before it.
func Loads(records []*ledger.Record, stands func(*ledger.Record) (bool, error)) (loads []*ledger.Record, _ error) {
	for _, r := range records {
		if r.Load == nil || !r.Verdict.Loaded() || r.Load.AppID == "" {
			continue
		}
		held, err := stands(r)
		if err != nil {
			return nil, err
		}
		if held && r.Action == ledger.Reload {
			loads = nil
		}
		if held {
			loads = append(loads, r)
		}
	}
	return loads, nil
}

func (e Earlier) known() bool { return len(e.Loads) > 0 }

// times gives when the file was first read, and when its last rows were. Both are zero if that is not known.
func (e Earlier) times() (came, loaded time.Time) {
	if !e.known() {
		return came, loaded
	}
	return e.Records[0].Time, e.Loads[len(e.Loads)-1].Time
}

// String names the file in a message.
func (e Earlier) String() string {
	if len(e.Records) == 0 {
		return "a file whose id starts with " + string(e.ID)
	}
	return path.Base(e.Records[0].Source.Key) + " (" + string(e.ID) + ")"
}

func (e Earlier) hasName(digest string) bool {
	return slices.ContainsFunc(e.Records, func(r *ledger.Record) bool { return ledger.NameDigest(r.FirstName().URL()) == digest })
}

// HasContent reports whether the file had the content of an attempt's.
func (e Earlier) HasContent(r *ledger.Record) bool {
	return slices.ContainsFunc(e.Loads, func(load *ledger.Record) bool {
		return load.Hash == r.Hash || load.Load.Fingerprint != nil && load.Load.Fingerprint.Content == r.Load.Fingerprint.Content
	})
}

// OfName yields the files of the attempt's name that stand, the last to load first.
func (c *Comparison) OfName(ctx context.Context) iter.Seq2[Earlier, error] {
	name := ledger.NameDigest(c.Record.FirstName().URL())
	return c.holders(ctx, name, []string{name}, func(e Earlier) bool { return !e.Replaced })
}

// OfContent yields those of its content.
func (c *Comparison) OfContent(ctx context.Context, result convert.Result) iter.Seq2[Earlier, error] {
	return c.holders(ctx, c.Record.Load.Fingerprint.Content, []string{result.Hash, result.Content}, func(e Earlier) bool {
		if !e.known() || e.Loads[0].Load.Fingerprint != nil {
			return true
		}
		pattern, _ := c.Source.PathPattern() // The file has been read with it.
		values, _, _ := convert.PathValues(e.Loads[0].Source.Key, pattern, c.Format, c.Settings.Columns)
		return maps.Equal(values, result.PathValues)
	})
}

// holders goes on with the files of earlier releases, which are known by other digests.
func (c *Comparison) holders(ctx context.Context, digest string, unprinted []string, fits func(Earlier) bool) iter.Seq2[Earlier, error] {
	return func(yield func(Earlier, error) bool) {
		if digest == "" {
			return
		}
		seen := map[ledger.ID]bool{}
		for e, err := range c.Past.Holders(ctx, digest) {
			if err == nil && (seen[e.ID] || !fits(e)) {
				continue
			}
			seen[e.ID] = true
			if !yield(e, err) || err != nil {
				return
			}
		}
		if c.Past.Printed() {
			return
		}
		index, err := c.Ledger.Unprinted(ctx, !c.Rehearsal)
		if err != nil {
			yield(Earlier{}, err)
			return
		}
		for _, digest := range unprinted {
			for _, id := range index.Under(digest) {
				if seen[id] {
					continue
				}
				e, err := c.recall(ctx, id)
				seen[id] = true
				if (err != nil || e.known() && fits(e)) && (!yield(e, err) || err != nil) {
					return
				}
			}
		}
	}
}

func (c *Comparison) recall(ctx context.Context, id ledger.ID) (e Earlier, err error) {
	if e.Records, err = c.Ledger.Records(ctx, id); err == nil {
		e.ID = id
		e.Loads, err = c.Past.Loads(ctx, e.Records)
	}
	return e, err
}

// copies yields the places at which an arrival's bytes may lie. The archive comes twice, as the file may be on its way there.
func (e Env) copies(ctx context.Context, records []*ledger.Record) iter.Seq2[ledger.File, error] {
	return func(yield func(ledger.File, error) bool) {
		archived := func(folders func(*ledger.Record) []ledger.Outcome) bool {
			for _, r := range slices.Backward(records) {
				if r.Archive == "" {
					continue
				}
				archive, err := e.Stores.Folder(ctx, e.Origins.Locate(ctx, r.Archive))
				for _, outcome := range folders(r) {
					file := ledger.File{Folder: archive.URL("")}
					if err == nil {
						file.Object, err = archive.Stat(ctx, string(outcome)+"/"+r.ArchiveName)
					}
					if (err != nil || file.Size == r.Source.Size) && !yield(file, err) {
						return false
					}
					err = nil
				}
			}
			return true
		}
		if len(records) == 0 || !archived(func(r *ledger.Record) []ledger.Outcome { return []ledger.Outcome{r.Verdict} }) {
			return
		}
		source := records[0].Source
		source.Folder = e.Origins.Locate(ctx, source.Folder)
		if !yield(source, nil) {
			return
		}
		kept, err := e.Ledger.KeptCopy(ctx, records[0].ID)
		if (kept != nil || err != nil) && !yield(*cmp.Or(kept, &source), err) {
			return
		}
		archived(func(*ledger.Record) []ledger.Outcome {
			return []ledger.Outcome{ledger.Processed, ledger.Partial, ledger.Reject}
		})
	}
}

// readCopy calls read with each copy of an arrival, until one is there to its end.
func (e Env) readCopy(ctx context.Context, records []*ledger.Record, read func(convert.File) error) error {
	if e.Whole != nil && len(records) > 0 {
		whole, err := e.Whole.Ledger.Records(ctx, records[0].ID)
		if err != nil {
			return err
		}
		return e.Whole.readCopy(ctx, whole, read)
	}
	if slices.ContainsFunc(records, func(r *ledger.Record) bool { return r.IsDelivery() }) {
		return e.readParts(ctx, records, read)
	}
	for file, err := range e.copies(ctx, records) {
		if err == nil {
			var opened convert.File
			if opened, err = Input(ctx, e.Stores, file); err == nil {
				err = read(opened)
			}
		}
		if errors.Is(err, repeat.ErrUnreadable) || !repeat.Unreadable(err) {
			return err
		}
	}
	return repeat.ErrUnreadable
}

// rereading reads files into a layout for comparing, by the settings of a conversion.
type rereading struct {
	Conversion
	Layout schema.Layout
	// Grow, if set, waits for the memory to read a large file.
	Grow func() error
}

func (c *Comparison) rereading() rereading { return rereading{c.Conversion, c.Layout, c.Grow} }

// bytesOf reads an arrival from its own bytes, as its attempt r did, and into today's columns.
func (c rereading) bytesOf(r *ledger.Record, records []*ledger.Record) repeat.Way {
	return func(ctx context.Context, start func() repeat.Visit) error {
		return c.readCopy(ctx, records, func(file convert.File) error { return c.readRows(ctx, r, file, "", start) })
	}
}

func (c rereading) readRows(ctx context.Context, r *ledger.Record, file convert.File, only string, start func() repeat.Visit) error {
	job, err := c.describe(r, only)
	if err == nil && file.Object.Size > convert.SmallFile && c.Grow != nil {
		err = c.Grow()
	}
	if err != nil {
		return err
	}
	job.File, job.Watch, job.Outgrow, job.Layout = file, start, c.Grow, new(c.Layout)
	job.Settings.NewColumns, job.Settings.MissingColumns = config.IgnoreNewColumns, config.WarnOfMissingColumns
	job.Decided = job.Decided.With(question.NewColumns, question.MissingColumns)
	job.CanRetype = func(schema.Retype) (bool, error) { return false, nil }
	job.Extend = func(added []schema.Field) (schema.Layout, error) {
		layout := c.Layout
		layout.Fields = schema.Extended(layout.Fields, added)
		return layout, nil
	}
	for {
		result, err := convert.Run(ctx, job)
		_, misfit := errors.AsType[*config.Error](err)
		switch {
		case result.Question != nil && !job.Decided.Has(result.Question.Key):
			// It is only to be recognised, and never loaded.
			job.Decided = job.Decided.With(result.Question.Key)
		case misfit || result.Refusal != "" || err == nil && result.RowsRejected == result.RowsRead && result.RowsRead > 0:
			return repeat.ErrUnreadable
		default:
			return err
		}
	}
}

// rowsOf gives an earlier file for comparing.
func (c *Comparison) rowsOf(e Earlier) *repeat.File {
	if !e.known() {
		return &repeat.File{Ways: c.Past.Ways(e, func(context.Context, func() repeat.Visit) error { return repeat.ErrUnreadable })}
	}
	last := e.Loads[len(e.Loads)-1]
	return &repeat.File{Rows: last.Load.FileRows, Ways: c.Past.Ways(e, c.rereading().bytesOf(last, e.Records))}
}

func spellAll(files []Earlier) string {
	const shown = 3
	var names []string
	for _, e := range files[:min(len(files), shown)] {
		names = append(names, e.String())
	}
	if len(files) > shown {
		names = append(names, Count(len(files)-shown, "other file"))
	}
	return strings.Join(names, " and ")
}
