package delta

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// logOf gives the versions of the log's checkpoints, and the day on which each entry was written.
func logOf(l *lake) (checkpoints []int64, days map[int64]int64) {
	days = map[int64]int64{}
	for _, f := range must(l.table.log.filesFrom(l.Context(), 0, func(logFile) bool { return false })) {
		if f.Key == entryName(f.version) {
			days[f.version] = dayOf(f.Modified)
		} else {
			checkpoints = append(checkpoints, f.version)
		}
	}
	return checkpoints, days
}

// liveThrough commits so many files on each day. Every other day a new process does it.
func liveThrough(l *lake, filesByDay ...int) {
	for d, files := range filesByDay {
		time.Sleep(day)
		writer := l
		if d%2 == 0 {
			writer = l.other()
		}
		for i := range files {
			writer.load(fmt.Sprint(d, "-", i))
			check(writer.table.Checkpoint(l.Context()))
		}
	}
}

func wantACheckpointEachDay(l *lake, since time.Time) (checkpoints []int64) {
	checkpoints, days := logOf(l)
	for version, written := range days {
		if version > 0 && written != days[version-1] && written >= dayOf(since) && !slices.Contains(checkpoints, version) {
			l.Errorf("version %d begins a day, and the checkpoints are %v", version, checkpoints)
		}
	}
	return checkpoints
}

func TestThinningLeavesACheckpointAtTheStartOfEachDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		liveThrough(l, 4400, 30, 0, 4700)
		if checkpoints := wantACheckpointEachDay(l, time.Time{}); slices.Contains(checkpoints, 5430) || !slices.Contains(checkpoints, 7430) {
			t.Errorf("checkpoints at %v", checkpoints)
		}
	})
}

func TestDailyCheckpointsGoOnceTheyHaveExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		liveThrough(l, slices.Repeat([]int{1, 2, 0}, 60)...)
		// Two on every three days for 37 days, and one at each doubling up to 128.
		if checkpoints := wantACheckpointEachDay(l, time.Now().Add(-31*day)); len(checkpoints) > 26+8 {
			t.Errorf("checkpoints at %v", checkpoints)
		}
		equal(t, "files", len(l.live()), 180)
	})
}

func TestATableThatChoosesItsCheckpointsGetsNoneForADay(t *testing.T) {
	for _, property := range []string{intervalProperty + "=50", cleanUpProperty + "=false"} {
		synctest.Test(t, func(t *testing.T) {
			l := newLake(t)
			l.write(0, protocolLine(), metadataLine(ids.Fields, property))
			liveThrough(l, 1, 1, 1)
			checkpoints, _ := logOf(l)
			equal(t, property, len(checkpoints), 0)
		})
	}
}

func TestSparkTravelsBackAfterItsOwnCleanUp(t *testing.T) {
	spark, l := testenv.Spark(t), newAgedLake(t)
	commit := func(version int64, ago time.Duration) {
		l.write(version, fmt.Sprintf(`{"commitInfo":{"timestamp":%d}}`, time.Now().Add(-ago).UnixMilli()))
		l.snapshot()
		check(l.table.Checkpoint(t.Context()))
		l.age(ago)
	}
	l.age(40 * day)
	commit(1, 40*day)
	commit(2, 20*day)
	commit(3, 20*day)
	commit(4, 0)
	spark.Python(`
log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, args[0])
log.doLogCleanup(log.unsafeVolatileSnapshot())`, l.dir)
	equal(t, "Spark has cleaned up", l.exists(entryKey(1)), false)
	equal(t, "the oldest version within the retention", spark.SQL("SELECT count(*) FROM "+spark.Table(l.dir)+" VERSION AS OF 2"), []string{"0"})
}

func TestProtectedCheckpointsGoOnlyAllAtOnce(t *testing.T) {
	protected := func(before string) agedLake {
		l := oldLog(t)
		l.write(7, protocolLine("checkpointProtection"), metadataLine(ids.Fields, protectionProperty+"="+before))
		l.load("a")
		return l
	}
	equal(t, "short of the protected version", len(protected("5").vacuum(VacuumOptions{})), 0)
	equal(t, "under a version that cannot be read", len(protected("soon").vacuum(VacuumOptions{})), 0)

	l := protected("4")
	for step := 0; l.exists(checkpointKey(2)); step++ {
		if l.vacuum(VacuumOptions{Stop: stopAfterLogFile(l)}); step > 9 || l.exists(entryKey(3)) && !l.exists(checkpointKey(2)) {
			t.Fatal("the checkpoint went before its entries, or never")
		}
	}
	equal(t, "live files", len(l.live()), 7)

	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.write(0, protocolLine("checkpointProtection"), metadataLine(ids.Fields, protectionProperty+"=6"))
		liveThrough(l, slices.Repeat([]int{1}, 50)...)
		checkpoints, _ := logOf(l)
		equal(t, "the oldest checkpoints", checkpoints[:6], []int64{2, 3, 4, 5, 6, 7})
		equal(t, "a later one is there", slices.Contains(checkpoints, 9), false)
	})
}

// stopAfterLogFile stops a vacuum as soon as the log has lost a file.
func stopAfterLogFile(l agedLake) func() bool {
	count := func() int { return len(must(os.ReadDir(filepath.Join(l.dir, logFolder)))) }
	before := count()
	return func() bool { return count() < before }
}

func TestTheChangeFeedsOldName(t *testing.T) {
	for properties, want := range map[string]bool{
		"delta.enableChangeDataCapture=true": true, "delta.enableChangeDataCapture=true delta.enableChangeDataFeed=false": false,
		"delta.enableChangeDataCapture=false delta.enableChangeDataFeed=true": true,
	} {
		l := newLake(t)
		l.write(0, protocolLine(), metadataLine(ids.Fields, strings.Fields(properties)...))
		equal(t, properties, l.snapshot().feedsChanges(), want)
	}
}
