package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A handler that is killed cannot count its own failure, and with no events it is the timer that dies.
func TestAFileThatKeepsFailingBacksOffAndHoldsUpNoOther(t *testing.T) {
	const period, rounds = 5 * time.Minute, 2 * 24 * 12
	onOneCore(t)
	for _, kind := range []flowKind{tableFlow, copyFlow} {
		for _, f := range []fault{denied, crashAfter} {
			for _, dropped := range []float64{0, 1} {
				t.Run(fmt.Sprintf("%s/%s/events dropped %v", kind, f, dropped == 1), func(t *testing.T) {
					var tried []int
					result := simulate(t, 1, func(w *world) {
						w.settings, w.weather.dropEvent = plainSettings(kind), dropped
						for _, name := range []string{"a.csv", "b.csv", "c.csv", "d.csv"} {
							w.send(name, w.csv(false, small))
						}
						// Markers are listed by id, so this one comes before all the others.
						bad := w.arrivals[0]
						for _, a := range w.arrivals {
							if a.id < bad.id {
								bad = a
							}
						}
						round := 0
						w.faultFor = func(c *call) fault {
							if c.op != "read" || c.key != bad.key {
								return none
							}
							if len(tried) == 0 || tried[len(tried)-1] != round {
								tried = append(tried, round)
							}
							return f
						}
						for ; round < rounds; round++ {
							w.handle(timerEvent)
							w.followEvents()
							if w.pass(period); round == 12 {
								w.checkOnlyUnfinished(bad)
							}
						}
					})
					if len(result.violations) > 0 {
						t.Error(strings.Join(result.violations, "\n"))
					}
					if len(tried) < 6 || len(tried) > 12 {
						t.Fatalf("in %d rounds of the timer it was tried in %v", rounds, tried)
					}
					for i := 4; i < len(tried); i++ {
						if tried[i]-tried[i-1] <= tried[i-1]-tried[i-2] {
							t.Fatalf("the waits do not grow: it was tried in rounds %v", tried)
						}
					}
				})
			}
		}
	}
}

func (w *world) checkOnlyUnfinished(bad *arrival) {
	for _, a := range w.arrivals {
		if ended := len(a.attempts) > 0 && a.attempts[0].line != nil; ended == (a == bad) {
			w.violate("after an hour, %s has ended: %t; the file that fails is %s", a.name, ended, bad.name)
		}
	}
}
