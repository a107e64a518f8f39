package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert"
)

const (
	inputRecords = "records"

	// maxOutputs is the most files that the records of one input may name.
	maxOutputs = 1000

	// Each output that is being written costs a file descriptor, its bytes up to what a store
	// buffers, and a compressor. As many are written in one reading as fit the budget.
	maxOpenOutputs = 250
	draftBuffers   = 24 << 20
	packerState    = 1 << 20
	outputsBudget  = 96 << 20
)

// writeRecords reads the input once to check every record and learn the names, so that a bad one
// leaves nothing behind, and then again to write them.
func (d *delivery) writeRecords(ctx context.Context, file convert.File, create draftMaker) error {
	sizes := map[string]int64{}
	err := d.eachRecord(ctx, file, func(key string, record convert.Record) error {
		sizes[key] += int64(len(record.Raw))
		if len(sizes) > maxOutputs {
			return refusal(fmt.Sprintf("the records name more than %d output files, which is the limit", maxOutputs))
		}
		return nil
	})
	for keys := slices.Sorted(maps.Keys(sizes)); err == nil && len(keys) > 0; {
		n := d.fitting(keys, sizes)
		err, keys = d.writeOutputs(ctx, file, create, keys[:n]), keys[n:]
	}
	return err
}

// fitting returns how many of the keys can be written at once.
func (d *delivery) fitting(keys []string, sizes map[string]int64) int {
	var memory int64
	for n, key := range keys {
		memory += outputBuffer + min(sizes[key], draftBuffers)
		if d.Copy.Compression == "gzip" {
			memory += packerState
		}
		if n == maxOpenOutputs || memory > outputsBudget {
			return n
		}
	}
	return len(keys)
}

func (d *delivery) writeOutputs(ctx context.Context, file convert.File, create draftMaker, keys []string) error {
	writers, begun := map[string]*outputWriter{}, map[string]bool{}
	for _, key := range keys {
		w, err := d.open(ctx, create, key)
		if err != nil {
			return err
		}
		writers[key] = w
	}
	err := d.eachRecord(ctx, file, func(key string, record convert.Record) error {
		w := writers[key]
		if w == nil {
			return nil
		}
		if !begun[key] {
			begun[key] = true
			if _, err := w.Write(record.Header); err != nil {
				return err
			}
		}
		_, err := w.Write(record.Raw)
		return err
	})
	if err != nil {
		return err
	}
	return d.Each(len(keys), func(i int) error { return writers[keys[i]].close(ctx) })
}

// eachRecord calls visit with each record and the key of its output. A copy has no partial
// outcome, so one record that has no name refuses the file.
func (d *delivery) eachRecord(ctx context.Context, file convert.File, visit func(key string, record convert.Record) error) error {
	fields := map[string]string{}
	result, err := convert.Records(ctx, file, d.record.Source.URL(), d.Format, func(record convert.Record) error {
		if record.Problem != "" {
			return refusal(fmt.Sprintf("line %d: %s", record.Line, record.Problem))
		}
		clear(fields)
		for i, name := range record.Names {
			fields[name] = record.Values[i]
		}
		key, err := d.name(fields)
		if err != nil {
			return refusal(fmt.Sprintf("line %d: %v", record.Line, err))
		}
		return visit(key, record)
	})
	if err != nil {
		return err
	}
	if result.Question != nil {
		return errors.Join(refusal(result.Refusal), result.Question)
	}
	if result.Refusal != "" {
		return refusal(result.Refusal)
	}
	d.hash, d.rows, d.warnings = result.Hash, result.RowsRead, result.Warnings
	return nil
}
