// Package unpack gives the bytes and the text of an input file, through whatever compresses, archives or encrypts it.
package unpack

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// SmallFile is the most bytes that a file may unpack to and still need next to no memory.
const SmallFile = 256 << 10

// Source is a stored file or a file in one, and how to read it. It may be read several times, one
// after the other, and is then closed.
type Source struct {
	Folder store.Folder
	Object store.Object
	Format config.Format
	// Workers is the most goroutines that a pass over the file may keep busy.
	Workers int
	// Progress, if set, is told how many stored bytes a pass has read.
	Progress func(bytes int64)
	// Outgrow, if set, is called once, when the file turns out to unpack to more than SmallFile.
	Outgrow func() error

	// Kept is what the file's reader keeps from one pass to the next.
	Kept any
	// Findings may be nil until Learned is called.
	Findings *Findings

	hash string
	// contentHash is set once content that is wrapped, or is a member, has been read to its end.
	contentHash string
	// small has the stored bytes of a small file, once they have been read, so that another pass costs no request.
	small   []byte
	trailer *trailer
	// lines is nil until a pass has asked for it.
	lines *Lines
	nesting
}

// Unpacks notes that the file unpacks to at least so many bytes.
func (s *Source) Unpacks(size int64) error {
	s.unpacked = max(s.unpacked, size)
	s = s.root()
	outgrow := s.Outgrow
	if size <= SmallFile || outgrow == nil {
		return nil
	}
	s.Outgrow = nil
	return outgrow()
}

// Hash identifies the stored bytes. It is empty until a pass has read them to their end.
func (s *Source) Hash() string { return s.hash }

// CopyTo writes the stored bytes to w, and so learns the Hash.
func (s *Source) CopyTo(ctx context.Context, w io.Writer) error {
	body, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, body, make([]byte, min(s.Object.Size+1, 256<<10)))
	return err
}

func (s *Source) open(ctx context.Context) (io.ReadCloser, error) {
	if s.stream != nil {
		return s.stream(ctx)
	}
	if s.small != nil {
		return io.NopCloser(bytes.NewReader(s.small)), nil
	}
	body, err := s.Folder.Read(ctx, s.Object.Key, store.ReadOptions{Version: s.Object.Version})
	if err != nil {
		return nil, err
	}
	return &stored{ReadCloser: body, source: s, hasher: xxh3.New()}, nil
}

// stored hashes and counts the bytes as they lie in the store. It remembers the store's failure,
// so that no decoder above it can pass that off as bad data.
type stored struct {
	io.ReadCloser
	source  *Source
	hasher  *xxh3.Hasher
	read    int64
	kept    []byte
	ended   bool
	failure error
}

func (b *stored) Read(p []byte) (int, error) {
	if b.failure != nil {
		return 0, b.failure
	}
	if b.ended {
		return 0, io.EOF
	}
	s := b.source
	n, err := b.ReadCloser.Read(p)
	_, _ = b.hasher.Write(p[:n]) // A hash takes any bytes.
	if b.read += int64(n); max(b.read, s.Object.Size) <= SmallFile {
		b.kept = append(slices.Grow(b.kept, int(max(s.Object.Size, b.read))-len(b.kept)), p[:n]...)
	}
	if s.Progress != nil && n > 0 {
		s.Progress(b.read)
	}
	if err == nil {
		return n, nil
	}
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		if b.read == s.Object.Size {
			b.ended, s.hash, s.small = true, spellHash(b.hasher.Sum128()), b.kept
			return n, io.EOF
		}
		err = fmt.Errorf("got %d of %d bytes: %w", b.read, s.Object.Size, io.ErrUnexpectedEOF)
	}
	b.failure = fmt.Errorf("read %s: %w", s.Folder.URL(s.Object.Key), err)
	return n, b.failure
}

// Confirm fails unless the file is still at its version. A pass that stops early has not been told
// of a rewrite, and may have judged a mix of two versions.
func (s *Source) Confirm(ctx context.Context) error {
	if s.hash != "" || s.Object.Version == "" {
		return nil
	}
	now, err := s.Folder.Stat(ctx, s.Object.Key)
	if err == nil && now.Version != s.Object.Version {
		return fmt.Errorf("read %s: %w", s.Folder.URL(s.Object.Key), store.ErrChanged)
	}
	return err
}
