package azure_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/azure"
)

func TestFindAccount(t *testing.T) {
	const (
		usual    = "AZURE_STORAGE_CONNECTION_STRING"
		one      = "DefaultEndpointsProtocol=https;AccountName=one;AccountKey=SECRET==;EndpointSuffix=core.windows.net"
		oneURL   = "https://one.blob.core.windows.net/c"
		twoURL   = "https://two.blob.core.windows.net/c"
		twoOnDFS = "abfss://c@two.dfs.core.windows.net"
	)
	for _, c := range []struct {
		name, url, variable, value string
		settings                   store.Settings
		want, refusal              string
		token                      bool
	}{
		{name: "connection string", url: "az://c", variable: usual, value: one, want: oneURL},
		{name: "the URL's own account", url: "abfss://c@one.dfs.core.windows.net", variable: usual, value: one, want: oneURL},
		{name: "another account's string", url: twoOnDFS, variable: usual, value: one, want: twoURL, token: true},
		{name: "another account's endpoint", url: "az://c", variable: usual, value: one, settings: store.Settings{Endpoint: "https://two.dfs.core.windows.net/"}, want: twoURL, token: true},
		{name: "a proxy", url: "az://c", variable: usual, value: one, settings: store.Settings{Endpoint: "http://127.0.0.1:1/one"}, want: "http://127.0.0.1:1/one/c"},
		{name: "signature", url: "az://c", variable: usual, value: "BlobEndpoint=https://one.blob.core.windows.net/;SharedAccessSignature=?sv=1&sig=x", want: oneURL + "?sv=1&sig=x"},
		{name: "profile", url: "az://c", variable: "OTHER", value: one, settings: store.Settings{Profile: "OTHER"}, want: oneURL},
		{name: "account", url: "az://c", variable: "AZURE_STORAGE_ACCOUNT", value: "two", want: twoURL, token: true},
		{name: "account name", url: "az://c", variable: "AZURE_STORAGE_ACCOUNT_NAME", value: "two", want: twoURL, token: true},
		{name: "nothing", url: "az://c", variable: usual, refusal: "no storage account is named"},
		{name: "profile of another account", url: twoOnDFS, variable: "OTHER", value: one, settings: store.Settings{Profile: "OTHER"}, refusal: "OTHER is for the account one, not two"},
		{name: "string pasted as profile", url: "az://c", variable: usual, value: one, settings: store.Settings{Profile: one}, refusal: "profile must name a variable"},
		{name: "damaged string", url: "az://c", variable: usual, value: "AccountKey=SECRET", refusal: "needs AccountName"},
		{name: "signed endpoint", url: "az://c", variable: usual, settings: store.Settings{Endpoint: oneURL + "?sig=SECRET"}, refusal: "no signature"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, name := range []string{usual, "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"} {
				t.Setenv(name, "")
			}
			t.Setenv(c.variable, c.value)
			at, err := store.Parse(c.url)
			is(t, err, nil)
			account, err := azure.FindAccount(at, c.settings)
			if c.refusal != "" {
				if unclassed(t, err, c.refusal); strings.Contains(err.Error(), "SECRET") {
					t.Errorf("the error holds the secret: %v", err)
				}
			} else if got := account.ContainerURL("c"); err != nil || got != c.want || (account.Token != nil) != c.token {
				t.Errorf("%s, token %t, error %v; want %s, token %t", got, account.Token != nil, err, c.want, c.token)
			}
		})
	}
}

func TestASignatureReachesTheServiceButNoError(t *testing.T) {
	sources := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		source := r.Header.Get("x-ms-rename-source")
		switch {
		case r.URL.Query().Get("sig") != "SECRET" || strings.Contains(r.URL.Path, "denied"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Get("action") == "append":
			w.WriteHeader(http.StatusAccepted)
		case r.Method == http.MethodPut:
			if source != "" {
				sources <- source
			}
			w.WriteHeader(http.StatusCreated)
		}
	}))
	defer server.Close()
	t.Setenv("SIGNED", "BlobEndpoint="+server.URL+"/one;SharedAccessSignature=sig=SECRET")
	const root = "abfss://c@one.dfs.core.windows.net"
	f := open(t, root, store.Settings{URL: root, Profile: "SIGNED"})

	is(t, draft(t, f, "what?", small, store.DraftOptions{TempDir: "é?"}).Publish(t.Context(), store.IfAbsent()), nil)
	if source := <-sources; !strings.HasPrefix(source, "/c/%C3%A9%3F/") || !strings.HasSuffix(source, ".tmp?sig=SECRET") {
		t.Errorf("rename source %q", source)
	}
	_, denied := f.Get(t.Context(), "denied")
	broken := azure.Plain(&url.Error{Op: "Get", URL: server.URL + "?sig=SECRET", Err: io.EOF})
	for _, err := range []error{denied, broken} {
		if err == nil || errors.Is(err, io.EOF) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("error %v", err)
		}
	}
}
