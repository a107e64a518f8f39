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
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

const (
	attempts = 6
	// deniedTries is how often a put is sent before a denial is believed.
	deniedTries = 3
)

// Open is the [store.Opener] for s3:// URLs. What the settings leave out comes from the usual AWS
// environment and files.
func Open(ctx context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	if strings.HasSuffix(at.Bucket, "--x-s3") {
		return nil, errors.New("directory buckets (S3 Express One Zone) are not supported: they do not list in key order")
	}
	cfg, err := LoadConfig(ctx, s)
	if err != nil {
		return nil, err
	}
	b := &backend{bucket: at.Bucket, encryption: types.ServerSideEncryption(s.SSE)}
	if s.KMSKey != "" {
		b.encryption, b.kmsKey = types.ServerSideEncryptionAwsKms, &s.KMSKey
	}
	b.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if s.Endpoint != "" {
			o.BaseEndpoint = &s.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Retryer = newRetryer(5 * time.Second)
		// Uploads carry a checksum of our own making, and S3 has none for a ranged read.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if client, ours := o.HTTPClient.(*awshttp.BuildableClient); ours {
			o.HTTPClient = stall.Client{Next: client.WithTimeout(0), Limit: s.StallAfter}
		}
		o.APIOptions = append(o.APIOptions, countStalls)
		if s.RequesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
	})
	return b, nil
}

// LoadConfig finds the region and the credentials that a store's settings stand for.
func LoadConfig(ctx context.Context, s store.Settings) (aws.Config, error) {
	// The time limit is for those who fetch credentials, whose answers are short.
	client := awshttp.NewBuildableClient().WithTimeout(cmp.Or(s.StallAfter, stall.Default)).
		WithTransportOptions(func(t *http.Transport) { stall.Tune(t, s.StallAfter) })
	options := []func(*config.LoadOptions) error{config.WithHTTPClient(client), config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile)}
	if s.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKeyID, s.SecretAccessKey, "")))
	}
	if s.Grantor != nil {
		options = append(options, config.WithCredentialsProvider(granted(s.Grantor)))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return cfg, err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	if s.Grantor != nil {
		return cfg, nil
	}
	cfg.Credentials = deniedWithout(cfg.Credentials, "no AWS credentials: set AWS_PROFILE or AWS_ACCESS_KEY_ID, or access_key_id under stores")
	if s.RoleARN == "" {
		return cfg, nil
	}
	tokens := sts.NewFromConfig(cfg, func(o *sts.Options) {
		// A compatible server hands out its own credentials. Amazon's private endpoints serve S3 alone.
		if s.Endpoint != "" && !strings.Contains(s.Endpoint, ".amazonaws.com") {
			o.BaseEndpoint = &s.Endpoint
		}
	})
	role := stscreds.NewAssumeRoleProvider(tokens, s.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = "lakedrop", time.Hour
		if s.ExternalID != "" {
			o.ExternalID = &s.ExternalID
		}
	})
	cfg.Credentials = deniedWithout(aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute }),
		"cannot assume role_arn: this needs sts:AssumeRole, the role's trust, and external_id under stores if the role asks for one")
	return cfg, nil
}

// granted gives credentials that have expired at once, so that the SDK leaves their keeping to the grantor.
func granted(grantor store.Grantor) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		g, err := grantor.Grant(ctx)
		return aws.Credentials{AccessKeyID: g.AccessKeyID, SecretAccessKey: g.SecretAccessKey, SessionToken: g.SessionToken, CanExpire: true}, err
	}
}

func newRetryer(longestWait time.Duration) aws.Retryer {
	standard := retry.NewStandard(func(o *retry.StandardOptions) {
		// With a quota of retries, one throttled flow would use up those of all the others.
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = attempts, longestWait, ratelimit.None
	})
	return retry.AddWithErrorCodes(standard, conflict)
}

// countStalls makes an operation, with all its retries, one call.
func countStalls(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("CountStalls",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			return next.HandleInitialize(stall.Call(ctx), in)
		}), middleware.Before)
}

func deniedWithout(provider aws.CredentialsProvider, advice string) aws.CredentialsProvider {
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := provider.Retrieve(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrDenied) {
			// The cause is not wrapped: the SDK would retry what the provider has retried already.
			err = fmt.Errorf("%w: %s: %s", store.ErrDenied, advice, err.Error())
		}
		return found, err
	})
}
