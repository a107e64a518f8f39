package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const secondTable = sideDir + "second/"

// outputsModel is a flow whose files have lines for two tables. The first takes the east, and the second the west, and later the north.
type outputsModel struct {
	*plainFlow
	second *plainFlow
	// merges says that the second table takes its files in turn, and lenient that it takes the north and large quantities.
	merges, lenient bool
	rowsOf          map[*plainFile][]row
	// given are the files that an operator has undone or dismissed, and pressed those that were replayed for nothing.
	given, pressed map[*plainFile]bool
}

func TestOutputSeeds(t *testing.T) {
	runSeeds(t, 100, func(seed uint64) report { return inWorld(t, seed, outputsStory) }, []string{
		"plain processed", "plain partial", "plain reject", "plain undone", "an output superseded", "mend the flow", "lost race in records",
	})
}

func outputsStory(w *world) {
	m := newOutputsModel(newPlainFlow(w), w.chance(0.4))
	finished := func() bool { return find(m.sent, func(f *plainFile) bool { return len(f.lines) > 0 }) != nil }
	m.play(m.settle,
		&actor{pick(w, 1, 3, 20), 2 + w.rng.IntN(2), func() bool { return true }, func() { m.send(m.chance(0.25), !m.merges && m.chance(0.3)) }},
		&actor{1, pick(w, 0, 2), finished, m.operatorActs},
		&actor{20, pick(w, 0, 1), func() bool { return len(w.running)+len(w.late) == 0 && m.uncommitted() != "" }, func() { m.remove(m.uncommitted()) }})
	m.finish()
}

func newOutputsModel(p *plainFlow, merges bool) *outputsModel {
	m := &outputsModel{plainFlow: p, merges: merges, rowsOf: map[*plainFile][]row{}, given: map[*plainFile]bool{}, pressed: map[*plainFile]bool{}}
	m.second = &plainFlow{world: p.world, table: secondTable, logVersion: -1, live: map[string][]row{}}
	m.afterCommit, m.second.afterCommit, m.sawLine = m.checkFirst, m.checkSecond, m.checkLine
	follow := m.onWrite
	m.onWrite = func(key string) {
		switch {
		case strings.HasPrefix(key, secondTable+"_delta_log/") && strings.HasSuffix(key, ".json"):
			m.second.sawEntry(key)
		case areaOf(key) != "history" || strings.Contains(key, "/"+sideDir):
			follow(key)
		case unwrap[ledger.Entry](m.get(key)).Outcome == ledger.Superseded:
			m.seen["an output superseded"]++
		}
	}
	m.configure()
	return m
}

func (m *outputsModel) configure() {
	const columns = "columns: [{name: id, type: long}, {name: qty, type: long, max: %d}, {name: region, type: string}]"
	lines, most, mode := "west", 1_000_000, ""
	if m.lenient {
		lines, most = "(west|north)", 1_000_000_000
	}
	if m.merges {
		mode = ", mode: merge, keys: [id]"
	}
	at := m.settings.location
	m.configureAll("", fmt.Sprintf("outputs: {a: {format: {lines: '.*,east'}, table: {url: %q, "+columns+"}}, "+
		"b: {format: {lines: '.*,%s'}, reject: {threshold: 0}, table: {url: %q, "+columns+"%s}}}", at(feedTable), 1_000_000, lines, at(secondTable), most, mode))
}

func (m *outputsModel) send(tooLarge, north bool) {
	rows := []row{{id: m.newValue(), qty: 1, region: "east"}, {id: m.newValue(), qty: 2, region: "west"}}
	if tooLarge {
		rows[1].qty = 2_000_000
	}
	if north {
		rows = append(rows, row{id: m.newValue(), qty: 3, region: "north"})
	}
	m.rowsOf[m.drop("send", fmt.Sprint("file", string(rune('a'+len(m.sent))), ".csv"), csvOf(rows), rows)] = rows
}

