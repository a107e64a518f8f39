package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

const secretFlow = `  secret:
    source: {url: @lake/in}
    table: {url: @lake/t}
    archive: {url: @lake/expiring, retention: 90d}
    notify:
      webhook: "${aws-secret:prod/hook#url}"
      headers:
        A: "${aws-secret:arn:aws:secretsmanager:eu-west-1:111122223333:secret:theirs}"
        B: "${azure-secret:https://Ours.vault.azure.net/secrets/Token/0a1b}"
        C: "${azure-secret:https://ours.vault.azure.net/secrets/token#key}"
`

func TestOnlyTheSecretsThatAreNamedMayBeRead(t *testing.T) {
	stack, err := load(t, "s3://", secretFlow).AWS("amd64", "aws")
	if err != nil {
		t.Fatal(err)
	}
	const want = "{Allow [secretsmanager:GetSecretValue] [arn:aws:secretsmanager:eu-west-1:111122223333:secret:theirs " +
		"arn:aws:secretsmanager:eu-west-1:111122223333:secret:theirs-?????? arn:aws:secretsmanager:*:*:secret:prod/hook-??????]}"
	for _, policy := range stack.Policies {
		if got := fmt.Sprint(policy.Document); !strings.Contains(got, want) {
			t.Errorf("%s has %s", policy.Name, got)
		}
	}
	if app, err := load(t, "az://", secretFlow).Azure("acct", "queue"); err != nil || fmt.Sprint(app.Vaults) != "[{ours [token]}]" {
		t.Errorf("vaults %v: %v", app.Vaults, err)
	}
}

func TestOnlyAnArchiveWithRetentionMayBeEmptied(t *testing.T) {
	stack, err := load(t, "s3://", secretFlow).AWS("amd64", "aws")
	if got := []string{rightsOn(stack, "lake/expiring/x"), rightsOn(stack, "lake/archive/x")}; err != nil || !slices.Equal(got, []string{"r r rw rwd", "r r rw rw"}) {
		t.Errorf("the functions have %q: %v", got, err)
	}
}

func TestFiveHundredFeedsFitWithASecretEach(t *testing.T) {
	l := feeds(store.S3, 500, layouts[0])
	for i := range 500 {
		l.Config.References = append(l.Config.References, config.Reference{Kind: config.AWSSecret, Name: fmt.Sprint("lakedrop/partner-", i)})
	}
	stack, err := l.AWS("amd64", "aws")
	if err != nil {
		t.Fatal(err)
	}
	withinAWSLimits(t, l, stack)
}
