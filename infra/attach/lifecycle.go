package attach

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

// abortAfterDays is far longer than any function lives, and spares another writer's slow upload.
const abortAfterDays = 7

// mostRules is what S3 allows a bucket.
const mostRules = 1000

// cleanUp is a lifecycle rule that still lacks its id and its prefix.
type cleanUp struct {
	name, prefix, effect string
	rule                 types.LifecycleRule
}

func cleanUps(bucket plan.Bucket) (all []cleanUp) {
	for _, prefix := range bucket.Written {
		all = append(all, cleanUp{
			"unfinished-uploads", prefix, fmt.Sprintf("unfinished uploads below /%s now go after %d days", prefix, abortAfterDays),
			types.LifecycleRule{AbortIncompleteMultipartUpload: &types.AbortIncompleteMultipartUpload{DaysAfterInitiation: aws.Int32(abortAfterDays)}},
		})
	}
	// These touch no current object, and do nothing until the bucket keeps versions.
	for _, prefix := range bucket.Passing {
		all = append(all, cleanUp{
			"old-versions", prefix, fmt.Sprintf("old versions and delete markers below /%s now go after a day", prefix),
			types.LifecycleRule{
				NoncurrentVersionExpiration: &types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(1)},
				Expiration:                  &types.LifecycleExpiration{ExpiredObjectDeleteMarker: aws.Bool(true)},
			},
		})
	}
	return all
}

func (c cleanUp) beside(others []types.LifecycleRule) types.LifecycleRule {
	rule, hash := c.rule, sha256.Sum256([]byte(c.prefix))
	rule.ID, rule.Status = aws.String(fmt.Sprintf("lakedrop-%s-%x", c.name, hash[:6])), types.ExpirationStatusEnabled
	if len(others) > 0 && others[0].Filter == nil {
		rule.Prefix = &c.prefix //nolint:staticcheck // S3 refuses a mix of the old and the new form of rule.
	} else {
		rule.Filter = &types.LifecycleRuleFilter{Prefix: &c.prefix}
	}
	return rule
}

// addRules returns the effects of the rules that the bucket lacked.
func addRules(ctx context.Context, client *s3.Client, bucket string, wanted []cleanUp) (effects []string, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	old, err := client.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &bucket})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "NoSuchLifecycleConfiguration" {
		old, err = &s3.GetBucketLifecycleConfigurationOutput{}, nil
	}
	if err != nil {
		return nil, err
	}
	rules := old.Rules
	for _, c := range wanted {
		rule := c.beside(old.Rules)
		if !slices.ContainsFunc(rules, func(r types.LifecycleRule) bool { return aws.ToString(r.ID) == *rule.ID }) {
			rules, effects = append(rules, rule), append(effects, c.effect)
		}
	}
	if len(effects) == 0 {
		return nil, nil
	}
	if len(rules) > mostRules {
		return nil, fmt.Errorf("the bucket would have %d lifecycle rules, and S3 allows %d: delete those whose ids start with lakedrop-, and attach again", len(rules), mostRules)
	}
	_, err = client.PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{
		Bucket:                             &bucket,
		LifecycleConfiguration:             &types.BucketLifecycleConfiguration{Rules: rules},
		TransitionDefaultMinimumObjectSize: old.TransitionDefaultMinimumObjectSize,
	})
	if err != nil {
		return nil, err
	}
	return effects, nil
}
