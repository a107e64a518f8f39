package starter

import (
	"fmt"
	"path/filepath"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
)

// PassphraseVariable holds the passphrase of a key that a flag names. As a flag, other users could see it.
const PassphraseVariable = "LAKEDROP_PASSPHRASE"

// optIn sets the key without which a flow would reject its own sample.
func (f *findings) optIn(sample convert.Inference) {
	if sample.Archive && f.format.Members == "" {
		f.format.Members = ".*"
	} else if !sample.Archive && sample.Type == "xlsx" {
		f.format.Type = sample.Type
	}
}

// findKeysFrom names the key files below the configuration by relative paths, so that they can be packed with it.
func (f *findings) findKeysFrom(dir string) {
	if f.format.Decrypt == nil {
		return
	}
	keys := *f.format.Decrypt
	for _, file := range []*string{&keys.KeyFile, &keys.SignerFile} {
		if relative, err := filepath.Rel(dir, *file); err == nil && filepath.IsLocal(relative) {
			*file = "./" + filepath.ToSlash(relative)
		}
	}
	f.format.Decrypt = &keys
}

func (d *document) decrypt(keys *config.Decrypt) {
	if keys == nil {
		return
	}
	d.line(3, "decrypt:", "")
	if keys.KeyFile != "" {
		d.line(4, "key_file: "+quote(keys.KeyFile), "")
	}
	if keys.Passphrase != "" {
		d.line(4, `passphrase: "${`+PassphraseVariable+`}"`, "")
	}
	if keys.SignerFile != "" {
		d.line(4, "signer_file: "+quote(keys.SignerFile), "")
	}
}

// place spells the keys that say where a fixed-width column lies.
func place(spans []config.Span, name string) (keys string) {
	for _, span := range spans {
		if span.Name != name {
			continue
		}
		keys = fmt.Sprintf(", at: [%d, %d]", span.First, span.Last)
		if span.ImpliedDecimals > 0 {
			keys += fmt.Sprint(", implied_decimals: ", span.ImpliedDecimals)
		}
		if span.Overpunch {
			keys += ", format: overpunch"
		}
	}
	return keys
}
