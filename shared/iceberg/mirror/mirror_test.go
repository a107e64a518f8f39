package mirror_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/iceberg/mirror"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

func TestACrashAtEveryCallLeavesOnlyTrueSnapshots(t *testing.T) {
	vacuum := func(p *process) error { _, err := p.vacuum(); return err }
	step := func(adds, removes int) func(*process) error {
		return func(p *process) error { return p.step(adds, removes) }
	}
	story := []func(*process) error{step(2, 0), step(1, 0), step(1, 2), vacuum, step(0, 1)}
	for _, lands := range []bool{false, true} {
		for call, crashed := int64(1), true; crashed; call++ {
			w := newWorld(t)
			p := w.start()
			p.crashAt, p.lands, crashed = call, lands, false
			for _, do := range story {
				if err := do(p); p.crashAt > 0 && p.calls.Load() >= call {
					p, crashed = w.start(), true
				} else {
					must(t, err)
				}
			}
			p.crashAt = 0
			must(t, p.follow(true))
			w.judge()
			w.current()
			if !crashed && call < 50 {
				t.Fatalf("the story has only %d calls", call)
			}
		}
	}
}

func TestRacingMirrorsAndVacuums(t *testing.T) {
	for seed := range uint64(3) {
		w := newWorld(t)
		must(t, w.start().step(3, 0))
		var racers sync.WaitGroup
		for racer := range uint64(5) {
			racers.Go(func() {
				random, p := rand.New(rand.NewPCG(seed, racer)), w.start()
				for range 10 {
					var err error
					switch random.IntN(6) {
					case 0:
						_, err = p.vacuum()
					case 1:
						p.crashAt, p.lands = p.calls.Load()+1+random.Int64N(16), random.IntN(2) == 0
						_, p = p.step(1, 1), w.start()
					default:
						err = p.step(1+random.IntN(2), random.IntN(3))
					}
					if err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
				}
			})
		}
		racers.Wait()
		must(t, w.start().step(1, 1))
		if deleted, err := w.start().vacuum(); deleted == 0 || err != nil {
			t.Fatalf("the vacuum deleted %d files: %v", deleted, err)
		}
		w.judge()
		w.current()
	}
}

func TestACommitCostsFewRequestsAndLeavesFewManifests(t *testing.T) {
	for _, removes := range []int{0, 1} {
		w := newWorld(t)
		p := w.start()
		must(t, p.step(1, 0))
		for i := range 72 {
			must(t, p.commit(1+removes, removes))
			before := p.calls.Load()
			must(t, p.follow(false))
			must(t, p.follow(false))
			if calls := p.calls.Load() - before; calls > 8 {
				t.Fatalf("commit %d took %d requests", i, calls)
			}
		}
		w.judge()
		manifests, err := ice.ReadManifestList(bytes.NewReader(w.get(w.newest().Current().ManifestList)))
		if must(t, err); len(manifests) > 16 || len(w.newest().Snapshots) > 32 {
			t.Errorf("%d manifests, and %d snapshots", len(manifests), len(w.newest().Snapshots))
		}
	}
}

func TestALargeTableIsTakenOnAndEmptied(t *testing.T) {
	w := newWorld(t)
	p := w.start()
	must(t, errors.Join(p.commit(1500, 0), p.commit(700, 10), p.follow(false)))
	must(t, errors.Join(w.start().step(1, 900), p.step(0, 5000), p.step(1, 0)))
	w.judge()
	w.current()
}

func TestMetadataOfAnotherLogOrNoneIsMadeAgain(t *testing.T) {
	remove := func(w *world, dir string) {
		for object := range w.folder.Sub(dir).List(t.Context(), store.ListOptions{Recursive: true}) {
			must(t, w.folder.Sub(dir).Delete(t.Context(), object.Key, ""))
		}
	}
	for name, upset := range map[string]func(w *world){
		"the metadata is deleted": func(w *world) { remove(w, iceberg.Home) },
		"the log is deleted":      func(w *world) { remove(w, "_delta_log") },
		"the log loses its end and goes on": func(w *world) {
			must(t, w.folder.Delete(t.Context(), "_delta_log/00000000000000000002.json", ""))
			must(t, w.start().commit(2, 0))
		},
		"the hint is damaged": func(w *world) {
			must(t, w.folder.Put(t.Context(), iceberg.Dir+"/"+iceberg.Hint, []byte("77"), store.Condition{}))
			must(t, w.start().step(1, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.start()
			must(t, errors.Join(p.step(1, 0), p.step(1, 0), p.step(1, 0)))
			upset(w)
			must(t, p.step(1, 0))
			w.current()
			for _, s := range w.newest().Snapshots {
				if got, want := w.keys(s), w.versions()[s.DeltaVersion()]; fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("version %d has %v, not %v", s.DeltaVersion(), got, want)
				}
			}
		})
	}
}

