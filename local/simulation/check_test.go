package simulation

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// truth is what the checker knows. It comes from what the sender sent and from the calls that the
// store carried out. History is a claim that is held against it; records and txn actions decide nothing.
type truth struct {
	arrivals  []*arrival
	lastRowID int64
	sideRows  []row
	controls  []*controlFile
	table     tableTruth
	// targets has everything that each name in a copy flow's target has held.
	targets      map[string][]tenancy
	notified     map[notification]bool
	reconfigured bool
	// progress counts the writes that take work forward.
	progress  int
	lastError error
}

func newTruth() truth {
	return truth{
		table:   tableTruth{version: -1, files: map[string]*dataFile{}, live: map[string]*dataFile{}},
		targets: map[string][]tenancy{}, notified: map[notification]bool{},
	}
}

type notification struct {
	ledger.Key
	outcome ledger.Outcome
}

// arrival is one version of a file that the sender wrote.
type arrival struct {
	id                 ledger.ID
	name, key, version string
	content            *content
	sentAt             int
	modified           time.Time
	// inode is shared by the arrivals that are one file, renamed.
	inode int
	// restored says that it came back to the source, as the same version, after it had been archived.
	restored bool
	// withdrawn says that the sender overwrote or removed it.
	withdrawn bool
	attempts  []*attempt
	// archived are the keys of its copies in the archive.
	archived []string
	commits  []commit
}

// attempt begins when a record is created, or for register when a line of history is.
type attempt struct {
	settings   settings
	record     []byte
	recordedAt int
	// settledAt is when its outcome was first stored, or 0. outcomes are all that were stored.
	settledAt int
	outcomes  []ledger.Outcome
	// mayReject says whether the file's own content was ground for a reject.
	mayReject bool
	// unread says that the file was overwritten before the attempt could read it.
	unread  bool
	line    *ledger.Entry
	endedAt int
}

func (t *truth) arrivalAt(key, version string) *arrival {
	return find(t.arrivals, func(a *arrival) bool { return a.key == key && a.version == version })
}

// arrivalNamedIn finds the arrival whose id is part of a key.
func (t *truth) arrivalNamedIn(key string) *arrival {
	return find(t.arrivals, func(a *arrival) bool { return strings.Contains(key, string(a.id)) })
}

// attemptNamedIn finds the attempt that a marker or a fact is about. It is nil before its record.
func (t *truth) attemptNamedIn(key string) (*arrival, *attempt) {
	a := t.arrivalNamedIn(key)
	if n := attemptNumber(key); a != nil && n <= len(a.attempts) {
		return a, a.attempts[n-1]
	}
	return a, nil
}

func attemptNumber(key string) int { return must(strconv.Atoi(strings.Split(path.Base(key), ".")[1])) }

func find[T any](among []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(among, wanted); i >= 0 {
		return among[i]
	}
	return nil
}

func unwrap[T any](blob []byte) T {
	var envelope struct{ Data T }
	check(json.Unmarshal(blob, &envelope))
	return envelope.Data
}

func keyOf(url string) string { return strings.TrimPrefix(url, "s3://lake/") }

func (w *world) sawRead(by *invocation, key string) {
	switch areaOf(key) {
	case "in":
		by.reading = w.arrivalAt(key, w.version(key))
	case "archive", "kept":
		by.reading = w.arrivalNamedIn(key)
	}
}

// sawWrite checks a handler's write at the moment that it lands.
func (w *world) sawWrite(by *invocation, key string, overwrote bool) {
	area := areaOf(key)
	if area != "state" && area != "drafts" && area != "failures" {
		w.progress++
	}
	if overwrote && slices.Contains([]string{"records", "history", "log", "archive", "table"}, area) && path.Base(key) != "_last_checkpoint" {
		w.violate("%s was overwritten", key)
		return
	}
	if ofSideFlow(key) {
		return
	}
	switch area {
	case "in":
		w.violate("a handler wrote %s in the source", key)
	case "records":
		w.sawRecord(by, key)
	case "settled":
		if _, at := w.attemptNamedIn(key); at.line == nil {
			at.outcomes = append(at.outcomes, unwrap[ledger.Marker](w.get(key)).Settlement.Entry.Outcome)
			if at.settledAt == 0 {
				at.settledAt = w.step
			}
		}
	case "history":
		w.sawHistory(key)
	case "archive":
		w.sawArchived(key)
	case "kept":
		if !bytes.Equal(w.get(key), w.arrivalNamedIn(key).content.data) {
			w.violate("%s does not hold the bytes of that arrival", key)
		}
	case "table":
		w.sawDataFile(by, key)
	case "log":
		if strings.HasSuffix(key, ".json") {
			w.sawLogEntry(key, true)
		} else {
			w.seen["checkpoint"]++
		}
	case "out":
		w.sawDelivery(by, key, overwrote)
	}
}

