package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const armourStart = "-----BEGIN PGP"

var pgpEndings = []string{".pgp", ".gpg", ".asc"}

// keyring holds a flow's keys, unlocked.
type keyring struct {
	own, signers openpgp.EntityList
	passphrase   string
}

// CheckKeys fails if the keys cannot be read or unlocked, as every file would.
func CheckKeys(settings *config.Decrypt) error {
	_, err := readKeyring(settings)
	return err
}

func badKey(setting, format string, args ...any) error {
	return &config.Error{Key: "format.decrypt." + setting, Message: fmt.Sprintf(format, args...)}
}

func readKeyring(settings *config.Decrypt) (ring *keyring, err error) {
	ring = &keyring{passphrase: settings.Passphrase}
	if ring.signers, err = readKeys("signer", settings.Signer, settings.SignerFile); err != nil {
		return nil, err
	}
	if ring.own, err = readKeys("key", settings.Key, settings.KeyFile); err != nil {
		return nil, err
	}
	for _, key := range ring.own {
		if key.PrivateKey == nil {
			return nil, badKey(settingOf("key", settings.KeyFile), "is a public key: give the secret one, from gpg --export-secret-keys")
		}
		if key.DecryptPrivateKeys([]byte(settings.Passphrase)) != nil {
			return nil, badKey("passphrase", "is missing, or does not unlock the key %s (with --key-file it is taken from LAKEDROP_PASSPHRASE)", key.PrimaryKey.KeyIdString())
		}
	}
	return ring, nil
}

func settingOf(name, file string) string {
	if file != "" {
		return name + "_file"
	}
	return name
}

// readKeys takes binary keys, or any number of armoured blocks, from a file or else from text.
func readKeys(name, text, file string) (keys openpgp.EntityList, err error) {
	data, setting := []byte(text), settingOf(name, file)
	if file == "" && text == "" {
		return nil, nil
	}
	if file != "" {
		if data, err = os.ReadFile(file); err != nil {
			return nil, badKey(setting, "cannot be read: %v", err)
		}
	}
	blocks := bytes.Split(data, []byte(armourStart))[1:]
	if len(blocks) == 0 {
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	for i := 0; i < len(blocks) && err == nil; i++ {
		var more openpgp.EntityList
		more, err = openpgp.ReadArmoredKeyRing(strings.NewReader(armourStart + string(blocks[i])))
		keys = append(keys, more...)
	}
	if err != nil || len(keys) == 0 {
		return nil, badKey(setting, "holds no OpenPGP key that can be read: export it with gpg --armor, and keep its line breaks")
	}
	return keys, nil
}

// decrypt reads through an OpenPGP message, if the content starts like one and the flow has keys.
func (c *Content) decrypt() error {
	s := c.source
	if s.Format.Decrypt == nil {
		return nil
	}
	start, err := c.Start()
	if err != nil || identify(start).kind != Encrypted {
		return err
	}
	root := s.root()
	if root.keys == nil {
		if root.keys, err = readKeyring(s.Format.Decrypt); err != nil {
			return err
		}
	}
	s.secret, s.signed = true, s.signed || len(root.keys.signers) > 0
	armoured := bytes.Contains(start, []byte(armourStart))
	// A member of a signed archive needs no signature of its own.
	verify := len(root.keys.signers) > 0 && (s.parent == nil || !s.parent.signed)
	return c.unwrap(func(r io.Reader) (io.ReadCloser, error) { return root.keys.open(bufio.NewReader(r), armoured, verify) }, explainPGP)
}

// message is the content of an OpenPGP message. It ends only after the integrity check and the signature's.
type message struct {
	*openpgp.MessageDetails
	// rest is what the message is read from.
	rest     *bufio.Reader
	armoured bool
	// signers is nil if any signature, or none, will do.
	signers openpgp.EntityList
}

func (k *keyring) open(in *bufio.Reader, armoured, verify bool) (io.ReadCloser, error) {
	m := &message{rest: in, armoured: armoured}
	var packets io.Reader = in
	if armoured {
		if mark, _ := in.Peek(3); string(mark) == "\ufeff" { // A failure shows again in the next read.
			_, _ = in.Discard(3) // They are in the buffer.
		}
		block, err := armor.Decode(in)
		if err != nil {
			return nil, err
		}
		packets = bufio.NewReaderSize(block.Body, 32<<10)
	}
	asked := false
	passphrase := func([]openpgp.Key, bool) ([]byte, error) {
		if asked || k.passphrase == "" {
			return nil, pgperrors.ErrKeyIncorrect
		}
		asked = true
		return []byte(k.passphrase), nil
	}
	// Many senders' libraries encrypt to the primary key, whatever its flags say.
	options := &packet.Config{InsecureAllowDecryptionWithSigningKeys: true, InsecureAllowAllKeyFlagsWhenMissing: true}
	start := &firstBytes{Reader: packets}
	var err error
	if m.MessageDetails, err = openpgp.ReadMessage(start, slices.Concat(k.signers, k.own), passphrase, options); err != nil {
		return nil, cmp.Or(k.refuseCipher(start.kept), err)
	}
	if verify {
		m.signers = k.signers
		if !m.IsSigned {
			return nil, errUnsigned
		}
	}
	return io.NopCloser(m), nil
}

var errUnsigned = input.Refuse("the file is not signed, and format.decrypt names a signer: send it signed with that key")

func (m *message) Read(p []byte) (int, error) {
	n, err := m.UnverifiedBody.Read(p)
	if err != io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return n, err
	}
	if err := m.checkSignature(); err != nil {
		return n, err
	}
	return n, m.checkRest()
}

func (m *message) checkSignature() error {
	if m.signers == nil {
		return nil
	}
	var failure error
	var others []string
	for _, signature := range m.SignatureCandidates {
		switch {
		case !slices.Contains(m.signers, signature.SignedByEntity):
			others = append(others, fmt.Sprintf("%016X", signature.IssuerKeyId))
		case m.IsVerified && signature.SignatureError == nil && signature.SignedBy != nil:
			return nil
		default:
			failure = input.Refuse("the file's signature is not valid (%v): sign it again, and send that", signature.SignatureError)
		}
	}
	if failure != nil {
		return failure
	}
	return input.Refuse("the file is signed by the key %s, which is not the signer that format.decrypt names", strings.Join(others[:min(len(others), 3)], ", "))
}

// checkRest refuses a second message, whose rows would be lost. It gives io.EOF if there is none.
func (m *message) checkRest() error {
	for {
		line, err := m.rest.ReadSlice('\n')
		if m.armoured && bytes.Contains(line, []byte(armourStart)) || !m.armoured && len(bytes.Trim(line, "\x00\r\n")) > 0 {
			return input.Refuse("the file goes on after its OpenPGP message: send each message as a file of its own")
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func explainPGP(err error) error {
	switch _, unsupported := errors.AsType[pgperrors.UnsupportedError](err); {
	case input.Reason(err) != "":
		return err
	case errors.Is(err, pgperrors.ErrKeyIncorrect):
		return input.Refuse("the file is encrypted for another key or passphrase than format.decrypt has: encrypt it for this flow's public key")
	case unsupported:
		return input.Refuse("the OpenPGP message cannot be read (%v): encrypt it with a current version of GnuPG", err)
	}
	// Which check failed is not said, as that could tell a sender about the content.
	return input.Refuse("the OpenPGP message fails its integrity check, so it is damaged, cut short, changed or joined to another: send the file again")
}
