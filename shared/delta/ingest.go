package delta

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/google/uuid"
)

const (
	copyInto = "COPY INTO"
	// streamingUpdate is what Auto Loader's commits are called, like those of any other stream.
	streamingUpdate = "STREAMING UPDATE"
	// mostSearched bounds the log entries that LastIngest reads.
	mostSearched = 1000
	// anyTime is the bound of commits that have not been read.
	anyTime = math.MaxInt64
)

// Ingest is a commit of a job that loads files and keeps its own record of them.
type Ingest struct {
	// By is "COPY INTO", or names a stream.
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

const aStream = "Auto Loader, or another stream,"

var ingesters = map[string]string{copyInto: copyInto, streamingUpdate: aStream}

// ingestBoundAfter returns the time, in milliseconds, after which no Ingest lies once e is applied.
func (s *Snapshot) ingestBoundAfter(e *entry) int64 {
	switch {
	case e.head == nil: // A checkpoint does not say who wrote its files.
		return anyTime
	case ingesters[e.operation] == "" && s.ingestBound != anyTime:
		return s.ingestBound
	}
	return cmp.Or(e.written, anyTime)
}

// MayHaveIngested reports, without a request, whether the table may have an Ingest that is later than at.
func (s *Snapshot) MayHaveIngested(at time.Time) bool {
	return s.ingestBound != 0 && at.UnixMilli() <= s.ingestBound
}

// LastIngest returns the newest Ingest before a time, or of all for the zero time. It is nil if the log shows none.
func (s *Snapshot) LastIngest(ctx context.Context, before time.Time) (*Ingest, error) {
	wanted := func(millis int64) bool { return millis != 0 && (before.IsZero() || millis < before.UnixMilli()) }
	for top, cleaned := s.version, false; top >= 0 && s.version-top < mostSearched && !cleaned; top -= parallelRequests {
		entries := make([]*entry, min(top+1, parallelRequests))
		err := inParallel(len(entries), func(i int) (err error) {
			if entries[i], err = s.log.entry(ctx, top-int64(i)); isLogFault(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if cleaned = e == nil; !cleaned && ingesters[e.operation] != "" && wanted(e.written) {
				return &Ingest{By: ingesters[e.operation], Time: time.UnixMilli(e.written).UTC()}, nil
			}
		}
	}
	// A stream's txn, whose id is a UUID, outlasts its commits.
	var last int64
	for _, layer := range s.txns {
		for _, state := range layer.states {
			if state.heldBy < 0 && wanted(state.updated) && uuid.Validate(state.appID) == nil {
				last = max(last, state.updated)
			}
		}
	}
	if last == 0 {
		return nil, nil
	}
	return &Ingest{By: aStream, Time: time.UnixMilli(last).UTC()}, nil
}
