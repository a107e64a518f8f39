package runner

import (
	"cmp"
	"slices"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// mostInLine bounds the files of one size that are read one after the other. More are a sender's usual ones, and no copies.
const mostInLine = 8

// lineUp has files that wait together and may be copies of each other read oldest first, so that it is the newer one that is asked.
func (q *queue) lineUp(f *flow.Flow, files []ledger.File) {
	bySize := map[int64][]ledger.File{}
	for _, file := range files {
		bySize[file.Size] = append(bySize[file.Size], file)
	}
	q.edit(f, func(l *lane) {
		for _, alike := range bySize {
			if len(alike) > mostInLine || f.Copy != nil {
				continue
			}
			slices.SortFunc(alike, ledger.OlderFirst)
			for i := 1; i < len(alike); i++ {
				// A file may have been given twice.
				if id, older := alike[i].ID(), alike[i-1].ID(); id != older {
					l.behind[id] = older
				}
			}
		}
	})
}

// arrival is the file that an upload is to read, if that is known.
func (j job) arrival() ledger.ID { return cmp.Or(j.given, j.Marker.ID) }

// next returns the place of the first waiting job that no other has to come before, or -1.
func (l *lane) next(fn dispatch.Function) int {
	return slices.IndexFunc(l.waiting[fn], func(j job) bool {
		older := l.behind[j.arrival()]
		return fn != dispatch.Upload || older == "" ||
			l.reading[older] == 0 && !slices.ContainsFunc(l.waiting[fn], func(other job) bool { return other.arrival() == older })
	})
}
