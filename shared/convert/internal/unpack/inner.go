package unpack

import (
	"context"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// nesting is what a Source knows of the files that it lies in, or that lie in it.
type nesting struct {
	// parent is nil for the stored file.
	parent *Source
	// stream, if set, gives the bytes in place of Folder.
	stream func(context.Context) (io.ReadCloser, error)
	// secret and signed say that the content has come out of an OpenPGP message, and out of one
	// whose signature is checked.
	secret, signed bool
	// packed says that the content has been decompressed.
	packed bool
	// limit is the most bytes that an inner file may unpack to, and unpacked the most seen.
	limit, unpacked int64
	// keys are the stored file's, once they have been needed.
	keys *keyring
	// copy is the Seekable one.
	copy    *Source
	closers []func()
}

// inner makes the source of a file that lies in this one.
func (s *Source) inner(size int64, stream func(context.Context) (io.ReadCloser, error)) *Source {
	inner := &Source{Format: s.Format, Workers: s.Workers}
	inner.Object.Size = size
	inner.nesting = nesting{parent: s, stream: stream, secret: s.secret, signed: s.signed, limit: s.room()}
	return inner
}

// Part makes the source of a part of this file that only its reader can give, as a sheet. It has no bytes.
func (s *Source) Part() *Source { return s.inner(0, nil) }

func (s *Source) root() *Source {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// room is the most bytes that the file may unpack to.
func (s *Source) room() int64 {
	if s.parent != nil {
		return s.limit
	}
	return min(input.MaxUnpacked, max(input.ExpansionFloor, s.Object.Size*input.MaxExpansion))
}

// Expands is Unpacks for a format that compresses its own blocks. It refuses a file that is past the limit.
func (s *Source) Expands(size int64) error {
	if size > s.room() {
		return errTooLarge
	}
	return s.Unpacks(size)
}

// Stored reports whether the file is the stored one, and cannot be encrypted.
func (s *Source) Stored() bool { return s.parent == nil && s.Format.Decrypt == nil }

// CheckSigned refuses content that has been opened outside a signed message, if the flow names a signer.
func (s *Source) CheckSigned() error {
	if d := s.Format.Decrypt; d != nil && d.Signer+d.SignerFile != "" && !s.signed {
		return errUnsigned
	}
	return nil
}

// OnClose has Close call release.
func (s *Source) OnClose(release func()) { s.closers = append(s.closers, release) }

// Close frees what has been kept from one pass to the next.
func (s *Source) Close() {
	for _, release := range slices.Backward(s.closers) {
		release()
	}
	s.closers, s.copy, s.Kept = nil, nil, nil
}

// Explain looks behind a refusal of a member, or of decrypted or decompressed content. Damage shows
// first as bad text, and only at the end as a failed check, which is the true cause.
func (s *Source) Explain(ctx context.Context, err error) error {
	if input.Reason(err) == "" || !s.secret && !s.packed && s.parent == nil {
		return err
	}
	content, deeper := s.Content(ctx)
	if deeper == nil {
		defer content.Close()
		// The refusal of what unpacks to far more than data does has to stay quick.
		_, deeper = io.CopyN(io.Discard, content, 64<<20+20*s.root().Object.Size)
	}
	if deeper == nil || deeper == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return err
	}
	return deeper
}
