package simulation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// versionsModel is the table as a list of rows. Of each commit it takes only which attempts are in
// it, and whether they were given up; what they do to the rows it works out itself.
type versionsModel struct {
	*world
	mode                                  string
	dated, partitioned, fileID, maxShrink bool
	strict, takeOver, everTakeOver        bool

	sent     []*sentFile
	attempts []*modelAttempt
	live     []ownedRow
	// stacks holds the versions of each scope, oldest first, and newest the newest file that ever marked it.
	stacks map[string][]*heldVersion
	newest map[string]*sentFile

	logVersion int64
	// files are the table's live data files, as the log has them.
	files map[string][]ownedRow
	adds  map[string]object
	// saved has each version, for a RESTORE.
	saved   []savedTable
	datings []dating
}

type sentFile struct {
	id                    ledger.ID
	name, sender, version string
	day, sentAt           int
	modified              time.Time
	content               *content
	withdrawn             bool
	outcome               ledger.Outcome
	// appended holds the rows that it has loaded in a flow that appends, and undoneAt is when it was last undone.
	appended []row
	loaded   bool
	undoneAt int
	// read holds the scopes for which an attempt that loaded it had rows.
	read []string
	// cameBack says that a RESTORE has brought its rows back after an undo.
	cameBack bool
}

type modelAttempt struct {
	ledger.Record
	file *sentFile
	// outcome is what its commit came to, and line what history says.
	outcome, line ledger.Outcome
	removed       int64
}

type heldVersion struct {
	file *sentFile
	// rows are all that it has loaded in the scope, and replaced those that it took out.
	rows     []row
	replaced []ownedRow
	equals   []*sentFile
	undone   bool
}

func (m *versionsModel) compare(a, b *sentFile) int {
	return cmp.Or(cmp.Compare(a.day, b.day), a.modified.Compare(b.modified))
}

func (m *versionsModel) olderThan(f *sentFile, v *heldVersion) bool {
	return m.compare(f, v.file) < 0 || slices.ContainsFunc(v.equals, func(e *sentFile) bool { return m.compare(f, e) < 0 })
}

func (f *sentFile) equals(g *sentFile) bool { return f.name == g.name && f.content == g.content }

func (m *versionsModel) top(scope string) *heldVersion {
	if stack := m.stacks[scope]; len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return nil
}

// scopesOf divides the rows that an attempt is to load.
func (m *versionsModel) scopesOf(at *modelAttempt) map[string][]row {
	scopes, whole := map[string][]row{}, map[string]string{corrections: at.file.sender}[m.mode]
	if m.mode != partitions {
		scopes[whole] = nil
	}
	for _, r := range at.file.content.rows {
		scope, doubtful := whole, r.qty > strictQty
		if m.mode == partitions {
			scope = r.region
		}
		if doubtful && at.RowsRejected == 0 || !doubtful && at.Load.Only == "" {
			scopes[scope] = append(scopes[scope], r)
		}
	}
	return scopes
}

func (m *versionsModel) take(wanted func(ownedRow) bool) (taken []ownedRow) {
	m.live = slices.DeleteFunc(m.live, func(r ownedRow) bool {
		if wanted(r) {
			taken = append(taken, r)
		}
		return wanted(r)
	})
	return taken
}

func (m *versionsModel) takeOwn(f *sentFile) int {
	return len(m.take(func(r ownedRow) bool { return r.owner == f.id }))
}

func (m *versionsModel) add(f *sentFile, rows []row) {
	for _, r := range rows {
		m.live = append(m.live, ownedRow{r, f.id})
	}
}

// replaces reports whether a new version of a scope takes out a row.
func (m *versionsModel) replaces(scope string, r ownedRow) bool {
	switch m.mode {
	case partitions:
		return r.region == scope
	case corrections:
		return m.top(scope) != nil && r.owner == m.top(scope).file.id
	}
	return true
}

// held returns the rows that a file should have in the table.
func (m *versionsModel) held(f *sentFile) (rows []row, stands bool) {
	for scope := range m.stacks {
		if v := m.top(scope); v != nil && v.file == f {
			rows, stands = append(rows, v.rows...), true
		}
	}
	return append(rows, f.appended...), stands || f.loaded
}

func (m *versionsModel) inAnyStack(f *sentFile) bool {
	return find(slices.Concat(slices.Collect(maps.Values(m.stacks))...), func(v *heldVersion) bool { return v.file == f && !v.undone }) != nil
}

