package simulation

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// These stories are too rare for the seeds of one CI run to be sure of meeting them.

func tell(t *testing.T, kind flowKind, story func(*world)) {
	result := simulate(t, 1, func(w *world) {
		w.settings = plainSettings(kind)
		story(w)
	})
	if len(result.violations) > 0 {
		t.Fatalf("%v\n%s", result.violations, result)
	}
}

func TestRareSeeds(t *testing.T) {
	for story, seed := range map[string]uint64{
		"under a watermark, the look at the newest file fails":  48835,
		"a slow call removes a version that was put back":       147405,
		"conflict becomes replace with an older file under way": 83882,
	} {
		if result := simulate(t, seed, chaos); len(result.violations) > 0 {
			t.Errorf("%s (LAKEDROP_SEED=%d): %v", story, seed, result.violations)
		}
	}
}

// runUntil handles the next event, and leaves its handler waiting at a call.
func (w *world) runUntil(op, area string) *call {
	w.handle(w.queue[0])
	w.queue = w.queue[1:]
	for w.tick(); ; w.tick() {
		c := find(w.pending, func(c *call) bool { return c.by.id == w.invocations })
		if c.op == op && areaOf(c.key) == area {
			return c
		}
		w.serve(c)
	}
}

func (w *world) wantDelivered(a *arrival) {
	if got := w.get(targetDir + a.name); string(got) != string(a.content.data) {
		w.violate("the target holds %q, want %q", got, a.content.data)
	}
}

func TestARetryReplacesAnOlderVersionThatLandedLate(t *testing.T) {
	tell(t, copyFlow, func(w *world) {
		replacing(&w.settings)
		w.weather.coldStart = 1
		w.send("a.csv", w.csv(false, small))
		older := w.runUntil("publish", "out")
		newer := w.send("a.csv", w.csv(false, medium))
		w.kill(w.runUntil("publish", "out").by.process)
		w.serve(older)
		w.followEvents()
		w.wantDelivered(newer)
	})
}

func TestARetryDeliversWhenTheFileToReplaceHasBeenConsumed(t *testing.T) {
	tell(t, copyFlow, func(w *world) {
		with(replacing, occupies)(w)
		a := w.send("a.csv", w.csv(false, small))
		w.kill(w.runUntil("publish", "out").by.process)
		w.consume(targetDir + a.name)
		w.followEvents()
		w.wantDelivered(a)
	})
}

func TestAReplayFindsTheCopyThatALaterAttemptArchived(t *testing.T) {
	tell(t, tableFlow, func(w *world) {
		with(strict, with(withoutArchive, sends(small, large)))(w)
		w.followEvents()
		w.settings.archive = "a"
		w.handle(timerEvent)
		w.followEvents()
		with(lenient, replays)(w)
		w.followEvents()
		a := w.arrivals[0]
		if last := a.attempts[len(a.attempts)-1].line; last.Outcome != ledger.Processed || len(a.loaded()) != 2 {
			w.violate("the replay left %v loaded: %v", a.loaded(), w.lastError)
		}
	})
}

func TestACommitThatWasCalledSupersededReachesHistory(t *testing.T) {
	tell(t, tableFlow, func(w *world) {
		w.createTable()
		afterFirstRecord((*world).toggleNotNull)(w)
		a := w.send("a.csv", w.csv(false, small, ragged))
		w.runUntil("put", "staged")
		w.finishRunning()
		w.kill(w.runUntil("delete", "staged").by.process)
		w.finishRunning()
		w.toggleNotNull()
		slices.Reverse(w.queue)
		w.followEvents()
		if len(a.attempts) != 2 || !bytes.Contains(a.attempts[0].record, []byte(a.commits[0].file)) {
			w.violate("the first attempt was to be both superseded and committed")
		}
	})
}

func TestRegisterWritesHistoryAfterTheTableWasRewritten(t *testing.T) {
	tell(t, registerFlow, func(w *world) {
		w.settings.partitioned = true
		w.dropParquet("region=east/a.parquet", []row{{1, small, "east"}})
		w.dropParquet("region=west/b.parquet", []row{{2, small, "west"}})
		w.kill(w.runUntil("put", "history").by.process)
		w.compact()
		w.dropParquet("region=east/c.parquet", []row{{3, small, "east"}})
	})
}

func TestHistoryNamesNoEntryThatFilledACleanedUpPlace(t *testing.T) {
	tell(t, tableFlow, func(w *world) {
		w.weather.coldStart = 1
		w.send("a.csv", w.csv(false, small))
		w.runUntil("put", "staged")
		w.finishRunning()
		w.queue = append(w.queue, w.queue[0])
		slow := w.runUntil("put", "log")
		w.createTable()
		w.appendRows()
		w.kill(w.runUntil("put", "settled").by.process)
		w.appendRows()
		w.cleanLog()
		w.serve(slow)
		w.followEvents()
		if w.allowed[entryInFreedPlace] != 1 {
			w.violate("the slow put was to land below the checkpoint")
		}
	})
}
