package report

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func (s *site) page() string {
	s.t.Helper()
	var page strings.Builder
	noError(s.t, look().WritePage(s.t.Context(), &page, s.statuses(), nil))
	return page.String()
}

func startBrowser(t *testing.T) context.Context {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute),
	}
	for _, name := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, stopClock := context.WithTimeout(context.Background(), 10*time.Minute)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopProcess(); stopClock() })
	return ctx
}

func TestTheBrowserFindsAFileAndShowsItsRowAsText(t *testing.T) {
	browser := startBrowser(t)
	s := newSite(t, ordersConfig)
	const name, value = "March & <img src=x>.csv", "<script>document.title=1</script>"
	s.drop(name, "id,qty\n1,2\n2,"+value+"\n")
	noError(t, s.Run(t.Context()))
	for i := range 26 {
		s.drop(fmt.Sprintf("good-%d.csv", i), fmt.Sprintf("id,qty\n%d,1\n", i))
	}
	noError(t, s.Run(t.Context()))

	page := s.page()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(page)) // The browser would tell.
	}))
	defer server.Close()
	want := func(expression, want string) {
		t.Helper()
		if got, err := chromedp.Run(browser, chromedp.Evaluate[string]("String("+expression+")")); got != want || err != nil {
			t.Errorf("%s is %q (%v), want %q", expression, got, err, want)
		}
	}
	const shown = `[...document.querySelectorAll(".file")].filter(f => f.checkVisibility())`

	noError(t, chromedp.Do(browser, chromedp.EmulateViewport(360, 740), chromedp.Navigate(server.URL)))
	want(shown+`.length`, "25")
	noError(t, chromedp.Do(browser, chromedp.Focus(chromedp.CSS("#more")), chromedp.KeyEvent(kb.Enter)))
	want(shown+`.length`, "27")

	noError(t, chromedp.Do(browser, chromedp.SendKeys(chromedp.CSS("#search"), "march")))
	want(shown+`.map(f => f.querySelector(".name").innerText)`, name)
	want(`document.querySelector("code.value").checkVisibility()`, "false")
	noError(t, chromedp.Do(browser, chromedp.KeyEvent(kb.Tab+kb.Tab+kb.Enter)))
	want(`document.querySelector("code.value").checkVisibility()`, "true")
	want(`[...document.querySelector(".rejects tbody tr").cells].slice(0, 3).map(c => c.innerText)`, "3,qty,"+value)
	want(`[document.title, document.scripts.length, document.images.length]`, "lakedrop status: Action needed,1,0")
	want(`document.querySelector("#causes li span").innerText`, "qty is not a number")

	// The style is let through, and fits a phone. Any other script is not.
	want(`getComputedStyle(document.querySelector("main")).display`, "grid")
	want(`document.documentElement.scrollWidth <= innerWidth`, "true")
	want(`(document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = 1"})), window.ran)`, "undefined")
	if n := requests.Load(); n != 1 {
		t.Errorf("the page made %d requests", n)
	}
}

func TestThePageSaysWhereItIsCut(t *testing.T) {
	s := newSite(t, ordersConfig)
	s.drop("bad.csv", "id,qty\n"+strings.Repeat("1,"+strings.Repeat("x", 5000)+"\n", pageRows+3))
	noError(t, s.Run(t.Context()))
	page := s.page()
	if rows := strings.Count(page, `<code class="value">`); rows != pageRows || !strings.Contains(page, "Not shown: 3 rejected rows") {
		t.Errorf("%d rows are shown, or the rest are not mentioned", rows)
	}
	if !strings.Contains(page, "13 rows in 1 file") || strings.Contains(page, strings.Repeat("x", pageText+1)) || strings.Contains(page, `id="cut"`) {
		t.Error("the causes do not count all rows, a value is not clipped, or the list is said to be cut")
	}

	// The oldest file is a reject, and keeps its place.
	s.flow().Ledger = ledger.New(store.NewFolder(memory.New(), store.Location{}), "orders")
	for i := range pageGoodFiles + 8 {
		at, outcome := time.Now(), ledger.Processed
		if i == 0 {
			outcome = ledger.Reject
		}
		file := ledger.File{Object: store.Object{Key: fmt.Sprint(i, ".csv"), Modified: at}}
		_, _, err := s.flow().Ledger.CreateHistory(t.Context(), ledger.Entry{ID: file.ID(), Attempt: 1, Flow: "orders", Source: file.Key, Time: at, Outcome: outcome})
		noError(t, err)
	}
	page = s.page()
	if n := strings.Count(page, `class="file"`); n != pageGoodFiles+1 || !strings.Contains(page, ">0.csv<") || !strings.Contains(page, "leaves out 7 older files") {
		t.Errorf("%d files are shown, the reject is not, or the rest are not mentioned", n)
	}
}

func TestTheChartHasEveryFileInBoundedBars(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	days := []ledger.Day{{Date: "2026-02-28", Totals: ledger.Totals{Processed: 4100, Reject: 1}}, {Date: "2026-03-01", Totals: ledger.Totals{Partial: 2}}}
	for _, back := range []int{1, 29, 91, 92, 4000} {
		c := newChart(append(days, days...), now.AddDate(0, 0, -back), now)
		var files int64
		for _, b := range c.Bars {
			files += b.Files()
		}
		if files != 8206 || len(c.Bars) > mostBars || c.Top != 10_000 {
			t.Errorf("%d days back: %d files in %d bars up to %d", back, files, len(c.Bars), c.Top)
		}
	}
}
