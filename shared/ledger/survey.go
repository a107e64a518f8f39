package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// daysAtOnce is how many days are summed at the same time. Each reads in parallel itself.
const daysAtOnce = 4

// Survey is what a flow's history adds up to. It is the one place that says how a file stands.
type Survey struct {
	// Attempts counts each attempt of the period. Files counts each file once, by its state, on
	// the day of the attempt that says so. Both leave out days with nothing.
	Attempts, Files []Day
	// Last is the newest attempt, or nil, and LastLoaded the time of the newest that loaded.
	Last       *Entry
	LastLoaded time.Time
	// LastState is that of the file of Last.
	LastState Outcome
	// Open names, newest first and however old, the attempts of the files that are rejected or
	// partial, and have not since been replayed, replaced or dismissed.
	Open []Key
	// Newest is the last to load of the files that are not undone. Its ID is empty if there is none.
	Newest Key
	// Damaged holds the errors of the entries that could not be decoded, and are in no figure.
	Damaged []error

	since time.Time
	files []standing
	byID  func() map[packedID]*standing
	// aside holds the files that are in no figure.
	aside map[packedID]bool
}

// Survey sums up the history, with the figures of the period from the day of since. replacing says
// that the flow's files take the place of older ones, which history shows only once one has.
func (l *Ledger) Survey(ctx context.Context, since time.Time, replacing bool) (*Survey, error) {
	return l.survey(ctx, time.Time{}, since, replacing)
}

// SurveyFrom reads no day before that of from. In a flow whose files do not replace older ones, it gives
// the State of each file that came since as Survey does.
func (l *Ledger) SurveyFrom(ctx context.Context, from time.Time) (*Survey, error) {
	return l.survey(ctx, from, time.Now(), false)
}

// fold gives each file as its own attempts have left it, and those attempts.
func (l *Ledger) fold(ctx context.Context, from, since time.Time) (*Survey, []*brief, error) {
	days, err := l.days(ctx, from, time.Time{})
	if err != nil {
		return nil, nil, err
	}
	all, err := l.summariseAll(ctx, days, since)
	if err != nil {
		return nil, nil, err
	}
	s := &Survey{
		Attempts: tallyOf(all.attempts).from(since), Damaged: all.damaged, LastLoaded: all.lastLoaded,
		since: since, files: filesOf(all.attempts),
	}
	s.byID = sync.OnceValue(s.index)
	if len(all.attempts) == 0 {
		return s, nil, nil
	}
	if s.Last, err = l.History(ctx, slices.MaxFunc(all.attempts, byAge).key()); err != nil && !errors.Is(err, errDamaged) {
		return nil, nil, err
	}
	return s, all.attempts, nil
}

func (l *Ledger) survey(ctx context.Context, from, since time.Time, replacing bool) (*Survey, error) {
	s, attempts, err := l.fold(ctx, from, since)
	if len(attempts) == 0 {
		return s, err
	}
	if replacing || slices.ContainsFunc(attempts, func(b *brief) bool { return b.effect == replacesOlder }) {
		if err := s.findOvertaken(ctx, l, attempts); err != nil {
			return nil, err
		}
	}
	s.findCorrected()
	if !replacing {
		s.findRewritten()
	}
	err = s.findMended(ctx, l)
	s.count()
	return s, err
}

func (s *Survey) index() map[packedID]*standing {
	byID := make(map[packedID]*standing, len(s.files))
	for i := range s.files {
		byID[s.files[i].id] = &s.files[i]
	}
	return byID
}

// Of says how a file stands. It is false if no attempt at it has ended.
func (s *Survey) Of(id ID) (Standing, bool) {
	if !id.Valid() || s.byID()[pack(id)] == nil {
		return Standing{}, false
	}
	return s.byID()[pack(id)].export(), true
}

// InPeriod returns the files that Files counts, in no order.
func (s *Survey) InPeriod() (files []Standing) {
	first := s.since.UTC().Truncate(time.Duration(nanosADay)).UnixNano()
	for i := range s.files {
		if file := &s.files[i]; file.at >= first && !s.aside[file.id] {
			files = append(files, file.export())
		}
	}
	return files
}

// SetAside takes files out of Files and Open, since they are under way again and are counted as that.
func (s *Survey) SetAside(ids []ID) {
	s.aside = map[packedID]bool{}
	for _, id := range ids {
		if id.Valid() {
			s.aside[pack(id)] = true
		}
	}
	if len(ids) > 0 {
		s.count()
	}
}

