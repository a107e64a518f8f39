package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

const distance = 20 * time.Millisecond

type bucketCase struct {
	what  string
	delay time.Duration
	drop  func(site) error
	want  expected
}

func (b *bench) largeInBucket() ([]line, error) {
	rows := b.scaled(4 * fullRows)
	drop := func(s site) error { return orders.generate(s.path("landing", orders.file), rows, 1) }
	return b.objectStore(
		bucketCase{fmt.Sprintf("%d orders", rows), 0, drop, expected{"processed", 1, rows}},
		bucketCase{fmt.Sprintf("%d orders, +20 ms", rows), distance, drop, expected{"processed", 1, rows}},
	)
}

func (b *bench) smallInBucket() ([]line, error) {
	small := func(what string, files int) bucketCase {
		return bucketCase{what + ", +20 ms", distance, func(s site) error { return s.dropSmallFiles(files) }, expected{"processed", files, smallFileRows}}
	}
	return b.objectStore(small("1 small file", 1), small(fmt.Sprintf("%d small files", b.scaled(300)), b.scaled(300)))
}

// objectStore loads from MinIO to a table on MinIO. The server shares this machine's cores, and
// its time is not in the CPU column.
func (b *bench) objectStore(cases ...bucketCase) (lines []line, err error) {
	server, err := emulator.StartMinIO(b.ctx, emulator.MinIOOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	for i, c := range cases {
		root := server.URL(fmt.Sprint("case-", i))
		if err := b.upload(server, root+"/landing", c.drop, c.want.files); err != nil {
			return nil, err
		}
		l, err := b.loadThrough(server, root, c.delay, c.want)
		if err != nil {
			return nil, err
		}
		l.what = c.what
		lines = append(lines, l)
	}
	return lines, nil
}

// upload puts the inputs in place with a copy flow.
func (b *bench) upload(server *emulator.MinIO, to string, drop func(site) error, files int) error {
	return b.inSite(copyFlow(to), func(s site) error {
		s.env = server.Env()
		if err := drop(s); err != nil {
			return err
		}
		_, err := s.run(expected{outcome: "processed", files: files})
		return err
	})
}

// loadThrough puts a proxy before the server, unless the delay is zero.
func (b *bench) loadThrough(server *emulator.MinIO, root string, delay time.Duration, want expected) (l line, err error) {
	target, err := url.Parse(server.Endpoint)
	if err != nil {
		return l, err
	}
	err = b.inSite(tableFlow(root, orders), func(s site) (err error) {
		s.env = server.Env()
		if delay > 0 {
			p := startProxy(target, delay)
			defer func() { l.note = p.stop(want.files) }()
			s.env = append(s.env, "AWS_ENDPOINT_URL="+p.URL)
		}
		l.cost, err = s.run(want)
		return err
	})
	return l, err
}