// uncommitted finds a data file of the second table that waits for its commit, as a rash vacuum would.
func (m *outputsModel) uncommitted() string {
	for _, key := range m.keys(secondTable) {
		if name := strings.TrimPrefix(key, secondTable); strings.HasPrefix(name, "part-") && m.second.live[name] == nil && len(m.given) == 0 && !m.merges {
			return key
		}
	}
	return ""
}

// has counts the rows of a file in a table, and wants none twice.
func (m *outputsModel) has(f *plainFile, table []row) (n int) {
	for _, r := range m.rowsOf[f] {
		switch i := slices.Index(table, r); {
		case i >= 0 && slices.Contains(table[i+1:], r):
			m.violate("the row %v is in its table twice", r)
		case i >= 0:
			n++
		}
	}
	return n
}

func (m *outputsModel) checkFirst(rows []row) {
	for _, f := range m.sent {
		if m.has(f, rows) > 0 && m.rowsOf[f][1].qty > 2 && !m.lenient {
			m.violate("the first table has rows of %s, which the second is known to reject", f.id)
		}
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.region != "east" }); i >= 0 {
		m.violate("the first table has the row %v", rows[i])
	}
}

func (m *outputsModel) checkSecond(rows []row) {
	var missing *plainFile
	for _, f := range m.sent {
		switch has := m.has(f, rows) > 0; {
		case has && missing != nil && m.merges:
			m.violate("%s has been merged before the older %s", f.id, missing.id)
		case !has && !m.given[f]:
			missing = f
		}
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.region == "east" }); i >= 0 {
		m.violate("the second table has the row %v", rows[i])
	}
}

// checkLine wants history to speak of a file only once every table is as it says.
func (m *outputsModel) checkLine(f *plainFile, line ledger.Entry) {
	has, all := m.has(f, m.rows())+m.has(f, m.second.rows()), len(m.rowsOf[f])
	if want, known := map[ledger.Outcome]int{ledger.Processed: all, ledger.Partial: 2, ledger.Reject: 0, ledger.Undone: 0}[line.Outcome]; known && has != want {
		m.violate("history has %s as %s, and the tables have %d of its %d rows: %s", f.id, line.Outcome, has, all, line.Reason)
	}
}

func (m *outputsModel) operatorActs() {
	f := pick(m.world, slices.DeleteFunc(slices.Clone(m.sent), func(f *plainFile) bool { return len(f.lines) == 0 })...)
	if f.last().Outcome.Loaded() && !m.merges && m.chance(0.5) {
		m.given[f] = true
		m.request(f, upload.Request{Action: ledger.Undo})
	} else {
		m.request(f, upload.Request{})
	}
}

// settle first replays a file with nothing mended, which must change nothing.
func (m *outputsModel) settle(f *plainFile) {
	if !m.lenient && m.pressed[f] {
		m.lenient = true
		m.seen["mend the flow"]++
		m.configure()
	}
	m.pressed[f] = true
	m.request(f, upload.Request{})
}

func (m *outputsModel) finish() {
	m.play(m.settle)
	for _, f := range m.sent {
		if has := m.has(f, m.rows()) + m.has(f, m.second.rows()); has != len(m.rowsOf[f]) && !m.given[f] {
			m.violate("the tables have %d of the rows %v of %s, and no reject is open", has, m.rowsOf[f], f.id)
		}
	}
	if left := m.keys(feedSource); m.archives && len(left) > 0 {
		m.violate("the source still has %v", left)
	}
}

func TestACrashAtEveryCallOfAFileWithOutputs(t *testing.T) {
	for name, c := range map[string]struct{ merges, tooLarge, north bool }{
		"a line that none takes": {north: true}, "one rejects it": {merges: true, tooLarge: true},
	} {
		t.Run(name, func(t *testing.T) {
			crashAtEveryCall(t, func(p *plainFlow) (begin, end func()) {
				p.archives = true
				m := newOutputsModel(p, c.merges)
				return func() { m.send(c.tooLarge, c.north) }, func() {
					m.pressed[m.sent[0]] = true
					m.finish()
				}
			})
		})
	}
}
