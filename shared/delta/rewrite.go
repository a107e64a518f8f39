package delta

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Budget sizes the reading and writing of data files. The zero value takes every core and 192 MB.
type Budget struct {
	Workers int
	Memory  int64
}

// Limit sets the budget of the change's work on data files.
func (c *Change) Limit(b Budget) { c.budget = b }

// dataFiles gives access to the table's rows, if it allows what they are wanted for.
func (d definition) dataFiles(l log, ability Ability, b Budget) (rewrite.Table, error) {
	if err := d.allows(ability); err != nil {
		return rewrite.Table{}, l.refusal(err)
	}
	layout, err := d.storedLayout()
	byID := strings.EqualFold(d.property(mappingModeProperty), "id")
	return rewrite.Table{Folder: l.table, Layout: layout, ByID: byID, Tracking: d.tracking(), Workers: b.Workers, Memory: b.Memory}, err
}

func (d definition) tracksRows() bool { return d.enabled("delta.enableRowTracking") }

// tracking is nil unless the table tracks rows, and names the columns for it.
func (d definition) tracking() *rewrite.Tracking {
	named := func(what string) schema.Field {
		return schema.Field{Name: d.property("delta.rowTracking.materialized" + what + "ColumnName"), Type: schema.Type{Kind: schema.Long}, Nullable: true}
	}
	t := &rewrite.Tracking{RowID: named("RowId"), CommitVersion: named("RowCommitVersion")}
	if !d.tracksRows() || t.RowID.Name == "" || t.CommitVersion.Name == "" {
		return nil
	}
	t.Stats = d.chooseStatsColumns()
	return t
}

func (c *Change) data(ability Ability) (rewrite.Table, error) {
	if c.metadata == nil {
		return rewrite.Table{}, fmt.Errorf("%w at %s", ErrNoTable, c.on.log.table.URL(""))
	}
	return c.dataFiles(c.on.log, ability, c.budget)
}

// source says how to read a file.
func (l log) source(f File) (rewrite.Source, error) {
	if f.Outside {
		return rewrite.Source{}, l.refusal(fmt.Errorf("its data file %s lies outside its folder, as in a shallow clone, and lakedrop does not rewrite such files", f.Key))
	}
	action := valueOf(f.action)
	source := rewrite.Source{DataFile: f.DataFile, BaseRowID: action.BaseRowID, CommitVersion: valueOf(action.DefaultRowCommitVersion)}
	for _, origin := range f.Origins() {
		source.Runs = append(source.Runs, rewrite.Run(origin))
	}
	var err error
	source.Vector, err = l.vector(action.DeletionVector)
	return source, l.refusal(err)
}

func (l log) vector(v *deletionVector) (*rewrite.Vector, error) {
	if v == nil {
		return nil, nil
	}
	found := &rewrite.Vector{Offset: int64(valueOf(v.Offset)), Size: int64(v.SizeInBytes), Cardinality: v.Cardinality}
	usable := true
	switch v.StorageType {
	case "i":
		found.Inline = v.PathOrInlineDV
	case "u":
		key, err := rewrite.VectorKey(v.PathOrInlineDV)
		found.Key, usable = key, err == nil
	case "p":
		found.Key, usable = l.decodePath(v.PathOrInlineDV)
	default:
		usable = false
	}
	if !usable {
		return nil, fmt.Errorf("it uses the feature deletionVectors, with a vector (%s) outside its folder or in an unknown form", v.PathOrInlineDV)
	}
	return found, nil
}

// copy runs jobs, and notes their files, so that those which no entry names are deleted.
func (w *scratch) copy(ctx context.Context, data rewrite.Table, jobs []rewrite.Job) ([][]rewrite.Output, error) {
	outputs, err := data.Copy(ctx, jobs)
	for _, output := range slices.Concat(outputs...) {
		w.wrote(output.Key)
	}
	return outputs, err
}

// carry runs jobs and puts their files in the change. The change files of the rows are among the jobs.
func (c *Change) carry(ctx context.Context, data rewrite.Table, jobs []rewrite.Job) error {
	c.rewrites = true
	if !c.feedsChanges() {
		jobs = slices.DeleteFunc(jobs, func(job rewrite.Job) bool { return job.Change != "" })
	}
	if c.dryRun {
		return nil
	}
	outputs, err := c.scratch.copy(ctx, data, jobs)
	if err != nil {
		return err
	}
	for i, job := range jobs {
		for _, output := range outputs[i] {
			if job.Change != "" {
				c.changeFiles = append(c.changeFiles, output.DataFile)
			} else {
				c.adds = append(c.adds, carried(output))
			}
		}
	}
	return nil
}

func carried(output rewrite.Output) addition {
	return addition{DataFile: output.DataFile, tags: originTags(output.Runs), fed: true}
}

// completeFeed writes change files for the whole files of a change that also rewrites some. A reader
// of the change data feed ignores the adds and removes of a commit that has any change file.
func (c *Change) completeFeed(ctx context.Context) error {
	if !c.rewrites || !c.feedsChanges() {
		return nil
	}
	var jobs []rewrite.Job
	feed := func(f File, kind string) error {
		source, err := c.on.log.source(f)
		jobs = append(jobs, rewrite.Job{Picks: []rewrite.Pick{{Source: source}}, Change: kind})
		return err
	}
	for _, f := range c.removes {
		if !f.fed {
			if err := feed(f, rewrite.Delete); err != nil {
				return err
			}
		}
	}
	inserted := slices.Clone(c.restores)
	for _, f := range c.adds {
		if !f.fed {
			inserted = append(inserted, File{DataFile: f.DataFile})
		}
	}
	for _, f := range inserted {
		if err := feed(f, rewrite.Insert); err != nil {
			return err
		}
	}
	data, err := c.data(RewriteRows)
	if err != nil {
		return err
	}
	return c.carry(ctx, data, jobs)
}

// changeLine is a cdc action.
type changeLine struct {
	File struct {
		Path            string             `json:"path"`
		PartitionValues map[string]*string `json:"partitionValues"`
		Size            int64              `json:"size"`
		DataChange      bool               `json:"dataChange"`
	} `json:"cdc"`
}

func changeLines(files []schema.DataFile) []changeLine {
	lines := make([]changeLine, len(files))
	for i, f := range files {
		lines[i].File.Path, lines[i].File.PartitionValues, lines[i].File.Size = encodePath(f.Key), orEmpty(f.Partition), f.Size
	}
	return lines
}
