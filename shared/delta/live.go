package delta

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// mostKeptBytes bounds the lists of live files that the process keeps, of all tables together.
	// A table whose list does not fit has it read from the log each time.
	mostKeptBytes = 32 << 20
	// keptFileBytes is about what a file takes there besides its texts.
	keptFileBytes = 900
	// keptVersions is how far a snapshot may lag behind the list, and still be served from it.
	keptVersions = 16
)

var keptBytes atomic.Int64

// derived is what the snapshots that follow from one reading of the log have worked out from it.
type derived struct {
	live    liveFiles
	answers answers
	memos   sync.Map
	// straight is the longest stretch that Lineage has gone through.
	straight atomic.Pointer[stretch]
}

// newDerived takes the number of files that the checkpoint is said to have.
func newDerived(files int64) *derived {
	d := &derived{live: liveFiles{bytes: new(atomic.Int64), tooLong: files*keptFileBytes > mostKeptBytes}}
	runtime.AddCleanup(d, func(bytes *atomic.Int64) { keptBytes.Add(-bytes.Load()) }, d.live.bytes)
	return d
}

// Memo returns a value that starts as zero, and that a snapshot shares with the earlier and later ones of a warm
// table. It is for what a caller keeps up to date from each new commit, under a lock of its own.
func Memo[T any](s *Snapshot, name string) *T {
	type key struct{ name string }
	stored, _ := s.derived.memos.LoadOrStore(key{name}, new(T))
	memo, _ := stored.(*T) // The key's type is T's own.
	return memo
}

// Index gives data files labels to find them by. Indexes of one name must give the same.
type Index struct {
	Name   string
	Labels func(File) []string
}

// ByOrigin labels a file with the names of its Origins.
func ByOrigin() Index {
	return Index{Name: "origin", Labels: func(f File) (names []string) {
		for _, origin := range f.Origins() {
			names = append(names, origin.Name)
		}
		return names
	}}
}

// ByKey labels a file with its key.
func ByKey() Index {
	return Index{Name: "key", Labels: func(f File) []string { return []string{f.Key} }}
}

// Live returns the live files that wanted accepts, newest commit first. A warm table reads only the commits that are new to it.
func (s *Snapshot) Live(ctx context.Context, wanted func(File) bool) ([]File, error) {
	return s.live(ctx, wanted, func(l *liveFiles) []*liveFile { return l.files })
}

// Labelled is Live for the files that have any of some labels. A warm table looks at no others.
func (s *Snapshot) Labelled(ctx context.Context, index Index, labels ...string) ([]File, error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(labels)))
	query := index.Name + "\x00" + strings.Join(sorted, "\x00")
	if files, known := s.derived.answers.find(s, query); known {
		return files, nil
	}
	wanted := func(f File) bool {
		return slices.ContainsFunc(index.Labels(f), func(label string) bool {
			_, found := slices.BinarySearch(sorted, label)
			return found
		})
	}
	files, err := s.live(ctx, wanted, func(l *liveFiles) (found []*liveFile) {
		labelled := l.index(index).files
		for _, label := range sorted {
			found = append(found, labelled[label]...)
		}
		slices.SortFunc(found, func(a, b *liveFile) int { return cmp.Compare(a.place, b.place) })
		return slices.Compact(found)
	})
	if err == nil {
		s.derived.answers.note(s, query, files)
	}
	return files, err
}

// answers has the last few that Labelled has given, for a step that asks twice about a table whose list is not kept.
type answers struct {
	mu   sync.Mutex
	last [4]answer
}

type answer struct {
	on    *Snapshot
	query string
	files []File
}

func (a *answers) find(s *Snapshot, query string) ([]File, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, known := range a.last {
		if known.on == s && known.query == query {
			return slices.Clone(known.files), true
		}
	}
	return nil, false
}

func (a *answers) note(s *Snapshot, query string, files []File) {
	const mostFiles = 256
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(files) <= mostFiles {
		copy(a.last[1:], a.last[:])
		a.last[0] = answer{s, query, slices.Clone(files)}
	}
}

// liveFiles is a table's list of files at a few successive versions.
type liveFiles struct {
	mu sync.Mutex
	// at is the newest of them, or nil if no list is kept.
	at     *Snapshot
	oldest int64
	// files are in the order of their commits, and byID has those that are live at the newest version.
	files   []*liveFile
	byID    map[fileID]*liveFile
	indexes map[string]*labelling
	bytes   *atomic.Int64
	// reading says that a call is reading the whole list, and tooLong that the last reading has not fitted.
	reading, tooLong bool
}

type liveFile struct {
	File
	place int
	// It is live from one version, until another unless that is 0.
	from, until int64
}

type labelling struct {
	Index
	files map[string][]*liveFile
}

func (x *labelling) add(f *liveFile) {
	for _, label := range x.Labels(f.File) {
		x.files[label] = append(x.files[label], f)
	}
}

func (s *Snapshot) live(ctx context.Context, wanted func(File) bool, candidates func(*liveFiles) []*liveFile) (found []File, err error) {
	l := &s.derived.live
	if err := l.catchUp(ctx, s); err != nil {
		return nil, err
	}
	found, served, keeps := l.serve(s, wanted, candidates)
	if served {
		return found, nil
	}
	var all []File
	room := mostKeptBytes - keptBytes.Load()
	defer func() { l.restart(s, all, keeps, err == nil && room >= 0) }()
	for f, err := range s.Files(ctx) {
		if err != nil {
			return nil, err
		}
		if f.Removed {
			continue
		}
		if room -= f.weight(); keeps && room >= 0 {
			f.ranges = new(atomic.Pointer[keyRanges])
			all = append(all, f)
		} else {
			all = nil
		}
		if wanted(f) {
			found = append(found, f)
		}
	}
	return found, nil
}

