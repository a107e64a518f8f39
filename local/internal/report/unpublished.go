package report

import (
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// unpublishedTroubles has one for the Iceberg metadata, and one for each catalog, that is behind the table.
func (s *Status) unpublishedTroubles(urgency Urgency) (all []Trouble) {
	for _, u := range s.Unpublished {
		if slices.Contains(s.abandoned, u) == (urgency == Stuck) {
			all = append(all, Trouble{unpublishedVerdict(u), unpublishedVerdict(u) + " since " + u.Since.Format(minuteLayout) + " UTC", urgency})
		}
	}
	return all
}

// noteUnpublished sets apart those that will not catch up by themselves.
func (s *Status) noteUnpublished(all []ledger.Unpublished, now time.Time) {
	s.Unpublished = all
	s.abandoned = slices.DeleteFunc(slices.Clone(all), func(u ledger.Unpublished) bool { return !publish.NeedsAction(u, now) })
}

func unpublishedVerdict(u ledger.Unpublished) string {
	if u.What == publish.Iceberg {
		return "Iceberg metadata is behind"
	}
	return u.What + " is behind"
}

func (s *Status) printUnpublished(p *term.Printer, now time.Time) {
	for _, u := range s.Unpublished {
		title := term.Cell{Text: unpublishedVerdict(u), Style: term.Yellow}
		if slices.Contains(s.abandoned, u) {
			title.Style = term.Red
		}
		p.Printf("\n  %s since %s\n", title, moment(u.Since, now))
		p.Paragraph(indent, term.Cell{Text: u.Error})
		p.Paragraph(indent, term.Cell{Text: "Files go on loading, and the timer and each run try again."})
	}
}
