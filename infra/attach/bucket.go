package main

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

func choose(all []plan.Bucket, names []string) ([]plan.Bucket, error) {
	if len(all) == 0 {
		return nil, errors.New("the configuration names no S3 bucket")
	}
	if len(names) == 0 {
		return all, nil
	}
	var chosen []plan.Bucket
	for _, name := range names {
		i := slices.IndexFunc(all, func(b plan.Bucket) bool { return b.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("the configuration names no bucket %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// attach returns what it changed. S3 replaces each setting as a whole, so each is read first.
func attach(ctx context.Context, client *s3.Client, bucket plan.Bucket) ([]string, error) {
	var changes []string
	if bucket.Events {
		changed, err := sendEvents(ctx, client, bucket.Name)
		if err != nil {
			return nil, err
		}
		if changed {
			changes = append(changes, "events now go to EventBridge")
		}
	}
	if len(bucket.Written) == 0 {
		return changes, nil
	}
	added, err := abortUploads(ctx, client, bucket.Name, bucket.Written)
	for _, prefix := range added {
		changes = append(changes, fmt.Sprintf("unfinished uploads below /%s now go after %d days", prefix, abortAfterDays))
	}
	return changes, err
}

func sendEvents(ctx context.Context, client *s3.Client, bucket string) (changed bool, err error) {
	old, err := client.GetBucketNotificationConfiguration(ctx, &s3.GetBucketNotificationConfigurationInput{Bucket: &bucket})
	if err != nil || old.EventBridgeConfiguration != nil {
		return false, err
	}
	_, err = client.PutBucketNotificationConfiguration(ctx, &s3.PutBucketNotificationConfigurationInput{
		Bucket: &bucket,
		// Otherwise S3 would send its test event to everybody else's destinations.
		SkipDestinationValidation: aws.Bool(true),
		NotificationConfiguration: &types.NotificationConfiguration{
			EventBridgeConfiguration:     &types.EventBridgeConfiguration{},
			LambdaFunctionConfigurations: old.LambdaFunctionConfigurations,
			QueueConfigurations:          old.QueueConfigurations,
			TopicConfigurations:          old.TopicConfigurations,
		},
	})
	return err == nil, err
}

func abortUploads(ctx context.Context, client *s3.Client, bucket string, prefixes []string) (added []string, err error) {
	old, err := client.GetBucketLifecycleConfiguration(ctx, &s3.GetBucketLifecycleConfigurationInput{Bucket: &bucket})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "NoSuchLifecycleConfiguration" {
		old, err = &s3.GetBucketLifecycleConfigurationOutput{}, nil
	}
	if err != nil {
		return nil, err
	}
	rules := old.Rules
	for _, prefix := range prefixes {
		rule := abortRule(prefix, old.Rules)
		if !slices.ContainsFunc(rules, func(r types.LifecycleRule) bool { return aws.ToString(r.ID) == *rule.ID }) {
			rules, added = append(rules, rule), append(added, prefix)
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	_, err = client.PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{
		Bucket:                             &bucket,
		LifecycleConfiguration:             &types.BucketLifecycleConfiguration{Rules: rules},
		TransitionDefaultMinimumObjectSize: old.TransitionDefaultMinimumObjectSize,
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func abortRule(prefix string, others []types.LifecycleRule) types.LifecycleRule {
	hash := sha256.Sum256([]byte(prefix))
	rule := types.LifecycleRule{
		ID:                             aws.String(fmt.Sprintf("lakedrop-unfinished-uploads-%x", hash[:6])),
		Status:                         types.ExpirationStatusEnabled,
		AbortIncompleteMultipartUpload: &types.AbortIncompleteMultipartUpload{DaysAfterInitiation: aws.Int32(abortAfterDays)},
	}
	if len(others) > 0 && others[0].Filter == nil {
		rule.Prefix = &prefix //nolint:staticcheck // S3 refuses a mix of the old and the new form of rule.
	} else {
		rule.Filter = &types.LifecycleRuleFilter{Prefix: &prefix}
	}
	return rule
}
