package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	attempts = 6
	// deniedTries is how often a put is sent before a denial is believed.
	deniedTries = 3
	// answerTime ends a request that a server has swallowed, where the caller set no deadline.
	answerTime = 2 * time.Minute
)

// Open is the [store.Opener] for s3:// URLs. What the settings leave out comes from the usual AWS
// environment and files.
func Open(ctx context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	if strings.HasSuffix(at.Bucket, "--x-s3") {
		return nil, errors.New("directory buckets (S3 Express One Zone) are not supported: they do not list in key order")
	}
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = 64, answerTime
	})
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(client), config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile))
	if err != nil {
		return nil, err
	}
	return &backend{bucket: at.Bucket, client: s3.NewFromConfig(cfg, func(o *s3.Options) {
		if s.Endpoint != "" {
			o.BaseEndpoint = &s.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.Credentials = deniedWithout(o.Credentials)
		o.Retryer = newRetryer(5 * time.Second)
		// Uploads carry a checksum of our own making, and S3 has none for a ranged read.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})}, nil
}

func newRetryer(longestWait time.Duration) aws.Retryer {
	standard := retry.NewStandard(func(o *retry.StandardOptions) {
		// With a quota of retries, one throttled flow would use up those of all the others.
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = attempts, longestWait, ratelimit.None
	})
	return retry.AddWithErrorCodes(standard, "ConditionalRequestConflict")
}

func deniedWithout(provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := provider.Retrieve(ctx)
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: no AWS credentials: %w", store.ErrDenied, err)
		}
		return credentials, err
	})
}

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// explain classifies the errors that mean the same in every call.
func explain(err error) error {
	switch {
	case status(err) == http.StatusForbidden, code(err) == "ExpiredToken", code(err) == "InvalidToken":
		return fmt.Errorf("%w: %w", store.ErrDenied, err)
	case status(err) == http.StatusMovedPermanently, code(err) == "AuthorizationHeaderMalformed":
		return fmt.Errorf("the bucket is in another region: set region under stores, or AWS_REGION: %w", err)
	}
	return err
}

// explainRead classifies the error of a call that reads a given version.
func explainRead(err error) error {
	switch {
	case code(err) == "NoSuchKey":
		return store.ErrNotFound
	case status(err) == http.StatusPreconditionFailed:
		return store.ErrChanged
	}
	return explain(err)
}
