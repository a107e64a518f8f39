package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitRejected = 3
)

// A command returns these when it has already said all that there is to say.
var (
	errRejected = errors.New("a file was rejected")
	errReported = errors.New("something is wrong")
)

// usageError is a mistake on the command line.
type usageError struct{ message string }

func (e *usageError) Error() string { return e.message }

func usagef(format string, args ...any) error {
	return &usageError{message: fmt.Sprintf(format, args...)}
}

// unknown refuses a word that is none of the candidates, naming the nearest or, if they are few, all.
func unknown(what, word string, candidates []string) error {
	const few = 15
	if nearest := config.Nearest(word, candidates); nearest != "" {
		return usagef("unknown %s %q: did you mean %s?", what, word, nearest)
	}
	if len(candidates) == 0 || len(candidates) > few {
		return usagef("unknown %s %q", what, word)
	}
	return usagef("unknown %s %q: use one of %s", what, word, strings.Join(candidates, ", "))
}

// finish reports how a command ended, and returns the exit code.
func (a *app) finish(ctx context.Context, err error) int {
	if failed := a.out.Err(); failed != nil && (err == nil || errors.Is(err, errRejected)) {
		err = failed
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errRejected):
		return exitRejected
	case errors.Is(err, errReported):
		return exitFailed
	case ctx.Err() != nil:
		a.complain("stopped before the end; it is safe to run the command again")
		return exitFailed
	}
	for _, line := range term.Failures(err) {
		a.complain(line)
	}
	_, badUsage := errors.AsType[*usageError](err)
	_, badConfig := errors.AsType[*config.Error](err)
	if badUsage || badConfig || !a.started {
		return exitUsage
	}
	return exitFailed
}

func (a *app) complain(line string) {
	if a.logFormat == "json" {
		a.logger(false).Error(line)
		return
	}
	a.notes.Printf("%s: %s\n", term.Cell{Text: "lakedrop", Style: term.Red}, line)
}
