package ledger

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// pingPrefix makes a name that no flow picks up.
	pingPrefix = ".lakedrop-ping-"
	// timerKey lies beside the state of the flows, whose names cannot begin so.
	timerKey = state + "/_timer/last.json"
)

// PassingFolders lists the folders of a work area, each with its final slash, whose blobs are
// deleted or overwritten all the time, and whose old versions are of no use.
func PassingFolders() []string {
	var folders []string
	for _, kind := range []string{string(Listed), string(Staged), string(Settled), leases, kept, stagedRows, plans, rounds, awaited, path.Dir(timerKey)} {
		folders = append(folders, root+"/"+kind+"/")
	}
	return append(folders, store.TempDir+"/")
}

// Folder is where the stage's markers raise their events.
func (s Stage) Folder(work store.Folder) store.Folder { return work.Sub(root + "/" + string(s)) }

// Ping is the name of a file whose event a deployed function only answers.
type Ping string

// Pong is what a function says when the event of a ping reaches it.
type Pong struct {
	Function string `json:"function"`
	// Flows are those of the configuration that the function was deployed with.
	Flows []string `json:"flows"`
}

// NewPing returns a name that has not been used.
func NewPing() Ping { return Ping(pingPrefix + uuid.NewString()) }

// PingAt returns the ping that a key names, if it names one.
func PingAt(key string) (Ping, bool) {
	id, named := strings.CutPrefix(path.Base(key), pingPrefix)
	return Ping(pingPrefix + id), named && uuid.Validate(id) == nil
}

// answerKey is no ping itself, and lies where the sweep removes it if nobody else does.
func (p Ping) answerKey() string {
	return store.TempDir + "/answer-" + strings.TrimPrefix(string(p), pingPrefix)
}

// Reply stores the answer in the work area.
func (p Ping) Reply(ctx context.Context, work store.Folder, a Pong) error {
	return put(ctx, work, p.answerKey(), a, store.Condition{})
}

// Collect removes the answer and returns it, or returns nil while there is none.
func (p Ping) Collect(ctx context.Context, work store.Folder) (*Pong, error) {
	answer, err := get[Pong](ctx, work, p.answerKey())
	if answer == nil {
		return nil, err
	}
	return answer, work.Delete(ctx, p.answerKey(), "")
}

// Ticks says when a deployed timer last began a pass, and when before that.
type Ticks struct {
	Last     time.Time `json:"last"`
	Previous time.Time `json:"previous,omitzero"`
}

// ReadTicks returns nil if no timer has run on the work area.
func ReadTicks(ctx context.Context, work store.Folder) (*Ticks, error) {
	return get[Ticks](ctx, work.Sub(root), timerKey)
}

// NoteTick records that the timer runs.
func NoteTick(ctx context.Context, work store.Folder) error {
	before, _ := getNote[Ticks](ctx, work.Sub(root), timerKey) // A note that cannot be read is replaced.
	return put(ctx, work.Sub(root), timerKey, Ticks{Last: time.Now().UTC(), Previous: before.Last}, store.Condition{})
}