// takeForReload takes a file's rows out, and checks that the reload was allowed to go on.
func (m *versionsModel) takeForReload(at *modelAttempt) {
	f := at.file
	held, _ := m.held(f)
	taken := m.takeOwn(f)
	at.removed += int64(taken)
	if m.seen["rows reloaded"]++; taken < len(held) {
		m.seen["deleted rows reloaded"]++
	}
	loses := at.RowsRejected > 0 && slices.ContainsFunc(held, func(r row) bool { return r.qty > strictQty })
	if !at.Force && (taken < len(held) || loses) {
		m.violate("without --force, the reload of %s brought back deleted rows, or lost rows that had loaded", f.id)
	}
	f.appended = nil
	for scope := range m.stacks {
		if v := m.top(scope); v != nil && v.file == f {
			v.rows = nil
		}
	}
}

func (m *versionsModel) append(at *modelAttempt) ledger.Outcome {
	f := at.file
	if at.Action == ledger.Reload {
		m.takeForReload(at)
	} else if at.Load.Only == "" && find(m.sent, func(g *sentFile) bool { return g.loaded && g.equals(f) }) != nil {
		return ledger.Duplicate
	}
	if find(m.sent, func(g *sentFile) bool { return g.undoneAt > 0 && g.equals(f) }) != nil {
		m.seen["same bytes after an undo"]++
	}
	rows := m.scopesOf(at)[""]
	f.appended, f.loaded = append(f.appended, rows...), true
	m.add(f, rows)
	return at.Verdict
}

func (m *versionsModel) load(at *modelAttempt) ledger.Outcome {
	f, scopes := at.file, m.scopesOf(at)
	continues := at.Load.Only != "" || at.Action == ledger.Reload
	_, stands := m.held(f)
	if at.Action == ledger.Reload && !stands && len(scopes) > 0 && !m.inAnyStack(f) {
		// A RESTORE has taken it back, so it takes its turn again.
		if continues = false; !at.Force {
			m.violate("without --force, the reload of %s applied what a RESTORE had taken back", f.id)
		}
	}
	if continues && !stands && len(scopes) > 0 {
		return ledger.Skipped
	}
	var won, kept, same []string
	var rows, replaced int
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		had := find(m.stacks[scope], func(v *heldVersion) bool { return v.file == f && !v.undone }) != nil
		switch top := m.top(scope); {
		case top != nil && top.file == f && continues:
			kept = append(kept, scope)
		case at.Load.Only != "" && slices.Contains(f.read, scope):
			// A part of a file never stands for the whole.
		case top != nil && top.file.equals(f) && !continues:
			same = append(same, scope)
		case top == nil || at.Force && at.Action == "" && !continues || !had && !m.olderThan(f, top):
			won, rows = append(won, scope), rows+len(scopes[scope])
			replaced += len(slices.DeleteFunc(slices.Clone(m.live), func(r ownedRow) bool { return !m.replaces(scope, r) }))
			if top != nil && m.olderThan(f, top) {
				m.seen["older file forced"]++
			}
		}
	}
	if rows == 0 && replaced > 0 || m.maxShrink && 2*rows < replaced {
		m.seen["shrunk at the commit"]++
		return ledger.Reject
	}
	if same != nil {
		m.noteDating(same, f)
	}
	for _, scope := range slices.Concat(won, same) {
		if newest := m.newest[scope]; newest == nil || m.compare(newest, f) < 0 {
			m.newest[scope] = f
		}
	}
	switch written := len(won) + len(kept); {
	case written == 0 && len(same) > 0:
		return ledger.Duplicate
	case written == 0 && len(scopes) > 0:
		return ledger.Skipped
	case written+len(same) < len(scopes):
		m.seen["partition passed over"]++
	}
	f.read = slices.AppendSeq(f.read, maps.Keys(scopes))
	if at.Action == ledger.Reload {
		m.takeForReload(at)
	}
	for _, scope := range won {
		v := &heldVersion{file: f, replaced: m.take(func(r ownedRow) bool { return m.replaces(scope, r) })}
		if slices.ContainsFunc(v.replaced, func(r ownedRow) bool { return r.owner == "" }) {
			if m.seen["rows taken over"]++; !m.everTakeOver {
				m.violate("without take_over, %s removed another writer's rows", f.id)
			}
		}
		m.stacks[scope], at.removed = append(m.stacks[scope], v), at.removed+int64(len(v.replaced))
		m.seen["rows replaced"] += len(v.replaced)
	}
	for _, scope := range slices.Concat(won, kept) {
		m.top(scope).rows = append(m.top(scope).rows, scopes[scope]...)
		m.add(f, scopes[scope])
	}
	if at.Load.Only != "" {
		m.seen["rest added"]++
	}
	return at.Verdict
}

