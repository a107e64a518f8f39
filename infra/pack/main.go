// Command pack builds the zips for AWS Lambda and Azure Functions with a configuration inside, and
// writes the template parameters that the configuration implies.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

type options struct {
	config, out, cloud string
	os, arch           string
	account, trigger   string
	keys               bool
}

func main() {
	var o options
	flag.StringVar(&o.config, "config", config.Path(""), "the configuration `file`")
	flag.StringVar(&o.out, "out", "dist", "the `folder` to write to")
	flag.StringVar(&o.cloud, "cloud", "both", "which zip to build: aws, azure or both")
	flag.StringVar(&o.arch, "arch", "amd64", "amd64, or arm64 with -cloud aws")
	flag.StringVar(&o.os, "os", "linux", "the `system` to build for, if the functions are to run on this machine")
	flag.StringVar(&o.account, "account", os.Getenv("AZURE_STORAGE_ACCOUNT"), "the Azure storage `account` of az:// URLs")
	flag.StringVar(&o.trigger, "trigger", string(bundle.Queue), "how events reach Azure functions: queue or eventgrid")
	flag.BoolVar(&o.keys, "keys", false, "also pack each key_file, which whoever can read the zip can then use")
	flag.Parse()
	report, err := o.run(context.Background(), flag.Args())
	fmt.Print(report)
	if err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func (o options) check(arguments []string) error {
	switch {
	case len(arguments) > 0:
		return fmt.Errorf("unexpected argument %q: name the configuration with -config", arguments[0])
	case !slices.Contains([]string{"aws", "azure", "both"}, o.cloud):
		return errors.New("-cloud is aws, azure or both")
	case o.arch != "amd64" && o.arch != "arm64":
		return errors.New("-arch is amd64 or arm64")
	case o.arch != "amd64" && o.cloud == "both":
		return errors.New("only Lambda runs arm64: add -cloud aws")
	case !slices.Contains([]bundle.Trigger{bundle.Queue, bundle.EventGrid}, bundle.Trigger(o.trigger)):
		return errors.New("-trigger is queue or eventgrid")
	}
	return nil
}

// run returns what to tell the user. It finds every fault that it can before the slow builds.
func (o options) run(ctx context.Context, arguments []string) (report string, err error) {
	if err := o.check(arguments); err != nil {
		return "", err
	}
	loaded, err := plan.Load(o.config)
	if err != nil {
		return "", err
	}
	if err := loaded.CheckCredentials(o.cloud == "aws" || loaded.Work.Scheme == store.S3); err != nil {
		return "", err
	}
	files, notes, err := configFiles(o.config, loaded.Config, o.keys)
	if err != nil {
		return "", err
	}
	p, err := o.parameters(loaded)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return "", err
	}
	build := bundle.Build{OS: o.os, Arch: o.arch, With: partsFor(loaded)}
	written, err := o.zips(ctx, build, files)
	if err != nil {
		return "", err
	}
	report = "Wrote " + strings.Join(written, " and ") + ".\n"
	if p.file != "" {
		path := filepath.Join(o.out, p.file)
		if err := os.WriteFile(path, []byte(p.text), 0o644); err != nil {
			return report, err
		}
		report += "\nThe template's parameters are in " + path + ":\n\n" + p.text + "\n"
	}
	for _, note := range slices.Concat(p.notes, notes) {
		report += "Note: " + note + "\n"
	}
	return report, nil
}

func (o options) zips(ctx context.Context, build bundle.Build, configuration []bundle.File) (written []string, err error) {
	checkout, err := bundle.Checkout(ctx)
	if err != nil {
		return nil, err
	}
	for _, zip := range []struct {
		cloud, name string
		contents    func() ([]bundle.File, error)
	}{
		{"aws", "lakedrop-lambda.zip", func() ([]bundle.File, error) { return build.Lambda(ctx, checkout) }},
		{"azure", "lakedrop-azure.zip", func() ([]bundle.File, error) { return build.Azure(ctx, checkout, bundle.Trigger(o.trigger)) }},
	} {
		if o.cloud != zip.cloud && o.cloud != "both" {
			continue
		}
		files, err := zip.contents()
		if err != nil {
			return nil, err
		}
		path := filepath.Join(o.out, zip.name)
		if err := bundle.Write(path, slices.Concat(files, configuration)); err != nil {
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}

type parameters struct {
	file, text string
	notes      []string
}

// parameters are for the cloud of the work area, where the markers raise their events.
func (o options) parameters(loaded plan.Loaded) (p parameters, err error) {
	var outside []string
	switch {
	case loaded.Work.Scheme == store.S3:
		p.file = "aws.parameters"
		p.text, outside, err = loaded.AWS(o.arch)
		for _, alias := range loaded.KeyAliases() {
			p.notes = append(p.notes, "a role cannot be granted "+alias+" by that name: give the key's ARN in the parameter KmsKeyArns")
		}
	case loaded.Work.InAzure():
		p.file = "azure.parameters.json"
		p.text, outside, err = loaded.Azure(o.account, o.trigger)
	default:
		p.notes = append(p.notes, "the templates need the work area in S3 or in Azure, so there are no parameters for them")
	}
	for _, url := range outside {
		p.notes = append(p.notes, url+" is beyond the template: give the functions access to it yourself; as a source, only the timer lists it")
	}
	if len(loaded.Variables) > 0 {
		p.notes = append(p.notes, "the zip holds no variable's value: set "+strings.Join(loaded.Variables, ", ")+" on the functions")
	}
	return p, err
}
