package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// daysAtOnce is how many days are summed at the same time.
const daysAtOnce = 4

// Survey is what a flow's history adds up to.
type Survey struct {
	// Attempts counts each attempt of the period. Files counts each file once, as it stands now, on
	// the day of the attempt that says so. Both leave out days with nothing.
	Attempts, Files []Day
	// Last is the newest attempt, or nil, and LastLoaded the time of the newest that loaded.
	Last       *Entry
	LastLoaded time.Time
	// Open names, newest first and however old, the attempts of the files that are rejected or
	// partial, and have not since been replayed, replaced or dismissed.
	Open []Key
	// Replaced gives, for such a file, the later one that has taken its place.
	Replaced map[ID]ID
	// Followed gives, for an open one, the last file of its name that came later and has loaded.
	Followed map[ID]ID
	// Damaged holds the errors of the entries that could not be decoded, and are in no figure.
	Damaged []error

	files []standing
}

// Survey sums up the history, with the figures of the period from the day of since.
func (l *Ledger) Survey(ctx context.Context, since time.Time) (*Survey, error) {
	days, err := l.days(ctx, time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	all, err := l.summariseAll(ctx, days, since)
	s := &Survey{Replaced: map[ID]ID{}, Followed: map[ID]ID{}, Damaged: all.damaged, LastLoaded: all.lastLoaded}
	if err != nil || len(all.attempts) == 0 {
		return s, err
	}
	if s.Last, err = l.History(ctx, slices.MaxFunc(all.attempts, byAge).key()); err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	files, byFile := filesOf(all.attempts), tally{}
	for i := range files {
		byFile.add(&files[i].brief)
	}
	s.Attempts, s.Files, s.files = tallyOf(all.attempts).from(since), byFile.from(since), files
	return s, s.findOpen(ctx, l, files)
}

// period is the summaries of several days together, without void attempts.
type period struct {
	attempts   []*brief
	lastLoaded time.Time
	damaged    []error
}

// summariseAll trusts the settled summaries of the days before since.
func (l *Ledger) summariseAll(ctx context.Context, days []string, since time.Time) (all period, err error) {
	summaries := make([]summary, len(days))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(daysAtOnce)
	for i, day := range days {
		group.Go(func() (err error) {
			summaries[i], err = l.summarise(ctx, day, day < dayOf(since))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return all, err
	}
	for _, day := range summaries {
		all.damaged = append(all.damaged, day.damaged...)
		if last := lastLoaded(day.briefs); !last.IsZero() {
			all.lastLoaded = last
		}
		for i := range day.briefs {
			if b := &day.briefs[i]; b.outcome != "" {
				all.attempts = append(all.attempts, b)
			}
		}
	}
	return all, nil
}

func byAge(a, b *brief) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(slices.Compare(a.id[:], b.id[:]), cmp.Compare(a.attempt, b.attempt))
}

// standing is a file after all its attempts, as the last one that said something about its rows.
type standing struct {
	brief
	// first is the time of its first attempt, and last the number of its last.
	first, last int64
}

func filesOf(attempts []*brief) []standing {
	several := map[packedID][]*brief{}
	for _, b := range attempts {
		if b.attempt > 1 {
			several[b.id] = nil
		}
	}
	files := make([]standing, 0, len(attempts))
	for _, b := range attempts {
		if others, found := several[b.id]; found {
			several[b.id] = append(others, b)
		} else {
			files = append(files, standing{*b, b.at, b.attempt})
		}
	}
	for _, own := range several {
		slices.SortFunc(own, func(a, b *brief) int { return cmp.Compare(a.attempt, b.attempt) })
		file := standing{*own[0], own[0].at, own[len(own)-1].attempt}
		for _, later := range own[1:] {
			file.follow(*later)
		}
		files = append(files, file)
	}
	return files
}

// follow takes in a file's next attempt.
func (s *standing) follow(next brief) {
	rest := s.outcome == Partial && next.read <= s.rejected
	switch {
	case next.outcome == Duplicate:
		return
	case next.outcome == Reject && s.outcome == Partial:
		// Earlier versions called it a reject when the rest of a file loaded nothing.
		next.outcome, next.loaded, next.rejected = Partial, s.loaded, s.rejected
	case next.outcome.Loaded() && rest:
		next.loaded += s.loaded
	case next.outcome == Dismissed:
		// It is dealt with, and otherwise as it was.
		return
	}
	if s.outcome.Loaded() && next.outcome.Loaded() {
		// The rest of a file, and its reload, leave closed what it has closed.
		if s.closes == nil || next.closes == nil {
			next.closes = nil
		} else {
			next.closes = append(slices.Clip(s.closes), next.closes...)
		}
	}
	s.brief = next
}

func (s *standing) lacksRows() bool { return s.outcome == Reject || s.outcome == Partial }

func (s *Survey) findOpen(ctx context.Context, l *Ledger, files []standing) error {
	var bad []*standing
	// newest has the last file of each name that has loaded, and sweeping the last that closes all before it.
	newest, sweeping, closers := map[uint64]*standing{}, map[uint64]*standing{}, map[ID]*standing{}
	for i := range files {
		if file := &files[i]; file.lacksRows() {
			bad = append(bad, file)
		}
	}
	slices.SortFunc(bad, func(a, b *standing) int { return byAge(&b.brief, &a.brief) })
	resentAs, err := s.laterNames(ctx, l, bad)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(resentAs...) {
		newest[name] = nil
	}
	for i := range files {
		file := &files[i]
		if _, wanted := newest[file.name]; !wanted || !file.outcome.Loaded() {
			continue
		}
		if newest[file.name] = lastOf(newest[file.name], file); file.closes == nil {
			sweeping[file.name] = lastOf(sweeping[file.name], file)
		}
		for _, id := range file.closes {
			closers[id] = file
		}
	}
	overtaken := make([]bool, len(bad))
	err = inParallel(ctx, len(bad), func(ctx context.Context, i int) error {
		if bad[i].last == bad[i].attempt {
			return nil
		}
		stands, err := l.Stands(ctx, bad[i].key())
		if errors.Is(err, errDamaged) {
			return nil
		}
		overtaken[i] = !stands
		return err
	})
	for i, file := range bad {
		id, later, closer := file.id.unpack(), file, file
		for _, name := range resentAs[i] {
			later, closer = lastOf(later, newest[name]), lastOf(closer, sweeping[name])
		}
		switch closer = cmp.Or(closers[id], closer); {
		case closer != file:
			s.Replaced[id] = closer.id.unpack()
		case !overtaken[i]:
			if s.Open = append(s.Open, file.key()); later != file {
				s.Followed[id] = later.id.unpack()
			}
		}
	}
	return err
}

// lastOf returns the file that came later. Either may be nil.
func lastOf(a, b *standing) *standing {
	if a == nil || b != nil && b.first > a.first {
		return b
	}
	return a
}

// tally holds totals by the number of their day since 1970.
type tally map[int64]Totals

const nanosADay = int64(24 * time.Hour)

func tallyOf(attempts []*brief) tally {
	t := tally{}
	for _, b := range attempts {
		t.add(b)
	}
	return t
}

func (t tally) add(b *brief) {
	one := Totals{RowsLoaded: b.loaded, RowsRejected: b.rejected}
	switch b.outcome {
	case Processed:
		one.Processed = 1
	case Partial:
		one.Partial = 1
	case Reject:
		one.Reject = 1
	case Duplicate:
		one.Duplicate = 1
	case Skipped:
		one.Skipped = 1
	default:
		return
	}
	t[b.at/nanosADay] = t[b.at/nanosADay].Plus(one)
}

func (t tally) from(since time.Time) (days []Day) {
	for _, number := range slices.Sorted(maps.Keys(t)) {
		if start := time.Unix(0, number*nanosADay).UTC(); dayOf(start) >= dayOf(since) {
			days = append(days, Day{Date: start.Format(time.DateOnly), Totals: t[number]})
		}
	}
	return days
}
