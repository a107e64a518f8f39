package convert

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Each part of a delivery is converted as a file of its own, so that any process can do it. Parts that
// have come to other columns or types than the delivery as a whole are read again, in another round.

// partsAtOnce is how many small parts one process reads side by side.
const partsAtOnce = 8

// Part is one file of a delivery. Name and Path are as in an Input.
type Part struct {
	File       File
	Name, Path string
}

// Round is one reading of some parts.
type Round struct {
	// Layout is the table's in the first round, and after that the one which is Agreed to hold all parts.
	Layout *schema.Layout `json:"layout"`
	Agreed bool           `json:"agreed,omitempty"`
	// Parts are their places in the delivery, in order.
	Parts []int `json:"-"`
}

// Elsewhere gives take the result of [ReadPart] for each part of a round, in order. If the round has been
// begun before, it sets the Layout that the parts were given then. Their data files stay its own to remove.
type Elsewhere func(ctx context.Context, round *Round, take func(part int, result PartResult) error) error

// ReadPart converts one part. job is the delivery's, whose File it does not use.
func ReadPart(ctx context.Context, job Job, round Round, number int, part Part) (PartResult, error) {
	return readPart(ctx, job, round, number, part, nil)
}

func readPart(ctx context.Context, job Job, round Round, number int, part Part, before *learned) (_ PartResult, err error) {
	if part.File.Object.Size == 0 {
		return PartResult{}, nil // An exporter writes one for each worker that has no rows.
	}
	job.File, job.Name, job.Path, job.Keep = part.File, part.Name, part.Path, nil
	if job.Only != nil {
		if job.Only, err = job.Only.ofPart(number); err != nil {
			return PartResult{}, err
		}
	}
	if round.Agreed || shapeOf(round.Layout) != shapeOf(job.Layout) {
		job.CanRetype = func(schema.Retype) (bool, error) { return false, nil }
		job.Extend = func(added []schema.Field) (schema.Layout, error) {
			layout := *round.Layout
			layout.Fields = schema.Extended(layout.Fields, added)
			return layout, nil
		}
	}
	job.Layout = round.Layout
	var rejects heldRejects
	if job.Rejects != nil {
		job.Rejects = rejects.add
	}
	l := loadOf(job)
	if before != nil {
		l.learned = before
		l.file.Findings = l.findingsOf(0)
	}
	result, err := l.runToVerdict(ctx)
	if errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound) {
		if now, found, lookErr := part.File.Folder.Find(ctx, part.File.Object.Key); lookErr == nil && (!found || now.Version != part.File.Object.Version) {
			return PartResult{Refusal: "it was overwritten or removed before it had been read: have the whole delivery sent again"}, nil
		}
	}
	if err != nil {
		return PartResult{}, err
	}
	return l.partResult(result, &rejects)
}

// partsLoad is one Run of a job that has parts.
type partsLoad struct {
	Job
	Parts []Part
	// results has the last of each part, without its layout. layouts has each different one once, by its shape.
	results []PartResult
	layouts map[string]*schema.Layout
	// refused is the first part that rejects the delivery, or -1.
	refused int
	// held counts the bytes of all rejected rows in results.
	held int
	// unused are the data files of readings that do not stand.
	unused []schema.DataFile
	// begun says that a pass has shown rows to the sink or the watcher.
	begun bool
}

var errPartRefused = errors.New("a part rejects the delivery")

func runParts(ctx context.Context, job Job) (result Result, err error) {
	d := &partsLoad{Job: job, Parts: job.File.Parts, results: make([]PartResult, len(job.File.Parts)), layouts: map[string]*schema.Layout{}, refused: -1}
	layout, err := d.readAll(ctx)
	switch {
	case errors.Is(err, errPartRefused):
		result, err = d.refusal(), nil
	case err == nil:
		result, err = d.join(layout)
	}
	if err != nil || result.Refusal != "" || d.Keep != nil && !d.Keep(result) {
		result.Files, d.unused = nil, append(d.unused, d.files()...)
	}
	if removal := d.removeUnused(ctx); removal != nil || err != nil {
		return Result{}, errors.Join(err, removal)
	}
	return result, nil
}

// readAll makes rounds until one layout serves all parts.
func (d *partsLoad) readAll(ctx context.Context) (schema.Layout, error) {
	all := make([]int, len(d.Parts))
	for i := range all {
		all[i] = i
	}
	round, widened := Round{Layout: d.Layout, Parts: all}, []schema.Retype(nil)
	for range mostPasses {
		if err := d.read(ctx, &round); err != nil {
			return schema.Layout{}, err
		}
		if round.Agreed && len(d.misfits(round.Layout)) == 0 {
			return *round.Layout, nil
		}
		layout, err := d.agree(widened)
		misfits := d.misfits(&layout)
		if err != nil || len(misfits) == 0 {
			return layout, err
		}
		if d.inOnePass() {
			misfits = all
		}
		round, widened = Round{Layout: &layout, Agreed: true, Parts: misfits}, layout.Widened
	}
	return schema.Layout{}, fmt.Errorf("%d rounds have not settled the columns of the parts", mostPasses)
}

// inOnePass reports whether the rows of all parts have to be handed on in order, and only once.
func (d *partsLoad) inOnePass() bool { return d.Elsewhere == nil && (d.Sink != nil || d.Watch != nil) }

