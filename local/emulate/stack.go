package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/infra/pack"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	configName = "lakedrop.yaml"
	pollEvery  = 100 * time.Millisecond
)

// cloud is what differs between the two emulations.
type cloud interface {
	// startStore starts the server, and returns the URL of its bucket and the variables that lead there.
	startStore(s *stack) (root string, env []string, err error)
	// startFunctions packs and starts the functions, and routes the store's events to them.
	startFunctions(s *stack) error
	// tick fires the timer, and waits for the list function.
	tick(ctx context.Context) error
	open(ctx context.Context, at store.Location, settings store.Settings) (store.Backend, error)
	uploadCommand(folder string) string
}

// stack is a running emulation.
type stack struct {
	cloud  cloud
	dir    string
	env    []string
	bucket store.Folder
	events router
	log    *log.Logger

	// ctx ends when the stack stops, and with it everything in group. Then cleanups run.
	ctx      context.Context
	cancel   context.CancelFunc
	group    sync.WaitGroup
	cleanups []func() error
}

// start also points this process's environment at the emulator, and at no real account.
func start(ctx context.Context, c cloud, configuration string, logs io.Writer) (_ *stack, err error) {
	s := &stack{cloud: c, log: log.New(logs, "", 0)}
	s.events.copies.Store(1)
	s.ctx, s.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			err = errors.Join(err, s.stop())
		}
	}()
	if s.dir, err = os.MkdirTemp("", "lakedrop-emulate-"); err != nil {
		return nil, err
	}
	s.cleanups = append(s.cleanups, func() error { return os.RemoveAll(s.dir) })
	root, env, err := c.startStore(s)
	if err != nil {
		return nil, err
	}
	if err := useOnly(env); err != nil {
		return nil, err
	}
	s.env = env
	resolver := store.NewResolver(store.Openers{store.S3: c.open, store.Blob: c.open}, nil)
	if s.bucket, err = resolver.Folder(ctx, root); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, configName), []byte(strings.ReplaceAll(configuration, "ROOT/", root)), 0o600); err != nil {
		return nil, err
	}
	return s, c.startFunctions(s)
}

func (s *stack) stop() error {
	s.cancel()
	s.group.Wait()
	var err error
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func useOnly(env []string) error {
	var err error
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "AZURE_") || name == "LAKEDROP_CONFIG" {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// pack runs the real packer for this machine, and unpacks the zip into the folder that it returns.
func (s *stack) pack(account string) (string, error) {
	packed, err := pack.Run(s.ctx, pack.Options{Config: filepath.Join(s.dir, configName), Out: s.dir, Account: account, Keys: true, ForThisMachine: true})
	if err != nil {
		return "", fmt.Errorf("pack the functions: %w", err)
	}
	archive, err := zip.OpenReader(packed.Zip)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	app := filepath.Join(s.dir, "app")
	return app, os.CopyFS(app, archive) // It keeps the execute bits.
}

// pause reports false once the stack is stopping.
func (s *stack) pause(d time.Duration) bool {
	select {
	case <-s.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// complain logs a fault of a stand-in or a function, unless stopping caused it.
func (s *stack) complain(who string, err error) {
	if err != nil && s.ctx.Err() == nil {
		s.log.Printf("emulate: %s: %v", who, err)
	}
}

func (s *stack) tickEvery(d time.Duration) {
	for s.pause(d) {
		s.complain("timer", s.cloud.tick(s.ctx))
	}
}