func (m *versionsModel) undo(at *modelAttempt) ledger.Outcome {
	f := at.file
	at.removed, f.appended, f.loaded, f.undoneAt = int64(m.takeOwn(f)), nil, false, m.step
	m.noteDating(nil, f)
	for scope, stack := range m.stacks {
		var back []ownedRow
		for _, v := range stack {
			v.undone = v.undone || v.file == f
		}
		for v := m.top(scope); v != nil && v.undone; v = m.top(scope) {
			if back, m.stacks[scope] = v.replaced, m.stacks[scope][:len(m.stacks[scope])-1]; v.file != f {
				m.seen["undo past an undone version"]++
			}
		}
		m.live = append(m.live, back...)
		m.seen["rows put back"] += len(back)
	}
	return ledger.Undone
}

func (m *versionsModel) sawWrite(key string) {
	switch {
	case strings.HasPrefix(key, versionsLog) && strings.HasSuffix(key, ".json"):
		m.sawEntry(key)
	case areaOf(key) == "records":
		r := unwrap[ledger.Record](m.get(key))
		m.attempts = append(m.attempts, &modelAttempt{Record: r, file: find(m.sent, func(f *sentFile) bool { return f.id == r.ID })})
	case areaOf(key) == "history":
		m.sawLine(unwrap[ledger.Entry](m.get(key)))
	}
}

// sawEntry holds the table against the model after a commit.
func (m *versionsModel) sawEntry(key string) {
	if m.logVersion++; logVersion(key) != m.logVersion {
		m.violate("%s was written in place of version %d", key, m.logVersion)
	}
	text := m.get(key)
	for _, at := range m.attempts {
		marks := bytes.Contains(text, []byte(at.Nonce)) || bytes.Contains(text, fmt.Appendf(nil, `"version":%d,`, at.TxnVersion()))
		if marks {
			m.sawAttempt(at, text)
		}
	}
	for line := range bytes.Lines(text) {
		var a struct{ Add object }
		if check(json.Unmarshal(line, &a)); a.Add != nil {
			m.adds[fmt.Sprint(a.Add["path"])] = a.Add
		}
	}
	adds, removes := 0, 0
	for _, a := range actionsIn(text) {
		switch {
		case a.Remove != nil && m.files[a.Remove.Path] == nil:
			m.violate("%s removes %s, which is not in the table", key, a.Remove.Path)
		case a.Remove != nil:
			delete(m.files, a.Remove.Path)
			delete(m.adds, a.Remove.Path)
			removes++
		case a.Add != nil:
			rows, err := decodeOwned(m.get(versionsTable+a.Add.Path), a.Add.Partition["region"])
			if adds++; err != nil {
				m.violate("%s adds %s, which is gone or damaged: %v", key, a.Add.Path, err)
			}
			m.files[a.Add.Path] = rows
		}
	}
	if adds > 0 && removes > 0 && m.mode == appends && bytes.Contains(text, []byte(ledger.Undone)) {
		m.seen["shared file rewritten"]++
	}
	var got, want []ownedRow
	for _, rows := range m.files {
		got = append(got, rows...)
	}
	for _, r := range m.live {
		want = append(want, m.asStored(r))
	}
	order := func(a, b ownedRow) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.owner, b.owner)) }
	if slices.SortFunc(got, order); !slices.Equal(got, slices.SortedFunc(slices.Values(want), order)) {
		m.violate("after version %d the table has %v, and the model %v", m.logVersion, got, want)
	}
	if len(slices.CompactFunc(slices.Clone(got), func(a, b ownedRow) bool { return a.id == b.id })) < len(got) {
		m.violate("after version %d the table has a row twice: %v", m.logVersion, got)
	}
	m.save()
}

func (m *versionsModel) asStored(r ownedRow) ownedRow {
	if !m.fileID {
		r.owner = ""
	}
	return r
}

