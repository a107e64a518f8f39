package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// plainFlow is what the stories about flows that set nothing share: the side flow's folders, and a
// table that is followed through its log with a JSON decoder and a Parquet reader that are not lakedrop's.
type plainFlow struct {
	*world
	archives   bool
	table      string
	logVersion int64
	live       map[string][]row
	sent       []*plainFile
	// afterCommit holds the table against what the senders meant. sawLine does the same for history.
	afterCommit func(rows []row)
	sawLine     func(*plainFile, ledger.Entry)
}

type plainFile struct {
	id            ledger.ID
	name, version string
	withdrawn     bool
	// early says that it is a manifest whose parts have not all been sent yet.
	early bool
	// lines are those of its history that say something about its rows.
	lines []ledger.Entry
}

func (f *plainFile) last() (e ledger.Entry) {
	if len(f.lines) > 0 {
		e = f.lines[len(f.lines)-1]
	}
	return e
}

func newPlainFlow(w *world) *plainFlow {
	p := &plainFlow{world: w, archives: w.chance(0.7), table: feedTable, logVersion: -1, live: map[string][]row{}}
	w.weather, w.faultFor = w.randomWeather(), w.randomFault
	w.onWrite = func(key string) {
		switch {
		case strings.HasPrefix(key, feedLog) && strings.HasSuffix(key, ".json"):
			p.sawEntry(key)
		case areaOf(key) == "history":
			p.sawHistory(unwrap[ledger.Entry](w.get(key)))
		}
	}
	return p
}

// configure gives the flow a source, a table with these keys, and in most runs an archive.
func (p *plainFlow) configure(tableKeys string) {
	p.configureAll("", fmt.Sprintf("table: {url: %q%s}", p.settings.location(feedTable), tableKeys))
}

// configureAll takes more keys for the source, and those that say where the rows go.
func (p *plainFlow) configureAll(sourceKeys, target string) {
	at, archive := p.settings.location, ""
	if p.archives {
		archive = fmt.Sprintf("archive: {url: %q}, ", at(sideDir+"archive"))
	}
	text := fmt.Sprintf("{work: %q, flows: {%s: {source: {url: %q%s}, %s%s}}}", at(workDir), sideFlow, at(feedSource), sourceKeys, archive, target)
	// The text tells one process's settings from another's.
	p.settings = settings{kind: "plain", name: text}
	configs[p.settings] = must(config.Parse([]byte(text), "."))
	p.note("configure", "", text)
}

func (p *plainFlow) takeAway(name string) {
	for _, f := range p.sent {
		f.withdrawn = f.withdrawn || f.name == name && f.version == p.version(feedSource+name)
	}
}

func (p *plainFlow) drop(what, name string, data []byte, detail any) *plainFile {
	key := feedSource + name
	p.takeAway(name)
	p.put(key, data)
	file := ledger.File{Folder: p.settings.location(feedSource).String(), Object: must(p.store.Stat(context.Background(), key))}
	file.Key = name
	f := &plainFile{id: file.ID(), name: name, version: file.Version}
	p.sent = append(p.sent, f)
	p.note(what, key, fmt.Sprint(f.id, " ", detail))
	p.raise(event.Created, key)
	return f
}

func (p *plainFlow) rows() []row {
	return sorted(slices.Concat(slices.Collect(maps.Values(p.live))...))
}

func (p *plainFlow) sawEntry(key string) {
	if p.logVersion++; logVersion(key) != p.logVersion {
		p.violate("%s was written after version %d", key, p.logVersion-1)
	}
	for text := range bytes.Lines(p.get(key)) {
		var a action
		check(json.Unmarshal(text, &a))
		switch {
		case a.Remove != nil:
			delete(p.live, a.Remove.Path)
		case a.Add != nil:
			rows, err := decodeRows(p.get(p.table + a.Add.Path))
			if err != nil {
				p.violate("version %d adds %s, which cannot be read: %v", p.logVersion, a.Add.Path, err)
			}
			p.live[a.Add.Path] = rows
		}
	}
	if p.afterCommit != nil {
		p.afterCommit(p.rows())
	}
}

