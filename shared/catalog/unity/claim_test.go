package unity

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

func TestANameIsCreatedOnce(t *testing.T) {
	work, err := store.NewResolver(store.Openers{store.Disk: disk.Open}, nil).Folder(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var made atomic.Int64
	var looked, racers sync.WaitGroup
	looked.Add(8)
	for range 8 {
		racers.Go(func() {
			look := sync.OnceFunc(looked.Done)
			exists := func() (bool, error) {
				defer look()
				return made.Load() > 0, nil
			}
			// The request is under way until every racer has found the name free.
			create := func(context.Context) error {
				looked.Wait()
				made.Add(1)
				return nil
			}
			if err := createAlone(t.Context(), work, "a", exists, create); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if made.Load() != 1 {
		t.Errorf("it was created %d times", made.Load())
	}

	absent, lost := func() (bool, error) { return false, nil }, errors.New("no answer")
	if err := createAlone(t.Context(), work, "b", absent, func(context.Context) error { return lost }); !errors.Is(err, lost) {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	giveUp := func() (bool, error) {
		cancel()
		return false, nil
	}
	if err := createAlone(ctx, work, "b", giveUp, func(context.Context) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("a request was sent while another may be under way: %v", err)
	}
}
