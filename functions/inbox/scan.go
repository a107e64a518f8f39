// Package inbox finds what waits in a source. It writes nothing.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// batchSize is how many new files are announced at a time. The deadline is looked at in between.
const batchSize = 256

// scan picks the new files out of a source.
type scan struct {
	Listing
	flow   *flow.Flow
	source store.Folder
	bounds *flow.Bounds
	// home is the path at which the source first was, and earlier are all at which it has been before.
	home    string
	earlier []string
	// within narrows the scan to a directory.
	within string
	// ended is nil unless history tells which files are new.
	ended *ledger.Ended

	// eager takes files that still wait, for their age, their sender or their control file.
	eager bool
	batch []store.Object
	// unfinished are the files that were left for their senders.
	unfinished []Waiting
	// problems are the parts of the source that could not be read.
	problems []error
	// strays are the warnings given of names that lead out of bounds.
	strays map[string]bool
}

// Listing is what a caller does with a source's new files.
type Listing struct {
	// Notes lets it note a manifest that waits.
	Notes bool
	// UnderWay holds the arrivals that have a marker.
	UnderWay map[ledger.ID]bool
	// Stop, unless nil, says that time has run out.
	Stop func() bool
	// Emit is given the files, a batch at a time.
	Emit func(context.Context, []store.Object) error
}

// Listed is where a pass over the source has ended.
type Listed struct {
	// Next is nil if the bookmark stays.
	Next *ledger.Bookmark
	// Unfinished are the files that were left for their senders, and Problems the parts of the source that could not be read.
	Unfinished []Waiting
	Problems   error
}

// Pass goes on from the flow's bookmark.
func (l Listing) Pass(ctx context.Context, f *flow.Flow) (Listed, error) {
	return l.pass(ctx, f, false)
}

func (l Listing) pass(ctx context.Context, f *flow.Flow, eager bool) (Listed, error) {
	s, err := l.newScan(ctx, f)
	if err != nil {
		return Listed{}, err
	}
	bookmark, err := f.Ledger.Bookmark(ctx)
	if err != nil {
		return Listed{}, err
	}
	s.eager = eager
	next, moved, err := s.pass(ctx, bookmark)
	listed := Listed{Unfinished: s.unfinished, Problems: errors.Join(s.problems...)}
	if moved {
		listed.Next = &next
	}
	return listed, err
}

// Directory lists one directory, which has been renamed into place.
func (l Listing) Directory(ctx context.Context, f *flow.Flow, dir string) error {
	s, err := l.newScan(ctx, f)
	if err != nil {
		return err
	}
	if dir != "" {
		s.within = dir + "/"
	}
	_, _, err = s.walk(ctx, "", func(object store.Object) error {
		object.MayGrow = false // The rename says that it is finished.
		return s.offer(ctx, object)
	})
	if err == nil {
		err = s.flush(ctx)
	}
	return errors.Join(err, errors.Join(s.problems...))
}

func (l Listing) newScan(ctx context.Context, f *flow.Flow) (*scan, error) {
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return nil, err
	}
	s := &scan{flow: f, source: source, Listing: l}
	s.bounds, s.strays = f.Bounds(source), map[string]bool{}
	if s.home, s.earlier, err = f.Origins.SourcePaths(ctx); err != nil {
		return nil, err
	}
	// In a flow that archives, whatever is still in the source is still to do.
	if f.Archive == nil && f.Source.Tracking == config.Entities {
		s.ended = f.Ledger.Ended()
	}
	if _, err := source.Stat(ctx, ""); errors.Is(err, store.ErrNotFound) {
		f.Warn(ctx, "nothing to list", fmt.Errorf("the source %s does not exist", source.URL("")))
	}
	return s, nil
}

// pass goes on from a bookmark, and returns the next one and whether it differs.
func (s *scan) pass(ctx context.Context, b ledger.Bookmark) (next ledger.Bookmark, moved bool, err error) {
	source := s.flow.Source
	if scope := ledger.Digest(s.home, source.Filter, string(source.FilterMode), strconv.FormatBool(source.Recursive)); b.Scope != scope {
		b.Scope, b.Listed, b.Sent, b.Pass = scope, time.Time{}, time.Time{}, nil
	}
	pass := ledger.Pass{Began: time.Now().UTC()}
	if b.Pass != nil {
		pass = *b.Pass
	}
	offer := func(object store.Object) error { return s.offer(ctx, object) }
	mark := &watermark{bookmark: b, pass: &pass}
	byTime := s.flow.Archive == nil && source.Tracking == config.Timestamps
	visit := offer
	if byTime {
		visit = s.withLatecomers(ctx, mark)
	}

	var finished bool
	if pass.After, finished, err = s.walk(ctx, pass.After, visit); err != nil {
		return b, false, err
	}
	pass.Incomplete = pass.Incomplete || len(s.problems) > 0
	next = b
	if byTime {
		if next, err = mark.end(finished); err != nil {
			return b, false, err
		}
		// Closing a file gives it no new time.
		next.Held = next.Held && (!finished || pass.Incomplete)
		for _, left := range s.unfinished {
			if at := left.File.Modified; at.After(b.Sent) && !at.After(next.Sent) {
				next.Sent, next.Held = at.Add(-time.Nanosecond), true
			}
		}
		// The files that it held back have only now been looked at. The mark must not pass one that could not be,
		// nor one that was left by this part of a pass.
		if len(s.problems) > 0 || !finished && len(s.unfinished) > 0 {
			next, pass.Incomplete = b, true
		}
	}
	next.Pass = nil
	if !finished {
		next.Pass = &pass
	}
	moved = b.Pass != nil || next.Pass != nil || !next.Listed.Equal(b.Listed) || !next.Sent.Equal(b.Sent) || next.Held != b.Held
	return next, moved, s.flush(ctx)
}

