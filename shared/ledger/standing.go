package ledger

import (
	"cmp"
	"slices"
	"time"
)

// Replaced is the state of a file whose place a later one has taken. No attempt has it as its outcome.
const Replaced Outcome = "replaced"

// Standing is how a file stands now, after all its attempts and those of other files.
type Standing struct {
	// Key names the attempt that says why, and RejectedIn the one whose rejected rows are the file's.
	Key
	RejectedIn int
	// Outcome is what its attempts have come to. State is the same, unless it is Dismissed or Replaced.
	Outcome, State Outcome
	// Time is that of the last attempt that had something to say.
	Time time.Time
	// RowsLoaded counts those that no undo and no later file has taken out.
	RowsLoaded, RowsRejected int64
	// ReplacedBy is the file that has taken its place.
	ReplacedBy ID

	// The rest is set for an open reject. Of the files of its name that came after it, LaterLoaded is the last that has
	// loaded, and LaterRejected the last that is rejected whole and open. NameHadLoaded says that one which came before it has loaded.
	LaterLoaded, LaterRejected ID
	NameHadLoaded              bool
}

// Open reports whether rows of the file are still to be dealt with.
func (s Standing) Open() bool { return s.State == Reject || s.State == Partial }

// standing is a Standing in the making. Its brief is that of the attempt that says why, with the sums of all.
type standing struct {
	brief
	// first is the time of its first attempt, and loadedAt that of the one that last put its rows in.
	first, loadedAt, rejectedIn int64
	// by has taken its place, and the others are as in a Standing.
	by, laterLoaded, laterRejected *standing
	// holds says that it has loaded, and is not undone.
	holds, dismissed, nameHadLoaded bool
	// claims says that a record of it names the rows that it replaces.
	claims bool
}

func (s *standing) state() Outcome {
	switch {
	case s.by != nil:
		return Replaced
	case s.dismissed:
		return Dismissed
	}
	return s.outcome
}

func (s *standing) open() bool { return s.state() == Reject || s.state() == Partial }

// arrival is empty for nil.
func (s *standing) arrival() ID {
	if s == nil {
		return ""
	}
	return s.id.unpack()
}

func (s *standing) export() Standing {
	return Standing{
		Key: s.key(), RejectedIn: int(s.rejectedIn), Outcome: s.outcome, State: s.state(), Time: s.time().UTC(),
		RowsLoaded: s.loaded, RowsRejected: s.rejected, ReplacedBy: s.by.arrival(),
		LaterLoaded: s.laterLoaded.arrival(), LaterRejected: s.laterRejected.arrival(), NameHadLoaded: s.nameHadLoaded,
	}
}

// filesOf folds the attempts of each file.
func filesOf(attempts []*brief) []standing {
	several := map[packedID][]*brief{}
	for _, b := range attempts {
		if b.attempt > 1 {
			several[b.id] = nil
		}
	}
	files := make([]standing, 0, len(attempts))
	fold := func(own ...*brief) {
		file := standing{first: own[0].at}
		for _, next := range own {
			file.follow(*next)
		}
		files = append(files, file)
	}
	for _, b := range attempts {
		if others, found := several[b.id]; found {
			several[b.id] = append(others, b)
		} else {
			fold(b)
		}
	}
	for _, own := range several {
		slices.SortFunc(own, func(a, b *brief) int { return cmp.Compare(a.attempt, b.attempt) })
		fold(own...)
	}
	return files
}

// follow takes in a file's next attempt.
func (s *standing) follow(next brief) {
	rest := s.holds && s.rejected > 0 && next.read <= s.rejected
	switch {
	case next.outcome == Dismissed && s.outcome != "":
		// A reload that was rejected can be dismissed too, and the file is none the worse for it.
		if s.open() {
			s.dismissed, s.at = true, next.at
		}
	case !s.holds || next.outcome == Undone:
		*s = standing{brief: next, first: s.first, loadedAt: next.at, rejectedIn: next.attempt, holds: next.outcome.Loaded()}
	case next.outcome.Loaded():
		if rest {
			next.loaded += s.loaded
		}
		// The rest of a file, and its reload, leave closed what it has closed.
		next.effect = s.effect
		if s.closes == nil || next.closes == nil {
			next.closes = nil
		} else {
			next.closes = append(slices.Clip(s.closes), next.closes...)
		}
		s.brief, s.rejectedIn, s.dismissed = next, next.attempt, false
	// Whatever else an attempt comes to, the rows that have loaded stay.
	case s.rejected == 0:
	case next.outcome == Reject:
		s.outcome, s.attempt, s.at = Partial, next.attempt, next.at
	case next.outcome == Skipped:
		s.outcome, s.attempt, s.at = Skipped, next.attempt, next.at
	case next.outcome == Duplicate && rest:
		s.outcome, s.attempt, s.at, s.rejected = Processed, next.attempt, next.at, 0
	}
}

// lastOf returns the file that came later. Either may be nil.
func lastOf(a, b *standing) *standing {
	if a == nil || b != nil && b.first > a.first {
		return b
	}
	return a
}
