package list

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// batchSize is how many new files are announced at a time. The deadline is looked at in between.
const batchSize = 256

// inquiry is a batch of new files whose store is being asked about their writers, while the walk goes on.
type inquiry struct {
	files    []store.Object
	waits    []flow.Wait
	problems []error
	done     chan struct{}
}

func (s *scan) inquire(ctx context.Context, files []store.Object) *inquiry {
	q := &inquiry{files: files, waits: make([]flow.Wait, len(files)), problems: make([]error, len(files)), done: make(chan struct{})}
	ask := func() {
		defer close(q.done)
		for i := 0; i < len(files) && !s.eager; i++ {
			q.waits[i], q.problems[i] = control.Unfinished(ctx, s.flow, s.source, files[i])
		}
	}
	// On a disk, asking costs as much as the walk does.
	if s.source.Location().Scheme == store.Disk && len(files) == batchSize {
		go ask()
	} else {
		ask()
	}
	return q
}

// add takes a new file, and passes on the batch before it once its own is full.
func (s *scan) add(ctx context.Context, object store.Object) error {
	if s.batch = append(s.batch, object); len(s.batch) < batchSize {
		return nil
	}
	if err := s.conclude(ctx); err != nil {
		return err
	}
	if s.asked, s.batch = s.inquire(ctx, s.batch), nil; s.source.Location().Scheme == store.Disk {
		return nil
	}
	return s.conclude(ctx)
}

// flush passes on all files that have been added.
func (s *scan) flush(ctx context.Context) error {
	if err := s.conclude(ctx); err != nil {
		return err
	}
	s.asked, s.batch = s.inquire(ctx, s.batch), nil
	return s.conclude(ctx)
}

// conclude emits the finished files of the batch that has been asked about.
func (s *scan) conclude(ctx context.Context) error {
	q := s.asked
	if s.asked = nil; q == nil {
		return nil
	}
	<-q.done
	finished := q.files[:0]
	for i, object := range q.files {
		switch {
		case q.problems[i] != nil:
			s.problems = append(s.problems, q.problems[i])
		case q.waits[i].Reason != "":
			s.unfinished = append(s.unfinished, Waiting{ledger.File{Folder: s.source.URL(""), Object: object}, q.waits[i]})
		default:
			finished = append(finished, object)
		}
	}
	if len(finished) == 0 {
		return nil
	}
	return s.emit(ctx, finished)
}
