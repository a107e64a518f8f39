package config

import (
	"net/url"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// secretKeys end the keys whose values let whoever has them in. A header of notify is one too, but for a few.
var (
	secretKeys   = []string{".password", ".secret_access_key", ".hash_key", ".decrypt.key", ".decrypt.passphrase", "notify.key", ".token", ".client_secret"}
	plainHeaders = []string{"accept", "content-type", "user-agent"}
	// urlToken is a part of a URL's path that nobody could guess, as Slack's and Teams' webhooks have.
	urlToken = lazy.Compile(`[A-Za-z0-9_-]{20,}`)
)

// WrittenSecret is a secret whose text stands in the configuration file, and not in a variable.
type WrittenSecret struct {
	Key  string
	Line int
}

// noteSecret takes a value as the file spells it.
func (d *decoder) noteSecret(key, written string) {
	if !holdsSecret(key, written) {
		return
	}
	line := d.line(key)
	// Flows that inherit a value share its line.
	if !slices.ContainsFunc(d.secrets, func(s WrittenSecret) bool { return s.Line == line }) {
		d.secrets = append(d.secrets, WrittenSecret{key, line})
	}
}

func holdsSecret(key, written string) bool {
	plain := reference().ReplaceAllStringFunc(written, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found
		}
		return ""
	})
	if strings.HasSuffix(key, "notify.webhook") {
		address, err := url.Parse(plain)
		return err == nil && (urlToken.MatchString(address.Path+"?"+address.RawQuery) || plain == written && (address.User != nil || address.RawQuery != ""))
	}
	if plain != written || written == "" {
		return false
	}
	if _, header, is := strings.Cut(key, "notify.headers."); is {
		return !slices.Contains(plainHeaders, strings.ToLower(header))
	}
	if _, setting, is := strings.Cut(key, "].hadoop."); is {
		return strings.HasSuffix(setting, "password") || strings.HasSuffix(setting, "secret")
	}
	return slices.ContainsFunc(secretKeys, func(end string) bool { return strings.HasSuffix(key, end) })
}