func (p *plainFlow) sawHistory(line ledger.Entry) {
	f := find(p.sent, func(f *plainFile) bool { return f.id == line.ID })
	p.trace = append(p.trace, traceLine{step: p.step, what: "HISTORY", key: fmt.Sprint(line.Key()), result: fmt.Sprint(line.Action, " ", line.Outcome, ": ", line.Reason)})
	if line.Void() {
		return
	}
	if line.Question != nil {
		p.seen["asked "+string(line.Question.Key)]++
	}
	p.seen["plain "+string(line.Outcome)]++
	p.sawLine(f, line)
	f.lines = append(f.lines, line)
}

func (p *plainFlow) request(f *plainFile, request upload.Request) {
	p.start(fmt.Sprintf("%+v", request), string(f.id), func(ctx context.Context, set *flow.Set) error {
		_, err := upload.Ask(ctx, set.Flow(sideFlow), f.id, request)
		return err
	})
	p.tick()
}

// kept reports whether a file's bytes can still be replayed.
func (p *plainFlow) kept(f *plainFile) bool {
	return !f.withdrawn || slices.ContainsFunc(slices.Concat(p.keys(sideDir+"archive/"), p.keys(workDir+"v1/kept/")), func(key string) bool {
		return strings.Contains(key, string(f.id)) && !strings.HasSuffix(key, ".jsonl") && areaOf(key) != "drafts"
	})
}

// offers reports whether a question has an answer with that setting.
func offers(q *question.Question, key, value string) bool {
	return slices.ContainsFunc(q.Answers, func(a question.Answer) bool {
		return slices.Contains(a.Settings, question.Setting{Key: key, Value: value})
	})
}

// play lets the story's own actors act among the usual ones. Then the faults stop, the timer finishes
// the work, and the operator settles the rejects that status shows as open, oldest first.
func (p *plainFlow) play(settle func(*plainFile), own ...*actor) {
	always := func() bool { return true }
	p.playLongStory(append(own,
		&actor{200, -1, func() bool { return len(p.pending) > 0 }, p.serveSomeCall},
		&actor{pick(p.world, 5, 20, 100), -1, func() bool { return len(p.queue) > 0 && len(p.running) < mostAtOnce }, p.deliverSomeEvent},
		&actor{4, -1, func() bool { return len(p.late) > 0 }, p.landLateWrite},
		&actor{1, pick(p.world, 0, 4), always, p.fireTimer},
		&actor{1, pick(p.world, 0, 2), always, p.letTimePass},
	))
	for round := 0; ; round++ {
		p.recoverByTimer()
		open := p.openRejects()
		if len(open) == 0 {
			break
		}
		if round > 2*len(p.sent) {
			p.violate("the operator cannot settle %s (last error: %v)", open[0].id, p.lastError)
			return
		}
		settle(open[0])
	}
	for _, key := range p.keys(workDir) {
		if slices.Contains([]string{"listed", "staged", "settled"}, areaOf(key)) {
			p.violate("%s is left over (last error: %v)", key, p.lastError)
		}
	}
	for _, f := range p.sent {
		if len(f.lines) == 0 && !f.withdrawn && !f.early {
			p.violate("%s never got its outcome (last error: %v)", f.id, p.lastError)
		}
	}
}

func (p *plainFlow) openRejects() (open []*plainFile) {
	var survey *ledger.Survey
	p.start("status", "", func(ctx context.Context, set *flow.Set) (err error) {
		survey, err = set.Flow(sideFlow).Survey(ctx, time.Now())
		return err
	})
	p.finishRunning()
	for _, f := range p.sent {
		if slices.ContainsFunc(cmp.Or(survey, &ledger.Survey{}).Open, func(key ledger.Key) bool { return key.ID == f.id }) {
			open = append(open, f)
		}
	}
	return open
}

func csvOf(rows []row) []byte {
	text := "id,qty,region\n"
	for _, r := range rows {
		text += fmt.Sprintf("%d,%d,%s\n", r.id, r.qty, r.region)
	}
	return []byte(text)
}

// newValue is one that no row has had, and too large to be taken for a row's number.
func (w *world) newValue() int64 {
	w.lastRowID++
	return 1000 + w.lastRowID
}
