package secret

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
)

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, dir, reference string) (*Loader, *config.Config) {
	t.Helper()
	path := filepath.Join(dir, "c.yaml")
	put(t, path, "flows: {a: {source: {url: 'sftp://u@h/in'}, table: {url: ./a}}}\nstores: [{url: 'sftp://u@h/', password: '"+reference+"'}]")
	loader, cfg, err := Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return loader, cfg
}

func TestASecretIsReadAgainAfterARefusal(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(dir, "password")
		loader, cfg := load(t, dir, "${file:password}")
		if cfg.Usable() == nil {
			t.Fatal("the flow is not blocked")
		}
		want := func(why, password string) {
			t.Helper()
			cfg, err := loader.Refresh(t.Context())
			if err != nil || (cfg == nil) != (password == "") || cfg != nil && (cfg.Stores[0].Password != password || len(cfg.Flows) != 1) {
				t.Fatalf("%s: got %+v, %v", why, cfg, err)
			}
			time.Sleep(Pause)
		}
		put(t, file, "\ufeff first \r\n")
		put(t, filepath.Join(dir, "c.yaml"), "half edited")
		want("too soon", "")
		want("it has come", " first ")
		put(t, file, "second\n")
		want("nothing has failed", "")
		loader.Doubt()
		want("it was refused", "second")
		loader.Doubt()
		want("it is the same", "")
		put(t, file, "")
		loader.Doubt()
		want("it is being rewritten", "")
	})
}

func TestWhatAStoreGives(t *testing.T) {
	Register(config.AWSSecret, func(ctx context.Context, name string) (string, error) {
		if name == "slow" {
			<-ctx.Done()
			return "", ctx.Err()
		}
		return map[string]string{"db": `{"password": "hush\"hush", "port": 5432}`, "plain": "hush"}[name], nil
	})
	for reference, want := range map[string]string{
		"${aws-secret:db#password}": `hush"hush`, "${aws-secret:db#port}": "5432", "a-${aws-secret:plain}": "a-hush",
		"${aws-secret:db#user}": "has no key user", "${aws-secret:plain#a}": "no JSON object", "${aws-secret:none}": "it is empty",
		"${aws-secret:slow}": "no answer within 8s", "${file:.}": "not a plain file", "${azure-secret:https://v/secrets/a}": "built without its store",
	} {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			_, cfg := load(t, dir, reference)
			if err := cfg.Usable(); err == nil && cfg.Stores[0].Password != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush")) {
				t.Errorf("%s: got %q and %v, want %q", reference, cfg.Stores[0].Password, err, want)
			}
		})
	}
}
