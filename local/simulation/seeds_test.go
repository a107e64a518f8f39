package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const defaultSeeds = 500

// exercised is what a run of the default size has to meet at least once, besides every fault.
var exercised = []string{
	"table flow, archive true", "table flow, archive false", "copy flow, archive true", "copy flow, archive false",
	"tracking entities", "tracking timestamps", "duplicates same_name", "duplicates any_name", "duplicates load",
	"declared true, partitioned true", "declared true, partitioned false", "declared false, partitioned true", "declared false, partitioned false",
	"conflict fail, records true", "conflict ignore, records true", "conflict replace, records true",
	"conflict fail, records false", "conflict ignore, records false", "conflict replace, records false",

	"table processed", "table partial", "table reject", "table duplicate", "table superseded",
	"copy processed", "copy reject", "copy skipped", "copy superseded", "register processed", "register reject",
	"several files in one commit", "columns added", "checkpoint", "target replaced",
	"replay", "two replays at once", "rest of a partial file loaded", "reconfigure",

	"lost race in records", "lost race in log", "lost race in settled", "lost race in archive", "lost race in history", "lost race in out",
	"two of upload at once", "two of deltalog at once", "two of archive at once", "two of list at once",
	"warm start", "cold start", "stall", "time limit",
	"event dropped", "event doubled", "event delayed", "event out of order", "directory event",
	"lost marker in listed", "lost marker in staged", "lost marker in settled",

	"two flows in one table", "send to a third flow", "rename",
	"overwrite", "overwritten while it waited", "resend", "same version again", "remove", "source changed during a read", "source peeked at", "hidden file", "consume", "occupy",
	"engine creates", "engine appends", "engine adds a column", "engine adds a constraint", "engine sets or drops NOT NULL",
	"engine compacts", "engine cleans the log", "engine vacuums", "engine abandons a file",
	"verified files", "timer checks recent commits",
}

// onOneCore saves waking another thread at each of the scheduler's steps.
func onOneCore(t *testing.T) {
	cores, percent := runtime.GOMAXPROCS(1), debug.SetGCPercent(800)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(cores)
		debug.SetGCPercent(percent)
	})
}

func number(t *testing.T, variable string, otherwise uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

func TestSeeds(t *testing.T) {
	runSeeds(t, defaultSeeds, func(seed uint64) report { return simulate(t, seed, chaos) }, exercised)
}

func TestVersionSeeds(t *testing.T) {
	runSeeds(t, defaultSeeds, func(seed uint64) report { return inWorld(t, seed, versionsStory) }, versionsExercised)
}

func runSeeds(t *testing.T, usual uint64, play func(seed uint64) report, exercised []string) {
	mostFailures := 10
	if flag.Lookup("test.failfast").Value.String() == "true" {
		mostFailures = 1
	}
	onOneCore(t)
	first, count := number(t, "LAKEDROP_SEED", 1), usual
	if os.Getenv("LAKEDROP_SEED") != "" {
		count = 1
	}
	count = number(t, "LAKEDROP_SEEDS", count)

	seen, allowed, failures, steps := map[string]int{}, allowances{}, 0, 0
	for seed := first; seed < first+count && failures < mostFailures; seed++ {
		result := play(seed)
		allowed.add(result)
		for what, n := range result.seen {
			seen[what] += n
		}
		if steps += len(result.trace); count == 1 {
			t.Logf("trace:\n%s", result)
		}
		if len(result.violations) > 0 {
			failures++
			t.Errorf("LAKEDROP_SEED=%d breaks an invariant:\n%s", seed, strings.Join(result.violations, "\n"))
		}
	}
	allowed.check(t, count)
	if count < usual || t.Failed() {
		return
	}
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		fmt.Fprintf(&table, "%9d  %s\n", seen[what], what)
	}
	t.Logf("%d seeds, %d lines of trace:\n%s", count, steps, &table)
	for _, f := range allFaults {
		if seen[string(f)] == 0 {
			t.Errorf("no seed met the fault %q", f)
		}
	}
	for _, what := range exercised {
		if seen[what] == 0 {
			t.Errorf("no seed exercised %q", what)
		}
	}
}

// This one keeps all cores, so that goroutines do reach their calls in varying order.
func TestASeedReplaysItsRun(t *testing.T) {
	var previous []traceLine
	for seed := range number(t, "LAKEDROP_SEEDS", 40) {
		first, second := simulate(t, seed, chaos).trace, simulate(t, seed, chaos).trace
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] {
				t.Fatalf("seed %d: the runs part at\n%s\n%s", seed, first[i], second[i])
			}
		}
		if len(first) != len(second) || slices.Equal(first, previous) {
			t.Fatalf("seed %d: traces of %d and %d lines, or the same as the last seed's", seed, len(first), len(second))
		}
		previous = first
	}
}
