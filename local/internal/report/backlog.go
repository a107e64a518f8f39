package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// mostPending bounds the files of a backlog that are named.
	mostPending = 1000
	// silentTries is how often a marker is put again before silence counts as a failure.
	silentTries = 2
	// sourceTime keeps a source that does not answer from holding up all that is known without it.
	sourceTime = 20 * time.Second
)

// Pending is a file that has not ended.
type Pending struct {
	ID     ledger.ID `json:"id"`
	Source string    `json:"source"`
	// Step is the function that it waits for. For list, Since is the file's modification time.
	Step  dispatch.Function `json:"step"`
	Since time.Time         `json:"since"`
	// Tries is how often the sweep has woken that step again, and NextTry from when it will do so next.
	Tries   int       `json:"tries"`
	NextTry time.Time `json:"next_try,omitzero"`
	// Blocked says that it is stuck, Reason why, and Remedy what to do about that or about a wait of over a day.
	Blocked bool   `json:"blocked"`
	Reason  string `json:"reason,omitempty"`
	Remedy  string `json:"remedy,omitempty"`

	// forSender says that it waits for its sender to finish it.
	forSender bool
}

// backlog gathers a flow's waiting files from its markers, its source and its failures.
type backlog struct {
	flow  *flow.Flow
	spell Speller
	files map[ledger.ID]*Pending
	// held says which files of a merge wait for an older one.
	held map[ledger.ID]target.Wait
	// sourceRead says that no file waits in the source but those in files.
	sourceRead bool
}

func (s *Status) readBacklog(ctx context.Context, now time.Time) error {
	b := &backlog{flow: s.flow, spell: s.spell, files: map[ledger.ID]*Pending{}}
	// The order follows a file's way, so that one that moves on meanwhile is not missed.
	if s.flow.Source != nil {
		if err := b.readSource(ctx); err != nil {
			s.SourceError = err.Error()
		}
	}
	for _, f := range s.flow.WithOutputs() {
		if err := b.of(f).readMarkers(ctx); err != nil {
			return err
		}
	}
	for _, f := range s.flow.WithOutputs() {
		failure, err := b.of(f).readFailures(ctx)
		if err == nil && failure == nil {
			failure, err = b.of(f).readRebuild(ctx)
		}
		if s.Failure = cmp.Or(s.Failure, failure); err != nil {
			return err
		}
	}
	// Without an answer, the files are shown as waiting for their step, whose own failure says why.
	b.held, _ = deltalog.Held(ctx, s.flow)
	for _, p := range b.files {
		b.advise(p)
		if p.Blocked {
			s.Blocked++
		}
		if !p.Blocked && now.Sub(b.waitsSince(p)) > day {
			s.Overdue++
			p.Remedy = b.overdueRemedy(p)
		}
		s.pending = append(s.pending, p.ID)
		if s.Waiting++; s.Waiting == 1 || p.Since.Before(s.WaitingSince) {
			s.WaitingSince = p.Since
		}
	}
	s.Backlog = make([]Pending, min(s.Waiting, mostPending))
	for i, p := range slices.SortedFunc(maps.Values(b.files), byUrgency)[:len(s.Backlog)] {
		s.Backlog[i] = *p
	}
	return nil
}

// of gives the same backlog, to be read from one of the flow's outputs.
func (b *backlog) of(f *flow.Flow) *backlog {
	own := *b
	own.flow = f
	return &own
}

func (b *backlog) overdueRemedy(p *Pending) string {
	switch {
	case p.Step == dispatch.List && p.Reason != "" && b.flow.HasManifests():
		return "Have the rest of its delivery sent, or end the wait with " + b.spell.On(ledger.Entry{ID: p.ID, Flow: b.flow.Name}, "dismiss") + "."
	case p.forSender:
		return "Have its sender finish it, or remove it."
	case p.Reason != "":
		return "See to the file that it waits for."
	case !b.swept():
		return "Give the file to lakedrop load again."
	}
	return "Check that the timer runs, or take the file now with " + b.spell.Command("run") + "."
}

