// Package register is the target of a flow that adds Parquet files to its table where they lie.
package register

import (
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table"
)

// Target registers files. Those that were under way when the flow began to register are still loaded.
type Target struct {
	target.Target
	env target.Env
}

var _ target.Collector = Target{}

// New returns the target of a flow that registers.
func New(env target.Env) Target { return Target{table.New(env), env} }

// Describe implements target.Target.
func (t Target) Describe() target.Description {
	d := t.Target.Describe()
	d.Folders[0].Use, d.InPlace, d.InfersColumns = target.WatchedTable, true, false
	d.Does = "registers files where they lie"
	return d
}
