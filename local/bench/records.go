package main

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	_ "embed"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

//go:embed records.py
var recordsScript string

// recordPeers has the environment of each. DuckDB's Avro extension exists for an older release only.
var recordPeers = map[string]string{"polars": "avro", "duckdb": "avro", "spark": "spark4"}

// avro loads the orders as Spark lays them out, in its default codec and in that of most other writers.
func (b *bench) avro() (lines []line, _ error) {
	for _, codec := range []ocf.Codec{ocf.SnappyCodec(), ocf.DeflateCodec(flate.DefaultCompression)} {
		write := func(path string, rows int) error { return writeAvro(path, rows, codec) }
		more, err := b.raceRecords("orders."+codec.Name()+".avro", b.rows, write, "polars", "duckdb")
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

// xml loads about 100 MB beside Spark, and ten times that alone.
func (b *bench) xml() ([]line, error) {
	const rowsIn100MB = 280_000
	lines, err := b.raceRecords("orders.xml", b.scaled(rowsIn100MB), writeXML, "spark")
	if err != nil {
		return nil, err
	}
	once := *b
	once.runs = 1
	more, err := once.raceRecords("orders.xml", b.scaled(10*rowsIn100MB), writeXML)
	return append(lines, more...), err
}

// raceRecords takes turns with the peers on a file of so many orders.
func (b *bench) raceRecords(name string, rows int, write func(path string, rows int) error, peers ...string) (_ []line, err error) {
	input := filepath.Join(b.dir, name)
	if err := write(input, rows); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(input)) }()
	info, err := os.Stat(input)
	if err != nil {
		return nil, err
	}
	programs := append([]string{"lakedrop"}, peers...)
	lines, costs := make([]line, len(programs)), make([][]cost, len(programs))
	for range b.runs {
		for i, program := range programs {
			var r result
			if err := b.inSite(ordersFlow(".", ""), func(s site) (err error) {
				if i == 0 {
					r, err = s.load(input, rows, rows)
				} else {
					r, err = s.recordPeer(program, input, rows)
				}
				return err
			}); err != nil {
				return nil, fmt.Errorf("%s: %w", program, err)
			}
			costs[i] = append(costs[i], r.cost)
			lines[i] = line{what: r.program, cost: typical(costs[i])}
		}
	}
	lines[0].what = fmt.Sprintf("%s, %d rows in %s MB", name, rows, megabytes(info.Size()))
	for i := range peers {
		lines[i+1].note = fmt.Sprintf("lakedrop is %.1f× as fast", float64(lines[i+1].wall)/float64(lines[0].wall))
	}
	return lines, nil
}

func (s site) recordPeer(program, input string, rows int) (r result, err error) {
	var columns []string
	for _, c := range orderColumns {
		columns = append(columns, c.Name+" "+c.Type)
	}
	python := installedPython(recordPeers[program])
	cmd := exec.CommandContext(s.ctx, python, "-c", recordsScript, program, input, s.path("table"), strings.Join(columns, ", "))
	cmd.Dir, cmd.Env = s.dir, append(withSpark(), "PYSPARK_PYTHON="+python)
	var stdout bytes.Buffer
	if err := os.Mkdir(s.path("table"), 0o777); err != nil {
		return r, err
	}
	if r.cost, err = measure(cmd, &stdout); err != nil {
		return r, err
	}
	var version string
	if _, err := fmt.Fscan(&stdout, &version, &r.wall); err != nil {
		return r, err
	}
	r.program = program + " " + version
	if r.output, err = inspect(s.path("table")); err == nil && r.rows != int64(rows) {
		err = fmt.Errorf("wrote %d rows of %d", r.rows, rows)
	}
	return r, err
}

func writeXML(path string, rows int) error {
	r := rand.New(rand.NewPCG(1, 0))
	var text []byte
	return create(path, func(w *bufio.Writer) {
		_, _ = w.WriteString(xml.Header + "<orders>\n")
		for row := range rows {
			_, _ = w.WriteString("<order>")
			for _, c := range orderColumns {
				text = c.make(text[:0], r, row) // None of them has a sign that needs an escape.
				_, _ = fmt.Fprintf(w, "<%s>%s</%[1]s>", c.Name, text)
			}
			_, _ = w.WriteString("</order>\n")
		}
		_, _ = w.WriteString("</orders>\n")
	})
}

var avroTypes = map[string]string{
	"long": `"long"`, "integer": `"int"`, "double": `"double"`, "boolean": `"boolean"`, "string": `"string"`,
	"date": `{"type":"int","logicalType":"date"}`, "timestamp": `{"type":"long","logicalType":"timestamp-micros"}`,
	"decimal(12,2)": `{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}`,
}

// writeAvro makes every field a union with null, in blocks of Java's size.
func writeAvro(path string, rows int, codec ocf.Codec) error {
	var fields []string
	for _, c := range orderColumns {
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":["null",%s]}`, c.Name, avroTypes[c.Type]))
	}
	schema, err := avro.Parse(`{"type":"record","name":"order","fields":[` + strings.Join(fields, ",") + "]}")
	if err != nil {
		return err
	}
	created := create(path, func(w *bufio.Writer) {
		var blocks *ocf.Writer
		blocks, err = ocf.NewWriter(w, schema, ocf.WithCodec(codec), ocf.WithBlockBytes(64_000))
		r := rand.New(rand.NewPCG(1, 0))
		var record, text []byte
		for row := 0; row < rows && err == nil; row++ {
			record = record[:0]
			for _, c := range orderColumns {
				text = c.make(text[:0], r, row)
				record = appendAvro(binary.AppendVarint(record, 1), c.Type, string(text))
			}
			_, err = blocks.Write(record)
		}
		if err == nil {
			err = blocks.Close()
		}
	})
	return cmp.Or(err, created)
}

// appendAvro encodes a value that one of orderColumns has made, and that therefore parses.
func appendAvro(out []byte, columnType, text string) []byte {
	whole, _ := strconv.ParseInt(strings.Replace(text, ".", "", 1), 10, 64)
	switch columnType {
	case "string":
		return append(binary.AppendVarint(out, int64(len(text))), text...)
	case "boolean":
		return append(out, byte(len("false")-len(text)))
	case "double":
		f, _ := strconv.ParseFloat(text, 64)
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(f))
	case "decimal(12,2)":
		return binary.BigEndian.AppendUint32(binary.AppendVarint(out, 4), uint32(whole))
	case "date":
		day, _ := time.Parse(time.DateOnly, text)
		whole = day.Unix() / (24 * 60 * 60)
	case "timestamp":
		at, _ := time.Parse(time.DateTime, text)
		whole = at.UnixMicro()
	}
	return binary.AppendVarint(out, whole)
}