func (s *Survey) count() {
	var open []*brief
	var newest *standing
	var last packedID
	if s.Last != nil && s.Last.ID.Valid() {
		last = pack(s.Last.ID)
	}
	byState := tally{}
	for i := range s.files {
		file := &s.files[i]
		if file.holds && (newest == nil || file.loadedAt > newest.loadedAt) {
			newest = file
		}
		if file.id == last {
			s.LastState = file.state()
		}
		if s.aside[file.id] {
			continue
		}
		byState.add(&file.brief, file.state())
		if file.open() {
			open = append(open, &file.brief)
		}
	}
	if newest != nil {
		s.Newest = newest.key()
	}
	slices.SortFunc(open, func(a, b *brief) int { return byAge(b, a) })
	s.Files, s.Open = byState.from(s.since), nil
	for _, b := range open {
		s.Open = append(s.Open, b.key())
	}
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
	err = inParallel(ctx, daysAtOnce, len(days), func(ctx context.Context, i int) (err error) {
		summaries[i], err = l.summarise(ctx, days[i], days[i] < dayOf(since))
		return err
	})
	if err != nil {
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

// findCorrected finds the files whose rows a replay has taken out with --resend replace.
func (s *Survey) findCorrected() {
	for i := range s.files {
		if file := &s.files[i]; file.holds && file.effect == replacesOne && len(file.closes) > 0 && file.closes[0].Valid() {
			if earlier := s.byID()[pack(file.closes[0])]; earlier != nil && earlier.holds {
				earlier.by, earlier.loaded = file, 0
			}
		}
	}
}

// findRewritten finds the registered files whose rows went when other bytes took their name.
func (s *Survey) findRewritten() {
	last := map[uint64]*standing{}
	for i := range s.files {
		if file := &s.files[i]; file.holds && file.effect == replacesOlder && !file.claims {
			last[file.name] = lastOf(last[file.name], file)
		}
	}
	for i := 0; i < len(s.files) && len(last) > 0; i++ {
		if file, by := &s.files[i], last[s.files[i].name]; by != nil && file.holds && file.by == nil && file.first < by.first {
			file.by, file.loaded = by, 0
		}
	}
}

// sameName is the files of one name that matter to its open rejects.
type sameName struct {
	// first and last have loaded, and sweeping is the last that closes all before it.
	first, last, sweeping, lastRejected *standing
}

// findMended closes the rejects that a later file of their name has made good.
func (s *Survey) findMended(ctx context.Context, l *Ledger) error {
	var bad []*standing
	for i := range s.files {
		if file := &s.files[i]; file.open() {
			bad = append(bad, file)
		}
	}
	resentAs, err := s.laterNames(ctx, l, bad)
	if err != nil {
		return err
	}
	names, closers := map[uint64]*sameName{}, map[ID]*standing{}
	for _, name := range slices.Concat(resentAs...) {
		names[name] = &sameName{}
	}
	for i := range s.files {
		file, name := &s.files[i], names[s.files[i].name]
		if name == nil || !file.holds {
			continue
		}
		if name.first == nil || file.first < name.first.first {
			name.first = file
		}
		name.last = lastOf(name.last, file)
		if file.closes == nil {
			name.sweeping = lastOf(name.sweeping, file)
		}
		for _, id := range file.closes {
			closers[id] = file
		}
	}
	for i, file := range bad {
		closer := file
		for _, name := range resentAs[i] {
			closer = lastOf(closer, names[name].sweeping)
		}
		// A reject that is replayed after it has been closed stands by itself.
		if named := closers[file.arrival()]; named != nil && (file.attempt == 1 || named.loadedAt > file.at) {
			closer = named
		}
		if closer != file && (!file.holds || closer.loadedAt > file.loadedAt) {
			file.by = closer
		} else if !file.holds {
			names[file.name].lastRejected = lastOf(names[file.name].lastRejected, file)
		}
	}
	for i, file := range bad {
		for _, hash := range resentAs[i] {
			name := names[hash]
			if lastOf(file, name.last) != file {
				file.laterLoaded = lastOf(file.laterLoaded, name.last)
			}
			if lastOf(file, name.lastRejected) != file {
				file.laterRejected = lastOf(file.laterRejected, name.lastRejected)
			}
			file.nameHadLoaded = file.nameHadLoaded || name.first != nil && name.first.first < file.first
		}
	}
	return nil
}

// tally holds totals by the number of their day since 1970.
type tally map[int64]Totals

const nanosADay = int64(24 * time.Hour)

// tallyOf leaves out undos and dismissals, which read no file.
func tallyOf(attempts []*brief) tally {
	t := tally{}
	for _, b := range attempts {
		if b.outcome != Undone && b.outcome != Dismissed {
			t.add(b, b.outcome)
		}
	}
	return t
}

func (t tally) add(b *brief, state Outcome) {
	day := t[b.at/nanosADay]
	if n := day.of(state); n != nil {
		*n++
		day.RowsLoaded, day.RowsRejected = day.RowsLoaded+b.loaded, day.RowsRejected+b.rejected
		t[b.at/nanosADay] = day
	}
}

func (t tally) from(since time.Time) (days []Day) {
	for _, number := range slices.Sorted(maps.Keys(t)) {
		if start := time.Unix(0, number*nanosADay).UTC(); dayOf(start) >= dayOf(since) {
			days = append(days, Day{Date: start.Format(time.DateOnly), Totals: t[number]})
		}
	}
	return days
}
