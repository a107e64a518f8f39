package simulation

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// export is the rows that a sender means as one delivery.
type export struct {
	begun time.Time
	dir   string
	parts [][]row
	// manifests are all that name its parts.
	manifests []*plainFile
	// cut says that a part cannot be read, and overwritten that the next export has begun in its place.
	cut, overwritten bool
	sealed, loaded   bool
}

// partsModel is a sender of deliveries, with a manifest that names the parts or one that marks their folder.
type partsModel struct {
	*plainFlow
	named, replaces, sameNames bool
	exports                    []*export
	// writes is what is left of the export that is being written.
	writes []func()
}

func TestPartSeeds(t *testing.T) {
	runSeeds(t, 150, func(seed uint64) report { return inWorld(t, seed, partsStory) }, []string{
		"send a part", "send a manifest", "send a rival manifest", "write the manifest again", "overwrite an export", "plain processed", "plain reject", "plain duplicate",
		"a second round", "lost race in parts", "lost race in plans", "lost race in claims", "lost race in records",
	})
}

func partsStory(w *world) {
	m := newPartsModel(newPlainFlow(w), w.chance(0.6), w.chance(0.3))
	m.sameNames = w.chance(0.5)
	exports := 2 + w.rng.IntN(2)
	sender := &actor{pick(w, 2, 10, 40), -1, func() bool { return len(m.writes) > 0 || len(m.exports) < exports && m.mayBegin() }, m.senderActs}
	again := &actor{1, pick(w, 0, 2), func() bool { return len(m.exports) > 0 && len(m.writes) == 0 }, m.repeatManifest}
	m.play(m.settle, sender, again)
	for len(m.writes) > 0 {
		m.senderActs()
	}
	m.finish()
}

func newPartsModel(p *plainFlow, named, replaces bool) *partsModel {
	m := &partsModel{plainFlow: p, named: named, replaces: replaces}
	m.afterCommit, m.sawLine = m.checkWhole, m.checkGrounds
	follow := m.onWrite
	m.onWrite = func(key string) {
		switch follow(key); {
		case areaOf(key) == "plans" && unwrap[ledger.Plan](m.get(key)).Sealed:
			m.exportOf(ledger.ID(strings.TrimSuffix(path.Base(key), ".json"))).sealed = true
		case path.Base(key) == "round.json" && unwrap[ledger.Round](m.get(key)).Agreed:
			m.seen["a second round"]++
		}
	}
	source, table := ", min_age: 0s, manifest: {name: _SUCCESS}", ""
	if named {
		source = ", manifest: {name: '.*manifest', files: parts}"
	}
	if replaces {
		table = ", mode: replace"
	}
	m.configureAll(source, fmt.Sprintf("table: {url: %q%s}", m.settings.location(feedTable), table))
	return m
}

func (m *partsModel) exportOf(id ledger.ID) *export {
	return find(m.exports, func(e *export) bool { return find(e.manifests, func(f *plainFile) bool { return f.id == id }) != nil })
}

// mayBegin keeps a sender from using a part's name again before a manifest has taken it, since nothing could then tell whose it is.
func (m *partsModel) mayBegin() bool {
	return !m.named || !m.sameNames || len(m.exports) == 0 || m.exports[len(m.exports)-1].sealed
}

func (m *partsModel) senderActs() {
	if len(m.writes) == 0 {
		m.begin(2+m.rng.IntN(2), m.chance(0.15))
		if m.named {
			m.rng.Shuffle(len(m.writes), func(i, j int) { m.writes[i], m.writes[j] = m.writes[j], m.writes[i] })
		}
	}
	write := m.writes[0]
	m.writes = m.writes[1:]
	write()
	for _, f := range m.exports[len(m.exports)-1].manifests {
		f.early = len(m.writes) > 0
	}
}

