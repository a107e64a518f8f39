package upload

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// controlCreated takes on the data that may have waited for a control file.
func controlCreated(ctx context.Context, f *flow.Flow, source store.Folder, key string) error {
	waiting, err := control.DataOf(ctx, f, source, key)
	problems := []error{f.Fail(ctx, step, "", source.URL(key), err)}
	for _, object := range waiting {
		problems = append(problems, takeIfFinished(ctx, f, source, ledger.File{Folder: source.URL(""), Object: object}))
	}
	return errors.Join(problems...)
}

// pair reports whether a first attempt may begin, and gives it its control file if the flow has such.
func (a attempt) pair(ctx context.Context) (ready bool, _ error) {
	if a.flow.Source == nil || a.flow.Source.Control == nil {
		return true, nil
	}
	if a.flow.Matcher.IsControl(a.record.Source.Key) {
		return false, nil // It was listed before the flow had control files.
	}
	found, err := control.Take(ctx, a.flow, a.record.Source)
	a.setControl(found)
	return found != nil, err
}

// setControl makes the attempt check its file against a control file, and archive the two together.
func (a attempt) setControl(c *ledger.Control) {
	r := a.record
	if c == nil {
		return
	}
	r.Control = new(*c)
	if r.Archive != "" {
		r.Control.ArchiveName = archiveName(r, c.File)
	}
}

// rehearsePair gives a rehearsal the control file that lies beside its file, or else a warning.
func (a attempt) rehearsePair(ctx context.Context) (warnings []string, _ error) {
	if a.flow.Source == nil || a.flow.Source.Control == nil {
		return nil, nil
	}
	file, wait, err := control.Find(ctx, a.flow, a.record.Source)
	if wait != "" {
		return []string{"the control file has not been checked, and in the source " + wait}, nil
	}
	if err == nil {
		a.record.Control, err = control.Read(ctx, a.flow, file)
	}
	return nil, err
}
