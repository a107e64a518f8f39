package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	alerts = "alerts"
	// stepsKept is how many earlier steps of a watch are left for slow readers.
	stepsKept = 4
)

// Alert says that a flow has become late or blocked, or is so no longer.
type Alert struct {
	Flow string `json:"flow"`
	// Kind is late, blocked or damaged.
	Kind string `json:"kind"`
	// Since is when that began, in the all-clear too, and Time when this alert was raised.
	Since time.Time `json:"since"`
	Time  time.Time `json:"time"`
	Ended bool      `json:"ended"`
	// LastLoaded is when the last file of a flow that is or was late loaded, if any has.
	LastLoaded time.Time `json:"last_loaded,omitzero"`
	// Files counts the blocked files. Source and Reason are of the first, or of a failure of the flow as a whole.
	Files  int    `json:"files,omitempty"`
	Source string `json:"source,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Watch is what the timer remembers of a flow from pass to pass. Each change is a numbered step
// that is created if absent, so that of racing timers one raises an alert.
type Watch struct {
	// FirstRun is when the flow first ran with files expected, and LastLoaded the last load that the timer has seen.
	FirstRun   time.Time `json:"first_run,omitzero"`
	LastLoaded time.Time `json:"last_loaded,omitzero"`
	// Raised holds, by kind, the alerts that have not ended.
	Raised map[string]Alert `json:"raised,omitempty"`
	// Unsent is for the author of the step to send, until Lease has passed.
	Unsent []Alert   `json:"unsent,omitempty"`
	Lease  time.Time `json:"lease,omitzero"`
	Nonce  string    `json:"nonce"`

	step int
}

func stepName(step int) string { return fmt.Sprintf("%010d.json", step) }

func (l *Ledger) watchSteps(ctx context.Context) (first, last int, err error) {
	for object, err := range l.folder(alerts).List(ctx, store.ListOptions{}) {
		if err != nil {
			return 0, 0, err
		}
		var step int
		if _, err := fmt.Sscanf(object.Key, "%d.json", &step); err == nil && object.Key == stepName(step) {
			last = step
			if first == 0 {
				first = step
			}
		}
	}
	return first, last, nil
}

// Watch returns the zero value for a flow that has none. A damaged one starts afresh, so that
// alerts go on.
func (l *Ledger) Watch(ctx context.Context) (Watch, error) {
	_, last, err := l.watchSteps(ctx)
	if last == 0 {
		return Watch{}, err
	}
	w, err := getNote[Watch](ctx, l.folder(alerts), stepName(last))
	w.step = last
	return w, err
}

// AdvanceWatch stores w as the step after the one that it was read from, and reports false if another timer was first.
func (l *Ledger) AdvanceWatch(ctx context.Context, w *Watch) (bool, error) {
	w.step, w.Nonce = w.step+1, uuid.NewString()
	standing, err := create(ctx, l.folder(alerts), stepName(w.step), w)
	if err != nil || standing.Nonce != w.Nonce {
		return false, err
	}
	// A very slow timer may have taken a number that was used and has been removed.
	first, last, err := l.watchSteps(ctx)
	for old := first; old > 0 && old < last-stepsKept && err == nil; old++ {
		// A step that remains is removed with the next.
		_ = l.folder(alerts).Delete(ctx, stepName(old), "")
	}
	return last == w.step, err
}
