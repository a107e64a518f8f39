package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	inToLake = "source: {url: @/in}\n    table: {url: @/lake, columns: [{name: id, type: long}]}"
	// twinsToLake leaves it to the source alone to tell two files from two names of one.
	twinsToLake = "source: {url: @/in}\n    table: {url: @/lake, duplicates: same_name, columns: [{name: id, type: long}]}"
	archived    = "archive: {url: @/archive}"
)

func (s *site) link(name, target string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.root.URL(name)), 0o777))
	must(s.t, os.Symlink(target, s.root.URL(name)))
}

func (s *site) move(from, to string) {
	s.t.Helper()
	must(s.t, os.Rename(s.root.URL(from), s.root.URL(to)))
}

func (s *site) holdsIDs(want ...string) {
	s.t.Helper()
	equal(s.t, "rows", query(s.t, s.root.URL("lake"), "select id from t order by id"), want...)
}

func TestAFileWithSeveralNamesLoadsOnce(t *testing.T) {
	for _, archive := range []string{"", archived} {
		s := diskSite(t)
		s.flow(twinsToLake, archive)
		s.put("in/day/f.csv", "id\n1\n")
		s.link("in/latest", "day")
		s.link("in/latest.csv", "day/f.csv")
		s.run(ledger.Processed)

		// Neither of these names is the file's own, and a hard link is as much its own as any.
		s.put("elsewhere/g.csv", "id\n2\n")
		s.link("in/a.csv", "../elsewhere/g.csv")
		s.link("in/b.csv", "../elsewhere/g.csv")
		must(t, os.Link(s.root.URL("elsewhere/g.csv"), s.root.URL("in/c.csv")))
		// These two were written separately.
		for _, twin := range []string{"in/x.csv", "in/y.csv"} {
			s.put(twin, "id\n3\n")
			must(t, os.Chtimes(s.root.URL(twin), fixedTime, fixedTime))
		}
		_, err := s.tryRun()
		must(t, err)
		s.run()
		s.holdsIDs("1", "2", "3", "3")
	}
}

func TestAnInodeThatIsUsedAgainIsAnotherFile(t *testing.T) {
	s := diskSite(t)
	s.flow(twinsToLake)
	for i := range 5 {
		name := fmt.Sprintf("in/%d.csv", i)
		must(t, os.MkdirAll(s.root.URL("in"), 0o777))
		must(t, os.WriteFile(s.root.URL(name), []byte("id\n1\n"), 0o600))
		must(t, os.Chtimes(s.root.URL(name), fixedTime, fixedTime))
		s.run(ledger.Processed)
		must(t, os.Remove(s.root.URL(name)))
		time.Sleep(20 * time.Millisecond) // The kernel's clock is coarse.
	}
}

func TestLinksIntoOurOwnFoldersAreLeftAlone(t *testing.T) {
	s := diskSite(t)
	s.flow(inToLake, archived)
	s.put("in/f.csv", "id\n1\n")
	s.put("other/_delta_log/00000000000000000000.json", "{}")
	s.put("in/stored here/_delta_log/00000000000000000000.json", "{}")
	for name, target := range map[string]string{"done": "../archive", "lake": "../lake", "notes": "../work", "other": "../other"} {
		s.link("in/"+name, target)
	}
	s.run(ledger.Processed)
	s.link("in/one.json", "../lake/_delta_log/00000000000000000000.json")
	before := [][]string{s.files("lake"), s.files("archive"), s.files("other"), s.files("in/stored here")}
	s.run()
	for i, folder := range []string{"lake", "archive", "other", "in/stored here"} {
		equal(t, folder, s.files(folder), before[i]...)
	}
	out, err := command(s.commandLine(), "doctor").Output()
	contains(t, fmt.Sprint(err, string(out)), "exit status 1", "leads into the table of flow f", "take it out of the source")
}

func TestALinkIntoTheArchiveOnSFTP(t *testing.T) {
	server := testenv.SSHD(t)
	s, remote := diskSite(t), diskSite(t)
	s.settings = []store.Settings{server.Settings()}
	url := strings.TrimSuffix(server.Settings().URL, "/") + remote.root.URL("")
	s.flow("source: {url: "+url+"/in, min_age: 0s}", "table: {url: @/lake}", "archive: {url: "+url+"/archive}")
	remote.put("in/f.csv", "id\n1\n")
	remote.link("in/done", "../archive")
	remote.link("in/latest.csv", "f.csv")
	s.run(ledger.Processed)
	s.run()
}

