package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

var ids = layoutOf("id:long")

func TestOutcomesOfABatch(t *testing.T) {
	l := newLake(t)
	if _, err := l.table.Snapshot(t.Context()); !errors.Is(err, ErrNoTable) {
		t.Fatalf("an empty folder gave %v", err)
	}
	l.load("old", "resent")
	resent, twin := l.stage("resent again", ids), l.stage("twin", layoutOf("id:long,extra:date"))
	resent.AppID, resent.Version = "resent", 2
	twin.AppID, twin.Version, twin.AddColumns = "new", 2, true
	gone, successor := l.stage("gone", ids), l.stage("successor", ids)
	successor.AppID, successor.Version = "gone", 2
	l.remove("gone.parquet")

	results := l.commit(l.stage("old", ids), resent, l.stage("new", ids), twin, gone, successor,
		Append{AppID: "withheld", Withheld: true}, Append{AppID: "old", Version: 5, Withheld: true}, Append{AppID: "header only", Layout: ids})
	equal(t, "results", results, []Result{
		{Committed, 0, ""}, {Duplicate, 1, ""}, {Committed, 2, ""}, {Duplicate, 2, ""},
		{Superseded, -1, "the data file gone.parquet was removed or changed before it was committed"}, {Committed, 2, ""},
		{Superseded, -1, "the table no longer records the earlier file with the same rows"}, {Duplicate, 0, ""}, {Committed, 2, ""},
	})
	equal(t, "files", l.live(), "[new old resent successor]")
	s := l.other().snapshot()
	_, found := s.Txn("header only")
	equal(t, "version, columns and the empty append's txn", []any{s.Version(), len(s.columns), found}, "[2 1 true]")

	l.commit(resent, l.stage("new", ids))
	equal(t, "version after a batch with nothing new", l.snapshot().Version(), 2)
}

func TestRacingWritersLoadEachFileOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.write(0, protocolLine("rowTracking", "domainMetadata"), metadataLine(ids.Fields, "delta.checkpointInterval=7"))
		const writers, inputs = 8, 30
		var group sync.WaitGroup
		won := make([][inputs]int, writers)
		for w := range writers {
			group.Go(func() {
				writer := l.other()
				for i := range inputs {
					input := (i + 4*w) % inputs
					a := writer.stage(fmt.Sprintf("%d by %d", input, w), ids)
					a.AppID, a.Version = fmt.Sprint(input), int64(w)
					if writer.commit(a)[0].Status == Committed {
						won[w][input]++
					}
					check(writer.table.Checkpoint(t.Context()))
				}
			})
		}
		group.Wait()
		var want []string
		for input := range inputs {
			for w := range writers {
				if won[w][input] == 1 {
					want = append(want, fmt.Sprintf("%d by %d", input, w))
				}
			}
		}
		equal(t, "winners", len(want), inputs)
		equal(t, "files", l.live(), sorted(want))
		equal(t, "row ids", l.snapshot().domains[rowTrackingDomain], `{"rowIdHighWaterMark":89}`)
	})
}

func TestCallsInOneProcessTakeTurns(t *testing.T) {
	l := newLake(t)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() { l.load(fmt.Sprint(i)) })
		group.Go(func() {
			if _, err := l.table.Snapshot(t.Context()); err != nil && !errors.Is(err, ErrNoTable) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	equal(t, "version and files", []any{l.snapshot().Version(), len(l.live())}, "[19 20]")
}

func TestFailedPuts(t *testing.T) {
	for name, hook := range map[string]func(put func() error) error{
		"landed, answer lost":     func(put func() error) error { check(put()); return io.ErrUnexpectedEOF },
		"landed, lost to itself":  func(put func() error) error { check(put()); return put() },
		"never arrived":           func(func() error) error { return io.ErrUnexpectedEOF },
		"conflict with no winner": func(func() error) error { return store.ErrExists },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.load("a")
			l.spy.onPut = hook
			equal(t, "result", l.commit(l.stage("b", ids)), []Result{{Committed, 1, ""}})
			equal(t, "version and files", []any{l.snapshot().Version(), l.live()}, "[1 [a b]]")
		})
	}
}

