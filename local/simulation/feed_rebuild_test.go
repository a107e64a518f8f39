package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const rebuiltTable = sideDir + "rebuilt/"

// rebuild points the feed at a new table, lets new files load there, and reloads the others among faults until that ends well.
func (m *feedModel) rebuild() {
	m.note("rebuild", "", "")
	for len(m.processes) > 0 {
		m.kill(m.processes[0])
	}
	configs[m.settings] = must(config.Parse([]byte(strings.Replace(m.configuration, sideDir+"table", sideDir+"rebuilt", 1)), "."))
	m.weather.dropEvent, m.straggles = 0, false
	files := slices.DeleteFunc(slices.Clone(m.applied), func(f *feedFile) bool { return f.id == "" || f.undone })
	var ids []ledger.ID
	for _, f := range files {
		ids = append(ids, f.id)
	}
	send := func() {
		m.sendChanges(string(rune('a'+len(m.files)))+".csv", len(m.files)+1, false)
		files = append(files, m.files[len(m.files)-1])
		m.followEvents()
	}
	send()
	for try, done := 0, false; !done; try++ {
		if m.faultFor = m.randomFault; try >= 3 {
			m.faultFor = func(*call) fault { return none }
		}
		in := m.start("reload", "", func(ctx context.Context, set *flow.Set) error { return reloadAll(ctx, set.Flow(sideFlow), ids) })
		m.finishRunning()
		m.faultFor = func(*call) fault { return none }
		if done = in.err == nil && !in.process.dead.Load(); !done && try == 4 {
			m.violate("the rebuild does not end: %v", in.err)
			return
		}
		send()
	}
	m.finishFeed()

	table, live := newFeedState(), map[string][]row{}
	slices.SortFunc(files, func(a, b *feedFile) int { return a.place - b.place })
	for _, f := range files {
		m.mergeFile(table, f)
	}
	var want []row
	for cell := range maps.Values(table.rows) {
		want = append(want, cell.row)
	}
	for _, key := range m.keys(rebuiltTable + "_delta_log/") {
		for text := range bytes.Lines(m.get(key)) {
			var a action
			switch _ = json.Unmarshal(text, &a); { // A checkpoint has no line that decodes.
			case a.Remove != nil:
				delete(live, a.Remove.Path)
			case a.Add != nil:
				live[a.Add.Path], _ = decodeRows(m.get(rebuiltTable + a.Add.Path)) // One that is vacuumed is removed further on.
				for i, r := range live[a.Add.Path] {
					live[a.Add.Path][i].region = cmp.Or(a.Add.Partition["region"], r.region)
				}
			}
		}
	}
	if got := sorted(slices.Concat(slices.Collect(maps.Values(live))...)); !slices.Equal(got, sorted(want)) {
		m.violate("the rebuilt table has the rows %v, not %v", got, want)
	}
}

// reloadAll is the command, which runs each file's steps itself.
func reloadAll(ctx context.Context, f *flow.Flow, ids []ledger.ID) error {
	q := upload.Request{Action: ledger.Reload}
	return upload.Reload(ctx, f, ids, q, func(id ledger.ID) bool {
		answer, err := upload.Ask(ctx, f, id, q)
		for _, stage := range []ledger.Stage{ledger.Staged, ledger.Settled} {
			if err == nil && answer.Moot == "" {
				err = dispatch.Task{Flow: f, Marker: ledger.Ref{Stage: stage, Key: answer.Key}}.Run(ctx)
			}
		}
		if err != nil || answer.Moot != "" {
			return err == nil
		}
		ended, _ := f.Ledger.History(ctx, answer.Key)
		return ended != nil && ended.Outcome.Loaded()
	})
}
