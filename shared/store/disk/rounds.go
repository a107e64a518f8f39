package disk

import "sync"

// rounds lets the writers to one folder share its syncs. Each waits for a sync that begins after it has asked,
// and so covers what it has done there.
type rounds struct {
	sync func(dir string) error

	mu     sync.Mutex
	latest map[string]*round
}

type round struct {
	begun bool
	done  chan struct{}
	err   error
}

var folderSyncs = rounds{sync: syncFolderNow, latest: map[string]*round{}}

func syncFolder(dir string) error { return folderSyncs.await(dir) }

func (r *rounds) await(dir string) error {
	r.mu.Lock()
	before := r.latest[dir]
	if before != nil && !before.begun {
		r.mu.Unlock()
		<-before.done
		return before.err
	}
	own := &round{begun: before == nil, done: make(chan struct{})}
	r.latest[dir] = own
	r.mu.Unlock()
	if before != nil {
		<-before.done
		r.mu.Lock()
		own.begun = true
		r.mu.Unlock()
	}
	own.err = r.sync(dir)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest[dir] == own {
		delete(r.latest, dir)
	}
	close(own.done)
	return own.err
}
