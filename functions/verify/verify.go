// Package verify holds a flow's history against its table's log, the table's folder and the archive. It reads no row.
//
// Each check goes over everything cheaply, and then reads the records of only those files that look wrong.
package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Kind is what has been found.
type Kind string

// The first three are failures.
const (
	CommitGone      Kind = "commit_gone"
	RowsTwice       Kind = "rows_twice"
	DataFileMissing Kind = "data_file_missing"
	OtherEngine     Kind = "changed_by_another_engine"
	NotInArchive    Kind = "not_in_archive"
)

// Finding is about one input file or, without an ID, about the table or the archive.
type Finding struct {
	Kind   Kind      `json:"kind"`
	ID     ledger.ID `json:"id,omitempty"`
	Source string    `json:"source,omitempty"`
	// Version is that of the commit in question, or nil.
	Version *int64 `json:"table_version"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`

	// reloadable says that loading the file again can do no harm.
	reloadable bool
}

// Report is the result for one flow.
type Report struct {
	Flow string `json:"flow"`
	OK   bool   `json:"ok"`
	// Files counts the loaded files, Commits the log's entries and DataFiles the table's files that were looked at.
	Files     int       `json:"files"`
	Commits   int       `json:"commits"`
	DataFiles int       `json:"data_files"`
	Failures  []Finding `json:"failures"`
	// Notices are worth knowing, and no fault.
	Notices []Finding `json:"notices"`
}

// Options narrows a check. The zero value takes all.
type Options struct {
	// Since leaves out the files that were read before it.
	Since time.Time
	// Command spells a command line for this flow.
	Command func(args ...string) string

	// recent leaves out the archive, the versions before from, and the data files that they added.
	recent bool
	from   int64
}

// check is one look at one flow.
type check struct {
	Options
	flow   *flow.Flow
	report *Report
	loads  []ledger.Loaded

	folder store.Folder
	// snapshot is nil if there is no table.
	snapshot *delta.Snapshot
	trail    *trail
	// rowsOf has the live rows that the log's tags give each arrival.
	rowsOf map[ledger.ID]int64
	// doubtsSnapshot says that the log has lost a commit which the snapshot may still show.
	doubtsSnapshot bool
	// survey reads all of history, once and only if it is called.
	survey func() (*ledger.Survey, error)
}

// Flow checks a flow, and changes nothing but notes in its work area. It is safe while files load.
func Flow(ctx context.Context, f *flow.Flow, o Options) (*Report, error) {
	c, err := run(ctx, f, o)
	if err != nil {
		return nil, err
	}
	if c.report.OK && f.Table != nil {
		f.Warn(ctx, "the timer's finding remains noted", c.clearDamage(ctx))
	}
	return c.report, nil
}

func run(ctx context.Context, f *flow.Flow, o Options) (*check, error) {
	if o.Command == nil {
		o.Command = func(args ...string) string {
			return "lakedrop " + strings.Join(args, " ") + " --flow " + cmp.Or(f.Whole, f).Name
		}
	}
	c := &check{Options: o, flow: f, report: &Report{Flow: f.Name, Failures: []Finding{}, Notices: []Finding{}}}
	c.survey = sync.OnceValues(func() (*ledger.Survey, error) { return f.Survey(ctx, time.Now()) })
	// History is read first, so the log has every commit that it names.
	loads, damaged, err := f.Ledger.LoadedSince(ctx, o.Since)
	if err == nil && len(damaged) > 0 {
		err = damaged[0]
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loads, func(a, b ledger.Loaded) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.Attempt-b.Attempt) })
	c.loads = loads
	for range c.files {
		c.report.Files++
	}
	if f.Table != nil {
		err = c.table(ctx)
	}
	if err == nil && f.Archive != nil && !o.recent {
		err = c.archive(ctx)
	}
	c.report.OK = len(c.report.Failures) == 0
	return c, err
}

// files yields the loads of each file.
func (c *check) files(yield func([]ledger.Loaded) bool) {
	for rest := c.loads; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].ID == rest[0].ID {
			n++
		}
		if !yield(rest[:n]) {
			return
		}
		rest = rest[n:]
	}
}

func (c *check) table(ctx context.Context) error {
	table, folder, err := c.flow.Set.Delta(ctx, c.flow.Table.URL)
	if err != nil {
		return err
	}
	c.folder, c.trail, c.rowsOf = folder, newTrail(), map[ledger.ID]int64{}
	if c.snapshot, err = table.Snapshot(ctx); errors.Is(err, delta.ErrNoTable) {
		return c.commits(ctx)
	} else if err != nil {
		return err
	}
	if c.from > c.snapshot.Version()+1 {
		c.from = 0 // It is another table, or has lost its newest commits.
	}
	for _, step := range []func(context.Context) error{c.readLog, c.dataFiles, c.commits, c.replacements, c.undos, c.doubled, c.countedTwice} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fail adds a finding for each of the flow's files among some arrivals, or one for the table if there is none.
func (c *check) fail(ctx context.Context, finding Finding, ids []ledger.ID) error {
	lines := make([]*ledger.Entry, len(ids))
	err := c.flow.Each(len(ids), func(i int) (err error) {
		lines[i], err = c.flow.Ledger.History(ctx, ledger.Key{ID: ids[i], Attempt: 1})
		return err
	})
	for _, e := range lines {
		if e != nil {
			finding.ID, finding.Source = e.ID, e.Source
			c.report.Failures = append(c.report.Failures, finding)
		}
	}
	if finding.ID == "" {
		c.report.Failures = append(c.report.Failures, finding)
	}
	return err
}

// lookClosely calls look for each suspect, several at a time, and returns what it has found.
func lookClosely[T any](c *check, suspects []T, look func(T) (*Finding, error)) (findings []Finding, _ error) {
	found := make([]*Finding, len(suspects))
	err := c.flow.Each(len(suspects), func(i int) (err error) {
		found[i], err = look(suspects[i])
		return err
	})
	for _, finding := range found {
		if finding != nil {
			findings = append(findings, *finding)
		}
	}
	return findings, err
}

func version(v int64) *int64 {
	if v < 0 {
		return nil
	}
	return &v
}
