package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/secret"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func TestAnInstanceGoesOnWithARotatedPassword(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put("c.yaml", "work: s3://b/work\nflows: {a: {source: {url: 'sftp://u@h/in'}, table: {url: s3://b/a}}}\nstores: [{url: 'sftp://u@h/', password: '${file:password}'}]")
	synctest.Test(t, func(t *testing.T) {
		bucket := memory.New()
		open := func(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
			if at.Scheme == store.SFTP && s.Password != "new" {
				return nil, store.ErrDenied
			}
			return bucket, nil
		}
		secrets, cfg, err := secret.Load(t.Context(), filepath.Join(dir, "c.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		f := &flows{secrets: secrets, options: flow.Options{
			Openers: store.Openers{store.S3: open, store.SFTP: open}, Log: slog.New(slog.DiscardHandler), Failed: secrets.Doubt,
		}}
		if err := f.open(t.Context(), cfg); err != nil {
			t.Fatal(err)
		}
		tick := func() error {
			time.Sleep(time.Minute)
			return dispatch.Handle(t.Context(), f.current(t.Context()), dispatch.List, event.Event{Kind: event.Timer})
		}
		if err := tick(); err == nil || !strings.Contains(err.Error(), "flow a: ") || !strings.Contains(err.Error(), "cannot be read") {
			t.Errorf("without the secret: %v", err)
		}
		put("password", "old")
		if err := tick(); !errors.Is(err, store.ErrDenied) {
			t.Errorf("with the old password: %v", err)
		}
		put("password", "new")
		if err := tick(); err != nil {
			t.Errorf("with the new password: %v", err)
		}
	})
}
