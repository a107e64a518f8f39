package e2e

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// onStoredProjects runs a test on a copy of each project in testdata/disk, which a released command wrote.
// Flow f has loaded a.csv (11, 12, 13) and b.csv.gz (21), rejected a c.csv, and loaded the next (31).
// Flow kept has no archive, and has loaded in/a.csv (1).
func onStoredProjects(t *testing.T, test func(s *site)) {
	files, err := filepath.Glob("testdata/disk/*.zip")
	if must(t, err); len(files) == 0 {
		t.Fatal("no fixture")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			packed, err := zip.OpenReader(file)
			must(t, err)
			defer packed.Close()
			s := diskSite(t)
			must(t, os.CopyFS(s.root.URL(""), packed))
			must(t, os.Mkdir(s.root.URL("landing"), 0o777))
			s.flow(fromLanding, toArchive, idTable(""))
			test(s)
		})
	}
}

func TestWhatAReleaseLoadedStaysKnown(t *testing.T) {
	onStoredProjects(t, func(s *site) {
		s.hasOpen()
		s.loads(ledger.Duplicate, "a.csv", 3, "11", "12", "13")
		archived, err := filepath.Glob(s.root.URL("archive") + "/processed/*/b.*")
		must(s.t, err)
		sameBytes, err := os.ReadFile(archived[0])
		must(s.t, err)
		s.sendText("b.csv.gz", 3, string(sameBytes))
		s.run(ledger.Duplicate)
		// A release knew only the packed bytes, so here it is the rows that tell.
		s.sendPacked("b.csv.gz", 4, "id\n21\n")
		repacked := s.run(ledger.Reject)[0]
		copied := s.asked(question.Duplicates, "copy.csv", 5, "11", "12", "13")
		s.loads(ledger.Processed, "c.csv", 6, "32")
		s.ask(ledger.Processed, s.asked(question.Resend, "a.csv", 7, "11", "12", "14").ID, replacing)
		s.has("11", "12", "14", "21", "31", "32")
		s.hasOpen(repacked, copied)

		s.configure("flows: {kept: {source: {url: @/in}, table: {url: @/kept}}}")
		s.run(ledger.Duplicate)
	})
}

func TestWhatAReleaseLoadedCanBeUndone(t *testing.T) {
	onStoredProjects(t, func(s *site) {
		r, _ := s.open()
		ids := map[string]ledger.ID{}
		for e, err := range ledger.Entries(s.t.Context(), []*ledger.Ledger{r.Set.Flow("f").Ledger}, ledger.Query{}) {
			must(s.t, err)
			ids[filepath.Base(e.Source)] = e.ID
		}
		s.ask(ledger.Undone, ids["a.csv"], undo)
		s.joinFiles()
		s.ask(ledger.Undone, ids["b.csv.gz"], undo)
		s.enginesRead("id", "31")
	})
}
