package report

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

const feedsConfig = `
work: ROOT/work
defaults:
  source: {url: "ROOT/landing/{flow}"}
  table: {url: "ROOT/lake/{flow}", columns: [{name: id, type: long}, {name: day, type: date}]}
  archive: {url: "ROOT/archive/{flow}"}
flows:
`

// feeds is flows below one root in some store, and a browser for their page.
type feeds struct {
	*runner.Runner
	t       *testing.T
	browser context.Context
	url     string
	root    store.Folder
}

func (f *feeds) configure(flows string) { f.t.Helper(); f.configureWhole(feedsConfig + flows) }

func (f *feeds) configureWhole(text string) {
	f.t.Helper()
	cfg, err := config.Parse([]byte(strings.ReplaceAll(text, "ROOT", f.url)), f.t.TempDir())
	noError(f.t, err)
	f.Runner, err = runner.New(f.t.Context(), cfg, flow.Options{Openers: store.Openers{store.Disk: disk.Open, store.S3: s3.Open}})
	noError(f.t, err)
	f.root, err = f.Set.Folder(f.t.Context(), f.url)
	noError(f.t, err)
}

func (f *feeds) put(key, content string) {
	f.t.Helper()
	noError(f.t, f.root.Put(f.t.Context(), key, []byte(content), store.Condition{}))
}

func (f *feeds) run() { f.t.Helper(); noError(f.t, f.Run(f.t.Context())) }

func (f *feeds) keys(dir string) (keys []string) {
	for object, err := range f.root.Sub(dir).List(f.t.Context(), store.ListOptions{Recursive: true}) {
		noError(f.t, err)
		keys = append(keys, dir+"/"+object.Key)
	}
	return keys
}

// open shows the page as it would be so much later.
func (f *feeds) open(later time.Duration) {
	f.t.Helper()
	var page strings.Builder
	l := look()
	l.Since, l.Now = l.Since.Add(later), l.Now.Add(later)
	statuses, unread := l.Statuses(f.t.Context(), f.Set.Flows)
	noError(f.t, l.WritePage(f.t.Context(), &page, statuses, unread))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// As for a page on disk, Back then loads it anew.
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write([]byte(page.String())) // The browser would tell.
	}))
	f.t.Cleanup(server.Close)
	noError(f.t, chromedp.Do(f.browser, chromedp.EmulateViewport(360, 740), chromedp.Navigate(server.URL)))
	f.is(`document.documentElement.scrollWidth <= innerWidth`, "true")
}

func (f *feeds) eval(expression string) (string, error) {
	return chromedp.Run(f.browser, chromedp.Evaluate[string]("String("+expression+")"))
}

// is waits for the value, since the page may still be loading.
func (f *feeds) is(expression, want string) {
	f.t.Helper()
	got, err := f.eval(expression)
	for deadline := time.Now().Add(20 * time.Second); (got != want || err != nil) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		got, err = f.eval(expression)
	}
	if got != want || err != nil {
		f.t.Fatalf("%s is %q (%v), want %q", expression, got, err, want)
	}
}

