package store

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Settings is one entry of the configuration's stores list.
type Settings struct {
	// URL is the prefix that the entry applies to. The longest match wins.
	URL      string `yaml:"url"`
	Endpoint string `yaml:"endpoint"`
	Region   string `yaml:"region"`
	// Profile names an AWS profile, or for Azure the variable that holds a connection string.
	Profile string `yaml:"profile"`
	// KeyFile is an SFTP private key, or a Google service account's key.
	KeyFile string `yaml:"key_file"`
	// Password is the SFTP password, or the passphrase of KeyFile.
	Password   string `yaml:"password"`
	KnownHosts string `yaml:"known_hosts"`
	// StallAfter is how long a request may go without progress. Zero is 20 seconds.
	StallAfter time.Duration `yaml:"stall_after"`

	// AccessKeyID and SecretAccessKey sign in to S3 in place of the environment's credentials.
	AccessKeyID     string `yaml:"access_key_id"`
	SecretAccessKey string `yaml:"secret_access_key"`
	// RoleARN is an AWS role to assume, with ExternalID if the role asks for one.
	RoleARN    string `yaml:"role_arn"`
	ExternalID string `yaml:"external_id"`
	// SSE is the encryption that each write to S3 asks for: AES256, or aws:kms, which KMSKey implies.
	SSE           string `yaml:"sse"`
	KMSKey        string `yaml:"kms_key"`
	RequesterPays bool   `yaml:"requester_pays"`

	// Principal signs in to HDFS through Kerberos, with the keytab in KeyFile or with Password.
	Principal string `yaml:"principal"`
	Krb5Conf  string `yaml:"krb5_conf"`
	// User is for HDFS without Kerberos or, with Password, behind a gateway.
	User string `yaml:"user"`
	// HadoopConf is the folder of core-site.xml and hdfs-site.xml.
	HadoopConf string `yaml:"hadoop_conf"`
	// Hadoop overrides single settings. It is a pointer so that Settings can be compared.
	Hadoop *map[string]string `yaml:"hadoop"`
	// CAFile holds the certificates that an HDFS cluster's HTTPS is verified against.
	CAFile string `yaml:"ca_file"`

	// Grantor is no setting. It takes the place of all other credentials in S3, Azure and Google Cloud Storage.
	Grantor Grantor `yaml:"-" json:"-"`
}

// Opener makes the back end for a location's bucket or server. It connects to nothing yet.
type Opener func(ctx context.Context, at Location, s Settings) (Backend, error)

// Openers are the back ends that a program links.
type Openers map[Scheme]Opener

// Resolver turns URLs into folders, with one back end for each bucket and entry of settings.
type Resolver struct {
	openers  Openers
	settings []Settings

	mu   sync.Mutex
	open map[backendID]Backend
}

type backendID struct {
	root     Location
	settings Settings
}

// NewResolver returns a resolver that opens back ends when they are first needed.
func NewResolver(openers Openers, settings []Settings) *Resolver {
	return &Resolver{openers: openers, settings: settings, open: map[backendID]Backend{}}
}

// Folder returns the folder at a URL or path.
func (r *Resolver) Folder(ctx context.Context, url string) (Folder, error) {
	at, err := Parse(url)
	if err != nil {
		return Folder{}, err
	}
	return r.FolderAt(ctx, at)
}

// FolderAt returns the folder at a location.
func (r *Resolver) FolderAt(ctx context.Context, at Location) (Folder, error) {
	opener, linked := r.openers[at.Scheme]
	if !linked {
		return Folder{}, fmt.Errorf("%s: this program was built without %s:// stores", at, at.Scheme)
	}
	id := backendID{root: at, settings: r.SettingsFor(at)}
	id.root.Key = ""

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[id] == nil {
		backend, err := opener(ctx, id.root, id.settings)
		if err != nil {
			return Folder{}, fmt.Errorf("open %s: %w", at, err)
		}
		r.open[id] = backend
	}
	return NewFolder(r.open[id], at), nil
}

// Elsewhere reports whether the settings lead to a location through another server or account than
// to home, although the URLs do not show it.
func (r *Resolver) Elsewhere(at, home Location) bool {
	route := func(at Location) [4]string {
		s := r.SettingsFor(at)
		return [4]string{s.Endpoint, s.Profile, s.AccessKeyID, s.RoleARN}
	}
	return at.Host == "" && route(at) != [4]string{} && route(at) != route(home)
}

// SettingsFor returns the entry that applies to a location, or the zero value.
func (r *Resolver) SettingsFor(at Location) Settings {
	best, longest := Settings{}, -1
	for _, s := range r.settings {
		prefix, err := Parse(s.URL)
		if _, within := prefix.Rel(at); err == nil && within && len(prefix.Key) > longest {
			best, longest = s, len(prefix.Key)
		}
	}
	return best
}
