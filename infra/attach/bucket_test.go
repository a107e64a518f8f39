package attach

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/lakedrop/lakedrop/infra/internal/plan"
)

// settings simulates a bucket's two settings, each of which a PUT replaces as a whole. MinIO has
// neither EventBridge nor this kind of lifecycle rule.
type settings struct {
	mu     sync.Mutex
	stored map[string]string
	denied bool
	puts   int
}

func (s *settings) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := "notification"
	if r.URL.Query().Has("lifecycle") {
		name = "lifecycle"
	}
	switch {
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		s.stored[name] = string(body)
		s.puts++
	case s.denied:
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	case s.stored[name] == "":
		http.Error(w, "<Error><Code>NoSuchLifecycleConfiguration</Code></Error>", http.StatusNotFound)
	default:
		_, _ = io.WriteString(w, s.stored[name])
	}
}

func (s *settings) attach(t *testing.T, bucket plan.Bucket) ([]string, error) {
	server := httptest.NewServer(s)
	defer server.Close()
	client := s3.New(s3.Options{BaseEndpoint: &server.URL, UsePathStyle: true, Region: "us-east-1", Credentials: aws.AnonymousCredentials{}})
	return attach(t.Context(), client, bucket)
}

func TestOtherNotificationsAndRulesStay(t *testing.T) {
	const notifications = `<NotificationConfiguration>
		<QueueConfiguration><Queue>arn:queue</Queue><Event>s3:ObjectCreated:*</Event>
			<Filter><S3Key><FilterRule><Name>prefix</Name><Value>theirs/</Value></FilterRule></S3Key></Filter></QueueConfiguration>
		<TopicConfiguration><Topic>arn:topic</Topic><Event>s3:ObjectRemoved:*</Event></TopicConfiguration>
		<CloudFunctionConfiguration><CloudFunction>arn:function</CloudFunction><Event>s3:ObjectRestore:*</Event></CloudFunctionConfiguration>
	</NotificationConfiguration>`
	rule := func(scope string) string {
		return `<LifecycleConfiguration><Rule><ID>theirs</ID>` + scope + `<Status>Enabled</Status><Expiration><Days>30</Days></Expiration></Rule></LifecycleConfiguration>`
	}
	for name, c := range map[string]struct {
		lifecycle string
		want      []string
	}{
		"no rules": {"", []string{"<Filter><Prefix>work/</Prefix></Filter>"}},
		"rules":    {rule("<Filter><Prefix>logs/</Prefix></Filter>"), []string{"<Filter><Prefix>logs/</Prefix></Filter>", "<Days>30</Days>", "<Filter><Prefix>work/"}},
		"old form": {rule("<Prefix>logs/</Prefix>"), []string{"</ID><Prefix>logs/</Prefix>", "<Days>30</Days>", "</ID><Prefix>work/"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &settings{stored: map[string]string{"notification": notifications, "lifecycle": c.lifecycle}}
			bucket := plan.Bucket{Name: "b", Events: true, Written: []string{"tables/", "work/"}}
			if changes, err := s.attach(t, bucket); err != nil || len(changes) != 3 {
				t.Fatalf("changed %q: %v", changes, err)
			}
			all := s.stored["notification"] + s.stored["lifecycle"]
			for _, want := range append(c.want, "<EventBridgeConfiguration", "arn:queue", "theirs/", "arn:topic", "arn:function", "tables/", "<DaysAfterInitiation>7<") {
				if !strings.Contains(all, want) {
					t.Errorf("%s is not in %s", want, all)
				}
			}
			if changes, err := s.attach(t, bucket); err != nil || len(changes) > 0 || s.puts != 2 {
				t.Errorf("the second run changed %q, with %d writes in all: %v", changes, s.puts, err)
			}
		})
	}
}

func TestASettingThatCannotBeReadIsNotReplaced(t *testing.T) {
	for _, bucket := range []plan.Bucket{{Name: "b", Events: true}, {Name: "b", Written: []string{"work/"}}} {
		s := &settings{stored: map[string]string{}, denied: true}
		if _, err := s.attach(t, bucket); err == nil || s.puts > 0 {
			t.Errorf("%d writes: %v", s.puts, err)
		}
	}
}

func TestOnlyBucketsOfTheConfigurationCanBeChosen(t *testing.T) {
	all := []plan.Bucket{{Name: "a"}, {Name: "b"}}
	if got, err := choose(all, []string{"b"}); err != nil || len(got) != 1 || got[0].Name != "b" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := choose(all, []string{"c"}); err == nil {
		t.Error("chose a stranger")
	}
}
