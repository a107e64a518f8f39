package attach

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABucketElsewhereOrDeniedStopsNoOther(t *testing.T) {
	regions := map[string]string{"denied": "eu-west-1", "far": "us-west-2", "lake": "eu-west-1"}
	buckets := map[string]*settings{}
	for name := range regions {
		buckets[name] = &settings{stored: map[string]string{"notification": "<NotificationConfiguration/>"}, denied: name == "denied"}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Trim(r.URL.Path, "/")
		w.Header().Set("X-Amz-Bucket-Region", regions[name])
		if !strings.Contains(r.Header.Get("Authorization"), "/"+regions[name]+"/") {
			w.WriteHeader(http.StatusMovedPermanently)
		} else if r.Method != http.MethodHead {
			buckets[name].ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "eu-west-1", "AWS_PROFILE": "", "AWS_ENDPOINT_URL": server.URL,
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	path := filepath.Join(t.TempDir(), "lakedrop.yaml")
	if err := os.WriteFile(path, []byte(`work: s3://lake/work
flows:
  a: {source: {url: s3://denied/in}, table: {url: s3://lake/a}}
  b: {source: {url: s3://far/in}, table: {url: s3://far/b}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var said string
	if err := Run(t.Context(), path, nil, func(s Step) { said += s.Bucket + ": " + s.Message + "\n" }); err == nil || !strings.HasPrefix(err.Error(), "denied: ") {
		t.Errorf("error %v", err)
	}
	for _, want := range []string{"far: its events stay in us-west-2", "{url: s3://far, region: us-west-2}", "far: ready", "lake: events now go", "lake: ready"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in\n%s", want, said)
		}
	}
	if far := buckets["far"].stored; strings.Contains(far["notification"], "EventBridge") || !strings.Contains(far["lifecycle"], "<Prefix>b/<") {
		t.Errorf("the far bucket has %q", far)
	}
	// Old versions go only where nothing is meant to last.
	for rule := range strings.SplitSeq(buckets["lake"].stored["lifecycle"], "<Rule>") {
		expires, passing := strings.Contains(rule, "<ExpiredObjectDeleteMarker>true") && strings.Contains(rule, "<NoncurrentDays>1<"), strings.Contains(rule, "old-versions")
		if expires != passing || expires && (strings.Contains(rule, "<Prefix>work/<") || strings.Contains(rule, "<Prefix>a/<")) {
			t.Errorf("the rule %s", rule)
		}
	}
	if !strings.Contains(said, "delete markers below /work/v1/staged/") {
		t.Errorf("markers pile up:\n%s", said)
	}
}
