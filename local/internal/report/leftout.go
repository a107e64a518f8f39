package report

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	mostLeftOut = 100
	// stalled is how long an unfinished file lies untouched before its sender seems to have given up.
	stalled = time.Hour
)

// LeftOut is a file in the source that the flow does not pick up.
type LeftOut struct {
	Source   string    `json:"source"`
	Modified time.Time `json:"modified"`
	Reason   string    `json:"reason"`
	// Expected is set for a hidden file, and for one that will probably be picked up by itself.
	Expected bool `json:"expected"`
}

// readLeftOut lists the source once more, with the folders that the filter keeps a listing out of.
// What it cannot read is left out: the backlog tells of a source that fails.
func (s *Status) readLeftOut(ctx context.Context, now time.Time) {
	f := s.flow
	s.LeftOutFiles = []LeftOut{}
	if f.Source == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTime)
	defer cancel()
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return
	}
	outputs, ended := outputsBelow(f), f.Ledger.Ended()
	isOutput := func(dir string) bool { return slices.Contains(outputs, dir) }
	keepFirst := func() {
		slices.SortFunc(s.LeftOutFiles, byConcern)
		s.LeftOutFiles = s.LeftOutFiles[:min(len(s.LeftOutFiles), mostLeftOut)]
	}
	for object, err := range source.List(ctx, store.ListOptions{Recursive: f.Source.Recursive, Skip: isOutput}) {
		if err != nil {
			continue
		}
		left, file := whyLeftOut(f, object, now), ledger.File{Folder: source.URL(""), Object: object}
		if left.Reason == "" || takenByAnother(f, object.Key) {
			continue
		}
		if f.Archive == nil {
			// A file stays in the source when it is done, and grows old there.
			if attempts, _ := ended.Attempts(ctx, file.ID()); attempts > 0 {
				continue
			}
		}
		s.LeftOut++
		if !left.Expected {
			s.overlooked++
		}
		left.Source, left.Modified = file.URL(), object.Modified.UTC()
		if s.LeftOutFiles = append(s.LeftOutFiles, left); len(s.LeftOutFiles) == 2*mostLeftOut {
			keepFirst()
		}
	}
	keepFirst()
}

func byConcern(a, b LeftOut) int {
	switch {
	case a.Expected == b.Expected:
		return cmp.Or(b.Modified.Compare(a.Modified), cmp.Compare(a.Source, b.Source))
	case b.Expected:
		return -1
	default:
		return 1
	}
}

// whyLeftOut gives no reason for a file that is picked up, or is no data.
func whyLeftOut(f *flow.Flow, object store.Object, now time.Time) LeftOut {
	age := now.Sub(object.Modified)
	switch excluded := f.Matcher.Excludes(object.Key); {
	case excluded != config.NoData && f.BeforeStart(object):
		return LeftOut{Reason: "it is older than source.start_after", Expected: true}
	case excluded == config.Filtered:
		return LeftOut{Reason: "it does not match source.filter", Expected: strings.Contains("/"+object.Key, "/.")}
	case excluded == config.Unfinished:
		return LeftOut{Reason: "its name marks it as unfinished, so it waits for the sender to rename it", Expected: age < stalled}
	case excluded == config.NoData || f.Ripe(object):
		return LeftOut{}
	case f.Source.MaxAge > 0 && age > time.Duration(f.Source.MaxAge):
		return LeftOut{Reason: "it is older than source.max_age"}
	case age < -time.Minute:
		return LeftOut{Reason: "it is dated in the future, and waits until then", Expected: age > -stalled}
	case object.MaybeOpen:
		return LeftOut{Reason: "its sender may still have it open", Expected: age < stalled}
	default:
		return LeftOut{Reason: "it is younger than source.min_age", Expected: true}
	}
}

// takenByAnother reports whether a file below a flow's source belongs to a flow that shares the folder.
func takenByAnother(f *flow.Flow, key string) bool {
	at := f.Inbox.Join(key)
	return slices.ContainsFunc(f.Set.Flows, func(other *flow.Flow) bool {
		key, inside := other.Inbox.Rel(at)
		return inside && other != f && other.Matcher != nil && other.Matcher.Matches(key)
	})
}

// outputsBelow returns, as directory keys, the work area and the flows' outputs that lie within a source.
func outputsBelow(f *flow.Flow) (dirs []string) {
	urls := []string{f.Set.Work().URL("")}
	for _, other := range f.Set.Flows {
		for _, output := range other.Outputs() {
			urls = append(urls, output.URL)
		}
	}
	for _, url := range urls {
		if at, err := store.Parse(url); err == nil {
			if key, inside := f.Inbox.Rel(at); inside && key != "" {
				dirs = append(dirs, key+"/")
			}
		}
	}
	return dirs
}
