package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	shownID      = regexp.MustCompile(`\d{8}-[0-9a-f]{20}`)
	// varying is what differs from run to run: an id, a date or time, a size, and the temporary folder.
	varying = regexp.MustCompile(shownID.String() + `|\d{4}-\d\d-\d\dT[\d:.]+Z|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|/\d{4}-\d\d-\d\d/|\b[\d.]+ [kM]?B\b|\S*lakedrop-demo-\d+`)
)

// TestTheManualsExamples runs each page's console blocks in order, in one empty folder that the
// page calls /home/you. Below "$ command" stands what it prints, where … is any text and a line of
// … alone any lines; with nothing below, it must only exit 0 or 3. "$ cat FILE" of a file that is
// not there writes it. An id that the page has shown stands for the one that was printed there.
func TestTheManualsExamples(t *testing.T) {
	recipes, err := filepath.Glob("../../docs/recipes/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range append(recipes, commandsPage, "../../docs/README.md", "../../README.md") {
		t.Run(strings.TrimPrefix(page, "../../"), func(t *testing.T) {
			home, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			blocks := consoleBlock.FindAllStringSubmatch(fileText(t, page), -1)
			if len(blocks) == 0 {
				t.Fatal("the page has no console block")
			}
			c := &console{t: t, shell: testenv.Tool(t, "sh"), home: home, dir: home, real: map[string]string{}}
			for _, block := range blocks {
				for _, step := range strings.Split("\n"+strings.TrimSuffix(block[1], "\n"), "\n$ ")[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					c.step(command, strings.TrimRight(shown, "\n"))
				}
			}
		})
	}
}

type console struct {
	t                *testing.T
	shell, home, dir string
	status           int
	// real holds what was printed in place of each varying text of the page.
	real map[string]string
}

func (c *console) step(command, shown string) {
	command = varying.ReplaceAllStringFunc(command, func(text string) string {
		if printed, seen := c.real[text]; seen {
			return printed
		}
		return text
	})
	if dir, isCd := strings.CutPrefix(command, "cd "); isCd {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.dir, dir)
		}
		c.dir = dir
		return
	}
	if name, isCat := strings.CutPrefix(command, "cat "); isCat && !strings.ContainsAny(name, "* ") {
		if _, err := os.Stat(filepath.Join(c.dir, name)); err != nil {
			putFile(c.t, filepath.Join(c.dir, name), shown+"\n")
		}
	}
	printed := c.run(strings.Replace(command, "go run ./local/lakedrop", "lakedrop", 1))
	if shown == "" {
		if c.status != exitDone && c.status != exitRejected {
			c.t.Fatalf("$ %s\nexits %d:\n%s", command, c.status, printed)
		}
		return
	}
	match := patternOf(shown).FindStringSubmatch(printed)
	if match == nil {
		c.t.Fatalf("$ %s\nprints\n%s\nbut the page shows\n%s", command, printed, shown)
	}
	for i, text := range varying.FindAllString(shown, -1) {
		c.real[text] = match[i+1]
	}
}

func (c *console) run(command string) string {
	cmd := exec.Command(c.shell, "-c", fmt.Sprintf("(exit %d); %s", c.status, command))
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "LAKEDROP_CONFIG=", "TMPDIR="+c.t.TempDir())
	printed, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		c.t.Fatal(err)
	}
	c.status = cmd.ProcessState.ExitCode()
	return strings.ReplaceAll(string(printed), c.home, "/home/you")
}

func patternOf(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.SplitSeq(shown, "\n") {
		if strings.TrimSpace(line) == "…" {
			pattern.WriteString(`(?:.*\n)*?`)
			continue
		}
		for i, fixed := range varying.Split(line, -1) {
			if i > 0 {
				pattern.WriteString("(" + varying.String() + ")")
			}
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(fixed), "…", ".*"))
		}
		pattern.WriteString(`\n`)
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`)
}
