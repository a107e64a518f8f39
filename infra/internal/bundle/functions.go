package bundle

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Cloud is where functions run.
type Cloud string

// The clouds.
const (
	AWS   Cloud = "aws"
	Azure Cloud = "azure"
)

// Variant is a choice of the parts that a function links only when its configuration needs them,
// since each slows every cold start.
type Variant struct {
	Name string
	// Parts are build tags.
	Parts []string
}

var (
	connectors = []string{"awssecret", "azuresecret", "gcs", "hdfs", "mysql", "postgres", "sqlserver"}
	catalogs   = []string{"glue", "iceberg", "unity"}

	// Variants are what a release holds for each cloud, the lightest first.
	Variants = []Variant{{"core", nil}, {"connectors", connectors}, {"all", slices.Concat(connectors, catalogs)}}
)

// Lightest returns the first of the [Variants] that has the parts.
func Lightest(parts []string) Variant {
	for _, v := range Variants {
		if !slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(v.Parts, part) }) {
			return v
		}
	}
	return Variants[len(Variants)-1]
}

// Prebuilt is where a release keeps a function's zip, beside the command. With the version in its
// name, a command never packs the functions of another release.
func Prebuilt(version string, cloud Cloud, arch string, v Variant) string {
	return fmt.Sprintf("lakedrop-functions/%s_%s_%s_%s.zip", version, cloud, arch, v.Name)
}

// Functions compiles the zip for a cloud, which lacks only the configuration.
func (b Build) Functions(ctx context.Context, checkout string, cloud Cloud) ([]byte, error) {
	var files []File
	pkg, name := "./functions/lambda", "bootstrap"
	if cloud == Azure {
		var err error
		if files, err = declarations(os.DirFS(checkout)); err != nil {
			return nil, err
		}
		pkg, name = "./functions/azure", b.Executable("handler")
	}
	program, err := b.Program(ctx, checkout, pkg, name)
	if err != nil {
		return nil, err
	}
	return Zip(nil, append(files, program))
}

// declarations moves each function's folder beside host.json, where alone the host looks for it.
func declarations(checkout fs.FS) ([]File, error) {
	names, err := fs.Glob(checkout, "functions/*/function.json")
	if err != nil {
		return nil, err
	}
	var files []File
	for _, name := range append(names, "host.json") {
		data, err := fs.ReadFile(checkout, name)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: strings.TrimPrefix(name, "functions/"), Data: data})
	}
	return files, nil
}

// WithEventGrid has Event Grid call the functions of an Azure zip, in place of their queues.
func WithEventGrid(functions []byte) ([]byte, error) {
	const bindings = `{"bindings": [{"type": "eventGridTrigger", "direction": "in", "name": "event"}]}` + "\n"
	names := []string{"upload/function.json", "deltalog/function.json", "archive/function.json"}
	var files []File
	for _, name := range names {
		files = append(files, File{Name: name, Data: []byte(bindings)})
	}
	return Zip(functions, files, names...)
}