func (w *world) sawDelete(key, version string) {
	switch areaOf(key) {
	case "records", "history", "log", "archive", "out":
		w.violate("%s was deleted", key)
	case "in":
		if strings.HasSuffix(key, controlEnding) {
			w.sawControlMoved(key, version)
		} else if a := w.arrivalAt(key, version); len(a.archived) == 0 {
			w.violate("%s (%s) was removed from the source, and is not in the archive", key, a.id)
		}
	case "table":
		f := w.table.files[key]
		if f == nil || f.of == nil || w.table.live[key] != nil ||
			find(f.of.attempts, func(at *attempt) bool { return bytes.Contains(at.record, []byte(path.Base(key))) }) != nil {
			w.violate("%s was deleted, though it is another's, or a record or the log names it", key)
		}
	}
}

func (w *world) sawRecord(by *invocation, key string) {
	a := w.arrivalNamedIn(key)
	// It may have read an earlier file of the name since, to compare the two.
	by.reading = a
	if n := len(a.attempts); attemptNumber(key) != n+1 || n > 0 && a.attempts[n-1].line == nil {
		w.violate("%s was created before the attempt before it had ended", key)
	}
	s := by.process.settings
	if r := unwrap[ledger.Record](w.get(key)); r.Kind == ledger.NoEffect {
		if w.seen["overwritten while it waited"]++; !a.withdrawn && !a.restored {
			w.violate("%s is given up as overwritten, though its sender left it alone", a.id)
		}
		s.archive = ""
		a.attempts = append(a.attempts, &attempt{settings: s, record: w.get(key), recordedAt: w.step, unread: true})
		return
	}
	a.attempts = append(a.attempts, &attempt{settings: s, record: w.get(key), recordedAt: w.step, mayReject: w.sawPairing(a, w.get(key)) || w.mayReject(a, s)})
}

func (w *world) sawHistory(key string) {
	a, at := w.attemptNamedIn(key)
	line := unwrap[ledger.Entry](w.get(key))
	if w.settings.kind == registerFlow {
		if a == nil {
			if line.Outcome != ledger.Reject {
				w.violate("history calls %s %s, which no sender delivered", line.Source, line.Outcome)
			}
			return
		}
		at = &attempt{settings: w.settings, mayReject: a.content.broken}
		a.attempts = append(a.attempts, at)
	}
	if at.line, at.endedAt = &line, w.step; at.settledAt == 0 {
		at.settledAt = w.step
	}
	w.trace = append(w.trace, traceLine{step: w.step, what: "HISTORY", key: key, result: string(line.Outcome)})
	w.seen[string(w.settings.kind)+" "+string(line.Outcome)]++
}

func (w *world) sawArchived(key string) {
	if strings.HasSuffix(key, controlEnding) {
		w.sawControlMoved(key, "")
	} else if a := w.arrivalNamedIn(key); !strings.HasSuffix(key, ".rejects.jsonl") {
		if !bytes.Equal(w.get(key), a.content.data) {
			w.violate("%s does not hold the bytes of that arrival", key)
		}
		a.archived = append(a.archived, key)
	}
}

// checkEnd holds for every run, once the timer has had its turn.
func (w *world) checkEnd() {
	for _, key := range w.keys("") {
		switch areaOf(key) {
		case "drafts":
			if strings.HasPrefix(key, archiveDir) && !strings.HasPrefix(key, archiveDir+w.settings.archive+"/") {
				w.allow(draftInOldArchive)
			} else {
				w.violate("the draft %s is left over", key)
			}
		case "listed", "staged", "settled", "outbox":
			w.violate("%s is left over (last error: %v)", key, w.lastError)
		case "failures":
			if w.settings.kind != registerFlow || !w.table.rewritten {
				w.violate("the failure %s is still noted: %s", key, w.get(key))
			}
		case "in":
			if w.settings.archive != "" && !w.mayStay(key) {
				w.violate("%s is still in the source", key)
			}
		}
	}
	for _, a := range w.arrivals {
		w.checkFinished(a)
		for _, at := range a.attempts {
			if at.line != nil {
				w.checkLine(a, at)
			}
		}
		w.checkArchivedOnce(a)
	}
	if w.checkSideFlow(); w.settings.kind == copyFlow {
		w.checkTarget()
	} else {
		w.checkTable()
	}
}

