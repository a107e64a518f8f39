package convert

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Footer is what a Parquet file says of itself.
type Footer struct {
	// Fields are the file's columns under their own names, all nullable. They are nil if the
	// footer cannot be read.
	Fields []schema.Field
	Rows   int64
	// Stats is for schema.DataFile. A bound that the footer cannot vouch for is left out.
	Stats string
	// Extra are those of Fields that the layout lacks, or lacks members of. They do not make the file a misfit.
	Extra []schema.Field
	// Held has, for each partition column that is in the file too, values that the footer shows it
	// to hold, with "" for null. Readers ignore them, and take the log's value.
	Held map[string][]string
	// Misfit, unless empty, says why the file cannot join the table as it lies. There are then no Stats.
	Misfit string
}

// Describe reads a Parquet file's footer, and nothing else, and judges whether the file can join a
// table of that layout in place; a nil layout stands for the file's own columns. The file may have
// or lack the partition columns. The error is the store's: a damaged file is a Misfit.
func Describe(ctx context.Context, file File, layout *schema.Layout) (Footer, error) {
	found, err := parquet.Describe(ctx, file.Folder, file.Object, layout)
	footer := Footer{Fields: found.Fields, Rows: found.Rows, Stats: found.Stats, Extra: found.Extra, Held: found.Held, Misfit: input.Reason(nameOtherFormat(err))}
	if err != nil && footer.Misfit == "" {
		return Footer{}, err
	}
	return footer, nil
}
