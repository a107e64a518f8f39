// Package awssecret reads ${aws-secret:NAME} from AWS Secrets Manager, with the environment's credentials.
package awssecret

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/smithy-go"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/secret"
)

func init() { secret.Register(config.AWSSecret, read) }

var environment = sync.OnceValues(func() (aws.Config, error) { return awsconfig.LoadDefaultConfig(context.Background()) })

func read(ctx context.Context, name string) (string, error) {
	settings, err := environment()
	if err != nil {
		return "", err
	}
	return readWith(ctx, settings, name)
}

func readWith(ctx context.Context, settings aws.Config, name string) (string, error) {
	if named, err := arn.Parse(name); err == nil {
		settings.Region = named.Region
	}
	if settings.Region == "" {
		return "", errors.New("its region is not known: give its ARN, or set AWS_REGION")
	}
	out, err := secretsmanager.NewFromConfig(settings).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return "", fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	}
	if err != nil {
		return "", err
	}
	return aws.ToString(out.SecretString) + string(out.SecretBinary), nil
}
