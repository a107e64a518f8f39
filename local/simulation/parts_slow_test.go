package simulation

import "testing"

// TestSlowManifestSeeds holds a manifest's handler up before each of its first calls in turn, while the sender goes on.
// Chance seldom does that for long enough at the few calls where it matters.
func TestSlowManifestSeeds(t *testing.T) {
	const places = 30
	playFeedSeeds(t, 2*places, func(w *world) { slowManifestStory(w, w.ids.seed%2 == 0, int(w.ids.seed/2%places)) }, "lost race in plans")
}

func slowManifestStory(w *world, named bool, calls int) {
	p := newPlainFlow(w)
	p.archives = false
	m := newPartsModel(p, named, false)
	m.sameNames = true
	w.weather, w.faultFor = calm, func(*call) fault { return none }
	w.weather.coldStart = 1
	sendAllBut := func(left int) {
		for len(m.writes) > left {
			m.senderActs()
		}
	}
	m.begin(3, false)
	sendAllBut(0)
	manifest := w.queue[len(w.queue)-1]
	w.queue = nil
	w.handle(manifest)
	w.followUntil(func() bool { calls--; return calls < 0 })
	w.holdUp(func() {
		if !named {
			m.repeatManifest()
			w.followEvents()
			return
		}
		// Another call does the work, and the parts of the next delivery come under the same names.
		w.handle(manifest)
		w.followEvents()
		m.begin(3, false)
		sendAllBut(1)
	})
	sendAllBut(0)
	m.finish()
}
