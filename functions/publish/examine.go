package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

// examineTime is how long doctor reads the footers of a table that has no metadata yet.
const examineTime = 15 * time.Second

// Checks are doctor's, of a flow's Iceberg metadata and its catalogs.
func Checks(f *config.Flow) (checks []target.Check) {
	if !f.Publishes() {
		return nil
	}
	if f.Table.Iceberg {
		checks = append(checks, target.Check{Name: Iceberg, URL: f.Table.URL, Try: examineMirror})
	}
	for _, settings := range f.Catalog {
		checks = append(checks, target.Check{Name: "catalog", URL: f.Table.URL, Try: func(ctx context.Context, on target.Trial) (string, error) {
			found, err := examineCatalog(ctx, on, settings, f.Table.Iceberg)
			if err != nil {
				return "", target.Fixable(fmt.Errorf("%s: %w", settings, err), remedy(settings, err))
			}
			return string(settings.Type) + ": " + found, nil
		}})
	}
	return checks
}

func examineMirror(ctx context.Context, on target.Trial) (string, error) {
	s, err := delta.Open(on.Folder).Snapshot(ctx)
	switch {
	case errors.Is(err, delta.ErrNoTable):
		return "the metadata will be made with the table", nil
	case err != nil:
		return "", err
	case iceberg.Linked() == nil:
		return "", errUnlinked
	}
	limited, cancel := context.WithTimeout(ctx, examineTime)
	defer cancel()
	version, err := iceberg.Linked().Follow(limited, on.Folder, s, iceberg.Options{Create: true, Thorough: true, DryRun: true})
	switch {
	case errors.Is(err, iceberg.ErrStopped):
		return "", target.Fixable(err, "do as the message says, or remove iceberg: true")
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		return "the table has too many files to look at them all here: the next run does", nil
	case err != nil:
		return "", err
	case version == nil || version.Current().DeltaVersion() != s.Version():
		return fmt.Sprintf("Iceberg can show version %d, and the next run has it do so", s.Version()), nil
	}
	return fmt.Sprintf("%s shows version %d", iceberg.FileName(version.Number), s.Version()), nil
}

func examineCatalog(ctx context.Context, on target.Trial, settings config.Catalog, mirrored bool) (string, error) {
	c, err := catalog.Open(ctx, settings, settingsFor(on.Settings, on.Folder))
	if err != nil {
		return "", err
	}
	t := catalog.Table{Location: on.Folder.Portable(), Mirrored: mirrored}
	// The checks of the table and of its metadata say why either cannot be read.
	if t.Delta, _ = delta.Open(on.Folder).Snapshot(ctx); t.Delta != nil && mirrored && iceberg.Linked() != nil {
		limited, cancel := context.WithTimeout(ctx, examineTime)
		defer cancel()
		t.Iceberg, _ = iceberg.Linked().Follow(limited, on.Folder, t.Delta, iceberg.Options{Thorough: true, DryRun: true})
	}
	return c.Examine(ctx, t)
}

func remedy(settings config.Catalog, err error) string {
	switch {
	case errors.Is(err, catalog.ErrTaken):
		return "give the catalog another name or schema, or drop the entry there"
	case errors.Is(err, store.ErrDenied) && settings.Type == config.Glue:
		return "check the AWS credentials, and allow them glue:GetTable, glue:CreateTable, glue:UpdateTable and glue:CreateDatabase"
	case errors.Is(err, store.ErrDenied):
		return "check the catalog's token or client, and allow it to read, create and change tables in the schema"
	default:
		return "see that the catalog can be reached, and check its url and warehouse"
	}
}
