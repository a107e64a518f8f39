package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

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
	effects, err := addRules(ctx, client, bucket.Name, cleanUps(bucket))
	return append(changes, effects...), err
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
