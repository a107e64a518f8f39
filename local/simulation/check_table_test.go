package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// tableTruth follows the log entry by entry, with a JSON decoder and a Parquet reader that are not lakedrop's.
type tableTruth struct {
	version  int64
	metadata *metadata
	// files are all that were ever written, and live those in the table now, by key.
	files, live map[string]*dataFile
	foreignRows []row
	// cleanedBelow is the oldest version that is still in the log.
	cleanedBelow int64
	rewritten    bool
}

type dataFile struct {
	name string
	rows []row
	// of is the arrival that its writer was reading, under these settings. It is nil for the other engine's.
	of       *arrival
	settings settings
}

// commit is the rows of one arrival in one log entry.
type commit struct {
	version int64
	rows    []row
	// file is the name of one of its data files.
	file string
}

func (t *tableTruth) constrained() bool {
	return t.metadata != nil && t.metadata.Configuration["delta.constraints.modest"] != ""
}

func (w *world) liveRows() (rows []row) {
	for _, f := range w.table.live {
		rows = append(rows, f.rows...)
	}
	return sorted(rows)
}

func sorted(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.id, b.id) })
	return rows
}

// logVersion is -1 for a file that belongs to no version.
func logVersion(key string) int64 {
	digits, _, _ := strings.Cut(path.Base(key), ".")
	version, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return -1
	}
	return version
}

func (a *arrival) loaded() (rows []row) {
	for _, c := range a.commits {
		rows = append(rows, c.rows...)
	}
	return rows
}

// sift parts the rows that are not in the table yet into the good ones and a count of the bad.
func (a *arrival) sift(s settings, constrained bool) (good []row, bad int) {
	loaded := a.loaded()
	for _, r := range a.content.rows {
		switch {
		case slices.Contains(loaded, r):
		case r.qty == ragged, s.declared && r.qty > s.maxQty, constrained && r.qty >= constraintLimit:
			bad++
		default:
			good = append(good, r)
		}
	}
	return good, bad
}

func (w *world) mayReject(a *arrival, s settings) bool {
	if s.kind == copyFlow {
		return s.records && (a.content == openQuote || slices.ContainsFunc(a.content.rows, func(r row) bool { return r.qty == ragged }))
	}
	good, bad := a.sift(s, w.table.constrained())
	// No table is inferred from a file in which most rows have too many fields.
	misshapen := !s.declared && 2*len(slices.DeleteFunc(slices.Clone(a.content.rows), func(r row) bool { return r.qty != ragged })) > len(a.content.rows)
	return a.content.broken || misshapen || bad > s.threshold || bad > 0 && len(good) == 0
}

func (w *world) sawDataFile(by *invocation, key string) {
	rows, err := decodeRows(w.get(key))
	if err != nil || by.reading == nil {
		w.violate("%s is no whole data file of an arrival: %v", key, err)
		return
	}
	w.table.files[key] = &dataFile{name: path.Base(key), rows: rows, of: by.reading, settings: by.process.settings}
}

func (w *world) sawLogEntry(key string, byHandler bool) {
	t, version := &w.table, logVersion(key)
	if version < t.cleanedBelow {
		// No reader looks below the checkpoint, so these rows are not in the table.
		w.allow(entryInFreedPlace)
		return
	}
	if version != t.version+1 {
		w.violate("version %d was written after version %d", version, t.version)
		return
	}
	t.version = version
	added := map[*arrival][]*dataFile{}
	for _, a := range actionsIn(w.get(key)) {
		switch {
		case a.Metadata != nil:
			if byHandler {
				w.checkAlteration(a.Metadata)
			}
			t.metadata = a.Metadata
		case a.Remove != nil:
			delete(t.live, tableDir+a.Remove.Path)
		case a.Add != nil:
			if f := w.sawAdd(a.Add, byHandler); f != nil && byHandler {
				added[f.of] = append(added[f.of], f)
			}
		}
	}
	if len(added) > 1 {
		w.seen["several files in one commit"]++
	}
	for _, a := range w.arrivals {
		if files := added[a]; files != nil {
			w.sawCommit(a, files)
		}
	}
}

