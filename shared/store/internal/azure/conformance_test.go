package azure_test

import (
	"context"
	"os"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/adls"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

// The two back ends are tested together, since most of what is asked of them is the same.

var openers = store.Openers{store.Blob: blob.Open, store.ADLS: adls.Open}

func open(t *testing.T, url string, settings ...store.Settings) store.Folder {
	t.Helper()
	folder, err := store.NewResolver(openers, settings).Folder(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// simulated gives one container of a new simulation through both back ends.
func simulated(t *testing.T) (sim *adlssim.Server, viaBlob, viaADLS store.Folder) {
	sim = testenv.ADLSSimulation(t)
	return sim, open(t, "az://lake", sim.Settings()), open(t, sim.URL(""), sim.Settings())
}

func conform(t *testing.T, root store.Folder) {
	storetest.Run(t, func(t *testing.T) store.Folder {
		folder, ctx := root.Sub(uuid.NewString()), context.WithoutCancel(t.Context())
		t.Cleanup(func() {
			for object, err := range folder.List(ctx, store.ListOptions{Recursive: true}) {
				is(t, err, nil)
				is(t, folder.Delete(ctx, object.Key, ""), nil)
			}
		})
		return folder
	}, storetest.Options{Directories: root.Location().Scheme == store.ADLS})
}

func TestBlobOnAzurite(t *testing.T) {
	azurite := testenv.Azurite(t)
	root := open(t, azurite.URL(""), azurite.Settings())
	conform(t, root)
	t.Run("LargeCopyIsStreamed", func(t *testing.T) { copyLarge(t, root) })
	t.Run("RivalLargeDrafts", func(t *testing.T) { rivalLargeDrafts(t, root) })
	t.Run("MissingContainer", func(t *testing.T) { missingContainer(t, open(t, "az://other")) })
}

func TestBlobOnTheSimulation(t *testing.T) {
	sim, root, _ := simulated(t)
	sim.SetPageSize(2)
	conform(t, root)
	t.Run("RivalLargeDrafts", func(t *testing.T) { rivalLargeDrafts(t, root) })
}

func TestADLSOnTheSimulation(t *testing.T) {
	sim, _, root := simulated(t)
	sim.SetPageSize(2)
	conform(t, root)
	t.Run("LargeCopyIsStreamed", func(t *testing.T) { copyLarge(t, root) })
	t.Run("MissingContainer", func(t *testing.T) {
		settings := sim.Settings()
		settings.URL = "abfss://other@simulation.dfs.core.windows.net"
		missingContainer(t, open(t, settings.URL, settings))
	})
}

// TestARealAccount uses the caller's own credentials, so CI may skip it.
func TestARealAccount(t *testing.T) {
	url := os.Getenv("LAKEDROP_TEST_AZURE_URL")
	if url == "" {
		t.Skip("LAKEDROP_TEST_AZURE_URL names no az:// or abfss:// folder")
	}
	conform(t, open(t, url))
}
