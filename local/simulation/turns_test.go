package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// TestRareTurnSeeds plays turns that chance takes once in hundreds of seeds, one for each seed. Each is judged by its story's checker.
func TestRareTurnSeeds(t *testing.T) {
	turns := slices.Concat(repeatTurns, versionTurns, mergeTurns, []func(*world){renameTurn})
	playFeedSeeds(t, uint64(len(turns)), func(w *world) { turns[(w.ids.seed-1)%uint64(len(turns))](w) })
}

// renameTurn moves a file that has loaded, in a source that can tell. Nobody should be asked about it.
func renameTurn(w *world) {
	w.settings = plainSettings(tableFlow)
	w.settings.archive, w.settings.renames = "", true
	loaded := w.send("a.csv", w.csv(false, small))
	w.followEvents()
	w.rename(loaded.key)
	w.recoverByTimer()
	w.checkEnd()
	if find(w.arrivals[1].attempts, func(at *attempt) bool { return at.line != nil && at.line.Outcome == ledger.Duplicate }) == nil {
		w.violate("the renamed file is not known for a duplicate")
	}
}

var repeatTurns = []func(*world){
	// A correction is replayed after other rows have loaded under its name.
	repeatTurn(func(m *repeatsModel) {
		correction := m.arrive(m.editionOf[m.arrive(nil, false)].of, true)
		m.arrive(nil, false)
		m.settle(correction)
	}),
	// The file that loaded last is not the one that came last. The next has too little of that one to be found among older files.
	repeatTurn(func(m *repeatsModel) {
		late, last := m.arrive(nil, true), m.arrive(nil, false)
		m.settle(late)
		m.recoverByTimer()
		e := m.editionOf[last]
		m.send("send", "a.csv", m.write(&edition{of: e.of, rows: []row{e.rows[2], m.newRow(), m.newRow(), m.newRow()}}, false))
	}),
	// Of two corrections that wait, the older is answered last.
	repeatTurn(func(m *repeatsModel) {
		c := m.editionOf[m.arrive(nil, false)].of
		older, newer := m.arrive(c, false), m.arrive(c, false)
		for _, f := range []*plainFile{newer, older} {
			m.request(f, upload.Request{Given: ledger.Given{Resend: config.ResendReplace}})
			m.recoverByTimer()
		}
	}),
}

func repeatTurn(turn func(*repeatsModel)) func(*world) {
	return func(w *world) {
		p := newPlainFlow(w)
		p.archives, w.weather, w.faultFor = true, calm, func(*call) fault { return none }
		m := newRepeatsModel(p, false)
		turn(m)
		m.play(m.settle)
		m.checkNothingLost()
	}
}

// arrive sends a correction of a consignment or, without one, new rows under the same name. It waits for the outcome.
func (m *repeatsModel) arrive(c *consignment, latin bool) *plainFile {
	rows := []row{m.newRow(), m.newRow(), m.newRow()}
	if c == nil {
		c = &consignment{}
		m.consignments = append(m.consignments, c)
	} else {
		rows = append(slices.Clone(c.editions[0].rows), rows[0])
	}
	m.send("send", "a.csv", m.write(&edition{of: c, rows: rows, latin: latin}, false))
	m.recoverByTimer()
	return m.sent[len(m.sent)-1]
}

var versionTurns = []func(*world){
	// A duplicate gives the version that stands a later date than that of a file whose event is lost.
	versionTurn(snapshots, func(m *versionsModel) {
		first := m.arrive(1, m.newRows(small)...)
		for _, f := range []*sentFile{{sender: "b", content: m.csv(false, small)}, {sender: "a", content: first.content}} {
			m.pass(time.Minute)
			m.queue, m.weather.dropEvent, f.day, f.sentAt, f.modified = nil, 0, 1, m.step, time.Now()
			m.drop(f)
		}
		m.followEvents()
		m.recoverByTimer()
	}),
	// A reload under stricter rules would lose a row.
	versionTurn(appends, func(m *versionsModel) {
		f := m.arrive(1, m.newRows(small, medium)...)
		m.strict = true
		m.configure()
		m.ask(f, ledger.Reload)
	}),
	// A reload would bring back a row that another engine has deleted.
	versionTurn(appends, func(m *versionsModel) {
		f := m.arrive(1, m.newRows(small, small)...)
		for key, rows := range maps.Clone(m.files) {
			m.take(func(r ownedRow) bool { return r.row == rows[0].row })
			m.engineCommit("other engine deletes", "DELETE", []string{key}, rows[1:])
		}
		m.ask(f, ledger.Reload)
	}),
	// An undo goes past a version that is undone. No days pass, since they would end the retention.
	versionTurn(snapshots, func(m *versionsModel) {
		for day := range 3 {
			m.drop(&sentFile{sender: "a", day: day + 1, sentAt: m.step, modified: time.Now(), content: m.csv(false, small)})
			m.followEvents()
		}
		for _, f := range m.sent[1:] {
			m.request(f, upload.Request{Action: ledger.Undo})
			m.followEvents()
		}
		if len(m.live) != 1 || m.live[0].owner != m.sent[0].id {
			m.violate("the table has the rows %v, and not those of the first file", m.live)
		}
	}),
	// The rest of a partial file goes on from that file's own version.
	versionTurn(snapshots, func(m *versionsModel) {
		m.strict = true
		m.configure()
		partial := m.arrive(1, m.newRows(small, medium)...)
		m.strict = false
		m.configure()
		m.ask(partial, "")
	}),
	// The same bytes come after an undo.
	versionTurn(appends, func(m *versionsModel) {
		same := m.newRows(small)
		m.ask(m.arrive(1, same...), ledger.Undo)
		m.arrive(1, same...)
	}),
}

