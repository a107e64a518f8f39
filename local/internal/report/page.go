package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // For the page's three parts.
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	pageCauses     = 8
	pageFileCauses = 20
	// pageExamples is how many files a box names, and pageBoxes how many causes of blocking a flow gets boxes for.
	pageExamples = 3
	pageBoxes    = 5
	// More calm flows than this are folded away.
	pageCalmFlows = 5
)

// PageStart is how every page begins.
const PageStart = "<!doctype html>"

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

type page struct {
	Look
	// Flows are the most urgent first. Troubled and Calm divide them.
	Flows, Troubled, Calm []*Status
	// Unread says why other flows are missing.
	Unread []string

	// Files counts those of the period, and Earlier the open rejects from before it.
	Files, Earlier                                        ledger.Totals
	Late, Blocked, Waiting, Overdue, LeftOut, OpenRejects int
	Chart                                                 chart
	Causes                                                []*Cause
	Unended                                               []unendedFile
	Ended                                                 []*endedFile

	// These count what there is no room for.
	CausesLeft, UnendedLeft, OpenLeft, OthersLeft int
}

// WritePage writes the statuses, and the files of their period, as one page that needs nothing else.
// unread is the error of Statuses, which the page shows so that it does not look healthy without a flow.
func (l Look) WritePage(ctx context.Context, w io.Writer, statuses []*Status, unread error) error {
	l.Since = l.Since.UTC().Truncate(day)
	p := &page{Look: l, Flows: slices.Clone(statuses)}
	if unread != nil {
		p.Unread = term.Failures(unread)
	}
	slices.SortStableFunc(p.Flows, func(a, b *Status) int { return cmp.Compare(b.Verdict().Urgency, a.Verdict().Urgency) })
	p.Troubled = AtLeast(Doubtful, p.Flows)
	p.Calm = p.Flows[len(p.Troubled):]
	var days []ledger.Day
	for _, s := range statuses {
		p.Files, days = p.Files.Plus(s.Files), append(days, s.survey.Files...)
		p.Blocked, p.Waiting, p.OpenRejects = p.Blocked+s.Blocked, p.Waiting+s.Waiting, p.OpenRejects+s.OpenRejects
		p.Earlier, p.Overdue, p.LeftOut = p.Earlier.Plus(s.earlier), p.Overdue+s.Overdue, p.LeftOut+s.LeftOut
		if s.Late {
			p.Late++
		}
	}
	p.Chart = newChart(days, l.Since, l.Now)
	p.pickUnended()
	p.pickEnded()
	if err := p.readEnded(ctx); err != nil {
		return err
	}
	layout, err := template.New("page").Funcs(p.functions()).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

// Headline says whether anyone has to act.
func (p *page) Headline() Trouble {
	switch urgent := len(AtLeast(Wrong, p.Flows)); {
	case len(p.Unread) > 0:
		return Trouble{Verdict: "Action needed: not every flow could be read", Urgency: Stuck}
	case urgent > 0 && len(p.Flows) == 1:
		return Trouble{Verdict: "Action needed", Urgency: Stuck}
	case urgent > 0:
		return Trouble{Verdict: fmt.Sprintf("Action needed in %s of %s", term.Number(urgent), term.Count(len(p.Flows), "flow")), Urgency: Stuck}
	case len(p.Troubled) > 0:
		return Trouble{Verdict: "Nothing is stuck, but have a look at " + term.Count(len(p.Troubled), "flow"), Urgency: Doubtful}
	default:
		return Trouble{Verdict: "Nobody has to act"}
	}
}

// FoldCalm reports whether the calm flows would push the rest of the page out of sight.
func (p *page) FoldCalm() bool { return len(p.Calm) > pageCalmFlows }

// EndedLeft counts the files that have ended, and that the list has no room for.
func (p *page) EndedLeft() int64 { return int64(p.OpenLeft + p.OthersLeft) }

// Listed counts the files that the list has, or would have if it were not cut.
func (p *page) Listed() ledger.Totals { return p.Files.Plus(p.Earlier) }

// OnlyCopies reports whether no flow has rows to count.
func (p *page) OnlyCopies() bool {
	return p.Files.RowsLoaded == 0 && len(p.Flows) > 0 && !slices.ContainsFunc(p.Flows, func(s *Status) bool { return s.flow.Copy == nil })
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

func firstOf[T any](all []T, n int) []T { return all[:min(len(all), n)] }

func (p *page) functions() template.FuncMap {
	return template.FuncMap{
		// text also spells out the controls that would hide or reorder a name.
		"text":     term.Escape,
		"name":     func(s *Status, url string) string { return term.Escape(s.name(url)) },
		"command":  func(args ...string) string { return term.Escape(p.Spell.Command(args...)) },
		"states":   func() []ledger.Outcome { return ledger.States },
		"number":   term.Number[int64],
		"count":    term.Count[int64],
		"long":     func(n int) int64 { return int64(n) },
		"minus":    func(a, b int) int64 { return int64(max(a-b, 0)) },
		"percent":  func(share float64) string { return fmt.Sprintf("%.2f%%", share) },
		"share":    func(c *Cause) float64 { return max(100*float64(c.Weight())/float64(p.Causes[0].Weight()), 1) },
		"date":     func(at time.Time) string { return at.Format(time.DateOnly) },
		"minute":   func(at time.Time) string { return at.UTC().Format(minuteLayout) },
		"moment":   func(at time.Time) string { return moment(at, p.Now) },
		"distance": func(at time.Time) string { return distance(at, p.Now) },
		"nextTry":  func(at time.Time) string { return nextTry(at, p.Now) },
		"outcomes": byOutcome,
		"tone":     func(t Trouble) string { return [...]string{"processed", "partial", "reject", "reject"}[t.Urgency] },

		"boxes":      func(s *Status) []Blockage { return firstOf(s.Blockages(), pageBoxes) },
		"examples":   func(b Blockage) []Pending { return firstOf(b, pageExamples) },
		"damaged":    func(s *Status) []string { return firstOf(s.Damaged, pageExamples) },
		"overlooked": func(s *Status) []LeftOut { return firstOf(s.LeftOutFiles, min(s.overlooked, pageExamples)) },
		"overdue":    func(s *Status) []Pending { return firstOf(s.overdue(), pageExamples) },
		"lastLoaded": func(s *Status) string { return s.lastLoaded(p.Now) },

		"sourceErrorTitle": func() string { return sourceErrorTitle },
		"failureTitle":     func(failure *ledger.Failure) string { return failureTitle(failure, p.Now) },
		"failureRemedy":    func(s *Status) string { return term.Escape(s.failureRemedy()) },
		"unpublished":      unpublishedVerdict,
		"damageTitle":      damageTitle,
		"damageRemedy":     func() string { return damageRemedy },
	}
}
