package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedrop/lakedrop/local/testkit/changes"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
)

// changeLog is a seeded log on its way into a merge or a history. Its files come in any order, each twice.
type changeLog struct {
	feedModel
	changes.Log
	history bool
	// withheld are the changes whose note is sent as unavailable, since it is that of the change before.
	withheld map[changes.Change]bool
	sent     int
	rows     map[string][]changes.Version
}

func changeLogStory(w *world) {
	m := &changeLog{feedModel: feedModel{world: w}, history: w.chance(0.5), rows: map[string][]changes.Version{}}
	withholds := w.chance(0.4)
	m.Log = changes.Generate(w.rng.Uint64(), changes.Shape{Keys: 4, Changes: 60, Files: pick(w, 4, 4, 14), Ties: !withholds, Scattered: w.chance(0.6)})
	if withholds {
		m.withholdNotes()
	}
	m.configureLog()
	w.weather, w.faultFor = w.randomWeather(), w.randomFault
	w.onWrite = func(key string) {
		if strings.HasPrefix(key, feedLog) && strings.HasSuffix(key, ".json") {
			m.sawVersions(key)
		}
	}
	always, still := func() bool { return true }, func() bool { return len(m.rows) > 0 && len(w.running)+len(w.late) == 0 }
	w.playLongStory([]*actor{
		{200, -1, func() bool { return len(w.pending) > 0 }, w.serveSomeCall},
		{pick(w, 5, 20, 100), -1, func() bool { return len(w.queue) > 0 && len(w.running) < mostAtOnce }, w.deliverSomeEvent},
		{4, -1, func() bool { return len(w.late) > 0 }, w.landLateWrite},
		{pick(w, 1, 8), len(m.Deliveries), always, m.deliver},
		{1, pick(w, 0, 2), func() bool { return len(m.rows) > 0 }, m.compactFeed},
		{1, pick(w, 0, 2), still, m.engineVacuums},
		{1, pick(w, 0, 1), still, m.loseWorkArea},
		{1, pick(w, 0, 4), always, w.fireTimer},
	})
	for m.sent < len(m.Deliveries) {
		m.deliver()
	}
	m.finishFeed()
	m.checkLogEnd()
}

func (m *changeLog) withholdNotes() {
	var all []changes.Change
	for _, f := range m.Files {
		all = append(all, f.Changes...)
	}
	slices.SortFunc(all, func(a, b changes.Change) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Seq, b.Seq)) })
	all, m.withheld = slices.Compact(all), map[changes.Change]bool{}
	for i, c := range all[1:] {
		m.withheld[c] = c.Op == changes.Update && all[i].Op != changes.Delete && all[i].Key == c.Key && all[i].Note == c.Note
	}
}

func (m *changeLog) configureLog() {
	keys := "mode: " + map[bool]string{false: "merge", true: "history"}[m.history] + ", duplicates: " + pick(m.world, "same_name", "load")
	if m.chance(0.4) {
		keys += ", compact: true, vacuum: true"
	}
	m.settings = settings{kind: "merge"}
	at := m.settings.location
	text := fmt.Sprintf(`{work: %q, flows: {%s: {source: {url: %q, start_after: beginning}, archive: {url: %q}, table: {url: %q, %s, keys: [id], sequence_by: seq, `+
		`delete_when: "op = 'D'", order_by: _file_date, columns: [{name: op, type: string, store: false}, {name: id, type: long}, {name: seq, type: long}, `+
		"{name: amount, type: long}, {name: note, type: string}]}}}}", at(workDir), sideFlow, at(feedSource), at(sideDir+"archive"), at(feedTable), keys)
	configs[m.settings] = must(config.Parse([]byte(text), "."))
	m.note("configure", "", text)
}

// deliver sends the next file. The date in its name is its place in the log, whenever it comes.
func (m *changeLog) deliver() {
	f := m.Deliveries[m.sent]
	m.sent++
	place := slices.IndexFunc(m.Files, func(other changes.File) bool { return other.Name == f.Name })
	f.Changes = slices.Clone(f.Changes)
	for i, c := range f.Changes {
		if m.withheld[c] {
			f.Changes[i].Note = "__debezium_unavailable_value"
			m.seen["unavailable value"]++
		}
	}
	key := fmt.Sprintf("%schanges-1999-03-%02d.csv", feedSource, place+1)
	m.put(key, f.CSV())
	m.note("send", key, fmt.Sprint(f.Changes))
	m.raise(event.Created, key)
}

