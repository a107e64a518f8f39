package sqltable

import (
	"context"
	"iter"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// The work area names the last attempt that has set out to load each name and each content. An attempt
// puts itself there while its transaction holds its duplicate key, and waits for that of the one before
// it to end. So of two racing files one always sees the other, and the user needs no more rights.

// findReplaced reads the file once beforehand under replay --resend replace, since the rows that it
// replaces have to go before its own can be sent.
func (l *loading) findReplaced(ctx context.Context) error {
	r := l.Record
	if r.Given.Resend != config.ResendReplace || r.Load.Mode != ledger.Append {
		return nil
	}
	dry := l.rehearsal()
	result, loads, err := dry.read(ctx)
	if !loads {
		return err
	}
	if err := l.Identify(ctx, result); err != nil {
		return err
	}
	if _, known, err := l.table.LoadedBy(ctx, lineOf(r)); known || err != nil {
		return err
	}
	c := &target.Comparison{Conversion: dry.Conversion, Past: dry, Layout: result.Layout}
	defer c.Close()
	twin, _, q, err := dry.compare(ctx, c, result)
	if twin != nil || q != nil {
		r.Load.Replaces = "" // The reading that counts comes to the same, and takes nothing out.
	}
	return err
}

// compare finds the file that the attempt is a duplicate of, or else what it is asked about earlier ones.
func (l *loading) compare(ctx context.Context, c *target.Comparison, result convert.Result) (twin *target.Earlier, note ledger.Namesakes, q *question.Question, _ error) {
	twin, others, err := c.Copies(c.OfContent(ctx, result))
	if twin != nil || err != nil {
		return twin, note, nil, err
	}
	note, err = l.Namesakes(ctx, l.Record)
	if q = c.AskOfCopy(others); q == nil && err == nil {
		q, err = c.AskOfLackingParts(ctx, note)
	}
	if q == nil && err == nil {
		q, err = l.askOfResend(ctx, c, note)
	}
	return nil, note, q, err
}

// screen holds a file whose rows have been sent against those before it. It also follows a refusal by
// the database, which is often how a repeated row shows.
func (l *loading) screen(ctx context.Context, result convert.Result, grow func() error) error {
	r := l.Record
	c := &target.Comparison{Conversion: l.Conversion, Past: l, Layout: result.Layout, Grow: grow}
	defer c.Close()
	if content := r.Load.Fingerprint.Content; content != "" {
		// Whatever this file is asked, later ones have to find it.
		if _, err := l.lastOf(ctx, content); err != nil {
			return err
		}
	}
	twin, note, q, err := l.compare(ctx, c, result)
	switch {
	case err != nil:
		return err
	case twin != nil:
		l.giveUp()
		c.BecomeTwin(twin)
		l.Withhold()
		return nil
	case q != nil:
		l.giveUp()
		l.Ask(q)
		return nil
	case !r.Verdict.Loaded():
		return nil
	}
	return c.CloseMended(ctx, note)
}

func (l *loading) askOfResend(ctx context.Context, c *target.Comparison, note ledger.Namesakes) (*question.Question, error) {
	r, load := l.Record, l.Record.Load
	compared, replaces := load.Compared.NameBefore, load.Replaces
	last, err := l.lastOf(ctx, load.Fingerprint.Name)
	switch {
	case err != nil || r.RowsRead == 0 || replaces != "" && last == compared:
		return nil, err
	case !target.IsOpenTo(r, question.Resend):
		return nil, c.NoteLate(ctx)
	}
	var q *question.Question
	if replaces == "" {
		found, err := c.FindRepeats(ctx, note)
		if err == nil {
			q, err = c.AskOfResend(ctx, found)
		}
		if err != nil {
			return nil, err
		}
	}
	if q == nil && load.Replaces != "" && !l.Rehearsal {
		l.giveUp()
		r.Verdict, r.Reason = ledger.Superseded, "another file of its name has loaded meanwhile; the file is read again"
	}
	return q, nil
}

// giveUp rolls the rows back.
func (l *loading) giveUp() {
	l.close()
	l.claimed = false
}

// lastOf returns the last attempt that has loaded a digest, or the zero value. If the digest is of
// the record's own fingerprint, it notes that there, and an attempt that is about to commit takes its place.
func (l *loading) lastOf(ctx context.Context, digest string) (last ledger.Key, err error) {
	r, load := l.Record, l.Record.Load
	if last, known := l.lasts[digest]; known {
		return last, nil
	}
	own := map[string]*ledger.Key{load.Fingerprint.Name: &load.Compared.NameBefore, load.Fingerprint.Content: &load.Compared.ContentBefore}[digest]
	takes := own != nil && l.claimed && r.RowsRead > 0
	var holder *ledger.Holder
	// Most digests are new, so an attempt tries to be the first before it looks.
	for looks, done := !takes, false; !done; looks = true {
		if looks {
			holder, err = l.Ledger.Holder(ctx, digest)
		}
		if err == nil {
			last, err = l.loadedLast(ctx, holder, takes)
		}
		done = true
		if takes && err == nil {
			done, err = l.Ledger.Succeed(ctx, digest, holder, ledger.Holder{Key: r.Key, AppID: load.AppID, Before: last})
		}
		if err != nil {
			return last, err
		}
	}
	l.lasts[digest] = last
	if own != nil {
		*own = last
	}
	return last, nil
}

// loadedLast asks the database whether a holder has loaded. With wait it waits for its transaction to end.
func (l *loading) loadedLast(ctx context.Context, holder *ledger.Holder, wait bool) (ledger.Key, error) {
	switch r := l.Record; {
	case holder == nil:
		return ledger.Key{}, nil
	case holder.AppID == r.Load.AppID:
		return holder.Before, nil // This attempt has that key.
	case holder.Key.ID == r.Load.Replaces:
		return holder.Key, nil // This attempt has taken its line out, and may yet roll back.
	}
	theirs := database.Line{Attempt: attemptOf(holder.Key), Key: holder.AppID, Time: l.Record.Time}
	ask := l.table.LoadedBy
	if wait {
		ask = l.table.Await
	}
	by, _, err := ask(ctx, theirs)
	if by == theirs.Attempt {
		return holder.Key, err
	}
	return holder.Before, err
}

// Holders implements target.Past. Each record names the one before it.
func (l *loading) Holders(ctx context.Context, digest string) iter.Seq2[target.Earlier, error] {
	return func(yield func(target.Earlier, error) bool) {
		key, err := l.lastOf(ctx, digest)
		for key.ID != "" && err == nil {
			e := target.Earlier{ID: key.ID}
			if e.Records, err = l.Ledger.Records(ctx, key.ID); err != nil {
				break
			}
			if len(e.Records) < key.Attempt {
				yield(target.Earlier{ID: key.ID}, nil) // The records have been pruned.
				return
			}
			load := e.Records[key.Attempt-1].Load
			key, e.Late = load.Compared.ContentBefore, load.Compared.Late
			if digest == load.Fingerprint.Name {
				key = load.Compared.NameBefore
			}
			if e.Loads, err = l.Loads(ctx, e.Records); err == nil && len(e.Loads) > 0 && !yield(e, nil) {
				return
			}
		}
		if err != nil {
			yield(target.Earlier{}, err)
		}
	}
}

// Loads implements target.Past.
func (l *loading) Loads(ctx context.Context, records []*ledger.Record) ([]*ledger.Record, error) {
	return past{l.Env, l.table}.Loads(ctx, records)
}

// Printed implements target.Past.
func (*loading) Printed() bool { return false }

// Ways implements target.Past.
func (*loading) Ways(file target.Earlier, bytes repeat.Way) []repeat.Way {
	return past{}.Ways(file, bytes)
}

// Irreplaceable implements target.Past. It is asked only of an attempt that will not commit.
func (l *loading) Irreplaceable(ctx context.Context, file target.Earlier) (string, error) {
	l.giveUp()
	if removable, err := l.table.Removable(ctx, string(file.ID)); removable || err != nil {
		return "", err
	}
	return "delete that file's rows yourself, since lakedrop can do so only for a file that was loaded with file_id: true and that nothing refers to", nil
}
