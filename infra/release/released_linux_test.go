package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runIn runs a program with no variables but those given.
func runIn(t *testing.T, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH="}, env...)
	printed, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %q: %w\n%s", filepath.Base(program), args, err, printed)
	}
	return string(printed), err
}

func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	if printed, err := exec.Command(testenv.Tool(t, "tar"), "-xf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return dir
}

// drop puts a file of two rows in a server's bucket, with the keys that the server's variables start with.
func drop(t *testing.T, endpoint string, env []string, key string) {
	settings := store.Settings{URL: "s3://lake/", Endpoint: endpoint, Region: "us-east-1"}
	settings.AccessKeyID, settings.SecretAccessKey = strings.TrimPrefix(env[0], "AWS_ACCESS_KEY_ID="), strings.TrimPrefix(env[1], "AWS_SECRET_ACCESS_KEY=")
	bucket, err := store.NewResolver(store.Openers{store.S3: s3.Open}, []store.Settings{settings}).Folder(t.Context(), settings.URL)
	must(t, err)
	must(t, bucket.Put(t.Context(), key, []byte("id,name\n1,Ada\n2,Grace\n"), store.Condition{}))
}

// TestARelease builds one for this machine, with the flags that are in Go's cache.
func TestARelease(t *testing.T) {
	testenv.Installed(t, "deploy")
	r := release{version: "1.2.3", out: t.TempDir(), targets: []string{"linux/" + runtime.GOARCH}, functions: []string{"aws/" + runtime.GOARCH + "/core"}, compiler: checkout{}}
	must(t, r.run(t.Context(), io.Discard))
	t.Run("deploys without Go", func(t *testing.T) {
		t.Parallel()
		deployRelease(t, filepath.Join(unpack(t, filepath.Join(r.out, "lakedrop_1.2.3_linux_"+runtime.GOARCH+".tar.gz")), "lakedrop"))
	})
	t.Run("runs from its image", func(t *testing.T) {
		t.Parallel()
		runImage(t, filepath.Join(r.out, "lakedrop_1.2.3_image.tar"))
	})
}

// rootModule is what a team writes. The provider's endpoint and keys come from the environment.
const rootModule = `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  skip_metadata_api_check = true
  max_retries             = 5
}

module "lakedrop" {
  source             = "./dist/aws/terraform"
  alarm_email        = "you@example.com"
  kms_key_arns       = ["arn:aws:kms:us-east-1:000000000000:key/1"]
  subnet_ids         = ["subnet-1", "subnet-2"]
  security_group_ids = ["sg-1"]
  variables          = { AREA = "work" }
}
`

var sameParameters = []string{
	"AlarmEmail=you@example.com", "KmsKeyArns=arn:aws:kms:us-east-1:000000000000:key/1", "SubnetIds=subnet-1,subnet-2", "SecurityGroupIds=sg-1", "EnvArea=work",
}

func startAccount(t *testing.T) *emulator.MiniStack {
	account, err := emulator.StartMiniStack(t.Context(), emulator.MiniStackOptions{Path: testenv.Installed(t, "ministack/bin/ministack"), IAM: true})
	must(t, err)
	t.Cleanup(func() { must(t, account.Stop()) })
	return account
}

// deployRelease packs 500 feeds, deploys the module to one account and the template to another, and holds the two equal.
func deployRelease(t *testing.T, program string) {
	home, link := t.TempDir(), filepath.Join(t.TempDir(), "lakedrop")
	must(t, os.Symlink(program, link))
	configuration := "work: s3://lake/${AREA}\nflows:\n"
	for i := range 500 {
		configuration += fmt.Sprintf("  feed%[1]d: {source: {url: s3://lake/landing/partner-%[1]d}, table: {url: s3://lake/tables/partner-%[1]d}, archive: {url: s3://lake/archive/partner-%[1]d}}\n", i)
	}
	must(t, os.WriteFile(filepath.Join(home, "lakedrop.yaml"), []byte(configuration), 0o600))
	must(t, os.WriteFile(filepath.Join(home, "main.tf"), []byte(rootModule), 0o600))
	byModule := startAccount(t)
	lakedrop := func(args ...string) (string, error) {
		return runIn(t, home, append(byModule.Env(), "AREA=work"), link, args...)
	}

	var zips [2][]byte
	for i := range zips {
		_, err := lakedrop("pack", "--cloud", "aws", "--arch", runtime.GOARCH)
		must(t, err)
		zips[i] = read(t, home, "dist/lakedrop-lambda.zip")
	}
	if !bytes.Equal(zips[0], zips[1]) {
		t.Error("packing again gives another zip")
	}
	must(t, os.WriteFile(filepath.Join(home, "sql.yaml"), []byte("work: s3://lake/w\nflows: {a: {source: {url: s3://lake/a}, database: {url: 'postgres://u@127.0.0.1/d', table: t}}}\n"), 0o600))
	if said, _ := lakedrop("pack", "-c", "sql.yaml"); !strings.Contains(said, "_connectors.zip is missing: unpack the whole archive") {
		t.Errorf("without the functions for databases, pack says %s", said)
	}

	tofu, applied := testenv.Tofu(t, home, byModule.Env()...), make(chan error, 1)
	go func() {
		printed, err := tofu("init")
		if err == nil {
			printed, err = tofu("apply", "-auto-approve", "-parallelism=30")
		}
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, printed[max(0, len(printed)-4000):])
		}
		applied <- err
	}()
	python := testenv.Installed(t, "ministack/bin/python")
	inAccount := func(account *emulator.MiniStack, args ...string) (found map[string]string) {
		printed, err := runIn(t, "../testdata", account.Env(), python, append([]string{"account.py"}, args...)...)
		must(t, err)
		must(t, json.Unmarshal([]byte(printed), &found))
		return found
	}
	byTemplate := startAccount(t)
	inAccount(byTemplate, append([]string{"deploy", filepath.Join(home, "dist", "aws", "template.yaml")}, sameParameters...)...)
	want := inAccount(byTemplate, "describe")
	must(t, <-applied)
	got := inAccount(byModule, "describe")
	if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) || len(want) < 20 || !strings.Contains(want["function list"], "ec2:") {
		t.Fatalf("the module made %.60q, and the template %.60q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
	for name := range want {
		if got[name] != want[name] {
			at := 0
			for at < min(len(got[name]), len(want[name])) && got[name][at] == want[name][at] {
				at++
			}
			t.Errorf("%.60s: the module has …%.200s, and the template …%.200s", name, got[name][max(0, at-80):], want[name][max(0, at-80):])
		}
	}
	if state := string(read(t, home, "terraform.tfstate")); strings.Count(state, `"subnet-2"`) != 4 {
		t.Error("not every function has joined the network")
	}

	_, err := lakedrop("attach")
	must(t, err)
	drop(t, byModule.Endpoint, byModule.Env(), "landing/partner-499/a.csv")
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		history, err := lakedrop("history", "--flow", "feed499", "--json")
		must(t, err)
		if strings.Contains(history, "s3://lake/archive/partner-499/processed/") {
			break
		}
		// The timer would come only after five minutes.
		if log := byModule.Log(); time.Since(began) > 2*time.Minute {
			t.Fatalf("the file did not load: %s\n%s", history, log[max(0, len(log)-4000):])
		}
	}
	if shown, err := lakedrop("show", "feed499"); err != nil || !strings.Contains(shown, "Grace") {
		t.Errorf("the table shows %s: %v", shown, err)
	}
}
