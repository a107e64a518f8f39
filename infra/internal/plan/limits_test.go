package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// matches reads a resource as IAM does.
func matches(pattern, text []rune) bool {
	for ; len(pattern) > 0; pattern, text = pattern[1:], text[1:] {
		if pattern[0] == '*' {
			return matches(pattern[1:], text) || len(text) > 0 && matches(pattern, text[1:])
		}
		if len(text) == 0 || pattern[0] != '?' && pattern[0] != text[0] {
			return false
		}
	}
	return len(text) == 0
}

// rightsOn spells what upload, deltalog, archive and list may do with an object: read, write, delete.
func rightsOn(stack Stack, object string) string {
	allowed, arn := map[string]bool{}, "arn:aws:s3:::"+object
	for _, policy := range stack.Policies {
		for _, s := range policy.Document.Statement {
			if slices.ContainsFunc(s.Resource, func(resource string) bool {
				return strings.HasPrefix(arn, resource[:max(0, strings.IndexAny(resource, "*?"))]) && matches([]rune(resource), []rune(arn))
			}) {
				for _, action := range s.Action {
					allowed[string(policy.Function)+action] = true
				}
			}
		}
	}
	rights := make([]string, 4)
	for i, function := range []string{"upload", "deltalog", "archive", "list"} {
		for j, action := range []string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject"} {
			if allowed[function+action] {
				rights[i] += "rwd"[j : j+1]
			}
		}
	}
	return strings.Join(rights, " ")
}

// feeds lays out flows by a pattern of bucket/key, in which KIND is in, table or archive, NAME is the
// feed's, and ANY is different each time. Every tenth flow leaves its files where they are.
func feeds(scheme store.Scheme, n int, layout string) Loaded {
	p := Plan{Work: store.Location{Scheme: scheme, Bucket: "ops", Key: "work"}}
	p.places = []place{{use: work, at: p.Work}}
	word := func(of ...any) string { return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, of...))) }
	for i := range n {
		add := func(kind string, u use) {
			bucket, key, _ := strings.Cut(strings.NewReplacer("KIND", kind, "NAME", word(i), "ANY", word(i, kind)).Replace(layout), "/")
			p.places = append(p.places, place{use: u, at: store.Location{Scheme: scheme, Bucket: bucket, Key: key}})
		}
		add("in", source)
		add("table", table)
		if i%10 > 0 {
			add("in", archivedSource)
			add("archive", archive)
		}
	}
	return Loaded{Plan: p, Config: &config.Config{}}
}

var layouts = []string{"acme-production-lake/KIND/NAME", "acme-production-lake/partners/NAME/KIND", "acme-KIND/teams/finance/NAME", "b-NAME/KIND"}

func within(t *testing.T, what string, got, most int) {
	t.Helper()
	if got > most {
		t.Errorf("%s: %d, over the limit of %d", what, got, most)
	}
}

