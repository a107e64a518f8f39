package upload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// lookBack is how long before a restarting file was written another of its run may have been read.
const lookBack = 48 * time.Hour

// PlanRestart finds what it takes to start a change feed again with a file. That file and then the others are to be
// replayed with the Restart in their Given: its merge removes all rows, also those of files of the new run that came
// before the operator did. Whatever has been done already is then moot, so a restart that was cut short can be repeated.
func PlanRestart(ctx context.Context, f *flow.Flow, id ledger.ID) (restart ledger.Restart, others []ledger.ID, _ error) {
	file, err := storyOf(ctx, f, id)
	if err != nil {
		return restart, nil, err
	}
	last, own := file.records[len(file.records)-1], file.records[0]
	switch {
	case f.Format.CDC == "":
		return restart, nil, errors.New("--restart is for a flow with format.cdc")
	case last.Given.Restart.By == id:
		restart = last.Given.Restart
	case last.Load != nil && last.Load.Feed != nil && last.Load.Feed.Floor != nil:
		restart = ledger.Restart{By: id, Floor: *last.Load.Feed.Floor}
	default:
		return restart, nil, errors.New("--restart would remove all rows, and is only for a file that was rejected as a second full load, a truncate or a log that starts again")
	}
	note, err := f.Ledger.Feed(ctx, last.Load.Table)
	if err != nil {
		return restart, nil, err
	}
	if last.Given.Restart.By == id && file.hasLoaded() && note.Restart.By != id {
		return restart, nil, errors.New("the feed has started with it, and has started again since")
	}
	since := slices.MinFunc([]time.Time{own.Time, own.Source.Modified, cmp.Or(seenAt(restart.Floor), own.Time)}, time.Time.Compare)
	read, err := readSince(ctx, f, last.Load.Table, since.Add(-lookBack))
	belongs := func(r feedFile) bool { return r.follows(restart.Floor) }
	if !restart.Floor.Since.IsZero() {
		restart.Floor.Since, belongs = afterFullLoad(read, restart.Floor.Since)
	}
	for _, r := range read {
		if r.ID != id && belongs(r) {
			others = append(others, r.ID)
		}
	}
	return restart, others, err
}

func seenAt(floor schema.Floor) time.Time {
	if floor.Seen == 0 {
		return time.Time{}
	}
	return time.UnixMilli(floor.Seen)
}

// feedFile is the last reading of a file.
type feedFile struct {
	*ledger.Record
	outcome ledger.Outcome
}

// readSince gives the files that have loaded, are duplicates, or wait for a restart, the oldest first.
func readSince(ctx context.Context, f *flow.Flow, table string, since time.Time) (files []feedFile, _ error) {
	last := map[ledger.ID]ledger.Entry{}
	for e, err := range ledger.Entries(ctx, []*ledger.Ledger{f.Ledger}, ledger.Query{Since: since}) {
		if err != nil {
			return nil, err
		}
		// The dismissal of a partial file leaves its good rows where they are.
		if !e.Void() && (e.Outcome != ledger.Dismissed || !last[e.ID].Outcome.Loaded()) {
			last[e.ID] = e
		}
	}
	for _, e := range last {
		if !e.Outcome.Loaded() && e.Outcome != ledger.Duplicate && (e.Question == nil || e.Question.Key != question.Restart) {
			continue
		}
		r, err := f.Ledger.Record(ctx, e.Key())
		if err != nil {
			return nil, err
		}
		if r != nil && r.Load != nil && r.Load.Feed != nil && r.Load.Table == table {
			files = append(files, feedFile{r, e.Outcome})
		}
	}
	slices.SortFunc(files, func(a, b feedFile) int {
		return cmp.Or(ledger.OlderFirst(a.Source, b.Source), a.Came().Compare(b.Came()))
	})
	return files, nil
}

// follows reports whether one of Debezium's files has events from the floor on.
func (r feedFile) follows(floor schema.Floor) bool {
	shown := r.Load.Feed
	keeps := func(p schema.Point, read bool) bool { return p != schema.Point{} && floor.Keeps(p, read) }
	return r.outcome != ledger.Duplicate && (keeps(shown.Snapshot, true) || keeps(shown.Truncate, false) || keeps(shown.Last, false))
}

// afterFullLoad finds when DMS began its new full load, of which a part was written at that time, and the files from then on.
// A part that equals the first load's is a duplicate, so it shows only by a later or a higher one that does not.
func afterFullLoad(read []feedFile, since time.Time) (time.Time, func(feedFile) bool) {
	newest, highest := map[string]feedFile{}, ""
	for _, r := range read {
		if r.Load.Feed.FullLoad {
			newest[r.Source.Key] = r
		}
	}
	for path, r := range newest {
		if r.Load.Feed.Floor != nil || r.Given.Restart.Floor.Since.Equal(since) {
			highest = max(highest, path)
			if r.Source.Modified.Before(since) {
				since = r.Source.Modified.UTC()
			}
		}
	}
	return since, func(r feedFile) bool {
		if !r.Load.Feed.FullLoad {
			return r.outcome != ledger.Duplicate && r.Source.Modified.After(since)
		}
		return newest[r.Source.Key].ID == r.ID && (!r.Source.Modified.Before(since) || r.outcome == ledger.Duplicate && r.Source.Key < highest)
	}
}

// replayAfresh reads all of a file for a restart, whatever it has loaded before that.
func (a attempt) replayAfresh(ctx context.Context, file story, q Request) (Answer, error) {
	last, ended := file.standing()
	if last == file.records[len(file.records)-1] && last.Given.Restart.By == q.Given.Restart.By && (ended.Outcome.Loaded() || ended.Outcome == ledger.Duplicate) {
		return Answer{}, moot("it has been read since the restart")
	}
	if ended.Outcome == ledger.Undone || ended.Outcome == ledger.Dismissed && !file.hasLoaded() {
		return Answer{}, moot("it is %s", ended.Outcome)
	}
	a.replayLike(last, ledger.Request{Force: true})
	a.record.Load.Only, a.record.Load.Identity = "", ""
	return a.readAgain(ctx, file, q)
}

// undoRestart takes the note of a feed back to before the restart that a file has made, if it has made one.
func (a attempt) undoRestart(ctx context.Context) error {
	if a.flow.Format.CDC == "" {
		return nil
	}
	return a.flow.Ledger.ChangeFeed(ctx, a.record.Load.Table, func(note *ledger.Feed) (bool, error) {
		made := note.Restart.By == a.record.ID && note.Before != nil
		if made {
			*note = *note.Before
		}
		return made, nil
	})
}
