package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// The story of versions runs in the side flow's folders, which the checker of the first story leaves alone.
const (
	versionsSource = sideDir + "in/"
	versionsTable  = sideDir + "table/"
	versionsLog    = versionsTable + "_delta_log/"

	appends     = "mode: append"
	snapshots   = "mode: replace"
	partitions  = "mode: replace_partitions"
	corrections = "resend: replace"

	strictQty = 10
)

// versionsExercised is what a run of the default size has to meet.
var versionsExercised = []string{
	"versions: processed", "versions: partial", "versions: reject", "versions: duplicate", "versions: skipped", "versions: superseded",
	"versions: undone", "versions: dismissed", "rows replaced", "rows put back", "rows taken over",
	"partition passed over", "older file forced", "rest added", "rows reloaded",
	"shrunk at the commit", "shared file rewritten",
	"other engine appends", "other engine deletes", "other engine compacts", "other engine restores", "lakedrop compacts",
}

// versionsStory has senders correct, repeat and reorder files, and operators put things right, in every
// weather and beside another engine.
func versionsStory(w *world) {
	m := newVersionsModel(w, pick(w, appends, snapshots, partitions, corrections))
	m.dated, m.fileID, m.maxShrink, m.takeOver, m.strict = w.chance(0.5), w.chance(0.5), w.chance(0.2), w.chance(0.3), w.chance(0.4)
	m.partitioned = m.mode == partitions || w.chance(0.3)
	m.configure()
	w.weather, w.faultFor, w.onWrite = w.randomWeather(), w.randomFault, m.sawWrite
	always, hasTable := func() bool { return true }, func() bool { return m.logVersion >= 0 }
	// An operator who waits for more files has more to undo.
	patience := pick(w, 1, 2, 3)
	actors := []*actor{
		{200, -1, func() bool { return len(w.pending) > 0 }, w.serveSomeCall},
		{pick(w, 5, 20, 100), -1, func() bool { return len(w.queue) > 0 && len(w.running) < mostAtOnce }, w.deliverSomeEvent},
		{4, -1, func() bool { return len(w.late) > 0 }, w.landLateWrite},
		{pick(w, 1, 2, 20), 3 + w.rng.IntN(4), always, m.sendVersion},
		{pick(w, 1, 2), pick(w, 0, 3, 6), func() bool { return len(m.finished()) >= patience }, m.operatorActs},
		{1, pick(w, 0, 2, 4), hasTable, m.otherEngineActs},
		{2, pick(w, 0, 1, 3), func() bool { return m.logVersion > 0 }, m.otherEngineRestores},
		{4, pick(w, 0, 2, 4), func() bool { return len(m.files) > 1 }, m.compactOurselves},
		{1, pick(w, 0, 4), always, w.fireTimer},
		{1, pick(w, 0, 2), always, w.letTimePass},
	}
	w.playLongStory(actors)
	// The operator frees whatever another engine's rows have blocked.
	m.takeOver = true
	m.configure()
	w.recoverByTimer()
	m.checkVersionsEnd()
}

func newVersionsModel(w *world, mode string) *versionsModel {
	// Two files whose ids look like the numbers of their rows would be compared by their quantities, which do repeat.
	w.lastRowID = w.newValue()
	return &versionsModel{
		world: w, mode: mode, logVersion: -1,
		files: map[string][]ownedRow{}, adds: map[string]object{}, stacks: map[string][]*heldVersion{}, newest: map[string]*sentFile{},
	}
}

func (m *versionsModel) configure() {
	keys, most := m.mode, 1000
	if m.mode != appends {
		keys += fmt.Sprintf(", take_over: %t", m.takeOver)
		m.everTakeOver = m.everTakeOver || m.takeOver
		if m.dated {
			keys += ", order_by: day"
		}
		if m.maxShrink {
			keys += ", max_shrink: 50%"
		}
	}
	if m.mode == corrections && m.dated {
		keys += ", resend_key: [sender]"
	}
	if m.partitioned {
		keys += ", partition_by: [region]"
	}
	if m.strict {
		most = strictQty
	}
	at := m.settings.location
	text := fmt.Sprintf(`{work: %q, flows: {%s: {source: {url: %q, pattern: '(?P<sender>[a-z])(?P<day>\d+)\.csv'}, archive: {url: %q}, `+
		"reject: {threshold: 100}, table: {url: %q, %s, file_id: %t, columns: [{name: id, type: long}, {name: qty, type: long, max: %d}, {name: region, type: string}, "+
		"{name: sender, type: string, from_path: sender}, {name: day, type: long, from_path: day}]}}}}",
		at(workDir), sideFlow, at(versionsSource), at(sideDir+"archive"), at(versionsTable), keys, m.fileID, most)
	// The text tells one process's settings from another's.
	m.settings = settings{kind: "versions", name: text}
	configs[m.settings] = must(config.Parse([]byte(text), "."))
	m.note("configure", "", text)
}

