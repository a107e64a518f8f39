package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// constraintLimit is what the other engine's CHECK constraint keeps qty below.
const constraintLimit = 100

// action is a line of the log, as far as the other engine and the checker need it.
type action struct {
	Protocol *protocol   `json:"protocol,omitempty"`
	Metadata *metadata   `json:"metaData,omitempty"`
	Add      *fileAction `json:"add,omitempty"`
	Remove   *fileAction `json:"remove,omitempty"`
}

type protocol struct {
	Reader int `json:"minReaderVersion"`
	Writer int `json:"minWriterVersion"`
}

type metadata struct {
	ID            string            `json:"id"`
	Format        json.RawMessage   `json:"format"`
	Schema        string            `json:"schemaString"`
	PartitionBy   []string          `json:"partitionColumns"`
	Configuration map[string]string `json:"configuration"`
}

type fileAction struct {
	Path       string            `json:"path"`
	Partition  map[string]string `json:"partitionValues"`
	Size       int               `json:"size"`
	Modified   int64             `json:"modificationTime"`
	Deleted    int64             `json:"deletionTimestamp,omitempty"`
	DataChange bool              `json:"dataChange"`
}

type column struct {
	Name     string          `json:"name"`
	Type     string          `json:"type"`
	Nullable bool            `json:"nullable"`
	Metadata json.RawMessage `json:"metadata"`
}

type tableSchema struct {
	Type   string   `json:"type"`
	Fields []column `json:"fields"`
}

func nullable(name, kind string) column { return column{name, kind, true, json.RawMessage("{}")} }

func (m *metadata) columns() []column {
	var s tableSchema
	check(json.Unmarshal([]byte(m.Schema), &s))
	return s.Fields
}

func (m *metadata) setColumns(columns ...column) {
	m.Schema = string(must(json.Marshal(tableSchema{"struct", columns})))
}

// engineActs is another Delta writer. Each of its acts is one step, between two calls of handlers.
func (w *world) engineActs() {
	switch {
	case w.table.metadata == nil:
		if w.chance(0.4) {
			w.createTable()
		}
	case w.settings.kind == registerFlow:
		pick(w, w.appendRows, w.appendRows, w.addColumn, w.abandonOutput, w.abandonOutput, w.abandonOutput, w.checkpointOften, w.checkpointOften, w.compact)()
	case w.seen["engine sets or drops NOT NULL"]%2 == 1 && w.chance(0.5):
		w.toggleNotNull()
	default:
		pick(w, w.appendRows, w.addColumn, w.constrain, w.toggleNotNull, w.checkpointOften, w.cleanLog, w.cleanLog, w.compact, w.vacuum, w.vacuum)()
	}
}

func (w *world) commit(what string, actions ...action) {
	var text []byte
	for _, a := range actions {
		text = append(append(text, must(json.Marshal(a))...), '\n')
	}
	key := fmt.Sprintf("%s%020d.json", logDir, w.table.version+1)
	w.put(key, text)
	w.note(what, key, "")
	w.sawLogEntry(key, false)
}

func (w *world) createTable() {
	m := &metadata{
		ID: uuid.NewString(), Format: json.RawMessage(`{"provider":"parquet","options":{}}`),
		PartitionBy: []string{}, Configuration: map[string]string{"delta.checkpointInterval": "2"},
	}
	m.setColumns(nullable("id", "long"), nullable("qty", "long"), nullable("region", "string"))
	if w.settings.partitioned {
		m.PartitionBy = []string{"region"}
	}
	w.commit("engine creates", action{Protocol: &protocol{1, 2}}, action{Metadata: m})
}

func (w *world) alter(what string, change func(*metadata), more ...action) {
	m := *w.table.metadata
	m.Configuration = maps.Clone(m.Configuration)
	change(&m)
	w.commit(what, append(more, action{Metadata: &m})...)
}

func (w *world) writeDataFile(dir string, rows []row) *fileAction {
	add := &fileAction{Path: dir + "part-00000-" + uuid.NewString() + ".parquet", Partition: map[string]string{}, DataChange: true}
	if dir != "" {
		add.Partition["region"] = rows[0].region
	}
	data := encodeRows(rows, dir != "")
	add.Size = len(data)
	w.put(tableDir+add.Path, data)
	w.table.files[tableDir+add.Path] = &dataFile{rows: rows}
	w.raise(event.Created, tableDir+add.Path)
	return add
}

