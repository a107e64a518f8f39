package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// feedLine is a line of a change file. No two have the same qty.
type feedLine struct {
	row
	at      int
	deletes bool
}

// feedFile is a change file, or without an id a row that the other engine has appended.
type feedFile struct {
	id   ledger.ID
	name string
	// place is its rank among the files. One that is sent again takes that of the rejected one.
	place  int
	lines  []feedLine
	broken bool
	// dealtWith says that the operator has begun to dismiss it, or that it has been sent again.
	dealtWith bool
	// counts are the rows that it inserted, updated and deleted in the commit of that version.
	counts          []int64
	version         int64
	undone, undoing bool
}

type feedCell struct {
	feedLine
	place int
}

// feedState has each key's row, and its newest deletion.
type feedState struct{ rows, deleted map[int64]feedCell }

func newFeedState() feedState { return feedState{map[int64]feedCell{}, map[int64]feedCell{}} }

// feedModel follows the log of a merged table, with a JSON decoder and a Parquet reader that are not lakedrop's.
type feedModel struct {
	*world
	sequenced, deleting bool
	files, applied      []*feedFile
	logVersion          int64
	live                map[string][]row
	configuration       string
	// straggles says that the next file's event is late, and straggling are the files whose events still are.
	straggles  bool
	straggling []string
	// wasted counts the merges that each invocation has done after another had.
	wasted map[*invocation]int
}

func (m *feedModel) inTurn() bool { return !m.sequenced }

// mergeFile is the manual's rule for one file.
func (m *feedModel) mergeFile(state feedState, f *feedFile) (counts []int64) {
	table, winners := state.rows, map[int64]feedLine{}
	for _, line := range f.lines {
		if !m.sequenced || line.at >= winners[line.id].at {
			winners[line.id] = line
		}
	}
	var inserted, updated, deleted int64
	for id, line := range winners {
		old, found := table[id]
		deletion, wasDeleted := state.deleted[id]
		behindDeletion := m.sequenced && wasDeleted && cmp.Or(line.at-deletion.at, f.place-deletion.place) < 0
		switch {
		case found && f.id == "":
			m.violate("an undo has brought back key %d, which another writer has added since", id)
		case found && m.sequenced && cmp.Or(line.at-old.at, f.place-old.place) < 0:
			continue
		case !found && behindDeletion && f.id != "":
			m.seen["row behind a deletion"]++
			continue
		case line.deletes:
			if !behindDeletion {
				state.deleted[id] = feedCell{line, f.place}
			}
			if delete(table, id); found {
				deleted++
			}
			continue
		case found:
			updated++
		default:
			inserted++
		}
		table[id] = feedCell{line, f.place}
	}
	return []int64{inserted, updated, deleted}
}

// table is what the files that stand come to, as if those that are undone had never come.
func (m *feedModel) table() feedState {
	table := newFeedState()
	for _, f := range m.applied {
		if !f.undone {
			m.mergeFile(table, f)
		}
	}
	return table
}

// sawEntry holds the table against the model at each commit.
func (m *feedModel) sawEntry(key string) {
	if m.logVersion++; logVersion(key) != m.logVersion {
		m.violate("%s was written after version %d", key, m.logVersion-1)
	}
	for text := range bytes.Lines(m.get(key)) {
		var a struct {
			action
			Txn        struct{ AppID string }
			CommitInfo struct{ Operation string }
		}
		check(json.Unmarshal(text, &a))
		switch {
		case a.CommitInfo.Operation != "":
			m.seen["commit "+a.CommitInfo.Operation]++
		case a.Txn.AppID != "":
			m.sawTxn(a.Txn.AppID, text)
		case a.Remove != nil:
			if m.live[a.Remove.Path] == nil {
				m.violate("version %d removes %s, which is not live", m.logVersion, a.Remove.Path)
			}
			delete(m.live, a.Remove.Path)
		case a.Add != nil:
			rows, err := decodeRows(m.get(feedTable + a.Add.Path))
			if err != nil {
				m.violate("version %d adds %s, which cannot be read: %v", m.logVersion, a.Add.Path, err)
			}
			for i := range rows {
				rows[i].region = cmp.Or(a.Add.Partition["region"], rows[i].region)
			}
			m.live[a.Add.Path] = rows
		}
	}
	var want []row
	for cell := range maps.Values(m.table().rows) {
		want = append(want, cell.row)
	}
	if got := sorted(slices.Concat(slices.Collect(maps.Values(m.live))...)); !slices.Equal(got, sorted(want)) {
		m.violate("version %d has the rows %v, not %v", m.logVersion, got, want)
	}
}

