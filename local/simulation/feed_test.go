package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// A change feed runs in the side flow's folders, which the checker of the other stories leaves alone.
const (
	feedSource = sideDir + "in/"
	feedTable  = sideDir + "table/"
	feedLog    = feedTable + "_delta_log/"
	feedKeys   = 8
)

// feedStory merges change files in every weather, beside undo, compaction and another writer.
func feedStory(w *world) {
	m := newFeedModel(w, w.chance(0.6), w.chance(0.5))
	w.weather, w.faultFor = w.randomWeather(), func(c *call) fault {
		f := w.randomFault(c)
		m.sawCall(c, f)
		return f
	}
	sent := 3 + w.rng.IntN(3)
	if m.straggles = !m.inTurn() && w.chance(0.4); m.straggles {
		for ; len(m.files) < 3; sent-- {
			m.sendChanges(fmt.Sprint(len(m.files), ".csv"), len(m.files)+1, false)
		}
	}
	always, hasTable := func() bool { return true }, func() bool { return m.logVersion >= 0 }
	actors := []*actor{
		{200, -1, func() bool { return len(w.pending) > 0 }, w.serveSomeCall},
		{pick(w, 5, 20, 100), -1, func() bool { return len(w.queue) > 0 && len(w.running) < mostAtOnce }, w.deliverSomeEvent},
		{4, -1, func() bool { return len(w.late) > 0 }, w.landLateWrite},
		{pick(w, 1, 8, 40), sent, always, func() { m.sendChanges(fmt.Sprint(len(m.files), ".csv"), len(m.files)+1, w.chance(0.15)) }},
		{100, -1, func() bool { return len(m.straggling) > 0 && len(w.running)+len(w.queue) == 0 }, m.deliverStraggler},
		{2, -1, func() bool { return m.rejected() != nil }, m.dealWithRejected},
		{1, pick(w, 0, 3), hasTable, m.appendKey},
		{1, pick(w, 0, 2), hasTable, m.compactFeed},
		{1, pick(w, 0, 3), func() bool { return len(m.applied) > 1 }, m.undoSome},
		{1, pick(w, 0, 4), always, w.fireTimer},
		{1, pick(w, 0, 2), always, w.letTimePass},
	}
	w.playLongStory(actors)
	m.finishFeed()
	m.checkFeedEnd()
	if w.chance(0.3) && len(w.violations) == 0 {
		m.rebuild()
	}
}

func newFeedModel(w *world, sequenced, deleting bool) *feedModel {
	m := &feedModel{world: w, sequenced: sequenced, deleting: deleting, logVersion: -1, live: map[string][]row{}, wasted: map[*invocation]int{}}
	m.configure()
	w.onWrite = func(key string) {
		if strings.HasPrefix(key, feedLog) && strings.HasSuffix(key, ".json") {
			m.sawEntry(key)
		}
	}
	return m
}

// deliverStraggler lets the newest of the late files in, or undoes the newest file that stands.
func (m *feedModel) deliverStraggler() {
	standing := slices.DeleteFunc(slices.Clone(m.applied), func(f *feedFile) bool { return f.undoing || f.id == "" })
	if len(standing) > 1 && m.chance(0.6) {
		newest := slices.MaxFunc(standing, func(a, b *feedFile) int { return a.place - b.place })
		newest.undoing = true
		m.request(newest, ledger.Undo)
		return
	}
	last := len(m.straggling) - 1
	m.raise(event.Created, m.straggling[last])
	m.straggling = m.straggling[:last]
}

