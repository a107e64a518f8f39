// Package sink is the interface through which a file's checked rows go somewhere other than Parquet files.
package sink

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Sink takes the good rows of one file.
type Sink interface {
	// Optional reports whether a column is to be left out for a file that lacks it, so that it gets its default.
	Optional(name string) bool
	// Limit returns nil if every value of the field fits.
	Limit(field schema.Field) Limit
	// NewPart is called once for each worker, with the batch that it fills again and again.
	NewPart(batch *column.Batch) Part
	// Restart forgets the rows so far, as the file is about to be read again.
	Restart()
}

// Limit says why a value does not fit, in words that follow it, or "". The value is that of a row,
// and unless the column is nested also the i-th of its vector. It is safe for concurrent use.
type Limit func(node *column.Node, row, i int) string

// Part is one worker's way into a sink.
type Part interface {
	// Encode does what can be done side by side with other parts.
	Encode()
	// Send hands the batch over. Parts are sent one at a time, in the order of the file.
	Send() error
}