func TestAFolderRenamedDuringARun(t *testing.T) {
	for _, at := range [][2]string{{"publish", "/lake/"}, {"put", "/staged/"}, {"put", "/_delta_log/"}, {"copy", "/archive/"}, {"delete", "/in/batch/"}} {
		s := diskSite(t)
		s.flow(inToLake, archived)
		var want []string
		for i := range 30 {
			want = append(want, fmt.Sprint(i))
			s.put(fmt.Sprintf("in/batch/%d.csv", i), fmt.Sprintf("id\n%d\n", i))
		}
		var rename sync.Once
		s.inject(func(call, key string) bool {
			if call == at[0] && strings.Contains(key, at[1]) {
				rename.Do(func() { s.move("in/batch", "in/batch_done") })
			}
			return false
		})
		_, _ = s.tryRun() // A step may meet the folder half way.
		_, err := s.tryRun()
		must(t, err)
		s.holdsIDs(want...)
		equal(t, "the source", s.files("in"))
	}
}

func TestARenamedFileIsADuplicateUnlessItsPathSaysOtherwise(t *testing.T) {
	s := diskSite(t)
	s.flow("source: {url: @/in, pattern: '(?P<day>\\d+).*'}", "table: {url: @/lake, columns: [{name: id, type: long}, {name: day, type: long, from_path: day}]}")
	s.put("in/1.csv", "id\n7\n")
	s.run(ledger.Processed)
	s.move("in/1.csv", "in/1-final.csv")
	must(t, os.Chtimes(s.root.URL("in/1-final.csv"), fixedTime, fixedTime))
	contains(t, s.run(ledger.Duplicate)[0].Reason, "1.csv")
	s.put("in/1-final.csv", "id\n7\n")
	s.run(ledger.Duplicate)
	s.move("in/1-final.csv", "in/2.csv")
	s.run(ledger.Processed)
	equal(t, "days", query(t, s.root.URL("lake"), "select day from t order by day"), "1", "2")
}

func TestAProjectThatMoves(t *testing.T) {
	const flows = `flows:
	  f: {source: {url: @/in}, table: {url: @/lake}}
	  c: {source: {url: @/outbox}, copy: {url: @/out}}`
	ways := map[string]func(from, to string) error{"moved": os.Rename, "linked": os.Symlink}
	for way, relocate := range ways {
		t.Run(way, func(t *testing.T) {
			dir := t.TempDir()
			s := newSite(t, dir+"/first")
			s.configure(flows)
			s.put("in/a.csv", "id\n1\n")
			s.put("in/b.csv", "id\n2\n")
			s.put("outbox/taken.txt", "once")
			_, err := execute(command(s.commandLine(), "run"))
			must(t, err)
			must(t, os.Remove(s.root.URL("out/taken.txt")))

			for _, name := range []string{"/second", "/third"} {
				must(t, relocate(s.root.URL(""), dir+name))
				s = newSite(t, dir+name)
				s.configure(flows)
				s.run()
				s.put("in/a.csv", "id\n1\n")
				s.run(ledger.Duplicate)
			}
			s.move("in/b.csv", "in/renamed.csv")
			s.run(ledger.Duplicate)
			s.holdsIDs("1", "2")
			equal(t, "deliveries", s.files("out"))

			// A copy to another disk keeps no inode.
			must(t, os.CopyFS(dir+"/copy", os.DirFS(s.root.URL("")+"/")))
			s = newSite(t, dir+"/copy")
			s.flow("source: {url: @/in}", "table: {url: @/lake}")
			s.run(ledger.Duplicate, ledger.Duplicate)
		})
	}
}

func TestAnotherSourceFolderIsAnotherSource(t *testing.T) {
	s := diskSite(t)
	for _, folder := range []string{"one", "two"} {
		s.flow("source: {url: @/"+folder+"}", "table: {url: @/lake, duplicates: same_name}")
		s.put(folder+"/a.csv", "id\n1\n")
		s.run(ledger.Processed)
	}
}

func TestWatchFollowsARenamedFolder(t *testing.T) {
	s := diskSite(t)
	s.flow(inToLake, archived)
	s.put("in/old/deep/first.csv", "id\n1\n")
	r, ended := s.open()
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { _ = r.Watch(ctx, time.Hour) })
	await := func(files int) {
		for deadline := time.Now().Add(time.Minute); len(ended()) < files; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("file %d raised no event", files)
			}
		}
	}
	await(1)
	s.move("in/old", "in/new")
	// The second may still be found by the walk of the renamed folder. The third cannot.
	for i := 2; i <= 3; i++ {
		s.put(fmt.Sprintf("in/new/deep/%d.csv", i), "id\n1\n")
		await(i)
	}
}
