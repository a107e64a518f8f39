package input

import (
	"context"
	"errors"
)

// Opening lets a Survey end after the first chunks of a file.
type Opening struct {
	// Bytes is how much text it is to see at least.
	Bytes int64
	// Cut is set if the file has more.
	Cut bool
}

var errPastOpening = errors.New("the file goes on past its opening")

// Each is [Each] for those chunks, or for all if there is no Opening.
func (o *Opening) Each(ctx context.Context, goroutines int, next func(*Chunk) error, newWorker func() (Worker, error)) error {
	var seen int64
	err := Each(ctx, goroutines, func(c *Chunk) error {
		if o != nil && seen >= o.Bytes {
			return errPastOpening
		}
		err := next(c)
		seen += int64(len(c.Data))
		return err
	}, newWorker)
	if errors.Is(err, errPastOpening) {
		o.Cut, err = true, nil
	}
	return err
}
