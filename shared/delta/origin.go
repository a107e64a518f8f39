package delta

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
)

const (
	// arrivalTag names the arrival that all of a file's rows came from.
	arrivalTag = "lakedrop.arrival"
	// originsTag lists the runs of rows in a rewritten file, in order, as "name:rows,name:rows".
	originsTag = "lakedrop.origins"
	// keptOfTag names, by OriginOfKey, the file of which a merge has kept these rows.
	keptOfTag = "lakedrop.keptOf"
)

// Origin is a run of a data file's rows that came into the table together.
type Origin struct {
	// Name is their arrival or, if their first data file had none, OriginOfKey of that file.
	Name string
	// Rows includes those that a deletion vector hides. It is -1 if the log has no count.
	Rows int64
}

// OriginOfKey names the rows of a data file that was added without an arrival. The name starts with "#".
func OriginOfKey(key string) string {
	sum := sha256.Sum256([]byte(key))
	return "#" + base64.RawURLEncoding.EncodeToString(sum[:12])
}

// Origins says from the log alone where the file's rows came from, in their order. It sees through
// lakedrop's rewrites, but not through another engine's, nor into a tombstone that Files lists.
func (f File) Origins() []Origin {
	tags := valueOf(f.action).Tags
	if arrival := valueOf(tags[arrivalTag]); arrival != "" {
		return []Origin{{arrival, f.Rows}}
	}
	if origins := parseOrigins(valueOf(tags[originsTag]), f.Rows); origins != nil {
		return origins
	}
	return []Origin{{OriginOfKey(f.Key), f.Rows}}
}

// Knowing returns the file with the origins that it had before an engine dropped tags, as the RESTORE of delta-rs does.
// was holds those of earlier files, by OriginOfKey.
func (f File) Knowing(was map[string][]Origin) File {
	var runs []rewrite.Run
	changed := false
	for _, origin := range f.Origins() {
		parts, rows := was[origin.Name], int64(0)
		for _, part := range parts {
			rows += part.Rows
		}
		if rows == 0 || rows != origin.Rows {
			parts = []Origin{origin}
		} else {
			changed = true
		}
		for _, part := range parts {
			runs = append(runs, rewrite.Run(part))
		}
	}
	if changed {
		f.action = new(*f.action)
		f.action.Tags = orEmpty(maps.Clone(f.action.Tags))
		maps.Copy(f.action.Tags, originTags(runs))
	}
	return f
}

func originTags(runs []rewrite.Run) map[string]*string {
	texts := make([]string, len(runs))
	for i, run := range runs {
		texts[i] = run.Name + ":" + strconv.FormatInt(run.Rows, 10)
	}
	return map[string]*string{originsTag: new(strings.Join(texts, ","))}
}

// parseOrigins returns nil unless the runs add up to the file's rows.
func parseOrigins(text string, rows int64) (origins []Origin) {
	for run := range strings.SplitSeq(text, ",") {
		cut := strings.LastIndexByte(run, ':')
		count, err := strconv.ParseInt(run[cut+1:], 10, 64)
		if cut < 0 || err != nil || count <= 0 {
			return nil
		}
		origins, rows = append(origins, Origin{run[:cut], count}), rows-count
	}
	if rows != 0 {
		return nil
	}
	return origins
}