// sawTxn learns from the log only which file a commit is about.
func (m *feedModel) sawTxn(appID string, line []byte) {
	var action struct{ Txn struct{ Version int64 } }
	check(json.Unmarshal(line, &action))
	f := find(m.files, func(f *feedFile) bool { return strings.Contains(appID, ":"+string(f.id)+":") })
	switch {
	case f == nil || action.Txn.Version != m.logVersion:
	case strings.HasPrefix(appID, "lakedrop.unmerge:"):
		if f.undone || !f.undoing {
			m.violate("%s was undone twice, or unasked", f.name)
		}
		if f.undone = true; f != m.applied[len(m.applied)-1] {
			m.seen["undo of an earlier merge"]++
		}
	case f.counts != nil || f.broken:
		m.violate("version %d merges %s, which is broken or has been merged", m.logVersion, f.name)
	default:
		m.checkTurn(f)
		f.counts, f.version, m.applied = m.mergeFile(m.table(), f), m.logVersion, append(m.applied, f)
	}
}

var mergeOfAFile = regexp.MustCompile(`"lakedrop\.merge:[^{]*`)

// sawCall notices a commit that loses to one of the same file.
func (m *feedModel) sawCall(c *call, f fault) {
	if f != none {
		m.wasted[c.by] = -1 // The fault may hide from it that it has lost.
	}
	if c.op != "put" || c.by.cause == nil || c.by.cause.to != dispatch.Deltalog || !strings.HasPrefix(c.key, feedLog) || !bytes.Contains(c.data, []byte(`"MERGE"`)) {
		return
	}
	if theirs := m.get(c.key); !bytes.Equal(theirs, c.data) && slices.EqualFunc(mergeOfAFile.FindAll(theirs, -1), mergeOfAFile.FindAll(c.data, -1), bytes.Equal) {
		m.seen["merge done twice"]++
		if m.wasted[c.by]++; m.wasted[c.by] > 1 {
			m.violate("#%d goes on with merges that another call does too", c.by.id)
		}
	}
}

// checkWaitingIsNoTry lets the timer run, in calm weather, before anybody deals with a rejected file.
func (m *feedModel) checkWaitingIsNoTry() {
	for range 3 {
		m.queue = nil
		m.pass(25 * time.Hour)
		bad := m.rejected()
		if bad == nil || !m.inTurn() {
			return
		}
		m.handle(timerEvent)
		m.finishRunning()
		for _, key := range m.keys(workDir + "v1/staged/") {
			f := find(m.files, func(f *feedFile) bool { return strings.Contains(key, string(f.id)) })
			if f.broken || f.place <= bad.place || f.counts != nil {
				continue
			}
			if m.seen["wait behind a reject"]++; unwrap[ledger.Marker](m.get(key)).Tries > 1 {
				m.violate("%s only waits for %s, and has collected tries", f.name, bad.name)
			}
		}
	}
}

func (m *feedModel) checkTurn(f *feedFile) {
	skipped := find(m.files, func(older *feedFile) bool { return older.place < f.place && older.counts == nil && !older.dealtWith })
	switch {
	case skipped == nil:
	case m.inTurn():
		m.violate("%s was merged before the older %s", f.name, skipped.name)
	default:
		m.seen["merge out of turn"]++
	}
}

// history returns the lines of a file's attempts.
func (m *feedModel) history(f *feedFile) (lines []ledger.Entry) {
	for _, key := range m.keys(workDir + "v1/history/") {
		if strings.Contains(key, string(f.id)) {
			lines = append(lines, unwrap[ledger.Entry](m.get(key)))
		}
	}
	return lines
}

func (m *feedModel) checkFeedEnd() {
	for _, key := range m.keys("") {
		if slices.Contains([]string{"listed", "staged", "settled"}, areaOf(key)) || strings.HasPrefix(key, feedSource) {
			m.violate("%s is left over (last error: %v)", key, m.lastError)
		}
	}
	for path := range m.live {
		if m.version(feedTable+path) == "" {
			m.violate("the live file %s has been deleted", path)
		}
	}
	for _, f := range m.files {
		lines := m.history(f)
		has := func(outcome ledger.Outcome) int {
			return slices.IndexFunc(lines, func(e ledger.Entry) bool { return e.Outcome == outcome })
		}
		switch loaded := has(ledger.Processed); {
		case (has(ledger.Reject) >= 0) != f.broken, (loaded >= 0) == f.broken, (has(ledger.Undone) >= 0) != f.undone:
			m.violate("the history of %s (broken %t, undone %t) is %+v", f.name, f.broken, f.undone, lines)
		case f.broken:
		case lines[loaded].RowsInserted == nil || *lines[loaded].TableVersion != f.version ||
			!slices.Equal([]int64{*lines[loaded].RowsInserted, *lines[loaded].RowsUpdated, *lines[loaded].RowsDeleted}, f.counts):
			m.violate("%s did %v in version %d, and history has %+v", f.name, f.counts, f.version, lines[loaded])
		}
	}
}
