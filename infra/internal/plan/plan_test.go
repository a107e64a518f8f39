package plan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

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
	const want = `Architecture="x86_64"
WorkBucket="lake"
WorkPrefix="ops/work/"
Watched="drop@in/a%feed@out/%lake@raw/"
BucketArns="arn:aws:s3:::drop,arn:aws:s3:::feed,arn:aws:s3:::lake"
SourceArns="arn:aws:s3:::drop/in/a?b??/*,arn:aws:s3:::feed/out/*,arn:aws:s3:::feed/out/deep/*"
ArchivedSourceArns="arn:aws:s3:::drop/in/a?b??/*"
TableArns="arn:aws:s3:::lake/raw/*,arn:aws:s3:::lake/tables/orders/*"
CopyArns="arn:aws:s3:::lake/tables/day=1/*"
ArchiveArns="arn:aws:s3:::lake/archive/*"
ListingArns="arn:aws:s3:::lake/listings/*"
AssumedRoleArns=""
StoreKeyArns=""
`
	if got, outside, err := loaded.AWS("amd64"); err != nil || got != want || !slices.Equal(outside, []string{"gs://elsewhere/t"}) {
		t.Errorf("got\n%sand outside %q", got, outside)
	}
	buckets := []Bucket{
		{"drop", true, []string{}, nil, ""}, {"feed", true, []string{}, nil, ""},
		{"lake", true, []string{"archive/", "listings/", "ops/work/", "raw/", "tables/day=1/", "tables/orders/"}, []string{
			"ops/work/v1/listed/", "ops/work/v1/staged/", "ops/work/v1/settled/", "ops/work/v1/reading/", "ops/work/v1/kept/", "ops/work/v1/state/_timer/", "ops/work/_lakedrop_tmp/",
		}, ""},
	}
	if got := loaded.Buckets(); !reflect.DeepEqual(got, buckets) {
		t.Errorf("buckets %v", got)
	}
	if !loaded.Uses(store.GCS) || loaded.Uses(store.SFTP) || !slices.Equal(loaded.Variables, []string{"NO_SUCH_HOOK"}) {
		t.Errorf("stores or variables of %+v", loaded)
	}
}

func TestAzure(t *testing.T) {
	text, outside, err := load(t, "az://").Azure("acct", "queue")
	if err != nil {
		t.Fatal(err)
	}
	var got struct{ Parameters azureParameters }
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	want := azureParameters{
		value[string]{"acct"}, value[string]{"lake"}, value[string]{"ops/work/"},
		value[[]string]{[]string{"drop/in/a", "feed/out/", "lake/raw/"}}, value[[]string]{[]string{"drop/in", "feed/out", "lake/raw"}},
		value[[]string]{[]string{"feed"}}, value[[]string]{[]string{"drop", "lake"}}, value[string]{"queue"},
	}
	if !reflect.DeepEqual(got.Parameters, want) || !slices.Equal(outside, []string{"gs://elsewhere/t"}) {
		t.Errorf("got %s and outside %q", text, outside)
	}
}

func TestAnotherAccountIsBeyondTheTemplate(t *testing.T) {
	at := func(account string) store.Location {
		return store.Location{Scheme: store.ADLS, Host: account + ".dfs.core.windows.net", Bucket: "c", Key: "k"}
	}
	text, outside, err := Plan{Work: at("ours"), places: []place{{use: work, at: at("ours")}, {use: source, at: at("theirs")}}}.Azure("ignored", "queue")
	if err != nil || !strings.Contains(text, `"ours"`) || strings.Contains(text, "c/k/") || !slices.Equal(outside, []string{at("theirs").String()}) {
		t.Errorf("got %s, outside %q, %v", text, outside, err)
	}
}

func TestAFolderThatStoresLeadsElsewhereIsBeyondTheTemplate(t *testing.T) {
	for _, setting := range []string{"endpoint: 'http://127.0.0.1:1'", "profile: PARTNER"} {
		stores := "stores: [{url: '@feed', " + setting + "}, {url: '@drop', region: eu-west-1}]\n"
		text, outside, err := load(t, "az://", stores).Azure("acct", "queue")
		if err != nil || strings.Contains(text, "feed") || !strings.Contains(text, "drop/in/a") || !slices.Contains(outside, "az://feed/out") {
			t.Errorf("%s: got %s, outside %q, %v", setting, text, outside, err)
		}
		if got := load(t, "s3://", stores).Buckets(); len(got) != 2 || got[0].Name != "drop" || got[1].Name != "lake" {
			t.Errorf("%s: buckets %v", setting, got)
		}
	}
}

func TestManyFlowsFitAWSOrAreRefused(t *testing.T) {
	sources := func(n int) (p Plan) {
		for i := range n {
			p.places = append(p.places, place{use: source, at: store.Location{Scheme: store.S3, Bucket: "b", Key: fmt.Sprintf("landing/partner-%03d", i)}})
		}
		return p
	}
	p := sources(100)
	text, _, err := p.AWS("amd64")
	_, list, _ := strings.Cut(text, `Watched="b@`)
	list, _, _ = strings.Cut(list, `"`)
	prefixes := strings.Split(list, "+")
	if size := len(list) + len(prefixes)*len(`{"prefix":""}`); err != nil || size > 1880 || size < 1000 {
		t.Errorf("prefixes of %d characters: %v", size, err)
	}
	for _, pl := range p.places {
		if !slices.ContainsFunc(prefixes, func(start string) bool { return strings.HasPrefix(pl.at.Prefix(), start) }) {
			t.Errorf("%s raises no event", pl.at)
		}
	}
	if _, _, err := sources(120).AWS("amd64"); err == nil || !strings.Contains(err.Error(), "several stacks") {
		t.Errorf("120 sources: %v", err)
	}
}

func TestRolesAndKeysAreGranted(t *testing.T) {
	loaded := load(t, "s3://", `stores:
  - {url: "@feed", role_arn: "arn:aws:iam::123456789012:role/feed", kms_key: theirs}
  - {url: "@lake", kms_key: 1234abcd}
  - {url: "@drop", kms_key: alias/drop}
`)
	text, outside, err := loaded.AWS("amd64")
	want := "AssumedRoleArns=\"arn:aws:iam::123456789012:role/feed\"\nStoreKeyArns=\"arn:aws:kms:*:*:key/1234abcd\"\n"
	if err != nil || !strings.HasSuffix(text, want) || !slices.Contains(outside, "s3://feed/out") || !slices.Equal(loaded.KeyAliases(), []string{"alias/drop"}) {
		t.Errorf("got\n%soutside %q, aliases %q, %v", text, outside, loaded.KeyAliases(), err)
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
