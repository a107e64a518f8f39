package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// Namesakes returns the note of the attempt's name, with what was noted before its source was moved.
func (e Env) Namesakes(ctx context.Context, r *ledger.Record) (ledger.Namesakes, error) {
	note, err := e.Ledger.Cache().Namesakes(ctx, r.Source.URL())
	if err != nil || e.Source == nil {
		return note, err
	}
	_, earlier, err := e.Origins.SourcePaths(ctx)
	for _, folder := range earlier {
		was, readErr := e.Ledger.Namesakes(ctx, ledger.File{Folder: folder, Object: r.Source.Object}.URL())
		note.Unmended, err = append(was.Unmended, note.Unmended...), errors.Join(err, readErr)
	}
	return note, err
}

// mostCompared is how many of a name's open rejects each later file is compared with.
const mostCompared = 4

// withThoseOfRejects adds the files that an attempt repeats if it is an open reject sent again, after other files
// of its name: the reject itself if it has loaded in part, and otherwise the file that it may have been a correction of.
// A replay gets the file that its question has named.
func (c *Comparison) withThoseOfRejects(ctx context.Context, files []Earlier, unmended []ledger.ID) ([]Earlier, error) {
	r := c.Record
	// Those of older rejects are read only for a file of their length, as one that has been mended is.
	add := func(e Earlier, recent bool) {
		if e.known() && e.ID != r.ID && (recent || e.Loads[0].Load.FileRows == r.Load.FileRows) &&
			!slices.ContainsFunc(files, func(other Earlier) bool { return other.ID == e.ID }) {
			files = append(files, e)
		}
	}
	if r.Load.Repeats.Valid() {
		unmended = append(slices.Clone(unmended), r.Load.Repeats)
	}
	type reject struct {
		came   time.Time
		recent bool
	}
	var whole []reject
	for i, id := range unmended {
		e, err := c.recall(ctx, id)
		if err != nil {
			return nil, err
		}
		recent := i >= len(unmended)-mostCompared
		add(e, recent)
		if !e.known() && len(e.Records) > 0 && id != r.ID && id != r.Load.Repeats {
			whole = append(whole, reject{e.Records[0].Time, recent})
		}
	}
	if len(whole) == 0 {
		return files, nil
	}
	// A reject may stay open for years, and every file of its name pays for this walk.
	const farthest = 32
	walked := 0
	for e, err := range c.OfName(ctx) {
		if err != nil {
			return nil, err
		}
		_, loaded := e.times()
		whole = slices.DeleteFunc(whole, func(x reject) bool {
			if loaded.Before(x.came) {
				add(e, x.recent)
			}
			return loaded.Before(x.came) && !e.Late
		})
		if walked++; len(whole) == 0 || walked == farthest {
			break
		}
	}
	return files, nil
}

// Mends is the test of whether a later file has enough of a rejected one's rows, of which there were so many.
type Mends func(o repeat.Overlap, rows int64) bool

// FindMended adds to the record's Closes those of some open rejects that it is the correction of.
func (c *Comparison) FindMended(ctx context.Context, unmended []ledger.ID, mends Mends) error {
	r := c.Record
	return c.closeEach(ctx, r, unmended, func(records []*ledger.Record) (bool, error) {
		mended, err := c.mends(ctx, records, mends)
		if err != nil || !mended || r.Load.Write != nil {
			return mended, err
		}
		loads, err := c.Past.Loads(ctx, records)
		if len(loads) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("it repeats rows of the partial file %s, which are now in the table twice", records[0].ID))
		}
		return true, err
	})
}

// closeEach adds to a record's Closes the last open rejects before it that pass a test.
func (e Env) closeEach(ctx context.Context, r *ledger.Record, unmended []ledger.ID, mended func([]*ledger.Record) (bool, error)) error {
	for _, id := range unmended[max(len(unmended)-mostCompared, 0):] {
		if id == r.ID || slices.Contains(r.Closes, id) {
			continue
		}
		records, err := e.Ledger.Records(ctx, id)
		if err != nil {
			return err
		}
		if len(records) == 0 || records[0].Time.After(r.Came()) {
			continue
		}
		if is, err := mended(records); err != nil {
			return err
		} else if is {
			r.Closes = append(r.Closes, id)
		}
	}
	return nil
}

// plainlyMends needs no reading. A manifest that has got no parts leaves them to the next.
func plainlyMends(r *ledger.Record, rejected []*ledger.Record) bool {
	return r.Hash != "" && r.Hash == rejected[0].Hash || rejected[0].Flaw != "" && PartsOf(rejected) == nil
}

// mends compares rows or, where either file has none that can be read, lines.
func (c *Comparison) mends(ctx context.Context, records []*ledger.Record, mends Mends) (bool, error) {
	r, rejected := c.Record, records[0]
	hasGoodRows := r.Verdict.Loaded() || 0 < r.RowsRejected && r.RowsRejected < r.RowsRead
	if hasGoodRows && len(c.Layout.Fields) > 0 && !plainlyMends(r, records) {
		o, err := c.compare(ctx, &repeat.File{Rows: rejected.RowsRead, Ways: []repeat.Way{c.rereading().bytesOf(rejected, records)}})
		if err != nil && !errors.Is(err, repeat.ErrUnreadable) {
			return false, err
		}
		if err == nil && mends(o, max(rejected.RowsRead, o.Earlier)) {
			return true, nil
		}
	}
	return c.mendsLines(ctx, r, records, mends)
}

func (e Env) mendsLines(ctx context.Context, r *ledger.Record, records []*ledger.Record, mends Mends) (bool, error) {
	if plainlyMends(r, records) {
		return true, nil
	}
	o, err := repeat.CompareLines(
		func(yield func([]byte)) error {
			return e.readCopy(ctx, records, func(file convert.File) error {
				return convert.Lines(ctx, file, records[0].Source.URL(), e.Format, yield)
			})
		},
		func(yield func([]byte)) error {
			file, err := e.open(ctx, r.Move)
			if err != nil {
				return err
			}
			return convert.Lines(ctx, file, r.Source.URL(), e.Format, yield)
		})
	if repeat.Unreadable(err) {
		return false, nil
	}
	return mends(o, o.Earlier), err
}

// noteSearch has a record say that rejects have been looked for, which an empty list does and none does not.
func noteSearch(r *ledger.Record, note ledger.Namesakes) {
	r.FollowsCopy, r.Closes = note.Copied != "", append([]ledger.ID{}, r.Closes...)
}

// CloseMended is FindMended for the open rejects of the attempt's name, by the usual test.
func (c *Comparison) CloseMended(ctx context.Context, note ledger.Namesakes) error {
	r := c.Record
	noteSearch(r, note)
	if r.Load.Replaces != "" {
		r.Closes = append(r.Closes, r.Load.Replaces)
	}
	if r.Load.Only != "" || r.RowsRead == 0 {
		return nil
	}
	return c.FindMended(ctx, note.Unmended, repeat.Overlap.RepeatsMostOf)
}

// CloseMendedByLines is CloseMended for a file that is not read as rows.
func (e Env) CloseMendedByLines(ctx context.Context, r *ledger.Record) error {
	note, err := e.Namesakes(ctx, r)
	if err != nil {
		return err
	}
	noteSearch(r, note)
	return e.closeEach(ctx, r, note.Unmended, func(records []*ledger.Record) (bool, error) {
		return e.mendsLines(ctx, r, records, repeat.Overlap.RepeatsMostOf)
	})
}
