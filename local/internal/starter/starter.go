// Package starter gives a newcomer something that runs: a configuration made from a sample file, or the demo.
package starter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Refusal says why what was asked for cannot be made, and what to do instead.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Request asks for a configuration.
type Request struct {
	// Config is the path to write.
	Config string
	Sample convert.File
	// Flow may be empty, and is then taken from the sample's name.
	Flow string
	// Format has the settings that the user has given, and Decided the questions that those answer or accept.
	Format  config.Format
	Decided question.Decided
	// Keys are for a change feed, and may be empty.
	Keys []string
	// namedAfter stands for the sample's name in that of the flow.
	namedAfter string
}

// Start says what has been set up.
type Start struct {
	Config  string `json:"config"`
	Flow    string `json:"flow"`
	Source  string `json:"source"`
	Table   string `json:"table"`
	Columns int    `json:"columns"`
	// Added says that the configuration was there before.
	Added bool `json:"added"`
	// Copied is false if the sample was in the source already.
	Copied bool `json:"copied"`
	// Questions name the settings that are left to fill in.
	Questions []string `json:"questions"`
	Warnings  []string `json:"warnings"`
}

// Write writes the configuration, or adds a flow to it, and sees to it that the sample is in its source. It overwrites
// nothing: a file in the way is fs.ErrExist.
func Write(ctx context.Context, r Request) (Start, error) {
	dir, err := filepath.Abs(filepath.Dir(r.Config))
	if err != nil {
		return Start{}, err
	}
	// Its copy would be taken for whole.
	if writing, err := r.Sample.Folder.Writing(ctx, r.Sample.Object); err != nil {
		return Start{}, err
	} else if writing == store.Open {
		return Start{}, Refusal(r.Sample.Object.Key + " may not be whole, since a process still has it open for writing: run init again once it is closed")
	}
	r = withFeed(ctx, r)
	there, err := readExisting(r)
	if err != nil {
		return Start{}, err
	}
	p, err := choosePlaces(ctx, dir, r)
	if err != nil {
		return Start{}, err
	}
	found, err := survey(ctx, r)
	if err != nil {
		return Start{}, err
	}
	found.findKeysFrom(dir)
	text := render(p, found, !found.undeclared)
	cfg, err := config.Parse(withSomeKey(text), dir)
	if err != nil || !found.undeclared && !found.declaredIn(cfg.Flows[p.flow].Table) {
		found.warnings = append(found.warnings, "the sample's columns cannot be spelled in a configuration, so the first file will decide them")
		text = render(p, found, false)
		if cfg, err = config.Parse(withSomeKey(text), dir); err != nil {
			return Start{}, err
		}
	}
	f := cfg.Flows[p.flow]
	start := Start{
		Config: r.Config, Flow: f.Name, Source: f.Source.URL, Table: f.Table.URL, Columns: len(found.columns),
		Copied: !p.holdsSample, Questions: append([]string{}, found.questions...), Warnings: append([]string{}, found.warnings...),
	}

	undo := func() error { return os.Remove(r.Config) }
	if there == nil {
		err = create(r.Config, bytes.NewReader(text), 0o666)
	} else {
		undo, err = there.add(f, text, &start)
	}
	if err != nil {
		return Start{}, err
	}
	if err := land(ctx, r.Sample, f.Source, p); err != nil {
		return Start{}, errors.Join(err, undo())
	}
	return start, nil
}

// land copies the sample's bytes. A link would let an edit of the sample reach the archive.
func land(ctx context.Context, sample convert.File, source *config.Source, p places) error {
	if p.present {
		return nil
	}
	body, err := sample.Folder.Read(ctx, sample.Object.Key, store.ReadOptions{Version: sample.Object.Version})
	if err != nil {
		return err
	}
	defer body.Close()
	bits := fs.FileMode(0o666)
	if info, err := os.Stat(sample.Folder.URL(sample.Object.Key)); err == nil && runtime.GOOS != "windows" {
		bits &= info.Mode().Perm() | 0o400
	}
	path := filepath.Join(source.URL, p.landedName)
	if err := create(path, body, bits); err != nil {
		return err
	}
	return backdate(path, finishedFor)
}

// finishedFor is more than an unset min_age.
const finishedFor = 2 * time.Minute

// backdate spares a file that is known to be whole the wait on a system that cannot tell.
func backdate(path string, age time.Duration) error {
	return os.Chtimes(path, time.Time{}, time.Now().Add(-age))
}

func create(path string, content io.Reader, bits fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, bits)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
