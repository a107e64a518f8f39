package simulation

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// consignment is the rows that a sender means once, however often and in whatever form it sends them.
type consignment struct {
	editions []*edition
	// spread says that it went out under a second name before it had loaded. It is then not corrected,
	// since nothing would tie the correction to the name that loaded.
	spread bool
	undone bool
}

// edition is one text of a consignment.
type edition struct {
	of   *consignment
	rows []row
	text []byte
	// cut ones cannot be read, latin ones only with their encoding, and drifted ones have renamed a column.
	cut, latin, drifted bool
	committed           bool
}

// good are the rows that can load.
func (e *edition) good() []row {
	return slices.DeleteFunc(slices.Clone(e.rows), func(r row) bool { return r.qty == ragged })
}

// repeatsModel is senders who correct, copy, rename, drift and resend to a flow that appends and sets nothing.
type repeatsModel struct {
	*plainFlow
	undoes       bool
	consignments []*consignment
	editionOf    map[*plainFile]*edition
	// latest is the consignment that may be corrected under each name.
	latest map[string]*consignment
}

func TestRepeatSeeds(t *testing.T) {
	runSeeds(t, 200, func(seed uint64) report { return inWorld(t, seed, repeatsStory) }, []string{
		"send new rows", "correct", "send again", "send a copy", "rename", "gzip afresh", "drift",
		"asked resend", "asked duplicates", "plain duplicate", "plain partial", "plain skipped", "plain undone", "replace one file", "closed by a correction", "correct after an undo",
	})
}

func repeatsStory(w *world) {
	m := newRepeatsModel(newPlainFlow(w), w.chance(0.3))
	finished := func() bool { return find(m.sent, func(f *plainFile) bool { return len(f.lines) > 0 }) != nil }
	m.play(m.settle,
		&actor{pick(w, 1, 1, 3, 10), 4 + w.rng.IntN(5), func() bool { return true }, m.senderActs},
		&actor{1, pick(w, 0, 3, 6), finished, m.operatorActs})
	m.correctTwice()
	m.checkNothingLost()
	m.undoACorrection()
}

func newRepeatsModel(p *plainFlow, undoes bool) *repeatsModel {
	m := &repeatsModel{plainFlow: p, undoes: undoes, editionOf: map[*plainFile]*edition{}, latest: map[string]*consignment{}}
	m.afterCommit, m.sawLine = m.checkRows, m.checkGrounds
	m.configure("")
	return m
}

// correctTwice has two corrections wait together, and the newer answered first. Then a copy of what it replaced comes.
func (m *repeatsModel) correctTwice() {
	c := m.latest["a.csv"]
	if c == nil || c.spread || !m.chance(0.2) {
		return
	}
	for range 2 {
		m.send("correct", "a.csv", m.newEdition(c, m.corrected(c.editions[len(c.editions)-1].rows)))
		m.recoverByTimer()
	}
	if newer := m.sent[len(m.sent)-1]; newer.last().Outcome == ledger.Reject {
		m.settle(newer)
		m.recoverByTimer()
	}
	if first := find(m.sent, func(f *plainFile) bool { return m.editionOf[f].of == c && m.editionOf[f].committed }); first != nil {
		m.sendCopy(first)
	}
	m.play(m.settle)
}

// undoACorrection ends the story with a turn that chance seldom takes: the file that the undo brings back is corrected again.
func (m *repeatsModel) undoACorrection() {
	f := find(m.sent, func(f *plainFile) bool {
		c := m.editionOf[f].of
		return len(f.lines) > 0 && f.last().Outcome.Loaded() && f.last().RowsRemoved > 0 && m.latest[f.name] == c && !c.spread
	})
	if f == nil {
		return
	}
	c := m.editionOf[f].of
	c.undone = true
	m.request(f, upload.Request{Action: ledger.Undo})
	m.recoverByTimer()
	m.send("correct after an undo", f.name, m.newEdition(c, m.corrected(c.editions[len(c.editions)-1].rows)))
	m.recoverByTimer()
}

func (m *repeatsModel) newEdition(c *consignment, rows []row) *edition {
	// A table that was made of a drifted file would have no column that the checker knows.
	return m.write(&edition{of: c, rows: rows, cut: m.chance(0.08), latin: m.chance(0.2)}, m.logVersion >= 0)
}

