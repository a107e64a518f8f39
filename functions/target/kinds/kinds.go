// Package kinds picks a flow's target. It is the one place that tells the kinds of target apart.
package kinds

import (
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/deliver"
	"github.com/lakedrop/lakedrop/functions/target/outputs"
	"github.com/lakedrop/lakedrop/functions/target/register"
	"github.com/lakedrop/lakedrop/functions/target/sqltable"
	"github.com/lakedrop/lakedrop/functions/target/table"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Of returns the target that a flow's new files go to.
func Of(f *flow.Flow) target.Target { return configured(target.EnvOf(f), f) }

// Describe describes the target of a flow that need not have been opened.
func Describe(cfg *config.Flow) target.Description {
	return configured(target.Env{Flow: cfg}, &flow.Flow{}).Describe()
}

func configured(env target.Env, f *flow.Flow) target.Target {
	switch {
	case env.Children != nil:
		return split(env, f)
	case env.Copy != nil:
		return deliver.New(env, f.Namer, f.Command)
	case env.Database != nil:
		return sqltable.New(env)
	case env.Table.Register:
		return register.New(env)
	default:
		return table.New(env)
	}
}

func split(env target.Env, f *flow.Flow) target.Target {
	all := make([]outputs.Output, len(env.Children))
	for i, child := range env.Children {
		all[i] = outputs.Output{Env: target.Env{Flow: child}, Target: func(own target.Env) target.Target { return configured(own, f) }}
		if f.OutputFlows != nil {
			all[i].Env = target.EnvOf(f.OutputFlows[i])
		}
	}
	return outputs.New(env, all)
}

// For returns the target that applies a record. The configuration may have named another since.
func For(f *flow.Flow, r *ledger.Record) target.Target {
	env := target.EnvOf(f)
	switch {
	case r.Kind == ledger.KindOutputs:
		return split(env, f)
	case r.Kind == ledger.KindDatabase, r.Kind == ledger.NoEffect && env.Database != nil:
		return sqltable.New(env)
	case r.Kind == ledger.KindCopy:
		return deliver.New(env, f.Namer, f.Command)
	default:
		return table.New(env)
	}
}