// dataFile writes a real one, of one row of nulls, for a layout.
func (w *world) dataFile(layout schema.Layout) schema.DataFile {
	writer, err := datafile.New(w.t.Context(), w.folder, layout, datafile.Options{})
	must(w.t, err)
	part := writer.NewPart()
	for _, c := range part.Batch.Columns {
		c.AppendNulls(1)
	}
	part.Batch.EndRow()
	part.Encode()
	must(w.t, writer.Append(part))
	files, err := writer.Publish()
	must(w.t, err)
	return files[0]
}

func addLine(f schema.DataFile, more string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"size":%d,"partitionValues":{},"modificationTime":1,"dataChange":true%s}}`, f.Key, f.Size, more)
}

func TestWhatIcebergCannotShowStopsTheMirrorUntilItIsGone(t *testing.T) {
	other := func(w *world, edit func(*schema.Layout)) schema.DataFile {
		layout := schema.Layout{Fields: schema.Clone(w.layout.Fields)}
		edit(&layout)
		return w.dataFile(layout)
	}
	for says, add := range map[string]func(w *world) (schema.DataFile, string){
		"deletion vector": func(w *world) (schema.DataFile, string) {
			return w.dataFile(w.layout), `,"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":1}`
		},
		"outside the table": func(*world) (schema.DataFile, string) { return schema.DataFile{Key: "s3://other/a.parquet"}, "" },
		"id has another field id": func(w *world) (schema.DataFile, string) {
			return other(w, func(l *schema.Layout) { l.Fields[0] = l.Fields[0].With("delta.columnMapping.id", 7) }), ""
		},
		`is spelled "ID"`: func(w *world) (schema.DataFile, string) {
			return other(w, func(l *schema.Layout) { l.Fields[0].Name = "ID" }), ""
		},
		"does not widen to double": func(w *world) (schema.DataFile, string) {
			return other(w, func(l *schema.Layout) { l.Fields[1].Type.Elem.Kind = schema.Integer }), ""
		},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t, "xs array<double>")
			p := w.start()
			must(t, p.step(1, 0))
			w.write(addLine(other(w, func(*schema.Layout) {}), ""), addLine(w.dataFile(w.layout), ""))
			must(t, p.follow(true))
			file, more := add(w)
			w.write(addLine(file, more))
			_, unvacuumed := p.vacuum()
			for _, err := range []error{unvacuumed, p.step(1, 0), w.start().follow(true)} {
				if !errors.Is(err, iceberg.ErrStopped) || !strings.Contains(err.Error(), says) {
					t.Fatalf("got %v", err)
				}
			}
			if got := w.newest().Current(); got.DeltaVersion() != 1 || got.Summary["total-records"] != "4" {
				t.Fatalf("the mirror stands at %v", got.Summary)
			}
			w.write(strings.Replace(addLine(file, more), `"add"`, `"remove"`, 1))
			must(t, p.follow(true))
			w.judge()
			w.current()
		})
	}
}

func TestAWriteThroughIcebergIsNotOverwritten(t *testing.T) {
	w := newWorld(t)
	p := w.start()
	must(t, p.step(1, 0))
	m := w.newest()
	m.Snapshots[0].Summary = map[string]string{"operation": "append"}
	text, err := json.Marshal(m)
	must(t, errors.Join(err, w.folder.Put(t.Context(), iceberg.Dir+"/v2.metadata.json", text, store.IfAbsent())))
	if err := p.step(1, 0); !errors.Is(err, iceberg.ErrStopped) || len(w.numbers()) != 2 {
		t.Fatalf("%v, with the files %v", err, w.numbers())
	}
}

func TestBoundsEncloseWhatEachWriterMayHaveMeant(t *testing.T) {
	w := newWorld(t, "at timestamp", "name string", "score float", "big decimal(30,2)", "s struct<n:int>")
	long := strings.Repeat("a", 31)
	stats := `{"numRecords":1,"nullCount":{"id":0,"s":{"n":1}},` +
		`"minValues":{"id":-1,"at":"1970-01-01T01:00:00.002+01:00","name":"","score":0.5,"big":1.25,"s":{"n":3}},` +
		`"maxValues":{"id":9007199254740993,"at":"1970-01-01T00:00:00.003Z","name":"` + long + `z","score":1.5,"big":2.50,"s":{"n":4}}}`
	ours, theirs := w.dataFile(w.layout), w.dataFile(schema.Layout{Fields: w.layout.Fields})
	ours.Stats = stats
	p := w.start()
	must(t, p.commitFiles([]schema.DataFile{ours}, 0))
	must(t, p.follow(false))
	// The second entry only gives the file new statistics.
	w.write(addLine(theirs, ""))
	must(t, p.follow(true))
	w.write(addLine(theirs, fmt.Sprintf(`,"stats":%q`, stats)))
	must(t, p.follow(true))
	w.judge()

	m := w.newest()
	text, err := json.Marshal(m.Schemas[0])
	var columns ice.Schema
	must(t, errors.Join(err, json.Unmarshal(text, &columns)))
	for _, f := range w.files(m.Current()) {
		var got string
		for _, name := range []string{"id", "at", "name", "score", "big", "s.n"} {
			field, _ := columns.FindFieldByName(name)
			for _, bounds := range []map[int][]byte{f.LowerBoundValues(), f.UpperBoundValues()} {
				if data, has := bounds[field.ID]; has {
					literal, err := ice.LiteralFromBytes(field.Type, data)
					must(t, err)
					got += fmt.Sprint(literal.Any(), " ")
				}
			}
		}
		want := "-1 9007199254740993 2000 3000  " + long + "z 0.5 1.5 1.25 2.50 3 4 "
		if strings.HasSuffix(f.FilePath(), theirs.Key) {
			want = "-1 9007199254740993 1001 3999  " + long[:16] + "b 3 4 "
		}
		if got != want || len(f.NullValueCounts()) != 2 {
			t.Errorf("bounds %q, want %q; nulls %v", got, want, f.NullValueCounts())
		}
	}
}

func TestPartitionValuesOutlastTheJoiningOfManifests(t *testing.T) {
	values := map[string]string{
		"boolean": "true", "byte": "-3", "long": "9007199254740993", "float": "NaN", "double": "-0.5", "decimal(30,4)": "-12345678901234567890.1230",
		"string": "a/b", "binary": "xy", "date": "1969-12-31", "timestamp": "1969-12-31T23:59:59.999999Z", "timestamp_ntz": "2026-01-02 03:04:05.000006",
	}
	var columns, names []string
	partition := map[string]*string{}
	for kind, text := range values {
		name := fmt.Sprint("größe-", len(names))
		columns, names, partition[name] = append(columns, name+" "+kind), append(names, name), &text
	}
	w := newWorld(t, columns...)
	w.layout.PartitionBy = names
	p := w.start()
	must(t, errors.Join(p.commitFiles([]schema.DataFile{{Key: "a", FieldIDs: true, Partition: partition}, {Key: "b", FieldIDs: true}}, 0), p.follow(false)))
	spell := func() (text string) {
		for _, f := range w.files(w.newest().Current()) {
			if strings.HasSuffix(f.FilePath(), "/a") {
				text += fmt.Sprint(f.Partition())
			}
		}
		return text
	}
	before := spell()
	for range 8 {
		must(t, w.start().step(1, 0))
	}
	if after := spell(); after != before || strings.Contains(before, "nil") || !strings.Contains(before, "-12345678901234567890.1230") {
		t.Errorf("before %s\n after %s", before, after)
	}
}

func TestCleanKeepsWhatTheLastDayHasNeeded(t *testing.T) {
	w := newWorld(t)
	p := w.start()
	for range 5 {
		must(t, p.step(2, 1))
	}
	must(t, w.folder.Put(t.Context(), iceberg.Dir+"/00001-theirs.metadata.json", nil, store.Condition{}))
	clean := func(o delta.VacuumOptions) (deleted int) {
		o.Deleted = func(store.Object) { deleted++ }
		if done, err := (mirror.Mirror{}).Clean(t.Context(), p.folder, o); !done || err != nil {
			t.Fatal(done, err)
		}
		return deleted
	}
	young := clean(delta.VacuumOptions{})
	w.age = 25 * time.Hour
	planned, deleted := clean(delta.VacuumOptions{DryRun: true}), clean(delta.VacuumOptions{})
	if left := w.names(""); young != 0 || planned != 12 || deleted != 12 || len(left) != 5 {
		t.Fatalf("%d, %d and %d deleted, and left: %v", young, planned, deleted, left)
	}
	clear(w.lists)
	must(t, w.start().step(1, 1))
	w.judge()
	w.current()
}
