package keyed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// screen asks what a change file raises by itself, and finds the rejected files that it is sent in place of.
func (f Flow) screen(ctx context.Context, c File, result convert.Result, keys *repeat.Keys) error {
	r := c.Record
	if target.HasRows(r) && !r.Load.Withheld {
		q, err := f.askOfSequence(c, result, keys)
		if err != nil {
			return err
		}
		if q != nil {
			c.Ask(q)
		}
	}
	if r.Replay && f.Write.InTurn() {
		return c.ScreenParts(ctx)
	}
	if r.Attempt > 1 && f.Write.InTurn() || f.Write.Resend == config.ResendReplace {
		return nil
	}
	note, err := c.Namesakes(ctx, r)
	if err != nil {
		return err
	}
	switch q, err := c.AskOfLackingParts(ctx, note); {
	case err != nil:
		return err
	case q != nil:
		c.Ask(q)
		r.Closes = []ledger.ID{}
		return nil
	case !f.Write.InTurn() && target.HasRows(r):
		return c.CloseMended(ctx, note)
	case !f.Write.InTurn() || f.Write.OrderBy != "" && f.Write.OrderBy != config.FileDate:
		return nil
	case f.Write.OrderBy != "" && filename.Date(r.Source.Key).Rest != "":
		return nil
	}
	// Until a name has been applied, it is not known to be one that the sender uses again and again.
	for _, err := range c.OfName(ctx) {
		r.Closes = []ledger.ID{}
		if err != nil {
			return err
		}
		return c.FindMended(ctx, note.Unmended, func(o repeat.Overlap, _ int64) bool { return o.Shared > 0 })
	}
	return nil
}

func (f Flow) askOfSequence(c File, result convert.Result, keys *repeat.Keys) (*question.Question, error) {
	if keys != nil {
		conflicts, err := keys.Conflicts()
		if conflicts == 0 || err != nil {
			return nil, err
		}
		return question.Ask(question.SequenceBy, fmt.Sprintf("for %s, another row of the file has the same key and other values, and nothing says which is the newer", target.Count(conflicts, "row")),
			question.Set("the later line is always the newer", "table.repeated_keys", config.LastKeyWins),
			question.Answer{If: "a column says which is", Do: "name it in table.sequence_by, and replay the file"},
			question.Answer{If: "they are different rows", Do: "add the column that tells them apart to table.keys, and replay the file"}), nil
	}
	if result.Changes == nil || c.Record.Given.Accept.Has(question.SequenceBy) || slices.Contains(c.Accept, question.SequenceBy) {
		return nil, nil
	}
	for _, name := range result.Changes.SequenceBy {
		if name == "_sequence" {
			continue // A feed's position is spelled to sort as text.
		}
		if q := askOfText(c, result.Layout.Fields[schema.Index(result.Layout.Fields, name)]); q != nil {
			return q, nil
		}
	}
	return nil, nil
}

// askOfText asks about a column of the sequence that is a string only because it was inferred as one.
func askOfText(c File, field schema.Field) *question.Question {
	inferred := field.Marks().Inferred
	if i := schema.Index(c.Settings.Fields, field.Name); i >= 0 {
		inferred = c.Settings.Fields[i].Marks().Inferred
	} else if c.NewTable {
		inferred = true
	}
	if field.Type.Kind != schema.String || !inferred || field.Name == config.SequenceColumn {
		return nil
	}
	asText := question.Answer{If: "its values sort rightly as text", Settings: []question.Setting{{Key: "accept", Value: "[" + string(question.SequenceBy) + "]"}}}
	declare := "declare the columns, with that type for " + field.Name + ", and replay the file"
	if !c.NewTable {
		declare = "load a new table in which " + field.Name + " is declared with that type"
	}
	return question.Ask(question.SequenceBy, fmt.Sprintf("sequence_by names %s, whose type was inferred as string, and as text 9 sorts above 10", field.Name),
		question.Answer{If: "it is a number, a date or a time", Do: declare}, asText)
}

// mayReturn reports whether a duplicate could be meant to take its name back to earlier values, as in A, B, A.
func (f Flow) mayReturn(r *ledger.Record) bool {
	return f.Write.InTurn() && len(f.Write.SequenceBy) == 0 && r.Load.Only == "" && target.IsOpenTo(r, question.Duplicates)
}

// AskOfReturn asks about one that would.
func (f Flow) AskOfReturn(ctx context.Context, c *target.Comparison) (*question.Question, error) {
	r := c.Record
	if !f.mayReturn(r) {
		return nil, nil
	}
	for last, err := range c.OfName(ctx) {
		if err != nil || len(last.Loads) == 0 || last.HasContent(r) || r.Source.Modified.Before(last.Records[0].Source.Modified) {
			return nil, err
		}
		return question.Ask(question.Duplicates, fmt.Sprintf("it has the content of an earlier file of its name, and %s has been applied since", last),
			question.Set("the values have gone back to those", "table.duplicates", string(config.LoadDuplicates)),
			question.Answer{If: "the earlier file was only sent again", Dismiss: true}), nil
	}
	return nil, nil
}

