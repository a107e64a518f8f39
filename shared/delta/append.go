package delta

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Append is the data files of one input, which join the table together and at most once.
type Append struct {
	// AppID and Version make the txn action. AppID stands for the rows, Version for this attempt at them.
	AppID   string
	Version int64
	// Layout is what the files were written for. It creates the table if there is none.
	Layout schema.Layout
	// AddColumns lets the commit add those of Layout's columns that the table lacks.
	AddColumns bool
	Files      []schema.DataFile
	// Arrival, unless empty, is kept as the Origins of Files.
	Arrival string
	// Withheld says that the rows were not written because the log had AppID.
	Withheld bool
	// ReadVersion is the table's version before the files were written, or -1 if there was no table.
	ReadVersion int64
	// Vet, if set, has the last word on an append that would join the table. The txn actions that it sets stay either way.
	Vet func(*Change) (joins bool, _ error)
}

// Status is what became of an Append.
type Status string

const (
	// Committed means that this attempt's rows are in the table, by this call or an earlier one.
	Committed Status = "committed"
	// Duplicate means that another attempt with the same AppID is in the table.
	Duplicate Status = "duplicate"
	// Superseded means that the files cannot join the table, so the input has to be read again.
	Superseded Status = "superseded"
	// Vetoed means that the append's Vet has kept it out.
	Vetoed Status = "vetoed"
)

// Result is the outcome of one Append.
type Result struct {
	Status Status
	// Version is the table version that added the rows, or -1 if there is none or it is not known.
	Version int64
	// Reason says why the append was superseded.
	Reason string
}

// Append puts in the change those of the appends that the log does not hold and that still fit the table.
func (c *Change) Append(ctx context.Context, appends []Append) ([]Result, error) {
	results := make([]Result, len(appends))
	for i, a := range appends {
		results[i] = c.on.settled(a)
	}
	if err := c.on.findVersions(ctx, appends, results); err != nil || !slices.ContainsFunc(results, func(r Result) bool { return r.Status == "" }) {
		return results, err
	}
	if err := c.checkWritable(); err != nil {
		return nil, err
	}
	undecided := make([][]schema.DataFile, len(appends))
	for i, a := range appends {
		if results[i].Status == "" {
			undecided[i] = a.Files
		}
	}
	gone, err := c.on.log.findGone(ctx, undecided...)
	if err != nil {
		return nil, err
	}
	batch := map[string]int64{}
	for i, a := range appends {
		if results[i].Status != "" {
			continue
		}
		if results[i], err = c.addAppend(a, gone[i], batch); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Settled gives the result that the log already holds for a. Its Status is empty if there is none.
func (s *Snapshot) Settled(ctx context.Context, a Append) (Result, error) {
	results := []Result{s.settled(a)}
	err := s.findVersions(ctx, []Append{a}, results)
	return results[0], err
}

// settled gives the result that the log already holds for a, or none.
func (s *Snapshot) settled(a Append) Result {
	state, found := s.txns.find(a.AppID)
	// An attempt's own txn counts even after it has expired, for as long as the log still shows it.
	if found && state.version == a.Version {
		return Result{Status: Committed, Version: state.heldBy}
	}
	if _, found := s.Txn(a.AppID); found {
		return Result{Status: Duplicate, Version: state.heldBy}
	}
	return Result{}
}

// addAppend decides on an append that the log does not hold. batch has the txns of this entry so far.
func (c *Change) addAppend(a Append, gone string, batch map[string]int64) (Result, error) {
	before := *c
	reason := gone
	if a.Withheld {
		reason = "the table no longer records the earlier file with the same rows"
	}
	if reason == "" {
		var err error
		if reason, err = c.Admit(a.Layout, a.AddColumns); err != nil {
			return Result{}, err
		}
	}
	if reason != "" {
		return Result{Status: Superseded, Version: -1, Reason: reason}, nil
	}
	if version, found := batch[a.AppID]; found {
		*c = before // A duplicate adds no columns.
		if version == a.Version {
			return Result{Status: Committed, Version: c.Version()}, nil
		}
		return Result{Status: Duplicate, Version: c.Version()}, nil
	}
	if a.Vet != nil {
		if joins, err := a.Vet(c); !joins || err != nil {
			c.definition, c.current = before.definition, before.current
			return Result{Status: Vetoed, Version: -1}, err
		}
	}
	batch[a.AppID] = a.Version
	c.Txn(a.AppID, a.Version)
	c.Add(a.Files, a.Arrival)
	return Result{Status: Committed, Version: c.Version()}, nil
}

// findGone says, for each list, which of its files is no longer as it was written, or gives "".
// VACUUM deletes files that wait too long for their commit.
func (l log) findGone(ctx context.Context, lists ...[]schema.DataFile) ([]string, error) {
	lost, reasons := make([][]bool, len(lists)), make([]string, len(lists))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, files := range lists {
		lost[i] = make([]bool, len(files))
		for j, f := range files {
			group.Go(func() error {
				object, found, err := l.table.Find(ctx, f.Key)
				lost[i][j] = !found || object.Size != f.Size
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return reasons, err
	}
	for i, files := range lists {
		if j := slices.Index(lost[i], true); j >= 0 {
			reasons[i] = fmt.Sprintf("the data file %s was removed or changed before it was committed", files[j].Key)
		}
	}
	return reasons, nil
}

// findVersions looks for the commits of appends whose txn came from a checkpoint. It reads no
// entry twice, and leaves -1 where the log has been cleaned up.
func (s *Snapshot) findVersions(ctx context.Context, appends []Append, results []Result) error {
	read := map[int64]txnIndex{}
	for i, a := range appends {
		r := &results[i]
		held, _ := s.txns.find(a.AppID)
		for version := max(a.ReadVersion+1, 0); r.Status == Committed && r.Version < 0 && version <= s.version; version++ {
			if _, found := read[version]; !found {
				e, err := s.log.entry(ctx, version)
				if isLogFault(err) {
					break
				}
				if err != nil {
					return err
				}
				read[version] = txnIndex{}.with(e.txns, version)
			}
			// A slow put can fill a place that clean-up has freed. Its txn has another time than the one that counts.
			if state, found := read[version].find(a.AppID); found && state.version == a.Version && (held.updated == 0 || held.updated == state.updated) {
				r.Version = version
			}
		}
	}
	return nil
}
