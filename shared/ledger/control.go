package ledger

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/store"
)

const controls = "controls"

// Control is the control file that an arrival has waited for.
type Control struct {
	File File `json:"file"`
	// Text is its content, for a replay to be held against. It and Hash are empty if it was too large to read.
	Text string `json:"text,omitempty"`
	Hash string `json:"hash,omitempty"`
	// ArchiveName is its key below the outcome's folder.
	ArchiveName string `json:"archive_name,omitempty"`
}

// pairing is the fact that a version of a control file serves an arrival.
type pairing struct {
	Data ID `json:"data"`
}

// pairingKey leaves out the source's folder, so that a control file stays spent when that moves.
func pairingKey(control File) string {
	control.Folder = ""
	return string(control.ID()) + ".json"
}

// Pair gives a version of a control file to an arrival, unless it serves one already. It returns the one that it serves.
func (l *Ledger) Pair(ctx context.Context, control File, data ID) (ID, error) {
	standing, err := create(ctx, l.folder(controls), pairingKey(control), &pairing{Data: data})
	if err != nil {
		return "", err
	}
	return standing.Data, nil
}

// Paired returns the arrival that a version of a control file serves, or "".
func (l *Ledger) Paired(ctx context.Context, control File) (ID, error) {
	standing, err := get[pairing](ctx, l.folder(controls), pairingKey(control))
	if standing == nil {
		return "", err
	}
	return standing.Data, nil
}

// Spent gives a test of whether a version of a control file serves an arrival, for one listing of the work area.
func (l *Ledger) Spent(ctx context.Context) (func(control File) bool, error) {
	keys := map[string]bool{}
	for object, err := range l.folder(controls).List(ctx, store.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		keys[object.Key] = true
	}
	return func(control File) bool { return keys[pairingKey(control)] }, nil
}

// MaxControl is the most bytes in a control file that is searched.
const MaxControl = 64 << 10
