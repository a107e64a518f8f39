package awssecret

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

func TestRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ SecretID string }
		if json.NewDecoder(r.Body).Decode(&asked) != nil || r.Header.Get("X-Amz-Target") != "secretsmanager.GetSecretValue" || asked.SecretID == "other" {
			http.Error(w, `{"__type":"AccessDeniedException","message":"not for you"}`, http.StatusBadRequest)
			return
		}
		region := strings.Split(r.Header.Get("Authorization"), "/")[2]
		_, _ = fmt.Fprintf(w, `{"SecretString":"from %s"}`, region)
	}))
	defer server.Close()
	settings := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("id", "key", "")}
	for name, want := range map[string]string{
		"prod/db": "from us-east-1<nil>", "arn:aws:secretsmanager:eu-west-1:111122223333:secret:db-AbCdEf": "from eu-west-1<nil>",
		"other": "AccessDeniedException: not for you",
	} {
		if value, err := readWith(t.Context(), settings, name); value+fmt.Sprint(err) != want {
			t.Errorf("%s: got %q, %v", name, value, err)
		}
	}
}
