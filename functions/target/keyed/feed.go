package keyed

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file keeps a change feed that has started again from being merged into the rows of its last run.

// screenFeed holds a file against what the feed has shown so far, and adds what it shows.
func (f Flow) screenFeed(ctx context.Context, c File, result convert.Result) error {
	r := c.Record
	if result.Feed == nil || !r.Verdict.Loaded() || r.Load.Withheld {
		return nil
	}
	if result.Changes != nil {
		result.Changes.Restart = r.Given.Restart.By == r.ID && r.Load.Only == "" && r.Action == ""
	}
	forgotten, err := forgottenLoad(ctx, c, result)
	if err != nil {
		return err
	}
	var asked *question.Question
	err = f.Ledger.ChangeFeed(ctx, r.Load.Table, func(note *ledger.Feed) (bool, error) {
		if err := c.Recall(ctx, note); err != nil {
			return false, err
		}
		if restart := r.Given.Restart; restart.By == r.ID && note.Restart.By != r.ID {
			before := *note
			before.Before = nil
			*note = ledger.Feed{Table: note.Table, Restart: restart, Before: &before}
		}
		s := sighting{Flow: f, record: r, shown: r.Load.Feed, note: note, content: result.Content, forgotten: forgotten}
		if err := s.forgetUnloaded(ctx); err != nil {
			return false, err
		}
		if asked = s.ask(); asked != nil && !f.Answered(r, question.Restart) {
			return false, nil
		}
		asked, s.shown.Floor = nil, nil
		return s.enter() && !c.Rehearsal, nil
	})
	if asked != nil && err == nil {
		c.Ask(asked)
	}
	return err
}

// forgottenLoad asks the table for another part of a full load under the file's name, of which the work area has no record.
func forgottenLoad(ctx context.Context, c File, result convert.Result) (ledger.ID, error) {
	if !result.Feed.FullLoad || c.Record.Action != "" {
		return "", nil
	}
	for last, err := range c.OfName(ctx) {
		if err != nil || len(last.Records) > 0 || last.ID == c.Record.ID {
			return "", err
		}
		for equal, err := range c.OfContent(ctx, result) {
			if err != nil || equal.ID == last.ID {
				return "", err
			}
		}
		return last.ID, nil
	}
	return "", nil
}

// sighting is one file beside the note.
type sighting struct {
	Flow
	record  *ledger.Record
	shown   *ledger.FeedLoad
	note    *ledger.Feed
	content string
	// forgotten, unless empty, is the start of the id of a part that only the table remembers.
	forgotten ledger.ID
}

func (s sighting) path() string { return s.record.Source.Key }

func (s sighting) loadsAgain() bool {
	part, found := s.note.Loads[s.path()]
	if !found {
		return s.forgotten != "" && s.note.Restart.By == ""
	}
	return s.shown.FullLoad && part.Content != s.content
}

// snapshotsAgain also holds after a truncate, since which the table has had every change.
func (s sighting) snapshotsAgain() bool {
	position, floor := s.shown.Snapshot.Position, s.note.Restart.Floor
	return position != "" && position != s.note.Snapshot && (s.note.Snapshot != "" || floor.Position != "" && position != floor.Position)
}

// forgetUnloaded drops a fact that the file contradicts, if it is from one that has not loaded after all, or was undone.
func (s sighting) forgetUnloaded(ctx context.Context) error {
	for _, fact := range []struct {
		contradicted bool
		of           ledger.ID
		forget       func()
	}{
		{s.loadsAgain(), s.note.Loads[s.path()].ID, func() { delete(s.note.Loads, s.path()) }},
		{s.snapshotsAgain(), s.note.SnapshotOf, func() { s.note.Snapshot = "" }},
		{s.shown.Rewinds(s.note.Span) || s.note.Span.Rewinds(s.shown.Span), s.note.SpanOf, func() { s.note.Span = schema.Span{} }},
	} {
		if !fact.contradicted || fact.of == "" {
			continue
		}
		var outcomes []ledger.Outcome
		for e, err := range ledger.Entries(ctx, []*ledger.Ledger{s.Ledger}, ledger.Query{ID: fact.of}) {
			if err != nil {
				return err
			}
			if outcomes = append(outcomes, e.Outcome); e.Outcome == ledger.Undone {
				outcomes = []ledger.Outcome{ledger.Undone}
			}
		}
		records, err := s.Ledger.Records(ctx, fact.of)
		if err != nil {
			return err
		}
		if len(records) > 0 && !slices.ContainsFunc(outcomes, func(o ledger.Outcome) bool { return o.Loaded() || o == ledger.Duplicate }) {
			ended, err := s.Ledger.History(ctx, records[len(records)-1].Key)
			if err != nil {
				return err
			}
			if ended != nil {
				fact.forget()
			}
		}
	}
	return nil
}