// walk visits the files after a key that belong to the flow and are ripe. If time runs out first,
// it returns the last key that it has dealt with.
func (s *scan) walk(ctx context.Context, after string, visit func(store.Object) error) (last string, finished bool, err error) {
	matcher := s.flow.Matcher
	options := store.ListOptions{
		Recursive: s.flow.Source.Recursive, After: after, Skip: func(dir string) bool {
			return matcher.Skips(s.within+dir) || s.leaves(ctx, s.bounds.Check(ctx, s.within+dir))
		},
	}
	for object, err := range s.source.Sub(s.within).List(ctx, options) {
		if err != nil {
			s.problems = append(s.problems, err)
			continue
		}
		object.Key = s.within + object.Key
		if !strings.HasSuffix(object.Key, "/") && (matcher.Arrives(object.Key) && s.flow.Eligible(object) && (s.eager || s.flow.Aged(object)) || s.wakesData(object)) {
			if err := visit(object); err != nil {
				return "", false, err
			}
		}
		if s.Stop != nil && s.Stop() {
			return object.Key, false, nil
		}
	}
	return "", true, nil
}

// leaves reports whether a file or folder is to be left alone, given what the bounds say of where it leads.
func (s *scan) leaves(ctx context.Context, err error) bool {
	if err == nil || errors.Is(err, flow.ErrAlias) || s.strays[err.Error()] {
		return err != nil
	}
	s.strays[err.Error()] = true
	if errors.Is(err, flow.ErrOutOfBounds) {
		s.flow.Warn(ctx, "a part of the source is left alone", err)
	} else {
		s.problems = append(s.problems, err)
	}
	return true
}

// endedElsewhere reports whether the flow dealt with the file while the source was at another path.
func (s *scan) endedElsewhere(ctx context.Context, object store.Object) (bool, error) {
	for _, folder := range s.earlier {
		key := ledger.Key{ID: ledger.File{Folder: folder, Object: object}.ID()}
		var err error
		if key.Attempt, err = s.ended.Attempts(ctx, key.ID); err != nil {
			return false, err
		}
		if key.Attempt == 0 {
			continue
		}
		// The attempt after a superseded one would look for the file where it no longer is.
		if last, err := s.flow.Ledger.History(ctx, key); err != nil || last != nil && last.Outcome != ledger.Superseded {
			return true, err
		}
	}
	return false, nil
}

// offer passes a file on unless it is under way or done.
func (s *scan) offer(ctx context.Context, object store.Object) error {
	if s.flow.Matcher.IsControl(object.Key) {
		return s.offerDataOf(ctx, object.Key)
	}
	file := ledger.File{Folder: s.source.URL(""), Object: object}
	id := file.ID()
	if s.UnderWay[id] {
		return nil
	}
	if s.ended != nil {
		if attempts, err := s.ended.Attempts(ctx, id); attempts > 0 || err != nil {
			return err
		}
		if ended, err := s.endedElsewhere(ctx, object); ended || err != nil {
			return err
		}
	}
	if s.leaves(ctx, s.bounds.CheckListed(ctx, object)) {
		return nil
	}
	if !s.eager {
		if wait, err := control.Waits(ctx, s.flow, file); wait != "" || err != nil {
			return err
		}
		if s.awaitsSender(ctx, file) || s.awaitsParts(ctx, file) {
			return nil
		}
	}
	if s.batch = append(s.batch, object); len(s.batch) < batchSize {
		return nil
	}
	return s.flush(ctx)
}

// awaitsSender reports whether a file may still be written, and notes why.
func (s *scan) awaitsSender(ctx context.Context, file ledger.File) bool {
	wait, err := control.Unfinished(ctx, s.flow, s.source, file.Object)
	if err != nil {
		s.problems = append(s.problems, err)
	} else if wait.Reason != "" {
		s.unfinished = append(s.unfinished, Waiting{file, wait})
	}
	return err != nil || wait.Reason != ""
}

func (s *scan) flush(ctx context.Context) error {
	batch := s.batch
	s.batch = nil
	if len(batch) == 0 {
		return nil
	}
	return s.Emit(ctx, batch)
}