// begin plans the writes of an export, with its manifest last. Its last part has what looks like a number in a column of text.
func (m *partsModel) begin(parts int, cut bool) {
	e := &export{begun: time.Now(), dir: fmt.Sprint("day", len(m.exports), "/"), cut: cut}
	if m.sameNames {
		m.clearFolder()
		e.dir = "latest/"
	}
	m.exports = append(m.exports, e)
	for i := range parts {
		rows := []row{{id: m.newValue(), qty: m.newValue(), region: "east"}}
		if i == parts-1 {
			rows[0].region = "7"
		}
		key, data := fmt.Sprint(feedSource, e.dir, "part-", i, ".csv"), csvOf(rows)
		if cut && i == 1 {
			data = append(data, `1,2,"never closed`...)
		}
		e.parts, m.writes = append(e.parts, rows), append(m.writes, func() {
			m.put(key, data)
			m.note("send a part", key, fmt.Sprint(rows))
			m.raise(event.Created, key)
			// Parts that lie so far apart could be of two exports, so the manifest waits until it is the last to be written.
			if m.named && m.sameNames && len(e.manifests) > 0 && len(m.writes) == 0 && time.Since(e.begun) > 10*time.Minute {
				m.sendManifest(e, "write the manifest again", "")
			}
		})
	}
	m.writes = append(m.writes, func() { m.sendManifest(e, "send a manifest", "") })
}

// clearFolder does what Spark does before it overwrites a folder. A sender that names its parts just writes over them.
func (m *partsModel) clearFolder() {
	if len(m.exports) == 0 {
		return
	}
	m.exports[len(m.exports)-1].overwritten = true
	m.seen["overwrite an export"]++
	if !m.named {
		m.takeAway("latest/_SUCCESS")
		for _, key := range m.keys(feedSource + "latest/") {
			m.remove(key)
		}
	}
}

func (m *partsModel) sendManifest(e *export, what, prefix string) {
	name, text := e.dir+"_SUCCESS", []byte{}
	if m.named {
		var names []string
		for i := range e.parts {
			names = append(names, fmt.Sprint("s3://lake/", feedSource, e.dir, "part-", i, ".csv"))
		}
		name, text = e.dir+prefix+"manifest", must(json.Marshal(map[string][]string{"parts": names}))
	}
	if len(e.manifests) > 0 {
		// Of two manifests of the same parts, one may wait for ever.
		defer func() {
			for _, f := range e.manifests {
				f.withdrawn = true
			}
		}()
	}
	e.manifests = append(e.manifests, m.drop(what, name, text, e.parts))
}

func (m *partsModel) repeatManifest() {
	switch e := m.exports[len(m.exports)-1]; {
	case !m.named:
		m.sendManifest(e, "write the manifest again", "")
	case !m.sameNames:
		m.sendManifest(e, "send a rival manifest", pick(m.world, "copy/", "other-"))
	}
}

// settle says of a delivery which is asked that it is whole, as every export is, and dismisses any other.
func (m *partsModel) settle(f *plainFile) {
	request := upload.Request{Action: ledger.Dismiss}
	if m.rightlyAsked(f, f.last()) && m.kept(f) {
		request = upload.Request{Given: ledger.Given{Accept: question.Decided{question.Manifest}}}
	}
	m.request(f, request)
}

// rightlyAsked reports whether a line asks about a delivery that has fewer parts than a rejected one in its folder.
func (m *partsModel) rightlyAsked(f *plainFile, line ledger.Entry) bool {
	return !m.named && line.Question != nil && line.Question.Key == question.Manifest && slices.ContainsFunc(m.sent, func(other *plainFile) bool {
		return other.name == f.name && slices.ContainsFunc(other.lines, func(was ledger.Entry) bool { return was.Outcome == ledger.Reject && was.Parts > line.Parts })
	})
}

func (e *export) rows() []row { return slices.Concat(e.parts...) }