// askOfTurn asks about a change file that may be older than its time says.
func (f Flow) askOfTurn(ctx context.Context, c *target.Comparison, newest Newest) (_ *question.Question, err error) {
	r := c.Record
	if r.Load.Fingerprint == nil || !f.Write.InTurn() || r.Action != "" || r.Force || r.Load.Only != "" || newest.ID == "" {
		return nil, nil
	}
	open := target.IsOpenTo(r, question.Resend)
	if f.Answered(r, question.OrderBy) || !open && r.Load.Compared.Names > 0 {
		return nil, nil
	}
	var repeated *target.Repeated
	if open && len(f.Write.SequenceBy) == 0 {
		repeated, err = repeatedMerge(ctx, c, newest.Last)
	}
	if err != nil {
		return nil, err
	}
	if repeated == nil {
		return f.AskOfOrder(r, r.Load.Write.Order, newest.Order), nil
	}
	answers := []question.Answer{{If: "it is an older file, corrected or sent again", Do: "have the rows that are to change sent as a new file", Dismiss: true}}
	if filename.Date(r.Source.Key).Rest != "" {
		answers = append(answers, question.Set("the dates in the names give the order", "table.order_by", config.FileDate))
	}
	answers = append(answers, question.Answer{If: "its changes are the newest", Once: true, Settings: []question.Setting{{Key: "table.resend", Value: string(config.ResendAdd)}}})
	if f.Source != nil {
		answers = append(answers, question.Set("a file's changes always are", "table.resend", string(config.ResendAdd)))
	}
	return question.Ask(question.OrderBy, "it "+repeated.Evidence()+", so it could set back what has been applied since", answers...), nil
}

// leastRepeated is how many rows it takes of a file before the last two. In fewer, values may well have gone back by chance.
const leastRepeated = 10

// repeatedMerge finds a file of the attempt's name that it repeats, and that is not the last one applied.
// Where one name serves all files, each may well have some rows of any other, so there it takes most
// of the rows of an older one, and none of the last.
func repeatedMerge(ctx context.Context, c *target.Comparison, applied ledger.ID) (*target.Repeated, error) {
	var last *target.Earlier
	for e, err := range c.OfName(ctx) {
		if err != nil || c.Settings.Duplicates == config.LoadDuplicates && e.HasContent(c.Record) {
			return nil, err
		}
		if last == nil && strings.HasPrefix(string(applied), string(e.ID)) {
			last = &e
			continue
		}
		o, older, err := c.OverlapOrOlder(ctx, e, func(o repeat.Overlap) bool { return o.Shared >= leastRepeated && o.RepeatsMostOf(o.Earlier) })
		switch unchecked := errors.Is(err, repeat.ErrUnreadable); {
		case err != nil && !unchecked:
			return nil, err
		case last == nil && (unchecked || o.Shared > 0):
			return &target.Repeated{Earlier: e, Overlap: o, Unchecked: unchecked}, nil
		case last != nil && o.RepeatsMostOf(o.Earlier):
			older = []target.Repeated{{Earlier: e, Overlap: o}}
		case last == nil || len(older) == 0:
			return nil, nil
		}
		if ofLast, err := c.Overlap(ctx, *last); ofLast.Shared > 0 || err != nil && !errors.Is(err, repeat.ErrUnreadable) {
			return nil, err
		}
		return &older[0], nil
	}
	return nil, nil
}

// scrambled returns the question of each staged file that has one behind it in the line whose name is
// dated earlier. It is asked before either is applied, so that its answer can still put both in order.
func (f Flow) scrambled(l line) map[ledger.Key]*question.Question {
	if f.Decided.Has(question.OrderBy) {
		return nil
	}
	type waiting struct {
		order  ledger.Order
		dated  filename.Dated
		record *ledger.Record
	}
	var all []waiting
	for _, r := range l.staged {
		// A name that has been applied is sent again, and is asked by itself.
		if f.queues(r) && !r.Load.Withheld && r.Load.Compared.Names == 0 {
			all = append(all, waiting{order: target.OrderOf(r), record: r})
		}
	}
	for _, o := range l.others {
		all = append(all, waiting{order: o.Order})
	}
	slices.SortFunc(all, func(a, b waiting) int { return a.order.Compare(b.order) })
	asked, earliest := map[ledger.Key]*question.Question{}, map[string]waiting{}
	for _, w := range slices.Backward(all) {
		w.dated = filename.Date(w.order.Path)
		behind, found := earliest[w.dated.Rest]
		if r := w.record; !found || w.dated.Compare(behind.dated) <= 0 {
			earliest[w.dated.Rest] = w
		} else if r != nil && r.Action == "" && !r.Force && r.Load.Only == "" {
			asked[r.Key] = f.AskOfOrder(r, w.order, behind.order)
		}
	}
	return asked
}
