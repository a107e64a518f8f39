package target

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// findRestart tells the job of a change feed where that last started.
func (g Conversion) findRestart(ctx context.Context, job *convert.Job) error {
	r := g.Record
	if g.Settings.Feed.Kind == "" {
		return nil
	}
	restart := r.Given.Restart
	if restart.By == "" {
		note, err := g.Ledger.Feed(ctx, r.Load.Table)
		if err == nil {
			err = g.Recall(ctx, &note)
		}
		if err != nil {
			return err
		}
		restart = note.Restart
	}
	job.Floor, r.Load.Feed = restart.Floor, &ledger.FeedLoad{Run: restart.By}
	return nil
}

// Recall fills in an empty note of Debezium's feed, which may have been lost with the work area.
func (g Conversion) Recall(ctx context.Context, note *ledger.Feed) error {
	if g.RecallFeed == nil || g.Settings.Feed.Kind != config.Debezium || note.Restart.By != "" || note.SnapshotOf != "" || note.SpanOf != "" {
		return nil
	}
	kept, err := g.RecallFeed(ctx)
	kept.Table = note.Table
	*note = kept
	return err
}

// noteFeed keeps what a file shows of its feed. A restart has removed the rows of all files before it, so
// those that it has read again, and the parts of its full load, are no duplicates of those.
func (g Conversion) noteFeed(result convert.Result) {
	r := g.Record
	if r.Load.Feed == nil || result.Feed == nil {
		return
	}
	if r.Load.Feed.Feed = *result.Feed; r.Given.Restart.By == "" && !result.Feed.FullLoad {
		r.Load.Feed.Run = ""
	}
}

// runOf is empty unless an attempt's duplicate key holds only since a restart.
func runOf(r *ledger.Record) ledger.ID {
	if r.Load.Feed == nil {
		return ""
	}
	return r.Load.Feed.Run
}

func sinceRestart(r *ledger.Record, key string) string {
	if run := runOf(r); run != "" {
		return ledger.Digest(key, string(run))
	}
	return key
}
