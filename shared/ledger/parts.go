package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// claims has a fact for each version of a part, which says the one delivery that it serves.
	claims = "claims"
	plans  = "plans"
	// awaited has, by a part's name, the manifest that its event is to wake. manifests has the last delivery of each list of parts.
	awaited   = "awaited"
	manifests = "manifests"
	// listedFrom is the number of one day's files from which a listing costs less than a look for each.
	listedFrom = 16
)

// IsDelivery reports whether Source only stands for Parts: as their manifest, or as the name of files that were given together.
func (m Move) IsDelivery() bool { return len(m.Parts) > 0 || m.Flaw != "" }

// OwnHash is that of the bytes of Source, or empty if it is not known.
func (m Move) OwnHash() string {
	if m.IsDelivery() {
		return ""
	}
	return m.Hash
}

// Size counts the bytes that are read for rows.
func (m Move) Size() (size int64) {
	if !m.IsDelivery() {
		return m.Source.Size
	}
	for _, part := range m.Parts {
		size += part.Source.Size
	}
	return size
}

// Plan fixes the parts of a delivery until its attempt has a record.
type Plan struct {
	Key
	Source File   `json:"source"`
	Parts  []File `json:"parts,omitempty"`
	// Flaw is as in a Move. Verdict, with its Reason, is that of a delivery which ends unread.
	Flaw    string  `json:"flaw,omitempty"`
	Verdict Outcome `json:"verdict,omitempty"`
	Reason  string  `json:"reason,omitempty"`
	// Digest is equal for the copies of a manifest.
	Digest string `json:"digest,omitempty"`
	// Sealed says that all parts have been claimed.
	Sealed bool `json:"sealed,omitempty"`

	version string
}

// CreatePlan stores a plan, unless its delivery has one.
func (l *Ledger) CreatePlan(ctx context.Context, p Plan) error {
	_, err := swap(ctx, l.folder(plans), string(p.ID)+".json", p, "")
	return err
}

// Plan returns nil if the delivery has none.
func (l *Ledger) Plan(ctx context.Context, id ID) (*Plan, error) {
	p, version, err := getToSwap[Plan](ctx, l.folder(plans), string(id)+".json")
	if p != nil {
		p.version = version
	}
	return p, err
}

// Plans lists the deliveries that have one.
func (l *Ledger) Plans(ctx context.Context) (ids []ID, _ error) {
	for object, err := range l.folder(plans).List(ctx, store.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		if id := ID(strings.TrimSuffix(object.Key, ".json")); id.Valid() {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// SealPlan reports false if the plan has been sealed or dropped since it was read.
func (l *Ledger) SealPlan(ctx context.Context, p *Plan) (bool, error) {
	p.Sealed = true
	return swap(ctx, l.folder(plans), string(p.ID)+".json", p, p.version)
}

// DropPlan removes a plan, unless it has changed since it was read.
func (l *Ledger) DropPlan(ctx context.Context, p *Plan) error {
	if err := l.folder(plans).Delete(ctx, string(p.ID)+".json", p.version); !errors.Is(err, store.ErrChanged) {
		return err
	}
	return nil
}

func claimKey(part File) string {
	key := pairingKey(part)
	return ID(key).day() + "/" + key
}

// Claim gives a version of a part to a delivery, unless it serves one already. It returns the one that it serves.
func (l *Ledger) Claim(ctx context.Context, part File, delivery ID) (ID, error) {
	standing, err := create(ctx, l.folder(claims), claimKey(part), &pairing{Data: delivery})
	if err != nil {
		return "", err
	}
	return standing.Data, nil
}

// Claimant returns the delivery that a version of a part serves, or "".
func (l *Ledger) Claimant(ctx context.Context, part File) (ID, error) {
	standing, err := get[pairing](ctx, l.folder(claims), claimKey(part))
	if standing == nil {
		return "", err
	}
	return standing.Data, nil
}

// Claimed says of each file whether it serves a delivery.
func (l *Ledger) Claimed(ctx context.Context, files []File) ([]bool, error) {
	return present(ctx, l.folder(claims), files, claimKey)
}

// Begun says of each file whether it has been read by itself.
func (l *Ledger) Begun(ctx context.Context, files []File) ([]bool, error) {
	return present(ctx, l.folder(records), files, func(file File) string { return Key{ID: file.ID(), Attempt: 1}.dated() })
}

// present says of each file whether a folder of days has its key.
func present(ctx context.Context, folder store.Folder, files []File, keyOf func(File) string) ([]bool, error) {
	byDay := map[string]map[string]int{}
	for i, file := range files {
		day, name, _ := strings.Cut(keyOf(file), "/")
		if byDay[day] == nil {
			byDay[day] = map[string]int{}
		}
		byDay[day][name] = i
	}
	found, days := make([]bool, len(files)), slices.Sorted(maps.Keys(byDay))
	return found, inParallel(ctx, readers, len(days), func(ctx context.Context, n int) (err error) {
		day, wanted := folder.Sub(days[n]), byDay[days[n]]
		if len(wanted) < listedFrom {
			for _, name := range slices.Sorted(maps.Keys(wanted)) {
				if _, found[wanted[name]], err = day.Find(ctx, name); err != nil {
					return err
				}
			}
			return nil
		}
		for object, err := range day.List(ctx, store.ListOptions{}) {
			if err != nil {
				return err
			}
			if i, is := wanted[object.Key]; is {
				found[i] = true
			}
		}
		return nil
	})
}

// Await notes that a manifest waits for the part at a key. Losing the note leaves the manifest to the timer.
func (l *Ledger) Await(ctx context.Context, key string, manifest File) error {
	return put(ctx, l.folder(awaited), Digest(key)+".json", manifest, store.Condition{})
}

// TakeAwaiting removes that note, and returns its manifest or nil.
func (l *Ledger) TakeAwaiting(ctx context.Context, key string) (*File, error) {
	manifest, err := get[File](ctx, l.folder(awaited), Digest(key)+".json")
	if manifest == nil {
		return nil, err
	}
	return manifest, l.folder(awaited).Delete(ctx, Digest(key)+".json", "")
}

// NoteManifest says which manifest with a plan's Digest has last got its parts.
func (l *Ledger) NoteManifest(ctx context.Context, p *Plan) error {
	return put(ctx, l.folder(manifests), p.Digest+".json", p.Source, store.Condition{})
}

// LastManifest returns the zero value if there has been none.
func (l *Ledger) LastManifest(ctx context.Context, digest string) (File, error) {
	return getNote[File](ctx, l.folder(manifests), digest+".json")
}
