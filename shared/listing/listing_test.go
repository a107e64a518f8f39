package listing

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro/ocf"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

var sample = []Entry{
	{Filename: "a.csv", Path: "/in", Owner: new("ann"), Group: new("staff"), LastModified: 1769817600123, Length: 1 << 40, Replication: new(int32(3)), Permissions: new("rw-r--r--")},
	{Filename: "=1+1,\"<ü>&\"\n{{.}}", Path: "/in/x y"},
}

func written(t *testing.T, format, template string, entries []Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, format, template, slices.Values(entries)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func many(n int) []Entry {
	entries := make([]Entry, n)
	for i := range entries {
		entries[i] = sample[i%2]
		entries[i].Filename += strconv.Itoa(i)
	}
	return entries
}

func TestNewEntry(t *testing.T) {
	object := store.Object{Key: "x/a.csv", Size: 7, Modified: time.UnixMicro(1_234_567), Owner: "ann"}
	for url, dir := range map[string]string{"s3://b": "/x", "sftp://u@h/in": "/in/x", "/in": "/in/x"} {
		at, err := store.Parse(url)
		if err != nil {
			t.Fatal(err)
		}
		got := NewEntry(store.NewFolder(nil, at), object)
		if want := (Entry{Filename: "a.csv", Path: dir, Owner: new("ann"), LastModified: 1234, Length: 7}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", url, got, want)
		}
	}
}

func TestTextFormats(t *testing.T) {
	for _, c := range []struct{ format, template, want string }{
		{"csv", "", "filename,path,owner,group,last_modified,length,replication,permissions\n" +
			"a.csv,/in,ann,staff,1769817600123,1099511627776,3,rw-r--r--\n" + "\"'=1+1,\"\"<ü>&\"\"\n{{.}}\",/in/x y,,,0,0,,\n"},
		{"text", "", "/in/a.csv\n" + `/in/x y/=1+1,"<ü>&"\n{{.}}` + "\n"},
		{"text", "{{.Owner}}:{{.Length}}\n", "ann:1099511627776\n:0\n"},
	} {
		if got := string(written(t, c.format, c.template, sample)); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.format, got, c.want)
		}
	}
	want := `{"filename":"` + "\uFFFD" + `","path":"/","owner":null,"group":null,"last_modified":0,"length":0,"replication":null,"permissions":null}` + "\n"
	if got := string(written(t, "jsonl", "", []Entry{{Filename: "\xff", Path: "/"}})); got != want {
		t.Errorf("jsonl:\n got %q\nwant %q", got, want)
	}
}

func TestAvro(t *testing.T) {
	for _, want := range [][]Entry{{}, many(1001)} {
		decoder, err := ocf.NewReader(bytes.NewReader(written(t, "avro", "", want)))
		if err != nil {
			t.Fatal(err)
		}
		got := []Entry{}
		for err == nil {
			var e Entry
			if err = decoder.Decode(&e); err == nil {
				got = append(got, e)
			}
		}
		if !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
			t.Errorf("read %d of %d entries, or other ones: %v", len(got), len(want), err)
		}
	}
}

const readBack = `
import json, sys, xml.etree.ElementTree as xml
import pyarrow.parquet

def read(path):
    if path.endswith(".parquet"):
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.endswith(".xml"):
        numbers = ("last_modified", "length", "replication")
        return [{a.tag: int(a.text) if a.tag in numbers else a.text for a in f} for f in xml.parse(path).findall("file")]
    with open(path, encoding="utf-8") as f:
        return json.load(f) if path.endswith(".json") else [json.loads(line) for line in f]

print(json.dumps({path: read(path) for path in sys.argv[1:]}))
`

func TestPythonReadsThemBack(t *testing.T) {
	dir, want := t.TempDir(), map[string][]Entry{}
	var paths []string
	add := func(format string, entries, back []Entry) {
		path := filepath.Join(dir, strconv.Itoa(len(paths))+Extension(format))
		if err := os.WriteFile(path, written(t, format, "", entries), 0o600); err != nil {
			t.Fatal(err)
		}
		paths, want[path] = append(paths, path), back
	}
	for _, format := range []string{"jsonl", "json", "xml", "parquet"} {
		add(format, nil, []Entry{})
		add(format, sample, sample)
		add(format, []Entry{{Filename: "\xff", Path: "/"}}, []Entry{{Filename: "\uFFFD", Path: "/"}})
	}
	add("parquet", many(100_000+1), many(100_000+1))

	var got map[string][]Entry
	if err := json.Unmarshal(testenv.Python(t, readBack, paths...), &got); err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if !reflect.DeepEqual(got[path], want[path]) {
			t.Errorf("%s: read %d of %d entries, or other ones", filepath.Base(path), len(got[path]), len(want[path]))
		}
	}
}

var errFull = errors.New("disk full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteErrors(t *testing.T) {
	for _, format := range []string{"jsonl", "json", "csv", "parquet", "avro", "xml", "text"} {
		for _, entries := range [][]Entry{sample, many(100_000 + 1)} {
			if err := Write(fullDisk{}, format, "", slices.Values(entries)); !errors.Is(err, errFull) {
				t.Errorf("%s with %d entries: got %v", format, len(entries), err)
			}
		}
	}
	for format, want := range map[string]string{"yaml": "unknown listing format", "text": "Size"} {
		if err := Write(fullDisk{}, format, "{{.Size}}", slices.Values(sample)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

func TestSafeCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a=b": "a=b", "-12.5": "-12.5", "1;-5;x": "1;-5;x", "=A1": "'=A1", "+A1": "'+A1", "-1+A1": "'-1+A1", "@x": "'@x",
		" =A1": "' =A1", "\tx": "'\tx", "a;=A1": "a;'=A1",
	} {
		if got := SafeCell(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
