// Package table is the target of a flow that loads rows into a Delta table. Prepare writes data files
// that no log entry names yet, and Apply commits them.
package table

import (
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Target loads a Delta table. Apply takes the table from the record, so the flow may have none.
type Target struct{ target.Env }

// New returns the target of a table flow.
func New(env target.Env) *Target { return &Target{Env: env} }

// Stage implements target.Target.
func (*Target) Stage() ledger.Stage { return ledger.Staged }

// Begin implements target.Target.
func (t *Target) Begin(r *ledger.Record, earlier []*ledger.Record) {
	r.Kind, r.Load = ledger.KindTable, target.NewLoad(t.Table.URL, earlier)
	if t.Table.Ordered() {
		t.beginWrite(r, earlier)
	}
}

// Describe implements target.Target.
func (t *Target) Describe() target.Description {
	d := target.Description{
		Does:    "loads a Delta table",
		Folders: []target.Folder{{URL: t.Table.URL, Use: target.Table, TempDir: store.TempDir}},
		Checks:  []target.Check{{Name: "table", URL: t.Table.URL, Try: t.examine}},
		Delta:   t.Table.URL, InfersColumns: len(t.Table.Fields) == 0, ResendAdds: !t.Table.Ordered(),
	}
	if t.Table.Mode == config.Merge {
		d.Checks = append(d.Checks, target.Check{Name: "merge", URL: t.Table.URL, Try: t.examineMerge})
	}
	if t.Table.SchemaFile != "" {
		d.Files = []target.File{{What: "schema_file", Path: t.Table.SchemaFile, Required: true}}
	}
	return d
}
