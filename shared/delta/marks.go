package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Marks are what a merge remembers of changes that the table's rows do not show, above all of deletions.
// They lie in files below the table, and count only while a txn action names them.
const (
	marksPrefix = "lakedrop.marks"
	// markFilePrefix is followed by a markFile as JSON. Its version is the commit that named it, or retired.
	markFilePrefix = marksPrefix + ".file:"
	// forgetPrefix is followed by commit:first:last. That commit has taken back the marks of those from first to last.
	forgetPrefix = marksPrefix + ".forget:"
	// lapsedAppID is there once marks have been dropped for their age.
	lapsedAppID = marksPrefix + ".lapsed"
	retired     = -1
	// foldFiles of about one size are written as one, so that a table has few, and each mark is copied a few times only.
	foldBits, foldFiles = 3, 1 << 3
)

// markShape says of which columns marks are made, by their places in the table, which a new name does not change.
type markShape struct {
	Keys     []int `json:"keys"`
	Sequence []int `json:"sequence"`
	// Spelling tells apart the types under which a value would give another mark.
	Spelling string `json:"spelling"`
}

func shapeOf(job merge.Job) markShape {
	s := markShape{Keys: placesOf(job.Table.Layout.Fields, job.Keys), Sequence: placesOf(job.Table.Layout.Fields, job.Sequence)}
	for _, f := range slices.Concat(job.Keys, job.Sequence) {
		s.Spelling += fmt.Sprint(column.StorageOf(f.Type), ".", f.Type.Scale, ".", f.Type.Kind == schema.Date, ";")
	}
	if job.History {
		s.Spelling += "history"
	}
	return s
}

func placesOf(all, some []schema.Field) (places []int) {
	for _, f := range some {
		places = append(places, schema.Index(all, f.Name))
	}
	return places
}

func (s markShape) equal(other markShape) bool {
	return slices.Equal(s.Keys, other.Keys) && slices.Equal(s.Sequence, other.Sequence) && s.Spelling == other.Spelling
}