func actionsIn(entry []byte) (actions []action) {
	for line := range bytes.Lines(entry) {
		var a action
		check(json.Unmarshal(line, &a))
		actions = append(actions, a)
	}
	return actions
}

// checkAlteration lets a handler add columns, and change nothing else.
func (w *world) checkAlteration(next *metadata) {
	last := w.table.metadata
	if last == nil {
		return
	}
	w.seen["columns added"]++
	was, now := last.columns(), next.columns()
	same := func(a, b column) bool { return a.Name == b.Name && a.Type == b.Type && a.Nullable == b.Nullable }
	if len(now) < len(was) || !slices.EqualFunc(was, now[:len(was)], same) || last.ID != next.ID || !maps.Equal(last.Configuration, next.Configuration) {
		w.violate("a commit undid part of the table's metadata: %v became %v", *last, *next)
	}
}

func (w *world) sawAdd(add *fileAction, byHandler bool) *dataFile {
	key := tableDir + add.Path
	f := w.table.files[key]
	if a := w.arrivalAt(key, w.version(key)); a != nil && !a.content.broken {
		f = &dataFile{rows: must(decodeRows(w.get(key))), of: a}
	}
	if f == nil || byHandler && f.of == nil || len(w.get(key)) != add.Size {
		w.violate("the log adds %s, which is gone, damaged or not a sender's", key)
		return nil
	}
	for i := range f.rows {
		f.rows[i].region = cmp.Or(add.Partition["region"], f.rows[i].region)
	}
	w.table.live[key] = f
	return f
}

// sawCommit wants exactly the good rows that the table does not have yet, with the values that were sent.
func (w *world) sawCommit(a *arrival, files []*dataFile) {
	var rows []row
	for _, f := range files {
		rows = append(rows, f.rows...)
	}
	s := files[0].settings
	good, bad := a.sift(s, w.table.constrained())
	if !slices.Equal(sorted(rows), good) || bad > s.threshold {
		w.violate("version %d adds the rows %v of %s; still to load were %v, with %d bad ones", w.table.version, rows, a.id, good, bad)
	}
	for _, other := range w.arrivals {
		if other != a && mustBeTwins(a, other) && slices.ContainsFunc(other.loaded(), func(r row) bool { return slices.Contains(rows, r) }) {
			w.violate("version %d adds rows of %s a second time, from its duplicate %s", w.table.version, other.id, a.id)
		}
	}
	if len(a.commits) > 0 {
		w.seen["rest of a partial file loaded"]++
	}
	if w.settings.flowOf(a.name) == secondFlow && find(w.arrivals, func(b *arrival) bool { return w.settings.flowOf(b.name) == flowName && len(b.commits) > 0 }) != nil {
		w.seen["two flows in one table"]++
	}
	a.commits = append(a.commits, commit{version: w.table.version, rows: rows, file: files[0].name})
}

func twinsUnder(mode config.Duplicates, a, b *arrival) bool {
	return a == b || a.content == b.content && (mode == config.AnyName || mode == config.SameName && (a.name == b.name || a.content.renamed))
}

// mustBeTwins reports whether two arrivals are duplicates under the one mode that both were read with.
func mustBeTwins(a, b *arrival) bool {
	attempts := slices.Concat(a.attempts, b.attempts)
	if len(attempts) == 0 {
		return false
	}
	mode := attempts[0].settings.duplicates
	if mode == config.SameName && a.content.renamed && a.inode != b.inode {
		return false
	}
	return twinsUnder(mode, a, b) && find(attempts, func(at *attempt) bool { return at.settings.duplicates != mode }) == nil
}

