package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// rounds has what the calls that read a delivery's parts have come to, until its attempt has a record.
	rounds    = "parts"
	roundName = "round.json"
	// groupSize is how many results share a folder. A call lists only its own, so its cost does not grow with the delivery.
	groupSize = 100
	fullDir   = "full"
)

// Round is one reading of some of a delivery's parts, each by a call of its own.
type Round struct {
	// Time is that of the attempt's first round.
	Time  time.Time `json:"time"`
	Count int       `json:"count"`
	// Layout and Agreed are as in a convert.Round.
	Layout *schema.Layout `json:"layout,omitempty"`
	Agreed bool           `json:"agreed,omitempty"`
}

// PartCall is what a listed marker asks of the call that reads one part.
type PartCall struct {
	Round string `json:"round"`
	// Place is the part's among those of the round, and Number among all of the delivery.
	Place  int  `json:"place"`
	Number int  `json:"number"`
	File   File `json:"file"`
}

// Ref names the call's marker.
func (c PartCall) Ref(key Key) Ref {
	return Ref{Stage: Listed, Key: key, Part: fmt.Sprintf("%s-%d", c.Round, c.Place)}
}

// PartRead is what such a call has come to. Of racing calls the first stands.
type PartRead struct {
	Nonce string `json:"nonce"`
	// Files are the keys of the data files that it has written below Table.
	Table  string          `json:"table"`
	Files  []string        `json:"files,omitempty"`
	Result json.RawMessage `json:"result"`
}

func (l *Ledger) roundFolder(key Key, round string) store.Folder {
	return l.folder(rounds).Sub(fmt.Sprintf("%s/%d.%s", key.ID, key.Attempt, round))
}

func placeKey(place int) string { return fmt.Sprintf("%d/%d.json", place/groupSize, place) }

// CreateRound returns the round that stands under that name.
func (l *Ledger) CreateRound(ctx context.Context, key Key, name string, r *Round) (*Round, error) {
	return create(ctx, l.roundFolder(key, name), roundName, r)
}

// Round returns nil once it has been cleared away.
func (l *Ledger) Round(ctx context.Context, key Key, name string) (*Round, error) {
	return get[Round](ctx, l.roundFolder(key, name), roundName)
}

// CreatePartRead returns the one that stands.
func (l *Ledger) CreatePartRead(ctx context.Context, key Key, c PartCall, read *PartRead) (*PartRead, error) {
	return create(ctx, l.roundFolder(key, c.Round), placeKey(c.Place), read)
}

// PartRead returns nil if the part at that place has none.
func (l *Ledger) PartRead(ctx context.Context, key Key, round string, place int) (*PartRead, error) {
	return get[PartRead](ctx, l.roundFolder(key, round), placeKey(place))
}

// Unread returns the places of a round that have no result.
func (l *Ledger) Unread(ctx context.Context, key Key, round string, count int) (places []int, _ error) {
	has := map[string]bool{}
	for object, err := range l.roundFolder(key, round).List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		has[object.Key] = true
	}
	for place := range count {
		if !has[placeKey(place)] {
			places = append(places, place)
		}
	}
	return places, nil
}

// EndPart follows a call's result, and reports whether all count have theirs. The last call to end is sure to hear so.
func (l *Ledger) EndPart(ctx context.Context, key Key, c PartCall, count int) (all bool, _ error) {
	folder, group := l.roundFolder(key, c.Round), c.Place/groupSize
	full, err := holdsAtLeast(ctx, folder.Sub(strconv.Itoa(group)), min(groupSize, count-group*groupSize))
	if !full || count <= groupSize {
		return full, err
	}
	if err := put(ctx, folder, fmt.Sprintf("%s/%d.json", fullDir, group), true, store.Condition{}); err != nil {
		return false, err
	}
	return holdsAtLeast(ctx, folder.Sub(fullDir), (count+groupSize-1)/groupSize)
}

func holdsAtLeast(ctx context.Context, folder store.Folder, count int) (bool, error) {
	for object, err := range folder.List(ctx, store.ListOptions{}) {
		if err != nil {
			return false, err
		}
		if isBlob(object.Key) {
			count--
		}
	}
	return count <= 0, nil
}

// isBlob is false for the temporary file of a put.
func isBlob(key string) bool { return strings.HasSuffix(key, ".json") && path.Base(key)[0] != '.' }

// ClearRounds removes the rounds of a delivery's attempts that have a record. Before a result goes, remove
// is given its data files that the record does not name.
func (l *Ledger) ClearRounds(ctx context.Context, id ID, remove func(ctx context.Context, table string, keys []string) error) error {
	folder, byAttempt := l.folder(rounds).Sub(string(id)), map[int][]string{}
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil {
			return err
		}
		number, _, _ := strings.Cut(object.Key, ".")
		if attempt, err := strconv.Atoi(number); err == nil && isBlob(object.Key) {
			byAttempt[attempt] = append(byAttempt[attempt], object.Key)
		}
	}
	for _, attempt := range slices.Sorted(maps.Keys(byAttempt)) {
		record, err := l.Record(ctx, Key{ID: id, Attempt: attempt})
		if err != nil {
			return err
		} else if record == nil {
			continue
		}
		blobs, unnamed := byAttempt[attempt], record.Unnamed()
		err = inParallel(ctx, readers, len(blobs), func(ctx context.Context, i int) (err error) {
			var read *PartRead
			if dir, name := path.Split(blobs[i]); name != roundName && path.Base(dir) != fullDir {
				read, err = get[PartRead](ctx, folder, blobs[i])
			}
			if read != nil {
				err = remove(ctx, read.Table, unnamed(read.Files))
			}
			if err != nil {
				return err
			}
			return folder.Delete(ctx, blobs[i], "")
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Unnamed gives what picks from the keys of data files those that a record does not name. The record may be nil.
func (r *Record) Unnamed() func(keys []string) []string {
	named := map[string]bool{}
	if r != nil && r.Load != nil {
		for _, file := range r.Load.Files {
			named[file.Key] = true
		}
	}
	return func(keys []string) []string {
		return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return named[key] })
	}
}
