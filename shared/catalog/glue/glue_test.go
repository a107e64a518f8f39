package glue

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

const location = "s3://lake/t"

// versions gives a table with one column, and then with two.
func versions(t *testing.T) (all []*delta.Snapshot) {
	table := delta.Open(store.NewFolder(memory.New(), store.Location{Scheme: store.S3, Bucket: "lake", Key: "t"}))
	var layout schema.Layout
	for _, name := range []string{"ID", "n"} {
		layout.Fields = append(layout.Fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.Long}, Nullable: true})
		if _, err := table.Change(t.Context(), func(c *delta.Change) error { _, err := c.Admit(layout, true); return err }); err != nil {
			t.Fatal(err)
		}
		all = append(all, table.Known())
	}
	return all
}

func TestAnEntryKeepsWhatOthersNotedAndNeverGoesBack(t *testing.T) {
	var e entry
	err := json.Unmarshal([]byte(`{"Name": "t", "TableType": "EXTERNAL_TABLE", "Description": "orders", "Parameters": {"spark.sql.sources.provider": "delta", "team": "a"},
		"StorageDescriptor": {"Location": "s3a://lake/x-__PLACEHOLDER__", "SerdeInfo": {"Parameters": {"path": "s3a://lake/t/"}}, "Columns": [{"Name": "id", "Type": "int", "Comment": "key"}]}}`), &e)
	all := versions(t)
	older, newer := asDelta{Table: catalog.Table{Location: location, Delta: all[0]}}, asDelta{Table: catalog.Table{Location: location, Delta: all[1]}}
	if _, ours := newer.leadsTo(&e); err != nil || !ours || !newer.update(&e) || newer.update(&e) || older.update(&e) {
		t.Fatalf("%+v: %v", e, err)
	}
	if got := fmt.Sprint(e.Description, e.Parameters["team"], e.StorageDescriptor.Columns); got != "ordersa[{id bigint key []} {n bigint  []}]" {
		t.Error(got)
	}

	mirrored := func(number int64) asIceberg {
		v := &iceberg.Version{Number: number, URL: location + "/" + iceberg.Dir + "/" + iceberg.FileName(number)}
		return asIceberg{Table: catalog.Table{Location: location, Delta: all[1], Iceberg: v}}
	}
	if _, ours := mirrored(1).leadsTo(&e); ours {
		t.Error("a Delta entry is taken for one of Iceberg")
	}
	e = entry{}
	if !mirrored(10).update(&e) || mirrored(10).update(&e) || mirrored(9).update(&e) || !mirrored(11).update(&e) {
		t.Errorf("%+v", e)
	}
	e.Parameters["metadata_location"] = location + "/" + iceberg.Dir + "/00012-athena.metadata.json"
	if _, ours := mirrored(12).leadsTo(&e); ours {
		t.Error("another engine's commit would be overwritten")
	}
}

func TestAMissingRightIsNamedWithoutTheSessionsToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := "AccessDeniedException"
		if r.Header.Get("X-Amz-Target") == "AWSGlue.GetTable" {
			kind = "com.amazonaws.glue#EntityNotFoundException"
		}
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"__type": %q, "Message": "signed with %s."}`, kind, r.Header.Get("X-Amz-Security-Token"))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "s3cret", "AWS_SESSION_TOKEN": "t0ken", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, value)
	}
	g, err := open(t.Context(), config.Catalog{Type: config.Glue, URL: server.URL, Schema: "raw", Name: "t"}, store.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	table := catalog.Table{Location: location, Delta: versions(t)[0]}
	_, examined := g.Examine(t.Context(), table)
	for right, err := range map[string]error{"glue:CreateTable": g.Sync(t.Context(), table), "glue:UpdateTable": examined} {
		if !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), right) || !strings.Contains(err.Error(), "signed with ….") {
			t.Errorf("without %s: %v", right, err)
		}
	}
}
