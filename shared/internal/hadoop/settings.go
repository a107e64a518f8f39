package hadoop

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// The settings that are read by name alone.
const (
	authentication = "hadoop.security.authentication"
	webPrincipal   = "dfs.web.authentication.kerberos.principal"
	httpPolicy     = "dfs.http.policy"
	replication    = "dfs.replication"
	blockSize      = "dfs.blocksize"
	umask          = "fs.permissions.umask-mode"
)

var (
	locating = lazy.Compile(`^(fs\.defaultFS|dfs\.nameservices|dfs\.ha\.namenodes\..+|dfs\.namenode\.(rpc|https?)-address(\..+)?)$`)

	forms = map[string]struct {
		form lazy.Regexp
		want string
	}{
		authentication: {lazy.Compile(`(?i)^(simple|kerberos)$`), "simple or kerberos"},
		webPrincipal:   {lazy.Compile(`^(\*|[^/]+/[^/]+)$`), "a principal such as HTTP/_HOST@EXAMPLE.COM"},
		httpPolicy:     {lazy.Compile(`(?i)^(HTTP_ONLY|HTTPS_ONLY|HTTP_AND_HTTPS)$`), "HTTP_ONLY, HTTPS_ONLY or HTTP_AND_HTTPS"},
		replication:    {lazy.Compile(`^[1-9]\d{0,2}$`), "a number of copies"},
		blockSize:      {lazy.Compile(`(?i)^[1-9]\d{0,11}[kmg]?$`), "a size such as 134217728 or 128m"},
		umask:          {lazy.Compile(`^0?[0-7]{1,3}$`), "octal, such as 022"},
	}
)

// Check refuses a setting that would have no effect, or whose value is not of its kind.
func Check(name, value string) error {
	rule, known := forms[name]
	switch {
	case known && !rule.form.MatchString(value):
		return errors.New("must be " + rule.want)
	case known || locating.MatchString(name):
		return nil
	}
	return errors.New("lakedrop does not honour this Hadoop setting: docs/hdfs.md lists those that it does")
}

// Kerberized reports whether the cluster is said to need Kerberos.
func (c Conf) Kerberized() bool { return strings.EqualFold(c.Get(authentication), "kerberos") }

// WebPrincipal names the service that answers HTTP on a host, without its realm.
func (c Conf) WebPrincipal(host string) string {
	name, _, _ := strings.Cut(c.Get(webPrincipal), "@")
	// A name node's own file may name that node alone, so only a pattern is taken for all of them.
	if !strings.Contains(name, "_HOST") && (len(c.list("dfs.nameservices")) > 0 || !strings.Contains(name, "/")) {
		name = "HTTP/_HOST"
	}
	return strings.Replace(name, "_HOST", strings.ToLower(host), 1)
}

// Creation gives the WebHDFS parameters of a new file and a new directory. What is not set is left to the server.
func (c Conf) Creation() (file, dir url.Values, err error) {
	file, dir = url.Values{}, url.Values{}
	for _, name := range []string{replication, blockSize, umask} {
		value := strings.ToLower(c.Get(name))
		if value == "" {
			continue
		}
		if err := Check(name, value); err != nil {
			return nil, nil, fmt.Errorf("%s %w: override it with hadoop under stores", name, err)
		}
		switch name {
		case replication:
			file.Set("replication", value)
		case blockSize:
			size, _ := strconv.ParseInt(strings.TrimRight(value, "kmg"), 10, 64) // Check has seen the digits.
			size <<= 10 * (strings.Index("kmg", value[len(value)-1:]) + 1)
			file.Set("blocksize", strconv.FormatInt(size, 10))
		default:
			mask, _ := strconv.ParseInt(value, 8, 64)
			// Below a folder with a default ACL, the server takes the unmasked mode.
			file["permission"], file["unmaskedpermission"] = []string{strconv.FormatInt(0o666&^mask, 8)}, []string{"666"}
			dir["permission"], dir["unmaskedpermission"] = []string{strconv.FormatInt(0o777&^mask, 8)}, []string{"777"}
		}
	}
	return file, dir, nil
}