func TestPutThatLandsAfterItsReadBack(t *testing.T) {
	l := newLake(t)
	l.load("a")
	l.spy.onPut = func(late func() error) error {
		l.spy.onPut = func(put func() error) error { check(late()); return put() }
		return context.DeadlineExceeded
	}
	equal(t, "result", l.commit(l.stage("b", ids)), []Result{{Committed, 1, ""}})
	equal(t, "version", l.snapshot().Version(), 1)
}

func TestPersistentFailureComesBack(t *testing.T) {
	for failure, wantPuts := range map[error]int{io.ErrShortWrite: maxFruitlessPuts, store.ErrDenied: 1} {
		l := newLake(t)
		puts := 0
		var fail func(func() error) error
		fail = func(func() error) error { puts, l.spy.onPut = puts+1, fail; return failure }
		l.spy.onPut = fail
		_, err := l.table.commitAppends(t.Context(), []Append{l.stage("a", ids)})
		equal(t, "cause and puts", []any{errors.Is(err, failure), puts}, []any{true, wantPuts})
	}
}

func TestLosingGoesOnUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		rival, losses := l.other(), 0
		var lose func(func() error) error
		lose = func(put func() error) error {
			losses, l.spy.onPut = losses+1, lose
			rival.load(fmt.Sprint(losses))
			return put()
		}
		l.spy.onPut = lose
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err := l.table.commitAppends(ctx, []Append{l.stage("a", ids)})
		if !errors.Is(err, context.DeadlineExceeded) || losses < 15 {
			t.Errorf("got %v after %d losses", err, losses)
		}
	})
}

func TestPutOnAVersionThatWasCleanedUp(t *testing.T) {
	for name, before := range map[string][]string{"append": {"a"}, "create": nil} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.load(before...)
			l.spy.onPut = func(put func() error) error {
				rival := l.other()
				rival.load("x", "y", "z")
				rival.checkpoint()
				rival.cleanUp(rival.snapshot().Version())
				return put()
			}
			equal(t, "result", l.commit(l.stage("b", ids)), []Result{{Committed, int64(len(before) + 3), ""}})
			equal(t, "files", l.live(), append(before, "b", "x", "y", "z"))
		})
	}
}

func TestOwnCommitIsFoundBehindACheckpoint(t *testing.T) {
	l := newLake(t)
	l.load("a", "b", "c", "d")
	l.checkpoint()
	b := l.stage("b", ids)
	b.ReadVersion = 0
	equal(t, "with the log", l.other().commit(b), []Result{{Committed, 1, ""}})
	l.cleanUp(3)
	equal(t, "without it", l.other().commit(b), []Result{{Committed, -1, ""}})
}

func TestTxnRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.write(0, protocolLine(), metadataLine(ids.Fields, "delta.setTransactionRetentionDuration=interval 1 day 2 hours"))
		l.load("a", "b")
		resent := l.stage("a again", ids)
		resent.AppID, resent.Version = "a", 2
		time.Sleep(25 * time.Hour)
		equal(t, "within the retention", l.commit(resent)[0].Status, Duplicate)
		time.Sleep(2 * time.Hour)
		equal(t, "after it", l.commit(resent, l.stage("b", ids)), []Result{{Committed, 3, ""}, {Committed, 2, ""}})
		l.checkpoint()
		equal(t, "in the checkpoint", l.other().snapshot().txns.appIDs(), "[a]")
	})
}

