package convert_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

// gnupg is a home of GnuPG's with the keys rsa, curve, sender and stranger. Only curve has a passphrase.
type gnupg struct {
	t    *testing.T
	home string
}

func newGnuPG(t *testing.T) gnupg {
	t.Helper()
	gpgconf := testenv.Tool(t, "gpgconf")
	// The agent's socket needs a short path.
	g := gnupg{t, loadtest.Must(os.MkdirTemp("", "gpg"))}
	t.Cleanup(func() {
		if err := errors.Join(exec.Command(gpgconf, "--homedir", g.home, "--kill", "gpg-agent").Run(), os.RemoveAll(g.home)); err != nil {
			t.Error(err)
		}
	})
	loadtest.Must(0, os.WriteFile(filepath.Join(g.home, "gpg-agent.conf"), []byte("s2k-count 65536\n"), 0o600))
	g.run(nil, "--passphrase=", "--quick-generate-key", "rsa@example.com", "rsa2048", "cert,sign,encr")
	g.run(nil, "--passphrase=open sesame", "--quick-generate-key", "curve@example.com", "future-default")
	g.run(nil, "--passphrase=", "--quick-generate-key", "sender@example.com", "future-default")
	g.run(nil, "--passphrase=", "--quick-generate-key", "stranger@example.com", "future-default")
	return g
}

func (g gnupg) run(data []byte, args ...string) []byte {
	g.t.Helper()
	if data != nil {
		loadtest.Must(0, os.WriteFile(filepath.Join(g.home, "data"), data, 0o600))
		args = append(args, "data")
	}
	return made(g.t, g.home, "gpg", slices.Concat([]string{"--homedir", g.home, "--batch", "--pinentry-mode=loopback", "--output=-"}, args)...)
}

func (g gnupg) file(data []byte) string {
	return filepath.Join(inFolder(g.t, "key", string(data)), "key")
}

