// Package secret loads a configuration together with the secrets that it refers to, and reads them again
// when one may have been changed. A cloud's store is linked by importing its package.
package secret

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakedrop/lakedrop/shared/config"
)

const (
	// timeLimit is for all secrets together. Lambda gives a function ten seconds to start.
	timeLimit = 8 * time.Second
	atOnce    = 32
	// Pause is the least time between two readings.
	Pause   = 10 * time.Second
	maxFile = 1 << 20
)

// Store returns a secret's value. It is called from several goroutines.
type Store func(ctx context.Context, name string) (string, error)

var stores = map[config.ReferenceKind]Store{config.FileSecret: readFile}

// Register is called by the init of a store's package.
func Register(kind config.ReferenceKind, s Store) { stores[kind] = s }

// Loader holds one configuration file as it was first read, and the values of its secrets.
type Loader struct {
	file    *config.File
	doubted atomic.Bool

	mu sync.Mutex
	// values are by secret, without a Field.
	values map[config.Reference]reading
	readAt time.Time
	// lacking says that the last parse went without some value.
	lacking bool
}

type reading struct {
	value string
	err   error
}

// Load reads a configuration file and its secrets. Flows that lack a value are blocked, and that may be all of them.
func Load(ctx context.Context, path string) (*Loader, *config.Config, error) {
	file, err := config.Read(path)
	if err != nil {
		return nil, nil, err
	}
	l := &Loader{file: file, values: map[config.Reference]reading{}}
	// The first parse only finds out which secrets there are, so that they can be read side by side.
	cfg, err := file.Load(l.lookup)
	if len(l.values) > 0 {
		l.lacking = false
		l.readAll(ctx)
		cfg, err = file.Load(l.lookup)
	} else if err == nil {
		err = cfg.Usable() // A variable is never set later.
	}
	return l, cfg, err
}

var errUnread = errors.New("it has not been read")

func (l *Loader) lookup(r config.Reference) (string, error) {
	if r.Kind == config.Variable {
		return config.Environment(r)
	}
	whole := config.Reference{Kind: r.Kind, Name: r.Name}
	if _, known := l.values[whole]; !known {
		l.values[whole] = reading{err: errUnread}
	}
	value, err := l.values[whole].value, l.values[whole].err
	if err == nil && r.Field != "" {
		value, err = field(value, r.Field)
	}
	if err != nil {
		l.lacking = true
		return "", fmt.Errorf("the secret %s:%s cannot be read: %w", r.Kind, r.Name, err)
	}
	return value, nil
}

// field gives errors of its own, since the decoder's quote the text.
func field(object, name string) (string, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(object), &fields) != nil {
		return "", errors.New("it is no JSON object, so leave out #" + name)
	}
	var text string
	if raw := fields[name]; raw == nil || string(raw) == "null" {
		return "", errors.New("it has no key " + name)
	} else if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, nil
}

// readAll reports whether any value is new. One that can no longer be read stays as it was, since it may still be good.
func (l *Loader) readAll(ctx context.Context) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	fresh := map[config.Reference]*reading{}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for r := range l.values {
		got := new(reading)
		fresh[r] = got
		group.Go(func() error {
			got.value, got.err = read(ctx, r)
			return nil
		})
	}
	_ = group.Wait() // Each has its own error.
	for r, got := range fresh {
		if was := l.values[r]; got.err == nil || was.err != nil {
			l.values[r], changed = *got, changed || got.err == nil && (was.err != nil || was.value != got.value)
		}
	}
	l.readAt = time.Now()
	return changed
}

func read(ctx context.Context, r config.Reference) (string, error) {
	store := stores[r.Kind]
	if store == nil {
		return "", errors.New("this program was built without its store: run lakedrop pack with this configuration")
	}
	value, err := store(ctx, r.Name)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("no answer within %v", timeLimit)
	case err == nil && value == "":
		return "", errors.New("it is empty")
	}
	return value, err
}

// readFile drops the line end that editors and echo add.
func readFile(_ context.Context, path string) (string, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err != nil {
		return "", errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", errors.New("it is not a plain file of at most 1 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxFile), unicode.BOMOverride(transform.Nop)))
	return strings.TrimRight(string(data), "\r\n"), err
}

// Doubt says that something has failed, for which an old secret may be the reason.
func (l *Loader) Doubt() { l.doubted.Store(true) }

// Refresh reads the secrets again after a Doubt, or while one is lacking. It returns nil unless a value has changed.
func (l *Loader) Refresh(ctx context.Context) (*config.Config, error) {
	if !l.mu.TryLock() {
		return nil, nil
	}
	defer l.mu.Unlock()
	if len(l.values) == 0 || time.Since(l.readAt) < Pause {
		return nil, nil
	}
	if doubted := l.doubted.Swap(false); !doubted && !l.lacking || !l.readAll(ctx) {
		return nil, nil
	}
	l.lacking = false
	return l.file.Load(l.lookup)
}
