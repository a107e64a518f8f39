package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/store"
)

// tryLinks looks among a source's first names for one that leads into a table, an archive or the work area.
func tryLinks(ctx context.Context, cfg *config.Config, f *config.Flow, resolver *store.Resolver, source store.Folder) error {
	if _, err := source.Trace(ctx, ""); errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	matcher, err := f.Source.Matcher()
	if err != nil {
		return err
	}
	bounds, seen := flow.NewBounds(cfg, f, resolver, source, matcher), 0
	var found error
	check := func(key string) {
		if err := bounds.Check(ctx, key); found == nil && errors.Is(err, flow.ErrOutOfBounds) {
			found = target.FixableError{Err: err, Fix: "take it out of the source, or leave it out with source.filter"}
		}
	}
	skip := func(dir string) bool {
		if matcher.Skips(dir) {
			return true
		}
		check(dir)
		return found != nil
	}
	for object, err := range source.List(ctx, store.ListOptions{Recursive: f.Source.Recursive, Skip: skip}) {
		if seen++; err != nil || found != nil || seen > objectsSeen {
			return errors.Join(found, err)
		}
		if !strings.HasSuffix(object.Key, "/") && matcher.Matches(object.Key) {
			check(object.Key)
		}
	}
	return found
}
