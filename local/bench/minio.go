package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/lakedrop/lakedrop/shared/emulator"
)

// objectStore loads from MinIO to a table on MinIO. The server shares this machine's cores, and
// its time is not in the CPU column.
func (b *bench) objectStore() (lines []line, err error) {
	server, err := emulator.StartMinIO(b.ctx, emulator.MinIOOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	rows, files := b.scaled(4*fullRows), b.scaled(300)
	large := func(s site) error { return orders.generate(s.path("landing", orders.file), rows, 1) }
	for i, c := range []struct {
		what  string
		delay time.Duration
		drop  func(site) error
		want  expected
	}{
		{fmt.Sprintf("%d orders", rows), 0, large, expected{"processed", 1, rows}},
		{fmt.Sprintf("%d orders, +20 ms", rows), 20 * time.Millisecond, large, expected{"processed", 1, rows}},
		{"1 small file, +20 ms", 20 * time.Millisecond, func(s site) error { return s.dropSmallFiles(1) }, expected{"processed", 1, smallFileRows}},
		{fmt.Sprintf("%d small files, +20 ms", files), 20 * time.Millisecond, func(s site) error { return s.dropSmallFiles(files) }, expected{"processed", files, smallFileRows}},
	} {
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