func (w *world) checkFinished(a *arrival) {
	if find(a.attempts, func(at *attempt) bool { return at.line == nil }) != nil {
		w.violate("%s has an attempt that never ended", a.id)
		return
	}
	if a.withdrawn || len(a.attempts) == 0 && w.mayStay(a.key) {
		return
	}
	switch n := len(a.attempts); {
	case n > 0 && a.attempts[n-1].line.Outcome != ledger.Superseded:
	case w.settings.kind == registerFlow && w.table.rewritten:
		w.allow(registerStopped)
	case n > 0 && a.attempts[n-1].disputed() && len(a.archived) > 0:
		w.allow(supersededArchived)
	case n > 1 && a.restored && len(a.archived) > 0 && a.attempts[0].line.Outcome != ledger.Superseded && w.version(a.key) != a.version:
		w.allow(putBackAndRemoved)
	default:
		w.violate("%s (%s) never got its outcome (last error: %v)", a.key, a.id, w.lastError)
	}
}

func (w *world) checkLine(a *arrival, at *attempt) {
	line := at.line
	if at.settings.notify && !w.notified[notification{line.Key(), line.Outcome}] {
		w.violate("nobody was told that %v is %s", line.Key(), line.Outcome)
	}
	if line.Outcome.Loaded() && line.RowsRead != line.RowsLoaded+line.RowsRejected || !line.Outcome.Loaded() && line.RowsLoaded > 0 {
		w.violate("the counts of %v do not add up: %+v", line.Key(), *line)
	}
	if at.unread && line.Outcome != ledger.Skipped {
		w.violate("%v was never read, and is %s", line.Key(), line.Outcome)
	}
	if line.Outcome == ledger.Reject && !at.mayReject && !w.metConflict(a, at) {
		w.violate("the good file %v became a reject: %s", line.Key(), line.Reason)
	}
	if line.RowsRejected > 0 {
		if stored := bytes.Count(w.get(keyOf(line.RejectsAt)), []byte("\n")); int64(stored) != line.RowsRejected {
			w.violate("%v has %d rejected rows, and %d are at %q", line.Key(), line.RowsRejected, stored, line.RejectsAt)
		}
	}
	folder := "/processed/"
	if line.Outcome == ledger.Partial || line.Outcome == ledger.Reject {
		folder = "/" + string(line.Outcome) + "/"
	}
	switch {
	case line.ArchivedTo != "":
		if !slices.Contains(a.archived, keyOf(line.ArchivedTo)) || !strings.Contains(line.ArchivedTo, folder) {
			w.violate("%v is %s, and history has it archived at %s", line.Key(), line.Outcome, line.ArchivedTo)
		}
	case at.settings.archive == "" || line.Outcome == ledger.Superseded || a.withdrawn:
	case a.restored:
		w.allow(takenByFirstComing)
	default:
		w.violate("%v was not archived, though its sender left it alone", line.Key())
	}
}

// checkArchivedOnce wants a line of history for each copy in the archive.
func (w *world) checkArchivedOnce(a *arrival) {
	for _, key := range a.archived {
		switch {
		case find(a.attempts, func(at *attempt) bool { return at.line != nil && keyOf(at.line.ArchivedTo) == key }) != nil:
		case (a.withdrawn || a.restored) && find(a.attempts, (*attempt).saysNotArchived) != nil:
			w.allow(archivedByAnother)
		case find(a.attempts, (*attempt).disputed) != nil:
			w.allow(archivedTwice)
		default:
			w.violate("no line of history names %s", key)
		}
	}
}

func (at *attempt) saysNotArchived() bool {
	return at.line != nil && at.line.ArchivedTo == "" && at.settings.archive != "" && at.line.Outcome != ledger.Superseded
}

// disputed reports whether two calls settled the attempt differently, which takes a lost marker.
func (at *attempt) disputed() bool {
	return slices.ContainsFunc(at.outcomes, func(o ledger.Outcome) bool { return o != at.outcomes[0] })
}