// ask returns nil for a file that goes on with the feed. For one that starts it again, it notes where.
func (s sighting) ask() *question.Question {
	shown, restart := s.shown, s.note.Restart
	var evidence, otherwise string
	starts := func(floor schema.Floor, shows, unless string) {
		if shown.Floor == nil || floor.Later(shown.Floor.Point) == floor.Point {
			shown.Floor, evidence, otherwise = &floor, shows, unless
		}
	}
	shown.Floor = nil
	if old, rewound := s.rewound(); rewound {
		starts(schema.Floor{Point: schema.Point{Time: old.Time, Seen: old.Seen}},
			"its log positions start again, below those of earlier changes, which would outrank them", "it is the same log")
	}
	if shown.Truncate.Position != "" {
		starts(schema.Floor{Point: shown.Truncate}, "it has a truncate, which has emptied the source's table", "the rows are to stay")
	}
	if shown.Snapshots || s.snapshotsAgain() || shown.Floor != nil && shown.Snapshot.Position != "" {
		starts(schema.Floor{Point: shown.Snapshot, Snapshot: true}, "it has a second full load, in a new snapshot, which does not say what has been deleted", "its rows are only to be added")
	}
	if s.loadsAgain() {
		starts(schema.Floor{Since: s.record.Source.Modified.UTC()}, fmt.Sprintf("it is part of a second full load, since another %s (%s) has loaded", s.path(), cmp.Or(s.note.Loads[s.path()].ID, s.forgotten)),
			"it only corrects that file")
	}
	switch {
	case shown.Floor != nil:
		return question.Ask(question.Restart, evidence,
			question.Answer{If: "the table is to start again from there", Once: true, Settings: []question.Setting{{Key: string(question.Restart)}}},
			question.Accept(otherwise, question.Restart))
	case s.note.Span.Rewinds(shown.Span):
		evidence = "its changes are older than others that have loaded, and yet have higher positions, so the log has started again since"
	case s.record.Given.Restart.By == "" && s.Format.CDC == config.DMS && s.record.Source.Modified.Before(restart.Floor.Since):
		evidence = fmt.Sprintf("it was written before the full load with which the table has started again (%s)", restart.By)
	default:
		return nil
	}
	return question.Ask(question.Restart, evidence, question.Answer{If: "it belongs to the feed's last run", Dismiss: true}, question.Accept("it belongs to this one", question.Restart))
}

// rewound gives the furthest change of the log that has ended.
func (s sighting) rewound() (schema.Point, bool) {
	switch shown := s.shown; {
	case shown.Rewound != schema.Point{}:
		return shown.Rewound, true
	case shown.Rewinds(shown.Span):
		return shown.Furthest, true
	}
	return s.note.Span.Furthest, s.shown.Rewinds(s.note.Span)
}

// enter reports whether the note has changed.
func (s sighting) enter() (changed bool) {
	id, note := s.record.ID, s.note
	if part := (ledger.LoadPart{ID: id, Content: s.content}); s.shown.FullLoad && note.Loads[s.path()].Content != part.Content {
		if note.Loads == nil {
			note.Loads = map[string]ledger.LoadPart{}
		}
		note.Loads[s.path()], changed = part, true
	}
	before := *note
	enterLog(note, id, s.shown.Snapshot.Position, s.shown.Span)
	return changed || note.Snapshot != before.Snapshot || note.Span != before.Span || note.Restart.By == id
}

func enterLog(note *ledger.Feed, id ledger.ID, snapshot string, shown schema.Span) {
	if snapshot != "" && snapshot != note.Snapshot {
		note.Snapshot, note.SnapshotOf = snapshot, id
	}
	span := note.Span.Join(shown)
	if span.Rewinds(span) {
		// It has been accepted, and the next file is held against where it has left off.
		span = schema.Span{Earliest: span.Latest, Latest: span.Latest, Furthest: span.Latest}
	}
	if span.Furthest != note.Span.Furthest {
		note.SpanOf = id
	}
	note.Span = span
}

// Shown is what a target keeps of one of Debezium's files, so that the feed's note outlasts the work area.
type Shown struct {
	// Floor is nil unless the file has started the feed again.
	Floor    *schema.Floor `json:"floor,omitempty"`
	Snapshot string        `json:"snapshot,omitempty"`
	Latest   schema.Point  `json:"latest,omitzero"`
}

// ShownBy is zero for a file of no such feed.
func ShownBy(r *ledger.Record) (s Shown) {
	if feed := r.Load.Feed; feed != nil {
		s.Snapshot, s.Latest = feed.Snapshot.Position, feed.Latest
	}
	if floor := r.Given.Restart.Floor; r.Load.Merge.Restart && floor.Since.IsZero() {
		s.Floor = &floor
	}
	return s
}

// After gives a note as the file has left it.
func (s Shown) After(note ledger.Feed, id ledger.ID) ledger.Feed {
	if s.Floor != nil {
		note = ledger.Feed{Restart: ledger.Restart{By: id, Floor: *s.Floor}}
	}
	enterLog(&note, id, s.Snapshot, schema.Span{Earliest: s.Latest, Latest: s.Latest, Furthest: s.Latest})
	return note
}
