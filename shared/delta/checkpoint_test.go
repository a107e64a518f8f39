package delta

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// actions lists the file actions of the newest snapshot, as a cold reader finds them.
func (l *lake) actions() (lines []string) {
	s := l.other().snapshot()
	check(s.log.reconcile(l.Context(), must(s.segment(l.Context())), func(a fileAction) error {
		a.file().DataChange = false
		lines = append(lines, jsonOf(a))
		return nil
	}))
	return sorted(lines)
}

func TestCheckpointLosesNothing(t *testing.T) {
	l := newLake(t)
	now := time.Now().UnixMilli()
	const vector = `"deletionVector":{"storageType":"u","pathOrInlineDv":"ab","offset":1,"sizeInBytes":36,"cardinality":2,"maxRowIndex":8}`
	l.write(0, protocolLine("domainMetadata", "v2Checkpoint"), metadataLine(ids.Fields, "a=b", "empty="),
		`{"txn":{"appId":"spark","version":9223372036854775807}}`, `{"txn":{"appId":"dated","version":-3,"lastUpdated":5}}`,
		`{"domainMetadata":{"domain":"kept","configuration":"{}"}}`, `{"domainMetadata":{"domain":"dropped","configuration":""}}`,
		`{"add":{"path":"a%20a","partitionValues":{},"size":1}}`, `{"add":{"path":"b","partitionValues":{},"size":1}}`)
	l.write(1, `{"domainMetadata":{"domain":"dropped","configuration":"","removed":true}}`,
		`{"add":{"path":"a%20a","partitionValues":{"k":null,"l":"ü\"","m":""},"size":1,"modificationTime":2,"dataChange":true,`+
			`"stats":"{\"numRecords\":9}","tags":{"t":"v"},"baseRowId":0,"defaultRowCommitVersion":0,"clusteringProvider":"liquid",`+vector+`}}`,
		fmt.Sprintf(`{"remove":{"path":"a%%20a","deletionTimestamp":%d,"extendedFileMetadata":true,"partitionValues":{},"size":1,"baseRowId":4}}`, now),
		fmt.Sprintf(`{"remove":{"path":"c","deletionTimestamp":%d,%s}}`, now, vector),
		fmt.Sprintf(`{"remove":{"path":"b","deletionTimestamp":%d}}`, now-(8*24*time.Hour).Milliseconds()))
	before, actions := l.snapshot(), l.actions()
	equal(t, "actions", len(actions), 4)
	want := append(actions[:2:2], actions[3]) // The tombstone of b has expired.

	// The second checkpoint is made from the first.
	for version := int64(2); version <= 3; version++ {
		l.other().checkpoint()
		l.cleanUp(version)
		after := l.other().snapshot()
		equal(t, "files", l.actions(), want)
		equal(t, "definition", jsonOf([]any{after.protocol, after.metadata, after.domains}),
			jsonOf([]any{before.protocol, before.metadata, map[string]string{"kept": "{}"}}))
		equal(t, "txns", after.txns[0].states, "[{dated -3 5 -1} {spark 9223372036854775807 0 -1}]")
		l.write(version, `{"commitInfo":"anything"}`)
	}
	size := must(l.folder.Stat(t.Context(), checkpointKey(2))).Size
	equal(t, "hint", string(must(l.folder.Get(t.Context(), logFolder+"/"+lastCheckpointName))),
		fmt.Sprintf(`{"version":2,"size":9,"sizeInBytes":%d,"numOfAddFiles":1}`, size))
}

type noDrafts struct{ store.Backend }

func (noDrafts) Create(context.Context, string, store.DraftOptions) (store.Draft, error) {
	return nil, io.ErrShortWrite
}

func TestWhenCheckpointsAreWritten(t *testing.T) {
	l := newLake(t)
	check(l.table.Checkpoint(t.Context()))
	l.write(0, protocolLine(), metadataLine(ids.Fields, "delta.checkpointInterval=3"))
	rival, working := l.other(), l.spy.Backend
	var written []int64
	for version := int64(1); version <= 11; version++ {
		l.load(fmt.Sprint(version))
		switch version {
		case 3:
			l.spy.Backend = noDrafts{working}
			failsWith(t, l.table.Checkpoint(t.Context()), "checkpoint of version 3")
			l.spy.Backend = working
		case 7:
			check(rival.table.Checkpoint(t.Context()))
		default:
			check(l.table.Checkpoint(t.Context()))
		}
		if l.exists(checkpointKey(version)) {
			written = append(written, version)
		}
	}
	equal(t, "checkpoints", written, "[4 7 10]")
}

func TestDefaultCheckpointInterval(t *testing.T) {
	l := newLake(t)
	for version := range int64(102) {
		l.load(fmt.Sprint(version))
		check(l.table.Checkpoint(t.Context()))
		equal(t, fmt.Sprint("checkpoint of ", version), l.exists(checkpointKey(version)), version == 100)
	}
}

func TestNoCheckpointOfATableThatWeRefuse(t *testing.T) {
	l := newLake(t)
	l.write(0, protocolLine("teleport"), metadataLine(ids.Fields, "delta.checkpointInterval=1"))
	l.write(1, `{"teleport":{}}`)
	failsWith(t, l.table.Checkpoint(t.Context()), "teleport")
	equal(t, "written", l.exists(checkpointKey(1)), false)
}

func TestCheckpointOfManyRowGroups(t *testing.T) {
	l := newLake(t)
	lines := []string{protocolLine(), metadataLine(ids.Fields)}
	for i := range 2500 {
		tags := map[string]string{"pad": strings.Repeat(fmt.Sprint(i*7919), 1200)}
		for j := range i % 4 {
			tags[fmt.Sprint(j)] = fmt.Sprint(i)
		}
		lines = append(lines, fmt.Sprintf(`{"add":{"path":"%d","partitionValues":{},"tags":%s}}`, i, jsonOf(tags)))
	}
	l.write(0, lines...)
	want := strings.Join(l.actions(), "\n")
	l.checkpoint()
	l.cleanUp(1)
	equal(t, "the same actions", strings.Join(l.actions(), "\n") == want, true)
}

func TestWarmTablePassesOverABrokenCheckpoint(t *testing.T) {
	l := newLake(t)
	l.write(0, protocolLine(), metadataLine(ids.Fields, "delta.checkpointInterval=2"))
	l.load("a", "b", "c")
	l.put(checkpointKey(2), "cut short")
	l.write(4, `{"remove":{"path":"a.parquet"}}`)
	l.load("d")
	check(l.table.Checkpoint(t.Context()))
	l.cleanUp(5)
	equal(t, "files", l.live(), "[b c d]")
}
