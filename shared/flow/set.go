// Package flow joins a configuration to its stores, ledgers and tables. It is all that a handler
// is given, and all that it keeps between warm invocations.
package flow

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const defaultRequests = 16

// Notifier tells a receiver what became of a file, or of a flow's alert: the event has either Ended or Alert.
type Notifier interface {
	Notify(ctx context.Context, e Event) error
}

// Options is what the program round the handlers decides. Only Openers is required.
type Options struct {
	Openers store.Openers
	// Log gets one line for each file and step.
	Log *slog.Logger
	// Notifier is called for the outcomes that the configuration names.
	Notifier Notifier
	// Workers and Memory bound the conversion of one file. Zero leaves them to convert.
	Workers int
	Memory  int64
	// Requests is how many store requests a handler may have under way at once.
	Requests int
	// Spreads has each part of a delivery read by a call of its own.
	Spreads bool
	// Progress is told how much of a file has been read. It may be called from several goroutines.
	Progress func(file ledger.File, read int64)
	// Ended is told of each line of history that this process writes, likewise.
	Ended func(ledger.Entry)
	// Metrics is given every event, likewise.
	Metrics func(Event)
	// Failed is told that some request has failed, for which an outdated secret may be the reason.
	Failed func()
}

// Set is all flows of a configuration.
type Set struct {
	// Flows are in the order of their names.
	Flows []*Flow
	// Blocked are those that lack a value of their configuration. They can be reported on, and never run.
	Blocked []*Flow
	Log     *slog.Logger

	config   *config.Config
	options  Options
	resolver *store.Resolver
	work     store.Folder
	lanes    lanes

	mu     sync.Mutex
	tables map[store.Location]*delta.Table
	probed map[store.Location]*probed
	// writers are the flows of each table, by where its links lead.
	writers map[store.Location][]*Flow
}

// Open prepares the flows. It makes no request to any store.
func Open(ctx context.Context, cfg *config.Config, o Options) (*Set, error) {
	o.Requests = cmp.Or(o.Requests, defaultRequests)
	s := &Set{
		Log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), config: cfg, options: o,
		resolver: catalog.Resolver(o.Openers, cfg), lanes: newLanes(),
		tables: map[store.Location]*delta.Table{}, probed: map[store.Location]*probed{},
	}
	var err error
	if s.work, err = s.resolver.Folder(ctx, cfg.Work); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		f, err := s.newFlow(cfg.Flows[name])
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", name, err)
		}
		s.Flows = append(s.Flows, f)
	}
	for _, left := range cfg.Blocked {
		f, err := s.newFlow(left)
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", left.Name, err)
		}
		s.Blocked = append(s.Blocked, f)
	}
	for _, f := range s.Flows {
		for _, child := range f.Children {
			output := s.Flow(child.Name)
			f.OutputFlows, output.Whole, output.silent = append(f.OutputFlows, output), f, true
		}
	}
	return s, nil
}

func (s *Set) failed() {
	if s.options.Failed != nil {
		s.options.Failed()
	}
}

// OwnFlows are the flows that are no outputs.
func (s *Set) OwnFlows() []*Flow {
	return slices.DeleteFunc(slices.Clone(s.Flows), func(f *Flow) bool { return f.Parent != nil })
}

// Flow returns nil if there is none of that name.
func (s *Set) Flow(name string) *Flow {
	if i := slices.IndexFunc(s.Flows, func(f *Flow) bool { return f.Name == name }); i >= 0 {
		return s.Flows[i]
	}
	return nil
}

// Writers are the flows whose Delta table is the one at a URL, on a disk also through links.
func (s *Set) Writers(url string) []*Flow {
	place := config.RealPlace(url)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A link may lead elsewhere by now.
	if s.writers[place] == nil {
		s.writers = map[store.Location][]*Flow{}
		for _, f := range s.Flows {
			if f.Table != nil {
				at := config.RealPlace(f.Table.URL)
				s.writers[at] = append(s.writers[at], f)
			}
		}
	}
	return s.writers[place]
}

// Work is the work area.
func (s *Set) Work() store.Folder { return s.work }

// Folder opens a URL with the configuration's settings for it.
func (s *Set) Folder(ctx context.Context, url string) (store.Folder, error) {
	return s.resolver.Folder(ctx, url)
}

// Delta returns the table at a URL, and its folder. Flows that share a table share its snapshot.
func (s *Set) Delta(ctx context.Context, url string) (*delta.Table, store.Folder, error) {
	folder, err := s.Folder(ctx, url)
	if err != nil {
		return nil, folder, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[folder.Location()] == nil {
		s.tables[folder.Location()] = delta.Open(folder)
	}
	return s.tables[folder.Location()], folder, nil
}

// Forget drops what the process knows of a table, so that the next call reads its log afresh.
func (s *Set) Forget(ctx context.Context, url string) error {
	folder, err := s.Folder(ctx, url)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tables, folder.Location())
	return err
}

// Settings are the configuration's entries of stores, for what is not opened as a folder.
func (s *Set) Settings() []store.Settings { return s.config.Stores }

// Present reports whether that version of the file is still there.
func (s *Set) Present(ctx context.Context, file ledger.File) (bool, error) {
	folder, err := s.Folder(ctx, file.Folder)
	if err != nil {
		return false, err
	}
	object, found, err := folder.Find(ctx, file.Key)
	return found && object.Version == file.Version, err
}