func (m *feedModel) configure() {
	keys := "mode: merge, keys: [id]"
	if m.sequenced {
		keys += ", sequence_by: at"
	}
	if !m.sequenced {
		keys += ", repeated_keys: last"
	}
	if m.deleting {
		keys += `, delete_when: "op = 'D'"`
	}
	if m.chance(0.4) {
		keys += ", compact: true, vacuum: true"
	}
	if m.settings = (settings{kind: "merge", partitioned: m.chance(0.4)}); m.settings.partitioned {
		keys += ", partition_by: [region]"
	}
	at := m.settings.location
	text := fmt.Sprintf("{work: %q, flows: {%s: {source: {url: %q}, archive: {url: %q}, reject: {threshold: 0}, table: {url: %q, %s, columns: ["+
		"{name: id, type: long}, {name: qty, type: long}, {name: region, type: string}, {name: at, type: long}, {name: op, type: string, store: false}]}}}}",
		at(workDir), sideFlow, at(feedSource), at(sideDir+"archive"), at(feedTable), keys)
	configs[m.settings] = must(config.Parse([]byte(text), "."))
	m.configuration = text
	m.note("configure", "", text)
}

func (m *feedModel) newLine() feedLine {
	m.lastRowID++
	return feedLine{row: row{id: int64(m.rng.IntN(feedKeys)), qty: m.lastRowID, region: pick(m.world, "east", "west")}, at: 1 + m.rng.IntN(3)}
}

func (m *feedModel) sendChanges(name string, place int, broken bool) {
	f := &feedFile{name: name, place: place, broken: broken}
	for range 1 + m.rng.IntN(4) {
		line := m.newLine()
		if m.straggles {
			// Neighbours tie on one key, and every third file shares none, so that it can be undone.
			line.id, line.at = int64(min(place%3, 1)), 1
		}
		line.deletes = m.deleting && m.chance(0.3)
		f.lines = append(f.lines, line)
	}
	m.sendFile(f)
}

func (m *feedModel) sendFile(f *feedFile) {
	text := "id,qty,region,at,op\n"
	for _, line := range f.lines {
		text += fmt.Sprintf("%d,%d,%s,%d,%s\n", line.id, line.qty, line.region, line.at, map[bool]string{false: "U", true: "D"}[line.deletes])
	}
	if f.broken {
		text += ",0,east,1,U\n"
	}
	key := feedSource + f.name
	m.put(key, []byte(text))
	file := ledger.File{Folder: m.settings.location(feedSource).String(), Object: must(m.store.Stat(context.Background(), key))}
	file.Key = f.name
	f.id, m.files = file.ID(), append(m.files, f)
	m.note("send", key, fmt.Sprint(f.id, " ", f.lines, " broken=", f.broken))
	if m.straggles {
		m.straggling = append(m.straggling, key)
	} else {
		m.raise(event.Created, key)
	}
}

// rejected finds a file that history calls rejected, and that nobody has dealt with.
func (m *feedModel) rejected() *feedFile {
	return find(m.files, func(f *feedFile) bool { return f.broken && !f.dealtWith && len(m.history(f)) > 0 })
}

func (m *feedModel) dealWithRejected() {
	f := m.rejected()
	if f.dealtWith = true; m.chance(0.5) {
		m.request(f, ledger.Dismiss)
		return
	}
	place := f.place
	if m.seen["rejected file sent again"]++; !m.inTurn() {
		place = len(m.files) + 1
	}
	m.sendChanges(f.name, place, m.chance(0.2))
}

func (m *feedModel) request(f *feedFile, action ledger.Action) {
	m.seen[string(action)]++
	m.start(string(action), string(f.id), func(ctx context.Context, set *flow.Set) error {
		_, err := upload.Ask(ctx, set.Flow(sideFlow), f.id, upload.Request{Action: action})
		return err
	})
}

func (m *feedModel) undoSome() {
	if f := pick(m.world, m.applied...); f.id != "" {
		f.undoing = true
		m.request(f, ledger.Undo)
	}
}

// appendKey is another writer, which adds a key that the table lacks.
func (m *feedModel) appendKey() {
	line := m.newLine()
	if _, taken := m.table().rows[line.id]; taken {
		return
	}
	line.at = 0 // Its file has no such column.
	data := encodeRows([]row{line.row}, m.settings.partitioned)
	add := &fileAction{Path: fmt.Sprintf("other-%d.parquet", line.qty), Partition: map[string]string{}, Size: len(data), DataChange: true}
	if m.settings.partitioned {
		add.Partition["region"] = line.region
	}
	key := fmt.Sprintf("%s%020d.json", feedLog, m.logVersion+1)
	m.put(feedTable+add.Path, data)
	m.put(key, must(json.Marshal(action{Add: add})))
	m.applied = append(m.applied, &feedFile{lines: []feedLine{line}})
	m.note("engine appends", key, fmt.Sprint(line))
	m.sawEntry(key)
}

