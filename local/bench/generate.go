package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
)

// create streams a file to disk, in gzip or zstd if its name says so. Errors surface when the writer is flushed.
func create(path string, fill func(*bufio.Writer)) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	var to io.WriteCloser = f
	closePacker := func() error { return nil }
	if strings.HasSuffix(path, ".gz") {
		to = gzip.NewWriter(f)
		closePacker = to.Close
	} else if strings.HasSuffix(path, ".zst") {
		if to, err = zstd.NewWriter(f, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20)); err != nil {
			return errors.Join(err, f.Close())
		}
		closePacker = to.Close
	}
	buffered := bufio.NewWriterSize(to, 64<<10)
	fill(buffered)
	return errors.Join(buffered.Flush(), closePacker(), f.Close())
}

// generate writes that many rows. The same seed gives the same file.
func (s shape) generate(path string, rows int, seed uint64) error {
	r, appendRow, between, end := rand.New(rand.NewPCG(seed, 0)), s.appendObject, "\n", "\n"
	var line []byte
	switch filepath.Ext(strings.TrimSuffix(s.file, ".gz")) {
	case ".jsonl":
	case ".json":
		line, between, end = []byte("[\n"), ",\n", "\n]\n"
	default:
		if s.CRLF {
			between, end = "\r\n", "\r\n"
		}
		for _, c := range s.columns {
			line = append(append(line, c.Name...), s.delimiter())
		}
		appendRow, line = s.appendCSV, append(line[:len(line)-1], end...)
	}
	return create(path, func(w *bufio.Writer) {
		for row := range rows {
			if row == rows-1 {
				between = end
			}
			line = append(appendRow(line, r, row), between...)
			if s.Encoding != "" {
				line, _ = charmap.Windows1252.NewEncoder().Bytes(line) // It has every letter of the events.
			}
			_, _ = w.Write(line)
			line = line[:0]
		}
	})
}

// goodRows counts the rows that a table should get.
func (s shape) goodRows(rows int) int {
	if s.shaped {
		return rows - (rows+skipEvery-1)/skipEvery
	}
	if s.badEvery == 0 {
		return rows
	}
	return rows - rows/s.badEvery
}

func (s shape) appendCSV(out []byte, r *rand.Rand, row int) []byte {
	quote := `""`
	if s.Quoting == escaped {
		quote = `\"`
	}
	if s.badEvery > 0 && (row+1)%s.badEvery == 0 {
		out = append(out, 'x')
	}
	for _, c := range s.columns {
		start := len(out)
		out = c.make(out, r, row)
		if value := out[start:]; s.Quoting == allQuoted || bytes.IndexByte(value, s.delimiter()) >= 0 || bytes.IndexByte(value, '\n') >= 0 {
			inside := bytes.ReplaceAll(value, []byte(`"`), []byte(quote))
			out = append(append(append(out[:start], '"'), inside...), '"')
		}
		out = append(out, s.delimiter())
	}
	return out[:len(out)-1]
}

func (s shape) appendObject(out []byte, r *rand.Rand, row int) []byte {
	out = append(out, '{')
	for _, c := range s.columns {
		out = append(append(append(out, '"'), c.Name...), `":`...)
		start := len(out)
		out = c.make(out, r, row)
		if slices.Contains([]string{"string", "date", "timestamp"}, c.Type) {
			// Go and JSON quote these texts alike.
			out = strconv.AppendQuote(out[:start], string(out[start:]))
		}
		out = append(out, ',')
	}
	return append(out[:len(out)-1], '}')
}

// repeat writes a file of about that size: a head, and then one piece again and again.
func repeat(path, head, piece string, size int) error {
	return create(path, func(w *bufio.Writer) {
		_, _ = w.WriteString(head)
		for range size / len(piece) {
			_, _ = w.WriteString(piece)
		}
	})
}