func (m *versionsModel) sawAttempt(at *modelAttempt, entry []byte) {
	if at.outcome != "" {
		m.violate("%v is in a second commit", at.Key)
	}
	_, event, _ := bytes.Cut(entry, []byte(at.Nonce))
	event, _, _ = bytes.Cut(event, []byte("\n"))
	says := func(o ledger.Outcome) bool { return bytes.Contains(event, []byte(`\"outcome\":\"`+string(o))) }
	switch {
	case says(ledger.Superseded):
		at.outcome = ledger.Superseded
	case at.Action != "" && says(ledger.Skipped):
		at.outcome = ledger.Skipped
		m.allow(actionRefused)
	case at.Action == ledger.Undo:
		at.outcome = m.undo(at)
	case m.mode == appends:
		at.outcome = m.append(at)
	default:
		at.outcome = m.load(at)
	}
	if at.line != "" && at.line != at.outcome {
		m.violate("history had %v as %s, and a later commit makes it %s", at.Key, at.line, at.outcome)
	}
}

// sawLine holds a line of history against the attempt's commit, or wants a ground for there being none.
func (m *versionsModel) sawLine(line ledger.Entry) {
	at := find(m.attempts, func(at *modelAttempt) bool { return at.Key == line.Key() })
	f := at.file
	m.trace = append(m.trace, traceLine{step: m.step, what: "HISTORY", key: fmt.Sprint(at.Key), result: fmt.Sprint(at.Action, " ", line.Outcome, ": ", line.Reason)})
	m.seen["versions: "+string(line.Outcome)]++
	if at.line = line.Outcome; !line.Void() {
		f.outcome = line.Outcome
	}
	grounded := false
	switch {
	case at.outcome != "":
		grounded = at.outcome == line.Outcome && at.removed == line.RowsRemoved
	case line.Outcome == ledger.Superseded, line.Outcome == ledger.Dismissed:
		grounded = true
	case line.Outcome == ledger.Partial:
		grounded = line.RowsLoaded == 0
	case line.Outcome == ledger.Reject:
		repeats := m.mode == appends && find(m.sent, func(g *sentFile) bool { return g.cameBack && g.name == f.name }) != nil
		if grounded = f.content.broken || at.RowsRejected == at.RowsRead || repeats; !grounded && m.maxShrink && m.mode != appends {
			grounded = true
			m.allow(shrunkUnseen)
		}
	case line.Outcome == ledger.Duplicate:
		grounded = m.mode == appends && find(m.sent, func(g *sentFile) bool { return g.equals(f) && (g.loaded || g.undoneAt > f.sentAt) }) != nil
	case line.Outcome == ledger.Skipped && at.Load == nil:
		grounded = f.withdrawn
	case line.Outcome == ledger.Skipped:
		grounded = true
		for scope := range m.scopesOf(at) {
			grounded = grounded && m.newest[scope] != nil && m.compare(f, m.newest[scope]) < 0
		}
		if !grounded && at.Replay && !m.hasStoodAllAlong(at) {
			grounded = true
			m.allow(replaySkipped)
		}
	}
	if !grounded {
		m.violate("history has %v as %s with %d rows removed (%s), and the model as %q with %d", at.Key, line.Outcome, line.RowsRemoved, line.Reason, at.outcome, at.removed)
	}
}

// hasStoodAllAlong reports whether the rest of a file has rows for a scope in which nothing can have been in its way.
func (m *versionsModel) hasStoodAllAlong(at *modelAttempt) bool {
	if at.Load.Only == "" || m.seen["other engine restores"] > 0 || find(m.sent, func(f *sentFile) bool { return f.undoneAt > 0 }) != nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.scopesOf(at))), func(scope string) bool { return m.top(scope) != nil && m.top(scope).file == at.file })
}

func (m *versionsModel) checkVersionsEnd() {
	for _, key := range m.keys("") {
		if area := areaOf(key); slices.Contains([]string{"listed", "staged", "settled", "failures"}, area) || strings.HasPrefix(key, versionsSource) {
			m.violate("%s is left over (last error: %v)", key, m.lastError)
		}
	}
	for _, f := range m.sent {
		if f.outcome == "" && !f.withdrawn {
			m.violate("%s never got its outcome (last error: %v)", f.id, m.lastError)
		}
	}
	for _, at := range m.attempts {
		if at.line == "" {
			m.violate("%v never ended", at.Key)
		}
	}
	for key := range m.files {
		if m.version(versionsTable+key) == "" {
			m.violate("the table's data file %s is gone", key)
		}
	}
}