// markFile is what the log says of a file of marks.
type markFile struct {
	merge.MarkFile
	markShape
	// Last is the last commit that has marks in it, and Oldest and Newest are the times of the first and the last.
	Last   int64     `json:"last"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	appID  string
}

// markFiles lists those that count, oldest first.
func (s *Snapshot) markFiles() (files []markFile, _ error) {
	if s.version < 0 {
		return nil, nil
	}
	for appID, version := range s.Txns(markFilePrefix) {
		if version == retired {
			continue
		}
		f := markFile{appID: appID}
		if err := json.Unmarshal([]byte(appID[len(markFilePrefix):]), &f); err != nil {
			return nil, fmt.Errorf("version %d of the Delta log has a damaged txn action of lakedrop's: %w", version, err)
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b markFile) int { return cmp.Or(cmp.Compare(a.Last, b.Last), strings.Compare(a.Key, b.Key)) })
	return files, nil
}

// forgetting is a commit that has taken back the marks of earlier ones.
type forgetting struct{ commit, first, last int64 }

func (s *Snapshot) forgettings() (all []forgetting) {
	if s.version < 0 {
		return nil
	}
	for appID := range s.Txns(forgetPrefix) {
		var f forgetting
		if _, err := fmt.Sscanf(appID[len(forgetPrefix):], "%d:%d:%d", &f.commit, &f.first, &f.last); err == nil && f.last < f.commit {
			all = append(all, f)
		}
	}
	return all
}

// forget takes back the marks of some commits. Their files stay, since this commit may be taken back in its turn.
func (c *Change) forget(first, last int64) {
	if c.on.version < 0 {
		return
	}
	for range c.on.Txns(marksPrefix) {
		c.LastingTxn(fmt.Sprintf("%s%d:%d:%d", forgetPrefix, c.Version(), first, last), c.Version())
		return
	}
}

// memory is the marks of one shape. A commit's count unless a RESTORE, or a commit that counts, has taken them back.
func (s *Snapshot) memory(ctx context.Context, shape markShape) (*merge.Memory, error) {
	files, err := s.markFiles()
	m, forgettings, known := &merge.Memory{}, s.forgettings(), map[int64]bool{}
	for _, f := range files {
		if f.equal(shape) {
			m.Files = append(m.Files, f.MarkFile)
		}
	}
	m.Stands = func(commit int64) (bool, error) {
		if stands, found := known[commit]; found {
			return stands, nil
		}
		lineage, err := s.Lineage(ctx, commit)
		stands := !lineage.TakenBack(commit)
		for i := 0; i < len(forgettings) && stands && err == nil; i++ {
			if f := forgettings[i]; f.first <= commit && commit <= f.last {
				var forgotten bool
				forgotten, err = m.Stands(f.commit)
				stands = !forgotten
			}
		}
		known[commit] = stands
		return stands, err
	}
	return m, err
}

// markedColumns are the places of those whose type cannot change.
func (s *Snapshot) markedColumns() (places []int, _ error) {
	files, err := s.markFiles()
	forgettings := s.forgettings()
	for _, f := range files {
		gone := slices.ContainsFunc(forgettings, func(by forgetting) bool {
			takenBack := slices.ContainsFunc(forgettings, func(later forgetting) bool { return later.first == by.commit })
			return by.first <= f.Commit && f.Last <= by.last && !takenBack
		})
		if !gone {
			places = slices.Concat(places, f.Keys, f.Sequence)
		}
	}
	return places, err
}

// HasMarksOf reports whether a column is one of those.
func (s *Snapshot) HasMarksOf(name string) bool {
	places, _ := s.markedColumns() // The next merge reports any damage.
	return slices.Contains(places, schema.Index(s.columns, name))
}

// MarksLapsed reports whether the table has ever dropped marks for their age.
func (s *Snapshot) MarksLapsed() bool {
	_, found := s.Txn(lapsedAppID)
	return found
}

// MarkedBy says which columns a merge's marks go by, in a way that outlasts their names.
// s is nil if there is no table yet.
func MarkedBy(s *Snapshot, changes schema.Changes, staged schema.Layout) string {
	fields := staged.Fields
	if s != nil {
		fields = schema.Extended(s.fields(), schema.Lacking(s.fields(), fields))
	}
	keys, sequence, err := mergeFields(fields, changes)
	if err != nil || len(sequence) == 0 {
		return ""
	}
	return fmt.Sprint(placesOf(fields, keys), placesOf(fields, sequence))
}

// movesMarks reports whether a commit may have changed which marks count.
func movesMarks(e Entry) bool {
	for appID := range e.Txns {
		if strings.HasPrefix(appID, marksPrefix) {
			return true
		}
	}
	return e.Operation == "RESTORE"
}

// marksPlan is what a merge does to the files of marks.
type marksPlan struct {
	// fresh have its own marks, and folded those of the retired that have not lapsed.
	fresh, folded, retired []markFile
	lapses                 bool
}

func (c *Change) planMarks(ctx context.Context, job merge.Job, fresh []merge.MarkFile, bound time.Duration) (p marksPlan, _ error) {
	files, err := c.on.markFiles()
	if err != nil || job.Memory == nil {
		return p, err
	}
	now, shape := time.Now().UTC().Truncate(time.Millisecond), shapeOf(job)
	for _, f := range fresh {
		p.fresh = append(p.fresh, markFile{MarkFile: f, markShape: shape, Oldest: now, Newest: now})
	}
	sizes := map[int][]markFile{}
	for _, f := range files {
		size := bits.Len64(uint64(f.Rows)>>10) / foldBits
		switch {
		case bound > 0 && now.Sub(f.Newest) > bound:
			p.retired, p.lapses = append(p.retired, f), true
		// A file lapses as a whole, so it must not span much of the bound.
		case f.equal(shape) && (bound == 0 || now.Sub(f.Oldest) < bound/8) && f.Size < largestFold:
			sizes[size] = append(sizes[size], f)
		}
	}
	for size := 0; len(sizes) > 0 && len(fresh) > 0; size++ {
		if alike := sizes[size]; len(alike) >= foldFiles {
			p.retired = append(p.retired, alike...)
			p.folded, err = c.fold(ctx, job, alike)
			break
		}
		delete(sizes, size)
	}
	return p, err
}

// largestFold keeps the fold that a merge does on the way short.
const largestFold = 16 << 20

func (c *Change) fold(ctx context.Context, job merge.Job, files []markFile) (folded []markFile, _ error) {
	all := markFile{markShape: files[0].markShape, Last: files[len(files)-1].Last, Oldest: files[0].Oldest}
	var parts []merge.MarkFile
	for _, f := range files {
		parts = append(parts, f.MarkFile)
		if f.Oldest.Before(all.Oldest) {
			all.Oldest = f.Oldest
		}
		if f.Newest.After(all.Newest) {
			all.Newest = f.Newest
		}
	}
	written, err := merge.Fold(ctx, job.Table, parts)
	c.scratch.wroteMarks(written)
	for _, f := range written {
		all.MarkFile = f
		folded = append(folded, all)
	}
	return folded, err
}

func (w *scratch) wroteMarks(files []merge.MarkFile) {
	for _, f := range files {
		w.wrote(f.Key)
	}
}

// nameMarks puts a plan in the change, whose version its own marks get.
func (c *Change) nameMarks(p marksPlan) error {
	for i, f := range slices.Concat(p.fresh, p.folded) {
		if i < len(p.fresh) {
			f.Commit, f.Last = c.Version(), c.Version()
		}
		text, err := json.Marshal(f)
		if err != nil {
			return err
		}
		c.LastingTxn(markFilePrefix+string(text), c.Version())
		c.markFiles = append(c.markFiles, f.Key)
	}
	for _, f := range p.retired {
		c.Txn(f.appID, retired)
	}
	if p.lapses {
		c.LastingTxn(lapsedAppID, c.Version())
	}
	return nil
}
