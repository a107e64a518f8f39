package unpack

import (
	"archive/zip"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/lakedrop/lakedrop/shared/convert/internal/inflate"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	// maxZipDirectory bounds the list of members, which is read whole before they can be counted.
	maxZipDirectory = 8 << 20

	zipEncrypted = 1 // A bit of a member's flags.
	zipDeflate64 = 9
	zipBzip2     = 12
)

// Zip is an open zip file, for one goroutine.
type Zip struct {
	*zip.Reader
	file *ranges
	// what is the file's name in a refusal.
	what string
}

// OpenZip reads the list of members. what says what the file is, such as "workbook".
func (s *Source) OpenZip(ctx context.Context, what string) (*Zip, error) {
	seekable, err := s.Seekable(ctx)
	if err != nil {
		return nil, err
	}
	z := &Zip{file: &ranges{ctx: ctx, source: seekable, allowed: new(int64(maxZipDirectory))}, what: what}
	z.Reader, err = zip.NewReader(z.file, seekable.Object.Size)
	if errors.Is(err, zip.ErrInsecurePath) {
		err = nil // A name is never used as a path.
	}
	if errors.Is(err, errTooMuch) || err == nil && len(z.File) > MaxMembers {
		err = errTooManyMembers
	}
	if err != nil {
		z.Close()
		return nil, z.Blame(err)
	}
	z.file.allowed = nil
	z.RegisterDecompressor(zip.Deflate, inflate.NewReader)
	z.RegisterDecompressor(zipDeflate64, inflate.NewReader64)
	z.RegisterDecompressor(zipBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	return z, nil
}

// Close ends the reading.
func (z *Zip) Close() { z.file.close() }

// Blame gives the store's failure, if there was one, and otherwise a refusal.
func (z *Zip) Blame(err error) error {
	switch {
	case z.file.failure != nil:
		return z.file.failure
	case input.Reason(err) != "":
		return err
	case errors.Is(err, zip.ErrChecksum):
		return input.Refuse("the %s is damaged (a wrong checksum): send the file again", z.what)
	case errors.Is(err, zip.ErrFormat), errors.Is(err, io.ErrUnexpectedEOF):
		return input.Refuse("the %s is damaged or cut short: send the file again", z.what)
	}
	return input.Refuse("the %s is damaged (%s): send the file again", z.what, input.Quote(err.Error()))
}

// Read unpacks a member. The errors of its reads are refusals, or the store's own.
func (z *Zip) Read(member *zip.File) (io.ReadCloser, error) {
	if member.Flags&zipEncrypted != 0 {
		return nil, input.Refuse("the zip archive has a password, which is not supported: send it without one, under OpenPGP if it is secret")
	}
	body, err := member.Open()
	switch {
	case errors.Is(err, zip.ErrAlgorithm):
		return nil, input.Refuse("the %s is compressed with method %d, which is not supported: make it with Deflate", z.what, member.Method)
	case err != nil:
		return nil, z.Blame(err)
	}
	return blamed{body, z.Blame}, nil
}

// blamed explains the errors of a member's reads.
type blamed struct {
	io.ReadCloser
	blame func(error) error
}

func (b blamed) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		err = b.blame(err)
	}
	return n, err
}

// checkStart refuses a file that starts with a member which its list lacks. A zip is read from its
// end, so of two that were joined only the last would load.
func (z *Zip) checkStart() error {
	var header [30]byte
	if n, _ := z.file.ReadAt(header[:], 0); n < len(header) || string(header[:4]) != "PK\x03\x04" {
		return z.file.failure
	}
	name, extra := binary.LittleEndian.Uint16(header[26:]), binary.LittleEndian.Uint16(header[28:])
	for _, member := range z.File {
		offset, err := member.DataOffset()
		if err != nil {
			return z.Blame(err)
		}
		if offset == int64(len(header))+int64(name)+int64(extra) {
			return nil
		}
	}
	return input.Refuse("the zip archive starts with a member that it does not list, as when two are joined: send each archive as a file of its own")
}

// zipEntries gives each entry of a zip archive to visit.
func (s *Source) zipEntries(ctx context.Context, visit func(entry) error) error {
	z, err := s.OpenZip(ctx, "zip archive")
	if err != nil {
		return err
	}
	defer z.Close()
	if err := z.checkStart(); err != nil {
		return err
	}
	for _, member := range z.File {
		name := member.Name
		if !utf8.ValidString(name) {
			// The format's own encoding, in which every byte is a character.
			name, _ = charmap.CodePage437.NewDecoder().String(name)
		}
		e := entry{name: name, mode: member.Mode(), size: int64(min(member.UncompressedSize64, input.MaxUnpacked+1))}
		// .NET marks a folder only by the backslash at its end.
		if strings.HasSuffix(name, `\`) && e.size == 0 {
			e.mode |= fs.ModeDir
		}
		e.open = func(context.Context) (io.ReadCloser, error) { return z.Read(member) }
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}
