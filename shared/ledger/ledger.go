// Package ledger keeps a flow's work area: small JSON blobs at <work>/v1/<kind>/<flow>/….
//
// Facts (records and history) are created if absent, and change only when archive.retention takes a file's values out of them.
// Markers wake the next
// function and are deleted once their successor exists; losing or doubling one is harmless.
// Notes are what is left: state that may be overwritten.
package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/store"
)

var root = "v" + strconv.Itoa(areaFormat)

// state holds the notes of which a flow has one.
const state = "state"

// ErrNewerFormat means that a later lakedrop has written to the work area.
var ErrNewerFormat = errors.New("upgrade lakedrop to open it")

var errDamaged = errors.New("is damaged")

// Ledger is one flow's part of a work area.
type Ledger struct {
	// ForManifests says that the flow has the notes of deliveries, which an audit then looks after.
	ForManifests bool

	work  store.Folder
	flow  string
	cache *Cache

	// unprinted is nil until it has been read, which takes the turn of indexing.
	indexing  *semaphore.Weighted
	unprinted *Unprinted
}

// New returns the ledger of a flow in the work area.
func New(work store.Folder, flow string) *Ledger {
	l := &Ledger{work: work, flow: flow, indexing: semaphore.NewWeighted(1)}
	l.cache = &Cache{ledger: l}
	return l
}

// CheckFormat refuses a work area that a later version has moved on from.
func CheckFormat(ctx context.Context, work store.Folder) error {
	for object, err := range work.List(ctx, store.ListOptions{}) {
		if err != nil {
			return err
		}
		var found int
		if _, err := fmt.Sscanf(object.Key, "v%d/", &found); err == nil && found > areaFormat {
			return newerFormat(work.URL(""), found, areaFormat)
		}
	}
	return nil
}

func newerFormat(url string, found, known int) error {
	return fmt.Errorf("%s is in work area format v%d, and this lakedrop knows v%d: %w", url, found, known, ErrNewerFormat)
}

func (l *Ledger) folder(kind string) store.Folder {
	return l.work.Sub(root + "/" + kind + "/" + l.flow)
}

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

func put[T any](ctx context.Context, folder store.Folder, key string, value T, when store.Condition) error {
	data, err := marshal(value)
	if err != nil {
		return err
	}
	return putData(ctx, folder, key, data, when)
}

// marshal spares a value that spells itself a second pass over its text, which for a record can be megabytes.
func marshal[T any](value T) ([]byte, error) {
	if own, spells := any(value).(json.Marshaler); spells {
		return own.MarshalJSON()
	}
	return json.Marshal(value)
}

// putData puts a value's JSON in its envelope.
func putData(ctx context.Context, folder store.Folder, key string, data []byte, when store.Condition) error {
	return folder.Put(ctx, key, fmt.Appendf(nil, `{"format":%d,"data":%s}`, blobFormat, data), when)
}

// get returns nil for a blob that is absent.
func get[T any](ctx context.Context, folder store.Folder, key string) (*T, error) {
	data, err := folder.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// A field of another type does not stop the decoder, so a newer format is still recognised.
	var blob envelope[T]
	err = json.Unmarshal(data, &blob)
	switch {
	case blob.Format > blobFormat:
		return nil, newerFormat(folder.URL(key), blob.Format, blobFormat)
	case errors.Is(err, ErrNewerFormat):
		return nil, fmt.Errorf("%s %w", folder.URL(key), err)
	case err != nil:
		return nil, fmt.Errorf("%s %w: %w", folder.URL(key), errDamaged, err)
	case blob.Format < 1:
		return nil, fmt.Errorf("%s %w: it names no format", folder.URL(key), errDamaged)
	}
	return &blob.Data, nil
}

// getNote is get for what can be made again. It gives the zero value for one that is absent or damaged.
func getNote[T any](ctx context.Context, folder store.Folder, key string) (note T, _ error) {
	found, err := get[T](ctx, folder, key)
	if errors.Is(err, errDamaged) {
		return note, nil
	}
	return *cmp.Or(found, &note), err
}

// getAll returns the blobs of a folder whose keys are wanted.
func getAll[T any](ctx context.Context, folder store.Folder, wanted func(key string) bool) (all []T, _ error) {
	for object, err := range folder.List(ctx, store.ListOptions{}) {
		var blob *T
		if err == nil && wanted(object.Key) {
			blob, err = get[T](ctx, folder, object.Key)
		}
		if err != nil {
			return nil, err
		}
		if blob != nil {
			all = append(all, *blob)
		}
	}
	return all, nil
}

// getToSwap reads the version first: if the blob changes in between, the swap loses, as it should.
func getToSwap[T any](ctx context.Context, folder store.Folder, key string) (_ *T, version string, _ error) {
	object, found, err := folder.Find(ctx, key)
	if !found {
		return nil, "", err
	}
	blob, err := get[T](ctx, folder, key)
	return blob, object.Version, err
}

// swap writes over that version, or for "" if absent. It reports false if another write has come in between.
func swap[T any](ctx context.Context, folder store.Folder, key string, value T, version string) (bool, error) {
	err := put(ctx, folder, key, value, store.IfStill(version))
	if errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrChanged) {
		return false, nil
	}
	return err == nil, err
}

// create writes a fact and returns the one that stands, which is another's if that came first.
// A put that failed may have landed, so only reading back tells.
func create[T any](ctx context.Context, folder store.Folder, key string, value *T) (*T, error) {
	return whichStands(ctx, folder, key, value, put(ctx, folder, key, value, store.IfAbsent()))
}

// whichStands follows the put-if-absent of a value.
func whichStands[T any](ctx context.Context, folder store.Folder, key string, value *T, putErr error) (*T, error) {
	if putErr == nil {
		return value, nil
	}
	found, err := get[T](ctx, folder, key)
	if found == nil {
		return nil, errors.Join(putErr, err)
	}
	return found, nil
}

// keyed is a listed blob that belongs to an attempt.
type keyed struct {
	key    Key
	object store.Object
}

// keys lists the attempts that a folder has blobs for, in the order of their names. It shows
// anything else to stray, if that is not nil.
func keys(ctx context.Context, folder store.Folder, after string, stray func(store.Object)) iter.Seq2[keyed, error] {
	return func(yield func(keyed, error) bool) {
		for object, err := range folder.List(ctx, store.ListOptions{Recursive: true, After: after}) {
			if err != nil {
				yield(keyed{}, err)
				return
			}
			key, ours := parseKey(object.Key)
			if !ours && stray != nil {
				stray(object)
			}
			if ours && !yield(keyed{key: key, object: object}, nil) {
				return
			}
		}
	}
}

// Locate says which marker a key below the work area is, if any.
func Locate(key string) (flow string, ref Ref, isMarker bool) {
	parts := strings.Split(key, "/")
	if len(parts) != 4 || parts[0] != root {
		return "", Ref{}, false
	}
	ref, isMarker = parseRef(Stage(parts[1]), parts[3])
	return parts[2], ref, isMarker && (ref.Stage == Listed || ref.Stage == Staged || ref.Stage == Settled)
}
