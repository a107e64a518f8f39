package delta

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

func TestShapesOfTheLog(t *testing.T) {
	const hint, v2 = logFolder + "/" + lastCheckpointName, logFolder + "/00000000000000000003.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
	for name, disturb := range map[string]func(*lake){
		"cleaned up":             func(l *lake) { l.cleanUp(3) },
		"no hint":                func(l *lake) { l.cleanUp(3); l.remove(hint) },
		"broken hint":            func(l *lake) { l.cleanUp(3); l.put(hint, `{"vers`) },
		"stale hint":             func(l *lake) { l.cleanUp(3); l.remove(checkpointKey(1)); l.put(hint, `{"version":1}`) },
		"hint from the future":   func(l *lake) { l.put(hint, `{"version":90}`) },
		"hinted checkpoint gone": func(l *lake) { l.cleanUp(1); l.remove(checkpointKey(3)) },
		"broken checkpoint":      func(l *lake) { l.cleanUp(1); l.put(checkpointKey(3), "PAR1 not really PAR1") },
		"empty checkpoint":       func(l *lake) { l.put(checkpointKey(3), "") },
		"incomplete multi-part": func(l *lake) {
			part := must(l.folder.Get(l.Context(), checkpointKey(1)))
			l.put(logFolder+"/00000000000000000004.checkpoint.0000000001.0000000002.parquet", string(part))
		},
		"other names": func(l *lake) {
			for _, name := range []string{
				"00000000000000000009.crc", "00000000000000000001.00000000000000000009.compacted.json", ".lakedrop-1.tmp",
				"_lakedrop_tmp/00000000000000000009.json", "_staged_commits/00000000000000000009.1.json", "00000000000000000009.json.tmp",
			} {
				l.put(logFolder+"/"+name, "junk")
			}
		},
		"V2 in JSON, with a sidecar": func(l *lake) {
			sidecar := must(l.folder.Get(l.Context(), checkpointKey(1)))
			l.put(logFolder+"/_sidecars/a b.parquet", string(sidecar))
			l.put(v2, strings.Join([]string{
				`{"checkpointMetadata":{"version":3}}`, protocolLine(), metadataLine(ids.Fields), `{"txn":{"appId":"a","version":1}}`,
				fmt.Sprintf(`{"sidecar":{"path":"a%%20b.parquet","sizeInBytes":%d}}`, len(sidecar)),
				`{"add":{"path":"c.parquet"}}`, `{"add":{"path":"d.parquet"}}`,
			}, "\n"))
			l.remove(checkpointKey(3))
			l.cleanUp(4)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.load("a", "b")
			l.checkpoint()
			l.load("c", "d")
			l.checkpoint()
			l.load("e")
			disturb(l)
			cold := l.other()
			cold.load("f", "a")
			equal(t, "version and files", []any{cold.snapshot().Version(), l.live()}, "[5 [a b c d e f]]")
		})
	}
}

func TestDamageNamesTheVersion(t *testing.T) {
	for name, damage := range map[string]func(*lake){
		"gap":          func(l *lake) { l.remove(entryKey(2)) },
		"cut short":    func(l *lake) { l.put(entryKey(2), l.entry(2)[:len(l.entry(2))-9]) },
		"empty":        func(l *lake) { l.put(entryKey(2), "") },
		"wrong type":   func(l *lake) { l.write(2, `{"txn":{"appId":"a","version":"one"}}`) },
		"a bad schema": func(l *lake) { l.write(2, `{"metaData":{"schemaString":"[]"}}`) },
	} {
		t.Run(name, func(t *testing.T) {
			warm := newLake(t)
			warm.load("a", "b")
			warm.other().load("c", "d")
			damage(warm)
			for _, l := range []*lake{warm, warm.other()} {
				_, err := l.table.commitAppends(t.Context(), []Append{l.stage("e", ids)})
				failsWith(t, err, "version 2 of the Delta log")
				equal(t, "taken for a missing file or table", errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrNoTable), false)
			}
			equal(t, "a later entry", warm.exists(entryKey(4)), false)
		})
	}
}

func TestLogWithoutItsStart(t *testing.T) {
	l := newLake(t)
	l.load("a", "b", "c")
	l.checkpoint()
	l.cleanUp(2)
	l.put(checkpointKey(2), "PAR1")
	_, err := l.other().table.Snapshot(t.Context())
	failsWith(t, err, "00002.checkpoint.parquet is damaged")
	failsWith(t, err, "version 0 of the Delta log")
}

