package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

var newFixture = flag.String("fixture", "", "write testdata/NAME.zip with this version's formats")

// portable is a bucket whose files have the same time and version wherever it is unpacked.
type portable struct{ store.Backend }

const fixedVersion = "fixed"

var fixedTime = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func fixed(object store.Object) store.Object {
	if strings.HasPrefix(object.Key, "site/landing/") || strings.HasPrefix(object.Key, "site/outbox/") {
		object.Version, object.Modified = fixedVersion, fixedTime
	}
	return object
}

func unfixed(version string) string { return strings.TrimPrefix(version, fixedVersion) }

func (p *portable) Stat(ctx context.Context, key string) (store.Object, error) {
	object, err := p.Backend.Stat(ctx, key)
	return fixed(object), err
}

func (p *portable) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range p.Backend.List(ctx, dir, o) {
			if !yield(fixed(object), err) {
				return
			}
		}
	}
}

func (p *portable) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	o.Version = unfixed(o.Version)
	return p.Backend.Read(ctx, key, o)
}

func (p *portable) Copy(ctx context.Context, from, version, to string) error {
	return p.Backend.Copy(ctx, from, unfixed(version), to)
}

func (p *portable) Delete(ctx context.Context, key, version string) error {
	return p.Backend.Delete(ctx, key, unfixed(version))
}

func portableSite(t *testing.T) *site {
	bucket := &portable{memory.New()}
	open := func(context.Context, store.Location, store.Settings) (store.Backend, error) { return bucket, nil }
	s := &site{
		t: t, root: store.NewFolder(bucket, store.Location{Scheme: store.S3, Bucket: "fixture", Key: "site"}),
		options: flow.Options{Openers: store.Openers{store.S3: open}},
	}
	s.fixtureFlows("min: 0")
	return s
}

func (s *site) fixtureFlows(rule string) {
	s.configure(`flows:
	  f:
	    source: {url: @/landing}
	    table: {url: @/lake, partition_by: [name], columns: [{name: id, type: long, ` + rule + `}, {name: name, type: string}]}
	    archive: {url: @/archive}
	  forward: {source: {url: @/outbox}, copy: {url: @/out}}
	notify: {webhook: 'http://127.0.0.1:1/', on: [reject]}`)
}

// stops are the calls at which a file of the fixture is stopped: a call or "" for any, and a part of its key, in which ID is the file's.
var stops = []struct{ name, call, key string }{
	{"listed", "publish", "/name=listed/"},
	{"recorded", "put", "/staged/f/ID"},
	{"committed", "put", "/settled/f/ID"},
	{"settled", "", ".ID"},
	{"copied", "delete", "/landing/copied"},
	{"removed", "put", "/history/f/20260131/ID"},
	{"ended", "delete", "/settled/f/ID"},
}

// writeFixture stores a work area, table and archive with files stopped at each stage.
func writeFixture(t *testing.T, file string) {
	s := portableSite(t)
	s.options.Notifier = &receiver{down: true}
	s.put("landing/done.csv", "id,name\n1,done\n")
	s.put("landing/partial.csv", "id,name\n2,partial\n-2,partial\n")
	s.put("landing/reject.csv", "id,name\n-3,reject\n")
	s.put("outbox/sent.txt", "sent")
	s.run(ledger.Processed, ledger.Partial, ledger.Reject, ledger.Processed)
	// A commit that sets a short interval, so that the table gets a checkpoint.
	for line := range strings.Lines(s.get("lake/_delta_log/00000000000000000000.json")) {
		if strings.HasPrefix(line, `{"metaData"`) {
			line = regexp.MustCompile(`"configuration":\{[^}]*\}`).ReplaceAllString(line, `"configuration":{"delta.checkpointInterval":"2"}`)
			s.put("lake/_delta_log/00000000000000000001.json", line)
		}
	}

	failing := [][2]string{{"publish", "/out/unsent"}}
	s.inject(func(call, key string) bool {
		return slices.ContainsFunc(failing, func(f [2]string) bool {
			return (f[0] == call || f[0] == "") && strings.Contains(key, f[1])
		})
	})
	s.put("outbox/unsent.txt", "unsent")
	for _, stop := range stops {
		s.put("landing/"+stop.name+".csv", "id,name\n4,"+stop.name+"\n")
		id := string(s.arrival(stop.name + ".csv").ID())
		failing = append(failing, [2]string{stop.call, strings.Replace(stop.key, "ID", id, 1)})
	}
	_, _ = s.tryRun()
	failing = append(failing, [2]string{"put", "/_delta_log/"})
	s.put("landing/staged.csv", "id,name\n4,staged\n")
	_, _ = s.tryRun()
	must(t, s.root.Delete(t.Context(), "work/v1/listed/f/"+string(s.arrival("recorded.csv").ID())+".1.json", ""))
	s.pack(file)
}

