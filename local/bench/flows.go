package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/notify"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

// No flow becomes late, so the receiver is never called.
const idleDefaults = `defaults:
  source: {url: "./landing/{flow}"}
  table: {url: "./lake/{flow}", compact: true}
  archive: {url: "./archive/{flow}"}
  expect: {every: 1d}
notify: {webhook: "http://127.0.0.1:1/", on: [late, blocked]}
flows:
`

// idleFlows shows how a timer's pass grows with the number of flows, each of which has loaded one file.
func (b *bench) idleFlows() (lines []line, err error) {
	counts := []int{b.scaled(100), b.scaled(1000)}
	ways := []struct {
		what string
		run  func(site) (cost, error)
	}{
		{"a cold timer pass", site.timerPass},
		{"lakedrop run", func(s site) (cost, error) { return measure(s.command("run"), io.Discard) }},
	}
	err = b.withIdleFlows(counts[0], func(few site) error {
		return b.withIdleFlows(counts[1], func(many site) error {
			for _, way := range ways {
				// The two sizes take turns, so that a change in the machine's speed falls on both.
				var costs [2][]cost
				for i := range 2 * b.runs {
					spent, err := way.run([]site{few, many}[i%2])
					if err != nil {
						return err
					}
					costs[i%2] = append(costs[i%2], spent)
				}
				small, large := typical(costs[0]), typical(costs[1])
				lines = append(lines, line{what: fmt.Sprintf("%s, %d flows", way.what, counts[0]), cost: small},
					line{fmt.Sprintf("%s, %d flows", way.what, counts[1]), large, growth(small, large)})
			}
			return nil
		})
	})
	return lines, err
}

// growth compares processor time too, where that was measured.
func growth(small, large cost) string {
	text := fmt.Sprintf("%.1f× the time", float64(large.wall)/float64(small.wall))
	if small.cpu > 0 {
		text += fmt.Sprintf(", %.1f× the processor time", float64(large.cpu)/float64(small.cpu))
	}
	return text
}

func (b *bench) withIdleFlows(count int, do func(site) error) error {
	var flows strings.Builder
	for i := range count {
		fmt.Fprintf(&flows, "  feed%d:\n", i)
	}
	return b.inSite(idleDefaults+flows.String(), func(s site) error {
		for i := range count {
			dir := s.path("landing", fmt.Sprint("feed", i))
			if err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(dir+"/a.csv", []byte("id\n1\n"), 0o666)); err != nil {
				return err
			}
		}
		if _, err := s.run(expected{outcome: "processed", files: count, loadedInEach: 1}); err != nil {
			return err
		}
		// The first pass makes the hourly audit.
		if _, err := s.timerPass(); err != nil {
			return err
		}
		return do(s)
	})
}

// timerPass does in this process what a new instance of the list function does, from reading the configuration on.
func (s site) timerPass() (cost, error) {
	start := time.Now()
	cfg, err := config.Load(s.path("lakedrop.yaml"))
	if err != nil {
		return cost{}, err
	}
	notifier, err := notify.ForFlows(cfg)
	if err != nil {
		return cost{}, err
	}
	set, err := flow.Open(s.ctx, cfg, flow.Options{Openers: store.Openers{store.Disk: disk.Open}, Notifier: notifier})
	if err == nil {
		err = dispatch.Handle(s.ctx, set, dispatch.List, event.Event{Kind: event.Timer})
	}
	return cost{wall: time.Since(start)}, err
}
