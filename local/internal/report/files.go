package report

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// What a page's list holds at most. Each sort is counted apart, so that good files cannot crowd out bad ones.
const (
	pageGoodFiles = 1000
	pageBadFiles  = 500
	pagePending   = 1000
	pageRows      = 10
	pageText      = 400

	filesAtOnce = 8
)

// folders is the part of a path or URL that all files have in common, and that a search should not find.
var folders = lazy.Compile(`(^|\s)(/|\w+://|[A-Z]:\\)\S*[/\\]`)

// name tells a file from the others of its flow: it is its path below the source.
func (s *Status) name(url string) string {
	if key, inside := strings.CutPrefix(url, strings.TrimSuffix(s.flow.Inbox.String(), "/")+"/"); inside && s.flow.Inbox.Scheme != "" {
		return key
	}
	if relative := term.Path(url); relative != url {
		return relative
	}
	dir, name := path.Split(filepath.ToSlash(url))
	return path.Join(path.Base(dir), name)
}

// searchText is what the page's search looks in.
func searchText(name string, texts ...string) string {
	for i, text := range texts {
		texts[i] = folders.ReplaceAllString(clip(text), "$1")
	}
	return term.Escape(name + " " + strings.Join(slices.Compact(texts), " "))
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > pageText {
		return string(runes[:pageText]) + "…"
	}
	return text
}

// unendedFile is a file that is blocked, waits or is left out.
type unendedFile struct {
	Pending
	Flow, Name, State string
}

func (f unendedFile) Search() string {
	return searchText(f.Name, f.Flow, string(f.ID), f.State, f.Reason)
}

// pickUnended takes the blocked files of all flows first, then those that wait or are left out.
func (p *page) pickUnended() {
	var rest []unendedFile
	for _, s := range p.Flows {
		for _, file := range s.Backlog {
			if file.Blocked {
				p.Unended = append(p.Unended, unendedFile{file, s.Flow, s.name(file.Source), "blocked"})
			} else {
				rest = append(rest, unendedFile{file, s.Flow, s.name(file.Source), "waiting"})
			}
		}
		for _, file := range s.LeftOutFiles {
			rest = append(rest, unendedFile{Pending{Source: file.Source, Since: file.Modified, Reason: file.Reason}, s.Flow, s.name(file.Source), "left out"})
		}
		p.UnendedLeft += s.Waiting + s.LeftOut
	}
	p.Unended = append(p.Unended, rest...)
	p.Unended = p.Unended[:min(len(p.Unended), pagePending)]
	p.UnendedLeft -= len(p.Unended)
}

// endedFile is a file in the page's list.
type endedFile struct {
	*File
	Steps []term.Step
	Rows  []ledger.RejectedRow
	// Unread says why its rejected rows could not be read.
	Unread string

	status *Status
	causes Causes
}

func newestFirst(a, b *endedFile) int {
	return cmp.Or(b.Standing.Time.Compare(a.Standing.Time), cmp.Compare(a.status.Flow, b.status.Flow), cmp.Compare(a.Standing.ID, b.Standing.ID))
}

// pickEnded takes the open rejects, however old, and then the newest other files of the period.
func (p *page) pickEnded() {
	p.pickOpen()
	var others []*endedFile
	for _, s := range p.Flows {
		files := slices.DeleteFunc(s.survey.InPeriod(), ledger.Standing.Open)
		slices.SortFunc(files, func(a, b ledger.Standing) int { return b.Time.Compare(a.Time) })
		taken := map[ledger.Outcome]int{}
		for _, file := range files {
			if taken[file.State]++; taken[file.State] <= pageGoodFiles {
				others = append(others, &endedFile{File: &File{Standing: file}, status: s})
			}
		}
		p.OthersLeft += len(files)
	}
	slices.SortFunc(others, newestFirst)
	room := map[bool]int{true: pageGoodFiles, false: pageBadFiles}
	for _, file := range others {
		if usual := file.Standing.State == ledger.Processed || file.Standing.State == ledger.Duplicate; room[usual] > 0 {
			room[usual]--
			p.Ended, p.OthersLeft = append(p.Ended, file), p.OthersLeft-1
		}
	}
}

// pickOpen takes from each flow in turn, so that one flow's many rejects hide no other's few.
func (p *page) pickOpen() {
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, s := range p.Flows {
			if turn < len(s.survey.Open) && len(p.Ended) < pageBadFiles {
				file, _ := s.survey.Of(s.survey.Open[turn].ID)
				p.Ended, more = append(p.Ended, &endedFile{File: &File{Standing: file}, status: s}), true
			}
		}
	}
	slices.SortFunc(p.Ended, newestFirst)
	p.OpenLeft = p.OpenRejects - len(p.Ended)
}

func (p *page) readEnded(ctx context.Context) error {
	var mu sync.Mutex
	all := Causes{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, file := range p.Ended {
		group.Go(func() (err error) {
			s := file.status
			if file.File, err = ReadFile(ctx, s.flow, s.survey, file.Standing); err != nil {
				return err
			}
			file.Steps = file.Advice(ctx, s.spell)
			if HasRejects(file.Entry) {
				file.readRows(ctx)
			}
			mu.Lock()
			defer mu.Unlock()
			all.merge(file.causes)
			return ctx.Err()
		})
	}
	err := group.Wait()
	p.Causes = all.Commonest()[:min(len(all), pageCauses)]
	p.CausesLeft = len(all) - len(p.Causes)
	return err
}

// readRows keeps the file's first rejected rows. Of an open reject it counts the causes of all.
func (f *endedFile) readRows(ctx context.Context) {
	f.causes = Causes{}
	open := f.Standing.Open()
	for row, err := range RejectedRows(ctx, f.flow.Set, f.Entry) {
		if err != nil {
			// The archive may be closed to someone who can read the work area.
			f.Unread = err.Error()
			break
		}
		if open {
			f.causes.Add(f.Entry, row)
		} else if len(f.Rows) == pageRows {
			break
		}
		if !RejectedWhole(f.Entry) && len(f.Rows) < pageRows {
			row.Value, row.Reason, row.Raw = clip(row.Value), clip(row.Reason), clip(row.Raw)
			f.Rows = append(f.Rows, row)
		}
	}
	if open && len(f.causes) == 0 {
		f.causes.AddUnstored(f.Entry)
	}
}

func (f *endedFile) Name() string { return f.status.name(f.Source) }

// AllRows is the command that lists its rejected rows.
func (f *endedFile) AllRows() string {
	if f.Standing.Open() {
		return f.status.spell.On(f.Entry, "rejects")
	}
	return f.status.spell.On(f.Entry, "rejects", "--all")
}

// Causes are those of all its stored rows, if they are more than its first rows show.
func (f *endedFile) Causes() []*Cause {
	if f.RowsLeft() == 0 || len(f.causes) < 2 {
		return nil
	}
	return f.causes.Commonest()[:min(len(f.causes), pageFileCauses)]
}

func (f *endedFile) Search() string {
	texts := append([]string{f.Flow, string(f.ID), f.Reason}, f.Warnings...)
	for _, row := range f.Rows {
		texts = append(texts, row.Reason, row.Cause)
	}
	for _, cause := range f.Causes() {
		texts = append(texts, cause.Cause)
	}
	return searchText(f.Name(), texts...)
}

// RowsLeft counts the rejected rows that the page does not show.
func (f *endedFile) RowsLeft() int64 { return f.RowsRejected - int64(len(f.Rows)) }
