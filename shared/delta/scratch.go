package delta

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// cleanUpTime bounds the deletion of unused files, which runs even when the work's context has ended.
const cleanUpTime = 10 * time.Second

// scratch is what the tries at one commit share.
type scratch struct {
	// offers counts, for each file that was written for the commit, the entries that name it and may have landed.
	offers    map[string]int
	merge     *mergePlan
	rewritten rewritten
	// obstacle says why the table could not be widened.
	obstacle string
}

func (w *scratch) wrote(key string) {
	w.offers = orEmpty(w.offers)
	w.offers[key] = 0
}

// offer counts a change's files as named by one more entry, or with -1 by one that certainly lost.
func (w *scratch) offer(c *Change, entries int) {
	count := func(key string) {
		if _, ours := w.offers[key]; ours {
			w.offers[key] += entries
		}
	}
	for _, f := range c.adds {
		count(f.Key)
	}
	for _, f := range c.changeFiles {
		count(f.Key)
	}
	for _, key := range c.markFiles {
		count(key)
	}
}

// cleanUp deletes the files that no entry can name. One that it fails on is an orphan, for vacuum.
func (w *scratch) cleanUp(ctx context.Context, l log) {
	if len(w.offers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for key, entries := range w.offers {
		if entries == 0 {
			group.Go(func() error { return l.table.Delete(ctx, key, "") })
		}
	}
	_ = group.Wait()
}
