package upload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxArchiveName leaves room for ".rejects.jsonl" in the 255 bytes that a disk allows a name.
const maxArchiveName = 240

// attempt is a record in the making.
type attempt struct {
	flow   *flow.Flow
	target target.Target
	record *ledger.Record
	// whole is set for an output, and is the record of the file that this one is to join.
	whole *ledger.Record
	// ready, if set, is called once it is known what the attempt reads.
	ready func() error
	// presumed says that nobody has looked whether the arrival has records.
	presumed bool
}

func newAttempt(f *flow.Flow, file ledger.File, earlier []*ledger.Record) attempt {
	r := &ledger.Record{
		Key: ledger.Key{ID: file.ID(), Attempt: len(earlier) + 1}, Nonce: uuid.NewString(), Time: time.Now().UTC(),
		Move: ledger.Move{Source: file},
	}
	if f.Archive != nil {
		r.Archive, r.ArchiveName = f.Archive.URL, archiveName(r, file)
	}
	a := attempt{flow: f, target: kinds.Of(f), record: r}
	if len(earlier) > 0 {
		a.setControl(earlier[0].Control)
		r.FirstRead = earlier[0].Time
	}
	a.target.Begin(r, earlier)
	return a
}

// archiveName is <date>/<relative path>, with the id before the extension.
func archiveName(r *ledger.Record, file ledger.File) string {
	segments := strings.Split(file.Key, "/")
	for i, segment := range segments {
		// A bucket allows these, and on a disk they would lead elsewhere.
		if segment == "" || segment == "." || segment == ".." {
			segments[i] = "_"
		}
	}
	name := segments[len(segments)-1]
	extension := convert.Ending(name)
	tag := "." + string(r.ID)
	if r.Attempt > 1 {
		tag += fmt.Sprintf(".%d", r.Attempt)
	}
	if extension == name || len(tag+extension) > maxArchiveName/2 {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	if room := maxArchiveName - len(tag+extension); len(stem) > room {
		stem = strings.ToValidUTF8(stem[:room], "")
	}
	segments[len(segments)-1] = stem + tag + extension
	return r.Time.Format(time.DateOnly) + "/" + strings.Join(segments, "/")
}

// run reads the file and takes it as far as its marker. That the file has gone or changed meanwhile is
// no failure, since whatever is there now is a new arrival. It may then return no key.
func (a attempt) run(ctx context.Context) (ledger.Key, error) {
	r := a.record
	if err := a.branchAll(ctx); err != nil {
		return ledger.Key{}, err
	}
	if _, spreads := a.target.(target.PartReader); spreads && a.flow.Spreads && len(r.Parts) > 1 {
		return r.Key, a.prepare(ctx) // Each part takes a lease of its own.
	}
	whole := r.Source
	whole.Size = r.Size()
	err := underLease(ctx, a.flow, whole, func() error { return a.prepare(ctx) })
	if !r.IsDelivery() && (errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged)) {
		if there, lookErr := a.flow.Set.Present(ctx, a.record.Input()); !there && lookErr == nil {
			return a.noteOverwritten(ctx)
		}
	}
	return a.record.Key, err
}

// prepare is the order that survives a crash: the target's output first, then the record that names
// it, and only then whatever makes it take effect.
func (a attempt) prepare(ctx context.Context) error {
	prepared, err := a.target.Prepare(ctx, a.record)
	if err != nil {
		return err
	}
	if err := a.closeMended(ctx); err != nil {
		return errors.Join(err, prepared.Lost(ctx))
	}
	standing, applied, err := target.EnvOf(a.flow).Store(ctx, a.record, prepared)
	if err != nil || applied {
		return err
	}
	if a.presumed && standing.Nonce != a.record.Nonce {
		return errNotFresh
	}
	return resume(ctx, a.flow, standing)
}

// closeMended finds the rejects that a copy is the correction of. A target that loads rows has done so itself.
func (a attempt) closeMended(ctx context.Context) error {
	r := a.record
	if r.Kind != ledger.KindCopy || !r.Verdict.Loaded() || r.Delivery.Conflict == string(config.ConflictReplace) {
		return nil
	}
	return target.EnvOf(a.flow).CloseMendedByLines(ctx, r)
}

// noteOverwritten is for a file that is no longer there. If another has its name, its rows may never
// come, and it leaves a line of history.
func (a attempt) noteOverwritten(ctx context.Context) (ledger.Key, error) {
	was := a.record
	if a.flow.Parent != nil {
		a.record = target.Missed(was)
		answer, err := a.start(ctx)
		return answer.Key, err
	}
	if was.Replay || a.flow.Source == nil {
		return ledger.Key{}, nil
	}
	file, err := target.Input(ctx, a.flow.Set, was.Input())
	if err != nil {
		return ledger.Key{}, err
	}
	if _, taken, err := file.Folder.Find(ctx, was.Source.Key); !taken {
		return ledger.Key{}, err
	}
	a.record = &ledger.Record{
		Key: was.Key, Nonce: was.Nonce, Time: was.Time, Move: ledger.Move{Source: was.Source}, Before: ledger.Before{FirstRead: was.FirstRead},
		Result: ledger.Result{Verdict: ledger.Skipped, Reason: "it was overwritten in the source while it waited; the file that took its name is a new one"},
	}
	answer, err := a.start(ctx)
	return answer.Key, err
}
