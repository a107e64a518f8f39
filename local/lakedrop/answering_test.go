package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// desk is an operator with one flow, who does to the letter what the commands print.
type desk struct {
	*testing.T
	flow map[string]any
	// clock is the modification time of the last file.
	clock time.Time
}

// newDesk starts a flow from in to lake, with more keys in YAML.
func newDesk(t *testing.T, keys string) *desk {
	t.Chdir(t.TempDir())
	d := &desk{T: t, flow: map[string]any{}, clock: time.Now().AddDate(-2, 0, 0)}
	d.set("{source: {url: in}, table: {url: lake}}")
	d.set(keys)
	return d
}

const archived = "archive: {url: done}"

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// set merges lines into the flow.
func (d *desk) set(lines string) {
	d.Helper()
	var keys map[string]any
	d.must(yaml.Unmarshal([]byte(lines), &keys))
	for key, value := range keys {
		section, isSection := d.flow[key].(map[string]any)
		if !isSection {
			d.flow[key] = value
			continue
		}
		for name, setting := range value.(map[string]any) {
			section[name] = setting
		}
	}
	text, err := yaml.Marshal(map[string]any{"flows": map[string]any{"f": d.flow}})
	d.must(err)
	putFile(d.T, "lakedrop.yaml", string(text))
}

// write makes a file that is a day newer than the last.
func (d *desk) write(path, content string) {
	d.clock = d.clock.AddDate(0, 0, 1)
	// A new inode, as a sender's file has.
	putFile(d.T, path+".part", content)
	d.must(os.Chtimes(path+".part", d.clock, d.clock))
	d.must(os.Rename(path+".part", path))
}

// command returns the files that a command has ended, by name.
func (d *desk) command(args ...string) []ledger.Entry {
	d.Helper()
	var out, notes strings.Builder
	d.Setenv("LAKEDROP_CONFIG", "")
	if code := execute(d.Context(), append(args, "--json"), &out, &notes); code != exitDone && code != exitRejected {
		d.Fatalf("lakedrop %q: exit code %d\n%s%s", args, code, &out, &notes)
	}
	return slices.SortedFunc(slices.Values(entriesIn(d.T, out.String())), func(a, b ledger.Entry) int { return strings.Compare(a.Source, b.Source) })
}

// drop sends a file, which has to end with that outcome.
func (d *desk) drop(name, content string, want ledger.Outcome) ledger.Entry {
	d.Helper()
	d.write(filepath.Join("in", name), content)
	entries := d.command("run")
	if len(entries) != 1 || entries[0].Outcome != want {
		d.Fatalf("%s is not %s: %+v", name, want, entries)
	}
	return entries[0]
}

// asked sends a file, which check and run have to ask a question, with the table unchanged.
func (d *desk) asked(name, content string, key question.Key) ledger.Entry {
	d.Helper()
	before := d.rows()
	d.write(filepath.Join("in", name), content)
	d.wantAsked(d.command("check", filepath.Join("in", name))[0], key)
	e := d.command("run")[0]
	d.wantAsked(e, key)
	d.wantRows(before...)
	return e
}

func (d *desk) wantAsked(e ledger.Entry, key question.Key) {
	d.Helper()
	if e.Outcome != ledger.Reject || e.Question == nil || e.Question.Key != key || e.Reason != e.Question.Error() {
		d.Fatalf("%s is not asked for %s: %+v", e.Source, key, e)
	}
}

// follow takes the steps that rejects prints for the answer which starts with those words.
func (d *desk) follow(e ledger.Entry, answer string, flags ...string) (ended []ledger.Entry) {
	d.Helper()
	printed, _ := runHere(d.T, exitDone, append([]string{"rejects", string(e.ID)}, flags...)...)
	_, steps, found := strings.Cut(printed, "\n  If "+answer)
	if !found {
		d.Fatalf("no answer starts with %q:\n%s", answer, printed)
	}
	steps, _, _ = strings.Cut(steps, "\n  If ")
	steps, _, _ = strings.Cut(steps, "\n\n")
	settings := ""
	for line := range strings.Lines(steps) {
		if command, isCommand := strings.CutPrefix(line, "      lakedrop "); isCommand {
			if settings != "" {
				d.set(settings)
			}
			ended = append(ended, d.command(strings.Fields(strings.ReplaceAll(command, "'", ""))...)...)
		} else if setting, isSetting := strings.CutPrefix(line, "      "); isSetting {
			settings += setting
		}
	}
	return ended
}

// rows returns the table's rows in order, without the values that say where they came from.
func (d *desk) rows() (rows []string) {
	d.Helper()
	folder, err := store.NewResolver(openers(), nil).Folder(d.Context(), d.flow["table"].(map[string]any)["url"].(string))
	d.must(err)
	s, err := delta.Open(folder).Snapshot(d.Context())
	if s == nil {
		return nil
	}
	d.must(err)
	layout, err := s.Layout()
	d.must(err)
	for file, err := range s.Files(d.Context()) {
		if d.must(err); file.Removed {
			continue
		}
		cells, err := convert.Preview(d.Context(), folder, layout, file.DataFile, int(file.Rows))
		d.must(err)
		for _, row := range cells {
			var texts []string
			for i, cell := range row {
				if cell != nil && !convert.IsLineage(layout.Fields[i].Name) {
					texts = append(texts, *cell)
				}
			}
			rows = append(rows, strings.Join(texts, ","))
		}
	}
	slices.Sort(rows)
	return rows
}

func (d *desk) wantRows(want ...string) {
	d.Helper()
	if got := d.rows(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		d.Fatalf("the table has %q, want %q", got, want)
	}
}

func (d *desk) wantOpen(n int) {
	d.Helper()
	out, _ := runHere(d.T, exitDone, "status", "--json")
	if !strings.Contains(out, fmt.Sprintf(`"open_rejects":%d,`, n)) {
		d.Fatalf("want %d open rejects: %s", n, out)
	}
}

// numbered gives rows such as "100,x" for n ids from first on.
func numbered(first, n int, rest string) (rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprint(first+i, ",", rest))
	}
	return rows
}

func csvText(header string, rows ...string) string {
	return strings.Join(append([]string{header}, rows...), "\n") + "\n"
}