// overdue returns the files of the backlog that have waited for over a day.
func (s *Status) overdue() []Pending {
	return slices.DeleteFunc(slices.Clone(s.Backlog), func(p Pending) bool { return p.Blocked || p.Remedy == "" })
}

// waitsSince leaves out the time for which min_age has meant a file to wait.
func (b *backlog) waitsSince(p *Pending) time.Time {
	if p.Step == dispatch.List && b.flow.Source != nil {
		return p.Since.Add(time.Duration(b.flow.Source.MinAge))
	}
	return p.Since
}

func byUrgency(a, b *Pending) int {
	switch {
	case a.Blocked == b.Blocked:
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Source, b.Source))
	case a.Blocked:
		return -1
	default:
		return 1
	}
}

func (b *backlog) readSource(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sourceTime)
	defer cancel()
	source, err := b.flow.Set.Folder(ctx, b.flow.Source.URL)
	if err == nil {
		_, err = source.Stat(ctx, "")
	}
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%s does not exist", source.URL(""))
	}
	var found inbox.Outlook
	if err == nil {
		found, err = inbox.Preview(ctx, b.flow)
	}
	var unpaired []inbox.Waiting
	if err == nil {
		unpaired, err = inbox.AllUnpaired(ctx, b.flow)
	}
	if err == nil && b.flow.HasManifests() {
		unpaired, err = inbox.LooseParts(ctx, b.flow, found)
	}
	add := func(file ledger.File, reason string, forSender bool) {
		id := file.ID()
		b.files[id] = &Pending{ID: id, Source: file.URL(), Step: dispatch.List, Since: file.Modified.UTC(), Reason: reason, forSender: forSender}
	}
	for _, object := range found.Ready {
		add(ledger.File{Folder: source.URL(""), Object: object}, "", false)
	}
	for _, waiting := range found.Unfinished {
		add(waiting.File, waiting.Reason, true)
	}
	for _, waiting := range unpaired {
		add(waiting.File, waiting.Reason, false)
	}
	b.sourceRead = err == nil
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s was not listed to its end within %v", b.flow.Source.URL, sourceTime)
	}
	return err
}

func (b *backlog) readMarkers(ctx context.Context) error {
	listed, err := b.flow.Ledger.AllMarkers(ctx)
	if err != nil {
		return err
	}
	found := make([]*Pending, len(listed))
	err = b.flow.Each(len(listed), func(i int) error {
		waiting := listed[i]
		marker, err := b.flow.Ledger.Marker(ctx, waiting.Ref)
		if marker == nil {
			return err
		}
		found[i] = &Pending{
			ID: waiting.ID, Source: marker.Source.URL(), Step: dispatch.Task{Marker: waiting.Ref}.Function(), Since: marker.Since, Tries: marker.Tries,
		}
		if b.swept() {
			found[i].NextTry = waiting.Put.UTC().Add(b.flow.Backoff(marker.Tries))
		}
		return nil
	})
	// Of a file's markers the last tells where it is.
	for _, p := range found {
		if p != nil {
			b.files[p.ID] = p
		}
	}
	return err
}

// swept is false for the flow of load, which has no timer.
func (b *backlog) swept() bool { return b.flow.Source != nil || kinds.Describe(b.flow.Flow).InPlace }

// readFailures marks the files whose failure still holds, and returns that of the flow.
func (b *backlog) readFailures(ctx context.Context) (ofFlow *ledger.Failure, err error) {
	ids, err := b.flow.Ledger.Failed(ctx)
	if err != nil {
		return nil, err
	}
	holding := make([]*ledger.Failure, len(ids))
	err = b.flow.Each(len(ids), func(i int) error {
		failure, err := b.flow.Ledger.Failure(ctx, ids[i])
		if failure == nil {
			return err
		}
		holds, err := b.holds(ctx, failure)
		if holds {
			holding[i] = failure
		}
		return err
	})
	for _, failure := range holding {
		switch {
		case failure == nil:
		case failure.ID == "":
			ofFlow = failure
		default:
			p := cmp.Or(b.files[failure.ID], &Pending{ID: failure.ID, Source: failure.Source, Since: failure.Time})
			p.Step, p.Blocked, p.Reason = dispatch.Function(failure.Step), true, failure.Error
			if b.flow.Parent != nil {
				p.Reason = "output " + b.flow.OutputName() + ": " + p.Reason
			}
			b.files[p.ID] = p
		}
	}
	return ofFlow, err
}

