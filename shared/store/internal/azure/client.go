package azure

import (
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

// ServiceVersion is the oldest whose listings can start at a name. The SDK's own is newer than
// some accounts accept.
const ServiceVersion = "2026-02-06"

// ClientOptions retries throttling and passing faults for about 20 seconds, and requests that stall.
func ClientOptions(s store.Settings) azcore.ClientOptions {
	options := azcore.ClientOptions{
		Transport:       stall.NewClient(s.StallAfter),
		Retry:           policy.RetryOptions{MaxRetries: 7, RetryDelay: 100 * time.Millisecond, MaxRetryDelay: 10 * time.Second},
		PerCallPolicies: []policy.Policy{eachCall{}},
	}
	if s.Grantor != nil {
		options.PerRetryPolicies = []policy.Policy{granted{s.Grantor}}
	}
	return options
}

// granted signs each try with the signature that holds by then.
type granted struct{ store.Grantor }

func (g granted) Do(request *policy.Request) (*http.Response, error) {
	grant, err := g.Grant(request.Raw().Context())
	if err != nil {
		return nil, ungranted{err}
	}
	signed := request.Clone(request.Raw().Context())
	address := signed.Raw().URL
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+strings.TrimPrefix(grant.Signature, "?"), "&")
	return signed.Next()
}

// ungranted is a failure that the SDK does not retry.
type ungranted struct{ error }

func (u ungranted) Unwrap() error { return u.error }

func (ungranted) NonRetriable() {}

// eachCall runs before the retries and the signing.
type eachCall struct{}

func (eachCall) Do(request *policy.Request) (*http.Response, error) {
	// The SDK stores the header in lower case, where Header.Set does not look.
	map[string][]string(request.Raw().Header)["x-ms-version"] = []string{ServiceVersion}
	return request.WithContext(stall.Call(request.Raw().Context())).Next()
}