func (s *site) pack(file string) {
	t := s.t
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, key := range s.files("") {
		entry, err := w.Create(key)
		must(t, err)
		_, err = io.WriteString(entry, s.get(key))
		must(t, err)
	}
	must(t, w.Close())
	must(t, os.WriteFile(file, packed.Bytes(), 0o644))
}

func (s *site) arrival(name string) ledger.File {
	return ledger.File{Folder: s.root.URL("landing"), Object: store.Object{Key: name, Version: fixedVersion, Modified: fixedTime}}
}

func unpackFixture(t *testing.T, file string) *site {
	s := portableSite(t)
	packed, err := zip.OpenReader(file)
	must(t, err)
	defer packed.Close()
	for _, entry := range packed.File {
		data, err := fs.ReadFile(packed, entry.Name)
		must(t, err)
		s.put(entry.Name, string(data))
	}
	return s
}

// Each zip was written by a released version, and is never changed. A change of format adds another.
func TestReleasedFormatsOpenAndFinish(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, filepath.Join("testdata", *newFixture+".zip"))
	}
	files, err := filepath.Glob("testdata/*.zip")
	if must(t, err); len(files) == 0 {
		t.Fatal("no fixture")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s, hook := unpackFixture(t, file), &receiver{}
			s.options.Notifier = hook
			// One file has its history already, and one is the copy flow's.
			entries := s.run(slices.Repeat([]ledger.Outcome{ledger.Processed}, len(stops)+1)...)
			for _, e := range entries[:len(stops)] {
				name := strings.TrimSuffix(filepath.Base(e.Source), ".csv")
				equal(t, name, []string{s.get(e.ArchivedTo), fmt.Sprint(e.Attempt)}, "id,name\n4,"+name+"\n", "1")
			}
			equal(t, "landing", s.files("landing"))
			equal(t, "notifications", hook.got, "reject.csv")
			s.holds("sent.txt", "sent", "unsent.txt", "unsent")
			s.quiet()

			s.put("landing/done.csv", "id,name\n1,done\n")
			s.run(ledger.Duplicate)
			s.fixtureFlows("min: -9")
			for _, name := range []string{"partial.csv", "reject.csv"} {
				r, _ := s.open()
				_, _, err := r.Ask(t.Context(), r.Set.Flow("f"), s.arrival(name).ID(), upload.Request{})
				must(t, err)
			}
			equal(t, "rows", query(t, s.copyOf("lake").root.URL("lake"), "select id, name from t order by id, name"), "-3|reject", "-2|partial",
				"1|done", "2|partial", "4|committed", "4|copied", "4|ended", "4|listed", "4|recorded", "4|removed", "4|settled", "4|staged")
		})
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	s := unpackFixture(t, "testdata/v1.zip")
	s.put("work/v2/records/anything", "")
	before := s.files("")
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "format v2", "upgrade lakedrop")
	equal(t, "files", s.files(""), before...)
}
