// Package outputs is the target of a flow that loads each file into several tables. Each output is a flow
// with a target of its own. Prepare has all of them read the file, and holds all back if one rejects it.
// Apply gives each its record, and settles the file once all have ended.
package outputs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Output is one of a flow's.
type Output struct {
	target.Env
	// Target gives the one that reads its new files.
	Target func(target.Env) target.Target
}

// Target loads a flow's outputs.
type Target struct {
	target.Env
	// outputs are in the order of the configuration.
	outputs []Output
}

// New returns the target of a flow with those outputs.
func New(env target.Env, outputs []Output) *Target { return &Target{Env: env, outputs: outputs} }

func (t *Target) output(name string) (Output, error) {
	i := slices.IndexFunc(t.outputs, func(o Output) bool { return o.OutputName() == name })
	if i < 0 {
		return Output{}, fmt.Errorf("it was read for the output %s, which the flow no longer has: put that back until the file has ended", name)
	}
	return t.outputs[i], nil
}

// Stage implements target.Target. Each output has its own commit.
func (*Target) Stage() ledger.Stage { return ledger.Listed }

// Describe implements target.Target. The folders and the checks are those of the outputs, each of which describes itself.
func (t *Target) Describe() target.Description {
	d := target.Description{Does: "loads its outputs"}
	var names []string
	for _, o := range t.outputs {
		d.ResendAdds, names = d.ResendAdds || o.Target(o.Env).Describe().ResendAdds, append(names, o.Name)
	}
	d.Does += " " + strings.Join(names, ", ")
	return d
}

// Begin implements target.Target. The caller adds the branches, each as the output's own next attempt.
func (*Target) Begin(r *ledger.Record, _ []*ledger.Record) {
	r.Kind, r.Split, r.Closes = ledger.KindOutputs, &ledger.Split{}, []ledger.ID{}
}
