package main

import (
	"errors"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/infra/attach"
	"github.com/lakedrop/lakedrop/infra/pack"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
)

func (a *app) packCommand() *cobra.Command {
	o := pack.Options{Release: version}
	cmd := &cobra.Command{
		Use:   "pack",
		Short: "Write the functions' zip, a template and a Terraform module",
		Long: `Packs the functions for AWS Lambda or Azure Functions with the configuration
inside, and writes a template and a Terraform module that deploy them. It
connects to nothing. A release needs no Go; a checkout compiles the functions.`,
		Example: `  lakedrop pack --cloud aws
  lakedrop pack --cloud aws --arch arm64 --env AZURE_STORAGE_CONNECTION_STRING
  lakedrop pack --cloud azure --account myaccount -c production.yaml`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkPackFlags(o); err != nil {
				return err
			}
			o.Config = config.Path(a.configFlag)
			if o.Account == "" {
				o.Account = os.Getenv("AZURE_STORAGE_ACCOUNT")
			}
			result, err := pack.Run(cmd.Context(), o)
			if err == nil {
				a.printPacked(result)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Cloud, "cloud", "", "`CLOUD` to pack for: aws or azure (default that of the work area)")
	flags.StringVar(&o.Out, "out", "dist", "`FOLDER` to write to")
	flags.BoolVar(&o.Keys, "keys", false, "also pack each key_file and ${file:…}, which whoever can read the zip can then use")
	flags.StringArrayVar(&o.Variables, "env", nil, "`NAME` of a further variable that the deployment is to ask for")
	flags.StringVar(&o.Arch, "arch", "amd64", "AWS: `ARCH` of the functions: amd64 or arm64")
	flags.StringVar(&o.Partition, "partition", "aws", "AWS: `PARTITION` of the account, such as aws-us-gov")
	flags.StringVar(&o.Account, "account", "", "Azure: storage `ACCOUNT` of az:// URLs (default $AZURE_STORAGE_ACCOUNT)")
	flags.StringVar(&o.Trigger, "trigger", "queue", "Azure: `TRIGGER` of the functions: queue or eventgrid")
	complete(cmd, "cloud", "aws", "azure")
	complete(cmd, "arch", "amd64", "arm64")
	complete(cmd, "trigger", "queue", "eventgrid")
	return cmd
}

func checkPackFlags(o pack.Options) error {
	err := errors.Join(oneOf("architecture", o.Arch, "amd64", "arm64"), oneOf("trigger", o.Trigger, "queue", "eventgrid"))
	if o.Cloud != "" {
		err = errors.Join(err, oneOf("cloud", o.Cloud, "aws", "azure"))
	}
	if !regexp.MustCompile(`^aws(-[a-z]+)*$`).MatchString(o.Partition) {
		err = errors.Join(err, usagef("--partition: %q is not one, such as aws, aws-cn or aws-us-gov", o.Partition))
	}
	for _, name := range o.Variables {
		// What was given is not shown, since it may be NAME=secret.
		if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
			return errors.Join(err, usagef("--env takes only a variable's name: its value is given when you deploy"))
		}
	}
	return err
}

func (a *app) printPacked(r pack.Result) {
	if a.json {
		a.out.JSON(r)
		return
	}
	a.out.Printf("Wrote %s.\n", term.Path(r.Zip))
	if r.Template != "" {
		a.out.Printf("Deploy it with the template %s, or the Terraform module %s.\n", term.Path(r.Template), term.Path(r.Terraform))
	}
	for _, note := range r.Notes {
		a.out.Printf("Note: %s\n", note)
	}
}

func (a *app) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [BUCKET...]",
		Short: "Turn on the events of the S3 buckets, and add rules that clean up",
		Long: `Sends the events of the configuration's S3 buckets to EventBridge, and adds
lifecycle rules that remove unfinished uploads and old versions of markers.
Every other notification and rule stays. Running it again changes nothing.`,
		Example: `  lakedrop attach
  lakedrop attach my-lake -c production.yaml`,
		Args: arguments(0, -1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, buckets []string) error {
			return attach.Run(cmd.Context(), config.Path(a.configFlag), buckets, func(step attach.Step) {
				if a.json {
					a.out.JSON(step)
				} else {
					a.out.Printf("%s: %s\n", step.Bucket, step.Message)
				}
			})
		},
	}
}
