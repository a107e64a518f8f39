package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// restoreTo has delta-rs return the table to an attempt's commit. It drops the tags of the files that come back.
func (s *site) restoreTo(e ledger.Entry) {
	s.t.Helper()
	s.deltaRS(fmt.Sprintf("t.restore(%d)", *e.TableVersion))
}

// fork copies a site, so that one call of delta-rs serves several stories.
func (s *site) fork(t *testing.T) *site {
	t.Helper()
	saved := t.TempDir()
	for _, dir := range []string{"/lake", "/work"} {
		must(t, os.CopyFS(saved+dir, os.DirFS(s.root.URL("")+dir)))
	}
	t.Cleanup(func() {
		for _, dir := range []string{"/lake", "/work"} {
			must(t, os.RemoveAll(s.root.URL("")+dir))
			must(t, os.CopyFS(s.root.URL("")+dir, os.DirFS(saved+dir)))
		}
	})
	forked := *s
	forked.t = t
	return &forked
}

func (s *site) stories(stories map[string]func(s *site)) {
	for name, story := range stories {
		s.t.Run(name, func(t *testing.T) { story(s.fork(t)) })
	}
}

func TestVersionsAfterARestore(t *testing.T) {
	for name, keys := range map[string]string{"corrections": "resend: replace", "snapshots": "mode: replace", "partitions": "mode: replace_partitions, partition_by: [part]"} {
		t.Run(name, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: [{name: id, type: long}, {name: part, type: string, value: x}], "+keys+"}")
			v1, v2 := s.loads(ledger.Processed, "a.csv", 1, "1"), s.loads(ledger.Processed, "a.csv", 2, "2")
			s.restoreTo(v1)
			s.stories(map[string]func(*site){
				"a third replaces the first": func(s *site) {
					v3 := s.loads(ledger.Processed, "a.csv", 3, "3")
					s.has("3")
					s.ask(ledger.Undone, v3.ID, undo)
					s.has("1")
				},
				"the second is sent again": func(s *site) {
					s.loads(ledger.Processed, "a.csv", 4, "2")
					s.has("2")
				},
				"the first is sent again": func(s *site) { s.loads(ledger.Duplicate, "a.csv", 5, "1") },
				"the second is reloaded": func(s *site) {
					s.refuses(v2.ID, reload, "RESTORE", "--force")
					s.ask(ledger.Processed, v2.ID, insist)
					s.has("2")
				},
				"both are undone": func(s *site) {
					s.ask(ledger.Undone, v2.ID, undo)
					s.has("1")
					s.ask(ledger.Undone, v1.ID, undo)
					s.has()
				},
				"the first is undone": func(s *site) {
					s.ask(ledger.Undone, v1.ID, undo)
					s.has()
				},
			})
		})
	}
}

func TestCorrectionsAfterARestoreAndACompaction(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("resend: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	s.loads(ledger.Processed, "b.csv", 1, "7")
	s.joinFiles()
	joined, v2 := s.loads(ledger.Processed, "c.csv", 1, "9"), s.loads(ledger.Processed, "a.csv", 2, "2")
	s.restoreTo(joined)
	s.joinFiles()
	s.ask(ledger.Undone, v2.ID, undo)
	s.has("1", "7", "9")
	s.loads(ledger.Processed, "b.csv", 3, "8")
	v3 := s.loads(ledger.Processed, "a.csv", 3, "3")
	s.has("3", "8", "9")
	s.ask(ledger.Undone, v3.ID, undo)
	s.has("1", "8", "9")
}

func TestAppendsAfterARestore(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("mode: append"))
	s.loads(ledger.Processed, "a.csv", 1, "1", "2")
	wrong := s.loads(ledger.Processed, "b.csv", 2, "5")
	asked := s.loads(ledger.Reject, "a.csv", 3, "1", "2", "3")
	replace := upload.Request{Given: ledger.Given{Resend: config.ResendReplace}}
	correction := s.ask(ledger.Processed, asked.ID, replace)
	s.ask(ledger.Undone, wrong.ID, undo)
	later := s.loads(ledger.Processed, "c.csv", 4, "7")
	s.restoreTo(wrong)
	s.has("1", "2", "5")
	s.stories(map[string]func(*site){
		"a later file is reloaded": func(s *site) {
			s.refuses(later.ID, reload, "another engine", "--force")
			s.ask(ledger.Processed, later.ID, insist)
			s.has("1", "2", "5", "7")
		},
		"the correction is reloaded": func(s *site) {
			s.refuses(correction.ID, reload, "RESTORE", "--force")
			s.ask(ledger.Processed, correction.ID, insist)
			s.has("1", "2", "3", "5")
			s.ask(ledger.Undone, correction.ID, undo)
			s.has("1", "2", "5")
		},
		"another correction comes": func(s *site) {
			third := s.loads(ledger.Reject, "a.csv", 5, "1", "2", "4")
			s.ask(ledger.Processed, third.ID, replace)
			s.has("1", "2", "4", "5")
			s.ask(ledger.Undone, third.ID, undo)
			s.has("1", "2", "5")
		},
		"the correction is undone": func(s *site) {
			s.joinFiles()
			s.ask(ledger.Undone, correction.ID, undo)
			s.has("1", "2", "5")
		},
		"the undone file is sent again": func(s *site) {
			again := s.loads(ledger.Reject, "b.csv", 5, "5")
			contains(s.t, again.Reason, string(wrong.ID), "twice")
			s.ask(ledger.Undone, wrong.ID, undo)
			s.has("1", "2")
			s.passesOver(wrong.ID, undo, "undone already")
			s.ask(ledger.Processed, again.ID, upload.Request{})
			s.has("1", "2", "5")
		},
	})
}

