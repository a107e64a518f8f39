package unpack

import (
	"context"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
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
	// rendered means that the content is text which a reader has made, and so is wrapped in nothing.
	rendered bool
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

// Rendered makes the source of plain CSV that a reader has made of this file.
func (s *Source) Rendered(size int64, open func() io.Reader) *Source {
	text := s.inner(size, func(context.Context) (io.ReadCloser, error) { return io.NopCloser(open()), nil })
	f, plain := &text.Format, config.DefaultFormat()
	f.Encoding, f.Quote, f.Escape, f.LineEnd, f.ShortRows = plain.Encoding, plain.Quote, plain.Escape, plain.LineEnd, plain.ShortRows
	f.Comment, f.ExcelText, f.SkipRows, text.rendered = "", false, 0, true
	text.Findings = s.Learned()
	return text
}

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

// Stored reports whether the file is the stored one, and cannot be encrypted.
func (s *Source) Stored() bool { return s.parent == nil && s.Format.Decrypt == nil }

// IsRendered reports whether the content is text that a reader has made, so that no sender chose its dialect.
func (s *Source) IsRendered() bool { return s.rendered }

// Secret reports whether the content has been decrypted, and so must not be written anywhere as it is.
func (s *Source) Secret() bool { return s.secret }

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
