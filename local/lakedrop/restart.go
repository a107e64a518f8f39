package main

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/term"
)

// restart replays the file with which a change feed starts again, and then the files of the new run that came before it did.
// act reports whether a file has gone well.
func (s *session) restart(ctx context.Context, q *asking, files []arrival, act func(arrival) bool) error {
	if len(files) != 1 {
		return usagef("--restart takes one file, of one flow: the others of its run follow by themselves")
	}
	first := files[0]
	restart, others, err := upload.PlanRestart(ctx, first.flow, first.id)
	if err != nil {
		return fmt.Errorf("replay %s: %w", first.id, err)
	}
	if q.Given.Restart = restart; !act(first) {
		return nil
	}
	if q.DryRun {
		s.say("All of the table's rows would go, and %s would be read again.", term.Count(len(others), "other file"))
		return nil
	}
	for i := 0; i < len(others) && ctx.Err() == nil; i++ {
		act(arrival{flow: first.flow, id: others[i]})
	}
	return nil
}
