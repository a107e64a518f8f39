package main

import (
	"context"
	"errors"
	"sync"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/notify"
)

// sessionKind says where a session's results come from, and when they are printed.
type sessionKind int

const (
	// byHand reports the files that the command passes to add.
	byHand sessionKind = iota
	// once reports every file that ends.
	once
	// endless reports every file as it ends.
	endless
)

// session is a command's use of the pipeline: its runner, its progress and its results.
type session struct {
	*runner.Runner
	app      *app
	kind     sessionKind
	progress *term.Progress

	mu      sync.Mutex
	summary term.Summary
	// held are the files that wait for an older one. A command that frees them reports them too.
	held  map[ledger.ID]target.Wait
	freed []ledger.Entry
}

// startSession is followed by end, unless it fails.
func (a *app) startSession(ctx context.Context, cfg *config.Config, kind sessionKind) (s *session, err error) {
	s = &session{app: a, kind: kind}
	options := flow.Options{
		Openers: openers(), Log: a.logger(kind == endless), Ended: s.ended, Workers: cores, Metrics: a.observe,
		Progress: func(file ledger.File, read int64) { s.progress.Read(file, read) },
	}
	if a.secrets != nil {
		options.Failed = a.secrets.Doubt
	}
	if options.Notifier, err = notify.ForFlows(cfg); err != nil {
		return nil, err
	}
	if s.Runner, err = runner.New(ctx, cfg, options); err != nil {
		return nil, err
	}
	s.progress = a.startProgress(kind != endless)
	return s, nil
}

func (s *session) ended(e ledger.Entry) {
	if e.Outcome == ledger.Superseded {
		return
	}
	s.progress.Ended(e)
	if s.kind != byHand {
		s.add(e)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, held := s.held[e.ID]; held {
		s.freed = append(s.freed, e)
	}
}

// ask is Ask, and also returns what became of the files that had waited for this one.
func (s *session) ask(ctx context.Context, file arrival, q upload.Request) (entry *ledger.Entry, freed []ledger.Entry, moot string, err error) {
	act := func() { entry, moot, err = s.Ask(ctx, file.flow, file.id, q) }
	if q.Action == ledger.Reload {
		act() // It frees none, short of the end of a rebuild.
	} else {
		freed = s.freedBy(ctx, file, act)
	}
	return entry, freed, moot, err
}

// freedBy returns what becomes, during act, of the other files that wait in a file's flow.
func (s *session) freedBy(ctx context.Context, file arrival, act func()) []ledger.Entry {
	// Without an answer, the files go on all the same.
	held, _ := deltalog.Held(ctx, file.flow)
	delete(held, file.id)
	s.mu.Lock()
	s.held, s.freed = held, nil
	s.mu.Unlock()
	act()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.freed
}

// inOrder acts on each file. act reports whether that has gone well, which a rebuild needs to know.
func (s *session) inOrder(ctx context.Context, files []arrival, q upload.Request, act func(arrival) bool) (err error) {
	if q.Action != ledger.Reload {
		for i := 0; i < len(files) && ctx.Err() == nil; i++ {
			act(files[i])
		}
		return nil
	}
	for _, f := range s.Set.Flows {
		var ids []ledger.ID
		for _, file := range files {
			if file.flow == f {
				ids = append(ids, file.id)
			}
		}
		if len(ids) == 0 {
			continue
		}
		for _, e := range s.freedBy(ctx, arrival{flow: f}, func() {
			err = errors.Join(err, s.Reload(ctx, f, ids, q, func(id ledger.ID) bool { return act(arrival{flow: f, id: id}) }))
		}) {
			s.add(e)
		}
	}
	return err
}

func (s *session) add(e ledger.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summary.Add(e)
	switch out := s.app.out; {
	case s.app.json:
		s.progress.Aside(func() { out.EntryJSON(e) })
	case s.kind == endless:
		s.progress.Aside(func() { out.EntryLine(e) })
	}
}

// end prints what has not been printed yet, and returns the command's error. A failure wins over a rejected file.
func (s *session) end(failure error) error {
	s.progress.Stop()
	if s.kind == endless {
		return failure
	}
	if !s.app.json {
		s.app.out.Summary(&s.summary)
	}
	if failure == nil && s.summary.Files[ledger.Reject] > 0 {
		return errRejected
	}
	return failure
}

// suggest says how to go on from the worst file, if it has rows that are not in the table.
func (s *session) suggest() {
	a := s.app
	switch worst, _ := s.summary.Worst(); {
	case a.json || !report.HasRejects(worst):
	case worst.Void() && worst.RowsRejected > 0:
		a.hint("See the rejected rows:  %s", speller{a}.On(worst, "rejects", "--all"))
	case worst.Void() || worst.Question != nil:
	case worst.RowsRejected > 0:
		a.hint("See the rejected rows, and what to do:  %s", speller{a}.On(worst, "rejects"))
	default:
		a.hint("See what to do:  %s", speller{a}.On(worst, "rejects"))
	}
}

// say prints a result that is no file's line, and so stays out of JSON.
func (s *session) say(format string, args ...any) {
	if s.app.json {
		s.app.hint(format, args...)
		return
	}
	s.progress.Aside(func() { s.app.out.Printf(format+"\n", args...) })
}
