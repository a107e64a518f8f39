// Command release builds an archive of the lakedrop command for each platform, with the functions
// that it packs; an OCI image; and their checksums.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
)

var (
	targets     = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	versionForm = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+-]*$`)
)

// functionSets lists each cloud/architecture/variant.
func functionSets() (sets []string) {
	for _, platform := range []string{"aws/amd64", "aws/arm64", "azure/amd64"} {
		for _, variant := range bundle.Variants {
			sets = append(sets, platform+"/"+variant.Name)
		}
	}
	return sets
}

func main() {
	r := release{compiler: checkout{}}
	flag.StringVar(&r.version, "version", "", "the `version` to stamp, such as 0.1.0 (required)")
	flag.StringVar(&r.out, "out", "dist", "the `folder` to write to")
	flag.BoolVar(&r.trimPath, "trimpath", true, "keep this machine's folders out of the programs; false reuses Go's everyday cache")
	only := flag.String("targets", strings.Join(targets, ","), "a `list` of the platforms to build the command for; the image has those of Linux")
	functions := flag.String("functions", strings.Join(functionSets(), ","), "a `list` of the functions to put beside it")
	flag.Parse()
	r.targets, r.functions = strings.Split(*only, ","), strings.Split(*functions, ",")
	if err := r.run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

type compiler interface {
	// command returns the program, and then what else its archive holds.
	command(context.Context, bundle.Build) ([]bundle.File, error)
	functions(context.Context, bundle.Build, bundle.Cloud) ([]byte, error)
}

type release struct {
	version, out       string
	targets, functions []string
	trimPath           bool
	compiler           compiler
}

func (r release) check() error {
	if !versionForm.MatchString(r.version) {
		return errors.New("give -version, such as 0.1.0")
	}
	for _, list := range []struct{ given, known []string }{{r.targets, targets}, {r.functions, functionSets()}} {
		for _, name := range list.given {
			if !slices.Contains(list.known, name) {
				return fmt.Errorf("unknown target %q: choose from %s", name, strings.Join(list.known, ","))
			}
		}
	}
	return nil
}

func (r release) run(ctx context.Context, stdout io.Writer) error {
	if err := r.check(); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	write := func(ending string, data []byte) error {
		name := "lakedrop_" + r.version + "_" + ending
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(data), name)
		if err := os.WriteFile(filepath.Join(r.out, name), data, 0o644); err != nil {
			return err
		}
		_, err := fmt.Fprintln(stdout, filepath.Join(r.out, name))
		return err
	}
	functions, err := r.prebuilt(ctx)
	if err != nil {
		return err
	}
	img := image{version: r.version}
	for _, target := range r.targets {
		system, arch, _ := strings.Cut(target, "/")
		files, err := r.compiler.command(ctx, bundle.Build{OS: system, Arch: arch, Release: r.version, TrimPath: r.trimPath})
		if err != nil {
			return err
		}
		ending, data, err := archive(system, append(files, functions...))
		if err == nil {
			err = write(system+"_"+arch+ending, data)
		}
		if err == nil && system == "linux" {
			err = img.add(arch, files[0].Data)
		}
		if err != nil {
			return err
		}
	}
	if len(img.manifests) > 0 {
		data, err := img.layout()
		if err == nil {
			err = write("image.tar", data)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(r.out, "checksums.txt"), checksums, 0o644)
}

// prebuilt compiles the functions, which every platform's archive holds.
func (r release) prebuilt(ctx context.Context) (files []bundle.File, err error) {
	for _, set := range r.functions {
		names := strings.Split(set, "/")
		cloud, arch := bundle.Cloud(names[0]), names[1]
		variant := bundle.Variants[slices.IndexFunc(bundle.Variants, func(v bundle.Variant) bool { return v.Name == names[2] })]
		zip, err := r.compiler.functions(ctx, bundle.Build{OS: "linux", Arch: arch, With: variant.Parts, Release: r.version, TrimPath: r.trimPath}, cloud)
		if err != nil {
			return nil, err
		}
		files = append(files, bundle.File{Name: bundle.Prebuilt(r.version, cloud, arch, variant), Data: zip})
	}
	return files, nil
}

func archive(system string, files []bundle.File) (ending string, data []byte, err error) {
	if system == "windows" {
		data, err = bundle.Zip(nil, files)
		return ".zip", data, err
	}
	if data, err = bundle.Tar(nil, files); err == nil {
		data, err = bundle.Gzip(data)
	}
	return ".tar.gz", data, err
}

// checkout compiles with Go.
type checkout struct{}

func (checkout) command(ctx context.Context, build bundle.Build) ([]bundle.File, error) {
	dir, err := bundle.Checkout(ctx)
	if err != nil {
		return nil, err
	}
	readme, err := os.ReadFile(filepath.Join(dir, "README.md"))
	if err != nil {
		return nil, err
	}
	program, err := build.Program(ctx, dir, "./local/lakedrop", build.Executable("lakedrop"))
	return []bundle.File{program, {Name: "README.md", Data: readme}}, err
}

func (checkout) functions(ctx context.Context, build bundle.Build, cloud bundle.Cloud) ([]byte, error) {
	dir, err := bundle.Checkout(ctx)
	if err != nil {
		return nil, err
	}
	return build.Functions(ctx, dir, cloud)
}