func TestDamagedCheckpointNeverPanics(t *testing.T) {
	l := newLake(t)
	l.load("a", "b")
	l.checkpoint()
	l.cleanUp(1)
	whole := must(l.folder.Get(t.Context(), checkpointKey(1)))
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		data := []byte(string(whole))
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		l.put(checkpointKey(1), string(data))
		s, err := l.other().table.Snapshot(t.Context())
		if err == nil {
			for _, err = range s.Files(t.Context()) {
			}
		}
		if err != nil {
			refused++
			failsWith(t, err, "version 1 of the Delta log")
		}
	}
	equal(t, "some damage was noticed", refused > 20, true)
}

func TestWarmSnapshotOfAReplacedTable(t *testing.T) {
	for _, replacement := range [][]string{nil, {"x"}, {"x", "y"}, {"x", "y", "z"}} {
		l := newLake(t)
		l.load("a", "b")
		old := l.snapshot()
		l.cleanUp(2)
		l.other().load(replacement...)
		equal(t, "result", l.commit(l.stage("a", ids)), []Result{{Committed, int64(len(replacement)), ""}})
		equal(t, "files", l.live(), append([]string{"a"}, replacement...))
		var err error
		for _, err = range old.Files(t.Context()) {
		}
		failsWith(t, err, "version 1 of the Delta log")
	}
}

func TestWarmSnapshotOfACleanedLog(t *testing.T) {
	l := newLake(t)
	l.load("a")
	rival := l.other()
	rival.load("b", "c", "d")
	rival.checkpoint()
	rival.cleanUp(3)
	l.load("e")
	equal(t, "files, and an entry in a cleaned place", []any{l.live(), l.exists(entryKey(1))}, "[[a b c d e] false]")
}

func TestSnapshotsDoNotChange(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	indexes, models := []txnIndex{nil}, []map[string]int64{{}}
	for version := range int64(300) {
		layer, model := []txnState{}, map[string]int64{}
		for id, v := range models[version] {
			model[id] = v
		}
		for range random.IntN(5) {
			id := fmt.Sprint(random.IntN(200))
			layer, model[id] = append(layer, txnState{appID: id, version: version}), version
		}
		indexes, models = append(indexes, indexes[version].with(layer, version)), append(models, model)
	}
	for i, index := range indexes {
		got := map[string]int64{}
		for _, id := range index.appIDs() {
			state, _ := index.find(id)
			got[id] = state.version
		}
		equal(t, "txns", got, models[i])
		equal(t, "few layers", len(index) <= 8, true)
	}
}

func TestPaths(t *testing.T) {
	equal(t, "encoded", encodePath("k=50%25/a b+ü:#?.parquet"), "k=50%2525/a%20b%2B%C3%BC%3A%23%3F.parquet")
	for _, c := range []struct{ table, path, want string }{
		{"s3://lake/t", encodePath("k=a:/b c+%20&.parquet"), "k=a:/b c+%20&.parquet"},
		{"s3://lake/t", "k=a+b/100%.parquet", "k=a+b/100%.parquet"},
		{"s3://lake/t", "at=13:00/p", "at=13:00/p"},
		{"s3://lake/my t", "s3a://lake/my%20t/k=a%2520b/p", "k=a%20b/p"},
		{"s3://lake/t", "/t/p", "p"},
		{"s3://lake/t", "s3://lake/t2/p", ""},
		{"s3://lake/t", "s3://pond/t/p", ""},
		{"s3://lake/t", "dbfs:/t/p", ""},
		{"az://lake/t", "wasbs://lake@acme.blob.core.windows.net/t/p", "p"},
		{"abfss://lake@acme.dfs.core.windows.net/t", "abfss://lake@other.dfs.core.windows.net/t/p", ""},
	} {
		key, inside := Open(store.NewFolder(nil, must(store.Parse(c.table)))).log.decodePath(c.path)
		if c.want == "" {
			equal(t, c.path, []any{key, inside}, []any{c.path, false})
		} else {
			equal(t, c.path, []any{key, inside}, []any{c.want, true})
		}
	}
	onDisk := Open(store.NewFolder(nil, store.Location{Scheme: store.Disk, Key: "data/t"})).log
	for _, path := range []string{"file:/data/t/p", "file:///data/t/p", "/data/t/p", "./p"} {
		key, _ := onDisk.decodePath(path)
		equal(t, path, key, "p")
	}
}
