package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const flows = `work: @lake/ops/work
notify: {webhook: "${NO_SUCH_HOOK}"}
flows:
  orders:
    source: {url: "@drop/in/a b,é", listing: {url: @lake/listings}}
    table: {url: @lake/tables/orders}
    archive: {url: @lake/archive}
  forward:
    source: {url: @feed/out}
    copy: {url: "@lake/tables/day=1"}
  nested:
    source: {url: @feed/out/deep}
    table: {url: gs://elsewhere/t}
  parquet:
    table: {url: @lake/raw, register: true}
`

func load(t *testing.T, scheme string, more ...string) Loaded {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lakedrop.yaml")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(flows+strings.Join(more, ""), "@", scheme)), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestAWS(t *testing.T) {
	loaded := load(t, "s3://")
	stack, err := loaded.AWS("amd64", "aws")
	if err != nil || stack.Architecture != "x86_64" || !slices.Equal(stack.Outside, []string{"gs://elsewhere/t"}) || len(stack.Widened) > 0 {
		t.Fatalf("got %+v, %v", stack, err)
	}
	const start = `{"source":["aws.s3"],"detail-type":["Object Created"],"detail":`
	var rules []string
	for _, rule := range stack.Rules {
		rules = append(rules, string(rule.Function)+" "+strings.TrimPrefix(rule.Pattern, start))
	}
	if want := []string{
		`upload {"bucket":{"name":["lake"]},"object":{"key":[{"prefix":"ops/work/v1/listed/"}]}}}`,
		`deltalog {"bucket":{"name":["lake"]},"object":{"key":[{"prefix":"ops/work/v1/staged/"}]}}}`,
		`archive {"bucket":{"name":["lake"]},"object":{"key":[{"prefix":"ops/work/v1/settled/"}]}}}`,
		`upload {"$or":[{"bucket":{"name":["drop"]},"object":{"key":[{"prefix":"in/a"}]}},` +
			`{"bucket":{"name":["feed"]},"object":{"key":[{"prefix":"out/"}]}},{"bucket":{"name":["lake"]},"object":{"key":[{"prefix":"raw/"}]}}]}}`,
	}; !slices.Equal(rules, want) {
		t.Errorf("rules %q", rules)
	}
	// What upload, deltalog, archive and list may do: read, write, delete.
	for object, want := range map[string]string{
		"lake/ops/work/x": "rwd rwd rwd rwd", "drop/in/a b,é/x": "r r rd rd", "feed/out/deep/x": "r r r r",
		"lake/tables/orders/x": "rwd rwd  rwd", "lake/raw/x": "rwd rwd  rwd", "lake/tables/day=1/x": "rwd   rwd",
		"lake/archive/x": "r r rw rw", "lake/listings/x": "   rw", "lake/tables/orders2/x": "   ", "feed/x": "   ",
	} {
		if got := rightsOn(stack, object); got != want {
			t.Errorf("on %s the functions have %q, want %q", object, got, want)
		}
	}
	var passing []string
	for _, folder := range ledger.PassingFolders() {
		passing = append(passing, "ops/work/"+folder)
	}
	buckets := []Bucket{
		{"drop", true, []string{}, nil, ""}, {"feed", true, []string{}, nil, ""},
		{"lake", true, []string{"archive/", "listings/", "ops/work/", "raw/", "tables/day=1/", "tables/orders/"}, passing, ""},
	}
	if got := loaded.Buckets(); !reflect.DeepEqual(got, buckets) {
		t.Errorf("buckets %v", got)
	}
	if !loaded.Uses(store.GCS) || loaded.Uses(store.SFTP) || !slices.Equal(loaded.Variables, []string{"NO_SUCH_HOOK"}) {
		t.Errorf("stores or variables of %+v", loaded)
	}
}

func TestAzure(t *testing.T) {
	app, err := load(t, "az://").Azure("acct", "queue")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range app.Subscriptions {
		got = append(got, strings.ReplaceAll(fmt.Sprint(s.Function, " ", s.Operator, len(s.EventTypes), s.Subjects), "/blobServices/default/containers/", ""))
	}
	if want := []string{
		"upload StringBeginsWith3 [lake/blobs/ops/work/v1/listed/]", "deltalog StringBeginsWith3 [lake/blobs/ops/work/v1/staged/]",
		"archive StringBeginsWith3 [lake/blobs/ops/work/v1/settled/]", "upload StringBeginsWith3 [drop/blobs/in/a feed/blobs/out/ lake/blobs/raw/]",
		"upload StringIn1 [drop/blobs/in feed/blobs/out lake/blobs/raw]",
	}; !slices.Equal(got, want) {
		t.Errorf("subscriptions %q", got)
	}
	if got := fmt.Sprint(app.StorageAccount, app.ReadContainers, app.WriteContainers, app.Outside); got != "acct[feed] [drop lake] [gs://elsewhere/t]" {
		t.Errorf("got %s", got)
	}
}