// checkWhole is the promise to a reader: each version has all of a delivery, once, or none of it.
func (m *partsModel) checkWhole(rows []row) {
	var want []row
	standing := 0
	for _, e := range m.exports {
		if slices.ContainsFunc(e.rows(), func(r row) bool { return slices.Contains(rows, r) }) {
			if want, standing, e.loaded = append(want, e.rows()...), standing+1, true; e.cut {
				m.violate("version %d has rows of %s, one of whose parts cannot be read", m.logVersion, e.dir)
			}
		}
	}
	if !slices.Equal(rows, sorted(want)) || m.replaces && standing != 1 {
		m.violate("version %d has the rows %v, and whole deliveries would be %v", m.logVersion, rows, want)
	}
}

func (m *partsModel) checkGrounds(f *plainFile, line ledger.Entry) {
	switch e := m.exportOf(f.id); {
	case line.Outcome.Loaded() && (!e.loaded || line.Parts != len(e.parts) || line.RowsLoaded != int64(len(e.rows()))):
		m.violate("history has %s with %d rows of %d parts, which is not what the table got", f.id, line.RowsLoaded, line.Parts)
	case line.Outcome == ledger.Reject && !e.cut && !e.overwritten && !m.rightlyAsked(f, line):
		m.violate("the good delivery %s is rejected: %s", f.id, line.Reason)
	}
}

// finish wants every export loaded that could be, and nothing left of the work on it.
func (m *partsModel) finish() {
	m.play(m.settle)
	for i, e := range m.exports {
		replaced := m.replaces && find(m.exports[i+1:], func(later *export) bool { return later.loaded }) != nil
		if !e.loaded && !e.cut && !e.overwritten && !replaced {
			m.violate("the rows %v have never loaded (last error: %v)", e.rows(), m.lastError)
		}
	}
	for key := range m.live {
		if m.version(feedTable+key) == "" {
			m.violate("the table's data file %s has been deleted", key)
		}
	}
	for _, key := range m.keys(workDir + "v1/plans/") {
		m.violate("%s is left over", key)
	}
}

// crashAtEveryCall disturbs each call that follows from a story's beginning. Afterwards either events come again, or only the timer does.
func crashAtEveryCall(t *testing.T, story func(*plainFlow) (begin, end func())) {
	onOneCore(t)
	run := func(f fault, n int, timerAlone bool) (writes []bool) {
		result := inWorld(t, 1, func(w *world) {
			p := newPlainFlow(w)
			w.weather, w.faultFor = calm, func(*call) fault { return none }
			begin, end := story(p)
			w.faultFor = func(c *call) fault {
				if writes = append(writes, c.writes); len(writes) != n {
					return none
				}
				if timerAlone {
					w.queue, w.weather.dropEvent = nil, 1
				}
				return f
			}
			begin()
			w.followEvents()
			w.recoverByTimer()
			end()
		})
		if len(result.violations) > 0 || f != none && result.seen[string(f)] != 1 {
			t.Fatalf("%s, number %d (timer alone: %t):\n%s", f, n, timerAlone, result)
		}
		return writes
	}
	calls := run(none, 0, false)
	for i, writes := range calls {
		// A crash just after a call that changes nothing is one just before it.
		run(crashBefore, i+1, i%2 == 0)
		if writes {
			run(crashAfter, i+1, true)
			run(crashAfter, i+1, false)
		}
	}
	t.Logf("%d calls", len(calls))
}

func TestACrashAtEveryCallOfADelivery(t *testing.T) {
	for name, c := range map[string]struct{ named, archives, cut bool }{
		"named parts": {true, true, false}, "a folder with a bad part": {false, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			crashAtEveryCall(t, func(p *plainFlow) (begin, end func()) {
				p.archives = c.archives
				m := newPartsModel(p, c.named, false)
				m.begin(2, c.cut)
				return func() {
					for len(m.writes) > 0 {
						m.senderActs()
					}
				}, m.finish
			})
		})
	}
}
