package unpack

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/lakedrop/lakedrop/shared/store"
)

// spoolMemory is the most bytes that a Spool keeps in memory.
const spoolMemory = 8 << 20

// Spool keeps bytes that have to be read again or out of order. Past spoolMemory they go to a
// temporary file, under a key that only this process ever has, so that not even a crash leaves them
// readable. All writes come before the first read. The zero value is empty.
type Spool struct {
	memory []byte
	size   int64
	file   *os.File
	key    cipher.Block
}

func (s *Spool) Write(p []byte) (int, error) {
	s.memory = append(s.memory, p...)
	if len(s.memory) > spoolMemory {
		return len(p), s.spill()
	}
	return len(p), nil
}

// spill moves what is in memory to the end of the file.
func (s *Spool) spill() (err error) {
	if s.file == nil {
		secret := make([]byte, 32)
		_, _ = rand.Read(secret) // It never fails.
		if s.key, err = aes.NewCipher(secret); err != nil {
			return err
		}
		if s.file, err = os.CreateTemp("", "lakedrop-"); err != nil {
			return fmt.Errorf("this file needs temporary disk: %w", err)
		}
		_ = os.Remove(s.file.Name()) // Windows allows this only after Close.
	}
	s.scramble(s.memory, s.size)
	if _, err := s.file.Write(s.memory); err != nil {
		return fmt.Errorf("this file needs more temporary disk: %w", err)
	}
	s.size, s.memory = s.size+int64(len(s.memory)), s.memory[:0]
	return nil
}

// scramble encrypts or decrypts the bytes that lie at an offset in the file.
func (s *Spool) scramble(p []byte, offset int64) {
	var counter, skipped [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	stream, before := cipher.NewCTR(s.key, counter[:]), skipped[:offset%aes.BlockSize]
	stream.XORKeyStream(before, before)
	stream.XORKeyStream(p, p)
}

// Size is the number of bytes written.
func (s *Spool) Size() int64 { return s.size + int64(len(s.memory)) }

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.size {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), s.size-offset)], offset)
		s.scramble(p[:n], offset)
		if err != nil {
			return n, err
		}
	}
	if from := offset + int64(n) - s.size; 0 <= from && from < int64(len(s.memory)) {
		n += copy(p[n:], s.memory[from:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close frees the memory and the file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
		_ = os.Remove(s.file.Name())
	}
	*s = Spool{}
}

// spooled lets a reader that takes ranges of a stored file take them from a spool. It serves only Read.
type spooled struct {
	store.Backend
	spool *Spool
}

func (b spooled) Read(_ context.Context, _ string, o store.ReadOptions) (io.ReadCloser, error) {
	if o.Length == 0 {
		o.Length = b.spool.Size() - o.Offset
	}
	return io.NopCloser(io.NewSectionReader(b.spool, o.Offset, o.Length)), nil
}
