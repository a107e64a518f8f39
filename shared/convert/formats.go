package convert

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/parquet"
)

// The values of format.type.
const (
	typeCSV       = "csv"
	typeJSON      = "json"
	typeJSONLines = "jsonl"
	typeParquet   = "parquet"
)

var openers = map[string]input.Opener{typeCSV: csv.Open, typeJSON: json.Open, typeJSONLines: json.OpenLines, typeParquet: parquet.Open}

// typeOf gives format.type, or the type that a file's name implies.
func typeOf(name string, format config.Format) string {
	if format.Type != "" {
		return format.Type
	}
	name = strings.ToLower(name)
	for _, packed := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, packed)
	}
	switch path.Ext(name) {
	case ".json":
		return typeJSON
	case ".jsonl", ".ndjson":
		return typeJSONLines
	case ".parquet", ".parq", ".pq":
		return typeParquet
	}
	return typeCSV
}

// inputFile is a file of a known type.
type inputFile struct {
	*input.Source
	kind string
}

func newInputFile(file File, name string, format config.Format) inputFile {
	source := &input.Source{Folder: file.Folder, Object: file.Object, Format: format, Workers: min(runtime.GOMAXPROCS(0), maxWorkers)}
	return inputFile{Source: source, kind: typeOf(name, format)}
}

// open starts a pass over the file.
func (f inputFile) open(ctx context.Context, known []string) (input.Reader, error) {
	open, found := openers[f.kind]
	if !found {
		return nil, fmt.Errorf("format.type: %q is not csv, json, jsonl or parquet", f.kind)
	}
	return open(ctx, f.Source, input.NewNames(known))
}

// byPosition reports whether the file's columns have no names.
func (f inputFile) byPosition() bool {
	return f.kind == typeCSV && f.Format.Header != nil && !*f.Format.Header
}

// verdict parts a refusal from a failure. Only the version that was asked for may be refused.
func (f inputFile) verdict(ctx context.Context, err error) (refusal string, failure error) {
	if refusal = input.Reason(err); refusal == "" {
		return "", err
	}
	if err := f.Confirm(ctx); err != nil {
		return "", err
	}
	return refusal, nil
}
