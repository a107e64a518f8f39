package unity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/store"
)

// claimTime is how long a request to create something may be under way.
const claimTime = time.Minute

// createAlone has one process at a time create a name, unless exists finds it. The open-source server
// accepts two requests for one name that arrive together, and then fails on that name for good.
func createAlone(ctx context.Context, work store.Folder, name string, exists func() (bool, error), create func(context.Context) error) error {
	key := fmt.Sprintf("%s/%016x.claim", catalog.Lobbies, xxh3.HashString(name))
	for waits := 0; ; waits++ {
		held, _, err := work.Find(ctx, key)
		if err != nil {
			return err
		}
		ours := false
		if held.Version == "" || time.Since(held.Modified).Abs() > claimTime {
			err := work.Put(ctx, key, []byte(uuid.NewString()), store.IfStill(held.Version))
			if ours = err == nil; !ours && !errors.Is(err, store.ErrExists) && !errors.Is(err, store.ErrChanged) {
				return err
			}
		}
		found, err := exists()
		open := false
		if ours && !found && err == nil {
			// To hang up would leave the outcome open. The client has a time limit of its own.
			err = create(context.WithoutCancel(ctx))
			open = err != nil && !catalog.Lasting(err)
		}
		// A request whose outcome is open keeps the claim until it runs out.
		if ours && !open {
			discard(context.WithoutCancel(ctx), work, []string{key})
		}
		if ours || found || err != nil {
			return err
		}
		if err := sendPause.Sleep(ctx, waits); err != nil {
			return fmt.Errorf("another process is creating %s: %w", name, err)
		}
	}
}