// serve answers from the list. If it cannot, it says whether the caller is to read one for it.
func (l *liveFiles) serve(s *Snapshot, wanted func(File) bool, candidates func(*liveFiles) []*liveFile) (found []File, served, keeps bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.at == nil || s.version < l.oldest || s.version > l.at.version {
		if keeps = !l.reading && !l.tooLong && (l.at == nil || s.version > l.at.version); keeps {
			l.reading = true
			l.keep(nil)
		}
		return nil, false, keeps
	}
	for _, f := range slices.Backward(candidates(l)) {
		if f.from <= s.version && (f.until == 0 || s.version < f.until) && wanted(f.File) {
			found = append(found, f.File)
			found[len(found)-1].listedBy = s
		}
	}
	return found, true, false
}

// restart follows each reading of the whole list.
func (l *liveFiles) restart(s *Snapshot, all []File, keeps, fits bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reading, l.tooLong = l.reading && !keeps, !fits
	if !keeps || !fits {
		return
	}
	l.at, l.oldest = s, s.version
	for _, f := range slices.Backward(all) {
		l.add(&liveFile{File: f, from: s.version})
	}
}

// keep starts over with some of the files. With nil it keeps no list.
func (l *liveFiles) keep(files []*liveFile) {
	keptBytes.Add(-l.bytes.Swap(0))
	l.files, l.byID, l.indexes = nil, map[fileID]*liveFile{}, map[string]*labelling{}
	if files == nil {
		l.at = nil
	}
	for _, f := range files {
		l.add(f)
	}
}

func (l *liveFiles) add(f *liveFile) {
	f.place, f.listedBy, l.files = len(l.files), nil, append(l.files, f)
	if f.until == 0 {
		l.byID[l.at.log.identify(f.action)] = f
	}
	for x := range maps.Values(l.indexes) {
		x.add(f)
	}
	l.bytes.Add(f.weight())
	keptBytes.Add(f.weight())
}

func (l *liveFiles) index(index Index) *labelling {
	if l.indexes[index.Name] == nil {
		x := &labelling{Index: index, files: map[string][]*liveFile{}}
		for _, f := range l.files {
			x.add(f)
		}
		l.indexes[index.Name] = x
	}
	return l.indexes[index.Name]
}

// catchUp takes in the commits up to a snapshot, if they are few and the log still leads through them.
func (l *liveFiles) catchUp(ctx context.Context, s *Snapshot) error {
	l.mu.Lock()
	at := l.at
	l.mu.Unlock()
	if at == nil || at.version >= s.version || s.version-at.version > maxEntriesToCheck || s.protocol.checkReadable() != nil {
		return nil //nolint:nilerr // Reading the whole list says why it cannot be read.
	}
	commits := make([][]File, s.version-at.version)
	for i := range commits {
		err := s.log.entryFiles(ctx, at.version+1+int64(i), func(a fileAction) error {
			commits[i] = append(commits[i], s.log.describe(a))
			return nil
		})
		if isLogFault(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if !at.stands(ctx) {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.at == nil || l.at.version < at.version || l.at.version >= s.version {
		return nil
	}
	for version := l.at.version + 1; version <= s.version; version++ {
		l.apply(commits[version-at.version-1], version)
	}
	l.at = s
	if keptBytes.Load() > mostKeptBytes {
		l.keep(nil)
	} else if len(l.files) > 2*len(l.byID)+4*keptVersions && s.version-l.oldest > 2*keptVersions {
		l.oldest = s.version - keptVersions
		l.keep(slices.DeleteFunc(l.files, func(f *liveFile) bool { return f.until != 0 && f.until <= l.oldest }))
	}
	return nil
}

// apply takes the removes first, so that a file which a commit also adds stays live.
func (l *liveFiles) apply(commit []File, version int64) {
	for _, f := range slices.Backward(commit) {
		id := l.at.log.identify(f.action)
		if was := l.byID[id]; was != nil {
			was.until = version
			delete(l.byID, id)
		}
		if !f.Removed {
			f.ranges = new(atomic.Pointer[keyRanges])
			l.add(&liveFile{File: f, from: version})
		}
	}
}

func (f File) weight() int64 {
	return int64(keptFileBytes + 2*len(f.Key) + len(f.Stats) + 4*len(valueOf(f.action.Tags[originsTag])))
}

// keyRanges is what a file's statistics say of some columns.
type keyRanges struct {
	columns string
	ranges  []rewrite.Range
}

// rangesOf returns a function that reads a kept file's statistics of some columns only once.
func rangesOf(fields []schema.Field) func(File) []rewrite.Range {
	var columns string
	for _, field := range fields {
		columns += field.PhysicalName() + "\x00" + field.Type.String() + "\x00"
	}
	return func(f File) []rewrite.Range {
		if f.ranges == nil {
			return rewrite.RangesOf(f.DataFile, fields...)
		}
		known := f.ranges.Load()
		if known == nil || known.columns != columns {
			known = &keyRanges{columns, rewrite.RangesOf(f.DataFile, fields...)}
			f.ranges.Store(known)
		}
		return known.ranges
	}
}
