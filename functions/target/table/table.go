// Package table is the target of a flow that loads rows into a Delta table. Prepare writes data files
// that no log entry names yet, and Apply commits them. What a file does to the table is its mode's to say.
package table

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/appending"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/merging"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/replacing"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Target loads a Delta table. Apply takes the table and the mode from the record, so the flow may have neither.
type Target struct{ mode.Env }

// sequenced is the target of a flow that merges.
type sequenced struct {
	*Target
	target.Sequencer
	target.Rebuilder
}

// New returns the target of a table flow.
func New(env target.Env) target.Target {
	t := &Target{mode.Env{Env: env}}
	if t.Mode().ByKey() {
		return sequenced{t, merging.Mode{Env: t.Env}, merging.Mode{Env: t.Env}}
	}
	return t
}

func (t *Target) mode(name ledger.Mode) mode.Mode {
	switch name {
	case ledger.Replace:
		return replacing.Mode{Env: t.Env}
	case ledger.Merge, ledger.History:
		return merging.Mode{Env: t.Env}
	default:
		return appending.Mode{Env: t.Env}
	}
}

// Stage implements target.Target.
func (*Target) Stage() ledger.Stage { return ledger.Staged }

// Begin implements target.Target.
func (t *Target) Begin(r *ledger.Record, earlier []*ledger.Record) {
	r.Kind, r.Load = ledger.KindTable, target.NewLoad(t.Table.URL, earlier)
	r.Load.Mode = t.Mode()
	t.mode(r.Load.Mode).Begin(r, earlier)
}

// PlanUndo implements target.Amender. An undo has the mode of what it takes back, whatever the flow's is today.
func (t *Target) PlanUndo(ctx context.Context, r *ledger.Record) (ledger.Entry, error) {
	records, err := t.Ledger.Records(ctx, r.ID)
	if err != nil {
		return ledger.Entry{}, err
	}
	if slices.ContainsFunc(records, merging.Merges) {
		return merging.Mode{Env: t.Env}.PlanUndo(ctx, r)
	}
	return journal.PlanUndo(ctx, t.Env, r)
}

// Describe implements target.Target.
func (t *Target) Describe() target.Description {
	d := target.Description{
		Does:    "loads a Delta table",
		Folders: []target.Folder{{URL: t.Table.URL, Use: target.Table, TempDir: store.TempDir}},
		Checks:  []target.Check{{Name: "table", URL: t.Table.URL, Try: t.examine}},
		Delta:   t.Table.URL, InfersColumns: len(t.Table.Fields) == 0, ResendAdds: t.Mode() == ledger.Append,
	}
	if t.Mode().ByKey() {
		d.Checks = append(d.Checks, target.Check{Name: "merge", URL: t.Table.URL, Try: merging.Mode{Env: t.Env}.Examine})
	}
	if t.Table.SchemaFile != "" {
		d.Files = []target.File{{What: "schema_file", Path: t.Table.SchemaFile, Required: true}}
	}
	return d
}
