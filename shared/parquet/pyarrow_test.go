package parquet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func script(name string) string { return string(lt.Must(os.ReadFile(filepath.Join("testdata", name)))) }

func samples(t *testing.T) []string {
	paths := lt.Must(filepath.Glob(filepath.Join(testenv.Data(t, "parquet"), "*.parquet")))
	if len(paths) != 30 {
		t.Fatalf("found %d sample files, not 30", len(paths))
	}
	return paths
}

// register makes a Delta table of the file as it lies.
func register(t *testing.T, data []byte, footer convert.Footer) string {
	dir, quote := t.TempDir(), func(text string) []byte { return lt.Must(json.Marshal(text)) }
	columns := lt.Must(json.Marshal(schema.Type{Kind: schema.Struct, Fields: footer.Fields}))
	log := fmt.Appendf(nil, `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["timestampNtz"],"writerFeatures":["timestampNtz"]}}
{"metaData":{"id":"1","format":{"provider":"parquet","options":{}},"schemaString":%s,"partitionColumns":[],"configuration":{}}}
{"add":{"path":"0.parquet","partitionValues":{},"size":%d,"modificationTime":0,"dataChange":true,"stats":%s}}`, quote(string(columns)), len(data), quote(footer.Stats))
	return lt.Must(dir, os.CopyFS(dir, fstest.MapFS{"0.parquet": {Data: data}, "_delta_log/00000000000000000000.json": {Data: log}}))
}

func TestFilesLoadAndRegisterWithTheValuesThatPyarrowReads(t *testing.T) {
	paths, dir := samples(t), t.TempDir()
	testenv.Python(t, script("write.py"), dir)
	var pairs []string
	registered := 0
	for _, path := range append(paths, lt.Must(filepath.Glob(filepath.Join(dir, "*.parquet")))...) {
		name, data := filepath.Base(path), lt.Must(os.ReadFile(path))
		load := lt.Run(t, lt.Job(t, name, data, ""))
		if load.Refusal != "" || load.RowsRejected > 0 {
			t.Errorf("%s: %s%s", name, load.Refusal, load.Cause)
			continue
		}
		if name != "int96_from_spark.parquet" { // pyarrow overflows on it.
			pairs = append(pairs, path, load.Save())
		}
		if footer := describe(t, data, nil); footer.Misfit == "" && name != "int96_from_spark.parquet" {
			pairs, registered = append(pairs, path, register(t, data, footer)), registered+1
		}
		if name == "native.parquet" {
			if !bytes.Equal(load.Bytes(0), data) {
				t.Error("a file of Delta's own types was encoded again")
			}
			job := lt.Job(t, name, data, load.Columns())
			job.Layout.Codec = "zstd"
			again := lt.Run(t, job)
			if pairs = append(pairs, path, again.Save()); again.Files[0].Stats != load.Files[0].Stats {
				t.Errorf("statistics when copied:\n%s\nwhen encoded:\n%s", load.Files[0].Stats, again.Files[0].Stats)
			}
		}
	}
	if registered < 28 {
		t.Errorf("only %d files could be registered", registered)
	}
	if differences := testenv.Python(t, script("compare.py"), pairs...); len(differences) > 0 {
		t.Errorf("%s", differences)
	}

	t.Run("a flipped byte never passes a checksum", func(t *testing.T) {
		data, random := lt.Must(os.ReadFile(filepath.Join(dir, "none.parquet"))), rand.New(rand.NewPCG(1, 2))
		want, caught := lt.Run(t, lt.Job(t, "a.parquet", data, "")).Outcome(), 0
		for range 40 {
			damaged := slices.Clone(data)
			at := random.IntN(len(data) / 2)
			damaged[at] ^= 1 << random.IntN(8)
			if load := lt.Run(t, lt.Job(t, "a.parquet", damaged, "")); bytes.Contains([]byte(load.Refusal), []byte("checksum")) {
				caught++
			} else if load.Refusal == "" && load.Outcome() != want {
				t.Errorf("a flip at %d changed the rows", at)
			}
		}
		if caught < 10 {
			t.Errorf("only %d flips failed a checksum", caught)
		}
	})
}

func TestSparksINT96KeepsItsFurthestYears(t *testing.T) {
	var want []string
	for _, micros := range []int64{1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, 9089380393200000000} {
		want = append(want, time.UnixMicro(micros).UTC().Format("2006-01-02T15:04:05.999999Z"))
	}
	data := lt.Must(os.ReadFile(testenv.Data(t, "parquet/int96_from_spark.parquet")))
	lt.Run(t, lt.Job(t, "a.parquet", data, "")).Expect(slices.Insert(want, 4, "∅")...)
}

func TestDamagedSamplesAreRefusedOrReadable(t *testing.T) {
	for i, path := range samples(t) {
		if data := lt.Must(os.ReadFile(path)); len(data) < 10_000 {
			damage(t, data, uint64(i), 40)
		}
	}
}