// reloads does as the command does.
func (s *site) reloads(q upload.Request, ids ...ledger.ID) {
	s.t.Helper()
	r, _ := s.open()
	must(s.t, upload.Reload(s.t.Context(), r.Set.Flows[0], ids, q, func(id ledger.ID) bool {
		s.ask(ledger.Processed, id, q)
		return true
	}))
}

func TestMergesAfterARestore(t *testing.T) {
	s := feedSite(t, `delete_when: "op = 'D'"`)
	first := s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I", "2,1,b,I")
	second, third := s.merges(ledger.Processed, "2.csv", 2, "1,2,c,U", "2,2,,D"), s.merges(ledger.Processed, "3.csv", 3, "1,3,d,U", "3,3,,D")
	s.restoreTo(first)
	s.stories(map[string]func(*site){
		"they are reloaded": func(s *site) {
			s.refuses(second.ID, reload, "RESTORE", "--force")
			s.merges(ledger.Processed, "4.csv", 4, "1,4,e,U")
			s.reloads(insist, third.ID, second.ID, first.ID)
			s.hasRows("1,4,e")
		},
		"only one is reloaded": func(s *site) {
			s.reloads(insist, second.ID)
			s.hasRows("1,2,c")
			s.ask(ledger.Undone, second.ID, undo)
			s.hasRows("1,1,a", "2,1,b")
		},
		"one is undone and sent again": func(s *site) {
			s.ask(ledger.Undone, second.ID, undo)
			s.hasRows("1,1,a", "2,1,b")
			s.merges(ledger.Processed, "2.csv", 4, "1,2,c,U", "2,2,,D")
			s.hasRows("1,2,c")
		},
	})
}

func TestALostTrailIsDoubt(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("file_id: true"))
	a := s.loads(ledger.Processed, "a.csv", 1, "1", "2")
	s.loads(ledger.Processed, "b.csv", 2, "3")
	s.deltaRS(`t.delete("id = 2"); t.create_checkpoint()`)
	for _, key := range s.files("lake/_delta_log") {
		if strings.HasSuffix(key, "0.json") || strings.HasSuffix(key, "1.json") {
			must(t, os.Remove(s.root.URL("lake/_delta_log/"+key)))
		}
	}
	s.refuses(a.ID, reload, "no longer shows", "--force")
	s.ask(ledger.Processed, a.ID, insist)
	s.has("1", "2", "3")
}

func TestACorrectionIsHeldAgainstTheRowsThatAreLeft(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("resend: replace, file_id: true, max_shrink: 50%"))
	s.loads(ledger.Processed, "a.csv", 1, "1", "2", "3", "4")
	s.loads(ledger.Processed, "b.csv", 2, "9")
	s.deltaRS(`t.optimize.compact(); t.delete("id < 3")`)
	contains(t, s.loads(ledger.Reject, "a.csv", 3).Reason, "would remove 2 rows")
	s.loads(ledger.Processed, "a.csv", 4, "5")
	s.has("5", "9")
}

func TestAnUndoneFileStaysOutOfACopiedProject(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs cp")
	}
	for _, samePath := range []bool{false, true} {
		dir := t.TempDir()
		s := newSite(t, dir+"/first")
		s.flow(fromLanding, idTable("mode: append"))
		s.loads(ledger.Processed, "a.csv", 1, "1")
		s.ask(ledger.Undone, s.loads(ledger.Processed, "b.csv", 2, "2").ID, undo)
		must(t, exec.CommandContext(t.Context(), "cp", "-a", dir+"/first", dir+"/second").Run())
		if samePath {
			must(t, os.Rename(dir+"/first", dir+"/old"))
			must(t, os.Rename(dir+"/second", dir+"/first"))
		} else {
			s = newSite(t, dir+"/second")
			s.flow(fromLanding, idTable("mode: append"))
		}
		skipped := s.run(ledger.Duplicate, ledger.Skipped)[1]
		contains(t, skipped.Reason, "undone", "lakedrop replay "+string(skipped.ID))
		s.has("1")
		s.ask(ledger.Processed, skipped.ID, upload.Request{})
		s.has("1", "2")
	}
}
