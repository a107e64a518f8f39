package starter

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
)

// withFeed has the request read a sample of a change feed as one.
func withFeed(ctx context.Context, r Request) Request {
	if r.Format.CDC == "" {
		r.Format.CDC = convert.FeedOf(ctx, r.Sample, r.Sample.Object.Key, r.Format)
		r.Format.FollowFeed(func(key string) bool { return r.Decided.Has(question.Key(key)) })
	}
	// DMS's files all have the same names, in a folder that is called after their table.
	if r.Format.CDC == config.DMS && r.Flow == "" {
		folder := regexp.MustCompile(`(/[\d_-]+)*/?$`).ReplaceAllString(strings.ReplaceAll(r.Sample.Folder.URL(""), `\`, "/"), "")
		r.namedAfter = path.Base(folder)
	}
	return r
}

// keysToFillIn stands for the one thing that no sample of a feed can show.
const keysToFillIn = "keys: []"

// feed writes how a change feed's rows are merged.
func (d *document) feed(f *findings) {
	d.line(3, "mode: merge", "or history, to keep every version of a row")
	if len(f.keys) == 0 {
		d.line(3, keysToFillIn, "FILL IN the columns of the source's primary key")
		return
	}
	d.list("keys", f.keys, nil)
}

// withSomeKey gives a configuration that can be checked before its keys are filled in.
func withSomeKey(text []byte) []byte {
	return []byte(strings.Replace(string(text), "\n      "+keysToFillIn, "\n      keys: [key]", 1))
}

// noteFeed says what is left to do for a change feed.
func (f *findings) noteFeed(sample convert.Inference) {
	if f.format.CDC == "" {
		return
	}
	f.undeclared = f.format.CDC == config.Debezium && slices.ContainsFunc(sample.Questions, func(q *question.Question) bool { return q.Key == question.Format })
	if len(f.keys) == 0 {
		f.questions = append(f.questions, "the sample is a change feed, so under table set keys to the columns of the source's primary key. Until then the configuration is refused.")
	}
	if sample.ByPosition {
		f.questions = append(f.questions, "the sample has no header, so give the columns their names, in the order in which they stand.")
	}
}
