package target

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Stores opens what a configuration names. *flow.Set is one.
type Stores interface {
	Folder(ctx context.Context, url string) (store.Folder, error)
	Delta(ctx context.Context, url string) (*delta.Table, store.Folder, error)
	Probe(ctx context.Context, folder store.Folder) error
	Present(ctx context.Context, file ledger.File) (bool, error)
	Settings() []store.Settings
}

// Env is the parts of a flow that a target works with. Describe needs only the configuration.
type Env struct {
	*config.Flow
	*flow.Limits
	*flow.Reporter
	Stores  Stores
	Ledger  *ledger.Ledger
	Origins *flow.Origins
	// Unread returns the files in the source that have neither a marker nor history.
	Unread func(context.Context) ([]ledger.File, error)
	// Others, unless nil, returns the flow's Siblings.
	Others func() []Env
	// Whole is set for an output, whose files its flow keeps. Strays, if set, is given those of each reading.
	Whole  *Env
	Strays *convert.Strays
}

// EnvOf picks those parts.
func EnvOf(f *flow.Flow) Env {
	unread := func(ctx context.Context) ([]ledger.File, error) { return inbox.Unread(ctx, f) }
	others := func() (all []Env) {
		for _, name := range f.Siblings {
			all = append(all, EnvOf(f.Set.Flow(name)))
		}
		return all
	}
	env := Env{Flow: f.Flow, Limits: f.Limits, Reporter: f.Reporter, Stores: f.Set, Ledger: f.Ledger, Origins: f.Origins, Unread: unread, Others: others}
	if f.Whole != nil {
		env.Whole = new(EnvOf(f.Whole))
	}
	return env
}

// Input opens a file to be read.
func Input(ctx context.Context, stores Stores, file ledger.File) (convert.File, error) {
	folder, err := stores.Folder(ctx, file.Folder)
	return convert.File{Folder: folder, Object: file.Object}, err
}

// Guarded returns a folder for what is made of an attempt's input. On a disk its new files have the
// flow's file_mode, or else no permission that the input lacks.
func (e Env) Guarded(ctx context.Context, folder store.Folder, r *ledger.Record) (store.Folder, error) {
	like := r.Input()
	if len(r.Parts) > 0 {
		like = r.Parts[0].Input()
	}
	input, err := Input(ctx, e.Stores, like)
	if err != nil {
		return folder, err
	}
	return folder.WithMode(e.Permissions()).Like(ctx, input.Folder, input.Object.Key)
}