func TestRowIDsAndTimestampsAreRedoneAfterALostRace(t *testing.T) {
	l := newLake(t)
	l.write(0, protocolLine("rowTracking", "domainMetadata", "inCommitTimestamp"), metadataLine(ids.Fields, "delta.enableInCommitTimestamps=true"))
	l.spy.onPut = func(put func() error) error {
		l.write(1, `{"commitInfo":{"operationParameters":{"n":1},"inCommitTimestamp":9000000000000}}`,
			`{"domainMetadata":{"domain":"delta.rowTracking","configuration":"{\"rowIdHighWaterMark\":41}","removed":false}}`)
		return put()
	}
	l.commit(l.stage("a", ids), l.stage("b", ids))
	if !strings.HasPrefix(l.entry(2), `{"commitInfo":{"inCommitTimestamp":9000000000001,`) {
		t.Errorf("the entry does not start with the next timestamp:\n%s", l.entry(2))
	}
	l.checkpoint()
	l.other().load("c")
	for _, want := range []string{
		`"baseRowId":42,"defaultRowCommitVersion":2`, `"baseRowId":45,"defaultRowCommitVersion":2`, `\"rowIdHighWaterMark\":47`,
		`"baseRowId":48,"defaultRowCommitVersion":3`, `"inCommitTimestamp":9000000000002`,
	} {
		if text := l.entry(2) + l.entry(3); !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

func TestRequestsOnceWarm(t *testing.T) {
	l := newLake(t)
	l.load("a", "b")
	l.spy.listings.Store(0)
	cost := func(call func()) int64 {
		l.spy.requests.Store(0)
		call()
		return l.spy.requests.Load()
	}
	equal(t, "Snapshot", cost(func() { l.snapshot() }), 2)
	equal(t, "Commit of one file", cost(func() { l.load("c") }), 6)
	equal(t, "Checkpoint that is not due", cost(func() { check(l.table.Checkpoint(t.Context())) }), 0)
	l.other().load("d", "e")
	equal(t, "Snapshot two commits behind", cost(func() { l.snapshot() }), 4)
	equal(t, "listings", l.spy.listings.Load(), 0)
}

func (l *lake) register(names ...string) (int64, error) {
	return l.table.Register(l.Context(), func(s *Snapshot) (schema.Layout, []Found, error) {
		named := map[string]bool{}
		if s != nil {
			for f, err := range s.Files(l.Context()) {
				check(err)
				named[f.Key] = true
			}
		}
		var files []Found
		for _, name := range names {
			if key := name + ".parquet"; !named[key] {
				files = append(files, Found{DataFile: schema.DataFile{Key: key, Size: 4, Rows: 3}})
			}
		}
		return ids, files, nil
	})
}

func TestRegisterChoosesAgainAfterALostRace(t *testing.T) {
	l := newLake(t)
	equal(t, "no files and no table", must(l.register()), -1)
	l.spy.onPut = func(put func() error) error { must(l.other().register("a")); return put() }
	equal(t, "version", must(l.register("a", "b")), 1)
	equal(t, "adds in the second entry", strings.Count(l.entry(1), `"add"`), 1)
	equal(t, "nothing new", must(l.register("a", "b")), 1)

	l.load("loaded")
	must(l.register("c"))
	l.checkpoint()
	l.cleanUp(3)
	equal(t, "after a clean-up", must(l.other().register("a", "d")), 4)
	for _, f := range l.other().files() {
		equal(t, f.Key+" is registered", f.Registered, f.Key != "loaded.parquet")
	}
}

func TestRegisterNeverBringsBackARemovedFile(t *testing.T) {
	l := newLake(t)
	must(l.register("a", "b"))
	l.write(1, `{"remove":{"path":"a.parquet","deletionTimestamp":1,"dataChange":true}}`)
	equal(t, "while the tombstone lasts", must(l.register("a", "b")), 1)
	l.load("c")
	l.checkpoint()
	_, err := l.register("a", "b")
	failsWith(t, err, "version 1 removed or rewrote files")
	l.cleanUp(2)
	_, err = l.other().register("a", "b")
	equal(t, "once the log has forgotten", errors.Is(err, ErrRewritten), true)
	equal(t, "files", l.live(), "[b c]")
}
