package unpack

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// tarPass reads a tar archive from its start.
type tarPass struct {
	*tar.Reader
	content *Content
	// read counts the bytes that the archive's reader has taken.
	read int64
}

func (s *Source) openTar(ctx context.Context) (*tarPass, error) {
	content, err := s.Content(ctx)
	if err != nil {
		return nil, err
	}
	t := &tarPass{content: content}
	t.Reader = tar.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		t.read += int64(n)
		return n, err
	}))
	return t, nil
}

type readFunc func(p []byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func (t *tarPass) Close() error {
	t.content.Close()
	return nil
}

func (t *tarPass) blame(err error) error {
	switch failure := t.content.top.err; {
	case failure != nil && failure != io.EOF: //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return failure
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return input.Refuse("the tar archive is cut short: send the file again")
	}
	return input.Refuse("the tar archive is damaged (%v): send the file again", err)
}

// next gives the next entry, or nil at the mark of the archive's end.
func (t *tarPass) next() (*tar.Header, error) {
	const block = 512
	if _, err := io.Copy(io.Discard, t.Reader); err != nil {
		return nil, t.blame(err)
	}
	before := t.read
	header, err := t.Next()
	switch {
	case err == nil, errors.Is(err, tar.ErrInsecurePath): // A name is never used as a path.
		return header, nil
	// An archive that is cut between two members also ends in io.EOF, but without an empty block.
	case errors.Is(err, io.EOF) && t.read-before >= block:
		return nil, nil
	}
	return nil, t.blame(err)
}

// finish reads the padding, so that every wrapping is checked to its end.
func (t *tarPass) finish() error {
	padding := make([]byte, 16<<10)
	for {
		n, err := t.content.Read(padding)
		switch {
		case len(bytes.Trim(padding[:n], "\x00")) > 0:
			return input.Refuse("the file goes on after the end of its tar archive: send each archive as a file of its own")
		case err == io.EOF: //nolint:errorlint // As above.
			return nil
		case err != nil:
			return err
		}
	}
}

// tarEntries gives each entry of a tar archive to visit.
func (s *Source) tarEntries(ctx context.Context, visit func(entry) error) error {
	t, err := s.openTar(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	for index := 0; ; index++ {
		header, err := t.next()
		if err != nil {
			return err
		}
		if header == nil {
			return t.finish()
		}
		e, opened := entry{name: header.Name, mode: header.FileInfo().Mode(), size: header.Size}, false
		switch header.Typeflag {
		case tar.TypeLink:
			e.mode |= fs.ModeSymlink
		case tar.TypeXGlobalHeader:
			e.mode |= fs.ModeDir // It describes the archive, and is no file either.
		}
		e.open = func(ctx context.Context) (io.ReadCloser, error) {
			if opened {
				return s.tarMember(ctx, index)
			}
			opened = true
			return blamed{io.NopCloser(t), t.blame}, nil
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

// tarMember reads the archive again up to a member.
func (s *Source) tarMember(ctx context.Context, index int) (io.ReadCloser, error) {
	t, err := s.openTar(ctx)
	if err != nil {
		return nil, err
	}
	for range index + 1 {
		if _, err := t.next(); err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return blamed{t, t.blame}, nil
}