func TestMessagesOfGnuPG(t *testing.T) {
	g := newGnuPG(t)
	curve := g.run(nil, "--passphrase=open sesame", "--armor", "--export-secret-keys", "curve@")
	rsa := g.run(nil, "--armor", "--export-secret-keys", "rsa@")
	keys := config.Decrypt{KeyFile: g.file(slices.Concat(curve, rsa)), Passphrase: "open sesame"}
	checked := keys
	checked.SignerFile = g.file(g.run(nil, "--export", "sender@"))
	const rows = "id,name\n1,Zoë\n2,b\n"
	message := func(data, options string) []byte { return g.run([]byte(data), strings.Fields(options)...) }
	job := func(name string, data []byte, keys config.Decrypt) convert.Job {
		job := loadtest.Job(t, name, data, "")
		job.Format.Decrypt = &keys
		return job
	}

	for _, options := range []string{
		"-e -r rsa@", "-e -r curve@", "-ea -r rsa@", "-ea -r curve@ --textmode", "-e -r curve@ -z0", "-e -r curve@ --compress-algo bzip2",
		"-e -R curve@", "-e -r stranger@ -r rsa@", "-es -r curve@ -u stranger@",
	} {
		t.Run(options, func(t *testing.T) {
			loadtest.Run(t, job("a.csv.pgp", message(rows, options), keys)).Expect("1|Zoë", "2|b")
		})
	}
	for _, options := range []string{"-es -r rsa@ -u sender@", "-esa -r curve@ -u sender@", "-s -u sender@", "-es -r rsa@ -u stranger@ -u sender@"} {
		t.Run(options, func(t *testing.T) {
			loadtest.Run(t, job("a.csv.gpg", message(rows, options), checked)).Expect("1|Zoë", "2|b")
		})
	}

	t.Run("keys as text, and a passphrase alone", func(t *testing.T) {
		inline := config.Decrypt{Key: string(rsa), Signer: string(g.run(nil, "--armor", "--export", "rsa@"))}
		loadtest.Run(t, job("a.asc", message(rows, "-esa -r rsa@ -u rsa@"), inline)).Expect("1|Zoë", "2|b")
		symmetric := message(rows, "-c --passphrase=word --s2k-count=65536")
		loadtest.Run(t, job("a.gpg", symmetric, config.Decrypt{Passphrase: "word"})).Expect("1|Zoë", "2|b")
	})

	t.Run("the inner name gives the type", func(t *testing.T) {
		loadtest.Run(t, job("a.jsonl.gz.pgp", message(string(gzipOf([]byte(`{"id":1}`))), "-e -r rsa@"), keys)).Expect("1")
		parquet := loadtest.Run(t, loadtest.Job(t, "a.csv", []byte("id\n1\n"), "")).Bytes(0)
		loadtest.Run(t, job("a.parquet.gpg", message(string(parquet), "-es -r rsa@ -u sender@"), checked)).Expect("1")
		refused(t, job("a.parquet", parquet, checked), "the file is not signed*")
	})

	t.Run("archives", func(t *testing.T) {
		signed := string(message(rows, "-es -r rsa@ -u sender@"))
		for want, data := range map[string][]byte{
			"a signed zip":      message(string(zipOf(zip.Deflate, "a.csv", rows)), "-es -r curve@ -u sender@"),
			"a signed tar.gz":   message(string(gzipOf(tarOf("a.csv", rows))), "-esa -r curve@ -u sender@"),
			"a zip of messages": zipOf(zip.Store, "a.csv.pgp", signed),
			"unsigned member":   zipOf(zip.Store, "a.csv.pgp", signed, "b.csv", rows),
		} {
			archive := job("a.pgp", data, checked)
			if archive.Format.Members = ".*"; want == "unsigned member" {
				refused(t, archive, `member "b.csv": the file is not signed*`)
			} else {
				loadtest.Run(t, archive).Expect("1|Zoë", "2|b")
			}
		}
	})

	t.Run("refusals", func(t *testing.T) {
		var many strings.Builder
		for i := range 20_000 {
			fmt.Fprintf(&many, "%d,name\n", i)
		}
		flipped := func(data []byte, at int) []byte {
			data = bytes.Clone(data)
			data[at] ^= 1
			return data
		}
		long, short, signed := message("id,name\n"+many.String(), "-e -r rsa@ -z0"), message(rows, "-e -r rsa@"), message(rows, "-es -r rsa@ -u sender@")
		armoured := message(rows, "-ea -r rsa@")
		const broken = "the OpenPGP message fails its integrity check*"
		for name, c := range map[string]struct {
			data   []byte
			keys   config.Decrypt
			reason string
		}{
			"changed in the middle": {flipped(long, 5000), keys, broken},
			"changed at the end":    {flipped(long, len(long)-2), keys, broken},
			"cut short":             {long[:len(long)-30], keys, broken},
			"two messages":          {slices.Concat(short, short), keys, "*message*"},
			"two signed messages":   {slices.Concat(signed, signed), checked, "*message*"},
			"two armoured messages": {slices.Concat(armoured, armoured), keys, "the file goes on after its OpenPGP message*"},
			"for another key":       {message(rows, "-e -r stranger@"), keys, "the file is encrypted for another key*"},
			"no integrity check":    {message(rows, "--rfc2440 --cipher-algo AES -c --passphrase=word --s2k-count=65536"), config.Decrypt{Passphrase: "word"}, "*not integrity protected*"},
			"Twofish":               {message(rows, "-c --cipher-algo TWOFISH --passphrase=word --s2k-count=65536"), config.Decrypt{Passphrase: "word"}, "*the cipher Twofish*"},
			"Camellia for RSA":      {message(rows, "-ea -r stranger@ -r rsa@ --cipher-algo CAMELLIA256"), keys, "*the cipher Camellia-256*"},
			"Twofish for a curve":   {message(rows, "-e -R curve@ --cipher-algo TWOFISH"), keys, "*the cipher Twofish*"},
			"Twofish for another":   {message(rows, "-e -r stranger@ --cipher-algo TWOFISH"), keys, "the file is encrypted for another key*"},
			"not signed":            {short, checked, "the file is not signed*"},
			"not even encrypted":    {[]byte(rows), checked, "the file is not signed*"},
			"signed by a stranger":  {message(rows, "-es -r rsa@ -u stranger@"), checked, "the file is signed by the key *, which is not the signer*"},
			"signed by our own key": {message(rows, "-es -r rsa@ -u rsa@"), checked, "the file is signed by the key *, which is not the signer*"},
			"changed after signing": {bytes.Replace(message(rows, "-s -z0 -u sender@"), []byte("2,b"), []byte("3,b"), 1), checked, "the file's signature is not valid*"},
			"encrypted twice":       {message(string(short), "-e -r rsa@"), keys, "the file is encrypted twice*"},
			"clear-signed":          {message(rows, "--clear-sign -u sender@"), keys, "*clear-signed text*"},
		} {
			t.Run(name, func(t *testing.T) { refused(t, job("a.csv.pgp", c.data, c.keys), c.reason) })
		}
		refused(t, loadtest.Job(t, "a.csv.pgp", short, ""), "the file is encrypted with PGP: set format.decrypt*")
	})

	t.Run("a key that cannot be read is no fault of the file", func(t *testing.T) {
		data := message(rows, "-e -r curve@")
		for want, broken := range map[string]config.Decrypt{
			"format.decrypt.passphrase":         {KeyFile: keys.KeyFile, Passphrase: "wrong word"},
			"format.decrypt.key_file: cannot":   {KeyFile: keys.KeyFile + ".gone"},
			"format.decrypt.key_file: is a pub": {KeyFile: checked.SignerFile},
			"format.decrypt.key: holds no":      {Key: strings.ReplaceAll(string(rsa), "\n", " ")},
		} {
			blocked := job("a.csv.pgp", data, broken)
			result, err := convert.Run(t.Context(), blocked)
			if _, ours := errors.AsType[*config.Error](err); !ours || result.Refusal != "" || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "wrong word") {
				t.Errorf("want %s, got %v and the refusal %q", want, err, result.Refusal)
			}
			if convert.CheckKeys(blocked.Format) == nil {
				t.Errorf("CheckKeys misses %s", want)
			}
		}
	})
}
