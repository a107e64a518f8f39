// Command attach prepares the S3 buckets of a configuration: it turns on their EventBridge events,
// and adds lifecycle rules that clean up unfinished uploads in the folders that lakedrop writes to.
// Every other notification and rule stays. Running it again changes nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
	"github.com/lakedrop/lakedrop/shared/config"
)

func main() {
	path := flag.String("config", config.Path(""), "the configuration `file`")
	flag.Parse()
	if err := run(context.Background(), *path, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "attach:", err)
		os.Exit(1)
	}
}

// run prepares the buckets that are named, or all if none is.
func run(ctx context.Context, path string, names []string) error {
	loaded, err := plan.Load(path)
	if err != nil {
		return err
	}
	buckets, err := choose(loaded.Buckets(), names)
	if err != nil {
		return err
	}
	aws, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return err
	}
	client := s3.NewFromConfig(aws)
	for _, bucket := range buckets {
		changes, err := attach(ctx, client, bucket)
		for _, change := range changes {
			fmt.Printf("%s: %s\n", bucket.Name, change)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", bucket.Name, err)
		}
		fmt.Printf("%s: ready\n", bucket.Name)
	}
	return nil
}