// sendVersion uses few names and contents, so that it often overwrites a file that is under way, or repeats one.
func (m *versionsModel) sendVersion() {
	f := &sentFile{sender: pick(m.world, "a", "a", "b"), sentAt: m.step, modified: time.Now()}
	if m.dated {
		f.day = pick(m.world, 1, 2, 9, 10)
	}
	switch {
	case len(m.sent) > 0 && m.chance(0.3):
		earlier := pick(m.world, m.sent...)
		f.sender, f.day, f.content = earlier.sender, earlier.day, earlier.content
	case m.chance(0.08):
		f.content = pick(m.world, headerAlone, openQuote)
	default:
		quantities := make([]int64, 1+m.rng.IntN(4))
		for i := range quantities {
			quantities[i] = pick[int64](m.world, small, small, medium)
		}
		f.content = m.csv(false, quantities...)
	}
	m.drop(f)
}

func (m *versionsModel) drop(f *sentFile) {
	f.name = fmt.Sprint(f.sender, f.day, ".csv")
	key := versionsSource + f.name
	for _, other := range m.sent {
		other.withdrawn = other.withdrawn || other.name == f.name && other.version == m.version(key)
	}
	m.put(key, f.content.data)
	file := ledger.File{Folder: m.settings.location(versionsSource).String(), Object: must(m.store.Stat(context.Background(), key))}
	file.Key = f.name
	f.id, f.version, m.sent = file.ID(), file.Version, append(m.sent, f)
	m.note("send", key, fmt.Sprint(f.id, " ", f.content.rows))
	m.raise(event.Created, key)
}

func (m *versionsModel) finished() []*sentFile {
	return slices.DeleteFunc(slices.Clone(m.sent), func(f *sentFile) bool { return f.outcome == "" })
}

// operatorActs mostly asks what suits a file's outcome, and now and then anything.
func (m *versionsModel) operatorActs() {
	f := pick(m.world, m.finished()...)
	action := pick(m.world, "", ledger.Undo, ledger.Reload, ledger.Dismiss)
	switch {
	case m.chance(0.2):
	case f.cameBack:
		action = ledger.Undo
	case f.outcome == ledger.Processed || f.outcome == ledger.Duplicate:
		action = pick(m.world, ledger.Undo, ledger.Undo, ledger.Reload)
	default:
		action = pick(m.world, "", "", "", ledger.Dismiss)
	}
	if m.chance(0.5) {
		m.strict = m.strict != m.chance(0.7)
		m.configure()
	}
	request := upload.Request{Action: action, Force: m.chance(0.4)}
	for range pick(m.world, 1, 1, 2) {
		m.request(f, request)
	}
}

func (m *versionsModel) request(f *sentFile, request upload.Request) {
	m.start(fmt.Sprintf("%+v", request), string(f.id), func(ctx context.Context, set *flow.Set) error {
		_, err := upload.Ask(ctx, set.Flow(sideFlow), f.id, request)
		return err
	})
	m.tick()
}

func (m *versionsModel) compactOurselves() {
	m.seen["lakedrop compacts"]++
	m.start("compact", "", func(ctx context.Context, set *flow.Set) error {
		table, _, err := set.Delta(ctx, set.Flow(sideFlow).Table.URL)
		if err != nil {
			return err
		}
		snapshot, err := table.Snapshot(ctx)
		if err != nil {
			return err
		}
		byPartition := map[string][]delta.File{}
		for file, err := range snapshot.Files(ctx) {
			if err != nil {
				return err
			}
			if dir, _, _ := strings.Cut(file.Key, "part-"); !file.Removed {
				byPartition[dir] = append(byPartition[dir], file)
			}
		}
		for _, dir := range slices.Sorted(maps.Keys(byPartition)) {
			if files := byPartition[dir]; len(files) > 1 {
				_, err = table.Compact(ctx, snapshot, [][]delta.File{files}, delta.Budget{Workers: 1})
				break
			}
		}
		return err
	})
}
