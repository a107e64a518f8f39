package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"
)

// site is a fresh folder with a lakedrop.yaml, whose one flow is named bench, and a landing folder.
type site struct {
	*bench
	dir string
	env []string
}

// tableFlow spells a configuration that loads and archives, with all its folders below root.
func tableFlow(root string, s shape) string {
	config := fmt.Sprintf("work: %[1]s/work\nflows:\n  bench:\n    source: {url: %[1]s/landing}\n    archive: {url: %[1]s/archive}\n"+
		"    table:\n      url: %[1]s/table\n      partition_by: [%[2]s]\n      columns:\n", root, s.partitionBy)
	for _, c := range s.columns {
		var more string
		if s.shaped && c.Name == "country" {
			more = shapedCountry
		}
		if !s.inferred {
			config += fmt.Sprintf("        - {name: %s, type: %q%s}\n", c.Name, c.Type, more)
		}
	}
	if s.shaped {
		config += shapedColumns
	}
	if s.fileID {
		config += "      file_id: true\n"
	}
	return config + "    format: {" + s.settings() + "}\n"
}

// copyFlow spells a configuration that copies the landing folder's files.
func copyFlow(to string) string {
	return fmt.Sprintf("flows:\n  bench:\n    source: {url: ./landing}\n    copy: {url: %s}\n", to)
}

// inKeptSite calls do with a new site, which stays until the command ends.
func (b *bench) inKeptSite(config string, do func(site) error) (err error) {
	s := site{bench: b}
	if s.dir, err = scratch(b.dir); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(s.path("landing"), 0o777), os.WriteFile(s.path("lakedrop.yaml"), []byte(config), 0o666)); err != nil {
		return err
	}
	return do(s)
}

// inSite calls do with a new site, and removes it afterwards.
func (b *bench) inSite(config string, do func(site) error) error {
	return b.inKeptSite(config, func(s site) error { return errors.Join(do(s), os.RemoveAll(s.dir)) })
}

func (s site) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

func (s site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.lakedrop, append(args, "-c", s.path("lakedrop.yaml"))...)
	cmd.Env = append(os.Environ(), s.env...)
	return cmd
}

// expected is what a run must report, or its time means nothing.
type expected struct {
	outcome      string
	files        int
	loadedInEach int
}

// run times lakedrop run.
func (s site) run(want expected) (cost, error) {
	const someRejected = 3
	var stdout bytes.Buffer
	spent, err := measure(s.command("run", "--json"), &stdout, someRejected)
	if err != nil {
		return cost{}, err
	}
	files := 0
	for text := range bytes.Lines(stdout.Bytes()) {
		var got struct {
			Outcome string `json:"outcome"`
			Loaded  int    `json:"rows_loaded"`
		}
		if err := json.Unmarshal(text, &got); err != nil || got.Outcome != want.outcome || got.Loaded != want.loadedInEach {
			return cost{}, fmt.Errorf("expected %s with %d rows loaded, and got %s", want.outcome, want.loadedInEach, text)
		}
		files++
	}
	if files != want.files {
		return cost{}, fmt.Errorf("lakedrop reported %d files of %d", files, want.files)
	}
	return spent, nil
}

// output sums up some Parquet files.
type output struct {
	files       int
	rows, bytes int64
}

// inspect reads the footers of the Parquet files below dir, outside a Delta log.
func inspect(dir string) (total output, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "_delta_log":
			return fs.SkipDir
		case !strings.HasSuffix(path, ".parquet"):
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		reader, err := file.OpenParquetFile(path, false)
		if err != nil {
			return err
		}
		total = output{files: total.files + 1, rows: total.rows + reader.NumRows(), bytes: total.bytes + info.Size()}
		return reader.Close()
	})
	return total, err
}