// engineVacuums deletes at once all that the log does not name, but for the folders that start with an underscore.
func (m *changeLog) engineVacuums() {
	m.note("engine vacuums", "", "")
	for _, key := range m.keys(feedTable) {
		if name := strings.TrimPrefix(key, feedTable); m.rows[name] == nil && !strings.HasPrefix(name, "_") {
			m.remove(key)
		}
	}
}

func (m *changeLog) loseWorkArea() {
	m.note("work area lost", "", "")
	for len(m.processes) > 0 {
		m.kill(m.processes[0])
	}
	for _, key := range m.keys(workDir) {
		m.remove(key)
	}
}

// sawVersions holds each commit to what a table is at all times: no key has two rows that are valid at once.
func (m *changeLog) sawVersions(key string) {
	for text := range bytes.Lines(m.get(key)) {
		var a action
		switch check(json.Unmarshal(text, &a)); {
		case a.Remove != nil:
			delete(m.rows, a.Remove.Path)
		case a.Add != nil:
			m.rows[a.Add.Path] = m.decodeVersions(m.get(feedTable + a.Add.Path))
		case bytes.Contains(text, []byte("lakedrop.marks.file")) && bytes.Contains(text, []byte(`"version":-1`)):
			m.seen["marks folded"]++
		}
	}
	versions := m.versions()
	for i := 1; i < len(versions); i++ {
		if was, now := versions[i-1], versions[i]; was.Key == now.Key && (was.Current() || was.To > now.From) {
			m.violate("%s leaves %+v and %+v", key, was, now)
		}
	}
}

func (m *changeLog) versions() []changes.Version {
	all := slices.Concat(slices.Collect(maps.Values(m.rows))...)
	slices.SortFunc(all, func(a, b changes.Version) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.From, b.From)) })
	return all
}

func (m *changeLog) checkLogEnd() {
	for _, key := range m.keys("") {
		if slices.Contains([]string{"listed", "staged", "settled"}, areaOf(key)) || strings.HasPrefix(key, feedSource) || strings.Contains(key, "archive/reject/") {
			m.violate("%s is left over (last error: %v)", key, m.lastError)
		}
	}
	want := changes.History(m.Files)
	if !m.history {
		want = nil
		for _, row := range changes.Table(m.Files) {
			want = append(want, changes.Version{Key: row.Key, From: row.Seq, Values: row.Values})
		}
	}
	if got := m.versions(); !slices.Equal(got, want) {
		m.violate("the table has %+v, not %+v", got, want)
	}
}

// decodeVersions reads a data file with arrow-go. A merge's row is a version that is current.
func (m *changeLog) decodeVersions(data []byte) (versions []changes.Version) {
	reader := must(file.NewParquetReader(bytes.NewReader(data)))
	defer reader.Close()
	for g := range reader.NumRowGroups() {
		group := reader.RowGroup(g)
		chunk := func(name string) file.ColumnChunkReader {
			return must(group.Column(reader.MetaData().Schema.ColumnIndexByName(name)))
		}
		longs := func(name string) []int64 {
			return readColumn(group.NumRows(), chunk(name).(*file.Int64ColumnChunkReader).ReadBatch)
		}
		ids, sequences, amounts := longs("id"), longs("seq"), longs("amount")
		notes := readColumn[parquet.ByteArray](group.NumRows(), chunk("note").(*file.ByteArrayColumnChunkReader).ReadBatch)
		from, to, current := sequences, make([]int64, len(ids)), slices.Repeat([]bool{true}, len(ids))
		if m.history {
			from, to, current = longs("_valid_from"), longs("_valid_to"), readColumn(group.NumRows(), chunk("_is_current").(*file.BooleanColumnChunkReader).ReadBatch)
		}
		for i, id := range ids {
			v := changes.Version{Key: id, From: from[i], To: to[i], Values: changes.Values{Amount: amounts[i], Note: string(notes[i])}}
			if v.From != sequences[i] || v.Current() != current[i] {
				m.violate("%+v has the sequence %d, and _is_current %t", v, sequences[i], current[i])
			}
			versions = append(versions, v)
		}
	}
	return versions
}

// readColumn gives the zero value for a null.
func readColumn[T any](rows int64, read func(int64, []T, []int16, []int16) (int64, int, error)) []T {
	values, levels := make([]T, rows), make([]int16, rows)
	_, count, err := read(rows, values, levels, nil)
	check(err)
	if count == len(values) {
		return values
	}
	spread := make([]T, rows)
	for row, level := range levels {
		if level > 0 {
			spread[row], values = values[0], values[1:]
		}
	}
	return spread
}

func TestChangeLogSeeds(t *testing.T) {
	playFeedSeeds(t, 40, changeLogStory, "unavailable value", "engine vacuums", "work area lost", "marks folded", "two of deltalog at once", string(crashAfter))
}
