package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/klauspost/compress/flate"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// wrapping writes its content through what it returns, and closes that.
type wrapping func(io.Writer) (io.WriteCloser, error)

type closing struct {
	io.Writer
	io.Closer
}

func newZip(to io.Writer) *zip.Writer {
	w := zip.NewWriter(to)
	w.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.DefaultCompression) })
	return w
}

func inZip(to io.Writer) (io.WriteCloser, error) {
	w := newZip(to)
	member, err := w.Create(orders.file)
	return closing{member, w}, err
}

// wrap puts a file in wrappings, from the outermost in.
func wrap(plain, path string, wrappings ...wrapping) (err error) {
	from, err := os.Open(plain)
	if err != nil {
		return err
	}
	defer from.Close()
	var to io.WriteCloser
	if to, err = os.Create(path); err != nil {
		return err
	}
	defer func(file io.Closer) { err = errors.Join(err, file.Close()) }(to)
	for _, next := range wrappings {
		if to, err = next(to); err != nil {
			return err
		}
		defer func(layer io.Closer) { err = errors.Join(err, layer.Close()) }(to)
	}
	_, err = io.Copy(to, from)
	return err
}

// deliveries loads a gigabyte of orders from MinIO, as partners wrap it.
func (b *bench) deliveries() (lines []line, err error) {
	// GnuPG too compresses what it encrypts, unless that is a zip.
	packed := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, DefaultCipher: packet.CipherAES256, DefaultCompressionAlgo: packet.CompressionZLIB}
	key, err := openpgp.NewEntity("bench", "", "bench@example.com", packed)
	if err != nil {
		return nil, err
	}
	signed := func(options *packet.Config) wrapping {
		return func(to io.Writer) (io.WriteCloser, error) {
			return openpgp.Encrypt(to, openpgp.EntityList{key}, key, &openpgp.FileHints{IsBinary: true}, options)
		}
	}
	var secret bytes.Buffer
	rows, plain, keyFile := b.scaled(4*fullRows), filepath.Join(b.dir, orders.file), filepath.Join(b.dir, "key.pgp")
	if err := errors.Join(key.SerializePrivate(&secret, nil), os.WriteFile(keyFile, secret.Bytes(), 0o600), orders.generate(plain, rows, 1)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(plain)) }()
	server, err := emulator.StartMinIO(b.ctx, emulator.MinIOOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	decrypt := fmt.Sprintf("decrypt: {key_file: %[1]q, signer_file: %[1]q}", keyFile)
	for _, c := range []struct {
		file, format string
		wrappings    []wrapping
	}{
		{"orders.zip", "members: '.*'", []wrapping{inZip}},
		{"orders.csv.pgp", decrypt, []wrapping{signed(packed)}},
		{"orders.zip.pgp", "members: '.*', " + decrypt, []wrapping{signed(&packet.Config{DefaultCipher: packet.CipherAES256}), inZip}},
	} {
		root, l := server.URL(c.file), line{what: fmt.Sprintf("%d orders as %s", rows, c.file)}
		err := b.upload(server, root+"/landing", func(s site) error { return wrap(plain, s.path("landing", c.file), c.wrappings...) }, 1)
		if err == nil {
			err = b.inSite(ordersFlow(root, c.format), func(s site) (err error) {
				s.env = server.Env()
				l.cost, err = s.run(expected{"processed", 1, rows})
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	return lines, nil
}

// ordersFlow is tableFlow for the orders, with more keys under format.
func ordersFlow(root, format string) string {
	return strings.Replace(tableFlow(root, orders), "format: {", "format: {"+format, 1)
}
