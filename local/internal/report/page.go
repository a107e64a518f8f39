package report

import (
	"context"
	"crypto/sha256"
	_ "embed" // For the page's three parts.
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// What a page holds at most. Files with rejects are counted apart, so that good ones cannot crowd them out.
const (
	pageGoodFiles = 1000
	pageBadFiles  = 500
	pageRows      = 10
	pageCauses    = 8
	pageBacklog   = 20
	pageText      = 400

	filesAtOnce = 8
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

type page struct {
	Now      time.Time
	Since    string
	Flows    []*Status
	Totals   ledger.Totals
	Waiting  int
	Blocked  int
	Chart    chart
	Causes   []*Cause
	Files    []*pageFile
	GoodLeft int64
	BadLeft  int64
	// CausesLeft counts the causes that are not shown.
	CausesLeft int

	// table is the value of --table, for the commands that the page names.
	table string
}

type pageFile struct {
	ledger.Entry
	Rows []ledger.RejectedRow
	// Overtaken says that a later attempt has dealt with its rejected rows.
	Overtaken bool
	// Unread says why its rejected rows could not be read.
	Unread string

	flow *flow.Flow
}

// WritePage writes the statuses, and the files of their period, as one page that needs nothing else.
// table is the value of --table, if the statuses are of what load did.
func WritePage(ctx context.Context, w io.Writer, statuses []*Status, since, now time.Time, table string) error {
	since = since.UTC().Truncate(day)
	p := &page{Now: now, Since: since.Format(time.DateOnly), Flows: statuses, Chart: newChart(statuses, since, now), table: table}
	for _, s := range statuses {
		p.Totals, p.Waiting, p.Blocked = p.Totals.Plus(s.Totals), p.Waiting+s.Waiting, p.Blocked+s.Blocked
	}
	if err := p.pickFiles(ctx, since); err != nil {
		return err
	}
	if err := p.readRejects(ctx); err != nil {
		return err
	}
	layout, err := template.New("page").Funcs(p.functions()).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

// FilesLeft counts the files of the period that the page has no room for.
func (p *page) FilesLeft() int64 { return p.GoodLeft + p.BadLeft }

// pickFiles takes the newest files, and reads no further back than the page has room for.
func (p *page) pickFiles(ctx context.Context, since time.Time) error {
	var ledgers []*ledger.Ledger
	flows := map[string]*flow.Flow{}
	for _, s := range p.Flows {
		ledgers, flows[s.Flow] = append(ledgers, s.flow.Ledger), s.flow
	}
	p.BadLeft = p.Totals.Partial + p.Totals.Reject
	p.GoodLeft = p.Totals.Files() - p.BadLeft
	goodRoom, badRoom := min(p.GoodLeft, pageGoodFiles), min(p.BadLeft, pageBadFiles)
	query := ledger.Query{Since: since, NewestFirst: true, Keep: func(e ledger.Entry) bool { return e.Outcome != ledger.Superseded }}
	for e, err := range ledger.Entries(ctx, ledgers, query) {
		if err != nil {
			return err
		}
		room, left := &goodRoom, &p.GoodLeft
		if HasRejects(e) {
			room, left = &badRoom, &p.BadLeft
		}
		if *room > 0 && flows[e.Flow] != nil {
			*room, *left, p.Files = *room-1, *left-1, append(p.Files, &pageFile{Entry: e, flow: flows[e.Flow]})
		}
		if goodRoom+badRoom == 0 {
			break
		}
	}
	return nil
}

func (p *page) readRejects(ctx context.Context) error {
	var mu sync.Mutex
	all := Causes{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, file := range p.Files {
		if !HasRejects(file.Entry) {
			continue
		}
		group.Go(func() error {
			causes, err := file.read(ctx)
			mu.Lock()
			defer mu.Unlock()
			all.merge(causes)
			return err
		})
	}
	err := group.Wait()
	p.Causes = all.Commonest()[:min(len(all), pageCauses)]
	p.CausesLeft = len(all) - len(p.Causes)
	return err
}

// read keeps the file's first rows, and counts the causes of all, if they still stand.
func (f *pageFile) read(ctx context.Context) (Causes, error) {
	stands, err := f.flow.Ledger.Stands(ctx, f.Key())
	if f.Overtaken = !stands; err != nil {
		return nil, err
	}
	causes := Causes{}
	for row, err := range RejectedRows(ctx, f.flow.Set, f.Entry) {
		if err != nil {
			// The archive may be closed to someone who can read the work area.
			f.Unread = err.Error()
			break
		}
		if stands {
			causes.Add(f.Entry, row)
		} else if len(f.Rows) == pageRows {
			break
		}
		if row.Line > 0 && len(f.Rows) < pageRows {
			row.Value, row.Reason, row.Raw = clip(row.Value), clip(row.Reason), clip(row.Raw)
			f.Rows = append(f.Rows, row)
		}
	}
	return causes, ctx.Err()
}

// RowsLeft counts the rejected rows that the page does not show.
func (f *pageFile) RowsLeft() int64 { return f.RowsRejected - int64(len(f.Rows)) }

// StillRejected reports whether the table lacks rows of the file.
func (f *pageFile) StillRejected() bool { return HasRejects(f.Entry) && !f.Overtaken }

// CanReplay reports whether replay is the way to load them.
func (f *pageFile) CanReplay() bool { return f.StillRejected() && f.flow.Source != nil }

func clip(text string) string {
	if runes := []rune(text); len(runes) > pageText {
		return string(runes[:pageText]) + "…"
	}
	return text
}

// Policy lets the page's own style and script work, and nothing else.
func (*page) Policy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	return fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'",
		hash(unixLines(pageStyle)), hash(unixLines(pageScript)))
}

// Style and Script are the only text that is not escaped.
func (*page) Style() template.CSS { return template.CSS(unixLines(pageStyle)) }
func (*page) Script() template.JS { return template.JS(unixLines(pageScript)) }

// unixLines undoes a checkout's CRLF, as a browser does before it hashes.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func (p *page) functions() template.FuncMap {
	return template.FuncMap{
		// text also spells out the controls that would hide or reorder a name.
		"text":     term.Escape,
		"name":     func(url string) string { return term.Escape(path.Base(filepath.ToSlash(url))) },
		"number":   term.Number[int64],
		"count":    term.Count[int64],
		"long":     func(n int) int64 { return int64(n) },
		"percent":  func(share float64) string { return fmt.Sprintf("%.2f%%", share) },
		"share":    func(c *Cause) float64 { return max(100*float64(c.Weight())/float64(p.Causes[0].Weight()), 1) },
		"minute":   func(at time.Time) string { return at.UTC().Format(minuteLayout) },
		"moment":   func(at time.Time) string { return moment(at, p.Now) },
		"distance": func(at time.Time) string { return distance(at, p.Now) },
		"nextTry":  func(at time.Time) string { return nextTry(at, p.Now) },
		"outcomes": byOutcome,
		"verdict":  func(s *Status) string { words, _ := s.Verdict(); return words },
		"alarming": func(s *Status) bool { _, alarming := s.Verdict(); return alarming },
		"backlog":  func(s *Status) []Pending { return s.Backlog[:min(len(s.Backlog), pageBacklog)] },
		"unnamed":  func(s *Status) int64 { return int64(max(s.Waiting-pageBacklog, 0)) },

		"sourceErrorTitle": func() string { return sourceErrorTitle },
		"failureTitle":     func(failure *ledger.Failure) string { return failureTitle(failure, p.Now) },
		"failureRemedy":    func() string { return failureRemedy },
		"tableFlag": func() string {
			if p.table == "" {
				return ""
			}
			return " --table " + term.Escape(term.Word(p.table))
		},
	}
}