func (w *world) checkTable() {
	want := slices.Clone(w.table.foreignRows)
	for _, a := range w.arrivals {
		want = append(want, a.loaded()...)
		w.checkHistoryAgainstLog(a)
	}
	if got := w.liveRows(); !slices.Equal(got, sorted(want)) {
		w.violate("the table has the rows %v, not %v", got, want)
	}
	if w.table.version < 0 {
		return
	}
	// A reader that starts from a checkpoint must find what the entries add up to.
	var found []string
	snapshot, err := w.tableAsRead().Snapshot(context.Background())
	if err != nil {
		w.violate("the table cannot be read: %v", err)
		return
	}
	for f, err := range snapshot.Files(context.Background()) {
		if key := tableDir + must(f, err).Key; !f.Removed && w.version(key) != "" {
			found = append(found, key)
		}
	}
	if slices.Sort(found); !slices.Equal(found, slices.Sorted(maps.Keys(w.table.live))) {
		w.violate("a reader finds the files %v, not %v", found, slices.Sorted(maps.Keys(w.table.live)))
	}
}

// checkHistoryAgainstLog pairs each commit of an arrival with one line that says so, and each such line with a commit.
func (w *world) checkHistoryAgainstLog(a *arrival) {
	commits, left := a.commits, int64(len(a.content.rows))
	for _, at := range a.attempts {
		switch line := at.line; {
		case line == nil:
		case line.Outcome == ledger.Duplicate:
			w.checkDuplicate(a, line)
		case !line.Outcome.Loaded():
		case line.RowsRead != left || a.content.broken || (line.Outcome == ledger.Partial) != (line.RowsRejected > 0):
			w.violate("%v is %s with %d rows read, of %d that were left", line.Key(), line.Outcome, line.RowsRead, left)
		case len(a.content.rows) == 0:
		case line.RowsLoaded == 0 && left < int64(len(a.content.rows)) && at.mayReject:
			w.seen["rest of a partial file rejected again"]++
		case len(commits) == 0 || int64(len(commits[0].rows)) != line.RowsLoaded:
			w.violate("history has %d rows of %v loaded, and the log has %v", line.RowsLoaded, line.Key(), commits)
		default:
			w.checkTableVersion(line, commits[0].version)
			commits, left = commits[1:], left-line.RowsLoaded
		}
	}
	switch {
	case len(commits) == 0:
	case w.settings.kind == registerFlow && w.table.live[a.key] == nil:
		w.allow(registeredUnnoted)
	case len(commits) == 1 && w.committedThoughSuperseded(a, commits[0]):
		w.allow(supersededCommitted)
	default:
		w.violate("the log has rows of %s that history does not: %v", a.id, commits)
	}
}

// committedThoughSuperseded holds where the next attempt cannot report the commit either: its
// source has gone, or it has chosen other rows.
func (w *world) committedThoughSuperseded(a *arrival, c commit) bool {
	i := slices.IndexFunc(a.attempts, func(at *attempt) bool { return at.record != nil && bytes.Contains(at.record, []byte(c.file)) })
	if i < 0 || a.attempts[i].line == nil || a.attempts[i].line.Outcome != ledger.Superseded {
		return false
	}
	choosesOtherRows := func(at *attempt) bool {
		first := a.attempts[i].settings
		return at.settings.maxQty != first.maxQty || at.settings.threshold != first.threshold || w.table.constrained()
	}
	return a.withdrawn || find(a.attempts[i+1:], choosesOtherRows) != nil
}

func (w *world) checkTableVersion(line *ledger.Entry, version int64) {
	switch {
	case line.TableVersion != nil && *line.TableVersion != version:
		w.violate("history has %v in version %d, and the log in %d", line.Key(), *line.TableVersion, version)
	case line.TableVersion == nil && w.settings.kind == tableFlow && w.table.cleanedBelow == 0:
		w.violate("history does not know the version of %v, though the log is whole", line.Key())
	}
}

func (w *world) checkDuplicate(a *arrival, line *ledger.Entry) {
	for _, other := range w.arrivals {
		for _, at := range a.attempts {
			if twinsUnder(at.settings.duplicates, a, other) && (len(other.commits) > 0 || other.content == headerAlone) {
				return
			}
		}
	}
	w.violate("history calls %v a duplicate, and the table has no such rows", line.Key())
}
