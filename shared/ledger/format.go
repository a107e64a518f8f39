package ledger

import (
	"fmt"
	"slices"
)

// The work area's folder is v1 whatever its blobs hold, since deployed event filters name it. Each
// blob has a format of its own. Readers ignore fields that they do not know, so a blob whose new
// fields change its meaning gets format 2 and names those features, and a reader that lacks one refuses it.
const (
	areaFormat    = 1
	plainFormat   = 1
	featureFormat = 2
)

// Feature names something in a record that a lakedrop without it would misread.
type Feature string

// FeatureDatabase marks a record whose Load is for a table of a SQL database.
const FeatureDatabase Feature = "database"

// knownFeatures are those that this lakedrop can read.
var knownFeatures = []Feature{FeatureDatabase, FeatureMerge, FeatureReplace, FeatureAction, FeatureGiven}

// Require marks the record as one that only a lakedrop with the feature may read.
func (r *Record) Require(feature Feature) {
	if !slices.Contains(r.Requires, feature) {
		r.Requires = append(r.Requires, feature)
	}
}

// demanding is a blob that may need features of its reader.
type demanding interface{ features() []Feature }

func (r *Record) features() []Feature { return r.Requires }

func featuresOf[T any](value T) []Feature {
	if blob, ok := any(value).(demanding); ok {
		return blob.features()
	}
	return nil
}

func formatOf[T any](value T) int {
	if len(featuresOf(value)) > 0 {
		return featureFormat
	}
	return plainFormat
}

// checkBlob refuses a blob that only a later lakedrop can read.
func checkBlob[T any](url string, blob *envelope[T]) error {
	features := featuresOf(&blob.Data)
	if blob.Format > featureFormat || blob.Format == featureFormat && len(features) == 0 {
		return newerFormat(url, blob.Format)
	}
	for _, feature := range features {
		if !slices.Contains(knownFeatures, feature) {
			return fmt.Errorf("%s uses the feature %q, which this lakedrop lacks: %w", url, feature, ErrNewerFormat)
		}
	}
	return nil
}
