package delta

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func keysOf(files []File) (keys []string) {
	for _, f := range files {
		if !f.Removed {
			keys = append(keys, f.Key)
		}
	}
	return sorted(keys)
}

func anyFile(File) bool { return true }

// Two writers add, remove and restore files. Snapshots are asked when they are new, and again much later.
func TestTheKeptListAgreesWithTheLog(t *testing.T) {
	random, l := rand.New(rand.NewPCG(5, 6)), newLake(t)
	l.load("first")
	var snapshots []*Snapshot
	var lists [][]File
	var removed []File
	for n := range 400 {
		writer := []*lake{l, l.other()}[random.IntN(2)]
		switch live := must(writer.snapshot().Live(t.Context(), anyFile)); {
		case len(live) > 3 && random.IntN(3) > 0:
			removed = append(removed, live[random.IntN(len(live))])
			check(writer.change(func(c *Change) { c.Remove(removed[len(removed)-1]) }))
		case len(removed) > 0 && random.IntN(3) == 0:
			check(writer.change(func(c *Change) { c.Restore(removed[len(removed)-1]) }))
			removed = removed[:len(removed)-1]
		default:
			a := writer.stage(fmt.Sprint(n), layoutOf("id:long"))
			a.Arrival = fmt.Sprint("from", n%3)
			writer.commit(a)
		}
		check(l.table.Checkpoint(t.Context()))
		snapshots, lists = append(snapshots, l.snapshot()), append(lists, l.files())
		i := max(n-[]int{0, 0, 3, 40}[random.IntN(4)], 0)
		equal(t, fmt.Sprint("the files of ", i, " at ", n), keysOf(must(snapshots[i].Live(t.Context(), anyFile))), keysOf(lists[i]))
		labelled := slices.DeleteFunc(slices.Clone(lists[i]), func(f File) bool { return f.Origins()[0].Name != "from1" })
		equal(t, "those of an origin", keysOf(must(snapshots[i].Labelled(t.Context(), ByOrigin(), "from1", "absent"))), keysOf(labelled))
	}
	if kept := len(l.snapshot().derived.live.files); kept == 0 || kept > 100 {
		t.Errorf("%d files are kept", kept)
	}
}

func TestAKeptListNeedsNoOldEntry(t *testing.T) {
	l := newLake(t)
	l.load("a")
	l.load("b")
	must(l.snapshot().Live(t.Context(), anyFile))
	l.load("c")
	l.put(entryKey(0), "no JSON")
	equal(t, "live", keysOf(must(l.snapshot().Live(t.Context(), anyFile))), "[a.parquet b.parquet c.parquet]")
}

func TestAListPastTheLimitIsReadFromTheLog(t *testing.T) {
	keptBytes.Add(mostKeptBytes)
	defer keptBytes.Add(-mostKeptBytes)
	l := newLake(t)
	l.load("a", "b")
	equal(t, "found", keysOf(must(l.snapshot().Labelled(t.Context(), ByKey(), "b.parquet"))), "[b.parquet]")
	equal(t, "kept", len(l.snapshot().derived.live.files), 0)
}

func TestCommitsComeNewestFirst(t *testing.T) {
	random, l, model := rand.New(rand.NewPCG(7, 8)), newLake(t), map[string]int64{}
	l.load("a")
	for version := int64(1); version < 150; version++ {
		// Each commit names itself, and sets an earlier application again, or to no commit.
		own, earlier := fmt.Sprint("m/", version), fmt.Sprint("m/", random.Int64N(version))
		model[own], model[earlier] = version, []int64{model[earlier], -1}[random.IntN(2)]
		check(l.change(func(c *Change) { c.Txn(own, version); c.Txn(earlier, model[earlier]) }))
		if check(l.table.Checkpoint(t.Context())); version == 120 {
			l = l.other()
		}
		after := max(random.Int64N(version)-20, 0)
		want := slices.SortedFunc(maps.Keys(model), func(a, b string) int { return cmp.Compare(model[b], model[a]) })
		var got []string
		for appID := range l.snapshot().Commits("m/", after) {
			got = append(got, appID)
		}
		equal(t, "applications", got, slices.DeleteFunc(want, func(appID string) bool { return model[appID] <= after }))
	}
}

func TestAListPastTheLimitIsReadOnceForOneQuestion(t *testing.T) {
	keptBytes.Add(mostKeptBytes)
	defer keptBytes.Add(-mostKeptBytes)
	l := newLake(t)
	l.load("a", "b")
	s := l.snapshot()
	must(s.Labelled(t.Context(), ByKey(), "b.parquet", "c.parquet"))
	l.spy.requests.Store(0)
	equal(t, "found", keysOf(must(s.Labelled(t.Context(), ByKey(), "c.parquet", "b.parquet"))), "[b.parquet]")
	equal(t, "requests", l.spy.requests.Load(), 0)
	l.load("c")
	equal(t, "found later", keysOf(must(l.snapshot().Labelled(t.Context(), ByKey(), "c.parquet", "b.parquet"))), "[b.parquet c.parquet]")
}