// reads checks the text of all that a selector finds. A part that starts with ! must be missing.
func (f *feeds) reads(selector string, parts ...string) {
	f.t.Helper()
	got, err := f.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("\n")`, selector))
	noError(f.t, err)
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			f.t.Errorf("%s: want %q in\n%s", selector, part, got)
		}
	}
}

const shownNames = `[...document.querySelectorAll(".file")].filter(f => f.checkVisibility()).map(f => f.querySelector(".name").innerText).sort()`

func (f *feeds) finds(words, names string) {
	f.t.Helper()
	f.is(`document.getElementById("search").value = ""`, "")
	noError(f.t, chromedp.Do(f.browser, chromedp.SendKeys(chromedp.CSS("#search"), words)))
	f.is(shownNames, names)
}

func row(name string) string { return fmt.Sprintf(`.file[data-text^=%q]`, name+" ") }

func TestThePageInABrowser(t *testing.T) {
	browser := startBrowser(t)
	for name, root := range map[string]func(*testing.T) string{
		"disk":  func(t *testing.T) string { return filepath.ToSlash(t.TempDir()) },
		"minio": func(t *testing.T) string { return testenv.MinIO(t).URL("sites") },
	} {
		t.Run(name, func(t *testing.T) {
			root := root(t)
			for name, story := range map[string]func(*feeds){
				"top": theTopSaysWhoHasToAct, "causes": causesAndAdvice, "search": searchAndBack, "damage": damageIsSaid,
				"states": eachFileHasOneState, "waiting": anOldFileThatWaits,
			} {
				t.Run(name, func(t *testing.T) { story(&feeds{t: t, browser: browser, url: root + "/site-" + name}) })
			}
		})
	}
}

func theTopSaysWhoHasToAct(f *feeds) {
	f.configure("  orders: {expect: {every: 2h}, source: {filter: '.*\\.csv'}}")
	f.put("landing/orders/a.csv", "id,day\n1,2026-01-31\n")
	f.run()
	f.open(0)
	f.reads("#verdict.processed", "Nobody has to act")
	f.open(3 * time.Hour)
	f.reads("#verdict.reject", "Action needed", "late since")

	f.put("landing/orders/ORDERS.CSV", "id\n1\n")
	f.put("landing/orders/b.csv.part", "id\n1")
	f.open(90 * time.Minute)
	f.reads("#verdict.partial", "2 files left out")
	f.reads("#flow-orders", "ORDERS.CSV", "source.filter", "b.csv.part", "unfinished", "!up to date")

	f.put("landing/orders/c.csv", "id,day\n2,03/04/2026\n")
	f.run()
	f.open(0)
	f.reads("#verdict.reject", "Action needed", "1 open reject")
	f.reads("#flow-orders h3 .tag.reject", "1 open reject")
	// It stays in sight when the period has moved on.
	f.open(60 * day)
	f.reads(row("c.csv")+"[data-open]", "date_order")

	f.configure("  orders: {format: {date_order: dmy}}")
	survey, err := f.Set.Flows[0].Survey(f.t.Context(), time.Now())
	noError(f.t, err)
	_, _, err = f.Ask(f.t.Context(), f.Set.Flows[0], survey.Open[0].ID, upload.Request{})
	noError(f.t, err)
	f.open(0)
	f.is(`[...document.querySelectorAll(".figures dd")].map(e => e.innerText)`, "0,0,0,1,2,2")
	f.reads("#flow-orders", "2 processed", "!reject")
	f.is(`document.querySelectorAll(".chart rect.reject, .tag.reject").length`, "0")

	// A bucket has no folders that could be missing.
	missing := filepath.ToSlash(filepath.Join(f.t.TempDir(), "nowhere"))
	if strings.HasPrefix(f.url, "s3:") {
		missing = "s3://nowhere/in"
	}
	f.configure("  orders: {source: {url: '" + missing + "'}}")
	f.open(0)
	f.reads("#verdict.reject", "Action needed", "source not read")
}

func causesAndAdvice(f *feeds) {
	f.configure("  orders:")
	for i := range 12 {
		f.put(fmt.Sprintf("landing/orders/latin-%d.csv", i), "id,day\n"+strings.Repeat("1,\n", i)+"caf\xe9,\n")
	}
	f.put("landing/orders/empty.csv", "")
	f.put("landing/orders/values.csv", "id,day\n1,\n"+strings.Repeat("x,\n", 50))
	f.put("landing/orders/resent.csv", "id,day\n7,\n8,\n\"")
	f.run()
	f.put("landing/orders/resent.csv", "id,day\n7,\n8,\n9,\n")
	f.run()
	const causes = `[...document.querySelectorAll("#causes li")].map(e => e.firstChild.innerText.slice(0, 17) + ": " + e.children[1].innerText)`
	const wantCauses = "a line has bytes : 12 whole files,the file is empty: 1 whole file,id is not a numbe: 50 rows in 1 file"
	f.open(0)
	f.reads("#verdict", "14 open rejects")
	f.is(causes, wantCauses)
	f.reads(row("latin-3.csv")+" .advice", "windows-1252", "lakedrop replay 2", "-c feeds.yaml")
	f.reads(row("empty.csv")+" .advice", "The fault is in the file", "!replay")
	f.reads(row("values.csv")+" .advice", "under the same name", "--csv -c feeds.yaml", "If the values are right", "lakedrop alter orders --type id=string -c feeds.yaml")
	f.reads(row("resent.csv")+" .advice", "has taken its place", "!replay")

	for _, key := range f.keys("archive") {
		noError(f.t, f.root.Delete(f.t.Context(), key, ""))
	}
	f.open(0)
	f.is(causes, wantCauses)
	f.reads(row("values.csv"), "no longer stored", "!--csv")
	f.reads(row("latin-3.csv")+" .advice", "no longer kept", "!replay")

	f.put("landing/orders/quote.csv", "id,day\n1,\"12 wide\n")
	f.run()
	f.open(0)
	f.reads(row("quote.csv"), "never closed", "change the setting", "lakedrop replay 2")
}

func searchAndBack(f *feeds) {
	f.configure("  orders: {accept: [new_columns]}\n  stuck:")
	for _, region := range []string{"eu", "us", "asia"} {
		f.put("landing/orders/"+region+"/orders.csv", "id,day,note\n1,,"+region+"\n")
	}
	f.put("landing/orders/mixed.csv", "id,day\n1,\n"+strings.Repeat("x,\n", 15)+"2,2026-02-30\n")
	f.run()
	f.put("landing/orders/new.csv", "id\n1\n")
	stuck := f.Set.Flow("stuck")
	source := f.root.Sub("landing/stuck")
	for i := range 25 {
		name := fmt.Sprintf("part %d.csv", i)
		f.put("landing/stuck/"+name, "id\n1\n")
		object, err := source.Stat(f.t.Context(), name)
		noError(f.t, err)
		file := ledger.File{Folder: source.URL(""), Object: object}
		_ = stuck.Fail(f.t.Context(), "upload", file.ID(), file.URL(), errors.New("read "+file.URL()+": permission denied")) // It returns that error.
	}
	f.open(0)
	f.is(`document.querySelectorAll("#flow-stuck .problem").length`, "1")
	f.reads("#flow-stuck .problem", "25 files are blocked at upload", "lakedrop run -c feeds.yaml")

	f.finds("orders.csv", "asia/orders.csv,eu/orders.csv,us/orders.csv")
	f.finds("new.csv", "new.csv")
	f.finds("denied 24.csv", "part 24.csv")
	f.finds("calendar", "mixed.csv")
	f.finds("note eu/", "eu/orders.csv")
	f.finds("site-search", "")
	f.finds("landing", "")

	f.is(`document.querySelector("[data-show=open]").click()`, "undefined")
	f.is(shownNames, "mixed.csv")
	f.is(`(window.left = true, location.href = "/elsewhere", 0)`, "0")
	f.is(`[location.pathname, document.readyState, window.left]`, "/elsewhere,complete,")
	f.is(`history.back()`, "undefined")
	f.is(`[location.pathname, document.getElementById("outcome").value, `+shownNames+`]`, "/,open,mixed.csv")
}

func damageIsSaid(f *feeds) {
	f.configure("  orders:\n  other:")
	f.put("landing/orders/a.csv", "id,day\n1,\n")
	f.put("landing/orders/b.csv", "id,day\n2,\n")
	f.put("landing/other/.keep", "")
	f.run()
	damaged := f.keys("work/v1/history")[0]
	f.put(damaged, "{")
	f.open(0)
	f.reads("#verdict.reject", "1 damaged line of history")
	f.reads("#flow-orders", damaged)
	f.is(`document.querySelectorAll(".file[data-outcome=processed]").length`, "1")

	// The remedy that the page gives works.
	for _, key := range []string{strings.Replace(damaged, "/history/", "/records/", 1), damaged} {
		noError(f.t, f.root.Delete(f.t.Context(), key, ""))
	}
	f.run()
	f.open(0)
	f.reads("#verdict", "Nobody has to act")

	f.put("work/v1/failures/other/flow.json", "{")
	f.open(0)
	f.reads("#verdict.reject", "not every flow could be read", "flow other")
}
