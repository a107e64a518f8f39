package disk

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	blockSize = 1 << 20
	// ringSize is how far the disk may fall behind a writer.
	ringSize = 6 * blockSize
	// mostRings bounds the memory. Further files go through the page cache.
	mostRings = 2
)

// directFileSystems gain from direct writes. Over a network, each would wait for the server.
var directFileSystems = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC}

var ringsInUse atomic.Int32

// output writes a new file from its start. Past the first block, it goes round the page cache where
// it can: filling that and writing it back takes eight times the processor time.
type output struct {
	file *os.File
	size int64
	// ring is nil while the page cache is used. block is the part of it that is being filled.
	ring, block []byte
	full        chan []byte
	// free gives each block back, with the outcome of its write.
	free chan written
}

type written struct {
	block []byte
	err   error
}

func (o *output) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if o.size == blockSize {
			o.startDirect()
		}
		piece := p[n:]
		if o.ring != nil || o.size < blockSize {
			piece = piece[:min(len(piece), int(blockSize-o.size%blockSize))]
		}
		if o.ring == nil {
			_, err = o.file.Write(piece)
		} else if o.block = append(o.block, piece...); len(o.block) == blockSize {
			o.full <- o.block
			next := <-o.free
			o.block, err = next.block[:0], next.err
		}
		n, o.size = n+len(piece), o.size+int64(len(piece))
	}
	return n, err
}

// startDirect leaves the file as it is unless all that direct writes need can be had.
func (o *output) startDirect() {
	var system unix.Statfs_t
	if unix.Fstatfs(int(o.file.Fd()), &system) != nil || !slices.Contains(directFileSystems, uint32(system.Type)) {
		return
	}
	if ringsInUse.Add(1) <= mostRings {
		o.ring, _ = unix.Mmap(-1, 0, ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	}
	if o.ring == nil || setFlags(o.file, unix.O_DIRECT) != nil {
		o.releaseRing()
		return
	}
	_ = unix.Madvise(o.ring, unix.MADV_HUGEPAGE) // A device takes one long piece of memory faster than many pages.
	o.block, o.full, o.free = o.ring[:0:blockSize], make(chan []byte, ringSize/blockSize), make(chan written, ringSize/blockSize)
	for block := range slices.Chunk(o.ring[blockSize:], blockSize) {
		o.free <- written{block: block}
	}
	go func() {
		defer close(o.free)
		var err error
		for block := range o.full {
			if err == nil {
				err = o.writeBlock(block)
			}
			o.free <- written{block, err}
		}
	}()
}

// writeBlock goes back to the page cache, for good, if the file system has taken the flag and then refuses the write.
func (o *output) writeBlock(block []byte) error {
	n, err := o.file.Write(block)
	if errors.Is(err, unix.EINVAL) && setFlags(o.file, 0) == nil {
		_, err = o.file.Write(block[n:])
	}
	return err
}

// drain puts all that was written in the file.
func (o *output) drain() (err error) {
	if o.ring == nil {
		return nil
	}
	defer o.releaseRing()
	close(o.full)
	for done := range o.free {
		err = cmp.Or(err, done.err)
	}
	// Only whole blocks can be written directly.
	if err = cmp.Or(err, setFlags(o.file, 0)); err == nil {
		_, err = o.file.Write(o.block)
	}
	return err
}

func (o *output) releaseRing() {
	if o.ring != nil {
		_ = unix.Munmap(o.ring) // It was mapped here, and whole.
	}
	o.ring, o.block = nil, nil
	ringsInUse.Add(-1)
}

func setFlags(file *os.File, flags int) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	return err
}
