// Package azuresecret reads ${azure-secret:URL} from Azure Key Vault, with the environment's identity.
package azuresecret

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/secret"
)

func init() { secret.Register(config.AzureSecret, read) }

var identity = sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) { return azidentity.NewDefaultAzureCredential(nil) })

func read(ctx context.Context, url string) (string, error) {
	credential, err := identity()
	if err != nil {
		return "", err
	}
	return readWith(ctx, credential, nil, url)
}

func readWith(ctx context.Context, credential azcore.TokenCredential, options *azsecrets.ClientOptions, url string) (string, error) {
	vault, rest, _ := strings.Cut(url, "/secrets/")
	name, version, _ := strings.Cut(rest, "/")
	client, err := azsecrets.NewClient(vault, credential, options)
	if err != nil {
		return "", err
	}
	got, err := client.GetSecret(ctx, name, version, nil)
	// The SDK's own message is many lines, with the whole answer.
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return "", fmt.Errorf("the vault answered %d %s", refusal.StatusCode, refusal.ErrorCode)
	}
	if err != nil || got.Value == nil {
		return "", err
	}
	return *got.Value, nil
}
