package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	unprintedName = "unprinted.json"
	// indexedAtOnce is how many records are read between two saves, so that a function's time limit loses little.
	indexedAtOnce = 5000
	// lineSize is that of a line of the index: the hash of a name or of stored bytes, a time and an id.
	lineSize = 8 + 8 + len(packedID{})
)

// Unprinted indexes the files that earlier releases loaded, whose records have no fingerprint. It is a
// note that is made once from the records, and does not grow.
type Unprinted struct {
	// After is the last record that has been read, until the index is Whole.
	After string `json:"after,omitempty"`
	Whole bool   `json:"whole,omitempty"`
	// Lines are sorted once it is.
	Lines []byte `json:"lines,omitempty"`
}

// Under returns the arrivals with that NameDigest, or that hash of their stored bytes, newest first.
func (u *Unprinted) Under(digest string) (ids []ID) {
	key := binary.BigEndian.AppendUint64(nil, xxh3.HashString(digest))
	first := sort.Search(len(u.Lines)/lineSize, func(i int) bool { return bytes.Compare(u.Lines[i*lineSize:][:len(key)], key) >= 0 })
	for rest := u.Lines[first*lineSize:]; len(rest) >= lineSize && bytes.HasPrefix(rest, key); rest = rest[lineSize:] {
		ids = append(ids, packedID(rest[16:]).unpack())
	}
	slices.Reverse(ids)
	return ids
}

// Unprinted returns the index, which a process reads once. If there is none it is made, and with save also stored.
func (l *Ledger) Unprinted(ctx context.Context, save bool) (*Unprinted, error) {
	if err := l.indexing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.indexing.Release(1)
	if l.unprinted != nil {
		return l.unprinted, nil
	}
	index, err := getNote[Unprinted](ctx, l.folder(state), unprintedName)
	if err != nil {
		return nil, err
	}
	for !index.Whole {
		if err := l.extend(ctx, &index); err != nil {
			return nil, err
		}
		if save {
			// One that cannot be stored is made again.
			_ = put(ctx, l.folder(state), unprintedName, index, store.Condition{})
		}
	}
	l.unprinted = &index
	return &index, nil
}

func (l *Ledger) extend(ctx context.Context, index *Unprinted) error {
	var batch []Key
	for found, err := range keys(ctx, l.folder(records), index.After, nil) {
		if err != nil {
			return err
		}
		if batch, index.After = append(batch, found.key), found.object.Key; len(batch) == indexedAtOnce {
			break
		}
	}
	lines := make([][]byte, len(batch))
	err := inParallel(ctx, readers, len(batch), func(ctx context.Context, i int) error {
		r, err := l.Record(ctx, batch[i])
		if errors.Is(err, errDamaged) {
			return nil
		}
		if r == nil || r.Load == nil || r.Load.Fingerprint != nil || !r.Verdict.Loaded() || r.Load.Withheld || r.RowsRead == 0 || r.Action != "" {
			return err
		}
		id := pack(r.ID)
		for _, digest := range []string{NameDigest(r.FirstName().URL()), r.Hash} {
			lines[i] = binary.BigEndian.AppendUint64(lines[i], xxh3.HashString(digest))
			lines[i] = append(binary.BigEndian.AppendUint64(lines[i], uint64(r.Time.UnixNano())), id[:]...)
		}
		return nil
	})
	index.Lines = append(index.Lines, bytes.Join(lines, nil)...)
	if index.Whole = len(batch) < indexedAtOnce; index.Whole {
		index.After, index.Lines = "", bytes.Join(slices.SortedFunc(slices.Chunk(index.Lines, lineSize), bytes.Compare), nil)
	}
	return err
}
