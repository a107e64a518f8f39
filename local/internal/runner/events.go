package runner

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// raising makes every back end report its new objects, as a cloud's store would.
func raising(openers store.Openers, raise func(event.Event)) store.Openers {
	wrapped := store.Openers{}
	for scheme, open := range openers {
		wrapped[scheme] = func(ctx context.Context, root store.Location, s store.Settings) (store.Backend, error) {
			backend, err := open(ctx, root, s)
			return &raisingBackend{Backend: backend, root: root, raise: raise}, err
		}
	}
	return wrapped
}

type raisingBackend struct {
	store.Backend
	root  store.Location
	raise func(event.Event)
}

// Unwrap lets a folder find what else the back end can do.
func (b *raisingBackend) Unwrap() store.Backend { return b.Backend }

func (b *raisingBackend) created(key string, err error) error {
	if err == nil {
		// What we publish is finished, whatever the store can tell of it.
		b.raise(event.Event{Kind: event.Created, At: b.root.Join(key), Closed: event.Closed{Said: true, Size: event.AnySize}})
	}
	return err
}

func (b *raisingBackend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	return b.created(key, b.Backend.Put(ctx, key, data, when))
}

func (b *raisingBackend) Copy(ctx context.Context, from, version, to string) error {
	return b.created(to, b.Backend.Copy(ctx, from, version, to))
}

func (b *raisingBackend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	draft, err := b.Backend.Create(ctx, key, o)
	return raisingDraft{Draft: draft, backend: b, key: key}, err
}

type raisingDraft struct {
	store.Draft
	backend *raisingBackend
	key     string
}

func (d raisingDraft) Publish(ctx context.Context, when store.Condition) error {
	return d.backend.created(d.key, d.Draft.Publish(ctx, when))
}