func versionTurn(mode string, turn func(*versionsModel)) func(*world) {
	return func(w *world) {
		m := newVersionsModel(w, mode)
		m.dated, m.fileID, w.onWrite = true, true, m.sawWrite
		m.configure()
		turn(m)
		m.checkVersionsEnd()
	}
}

func (m *versionsModel) ask(f *sentFile, action ledger.Action) {
	m.request(f, upload.Request{Action: action})
	m.recoverByTimer()
}

var mergeTurns = []func(*world){
	// A row comes after the deletion of its key in a newer file, with the same sequence.
	mergeTurn(func(m *feedModel) {
		older, newer := m.upsert(1, 1), m.deletion(1, 1)
		m.announce(newer, older)
	}),
	// A file is undone to which a row has lost, as one of its rows and as one of its deletions.
	mergeTurn(func(m *feedModel) {
		winner := m.upsert(1, 2)
		m.announce(winner, m.upsert(1, 1))
		m.undo(winner)
	}),
	mergeTurn(func(m *feedModel) {
		winner := m.deletion(1, 2)
		m.announce(winner, m.upsert(1, 1))
		m.undo(winner)
	}),
	// An undo leaves a late file as the newest, and a still older one ties with it.
	mergeTurn(func(m *feedModel) {
		oldest, late, newest := m.upsert(1, 1), m.upsert(1, 1), m.upsert(2, 1)
		m.announce(newest, late)
		m.undo(newest)
		m.announce(oldest)
	}),
	// Between a merge's plan and its commit, a call that then dies deletes the absent key.
	mergeTurn(func(m *feedModel) {
		deletion, upsert, before := m.deletion(1, 2), m.upsert(1, 1), m.logVersion
		m.raise(event.Created, feedSource+upsert.name)
		m.followUntil(func() bool { return find(m.pending, commits) != nil })
		m.holdUp(func() {
			m.raise(event.Created, feedSource+deletion.name)
			m.followUntil(func() bool { return m.logVersion > before })
			m.kill(m.running[0].process)
		})
	}),
	// Two calls go down the line of files abreast, and the same one loses each time.
	mergeTurn(func(m *feedModel) {
		var staged []delivery
		for at := range 4 {
			m.raise(event.Created, feedSource+m.upsert(0, 2+at).name)
			m.followUntil(func() bool { return len(m.running) == 0 && m.queue[0].to == dispatch.Deltalog })
			staged, m.queue = append(staged, m.queue...), nil
		}
		m.handle(staged[0])
		m.handle(staged[1])
		for m.tick(); len(m.running) > 0; m.tick() {
			if c := find(m.pending, func(c *call) bool { return !commits(c) }); c != nil {
				m.serve(c)
				continue
			}
			// One that has lost pauses before it goes on.
			if len(m.pending) == len(m.running) {
				for len(m.pending) > 0 {
					m.serve(m.pending[0])
				}
			}
		}
	}),
}

func mergeTurn(turn func(*feedModel)) func(*world) {
	return func(w *world) {
		m := newFeedModel(w, true, true)
		m.straggles, w.weather.coldStart = true, 1
		w.faultFor = func(c *call) fault {
			m.sawCall(c, none)
			return none
		}
		m.announce(m.upsert(0, 1))
		turn(m)
		m.finishFeed()
		m.checkFeedEnd()
	}
}

func commits(c *call) bool { return c.op == "put" && strings.HasPrefix(c.key, feedLog) }

func (m *feedModel) upsert(key int64, at int) *feedFile   { return m.sendLine(key, at, false) }
func (m *feedModel) deletion(key int64, at int) *feedFile { return m.sendLine(key, at, true) }

// sendLine puts a file of one line into the source, and raises no event.
func (m *feedModel) sendLine(key int64, at int, deletes bool) *feedFile {
	line := m.newLine()
	line.id, line.at, line.deletes = key, at, deletes
	f := &feedFile{name: fmt.Sprint(len(m.files), ".csv"), place: len(m.files) + 1, lines: []feedLine{line}}
	m.pass(time.Second)
	m.sendFile(f)
	return f
}

// announce has the files merged in that order.
func (m *feedModel) announce(files ...*feedFile) {
	for _, f := range files {
		m.raise(event.Created, feedSource+f.name)
		m.followEvents()
	}
}

func (m *feedModel) undo(f *feedFile) {
	f.undoing = true
	m.request(f, ledger.Undo)
	m.followEvents()
}
