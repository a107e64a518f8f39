package simulation

import (
	"context"
	"path"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const checksNote = "verified.json"

// verify ends every run. No story damages a table, so whatever it fails is a false alarm, or a fault that the checker has missed.
func (w *world) verify() {
	if w.settings == (settings{}) {
		return
	}
	ctx := context.Background()
	open := func(context.Context, store.Location, store.Settings) (store.Backend, error) { return w.store, nil }
	for _, f := range must(flow.Open(ctx, w.settings.config(), flow.Options{Openers: store.Openers{store.S3: open}, Requests: 1})).Flows {
		found, err := verify.Flow(ctx, f, verify.Options{})
		if err != nil {
			w.violate("flow %s cannot be verified: %v", f.Name, err)
			continue
		}
		w.seen["verified files"] += found.Files
		for _, failure := range found.Failures {
			w.violate("verify fails %s in flow %s: %s", failure.ID, f.Name, failure.Detail)
		}
		for _, notice := range found.Notices {
			if w.seen["verify notes "+string(notice.Kind)]++; notice.Kind == verify.NotInArchive {
				w.violate("verify misses %s in the archive", notice.ID)
			}
		}
	}
}

// sawCheck holds the timer's own check to the same, though that runs amid faults and commits.
func (w *world) sawCheck(key string) {
	if path.Base(key) != checksNote {
		return
	}
	if note := unwrap[ledger.Verified](w.get(key)); note.Damage != nil {
		w.violate("the timer calls the table damaged: %s: %s", note.Damage.Source, note.Damage.Reason)
	} else if note.Next > 0 {
		w.seen["timer checks recent commits"]++
	}
}
