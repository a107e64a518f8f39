package emulator

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	azuriteAccount = "devstoreaccount1"
	azuriteSecret  = "lakedrop-emulator"
	azuriteAPI     = "2023-11-03"
)

func azuriteKey() string { return base64.StdEncoding.EncodeToString([]byte(azuriteSecret)) }

// Azurite is a running Blob and Queue server with one container. It has no dfs endpoint, and
// keeps its data in memory. Stop ends it.
type Azurite struct {
	*process
	// Endpoint and QueueEndpoint are the services' addresses, as http://127.0.0.1:port/account.
	Endpoint      string
	QueueEndpoint string
	Account       string
	Container     string
}

// StartAzurite returns once the container and the named queues exist. The context bounds the start only.
func StartAzurite(ctx context.Context, queues ...string) (*Azurite, error) {
	server, err := program{
		name:    "azurite",
		install: "npm install --global azurite",
		ports:   3,
		command: azuriteCommand,
		prepare: func(ctx context.Context, ports []string) error { return prepareAzurite(ctx, ports, queues) },
	}.start(ctx)
	if err != nil {
		return nil, err
	}
	return &Azurite{
		process:       server,
		Endpoint:      azuriteEndpoint(server.ports[0]),
		QueueEndpoint: azuriteEndpoint(server.ports[1]),
		Account:       azuriteAccount,
		Container:     bucket,
	}, nil
}

func azuriteEndpoint(port string) string { return "http://127.0.0.1:" + port + "/" + azuriteAccount }

func azuriteCommand(_ string, ports []string) (args, env []string) {
	args = []string{"--silent", "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"}
	for i, service := range []string{"blob", "queue", "table"} {
		args = append(args, "--"+service+"Host", "127.0.0.1", "--"+service+"Port", ports[i])
	}
	return args, []string{"AZURITE_ACCOUNTS=" + azuriteAccount + ":" + azuriteKey()}
}

func prepareAzurite(ctx context.Context, ports, queues []string) error {
	if err := callAzurite(ctx, http.MethodGet, azuriteEndpoint(ports[1]), "comp=list"); err != nil {
		return err
	}
	for _, queue := range queues {
		if err := callAzurite(ctx, http.MethodPut, azuriteEndpoint(ports[1])+"/"+queue, "timeout=30"); err != nil {
			return err
		}
	}
	return callAzurite(ctx, http.MethodPut, azuriteEndpoint(ports[0])+"/"+bucket, "restype=container")
}

// callAzurite signs a request with no body and one parameter, so that tests of other stores need
// not link the Azure SDK.
func callAzurite(ctx context.Context, method, url, parameter string) error {
	request, err := http.NewRequestWithContext(ctx, method, url+"?"+parameter, nil)
	if err != nil {
		return err
	}
	date := time.Now().UTC().Format(http.TimeFormat)
	mac := hmac.New(sha256.New, []byte(azuriteSecret))
	mac.Write(fmt.Appendf(nil, "%s%sx-ms-date:%s\nx-ms-version:%s\n/%s%s\n%s", method, strings.Repeat("\n", 12),
		date, azuriteAPI, azuriteAccount, request.URL.Path, strings.Replace(parameter, "=", ":", 1)))
	request.Header.Set("x-ms-date", date)
	request.Header.Set("x-ms-version", azuriteAPI)
	request.Header.Set("Authorization", "SharedKey "+azuriteAccount+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return send(request)
}

// URL spells out a key of the container for lakedrop.
func (a *Azurite) URL(key string) string { return "az://" + a.Container + "/" + key }

// DeltaURL spells out a key for delta-rs, which on Azurite ignores the folder of an az:// URL.
func (a *Azurite) DeltaURL(key string) string { return "abfs://" + a.Container + "/" + key }

// Settings is the entry of stores that leads to the container. The key is in [Azurite.Env].
func (a *Azurite) Settings() store.Settings {
	return store.Settings{URL: a.URL(""), Endpoint: a.Endpoint}
}

// ConnectionString serves for both blobs and queues.
func (a *Azurite) ConnectionString() string {
	return fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s;QueueEndpoint=%s",
		a.Account, azuriteKey(), a.Endpoint, a.QueueEndpoint)
}

// Env lists, as NAME=value, what leads lakedrop and delta-rs to this server and to no other.
func (a *Azurite) Env() []string {
	return []string{
		"AZURE_STORAGE_CONNECTION_STRING=" + a.ConnectionString(),
		"AZURE_STORAGE_ACCOUNT_NAME=" + a.Account,
		"AZURE_STORAGE_ACCOUNT_KEY=" + azuriteKey(),
		"AZURE_STORAGE_USE_EMULATOR=true",
		"AZURITE_BLOB_STORAGE_URL=" + strings.TrimSuffix(a.Endpoint, "/"+a.Account),
	}
}