func (m *feedModel) compactFeed() {
	m.start("compact", "", func(ctx context.Context, set *flow.Set) error {
		table, _, err := set.Delta(ctx, set.Flow(sideFlow).Table.URL)
		if err != nil {
			return err
		}
		snapshot, err := table.Snapshot(ctx)
		if err != nil {
			return err
		}
		var east, west []delta.File
		for f, failure := range snapshot.Files(ctx) {
			switch region := f.Partition["region"]; {
			case failure != nil || f.Removed:
				err = errors.Join(err, failure)
			case region != nil && *region == "west":
				west = append(west, f)
			default:
				east = append(east, f)
			}
		}
		if err == nil {
			_, err = table.Compact(ctx, snapshot, [][]delta.File{east, west}, delta.Budget{Workers: 1})
		}
		return err
	})
}

// finishFeed ends all faults and drops all events. The timer does the rest, and the operator dismisses what is rejected.
func (m *feedModel) finishFeed() {
	m.note("calm", "", "")
	m.faultFor, m.weather.dropEvent = func(*call) fault { return none }, 1
	m.finishRunning()
	m.checkWaitingIsNoTry()
	for round, quiet := 0, 0; quiet < 2 && round < 30; round++ {
		before := m.progress
		for _, f := range m.files {
			resent := find(m.files, func(other *feedFile) bool {
				return other.name == f.name && slices.Index(m.files, other) > slices.Index(m.files, f)
			}) != nil
			if f.broken && !resent && len(m.history(f)) == 1 && !slices.ContainsFunc(m.keys(workDir+"v1/records/"), func(key string) bool { return strings.Contains(key, string(f.id)+".2.") }) {
				f.dealtWith = true
				m.request(f, ledger.Dismiss)
				m.finishRunning()
			}
		}
		m.queue = nil
		// The longer time is past the retention, so that vacuum finds work.
		m.pass(pick(m.world, 25*time.Hour, 8*24*time.Hour))
		m.handle(timerEvent)
		m.finishRunning()
		if quiet++; m.progress != before {
			quiet = 0
		}
	}
}

func TestMergeSeeds(t *testing.T) {
	playFeedSeeds(t, 120, feedStory, "commit MERGE", "commit OPTIMIZE", "commit RESTORE", "undo of an earlier merge", "merge out of turn", "engine appends",
		"dismiss", "rejected file sent again", "wait behind a reject", "merge done twice", "rebuild", "row behind a deletion", "two of deltalog at once", string(crashAfter), string(lateWrite))
}

// playFeedSeeds also fails if the usual number of seeds has not met each of some things.
func playFeedSeeds(t *testing.T, usual uint64, story func(*world), met ...string) {
	onOneCore(t)
	first, count := number(t, "LAKEDROP_SEED", 0), usual
	if first != 0 {
		count = 1
	}
	count = number(t, "LAKEDROP_SEEDS", count)
	seen := map[string]int{}
	for seed := max(first, 1); seed < max(first, 1)+count; seed++ {
		result := inWorld(t, seed, story)
		for what, n := range result.seen {
			seen[what] += n
		}
		if count == 1 {
			t.Logf("trace:\n%s", result)
		}
		if len(result.violations) > 0 {
			t.Fatalf("LAKEDROP_SEED=%d breaks an invariant:\n%s", seed, strings.Join(result.violations, "\n"))
		}
	}
	for _, what := range met {
		if count >= usual && seen[what] == 0 {
			t.Errorf("no seed exercised %q, only %v", what, slices.Sorted(maps.Keys(seen)))
		}
	}
}