func (w *world) appendRows() {
	rows, dir := w.rowsOfOneFile()
	w.table.foreignRows = append(w.table.foreignRows, rows...)
	w.commit("engine appends", action{Add: w.writeDataFile(dir, rows)})
}

// abandonOutput leaves a file that is never committed. Before the engine's first commit, nothing
// tells its output from a sender's: that window is in the manual.
func (w *world) abandonOutput() {
	if len(w.table.foreignRows) > 0 {
		rows, dir := w.rowsOfOneFile()
		w.note("engine abandons a file", w.writeDataFile(dir, rows).Path, "")
	}
}

func (w *world) addColumn() {
	name, columns := pick(w, "note", "other"), w.table.metadata.columns()
	if !slices.ContainsFunc(columns, func(c column) bool { return c.Name == name }) {
		w.alter("engine adds a column", func(m *metadata) { m.setColumns(append(columns, nullable(name, "string"))...) })
	}
}

// toggleNotNull can make files misfits, and then let them fit again.
func (w *world) toggleNotNull() {
	columns := w.table.metadata.columns()
	qty := &columns[slices.IndexFunc(columns, func(c column) bool { return c.Name == "qty" })]
	qty.Nullable = !qty.Nullable
	w.alter("engine sets or drops NOT NULL", func(m *metadata) { m.setColumns(columns...) })
}

func (w *world) constrain() {
	if slices.ContainsFunc(w.liveRows(), func(r row) bool { return r.qty >= constraintLimit }) {
		return
	}
	w.alter("engine adds a constraint", func(m *metadata) {
		m.Configuration["delta.constraints.modest"] = fmt.Sprintf("qty < %d", constraintLimit)
	}, action{Protocol: &protocol{1, 3}})
}

// checkpointOften makes the handlers write checkpoints too, and tombstones expire within a run.
func (w *world) checkpointOften() {
	w.alter("engine sets properties", func(m *metadata) {
		m.Configuration["delta.checkpointInterval"] = "2"
		m.Configuration["delta.deletedFileRetentionDuration"] = "interval 1 seconds"
	})
}

// tableAsRead opens the table as any new reader does: from its newest checkpoint.
func (w *world) tableAsRead() *delta.Table {
	return delta.Open(store.NewFolder(w.store, w.settings.location(tableDir)))
}

// cleanLog checkpoints, and deletes all of the log that the newest checkpoint sums up.
func (w *world) cleanLog() {
	if w.table.metadata.Configuration["delta.checkpointInterval"] == "" {
		w.checkpointOften()
	}
	if err := w.tableAsRead().Checkpoint(context.Background()); err != nil {
		w.violate("the table cannot be checkpointed: %v", err)
	}
	keys := w.keys(logDir)
	for _, key := range keys {
		if strings.HasSuffix(key, ".checkpoint.parquet") {
			w.table.cleanedBelow = logVersion(key)
		}
	}
	for _, key := range keys {
		if version := logVersion(key); version >= 0 && version < w.table.cleanedBelow {
			w.remove(key)
			w.note("engine cleans the log", key, "")
		}
	}
}

// compact rewrites the files of one partition as one.
func (w *world) compact() {
	live := slices.Sorted(maps.Keys(w.table.live))
	if len(live) == 0 {
		return
	}
	dir, _ := path.Split(pick(w, live...))
	var rows []row
	var actions []action
	for _, key := range live {
		if strings.HasPrefix(key, dir) {
			rows = append(rows, w.table.live[key].rows...)
			actions = append(actions, action{Remove: &fileAction{Path: key[len(tableDir):], Deleted: time.Now().UnixMilli()}})
		}
	}
	w.table.rewritten = true
	w.commit("engine compacts", append(actions, action{Add: w.writeDataFile(dir[len(tableDir):], rows)})...)
}

// vacuum has no retention at all. It spares only the files that a handler has found in place and is
// now committing: that window is in the manual.
func (w *world) vacuum() {
	var spared []string
	for _, in := range w.running {
		spared = append(spared, in.lookedAt...)
	}
	for _, c := range w.late {
		spared = append(spared, c.by.lookedAt...)
	}
	for _, key := range w.keys(tableDir) {
		if areaOf(key) == "table" && w.table.live[key] == nil && !slices.Contains(spared, key) {
			w.remove(key)
			w.note("engine vacuums", key, "")
		}
	}
}
