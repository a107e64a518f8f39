// Package pack makes what a cloud needs to run a configuration: the functions' zip with the
// configuration inside, a template, and a Terraform module.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Options say what to pack. Only Config and Out have no default.
type Options struct {
	// Config is the configuration's file, and Out the folder to write to.
	Config, Out string
	// Cloud is aws or azure: by default that of the work area.
	Cloud string
	// Arch is amd64 or arm64.
	Arch string
	// ForThisMachine has the functions compiled for an emulator here, whatever Arch says.
	ForThisMachine bool
	// Partition starts each ARN on AWS.
	Partition string
	// Account is the storage account of az:// URLs, and Trigger is queue or eventgrid.
	Account, Trigger string
	// Variables are for the functions, beside those that the configuration refers to.
	Variables []string
	// Keys has secret keys packed too.
	Keys bool
	// Release is this program's version, if it is a release. Otherwise the functions are compiled from the checkout.
	Release string
}

// Result says what was written.
type Result struct {
	Cloud string `json:"cloud"`
	Zip   string `json:"zip"`
	// Template and Terraform are empty if the work area is not in the cloud.
	Template  string   `json:"template,omitempty"`
	Terraform string   `json:"terraform,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Run finds every fault that it can before it builds or writes anything.
func Run(ctx context.Context, o Options) (Result, error) {
	o.Arch = cmp.Or(o.Arch, "amd64")
	o.Partition, o.Trigger = cmp.Or(o.Partition, "aws"), cmp.Or(o.Trigger, "queue")
	j, err := o.prepare()
	if err != nil {
		return Result{}, plan.Refusal(err)
	}
	zip, err := o.functions(ctx, j.cloud, j.parts)
	if err == nil && j.cloud == bundle.Azure && o.Trigger == "eventgrid" {
		zip, err = bundle.WithEventGrid(zip)
	}
	if err == nil {
		zip, err = bundle.Zip(zip, j.configuration)
	}
	if err != nil {
		return Result{}, err
	}
	name := map[bundle.Cloud]string{bundle.AWS: "lakedrop-lambda.zip", bundle.Azure: "lakedrop-azure.zip"}[j.cloud]
	if err := write(o.Out, append(j.files, bundle.File{Name: name, Data: zip})); err != nil {
		return Result{}, err
	}
	result := Result{Cloud: string(j.cloud), Zip: filepath.Join(o.Out, name), Notes: j.notes}
	if j.template != "" {
		result.Template, result.Terraform = filepath.Join(o.Out, j.template), filepath.Join(o.Out, result.Cloud, "terraform")
	}
	return result, nil
}

func write(out string, files []bundle.File) error {
	for _, file := range files {
		path := filepath.Join(out, filepath.FromSlash(file.Name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.Data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// job is all that goes into the output, except for the functions' code.
type job struct {
	deployment
	cloud         bundle.Cloud
	parts         []string
	configuration []bundle.File
}

func (o Options) prepare() (j job, err error) {
	loaded, err := plan.Load(o.Config)
	if err != nil {
		return job{}, err
	}
	loaded.Variables = slices.Compact(slices.Sorted(slices.Values(slices.Concat(loaded.Variables, o.Variables))))
	// Markers raise their events in the cloud of the work area.
	var home bundle.Cloud
	if loaded.Work.Scheme == store.S3 {
		home = bundle.AWS
	} else if loaded.Work.InAzure() {
		home = bundle.Azure
	}
	if j.cloud, j.parts = cmp.Or(bundle.Cloud(o.Cloud), home), partsFor(loaded); j.cloud == "" {
		return job{}, fmt.Errorf("the work area %s is in neither AWS nor Azure: give --cloud", loaded.Work)
	}
	if j.cloud == bundle.Azure && o.Arch != "amd64" {
		return job{}, errors.New("only Lambda runs arm64: leave out --arch")
	}
	if err := loaded.CheckCredentials(j.cloud == bundle.AWS); err != nil {
		return job{}, err
	}
	var notes []string
	if j.configuration, notes, err = configFiles(o.Config, loaded.Config, o.Keys); err != nil {
		return job{}, err
	}
	switch {
	case j.cloud != home:
		j.notes = []string{"there is no template, since the work area " + loaded.Work.String() + " raises no events in that cloud"}
	case j.cloud == bundle.AWS:
		j.deployment, err = o.forAWS(loaded)
	default:
		j.deployment, err = o.forAzure(loaded)
	}
	j.notes = append(j.notes, notes...)
	return j, err
}

// functions returns a cloud's zip without the configuration.
func (o Options) functions(ctx context.Context, cloud bundle.Cloud, parts []string) ([]byte, error) {
	if o.Release == "" {
		checkout, err := bundle.Checkout(ctx)
		if err != nil {
			return nil, err
		}
		build := bundle.Build{OS: "linux", Arch: o.Arch, With: parts}
		if o.ForThisMachine {
			build.OS, build.Arch = runtime.GOOS, runtime.GOARCH
		}
		return build.Functions(ctx, checkout, cloud)
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	path := filepath.Join(filepath.Dir(self), bundle.Prebuilt(o.Release, cloud, o.Arch, bundle.Lightest(parts)))
	zip, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing: unpack the whole archive of release %s, and run the lakedrop that lies in it, or a link to that", path, o.Release)
	}
	return zip, err
}

// few lists the first of many.
func few(all []string) string {
	const shown = 5
	if len(all) <= shown {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:shown], ", "), len(all)-shown)
}