// write gives an edition its text, and adds it to its consignment.
func (m *repeatsModel) write(e *edition, mayDrift bool) *edition {
	c := e.of
	header, note, end := "id,qty,region,note", ",fine", pick(m.world, "\n", "\r\n")
	if e.latin {
		note = ",s\xfc\xdf"
	}
	if mayDrift && m.chance(0.2) {
		m.seen["drift"]++
		if e.drifted = m.chance(0.4); e.drifted {
			header = "id,quantity,region,note"
		} else {
			header, note = header+",extra", note+",more"
		}
	}
	text := header + end
	for _, r := range e.rows {
		if text += fmt.Sprintf("%d,%d,%s%s", r.id, r.qty, r.region, note); r.qty == ragged {
			text += ",surplus"
		}
		text += end
	}
	if e.cut {
		text += `1,2,"never closed` + end
	}
	e.text = []byte(text)
	if same := find(c.editions, func(other *edition) bool { return bytes.Equal(other.text, e.text) }); same != nil {
		e = same
	}
	c.editions = append(c.editions, e)
	return e
}

func (m *repeatsModel) newRow() row {
	return row{id: m.newValue(), qty: m.newValue(), region: pick(m.world, "east", "west")}
}

func (m *repeatsModel) send(what, name string, e *edition) {
	data := e.text
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		zipper.Comment = fmt.Sprint(m.step)
		must(zipper.Write(data))
		check(zipper.Close())
		data = packed.Bytes()
	}
	m.editionOf[m.drop(what, name, data, fmt.Sprint(e.rows, " cut=", e.cut, " latin=", e.latin, " drifted=", e.drifted))] = e
}

func (m *repeatsModel) senderActs() {
	name := pick(m.world, []string{"a.csv", "b.csv", "a.csv", "c.csv.gz"}[:m.weather.names]...)
	var earlier *plainFile
	if len(m.sent) > 0 {
		earlier = pick(m.world, m.sent[max(len(m.sent)-3, 0):]...)
	}
	switch c := m.latest[name]; {
	case c != nil && !c.spread && m.chance(0.45):
		m.send("correct", name, m.newEdition(c, m.corrected(c.editions[len(c.editions)-1].rows)))
	case earlier != nil && m.chance(0.25):
		m.sendAgain(earlier)
	case earlier != nil && m.chance(0.3):
		m.sendCopy(earlier)
	default:
		rows := []row{m.newRow(), m.newRow(), m.newRow(), m.newRow()}[:3+m.rng.IntN(2)]
		if m.chance(0.15) {
			rows[1].qty = ragged
		}
		c = &consignment{}
		m.consignments, m.latest[name] = append(m.consignments, c), c
		m.send("send new rows", name, m.newEdition(c, rows))
	}
}

// corrected changes one value, or all, or adds a row, so that no two editions have the same rows.
func (m *repeatsModel) corrected(rows []row) []row {
	rows = slices.Clone(rows)
	switch m.rng.IntN(3) {
	case 0:
		rows[1].qty = m.newValue()
	case 1:
		for i := range rows {
			rows[i].qty = m.newValue()
		}
	default:
		rows = append(rows, m.newRow())
	}
	return rows
}

// sendAgain leaves out an edition that has been corrected, unless its consignment is still the last of its name.
func (m *repeatsModel) sendAgain(f *plainFile) {
	e := m.editionOf[f]
	if m.latest[f.name] != e.of {
		if len(e.of.editions) > 1 || e.of.spread {
			return
		}
		e.of.spread, m.latest[f.name] = true, nil
	} else if e != e.of.editions[len(e.of.editions)-1] {
		return
	}
	what := "send again"
	if strings.HasSuffix(f.name, ".gz") {
		what = "gzip afresh"
	}
	m.send(what, f.name, e)
}

func (m *repeatsModel) sendCopy(f *plainFile) {
	e, what := m.editionOf[f], "send a copy"
	if !e.committed || m.undoes {
		if len(e.of.editions) > 1 {
			return
		}
		e.of.spread = true
	}
	if f.version == m.version(feedSource+f.name) && m.chance(0.6) {
		what = "rename"
		m.takeAway(f.name)
		m.remove(feedSource + f.name)
	}
	m.send(what, fmt.Sprintf("copy %d%s", m.step, pick(m.world, ".csv", ".csv.gz")), e)
}

// standing is the edition of a consignment that the table has.
func (m *repeatsModel) standing(c *consignment) *edition {
	rows := slices.DeleteFunc(m.rows(), func(r row) bool {
		return find(c.editions, func(e *edition) bool {
			return slices.ContainsFunc(e.rows, func(own row) bool { return own.id == r.id })
		}) == nil
	})
	for _, e := range slices.Backward(c.editions) {
		if slices.Equal(rows, e.good()) && !e.cut && !e.drifted {
			return e
		}
	}
	if len(rows) > 0 {
		m.violate("version %d has the rows %v, which are not those of one file: some are doubled, altered or missing", m.logVersion, rows)
	}
	return nil
}