func covered(prefixes []string, text string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// withinAWSLimits holds a stack against the figures in AWS's documentation, and sees that no source goes unwatched.
func withinAWSLimits(t *testing.T, l Loaded, stack Stack) {
	t.Helper()
	attached := map[string]int{}
	for _, policy := range stack.Policies {
		text, _ := json.Marshal(policy.Document)
		within(t, "characters of a policy", len(text), 6144)
		attached[string(policy.Function)]++
		within(t, "policies of a role", attached[string(policy.Function)], 10)
	}
	var prefixes []string
	for _, rule := range stack.Rules {
		within(t, "characters of a pattern", len(rule.Pattern), 2048)
		prefixes = append(prefixes, rule.Prefixes...)
	}
	within(t, "rules of a bus", len(stack.Rules)+1, 300)
	const longestRule = len(`"arn:aws-us-gov:events:ap-southeast-2:123456789012:rule/",`) + 64
	within(t, "bytes of a queue's policy", 400+len(stack.Rules)*longestRule, 8192)
	cleaned := map[string][]string{}
	for _, bucket := range l.Buckets() {
		within(t, "lifecycle rules", len(bucket.Written)+len(bucket.Passing), 1000)
		cleaned[bucket.Name] = bucket.Written
	}
	for _, pl := range l.places {
		if pl.use == source && !covered(prefixes, pl.at.Bucket+"/"+pl.at.Prefix()) {
			t.Fatalf("%s raises no event", pl.at)
		}
		if slices.Contains(written, pl.use) && !covered(cleaned[pl.at.Bucket], pl.at.Prefix()) {
			t.Fatalf("%s keeps its unfinished uploads", pl.at)
		}
	}
}

// dueRights is what each folder needs.
func dueRights(l Loaded) map[string]string {
	due := map[string]string{}
	for _, pl := range l.places {
		due[pl.at.Bucket+"/"+pl.at.Prefix()+"a.csv"] = map[use]string{
			work: "rwd rwd rwd rwd", source: "r r r r", archivedSource: "r r rd rd", table: "rwd rwd  rwd", archive: "r r rw rw",
		}[pl.use]
	}
	return due
}

func TestFiveHundredFeedsFitAWSWithNoRightOnEachOthersFolders(t *testing.T) {
	for _, layout := range layouts[:3] {
		for n, exact := range map[int]bool{250: true, 500: false} {
			l := feeds(store.S3, n, layout)
			stack, err := l.AWS("amd64", "aws")
			if err != nil || (len(stack.Widened) == 0) != exact {
				t.Fatalf("%d of %s: %d are widened, %v", n, layout, len(stack.Widened), err)
			}
			withinAWSLimits(t, l, stack)
			for object, want := range dueRights(l) {
				if got := rightsOn(stack, object); got != want {
					t.Fatalf("%d of %s: on %s the functions have %q, want %q", n, layout, object, got, want)
				}
			}
			stranger := strings.NewReplacer("KIND", "table", "NAME", "payroll").Replace(layout) + "/a.csv"
			if got := rightsOn(stack, stranger); got != "   " {
				t.Errorf("%d of %s: on %s the functions have %q", n, layout, stranger, got)
			}
		}
	}
}

func TestRightsAreWidenedRatherThanLost(t *testing.T) {
	for layout, n := range map[string]int{"acme-production-lake/ANY": 500, "lake/" + strings.Repeat("long/", 40) + "KIND/NAME": 500, layouts[1]: 5000} {
		l := feeds(store.S3, n, layout)
		stack, err := l.AWS("amd64", "aws")
		if err != nil {
			t.Fatalf("%s: %v", layout, err)
		}
		withinAWSLimits(t, l, stack)
		l.places = l.places[:1001]
		for object, want := range dueRights(l) {
			got := strings.Split(rightsOn(stack, object), " ")
			for i, due := range strings.Split(want, " ") {
				if strings.Trim(due, got[i]) != "" {
					t.Fatalf("%s: on %s the functions have %q, want %q", layout, object, got, want)
				}
			}
		}
		for _, arn := range stack.Widened {
			if bucket, _, _ := strings.Cut(arn, "/"); strings.Contains(bucket, "*") {
				t.Errorf("%s reaches other buckets", arn)
			}
		}
	}
}

func TestABucketForEachPartnerFitsAWSUpToALimit(t *testing.T) {
	l := feeds(store.S3, 500, "lake/KIND/NAME")
	for i, pl := range l.places {
		if name, is := strings.CutPrefix(pl.at.Key, "in/"); is {
			l.places[i].at.Bucket, l.places[i].at.Key = "drop-"+name, "in"
		}
	}
	stack, err := l.AWS("amd64", "aws")
	if err != nil {
		t.Fatal(err)
	}
	withinAWSLimits(t, l, stack)
	if _, err := feeds(store.S3, 1000, layouts[3]).AWS("amd64", "aws"); err == nil || !strings.Contains(err.Error(), "several deployments") {
		t.Errorf("1,000 buckets: %v", err)
	}
	for i := range 101 {
		l.Variables = append(l.Variables, fmt.Sprint("V", i))
	}
	if _, err := l.AWS("amd64", "aws"); err == nil || !strings.Contains(err.Error(), "aws-secret") {
		t.Errorf("101 variables: %v", err)
	}
}

func TestFiveHundredFeedsFitAzure(t *testing.T) {
	for _, layout := range append(slices.Clone(layouts), "KIND-NAME/x", "lake/KIND/NAME/"+strings.Repeat("long/", 110)+"x") {
		l := feeds(store.Blob, 500, layout)
		app, err := l.Azure("acct", "queue")
		if err != nil {
			t.Fatalf("%s: %v", layout, err)
		}
		within(t, "subscriptions of a topic", len(app.Subscriptions), 500)
		within(t, "role assignments", len(app.ReadContainers)+len(app.WriteContainers), 4000)
		var prefixes []string
		for _, s := range app.Subscriptions {
			within(t, "characters of a subscription's name", len("lakedrop-1234567890123-"+s.Name), 64)
			within(t, "values of a filter", len(s.Subjects), 25)
			for _, value := range s.Subjects {
				within(t, "characters of a value", len(value), 512)
			}
			if s.Operator == "StringBeginsWith" {
				prefixes = append(prefixes, s.Subjects...)
			}
		}
		for _, pl := range l.places {
			if pl.use == source && !covered(prefixes, "/blobServices/default/containers/"+pl.at.Bucket+"/blobs/"+pl.at.Prefix()) {
				t.Fatalf("%s raises no event", pl.at)
			}
		}
	}
	if _, err := feeds(store.Blob, 1000, "KIND-NAME/x").Azure("acct", "queue"); err == nil || !strings.Contains(err.Error(), "several deployments") {
		t.Errorf("2,900 containers: %v", err)
	}
}
