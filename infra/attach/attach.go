// Package attach prepares the S3 buckets of a configuration: it turns on their EventBridge events,
// and adds lifecycle rules that clean up after lakedrop in the folders that it writes to.
// Every other notification and rule stays. Running it again changes nothing.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

// requestTime is ample for a bucket's settings.
const requestTime = 30 * time.Second

// Step is something that was done to a bucket, or that its owner has to know.
type Step struct {
	Bucket  string `json:"bucket"`
	Message string `json:"message"`
}

// Run prepares the buckets that are named, or all if none is. One that fails stops no other.
func Run(ctx context.Context, path string, names []string, report func(Step)) error {
	loaded, err := plan.Load(path)
	if err != nil {
		return plan.Refusal(err)
	}
	buckets, err := choose(loaded.Buckets(), names)
	if err != nil {
		return plan.Refusal(err)
	}
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTime)))
	if err != nil {
		return err
	}
	aws.Region = cmp.Or(aws.Region, "us-east-1")
	client := s3.NewFromConfig(aws)
	// The stack has to be where the work area raises its events.
	home := regionOf(ctx, client, loaded.Work.Bucket)
	var problems []error
	for _, bucket := range buckets {
		say := func(message string) { report(Step{Bucket: bucket.Name, Message: message}) }
		region := regionOf(ctx, client, bucket.Name)
		if region != home && bucket.Events {
			bucket.Events = false
			say(fmt.Sprintf("its events stay in %s, and the work area is in %s, so only the timer finds its files", region, home))
		}
		if region != home && bucket.Region != region {
			say(fmt.Sprintf("the functions cannot reach it until stores has {url: s3://%s, region: %s}", bucket.Name, region))
		}
		changes, err := attach(ctx, s3.NewFromConfig(aws, func(o *s3.Options) { o.Region = region }), bucket)
		for _, change := range changes {
			say(change)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", bucket.Name, err))
		} else {
			say("ready")
		}
	}
	return errors.Join(problems...)
}

// regionOf reads the header that S3 sends also with a redirect or a refusal. Without one it gives
// the client's own Region, and leaves any fault to the calls that follow.
func regionOf(ctx context.Context, client *s3.Client, bucket string) string {
	out, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return cmp.Or(answer.Response.Header.Get("X-Amz-Bucket-Region"), client.Options().Region)
	}
	if err != nil || out.BucketRegion == nil {
		return client.Options().Region
	}
	return *out.BucketRegion
}
