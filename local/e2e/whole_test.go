package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/appendblob"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
)

func TestTheTimerLeavesAYoungFileWhoseWriterCannotBeSeen(t *testing.T) {
	const text = "id\n12"
	put := func(s *site) { s.put("landing/a.csv", text) }
	azurite := testenv.Azurite(t)
	for name, c := range map[string]struct {
		server server
		send   func(*site)
		waits  bool
	}{
		"SFTP": {testenv.SSHD(t), put, true}, "ADLS simulation": {testenv.ADLSSimulation(t), put, true}, "a block blob": {azurite, put, false},
		"an append blob": {azurite, func(s *site) {
			sender, err := appendblob.NewClientFromConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), azurite.Container, s.root.Location().Key+"/landing/a.csv", nil)
			must(t, err)
			_, err = sender.Create(t.Context(), nil)
			must(t, err)
			_, err = sender.AppendBlock(t.Context(), streaming.NopCloser(strings.NewReader(text)), nil)
			must(t, err)
		}, true},
	} {
		remote, s := sitesOn(c.server)(t), diskSite(t)
		s.settings = remote.settings
		s.flow("source: {url: "+remote.root.URL("landing")+"}", "table: {url: @/lake}")
		c.send(remote)
		set, err := flow.Open(t.Context(), s.config(), s.options)
		must(t, err)
		// An hour, so that no pause of the test can end the wait.
		if source := set.Flows[0].Source; source.UntoldAge == time.Minute {
			source.UntoldAge = time.Hour
		}
		must(t, dispatch.Handle(t.Context(), set, dispatch.List, event.Event{Kind: event.Timer}))
		if listed := s.files("work/v1/listed"); (len(listed) == 0) != c.waits {
			t.Errorf("%s: listed %q", name, listed)
		}
	}
}
