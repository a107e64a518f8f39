package testenv_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

const writeAndRead = `
import sys, deltalake, pyarrow
for url in sys.argv[1:]:
    deltalake.write_deltalake(url, pyarrow.table({"n": [1, 2]}))
    print(deltalake.DeltaTable(url).to_pyarrow_table()["n"].to_pylist())
`

func TestTheEnvironmentLeadsDeltaRSToBothServers(t *testing.T) {
	minio, azurite := testenv.MinIO(t), testenv.Azurite(t, "upload")
	if got := string(testenv.Python(t, writeAndRead, minio.URL("t"), azurite.DeltaURL("t"))); got != "[1, 2]\n[1, 2]\n" {
		t.Errorf("read %q", got)
	}
}

func TestMinIONotifiesTheWebhook(t *testing.T) {
	testenv.Tool(t, "minio")
	events := make(chan string, 16)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			events <- string(body)
		}
	}))
	defer hook.Close()
	minio, err := emulator.StartMinIO(t.Context(), emulator.MinIOOptions{Webhook: hook.URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = minio.Stop() })
	for _, variable := range minio.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	testenv.Python(t, writeAndRead, minio.URL("t"))
	if event := <-events; !strings.Contains(event, "s3:ObjectCreated:Put") {
		t.Errorf("event %s", event)
	}
}
