package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// partRows is the size of each part of a delivery.
const partRows = 1000

// partsFlow is tableFlow for deliveries that end with an empty file.
func partsFlow(root string) string {
	return strings.Replace(tableFlow(root, orders), "/landing}", "/landing, min_age: 0s, manifest: {name: done}}", 1)
}

func (s site) dropParts(count int) error {
	for i := range count {
		if err := orders.generate(s.path("landing", fmt.Sprintf("part-%05d.csv", i)), partRows, uint64(i)); err != nil {
			return err
		}
	}
	return os.WriteFile(s.path("landing", "done"), nil, 0o666)
}

// parts shows how the cost of one delivery grows with its parts: on a disk, and in requests to MinIO.
func (b *bench) parts() (lines []line, err error) {
	counts := []int{b.scaled(100), b.scaled(1000)}
	costs := make([][]cost, len(counts))
	for range b.runs {
		for i, count := range counts {
			err := b.inSite(partsFlow("."), func(s site) error {
				if err := s.dropParts(count); err != nil {
					return err
				}
				spent, err := s.run(expected{"processed", 1, count * partRows})
				costs[i] = append(costs[i], spent)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for i, count := range counts {
		lines = append(lines, line{what: fmt.Sprintf("%d parts", count), cost: typical(costs[i])})
	}
	lines[1].note = fmt.Sprintf("%.1f× the time", float64(lines[1].wall)/float64(lines[0].wall))
	server, err := emulator.StartMinIO(b.ctx, emulator.MinIOOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	for _, count := range counts {
		l, err := b.partsInBucket(server, count)
		if err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	lines[3].note += fmt.Sprintf("; %.1f× the time", float64(lines[3].wall)/float64(lines[2].wall))
	return lines, nil
}

func (b *bench) partsInBucket(server *emulator.MinIO, count int) (l line, err error) {
	root := server.URL(fmt.Sprint("parts-", count))
	target, err := url.Parse(server.Endpoint)
	if err == nil {
		err = b.upload(server, root+"/landing", func(s site) error { return s.dropParts(count) }, count+1)
	}
	if err != nil {
		return l, err
	}
	l.what = fmt.Sprintf("%d parts on MinIO, +20 ms", count)
	err = b.inSite(partsFlow(root), func(s site) (err error) {
		p := startProxy(target, distance)
		defer func() { l.note = p.stop(count) }()
		s.env = append(server.Env(), "AWS_ENDPOINT_URL="+p.URL)
		l.cost, err = s.run(expected{"processed", 1, count * partRows})
		return err
	})
	return l, err
}
