package ledger

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// laterNames gives each file the hashes of the URLs at which it could be sent again. It has several
// if its source lies on a disk, and has moved.
func (s *Survey) laterNames(ctx context.Context, l *Ledger, files []*standing) ([][]uint64, error) {
	hashes := make([][]uint64, len(files))
	for i, file := range files {
		hashes[i] = []uint64{file.name}
	}
	if len(files) == 0 || s.Last == nil || !filepath.IsAbs(s.Last.Source) {
		return hashes, nil
	}
	places, err := l.Places(ctx)
	if err != nil || len(places) < 2 {
		return hashes, err
	}
	return hashes, inParallel(ctx, readers, len(files), func(ctx context.Context, i int) error {
		e, err := l.History(ctx, files[i].key())
		if errors.Is(err, errDamaged) {
			return nil
		}
		if e == nil {
			return err
		}
		for _, was := range places {
			key, below := strings.CutPrefix(e.Source, was.Folder+"/")
			for _, other := range places {
				if below && other.Home == was.Home {
					hashes[i] = append(hashes[i], xxh3.HashString(other.Folder+"/"+key))
				}
			}
		}
		return nil
	})
}
