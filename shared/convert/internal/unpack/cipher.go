package unpack

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// sessionKeysSize is room for the session keys of dozens of recipients, with which a message starts.
const sessionKeysSize = 32 << 10

// firstBytes keeps the session keys as they are read.
type firstBytes struct {
	io.Reader
	kept []byte
}

func (f *firstBytes) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	f.kept = append(f.kept, p[:min(n, sessionKeysSize-len(f.kept))]...)
	return n, err
}

var lackedCiphers = map[packet.CipherFunction]string{1: "IDEA", 4: "Blowfish", 10: "Twofish", 11: "Camellia-128", 12: "Camellia-192", 13: "Camellia-256"}

// refuseCipher looks in the start of a message that no key has opened for a cipher that the library
// lacks, which it reports as a wrong key. It gives nil if there is none.
func (k *keyring) refuseCipher(start []byte) error {
	for packets := packet.NewOpaqueReader(bytes.NewReader(start)); ; {
		p, err := packets.Next()
		if err != nil {
			return nil //nolint:nilerr // The session keys have ended.
		}
		if cipher := k.cipherOf(p); cipher != 0 && !cipher.IsSupported() {
			return input.Refuse("the file is encrypted with the cipher %s, which is not supported: have it encrypted with AES, as by gpg --cipher-algo AES256",
				cmp.Or(lackedCiphers[cipher], fmt.Sprint("number ", uint8(cipher))))
		}
	}
}

// cipherOf gives the cipher that a session key of ours is for, or 0.
func (k *keyring) cipherOf(p *packet.OpaquePacket) packet.CipherFunction {
	const forPublicKey, forPassphrase = 1, 3
	if p.Tag == forPassphrase && k.passphrase != "" && len(p.Contents) > 1 && p.Contents[0] == 4 {
		return packet.CipherFunction(p.Contents[1])
	}
	if p.Tag != forPublicKey {
		return 0
	}
	parsed, _ := p.Parse() // One that cannot be read is for no key of ours.
	session, isKey := parsed.(*packet.EncryptedKey)
	if !isKey {
		return 0
	}
	for _, entity := range k.own {
		keys := []*packet.PrivateKey{entity.PrivateKey}
		for _, subkey := range entity.Subkeys {
			keys = append(keys, subkey.PrivateKey)
		}
		for _, key := range keys {
			// The library notes the cipher before it fails for it. Only a known one counts, since
			// what a changed session key decrypts to must not be told.
			if key != nil && !key.Dummy() && key.PubKeyAlgo == session.Algo && session.Decrypt(key, nil) != nil && lackedCiphers[session.CipherFunc] != "" {
				return session.CipherFunc
			}
		}
	}
	return 0
}
