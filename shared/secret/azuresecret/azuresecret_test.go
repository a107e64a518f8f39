package azuresecret

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
)

// vault answers in place of the network.
type vault struct{}

func (vault) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch {
	case r.Header.Get("Authorization") == "":
		w.Header().Set("WWW-Authenticate", `Bearer authorization="https://login.invalid/tenant", resource="https://vault.invalid"`)
		w.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(r.URL.Path, "other"):
		http.Error(w, `{"error":{"code":"Forbidden"}}`, http.StatusForbidden)
	default:
		_, _ = fmt.Fprintf(w, `{"value":%q}`, strings.TrimSuffix(r.URL.Path, "/"))
	}
	response := w.Result()
	response.Request = r
	return response, nil
}

func TestRead(t *testing.T) {
	options := &azsecrets.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: vault{}}}
	for path, want := range map[string]string{
		"/secrets/db": "/secrets/db<nil>", "/secrets/db/0a1b": "/secrets/db/0a1b<nil>", "/secrets/other": "the vault answered 403 Forbidden",
	} {
		if value, err := readWith(t.Context(), &fake.TokenCredential{}, options, "https://ours.vault.invalid"+path); value+fmt.Sprint(err) != want {
			t.Errorf("%s: got %q, %v", path, value, err)
		}
	}
}
