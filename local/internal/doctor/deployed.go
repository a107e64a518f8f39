package doctor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	pollEvery = 500 * time.Millisecond
	// usualPeriod is the templates' schedule, assumed until the timer has shown a longer one.
	usualPeriod = 5 * time.Minute
)

// deployment is the functions of one configuration, as far as its stores show them.
type deployment struct {
	cfg      *config.Config
	resolver *store.Resolver
	work     store.Folder
	wait     time.Duration
}

// Deployed shows whether events reach each function and whether the timer runs, waiting so long for
// each. It puts a small file that no flow picks up where events are raised, and removes it again.
func Deployed(ctx context.Context, cfg *config.Config, openers store.Openers, wait time.Duration) iter.Seq[Finding] {
	d := &deployment{cfg: cfg, resolver: store.NewResolver(openers, cfg.Stores), wait: wait}
	return func(yield func(Finding) bool) {
		if work := (check{"", "work", cfg.Work, d.tryWork}).run(ctx, d.resolver); !work.OK {
			yield(work)
			return
		}
		// All wait at the same time.
		var results []chan Finding
		for _, c := range d.checks() {
			result := make(chan Finding, 1)
			results = append(results, result)
			go func() { result <- c.within(ctx, d.resolver, wait+patience) }()
		}
		wanted := true
		for _, result := range results {
			finding := <-result // Each has a file to remove, also when nobody listens any more.
			wanted = wanted && ctx.Err() == nil && yield(finding)
		}
	}
}

func (d *deployment) tryWork(ctx context.Context, work store.Folder) (string, error) {
	d.work = work
	if work.Location().Scheme == store.Disk {
		return "", target.Fixable(errors.New("functions cannot share a work area on local disk"), "give the configuration that was deployed, with -c")
	}
	return "", ledger.CheckFormat(ctx, work)
}

func (d *deployment) checks() (checks []check) {
	for _, stage := range ledger.Stages() {
		fn := dispatch.Task{Marker: ledger.Ref{Stage: stage}}.Function()
		checks = append(checks, check{"", string(fn), stage.Folder(d.work).URL(""), func(ctx context.Context, folder store.Folder) (string, error) {
			return d.ping(ctx, folder, fn)
		}})
	}
	checks = append(checks, check{"", "timer", d.cfg.Work, d.tryTimer})
	for _, name := range d.cfg.OwnFlows() {
		f := d.cfg.Flows[name]
		if described := kinds.Describe(f); described.InPlace {
			checks = append(checks, check{name, "events", described.Delta, d.tryInbox})
		} else if f.Source != nil {
			checks = append(checks, check{name, "events", f.Source.URL, d.tryInbox})
		}
	}
	return checks
}

var errNotPut = errors.New("not tried, since you may not write here")

func (d *deployment) tryInbox(ctx context.Context, inbox store.Folder) (string, error) {
	at, home := inbox.Location(), d.work.Location()
	sameAccount := at.Account() == "" || home.Account() == "" || at.Account() == home.Account()
	sameRegion := at.Bucket == home.Bucket || slices.Contains([]string{"", d.resolver.SettingsFor(home).Region}, d.resolver.SettingsFor(at).Region)
	if at.Scheme != home.Scheme && (!at.InAzure() || !home.InAzure()) || !sameAccount || d.resolver.Elsewhere(at, home) {
		return "none are expected from outside the work area's account: the timer finds its files", nil
	}
	detail, err := d.ping(ctx, inbox, dispatch.Upload)
	switch {
	case errors.Is(err, errNotPut):
		return errNotPut.Error(), nil
	case errors.Is(err, errNoAnswer) && !sameRegion:
		return "none come, as from any bucket in another Region: the timer finds its files", nil
	}
	return detail, err
}

var errNoAnswer = errors.New("no answer")

func (d *deployment) ping(ctx context.Context, folder store.Folder, fn dispatch.Function) (_ string, err error) {
	ping, began := ledger.NewPing(), time.Now()
	err = folder.Put(ctx, string(ping), []byte("lakedrop doctor --deployed\n"), store.Condition{})
	if errors.Is(err, store.ErrDenied) {
		return "", fmt.Errorf("%w: %w", errNotPut, err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if left := folder.Delete(ctx, string(ping), ""); left != nil && err == nil {
			err = target.Fixable(left, "the event came through, but "+folder.URL(string(ping))+" is left for you to delete")
		}
	}()
	var answer *ledger.Pong
	if err == nil {
		err = d.poll(ctx, func() (_ bool, err error) {
			answer, err = ping.Collect(ctx, d.work)
			return answer != nil, err
		})
	}
	switch {
	case err != nil:
		return "", err
	case answer == nil:
		return "", target.Fixable(fmt.Errorf("%w from %s within %s", errNoAnswer, fn, d.wait), d.wiringAdvice())
	case answer.Function != string(fn):
		return "", target.Fixable(fmt.Errorf("the event went to %q", answer.Function), "send this folder's events to "+string(fn)+" alone")
	case !slices.Equal(answer.Flows, slices.Sorted(maps.Keys(d.cfg.Flows))):
		return "", target.Fixable(fmt.Errorf("%s was deployed with other flows: %s", fn, strings.Join(answer.Flows, ", ")), "pack and deploy this configuration")
	}
	return fmt.Sprintf("an event reached %s, which answered within %.1f s", fn, time.Since(began).Seconds()), nil
}

// poll returns when done says so or the wait is over.
func (d *deployment) poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if finished, err := done(); finished || err != nil || time.Since(began) >= d.wait {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

func (d *deployment) wiringAdvice() string {
	const rest = "; a long queue needs a longer --wait, and a function from an earlier release never answers"
	if d.work.Location().InAzure() {
		return "deploy the template and upload the zip for this configuration, then look at the app's log and its poison queues" + rest
	}
	return "deploy this configuration in the bucket's Region and run `lakedrop attach`, then look at the stack's log group and dead-letter queue" + rest
}

func (d *deployment) tryTimer(ctx context.Context, work store.Folder) (string, error) {
	var ticks *ledger.Ticks
	err := d.poll(ctx, func() (_ bool, err error) {
		ticks, err = ledger.ReadTicks(ctx, work)
		return onTime(ticks), err
	})
	const fix = "just after a deployment, wait for the first tick with --wait 6m; otherwise see that the schedule is enabled, and look at the log of list"
	switch {
	case err != nil:
		return "", err
	case ticks == nil:
		return "", target.Fixable(errors.New("the timer has never run"), fix)
	}
	ran := "the timer last ran " + time.Since(ticks.Last).Round(time.Second).String() + " ago"
	if !onTime(ticks) {
		return "", target.Fixable(errors.New(ran), fix)
	}
	return ran, nil
}

// onTime allows for one tick that was missed.
func onTime(ticks *ledger.Ticks) bool {
	if ticks == nil {
		return false
	}
	period := usualPeriod
	if !ticks.Previous.IsZero() {
		period = max(period, ticks.Last.Sub(ticks.Previous))
	}
	return time.Since(ticks.Last) <= 2*period+time.Minute
}