func TestTheRolesCoverEachOutputsTable(t *testing.T) {
	const shop = "  shop: {source: {url: \"@drop/shop\"}, outputs: {a: {table: {url: \"@first/a\"}}, b: {table: {url: \"@second/b\"}}}}\n"
	stack, err := load(t, "s3://", shop).AWS("amd64", "aws")
	if got := rightsOn(stack, "first/a/x") + "|" + rightsOn(stack, "second/b/x"); err != nil || got != "rwd rwd  rwd|rwd rwd  rwd" {
		t.Errorf("on AWS the functions have %q (%v)", got, err)
	}
	app, err := load(t, "az://", shop).Azure("acct", "queue")
	if got := fmt.Sprint(app.WriteContainers); err != nil || got != "[drop first lake second]" {
		t.Errorf("on Azure they may write to %s (%v)", got, err)
	}
}

func TestAnotherAccountIsBeyondTheTemplate(t *testing.T) {
	at := func(account string) store.Location {
		return store.Location{Scheme: store.ADLS, Host: account + ".dfs.core.windows.net", Bucket: "c", Key: "k"}
	}
	app, err := Loaded{Plan: Plan{Work: at("ours"), places: []place{{use: work, at: at("ours")}, {use: source, at: at("theirs")}}}, Config: &config.Config{}}.Azure("ignored", "queue")
	if err != nil || app.StorageAccount != "ours" || len(app.Subscriptions) != 3 || !slices.Equal(app.Outside, []string{at("theirs").String()}) {
		t.Errorf("got %+v, %v", app, err)
	}
}

func TestAFolderThatStoresLeadsElsewhereIsBeyondTheTemplate(t *testing.T) {
	for _, setting := range []string{"endpoint: 'http://127.0.0.1:1'", "profile: PARTNER"} {
		stores := "stores: [{url: '@feed', " + setting + "}, {url: '@drop', region: eu-west-1}]\n"
		app, err := load(t, "az://", stores).Azure("acct", "queue")
		if text := fmt.Sprint(app.Subscriptions, app.ReadContainers); err != nil || strings.Contains(text, "feed") || !strings.Contains(text, "drop/blobs/in/a") || !slices.Contains(app.Outside, "az://feed/out") {
			t.Errorf("%s: got %+v, %v", setting, app, err)
		}
		if got := load(t, "s3://", stores).Buckets(); len(got) != 2 || got[0].Name != "drop" || got[1].Name != "lake" {
			t.Errorf("%s: buckets %v", setting, got)
		}
	}
}

func TestRolesAndKeysAreGranted(t *testing.T) {
	loaded := load(t, "s3://", `stores:
  - {url: "@feed", role_arn: "arn:aws-cn:iam::123456789012:role/feed", kms_key: theirs}
  - {url: "@lake", kms_key: 1234abcd}
  - {url: "@drop", kms_key: alias/drop}
`)
	stack, err := loaded.AWS("amd64", "aws-cn")
	if err != nil || !slices.Contains(stack.Outside, "s3://feed/out") || !slices.Equal(loaded.KeyAliases(), []string{"alias/drop"}) {
		t.Fatalf("outside %q, aliases %q, %v", stack.Outside, loaded.KeyAliases(), err)
	}
	for _, policy := range stack.Policies {
		const want = "[{Allow [s3:ListBucket] [arn:aws-cn:s3:::drop arn:aws-cn:s3:::lake]} {Allow [kms:Decrypt kms:GenerateDataKey] [arn:aws-cn:kms:*:*:key/1234abcd]} " +
			"{Allow [sts:AssumeRole] [arn:aws-cn:iam::123456789012:role/feed]}]"
		if got := fmt.Sprint(policy.Document.Statement[:3]); got != want {
			t.Errorf("%s has %s", policy.Name, got)
		}
	}
}

func TestCredentialsThatAFunctionCannotHaveAreRefused(t *testing.T) {
	const keys = "stores: [{url: '@feed', access_key_id: '${AWS_ACCESS_KEY_ID}', secret_access_key: '${SECRET}'}]"
	for _, c := range []struct {
		scheme, stores string
		onLambda       bool
		want           string
	}{
		{"s3://", "stores: [{url: '@feed', profile: partner}]", true, "role_arn"},
		{"s3://", "stores: [{url: '@unused', profile: partner}]", true, "<nil>"},
		{"az://", "stores: [{url: '@feed', profile: PARTNER}]", false, "<nil>"},
		{"s3://", keys, true, "PARTNER_AWS_ACCESS_KEY_ID"},
		{"s3://", keys, false, "<nil>"},
	} {
		if err := load(t, c.scheme, c.stores).CheckCredentials(c.onLambda); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v", c.stores, err)
		}
	}
}