func (m *repeatsModel) checkRows(rows []row) {
	left := len(rows)
	for _, c := range m.consignments {
		if e := m.standing(c); e != nil {
			e.committed, left = true, left-len(e.good())
		}
	}
	if left != 0 {
		m.violate("version %d has %d rows that belong to no file", m.logVersion, left)
	}
}

// checkGrounds wants no ordinary file asked anything, and no reject closed by a file with other rows.
func (m *repeatsModel) checkGrounds(f *plainFile, line ledger.Entry) {
	e := m.editionOf[f]
	anyCommitted := find(e.of.editions, func(other *edition) bool { return other.committed }) != nil
	switch {
	case line.Outcome == ledger.Duplicate || line.Question != nil && line.Question.Key == question.Duplicates:
		if !e.committed {
			m.violate("%s is taken for a copy, though its content has never loaded", f.id)
		}
	case line.Question != nil && line.Question.Key == question.Resend:
		if !anyCommitted {
			m.violate("%s is asked, though none of its rows has ever loaded: %s", f.id, line.Reason)
		}
	case line.Outcome == ledger.Reject && !e.cut && !e.latin && !e.drifted:
		m.violate("the good file %s is rejected: %s", f.id, line.Reason)
	case line.Outcome == ledger.Skipped && !f.withdrawn && !slices.ContainsFunc(f.lines, func(e ledger.Entry) bool { return e.Outcome == ledger.Partial }):
		m.violate("%s is skipped: %s", f.id, line.Reason)
	case line.Outcome.Loaded() && !e.committed:
		m.violate("history has %s as %s, and the table never had its rows", f.id, line.Outcome)
	}
	for _, id := range line.Closes {
		if m.seen["closed by a correction"]++; m.editionOf[find(m.sent, func(f *plainFile) bool { return f.id == id })].of != e.of {
			m.violate("%s closes %s, whose rows it does not have", f.id, id)
		}
	}
}

// operatorActs follows a question's true answer, or replays a file without a thought, or undoes one.
func (m *repeatsModel) operatorActs() {
	f := pick(m.world, slices.DeleteFunc(slices.Clone(m.sent), func(f *plainFile) bool { return len(f.lines) == 0 })...)
	switch outcome := f.last().Outcome; {
	case outcome.Loaded() && m.undoes && m.chance(0.5):
		m.editionOf[f].of.undone = true
		m.request(f, upload.Request{Action: ledger.Undo})
	case outcome == ledger.Reject && m.chance(0.6):
		m.settle(f)
	default:
		m.request(f, upload.Request{Given: m.encodingOf(f)})
	}
}

func (m *repeatsModel) encodingOf(f *plainFile) (given ledger.Given) {
	if m.editionOf[f].latin {
		given.Format = []question.Setting{{Key: "format.encoding", Value: `"windows-1252"`}}
	}
	return given
}

func (m *repeatsModel) settle(f *plainFile) {
	e, line := m.editionOf[f], f.last()
	standing, request := m.standing(e.of), upload.Request{Given: m.encodingOf(f)}
	// An operator may go by the question alone, though a newer correction has loaded since.
	if named := find(m.sent, func(other *plainFile) bool { return other.id == line.Repeats }); named != nil && line.Question != nil &&
		offers(line.Question, "table.resend", "replace") && standing != e && m.chance(0.5) {
		standing = m.editionOf[named]
	}
	switch {
	case e.cut, e.drifted, !m.kept(f), slices.ContainsFunc(f.lines, func(e ledger.Entry) bool { return e.Outcome == ledger.Partial }),
		standing != nil && slices.Index(e.of.editions, standing) >= slices.Index(e.of.editions, e), e.of.undone,
		line.Question != nil && line.Question.Key == question.Duplicates:
		request = upload.Request{Action: ledger.Dismiss}
	case line.Question != nil && offers(line.Question, "table.resend", "replace"):
		m.seen["replace one file"]++
		request.Given.Resend = config.ResendReplace
	}
	m.request(f, request)
}

// checkNothingLost wants each consignment in the table as its last edition that was read and could be loaded, or a later one.
func (m *repeatsModel) checkNothingLost() {
	for _, f := range m.sent {
		e := m.editionOf[f]
		if e.cut || e.drifted || e.of.undone || len(f.lines) == 0 || f.lines[0].Outcome == ledger.Skipped || !m.kept(f) && !f.lines[0].Outcome.Loaded() {
			continue
		}
		if standing := m.standing(e.of); standing == nil || slices.Index(e.of.editions, standing) < slices.Index(e.of.editions, e) {
			m.violate("the rows %v of %s are not in the table, and no reject is open", e.rows, f.id)
		}
	}
}
