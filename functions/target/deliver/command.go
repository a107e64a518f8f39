package deliver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	maxQuotedOutput = 2000
	// pipeDelay bounds the wait for a child that the command left holding its output.
	pipeDelay = 2 * time.Second
)

// runCommand runs the flow's command, if it has one, on each sealed draft.
func (d *delivery) runCommand(ctx context.Context) error {
	program, err := d.command()
	if program == "" {
		return err
	}
	for _, o := range d.outputs {
		if err := d.execute(ctx, program, d.folder.URL(o.temp), d.folder.URL(o.Key)); err != nil {
			return err
		}
		// The command may have changed the file, and a retry must know it again in the target.
		object, err := d.folder.Stat(ctx, o.temp)
		if err == nil {
			o.Size = object.Size
			o.Hash, err = ledger.HashOf(ctx, d.folder, object)
		}
		if err != nil {
			return fmt.Errorf("after the command: %w", err)
		}
	}
	return nil
}

// execute gives a refusal for a non-zero exit, which is the command's word on the file.
// One that cannot start, is killed or runs out of time has said nothing about it.
func (d *delivery) execute(ctx context.Context, program, temp, final string) error {
	limit := time.Duration(d.Copy.CommandTimeout)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	var said firstBytes
	command := exec.CommandContext(limited, program, slices.Concat(d.Copy.Command[1:], []string{temp, final})...)
	command.Stdout, command.Stderr, command.WaitDelay = &said, &said, pipeDelay
	killWithChildren(command)
	err := command.Run()

	name := filepath.Base(program)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("the command %s was stopped after %s, its command_timeout", name, limit)
	case exited && exit.ExitCode() > 0:
		return refusal(fmt.Sprintf("the command %s exited with %d: %q", name, exit.ExitCode(), strings.TrimSpace(string(said))))
	default:
		return fmt.Errorf("the command %s: %w", name, err)
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxQuotedOutput-len(*b))]...)
	return len(p), nil
}
