package simulation

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// With several flows, two share the source's names between them and write to one table or target.
// A third has folders of its own, and runs in the same processes.
const (
	secondFlow = "g"
	sideFlow   = "side"
	sideDir    = "side/"
)

func (s settings) flowOf(name string) string {
	if s.several && path.Base(name) != "a.csv" {
		return secondFlow
	}
	return flowName
}

func (s settings) flowsYAML() string {
	if !s.several {
		return flowName + ": " + s.flowYAML("")
	}
	side := fmt.Sprintf("{source: {url: %q}, table: {url: %q}}", s.location(sideDir+"in"), s.location(sideDir+"table"))
	return fmt.Sprintf("%s: %s, %s: %s, %s: %s", flowName, s.flowYAML(`, filter_mode: files_only, filter: 'a\.csv'`),
		secondFlow, s.flowYAML(`, filter_mode: files_only, filter: '[b-z]\.csv'`), sideFlow, side)
}

func ofSideFlow(key string) bool {
	return strings.HasPrefix(key, sideDir) || strings.HasPrefix(key, workDir) && (strings.Contains(key, "/"+sideDir) || strings.Contains(key, "/"+sideFlow+"."))
}

func (w *world) sendToSideFlow() {
	c := w.csv(false, small, small)
	key := fmt.Sprintf("%sin/%d.csv", sideDir, w.step)
	w.sideRows = append(w.sideRows, c.rows...)
	w.put(key, c.data)
	w.note("send to a third flow", key, "")
	w.raise(event.Created, key)
}

func (w *world) checkSideFlow() {
	var rows []row
	for _, key := range w.keys(sideDir + "table/_delta_log/") {
		if !strings.HasSuffix(key, ".json") {
			continue
		}
		for _, a := range actionsIn(w.get(key)) {
			if a.Add != nil {
				rows = append(rows, must(decodeRows(w.get(sideDir+"table/"+a.Add.Path)))...)
			}
		}
	}
	if !slices.Equal(sorted(rows), w.sideRows) {
		w.violate("the third flow's table has the rows %v, not %v", rows, w.sideRows)
	}
}

// rename moves a file within its flow, as on a disk: the store can tell that it is the same one.
func (w *world) rename(key string) {
	old := w.arrivalAt(key, w.version(key))
	name := strings.TrimPrefix("sub/"+old.name, "sub/sub/")
	w.withdraw(key)
	w.remove(key)
	w.note("rename", key, name)
	old.content.renamed = true
	w.send(name, old.content).inode = old.inode
}

// Trace makes the source behave as a disk does, in the runs that have renames.
func (c *client) Trace(ctx context.Context, key string) (trace store.Trace, err error) {
	if !c.settings.renames || !strings.HasPrefix(key, sourceDir) {
		return trace, errors.ErrUnsupported
	}
	if trace.Key = strings.TrimSuffix(key, "/"); !strings.HasSuffix(key, ".csv") {
		return trace, nil
	}
	err = c.ask(ctx, &call{op: "trace", key: key, run: func() error {
		a := c.arrivalAt(key, c.version(key))
		if a == nil {
			return store.ErrNotFound
		}
		trace.File, trace.Version = fmt.Sprint(a.inode), a.version
		return nil
	}})
	return trace, err
}
