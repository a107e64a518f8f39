// Package doctor tries all that a configuration's flows will need, and says what to fix.
package doctor

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/notify"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// patience bounds one check, so that a server that hangs is a finding too.
const patience = 30 * time.Second

// Finding is the result of one check.
type Finding struct {
	// Flow is empty for what all flows share.
	Flow  string `json:"flow"`
	Check string `json:"check"`
	URL   string `json:"url"`
	OK    bool   `json:"ok"`
	// Detail says what worked, or what went wrong.
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
	// Question is set if the finding is one that the flow would be asked. Fix then keeps the earlier result.
	Question question.Key `json:"question,omitempty"`
}

// check tries one thing, and says what worked. Its folder is the zero value if it has no URL.
type check struct {
	flow, name, url string
	try             func(context.Context, store.Folder) (string, error)
}

// Examine yields a finding for each check as it ends. It leaves nothing behind in any store.
func Examine(ctx context.Context, cfg *config.Config, openers store.Openers) iter.Seq[Finding] {
	// Not through flow.Open, which gives up at the first store that cannot be opened.
	resolver := catalog.Resolver(openers, cfg)
	return func(yield func(Finding) bool) {
		failed := map[string]bool{}
		for _, f := range cfg.Blocked {
			if !yield(Finding{Flow: f.Name, Check: flow.Configuration, Detail: f.Unread.Error(), Fix: "set the variable, or see that the secret exists and may be read"}) {
				return
			}
		}
		for _, c := range checksOf(cfg, resolver) {
			finding := c.run(ctx, resolver)
			failed[c.flow] = failed[c.flow] || !finding.OK
			if f := cfg.Flows[c.flow]; f != nil && f.Parent != nil && !finding.OK {
				failed[f.Parent.Name] = true
			}
			if ctx.Err() != nil || !yield(finding) {
				return
			}
		}
		set, err := flow.Open(ctx, cfg, flow.Options{Openers: openers})
		if err != nil || failed[""] {
			return
		}
		for _, f := range set.OwnFlows() {
			findings := foreseen(ctx, f)
			// In a flow with a fault, the file would only meet that again.
			if !failed[f.Name] && f.Source != nil && f.Copy == nil {
				c := check{f.Name, "next file", "", func(ctx context.Context, _ store.Folder) (string, error) { return tryWaiting(ctx, f) }}
				findings = append(findings, c.run(ctx, resolver))
			}
			for _, finding := range findings {
				if ctx.Err() != nil || finding.Detail != "" && !yield(finding) {
					return
				}
			}
		}
	}
}

func checksOf(cfg *config.Config, resolver *store.Resolver) []check {
	checks := []check{{"", "work", cfg.Work, tryWork}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		f := cfg.Flows[name]
		add := func(what, url string, try func(context.Context, store.Folder, *config.Flow) (string, error)) {
			checks = append(checks, check{name, what, url, func(ctx context.Context, folder store.Folder) (string, error) { return try(ctx, folder, f) }})
		}
		if f.Source != nil && f.Parent == nil {
			add("source", f.Source.URL, func(ctx context.Context, source store.Folder, f *config.Flow) (string, error) {
				detail, err := trySource(ctx, source, f)
				if err == nil {
					err = tryLinks(ctx, cfg, f, resolver, source)
				}
				return detail, err
			})
		}
		if f.Source != nil && f.Source.Listing != nil && f.Parent == nil {
			add("listing", f.Source.Listing.URL, tryOutput)
		}
		for _, c := range append(kinds.Describe(f).Checks, publish.Checks(f)...) {
			checks = append(checks, check{name, c.Name, c.URL, func(ctx context.Context, folder store.Folder) (string, error) {
				return c.Try(ctx, trial(folder, cfg.Stores))
			}})
		}
		if f.Format.Decrypt != nil {
			add("decrypt", "", func(context.Context, store.Folder, *config.Flow) (string, error) {
				return "the keys can be read and unlocked", convert.CheckKeys(f.Format)
			})
		}
		if f.Archive != nil {
			add("archive", f.Archive.URL, tryOutput)
		}
	}
	if cfg.Notify != nil {
		checks = append(checks, notifyCheck("", cfg.Notify))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		if own := cfg.Flows[name].Notify; own != nil && (cfg.Notify == nil || own.Webhook+own.EventGrid != cfg.Notify.Webhook+cfg.Notify.EventGrid) {
			checks = append(checks, notifyCheck(name, own))
		}
	}
	return checks
}

func notifyCheck(flow string, settings *config.Notify) check {
	return check{flow, "notify", "", func(context.Context, store.Folder) (string, error) {
		_, err := notify.New(settings)
		return "the settings are usable; the receiver is not tried, as it would take a test for a real file", err
	}}
}

func (c check) run(ctx context.Context, resolver *store.Resolver) Finding {
	return c.within(ctx, resolver, patience)
}

func (c check) within(ctx context.Context, resolver *store.Resolver, limit time.Duration) Finding {
	finding := Finding{Flow: c.flow, Check: c.name, URL: c.url}
	var folder store.Folder
	var err error
	if c.url != "" {
		// The store outlives this check, and may keep its context.
		folder, err = resolver.Folder(ctx, c.url)
	}
	if err == nil {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		finding.Detail, err = c.try(limited, folder)
	}
	if finding.OK = err == nil; !finding.OK {
		finding.Detail, finding.Fix = strings.Join(term.Failures(err), "; "), remedy(c.url, err)
	}
	return finding
}

func remedy(url string, err error) string {
	if known, ok := errors.AsType[target.FixableError](err); ok {
		return known.Fix
	}
	at, _ := store.Parse(url)
	denied := errors.Is(err, store.ErrDenied) || errors.Is(err, fs.ErrPermission)
	switch {
	case url == "":
		return "correct the setting that the message names"
	case errors.Is(err, ledger.ErrNewerFormat):
		return "upgrade lakedrop"
	case errors.Is(err, catalog.ErrTaken):
		return "give the catalog another name or schema"
	case at.Scheme == store.Unity:
		return "check the catalog's url and its token or client, and allow it to create the table, to read and change it, and to get credentials for it"
	case at.Scheme == store.Disk && denied:
		return "give the user who runs lakedrop access to the folder"
	case at.Scheme == store.Disk:
		return "see that the path is a folder, on a disk that is writable and has room"
	case denied:
		return credentialsFor(at.Scheme) + ", and allow them to list, read, write and delete here"
	default:
		return "see that the URL names a bucket, container or server that exists and can be reached, and " + credentialsFor(at.Scheme)
	}
}

func credentialsFor(scheme store.Scheme) string {
	switch scheme {
	case store.S3:
		return "check the AWS credentials (AWS_PROFILE, AWS_ACCESS_KEY_ID, or profile, access_key_id or role_arn under stores)"
	case store.GCS:
		return "check the Google credentials (GOOGLE_APPLICATION_CREDENTIALS, or key_file under stores)"
	case store.HDFS:
		return "check the sign-in (principal with key_file or password, krb5_conf and hadoop_conf, under stores)"
	case store.SFTP:
		return "check the user's credentials (key_file or password, and known_hosts, under stores)"
	default:
		return "check the Azure credentials (az login, a managed identity, or AZURE_STORAGE_CONNECTION_STRING)"
	}
}
