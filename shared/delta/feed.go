package delta

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// FeedProperty turns on the change data feed.
const FeedProperty = "delta.enableChangeDataFeed"

// withFeed gives a table whose feed is on the feature for it. Its reader version stays as it is.
func (d definition) withFeed() (definition, error) {
	const feature, since = "changeDataFeed", 4
	if !d.enabled(FeedProperty) {
		return d, nil
	}
	for _, name := range []string{"_change_type", "_commit_version", "_commit_timestamp"} {
		if schema.Index(d.columns, name) >= 0 {
			return d, fmt.Errorf("it has a column %s, which %s needs for itself: rename the column with lakedrop alter, or take the property away", name, FeedProperty)
		}
	}
	switch raised := *d.protocol; {
	case raised.Writer < since:
		raised.Writer = since
		d.protocol = &raised
	case raised.Writer >= listingWriter && !raised.lists(feature):
		raised.WriterFeatures = append(slices.Clone(raised.WriterFeatures), feature)
		d.protocol = &raised
	}
	return d, nil
}