// readRebuild tells of a table that lacks files which history calls loaded.
func (b *backlog) readRebuild(ctx context.Context) (*ledger.Failure, error) {
	if b.flow.Table == nil || !b.flow.Table.ByKey() {
		return nil, nil
	}
	rebuild, err := b.flow.Ledger.Rebuild(ctx, b.flow.Table.URL)
	if rebuild == nil {
		return nil, err
	}
	return &ledger.Failure{
		Step: string(ledger.Reload), Time: rebuild.Began,
		Error: "the rebuild of the table has not finished; unless it is still running, finish it with " + b.spell.Command(rebuild.Args(b.flow.Name)...),
	}, nil
}

// holds reports whether a noted failure still keeps its file waiting. The note outlasts that.
func (b *backlog) holds(ctx context.Context, failure *ledger.Failure) (bool, error) {
	if failure.ID == "" {
		return true, nil
	}
	if p := b.files[failure.ID]; p != nil {
		// An upload that a file's own event began leaves no marker.
		return p.Step == dispatch.List || string(p.Step) == failure.Step, nil
	}
	if b.sourceRead {
		return false, nil
	}
	if ended, err := b.flow.Ledger.History(ctx, ledger.Key{ID: failure.ID, Attempt: 1}); ended != nil || err != nil {
		return false, err
	}
	return b.swept() || !b.replaced(ctx, failure), nil
}

// replaced reports whether a file that was given to load has since changed or gone.
func (b *backlog) replaced(ctx context.Context, failure *ledger.Failure) bool {
	at, err := b.flow.Set.Folder(ctx, failure.Source)
	if err != nil {
		return false
	}
	file := ledger.File{Folder: at.Parent().URL("")}
	file.Object, err = at.Parent().Stat(ctx, path.Base(at.Location().Key))
	return errors.Is(err, store.ErrNotFound) || err == nil && file.ID() != failure.ID
}

// advise finds the files that are stuck without a word, and gives each blocked one its way out.
func (b *backlog) advise(p *Pending) {
	switch wait, held := b.held[p.ID]; {
	case wait.Rejected != "":
		p.Blocked, p.Reason, p.NextTry = true, wait.Reason, time.Time{}
		p.Remedy = "Deal with that file first, as " + b.spell.On(ledger.Entry{ID: wait.Rejected, Flow: b.flow.Name}, "rejects") + " says."
	case held:
		p.Blocked, p.Reason, p.Remedy, p.NextTry = wait.Remedy != "", wait.Reason, wait.Remedy, time.Time{}
	case p.Blocked && !b.swept():
		p.Remedy = "Mend the cause, and give the file to lakedrop load again."
	case p.Blocked:
		p.Remedy = "Mend the cause. The file then goes on at its next try, or at once with " + b.spell.Command("run") + "."
	case p.Tries >= silentTries:
		p.Blocked = true
		p.Reason = fmt.Sprintf("woken %d more times with no result and no error: its events are lost, or it kills its handler by time or memory", p.Tries)
		p.Remedy = fmt.Sprintf("Check the trigger, the log and the limits of the %s function. %s does the step without it.", p.Step, b.spell.Command("run"))
	}
	// History and the figures lack the file until it is archived, which invites a second load.
	if p.Blocked && p.Step == dispatch.Archive {
		p.Remedy += " Whatever it had to load is loaded already, and will be counted then: do not load it again under another name."
	}
}
