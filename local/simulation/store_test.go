package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"testing/iotest"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// client is a process's connection to a bucket. Each request waits for the scheduler.
type client struct{ *world }

func (c *client) Stat(ctx context.Context, key string) (object store.Object, err error) {
	if strings.HasPrefix(key, sourceDir) && strings.HasSuffix(key, "_delta_log/") {
		return object, store.ErrNotFound // In a bucket, every directory exists.
	}
	request := &call{op: "stat", key: key}
	request.run = func() (err error) {
		if object, err = c.store.Stat(ctx, key); err == nil && strings.HasPrefix(key, tableDir) {
			request.by.lookedAt = append(request.by.lookedAt, key)
		}
		return err
	}
	if err := c.ask(ctx, request); err != nil {
		return store.Object{}, err
	}
	return object, nil
}

func (c *client) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	var body io.Reader
	request := &call{op: "read", key: key}
	request.run = func() error {
		whole, err := c.store.Read(ctx, key, o)
		if err != nil {
			return err
		}
		c.sawRead(request.by, key)
		if body = whole; request.fault == none && !strings.HasPrefix(key, sourceDir) {
			return nil
		}
		data := must(io.ReadAll(whole))
		half := c.rng.IntN(len(data) + 1)
		switch request.fault {
		case cutBody:
			body = io.MultiReader(bytes.NewReader(data[:half]), iotest.ErrReader(io.ErrUnexpectedEOF))
		case shortReads:
			body = iotest.OneByteReader(bytes.NewReader(data))
		default:
			// A source comes in two parts, so that its sender can change it in between.
			body = io.MultiReader(bytes.NewReader(data[:half]), &secondPart{c, ctx, key, c.version(key)}, bytes.NewReader(data[half:]))
		}
		return nil
	}
	if err := c.ask(ctx, request); err != nil {
		return nil, err
	}
	return io.NopCloser(body), nil
}

// peekingClient can describe and read a file in one request, as S3 does.
type peekingClient struct{ *client }

func (c peekingClient) Peek(ctx context.Context, key string, limit int64) (object store.Object, data []byte, now time.Time, err error) {
	request := &call{op: "read", key: key}
	request.run = func() (err error) {
		if object, err = c.store.Stat(ctx, key); err != nil {
			return err
		} else if request.fault == cutBody {
			return io.ErrUnexpectedEOF
		}
		c.sawRead(request.by, key)
		c.seen["source peeked at"]++
		now = time.Now()
		data = must(io.ReadAll(must(c.store.Read(ctx, key, store.ReadOptions{Length: limit}))))
		return nil
	}
	if err := c.ask(ctx, request); err != nil {
		return store.Object{}, nil, now, err
	}
	return object, data, now, nil
}

// secondPart holds no bytes. It fails a read whose object has changed since it began.
type secondPart struct {
	*client
	ctx          context.Context
	key, version string
}

func (p *secondPart) Read([]byte) (int, error) {
	err := p.ask(p.ctx, &call{op: "read on", key: p.key, run: func() error {
		_, err := p.store.Read(p.ctx, p.key, store.ReadOptions{Version: p.version})
		if err != nil {
			p.seen["source changed during a read"]++
		}
		return err
	}})
	if err == nil {
		err = io.EOF
	}
	return 0, err
}

func (c *client) List(ctx context.Context, dir string, options store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for o, more := options, true; more; {
			var page []store.Object
			err := c.ask(ctx, &call{op: "list", key: dir, run: func() error {
				more = false
				for object, err := range c.store.List(ctx, dir, o) {
					if more = len(page) == c.weather.pageSize; more || err != nil {
						return err
					}
					page = append(page, object)
				}
				return nil
			}})
			if err != nil {
				yield(store.Object{}, err)
				return
			}
			for _, object := range page {
				if o.After = object.Key; !yield(object, nil) {
					return
				}
			}
		}
	}
}

func (c *client) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	data = bytes.Clone(data)
	return c.ask(ctx, &call{op: "put", key: key, writes: true, when: when, data: data, run: func() error {
		return c.store.Put(context.WithoutCancel(ctx), key, data, when)
	}})
}

func (c *client) Copy(ctx context.Context, from, version, to string) error {
	return c.ask(ctx, &call{op: "copy", key: to, writes: true, when: store.IfAbsent(), run: func() error {
		return c.store.Copy(context.WithoutCancel(ctx), from, version, to)
	}})
}

func (c *client) Delete(ctx context.Context, key, version string) error {
	return c.ask(ctx, &call{op: "delete", key: key, writes: true, run: func() error {
		return c.store.Delete(context.WithoutCancel(ctx), key, version)
	}})
}

// Recover makes no request, as in any store that has a conditional delete.
func (c *client) Recover(ctx context.Context, dir string) error { return c.store.Recover(ctx, dir) }

func (c *client) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	d := &draft{client: c, key: key}
	err := c.ask(ctx, &call{op: "create", key: key, writes: true, run: func() (err error) {
		d.Draft, err = c.store.Create(ctx, key, o)
		return err
	}})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// draft's Write only fills a buffer, so it is no request.
type draft struct {
	store.Draft
	client *client
	key    string
	closed bool
}

func (d *draft) Seal(ctx context.Context) (temp string, err error) {
	err = d.client.ask(ctx, &call{op: "seal", key: d.key, writes: true, run: func() (err error) {
		temp, err = d.Draft.Seal(ctx)
		return err
	}})
	return temp, err
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.closed {
		return errors.New("the draft is closed")
	}
	d.closed = true
	return d.client.ask(ctx, &call{op: "publish", key: d.key, writes: true, when: when, run: func() error { return d.Draft.Publish(ctx, when) }})
}

func (d *draft) Discard(ctx context.Context) error {
	if d.closed {
		return nil
	}
	d.closed = true
	return d.client.ask(ctx, &call{op: "discard", key: d.key, writes: true, run: func() error { return d.Draft.Discard(ctx) }})
}