func (d *partsLoad) read(ctx context.Context, round *Round) error {
	switch {
	case d.Elsewhere != nil:
		return d.Elsewhere(ctx, round, d.take)
	case d.inOnePass():
		return d.readInOrder(ctx, *round)
	}
	return d.readSideBySide(ctx, *round)
}

// take notes a part's result. It is called in the order of the parts.
func (d *partsLoad) take(part int, result PartResult) error {
	was := d.results[part]
	d.unused, d.held = append(d.unused, was.Files...), d.held-was.heldBytes()
	if d.held >= maxStoredBytes/4 {
		result.Rejects = nil // Unpacked, those before them fill the limit.
	}
	if result.Layout != nil {
		result.shape = shapeOf(result.Layout)
		result.variant = variantOf(result.Layout)
		if d.layouts[result.variant] == nil {
			d.layouts[result.variant] = result.Layout
		}
	}
	result.Layout, result.learned, result.Warnings = nil, nil, append(additions(was.Warnings), result.Warnings...)
	d.results[part], d.held = result, d.held+result.heldBytes()
	if result.Refusal != "" && d.refused < 0 {
		d.refused = part
		return errPartRefused
	}
	return nil
}

// jobOf is the delivery's job with the hooks that belong to one part.
func (d *partsLoad) jobOf(part int) Job {
	job := d.Job
	job.Progress = nil
	if d.PartProgress != nil {
		job.Progress = func(read int64) { d.PartProgress(part, read) }
	}
	return job
}

// readSideBySide gives the job's memory to one large part at a time. Small ones need next to none.
func (d *partsLoad) readSideBySide(ctx context.Context, round Round) error {
	var large, hooks sync.Mutex
	read := func(part int) (PartResult, error) {
		job, grown := d.jobOf(part), false
		job.Outgrow = func() error {
			if !grown {
				large.Lock()
				grown = true
			}
			if d.Outgrow == nil {
				return nil
			}
			return d.Outgrow()
		}
		defer func() {
			if grown {
				large.Unlock()
			}
		}()
		if d.Extend != nil {
			job.Extend = func(added []schema.Field) (schema.Layout, error) {
				hooks.Lock()
				defer hooks.Unlock()
				return d.Extend(added)
			}
		}
		if d.Parts[part].File.Object.Size > SmallFile {
			if err := job.Outgrow(); err != nil {
				return PartResult{}, err
			}
		}
		return ReadPart(ctx, job, round, part, d.Parts[part])
	}
	// A batch at a time, so that results are taken in order and few are held whole.
	for rest := round.Parts; len(rest) > 0; {
		batch := rest[:min(len(rest), 4*partsAtOnce)]
		results := make([]PartResult, len(batch))
		var group errgroup.Group
		group.SetLimit(partsAtOnce)
		for i, part := range batch {
			group.Go(func() error {
				return panics.Catch(func() (err error) {
					results[i], err = read(part)
					return err
				})
			})
		}
		failure := group.Wait()
		var refusal error
		for i, part := range batch {
			refusal = errors.Join(refusal, d.take(part, results[i]))
		}
		if failure != nil {
			return failure
		} else if refusal != nil {
			return refusal
		}
		rest = rest[len(batch):]
	}
	return nil
}

// readInOrder begins again from the first part if any has needed a second pass, with what that has learned.
func (d *partsLoad) readInOrder(ctx context.Context, round Round) error {
	known := map[int]*learned{}
	for range mostPasses {
		if d.begun && d.Sink != nil {
			d.Sink.Restart()
		}
		var visit func(*column.Batch)
		if d.begun = true; d.Watch != nil {
			visit = d.Watch()
		}
		spoiled := false
		for _, part := range round.Parts {
			job, passes, restarted := d.jobOf(part), 0, false
			job.Watch = func() func(*column.Batch) {
				passes++
				return visit
			}
			if d.Sink != nil {
				job.Sink = restarting{d.Sink, &restarted}
			}
			result, err := readPart(ctx, job, round, part, d.Parts[part], known[part])
			if err == nil {
				err = d.take(part, result)
			}
			if err != nil {
				return err
			}
			if passes > 1 || restarted {
				spoiled, known[part] = true, result.learned.forNextPass()
			}
		}
		if !spoiled {
			return nil
		}
	}
	return fmt.Errorf("%d passes have not settled how the parts are read", mostPasses)
}

// restarting notes that a sink has forgotten its rows, and with them those of the parts before.
type restarting struct {
	sink.Sink
	restarted *bool
}

// Restart implements sink.Sink.
func (r restarting) Restart() {
	*r.restarted = true
	r.Sink.Restart()
}

func (d *partsLoad) files() (files []schema.DataFile) {
	for _, result := range d.results {
		files = append(files, result.Files...)
	}
	return files
}

func (d *partsLoad) removeUnused(ctx context.Context) error {
	if d.Elsewhere != nil {
		return nil // A racing call may be about to store a record that names them.
	}
	var group errgroup.Group
	group.SetLimit(partsAtOnce)
	for _, file := range d.unused {
		group.Go(func() error {
			cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
			defer cancel()
			return d.Out.Delete(cleanUp, file.Key, "")
		})
	}
	return group.Wait()
}
