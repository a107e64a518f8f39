package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// input gives a shape's file, which it makes unless an earlier run has left it under -inputs, and the count of its rows.
func (b *bench) input(s shape) (path string, rows int, err error) {
	rows = b.scaled(s.rows)
	dir := filepath.Join(cmp.Or(b.inputs, b.dir), fmt.Sprintf("%s-%d", s.name, rows))
	path = filepath.Join(dir, s.file)
	if _, err := os.Stat(path); err != nil {
		if err := cmp.Or(os.MkdirAll(dir, 0o777), b.makeInput(s, path, rows)); err != nil {
			return "", 0, errors.Join(err, os.RemoveAll(dir))
		}
	}
	if s.file == lineitemFile {
		rows, err = countLines(path)
		rows--
	}
	return path, rows, err
}

const lineitemFile = "lineitem.csv"

func (b *bench) makeInput(s shape, path string, rows int) error {
	switch {
	case s.file == lineitemFile:
		const rowsAtScaleOne = 6e6
		generator := filepath.Join(filepath.Dir(b.python), "tpchgen-cli")
		_, err := measure(exec.CommandContext(b.ctx, generator, "csv", "-T", "lineitem", "-s", fmt.Sprint(float64(rows)/rowsAtScaleOne), "-o", filepath.Dir(path)), nil)
		return err
	case strings.HasSuffix(s.file, ".parquet"):
		// Another program's writer, with the pages and row groups that it likes.
		s.file, s.fileID, s.inferred = "rows.csv", false, false
		return b.inSite("", func(at site) error {
			if err := s.generate(at.path(s.file), rows, 1); err != nil {
				return err
			}
			_, err := at.peer("duckdb", s, at.path(s.file))
			return cmp.Or(err, os.Rename(at.path("table", "data.parquet"), path))
		})
	}
	return s.generate(path, rows, 1)
}

func countLines(path string) (lines int, _ error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	for buffer := make([]byte, 1<<20); ; {
		n, err := f.Read(buffer)
		lines += bytes.Count(buffer[:n], []byte("\n"))
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return 0, err
		}
	}
}
