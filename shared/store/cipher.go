package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"path"
)

// Enciphered returns a folder that encrypts what is written through Create, and decrypts what is read. Sizes and
// offsets stay as they are. No file's name may be used twice under one secret, and nothing shows that a file was changed.
func (f Folder) Enciphered(secret []byte) Folder {
	f.backend = &enciphered{Backend: f.backend, secret: secret}
	return f
}

type enciphered struct {
	Backend
	secret []byte
}

// Unwrap gives the back end that has the files.
func (e *enciphered) Unwrap() Backend { return e.Backend }

// stream is AES-CTR under a key of the file's own, from an offset on.
func (e *enciphered) stream(key string, offset int64) cipher.Stream {
	mac := hmac.New(sha256.New, e.secret)
	mac.Write([]byte(path.Base(key)))
	block, _ := aes.NewCipher(mac.Sum(nil)) // It takes any 32 bytes.
	stream := cipher.NewCTR(block, binary.BigEndian.AppendUint64(make([]byte, aes.BlockSize/2), uint64(offset/aes.BlockSize)))
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

func (e *enciphered) Read(ctx context.Context, key string, o ReadOptions) (io.ReadCloser, error) {
	body, err := e.Backend.Read(ctx, key, o)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{cipher.StreamReader{S: e.stream(key, o.Offset), R: body}, body}, nil
}

func (e *enciphered) Create(ctx context.Context, key string, o DraftOptions) (Draft, error) {
	draft, err := e.Backend.Create(ctx, key, o)
	if err != nil {
		return nil, err
	}
	return encipheredDraft{draft, cipher.StreamWriter{S: e.stream(key, 0), W: draft}}, nil
}

type encipheredDraft struct {
	Draft
	out io.Writer
}

func (d encipheredDraft) Write(p []byte) (int, error) { return d.out.Write(p) }
