// Package azure holds what the Blob and ADLS back ends share: finding the account, classing
// errors, and spelling versions.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	connectionVariable = "AZURE_STORAGE_CONNECTION_STRING"
	signInTime         = time.Minute
)

// Account says where a storage account is and how to sign in: with Key, with SAS, or else with Token.
type Account struct {
	Name     string
	Endpoint string
	Key      string
	SAS      string
	Token    azcore.TokenCredential
}

// FindAccount works out the account of a location, without any request.
func FindAccount(at store.Location, s store.Settings) (Account, error) {
	if s.Endpoint != "" && !plainURL(s.Endpoint) {
		return Account{}, errors.New("endpoint looks like https://account.blob.core.windows.net, with no signature")
	}
	named := cmp.Or(at.Account(), accountOf(s.Endpoint))
	if s.Grantor != nil {
		return Account{Name: named, Endpoint: cmp.Or(s.Endpoint, "https://"+at.Host)}, nil
	}
	variable := cmp.Or(s.Profile, connectionVariable)
	if text := os.Getenv(variable); text != "" {
		account, err := parseConnection(text)
		switch {
		case err != nil:
			return Account{}, fmt.Errorf("%s: %w", variable, err)
		case named == "" || account.Name == "" || strings.EqualFold(named, account.Name):
			account.Endpoint = cmp.Or(s.Endpoint, account.Endpoint)
			return account, nil
		case s.Profile != "":
			return Account{}, fmt.Errorf("%s is for the account %s, not %s", variable, account.Name, named)
		}
	} else if s.Profile != "" {
		// The profile is not repeated: it may be a connection string, pasted in by mistake.
		return Account{}, fmt.Errorf("%w: profile must name a variable that holds a connection string, and that variable is not set", store.ErrDenied)
	}

	account := Account{Name: cmp.Or(named, os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME")), Token: defaultChain{}}
	switch {
	case s.Endpoint != "":
		account.Endpoint = s.Endpoint
	case at.Host != "":
		account.Endpoint = "https://" + at.Host
	case account.Name != "":
		account.Endpoint = "https://" + account.Name + ".blob.core.windows.net"
	default:
		return Account{}, fmt.Errorf("no storage account is named: set %s or AZURE_STORAGE_ACCOUNT, or endpoint under stores", connectionVariable)
	}
	return account, nil
}

func plainURL(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.RawQuery == "" && u.User == nil
}

// accountOf reads the account from one of Azure's own host names. It is "" for any other.
func accountOf(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil || !strings.Contains(u.Host, ".blob.") && !strings.Contains(u.Host, ".dfs.") {
		return ""
	}
	name, _, _ := strings.Cut(u.Host, ".")
	return name
}

// parseConnection exists because the SDK's parser does not tell which account it found.
func parseConnection(text string) (Account, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	account := Account{
		Name:     cmp.Or(fields["accountname"], accountOf(fields["blobendpoint"])),
		Endpoint: fields["blobendpoint"],
		Key:      fields["accountkey"],
		SAS:      strings.TrimPrefix(fields["sharedaccesssignature"], "?"),
	}
	if account.Endpoint == "" && account.Name != "" {
		account.Endpoint = fmt.Sprintf("%s://%s.blob.%s", cmp.Or(fields["defaultendpointsprotocol"], "https"),
			account.Name, cmp.Or(fields["endpointsuffix"], "core.windows.net"))
	}
	if !plainURL(account.Endpoint) || account.SAS == "" && (account.Key == "" || account.Name == "") {
		return Account{}, errors.New("a connection string needs AccountName and AccountKey, or BlobEndpoint and SharedAccessSignature")
	}
	return account, nil
}

// ContainerURL is the container's address in the Blob API, with the signature if there is one.
func (a Account) ContainerURL(container string) string {
	address := strings.Replace(strings.TrimSuffix(a.Endpoint, "/"), ".dfs.", ".blob.", 1) + "/" + url.PathEscape(container)
	if a.Key == "" && a.SAS != "" {
		address += "?" + a.SAS
	}
	return address
}

// defaultChain is azidentity's default chain, built when a token is first needed.
type defaultChain struct{}

var buildChain = sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) {
	return azidentity.NewDefaultAzureCredential(nil)
})

func (defaultChain) GetToken(ctx context.Context, o policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	chain, err := buildChain()
	if err == nil {
		limited, cancel := context.WithTimeout(ctx, signInTime)
		defer cancel()
		token, err = chain.GetToken(limited, o)
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w: no Azure credentials: sign in, or set %s: %w", store.ErrDenied, connectionVariable, err)
	}
	return token, err
}
