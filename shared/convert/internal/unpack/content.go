package unpack

import (
	"bufio"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Unwrapped gives a file's name without the endings of what is wrapped round its content.
func Unwrapped(name string) string {
	for {
		ending := strings.ToLower(path.Ext(name))
		if !slices.Contains(pgpEndings, ending) && !slices.ContainsFunc(codecs, func(c codec) bool { return slices.Contains(c.endings, ending) }) {
			return name
		}
		name = strings.TrimSuffix(name, path.Ext(name))
	}
}

// Content is one pass over a file's bytes, taken out of what they are wrapped in. Wrappings are
// known by their first bytes, whatever the file is called. Its errors are refusals, or the store's
// own, and it ends only when every wrapping has been checked to its last byte.
type Content struct {
	*bufio.Reader
	source *Source
	top    *layer
	// closers free the layers, from the store's upwards.
	closers []func()
}

// Content starts a pass over the file.
func (s *Source) Content(ctx context.Context) (*Content, error) {
	body, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	c := &Content{source: s, top: &layer{Reader: body}}
	c.Reader = bufio.NewReaderSize(c.top, sniffSize)
	c.closers = append(c.closers, func() { _ = body.Close() }) // Every byte that matters has been checked.
	if err = c.decrypt(); err == nil {
		err = c.decompress()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	if c.top.below != nil || s.stream != nil {
		c.Reader = bufio.NewReaderSize(hashing{c.Reader, s, xxh3.New()}, sniffSize)
	}
	return c, nil
}

// Start gives the first bytes, which say what the content is, without using them up.
func (c *Content) Start() ([]byte, error) {
	start, err := c.Peek(sniffSize)
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		err = nil
	}
	return start, err
}

// Close ends the pass.
func (c *Content) Close() {
	for _, release := range slices.Backward(c.closers) {
		release()
	}
	c.closers = nil
}

// unwrap puts a decoder on top. explain turns the decoder's own errors into refusals.
func (c *Content) unwrap(open func(io.Reader) (io.ReadCloser, error), explain func(error) error) error {
	size := c.source.Object.Size
	next := &layer{below: c.top, explain: explain, source: c.source, limit: c.source.room()}
	decoder, err := open(bufio.NewReaderSize(c.Reader, int(min(max(size, 4<<10), 256<<10))))
	if err != nil {
		return next.blame(err)
	}
	next.Reader = decoder
	c.top, c.Reader = next, bufio.NewReaderSize(next, sniffSize)
	c.closers = append(c.closers, func() { _ = decoder.Close() }) // It only frees memory.
	return nil
}

var errTooLarge = input.Refuse("the file is past the limit on unpacked size (%d GiB, and %d times the packed size): split it, or send it uncompressed",
	input.MaxUnpacked>>30, input.MaxExpansion)

// layer is one step from the stored bytes to the content. It remembers how it ended, so that the
// decoder above cannot pass a failure off as damage of its own, and holds its decoder to the limit.
type layer struct {
	io.Reader
	err error

	// The lowest layer has none of the rest.
	below       *layer
	explain     func(error) error
	source      *Source
	read, limit int64
}

//nolint:errorlint // Only a bare EOF is a reader's proper end.
func (l *layer) Read(p []byte) (n int, _ error) {
	if l.err != nil {
		return 0, l.err
	}
	n, l.err = l.Reader.Read(p)
	if l.source == nil {
		return n, l.err
	}
	if l.read += int64(n); l.read > l.limit {
		l.err = errTooLarge
	} else if l.err != nil && (l.err != io.EOF || l.below.err != io.EOF) {
		l.err = l.blame(l.err)
	} else if err := l.source.Unpacks(l.read); err != nil {
		l.err = err
	}
	return n, l.err
}

// blame gives the failure of the layer below, if there is one, and otherwise a refusal.
func (l *layer) blame(err error) error {
	if failure := l.below.err; failure != nil && failure != io.EOF { //nolint:errorlint // As above.
		return failure
	}
	return l.explain(err)
}
