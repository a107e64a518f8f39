package filename

import "github.com/lakedrop/lakedrop/shared/lazy"

// partNumber is how exporters number the files of one result: Spark and Hadoop, Redshift, Hive and
// Trino, Snowflake, BigQuery, and people. A bare number may as well count deliveries.
var partNumber = lazy.Compile(`(?i)(?:\d{4}_part_\d+)|(?:^|[^a-z])(?:part|chunk|shard|split|slice|segment)(?:-[mr])?[-_. ]?\d+|(?-i:Part)\d+|` +
	`[-.]c\d{3}\b|\d+[-_ ]?of[-_ ]?\d+|(?:^|/)\d{6}_\d\b|_\d_\d{1,2}_\d{1,3}\.|(?:^|\D)000000\d{6}\b`)

// Parts reports whether two names differ only in the number of a part.
func Parts(a, b string) bool {
	// A date is no part's number, even after the word.
	if x, y := Date(a), Date(b); x.moments != y.moments {
		return false
	}
	return a != b && partNumber().ReplaceAllLiteralString(a, "\x00") == partNumber().ReplaceAllLiteralString(b, "\x00")
}
