// Package deliver is the target of a copy flow: it delivers each file, or its records, to a folder.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Target delivers files. Its drafts do not outlive their process, so upload applies its records itself.
type Target struct {
	target.Env
	namer *config.Namer
	// command gives the program to run on each draft, or "".
	command func() (string, error)
}

// New returns the target of a copy flow.
func New(env target.Env, namer *config.Namer, command func() (string, error)) *Target {
	return &Target{Env: env, namer: namer, command: command}
}

// Stage implements target.Target.
func (*Target) Stage() ledger.Stage { return ledger.Listed }

// Begin implements target.Target.
func (t *Target) Begin(r *ledger.Record, earlier []*ledger.Record) {
	r.Kind, r.Delivery = ledger.KindCopy, &ledger.Delivery{Target: t.Copy.URL, Conflict: string(t.Copy.Conflict), NamedAt: r.Time}
	if len(earlier) > 0 {
		r.Delivery.NamedAt = earlier[0].Time
	}
}

// Prepare writes the drafts. They get their final names once the record stands.
func (t *Target) Prepare(ctx context.Context, r *ledger.Record) (target.Prepared, error) {
	d, err := t.newDelivery(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := d.prepare(ctx); err != nil {
		return nil, errors.Join(err, d.discard(ctx))
	}
	return d, nil
}

// Won implements target.Prepared.
func (d *delivery) Won(ctx context.Context) (bool, error) { return true, d.finish(ctx, true) }

// Lost implements target.Prepared.
func (d *delivery) Lost(ctx context.Context) error { return d.discard(ctx) }

// Unknown implements target.Prepared. A record names no draft: Apply writes them again.
func (d *delivery) Unknown(ctx context.Context) error { return d.discard(ctx) }

// Rehearse implements target.Target. It does not run the command.
func (t *Target) Rehearse(ctx context.Context, r *ledger.Record, _ func(ledger.RejectedRow) error) (ledger.Entry, error) {
	d, err := t.newDelivery(ctx, r)
	if err == nil {
		err = d.rejectIfRefused(d.judge(ctx, nil))
	}
	e := r.Entry(t.Name, r.Verdict, r.Reason)
	if len(t.Copy.Command) > 0 && e.Outcome == ledger.Processed {
		e.Warnings = append(e.Warnings, "check does not run the flow's command, which may still reject the file")
	}
	return e, err
}

// Describe implements target.Target.
func (t *Target) Describe() target.Description {
	d := target.Description{
		Does: "copies files", RejectsGoodFiles: true,
		Folders: []target.Folder{{URL: t.Copy.URL, Use: target.Copies, TempDir: t.Copy.TempDir}},
		Checks:  []target.Check{{Name: "copy", URL: t.Copy.URL, Try: t.tryFolder}},
	}
	if len(t.Copy.Command) > 0 {
		d.Files = []target.File{{What: "the command", Path: t.Copy.Command[0], Executable: true}}
		d.Checks = append(d.Checks, target.Check{Name: "command", Try: t.tryCommand})
	}
	return d
}

func (t *Target) tryFolder(ctx context.Context, on target.Trial) (string, error) {
	if _, err := on.Folder.Stat(ctx, ""); errors.Is(err, store.ErrNotFound) && !t.Copy.CreateDirectory {
		return "", target.Fixable(errors.New("the folder does not exist"), "create it, or set copy.create_directory to true")
	}
	access, _, err := on.Write(ctx, t.Copy.TempDir)
	return access, err
}

func (t *Target) tryCommand(context.Context, target.Trial) (string, error) {
	// Only the program is named: its arguments may hold a secret.
	program, err := exec.LookPath(t.Copy.Command[0])
	if err != nil {
		return "", target.Fixable(err, "install the program and make it executable, or give its full path in copy.command")
	}
	return fmt.Sprintf("%s is there; it has not been run", program), nil
}
